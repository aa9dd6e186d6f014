//! Everything that can go wrong in the runtime.

use std::path::PathBuf;

use crate::compile::diagnostic::{CompileError, Location};

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed runtime call. Its message names the thing, the mismatch and the way out.
///
/// A library on top of the runtime may make the general variants itself: `InvalidOption`, `ArgumentCount`, `Mismatch`,
/// `Unsupported`, `OutOfMemory` and `Io`. The others may gain fields.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant shows what its fields hold")]
pub enum Error {
    /// A driver or compiler is not installed.
    #[error("{what} was not found\n  = looked in: {}\n  = help: {help}", .looked.join(", "))]
    #[non_exhaustive]
    Missing { what: &'static str, looked: Vec<String>, help: String },

    /// The named device does not exist or cannot be used.
    #[error("cannot use device `{device}`: {reason}")]
    #[non_exhaustive]
    Device { device: String, reason: String },

    /// The compiler or the template engine rejected a source.
    #[error("{0}")]
    Compile(Box<CompileError>),

    /// A compile option, define, header name or architecture is malformed.
    #[error("invalid {what} `{value}`: {reason}")]
    InvalidOption { what: &'static str, value: String, reason: String },

    /// A module has no kernel, global or function of that name.
    #[error("`{module}` has no {what} named `{name}`\n  = help: {help}")]
    #[non_exhaustive]
    UnknownName { what: &'static str, name: String, module: String, help: String },

    /// A signature string is malformed or disagrees with the kernel.
    #[error("wrong signature for `{kernel}`: {reason}")]
    #[non_exhaustive]
    Signature { kernel: String, reason: String },

    /// A launch has too few or too many arguments.
    #[error("`{kernel}` takes {expected} argument(s), but was given {given}\n  = note: it is `{signature}`")]
    ArgumentCount { kernel: String, signature: String, expected: usize, given: usize },

    /// An argument does not fit its parameter.
    #[error("{0}")]
    Argument(Box<ArgumentError>),

    /// A grid, block or shared memory size is past a limit.
    #[error("cannot launch `{kernel}`: {reason}")]
    #[non_exhaustive]
    LaunchShape { kernel: String, reason: String },

    /// The sizes, shapes, types or devices of an operation's operands do not agree.
    #[error("cannot {operation}: expected {expected}, found {found}")]
    Mismatch { operation: &'static str, expected: String, found: String },

    /// An operation is not possible in this state or on this device.
    #[error("cannot {operation}: {reason}")]
    Unsupported { operation: &'static str, reason: String },

    /// An allocation failed.
    #[error("{device} is out of memory: could not allocate {bytes} bytes")]
    OutOfMemory { device: String, bytes: usize },

    /// A kernel crashed on the GPU, which ends the use of that GPU in this process.
    #[error(
        "a kernel faulted on the GPU: {cause}\n  = note: CUDA cannot recover from this until the process \
         restarts\n  = help: run the program under `compute-sanitizer` to find the line"
    )]
    #[non_exhaustive]
    Faulted { cause: String },

    /// On the CPU, the threads of a block wait for each other and none can go on.
    #[error("`{kernel}` deadlocked in block ({}, {}, {}): {threads}", .block[0], .block[1], .block[2])]
    #[non_exhaustive]
    Deadlock { kernel: String, block: [u32; 3], threads: String },

    /// On the CPU, a kernel failed an `assert` or trapped. Or `KERNSMITH_CHECK` found a fault in it.
    #[error("`{kernel}` failed: {reason}")]
    #[non_exhaustive]
    KernelFailed { kernel: String, reason: String },

    /// A call into the CUDA driver, NVRTC or the dynamic loader failed.
    #[error("{call} failed: {reason}")]
    #[non_exhaustive]
    Backend { call: &'static str, reason: String },

    /// A file could not be read or written.
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io { action: &'static str, path: PathBuf, cause: std::io::Error },
}

impl Error {
    /// For `map_err`: an I/O error while doing `action` to `path`.
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

// `unwrap` and `fn main() -> Result` print this form, and a quoted source line is unreadable when escaped.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// An argument that does not fit its parameter.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ArgumentError {
    /// The kernel's name.
    pub kernel: String,
    /// The argument's position, counted from 0. The message counts from 1, as compilers do.
    pub index: usize,
    /// What was passed, such as "an array of f64".
    pub given: String,
    /// What the kernel takes, such as "`float*`".
    pub expected: String,
    /// Where the parameter is declared, if it could be found.
    pub location: Option<Location>,
    /// The way out.
    pub help: String,
}

impl std::fmt::Display for ArgumentError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kernel, index, given, expected, location, help } = self;
        write!(f, "argument {} of `{kernel}` is {given}, but the kernel takes {expected}", index + 1)?;
        if let Some(location) = location {
            write!(f, "\n --> {location}")?;
        }
        write!(f, "\n  = help: {help}")
    }
}
