//! Everything that can go wrong with a sparse matrix.

use std::path::{Path, PathBuf};

use crate::Unsolved;

/// The result of a call into this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. Its message names the thing, the mismatch and the way out.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant shows what its fields hold")]
pub enum Error {
    /// The arrays given for a matrix, an operand or an option do not fit.
    #[error("cannot {operation}: {reason}")]
    #[non_exhaustive]
    Invalid { operation: &'static str, reason: String },

    /// A Matrix Market file is malformed. Lines count from 1.
    #[error("{}line {line}: {reason}", .path.as_ref().map_or(String::new(), |it| format!("{}, ", it.display())))]
    #[non_exhaustive]
    Format { path: Option<PathBuf>, line: usize, reason: String },

    /// A file or stream could not be read or written.
    #[error("cannot {action} {}: {cause}", .path.as_deref().unwrap_or(Path::new("the matrix")).display())]
    #[non_exhaustive]
    Io { action: &'static str, path: Option<PathBuf>, cause: std::io::Error },

    /// A forced layout or dictionary does not suit the matrix.
    #[error("{what} does not apply to this matrix: {reason}")]
    #[non_exhaustive]
    DoesNotApply { what: String, reason: String },

    /// The solver broke down or did not converge.
    #[error("{0}")]
    Unsolved(Box<Unsolved>),

    /// The cancel token was set.
    #[error("the solve was cancelled")]
    Cancelled,

    /// The device failed.
    #[error(transparent)]
    Runtime(#[from] kernsmith_runtime::Error),
}

impl Error {
    pub(crate) fn at_line(line: usize, reason: impl Into<String>) -> Self {
        Self::Format { path: None, line, reason: reason.into() }
    }

    pub(crate) fn reading(cause: std::io::Error) -> Self {
        Self::Io { action: "read", path: None, cause }
    }

    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        if let Self::Format { path, .. } | Self::Io { path, .. } = &mut self {
            *path = Some(file.into());
        }
        self
    }
}

// `unwrap` and `fn main() -> Result` print this form.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
