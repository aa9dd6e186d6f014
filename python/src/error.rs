//! Turns the libraries' errors into the exceptions of `kernsmith._errors`.

use std::any::Any;
use std::fmt::Display;
use std::io;

use pyo3::prelude::*;

pyo3::import_exception!(kernsmith._errors, Error);
pyo3::import_exception!(kernsmith._errors, InputError);
pyo3::import_exception!(kernsmith._errors, ArgumentError);
pyo3::import_exception!(kernsmith._errors, CompileError);
pyo3::import_exception!(kernsmith._errors, DeviceError);
pyo3::import_exception!(kernsmith._errors, OutOfMemoryError);
pyo3::import_exception!(kernsmith._errors, FileError);
pyo3::import_exception!(kernsmith._errors, MissingFileError);

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// An exception on its way to Python. `?` makes one from a `PyErr` or from any library's error.
pub struct Failure(PyErr);

impl Failure {
    /// A value, shape, option or file's content that cannot be used.
    pub fn input(message: impl Display) -> Self {
        Self(InputError::new_err(message.to_string()))
    }

    /// An argument of the wrong kind.
    pub fn argument(message: impl Display) -> Self {
        Self(ArgumentError::new_err(message.to_string()))
    }

    /// A file that cannot be read or written.
    pub fn file(cause: &io::Error, message: impl Display) -> Self {
        Self(match cause.kind() {
            io::ErrorKind::NotFound => MissingFileError::new_err(message.to_string()),
            _ => FileError::new_err(message.to_string()),
        })
    }

    /// What is none of the more particular errors.
    pub fn other(message: impl Display) -> Self {
        Self(Error::new_err(message.to_string()))
    }

    /// Says which argument an `ArgumentError` is about.
    #[cold]
    pub fn about(self, py: Python<'_>, place: impl Display) -> Self {
        if !self.0.is_instance_of::<ArgumentError>(py) {
            return self;
        }
        Self::argument(format_args!("{place}: {}", self.0.value(py)))
    }

    pub fn panic(payload: Box<dyn Any + Send>) -> Self {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Self::other(format_args!("a bug in kernsmith, which we would like to hear of: {message}"))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<pyo3::CastError<'_, '_>> for Failure {
    fn from(error: pyo3::CastError) -> Self {
        Self::argument(error)
    }
}

impl From<kernsmith::Error> for Failure {
    fn from(mut error: kernsmith::Error) -> Self {
        use kernsmith::Error::*;
        match &mut error {
            Argument(misfit) => [&mut misfit.given, &mut misfit.help].into_iter().for_each(in_numpy_terms),
            Mismatch { expected, found, .. } => [expected, found].into_iter().for_each(in_numpy_terms),
            _ => {}
        }
        let message = error.to_string();
        Self(match error {
            Compile(error) => CompileError::new_err((message, error.log)),
            Argument(_) | ArgumentCount { .. } | Signature { .. } => ArgumentError::new_err(message),
            OutOfMemory { .. } => OutOfMemoryError::new_err(message),
            Missing { .. } | Device { .. } | Backend { .. } => DeviceError::new_err(message),
            Faulted { .. } | Deadlock { .. } | KernelFailed { .. } => DeviceError::new_err(message),
            Io { cause, .. } => return Self::file(&cause, message),
            _ => InputError::new_err(message),
        })
    }
}

/// Respells the element types, such as `f32`, that stand as words in a message.
fn in_numpy_terms(text: &mut String) {
    let respell = |word: &str| {
        let (name, punctuation) = word.split_at(word.trim_end_matches([',', ';']).len());
        name.parse().map_or(name, |dtype: kernsmith::DType| dtype.numpy_name()).to_owned() + punctuation
    };
    *text = text.split(' ').map(respell).collect::<Vec<_>>().join(" ").replace("with `cast`", "first");
}
