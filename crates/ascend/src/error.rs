//! Everything that can go wrong with a header, an `.ini` file, values or the output.

use std::path::PathBuf;

use kernsmith_runtime::Source;

/// The most names that a message lists.
pub(crate) const MAX_LISTED: usize = 20;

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
        /// Whether an include that was not found, or a macro, could supply what is missing.
        #[doc(hidden)]
        undeclared: bool,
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

/// An [`Error::Line`] that is kept until something uses the declaration at fault.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fault {
    pub message: String,
    pub file: String,
    pub line: usize,
    pub text: String,
    pub unsized_struct: Option<String>,
    pub undeclared: bool,
}

impl From<Fault> for Error {
    fn from(Fault { message, file, line, text, unsized_struct, undeclared }: Fault) -> Self {
        Self::Line { message, file, line, text, unsized_struct, undeclared }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        match error {
            Error::Line { message, file, line, text, unsized_struct, undeclared } => {
                Self { message, file, line, text, unsized_struct, undeclared }
            }
            other => Self { message: other.to_string(), ..Self::default() },
        }
    }
}

impl Error {
    pub(crate) fn at(source: &Source, line: usize, message: impl ToString) -> Self {
        Self::quoting(source.name(), line, source.text().lines().nth(line - 1).unwrap_or_default(), message)
    }

    pub(crate) fn quoting(file: &str, line: usize, text: &str, message: impl ToString) -> Self {
        let text = text.trim().chars().take(200).collect();
        Fault { message: message.to_string(), file: file.to_owned(), line, text, ..Fault::default() }.into()
    }

    /// Marks the error as one about a name that nothing declares, which may be that of a library's struct.
    pub(crate) fn undeclared(self, unsized_struct: Option<String>) -> Self {
        Fault { unsized_struct, undeclared: true, ..self.into() }.into()
    }

    /// Names the includes that were not found, if one of them could have prevented the error.
    pub(crate) fn with_missing(mut self, includes: &[String]) -> Self {
        if let Self::Line { message, undeclared: true, .. } = &mut self
            && !includes.is_empty()
        {
            let more = if includes.len() > MAX_LISTED { " and others" } else { "" };
            let listed = includes[..includes.len().min(MAX_LISTED)].join(", ");
            *message += &format!("; these includes were not found: {listed}{more}");
        }
        self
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
