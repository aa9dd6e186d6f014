//! Which launches to save, and where.

use std::path::PathBuf;

use crate::compile::signature::bare_name;
use crate::{Error, Result};

/// Which launches to save for replay, and where. Each becomes a folder of its own.
///
/// ```no_run
/// # use kernsmith_runtime::CaptureOptions;
/// let capturing = CaptureOptions::new("captures").kernels("axpy*").skip(1000).count(1).start();
/// // ... launch kernels on this thread ...
/// let folders = capturing.finish()?;
/// # Ok::<(), kernsmith_runtime::Error>(())
/// ```
///
/// The variable `KERNSMITH_CAPTURE` does the same for a whole program, with no change to its code.
#[derive(Clone, Debug)]
#[must_use]
pub struct CaptureOptions {
    pub(super) folder: PathBuf,
    pub(super) pattern: String,
    pub(super) skip: u64,
    pub(super) count: u64,
    pub(super) max_bytes: u64,
    pub(super) all_threads: bool,
}

impl CaptureOptions {
    /// Saves launches of any kernel inside `folder`, which is created when first needed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let (folder, pattern) = (folder.into(), "*".into());
        Self { folder, pattern, skip: 0, count: 100, max_bytes: 1 << 30, all_threads: false }
    }

    /// Takes only the kernels whose name, with or without its namespace and template arguments, matches `pattern`.
    ///
    /// `*` stands for any text and `?` for one character. `|` separates alternatives.
    pub fn kernels(self, pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), ..self }
    }

    /// Lets the first `launches` that match go by.
    pub fn skip(self, launches: u64) -> Self {
        Self { skip: launches, ..self }
    }

    /// Stops after saving this many. The default is 100.
    pub fn count(self, launches: u64) -> Self {
        Self { count: launches, ..self }
    }

    /// Leaves out a launch that reaches more memory than this. The default is 1 GiB.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self { max_bytes: bytes, ..self }
    }

    /// Takes the launches of every thread, and not only of the one that calls [`start`](Self::start).
    pub fn all_threads(self, all_threads: bool) -> Self {
        Self { all_threads, ..self }
    }

    pub(super) fn from_env() -> Result<Option<Self>> {
        let Some(pattern) = variable("KERNSMITH_CAPTURE") else { return Ok(None) };
        let options = Self::new(variable("KERNSMITH_CAPTURE_DIR").unwrap_or("kernsmith-captures".into()));
        Ok(Some(Self {
            pattern: pattern.to_string_lossy().into_owned(),
            skip: number("KERNSMITH_CAPTURE_SKIP", options.skip)?,
            count: number("KERNSMITH_CAPTURE_COUNT", options.count)?,
            max_bytes: number("KERNSMITH_CAPTURE_MAX_BYTES", options.max_bytes)?,
            all_threads: true,
            ..options
        }))
    }

    pub(super) fn matches(&self, kernel: &str) -> bool {
        let plain = kernel.split(['<', '(']).next().unwrap_or(kernel);
        let names = [kernel, plain, &kernel[plain.rfind("::").map_or(0, |at| at + 2)..], bare_name(kernel)];
        self.pattern.split('|').any(|pattern| names.iter().any(|name| fits(pattern.trim(), name)))
    }
}

pub(super) fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(super) fn number(name: &'static str, default: u64) -> Result<u64> {
    let Some(text) = variable(name) else { return Ok(default) };
    let value = text.to_string_lossy().into_owned();
    let reason = "it must be a whole number".into();
    value.trim().parse().map_err(|_| Error::InvalidOption { what: name, value, reason })
}

fn fits(pattern: &str, name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    // Which prefixes of the name fit the pattern so far.
    let mut reached: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
    for symbol in pattern.chars() {
        let extends = |length: usize| match symbol {
            '*' => reached[..=length].contains(&true),
            _ => length > 0 && reached[length - 1] && (symbol == '?' || symbol == name[length - 1]),
        };
        reached = (0..=name.len()).map(extends).collect();
    }
    reached[name.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_names_with_or_without_their_scope() {
        let matches = |pattern: &str| CaptureOptions::new("").kernels(pattern).matches("blas::axpy<float>");
        for pattern in ["*", "axpy", "axpy*", "a?py", "blas::*", "blas::axpy", "axpy<float>", "dot | axpy"] {
            assert!(matches(pattern), "{pattern}");
        }
        for pattern in ["", "ax", "xpy", "axpy?", "axpy<double>", "blas"] {
            assert!(!matches(pattern), "{pattern}");
        }
    }
}
