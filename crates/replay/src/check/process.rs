//! Builds the program that checks a source's kernels, and runs it as a child process.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use kernsmith_runtime::Cache;
use kernsmith_runtime::internal::replay::Watched;
use kernsmith_support::child::tie_to_this_thread;

use super::{CHECKER, CHECKER_FLAGS, EVENTS_VARIABLE};
use crate::setup::Setup;
use crate::standalone::{SCHEDULER, save};
use crate::{Error, ReplayOptions, Result};

/// How long after its time limit the child may take to say where it is.
const GRACE: Duration = Duration::from_secs(3);

/// Writes the executable `program`. The cache keeps it for other launches.
pub(super) fn build(setup: &Setup, program: &Path) -> Result<Watched> {
    let (cache, (source, options)) = (Cache::from_env()?, setup.program.request());
    let (kernels, checker) = std::thread::scope(|scope| {
        let checker = scope.spawn(|| checker(&cache));
        (
            Watched::new(&cache, source, options, setup.capture.kernel()),
            checker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    });
    let kernels = kernels?;
    let image = kernels.link(&cache, &checker?)?;
    let file = File::options().write(true).create_new(true).mode(0o700).open(program);
    file.and_then(|mut file| file.write_all(&image)).map_err(Error::io("write", program))?;
    Ok(kernels)
}

/// The checker's own object. Threads that ask for it together wait for one compile.
fn checker(cache: &Cache) -> Result<Vec<u8>> {
    static OBJECT: Mutex<Option<Vec<u8>>> = Mutex::new(None);
    let mut object = OBJECT.lock().unwrap_or_else(PoisonError::into_inner);
    if object.is_none() {
        let files = [&[("main.cpp", include_str!("files/main.cpp"))][..], &CHECKER, &SCHEDULER].concat();
        *object = Some(Watched::checker(cache, &files, &CHECKER_FLAGS)?);
    }
    Ok(object.clone().unwrap_or_default())
}

/// Runs `program` on `input`, and tells `report` how many blocks have ended. Gives false if the time ran out.
pub(super) fn run(
    program: &Path,
    input: &Path,
    events: &Path,
    options: &ReplayOptions,
    mut report: impl FnMut(u64),
) -> Result<bool> {
    let [progress, errors] = ["progress", "errors"].map(|name| program.with_file_name(name));
    save(&progress, [])?;
    let mut command = Command::new(program);
    command.current_dir(program.with_file_name("")).env(EVENTS_VARIABLE, events).stdout(Stdio::null());
    command.stdin(File::open(input).map_err(Error::io("read", input))?);
    command.stderr(File::create(&errors).map_err(Error::io("write", &errors))?);
    let start = Instant::now();
    let mut child = loop {
        match tie_to_this_thread(&mut command).spawn() {
            // A child that another thread was starting holds the file open for writing, until it runs its own program.
            Err(cause)
                if cause.kind() == std::io::ErrorKind::ExecutableFileBusy && start.elapsed() < GRACE =>
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            outcome => break outcome.map_err(Error::io("run", program))?,
        }
    };
    let status = loop {
        if let Some(status) = child.try_wait().map_err(Error::io("wait for", program))? {
            break status;
        }
        if options.cancel.is_cancelled() || start.elapsed().saturating_sub(GRACE) > options.timeout {
            let _ = child.kill().and_then(|()| child.wait());
            return if options.cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(false) };
        }
        if let Some(count) = fs::read(&progress).ok().and_then(|bytes| bytes.try_into().ok()) {
            report(u64::from_ne_bytes(count));
        }
        std::thread::sleep(
            (start.elapsed() / 16).clamp(Duration::from_micros(500), Duration::from_millis(20)),
        );
    };
    match status.code() {
        Some(0) => Ok(true),
        Some(1) if events.exists() => Ok(true),
        Some(3) => Ok(false),
        _ if options.cancel.is_cancelled() => Err(Error::Cancelled),
        _ => {
            let message = fs::read(&errors).map_err(Error::io("read", &errors))?;
            let message = String::from_utf8_lossy(&message);
            Err(Error::Check { reason: format!("its process ended with {status} {}", message.trim_end()) })
        }
    }
}
