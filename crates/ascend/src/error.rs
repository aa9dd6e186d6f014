//! Everything that can go wrong with a header, an `.ini` file, values or the output.

use std::path::PathBuf;

use kernsmith_runtime::Source;

/// The result of a call to this library.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. Its message names the thing, the mismatch and the way out.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message of each variant shows what its fields hold")]
pub enum Error {
    /// A line of a header or `.ini` file is at fault. Lines count from 1.
    #[error("{message}\n --> {file}:{line}\n  | {text}")]
    #[non_exhaustive]
    Line {
        message: String,
        file: String,
        line: usize,
        text: String,
        /// The struct whose size must be given, if that is the fault.
        #[doc(hidden)]
        unsized_struct: Option<String>,
    },

    /// A name, path or option cannot be used.
    #[error("invalid {what} `{}`: {reason}", .value.replace('\n', "\\n"))]
    #[non_exhaustive]
    Invalid { what: &'static str, value: String, reason: String },

    /// Values or bytes do not fit a struct.
    #[error("`{field}` {reason}")]
    #[non_exhaustive]
    Value { field: String, reason: String },

    /// The output could not be written.
    #[error("cannot write `{}`: {cause}", .path.display())]
    #[non_exhaustive]
    Write { path: PathBuf, cause: std::io::Error },

    /// A file could not be read.
    #[error(transparent)]
    Runtime(#[from] kernsmith_runtime::Error),
}

impl Error {
    pub(crate) fn at(source: &Source, line: usize, message: impl ToString) -> Self {
        let text = source.text().lines().nth(line - 1).unwrap_or_default().trim().chars().take(200).collect();
        Self::Line {
            message: message.to_string(),
            file: source.name().to_owned(),
            line,
            text,
            unsized_struct: None,
        }
    }

    pub(crate) fn invalid(what: &'static str, value: impl ToString, reason: impl Into<String>) -> Self {
        Self::Invalid { what, value: value.to_string(), reason: reason.into() }
    }

    /// Gives an error that has no line the one that led to it.
    pub(crate) fn or_at(self, source: &Source, line: usize) -> Self {
        match self {
            Self::Line { .. } => self,
            other => Self::at(source, line, other),
        }
    }
}

// `unwrap` and `fn main() -> Result` print this form, and a quoted line is unreadable when escaped.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
