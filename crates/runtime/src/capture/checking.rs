//! `KERNSMITH_CHECK`: saves each matching launch before it runs, and has `replay` check it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::options::{number, variable};
use super::{CaptureOptions, Launch, warn};
use crate::backend::cpu::temporary_draft;
use crate::{Error, Result};

/// Takes a capture's folder, and gives each finding in words, or why there could be no check.
type Checker = fn(&Path) -> std::result::Result<Vec<String>, String>;

static CHECKER: OnceLock<Checker> = OnceLock::new();
static REQUEST: OnceLock<Request> = OnceLock::new();

struct Request {
    kernels: CaptureOptions,
    most_launches: u64,
    /// How many launches of each kernel have passed, by its name and a hash of its source.
    passed: Mutex<BTreeMap<(String, [u8; 32]), u64>>,
    /// The kernels of which a launch could not be checked.
    skipped: Mutex<BTreeSet<String>>,
}

/// `replay` is built on this crate, so it hands over its check as the program starts.
pub fn set_checker(checker: Checker) {
    let _ = CHECKER.set(checker);
}

pub(super) fn is_on() -> bool {
    REQUEST.get().is_some()
}

/// Gives whether the environment asks for checks.
pub(super) fn start_from_env() -> Result<bool> {
    let Some(pattern) = variable("KERNSMITH_CHECK") else { return Ok(false) };
    let pattern = pattern.to_string_lossy().into_owned();
    let refuse = |reason: &str| Error::InvalidOption {
        what: "KERNSMITH_CHECK",
        value: pattern.clone(),
        reason: reason.into(),
    };
    if CHECKER.get().is_none() {
        return Err(refuse(
            "this program was built without kernsmith's `replay` feature, which has the check",
        ));
    }
    // A value such as `1` would match no kernel, and every test would seem to pass.
    if pattern.trim().starts_with(|it: char| it.is_ascii_digit()) {
        return Err(refuse("it is a pattern for the names of kernels; `*` matches them all"));
    }
    let most_launches = number("KERNSMITH_CHECK_COUNT", u64::MAX)?;
    let kernels = CaptureOptions::new("").kernels(pattern);
    let _ =
        REQUEST.set(Request { kernels, most_launches, passed: Mutex::default(), skipped: Mutex::default() });
    Ok(true)
}

/// Fails if the launch is to be checked, and has a fault. One that cannot be checked gets a warning.
///
/// # Safety
/// The memory that the launch reaches must be valid.
pub(super) unsafe fn check(launch: &Launch) -> Result<()> {
    let (Some(request), Some(checker)) = (REQUEST.get(), CHECKER.get()) else { return Ok(()) };
    let kernel = launch.kernel.signature().name();
    if !request.kernels.matches(kernel) {
        return Ok(());
    }
    let unit = &launch.kernel.module().compiled().unit;
    let source = format!("{:?} {}", unit.defines, unit.main.text);
    let key = (kernel.to_owned(), *blake3::hash(source.as_bytes()).as_bytes());
    let passed = || request.passed.lock().unwrap_or_else(PoisonError::into_inner);
    if passed().get(&key).unwrap_or(&0) >= &request.most_launches {
        return Ok(());
    }
    // An earlier kernel's fault is the launch's error, and no reason to go on unchecked.
    launch.stream.synchronize()?;
    let folder = temporary_draft()?;
    // SAFETY: the caller keeps the memory valid.
    let saved = unsafe { launch.save(folder.path()) };
    match saved.map_err(|error| error.to_string()).and_then(|capture| checker(&capture)) {
        Ok(findings) if findings.is_empty() => *passed().entry(key).or_default() += 1,
        Ok(findings) => {
            let reason =
                format!("KERNSMITH_CHECK found a fault, so it was not launched\n{}", findings.join("\n"));
            return Err(Error::KernelFailed { kernel: kernel.into(), reason });
        }
        Err(cause) => {
            if request.skipped.lock().unwrap_or_else(PoisonError::into_inner).insert(kernel.into()) {
                warn(&format!("`{kernel}` runs unchecked: {cause}"));
            }
        }
    }
    Ok(())
}
