//! One argument of a launch, and what to tell a Python user when it does not fit.

use kernsmith::{Arg, ArgumentError, Buffer, DType, DeviceId, Param, Scalar, internal};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::{Failure, Result};
use crate::exchange::{self, Imported, Library, describe};
use crate::number::{self, helpers};

#[allow(clippy::large_enum_variant, reason = "it lives for one launch, and a box would cost an allocation")]
pub enum Argument {
    Array(Imported),
    /// An array of bytes that stands for structs, and those bytes with no type.
    Structs(Imported, Buffer),
    Value(Value),
}

#[derive(Clone)]
pub enum Value {
    Null,
    Number(Scalar),
    Struct(Vec<u8>),
}

impl Argument {
    /// Whether it fits `param` is left to the launch.
    #[inline]
    pub fn read(object: &Bound<'_, PyAny>, param: &Param) -> Result<Self> {
        if !param.is_pointer() {
            if let Some(number) = number::any(object)? {
                return Ok(Self::Value(Value::Number(number)));
            }
        } else if let Some(array) = exchange::try_borrow(object).transpose() {
            if let (Ok(array), true) = (&array, param.is_output()) {
                exchange::note_write(object, array)?;
            }
            return match array {
                Ok(array) if array.array.dtype() != DType::U8 => Ok(Self::Array(array)),
                array => Self::read_structs(object, param, array),
            };
        }
        Self::read_unusual(object)
    }

    #[cold]
    fn read_structs(object: &Bound<'_, PyAny>, param: &Param, array: Result<Imported>) -> Result<Self> {
        let Some(size) = internal::python::struct_size(param) else { return array.map(Self::Array) };
        let bytes = helpers(object.py())?.call_method1("record_bytes", (object, size))?;
        let bytes = if bytes.is_none() { array? } else { exchange::borrow(&bytes)? };
        if !bytes.array.layout().is_contiguous() {
            return Err(Failure::argument(
                "the array is not contiguous\n  = help: pass a contiguous copy of it",
            ));
        }
        let stream = exchange::stream_for(bytes.array.device(), [&bytes]);
        let untyped = exchange::lend_again(&bytes.array, &stream)?.into_buffer();
        Ok(Self::Structs(bytes, untyped))
    }

    #[cold]
    fn read_unusual(object: &Bound<'_, PyAny>) -> Result<Self> {
        if object.is_none() {
            return Ok(Self::Value(Value::Null));
        }
        if let Ok(bytes) =
            helpers(object.py())?.call_method1("struct_bytes", (object, false))?.cast::<PyBytes>()
        {
            return Ok(Self::Value(Value::Struct(bytes.as_bytes().to_vec())));
        }
        if let Some(array) = exchange::try_borrow(object)? {
            return Ok(Self::Array(array));
        }
        number::any(object)?.map(|number| Self::Value(Value::Number(number))).ok_or_else(|| {
            Failure::argument(format_args!(
                "{} is no array, number or struct\n  = help: `kernsmith.asarray` makes an array of a list",
                describe(object)
            ))
        })
    }

    #[inline]
    pub fn array(&self) -> Option<&Imported> {
        match self {
            Self::Array(array) | Self::Structs(array, _) => Some(array),
            Self::Value(_) => None,
        }
    }

    #[inline]
    pub fn arg(&mut self) -> Arg<'_> {
        match self {
            Self::Array(imported) => (&mut imported.array).into(),
            Self::Structs(_, untyped) => untyped.into(),
            Self::Value(value) => value.arg(),
        }
    }
}

impl Value {
    #[inline]
    pub fn arg(&self) -> Arg<'_> {
        match *self {
            Self::Number(Scalar::Integer(value)) => Arg::integer(value),
            Self::Number(Scalar::Real(value)) => Arg::real(value),
            Self::Number(Scalar::Complex(re, im)) => Arg::complex(re, im),
            Self::Struct(ref bytes) => Arg::bytes(bytes),
            _ => Arg::null(),
        }
    }
}

/// `number` as a `dtype`, if it fits.
pub fn bytes_of(number: Scalar, dtype: DType) -> Option<Vec<u8>> {
    internal::python::number_bytes(&Value::Number(number).arg(), dtype)
}

/// Replaces help that is written for Rust.
#[cold]
pub fn advise(error: &mut ArgumentError, array: Option<&Imported>, kernel: &kernsmith::Kernel) {
    let (param, device) = (&kernel.signature().params()[error.index], kernel.device().id());
    let library = array.map(|it| it.library);
    error.help = if array.is_some() && error.expected.ends_with(&format!(" on {device}")) {
        format!(
            "{}, or make the module with no `device`, so that it follows the arrays",
            moving(library, device)
        )
    } else if error.given.ends_with("may only be read") {
        let copy = match library {
            Some(Library::Jax) => "JAX's arrays are immutable, so pass `kernsmith.asarray(x).copy()`",
            _ => "it is read-only, so pass a writable copy",
        };
        format!("{copy}, or declare the parameter `const` if the kernel does not write it")
    } else if error.given.ends_with("not contiguous") {
        let copy = match library {
            Some(Library::NumPy) => "numpy.ascontiguousarray(x)",
            Some(Library::Torch) => "x.contiguous()",
            Some(Library::CuPy) => "cupy.ascontiguousarray(x)",
            _ => "kernsmith.asarray(x).copy()",
        };
        format!("pass `{copy}`, or use `Elementwise`, which takes any strides")
    } else if let (Some(size), true) = (internal::python::struct_size(param), param.is_pointer()) {
        format!("pass a structured NumPy array of {size}-byte items, or their bytes as an array of uint8")
    } else if error.help.contains("repr(C)") {
        format!("pass {} bytes: a `bytes`, a `ctypes.Structure` or a structured NumPy scalar", param.size())
    } else {
        return;
    };
}

/// How to bring an array of `library` to `device`.
pub fn moving(library: Option<Library>, device: DeviceId) -> String {
    match library {
        Some(Library::Torch) => format!("move it with `x.to(\"{device}\")`"),
        _ => format!("copy it with `kernsmith.asarray(x, device=\"{device}\")`"),
    }
}
