//! Everything that can go wrong with a capture.

use std::path::PathBuf;

use crate::Finding;

/// The result of a call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. Its message names the thing and the cause.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant shows what its fields hold")]
pub enum Error {
    /// The folder holds no capture.
    #[error("{} is not a capture: {reason}", .folder.display())]
    #[non_exhaustive]
    NotACapture { folder: PathBuf, reason: String },

    /// A file is truncated, altered or missing, or the manifest contradicts itself or points outside its folder.
    #[error("the capture in {} is damaged: {reason}", .folder.display())]
    #[non_exhaustive]
    Damaged { folder: PathBuf, reason: String },

    /// A later version of kernsmith made the capture.
    #[error(
        "the capture in {} has format version {version}, which is newer than this kernsmith reads (up to {supported})\n  = help: upgrade kernsmith",
        .folder.display()
    )]
    #[non_exhaustive]
    Newer { folder: PathBuf, version: u64, supported: u64 },

    /// An option does not fit the capture.
    #[error("cannot {action}: {reason}")]
    #[non_exhaustive]
    Option { action: String, reason: String },

    /// [`check`](crate::check()) found faults in a kernel.
    #[error("`{kernel}` failed its check:\n{}", .findings.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    #[non_exhaustive]
    Findings { kernel: String, findings: Vec<Finding> },

    /// The check itself could not be carried out.
    #[error("cannot check the launch: {reason}")]
    #[non_exhaustive]
    Check { reason: String },

    /// The machine lacks a compiler, memory or a file that every variant of a tuning needs.
    #[error("cannot tune: {reason}")]
    #[non_exhaustive]
    Tune { reason: String },

    /// The cancel token was set.
    #[error("cancelled")]
    Cancelled,

    /// Compiling or launching failed, or a file could not be read or written.
    #[error(transparent)]
    Runtime(#[from] kernsmith_runtime::Error),
}

impl Error {
    /// For `map_err`: an I/O error while doing `action` to `path`.
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| kernsmith_runtime::Error::Io { action, path: path.into(), cause }.into()
    }

    pub(crate) fn option(action: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Option { action: action.into(), reason: reason.into() }
    }
}

// `unwrap` prints this form, and findings are unreadable when escaped.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
