//! How to build and run a whole program.

use std::ffi::OsString;
use std::num::NonZero;
use std::time::Duration;

use kernsmith_runtime::{CancelToken, CompileOptions};

/// The settings of [`exec`](crate::exec). With none, the program runs unchecked on every core, with this process's streams.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExecOptions {
    pub(super) compile: CompileOptions,
    pub(super) args: Vec<OsString>,
    pub(super) check: bool,
    pub(super) capture_output: bool,
    pub(super) timeout: Option<Duration>,
    pub(super) cancel: CancelToken,
    threads: usize,
}

impl ExecOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The macros, include folders and options of every file.
    pub fn compile(self, compile: CompileOptions) -> Self {
        Self { compile, ..self }
    }

    /// The program's arguments, without its name.
    pub fn args(self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { args: args.into_iter().map(Into::into).collect(), ..self }
    }

    /// Looks for faults in every launch.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Keeps the program's standard output and error in the [`Execution`](crate::Execution).
    pub fn capture_output(self, capture_output: bool) -> Self {
        Self { capture_output, ..self }
    }

    /// Stops the program after this long. Building does not count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// The threads that compile files and run blocks. 0 means one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Setting `token` stops the program, and the call fails with [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    pub(super) fn thread_count(&self) -> usize {
        NonZero::new(self.threads)
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZero::get)
    }
}
