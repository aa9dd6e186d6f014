//! What a generated kernel reads: arrays and numbers.

use kernsmith_runtime::bytemuck::{self, pod_read_unaligned as read};
use kernsmith_runtime::{Arg, DType, Element, bf16, f16};

use crate::{Array, DynArray, DynView, Storage};

/// A number that takes the type of its parameter, and is an error if it does not fit. Any element converts to one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// An integer, or 0 or 1 for a `bool`.
    Integer(i128),
    /// A real number.
    Real(f64),
    /// The real and imaginary parts.
    Complex(f64, f64),
}

impl Scalar {
    /// The type of a placeholder that no array decides.
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::Integer(_) => DType::I64,
            Self::Real(_) => DType::F64,
            Self::Complex(..) => DType::C128,
        }
    }

    pub(crate) fn real(self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            Self::Complex(..) => None,
        }
    }

    pub(super) fn arg(self) -> Arg<'static> {
        match self {
            Self::Integer(value) => Arg::integer(value),
            Self::Real(value) => Arg::real(value),
            Self::Complex(re, im) => Arg::complex(re, im),
        }
    }

    fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let (re, im) = bytes.split_at(bytes.len() / 2);
        match dtype {
            DType::I8 => Self::Integer(read::<i8>(bytes).into()),
            DType::I16 => Self::Integer(read::<i16>(bytes).into()),
            DType::I32 => Self::Integer(read::<i32>(bytes).into()),
            DType::I64 => Self::Integer(read::<i64>(bytes).into()),
            DType::U16 => Self::Integer(read::<u16>(bytes).into()),
            DType::U32 => Self::Integer(read::<u32>(bytes).into()),
            DType::U64 => Self::Integer(read::<u64>(bytes).into()),
            DType::F16 => Self::Real(read::<f16>(bytes).into()),
            DType::BF16 => Self::Real(read::<bf16>(bytes).into()),
            DType::F32 => Self::Real(read::<f32>(bytes).into()),
            DType::F64 => Self::Real(read(bytes)),
            DType::C64 => Self::Complex(read::<f32>(re).into(), read::<f32>(im).into()),
            DType::C128 => Self::Complex(read(re), read(im)),
            _ => Self::Integer(read::<u8>(bytes).into()),
        }
    }
}

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Self {
        Self::from_bytes(T::DTYPE, bytemuck::bytes_of(&value))
    }
}

/// An input of a generated kernel. `&array`, a view and a number each convert to one.
#[derive(Debug)]
#[non_exhaustive]
#[allow(
    clippy::large_enum_variant,
    reason = "operands live for one call, and a box would cost an allocation"
)]
pub enum Operand<'a> {
    /// An array with any strides. It is broadcast against the others as in NumPy.
    Array(DynView<'a>),
    /// A number, the same for every element.
    Scalar(Scalar),
}

impl<'a, S: Storage> From<&'a DynArray<S>> for Operand<'a> {
    fn from(array: &'a DynArray<S>) -> Self {
        Self::Array(array.view())
    }
}

impl<'a, T: Element, S: Storage> From<&'a Array<T, S>> for Operand<'a> {
    fn from(array: &'a Array<T, S>) -> Self {
        Self::Array(DynArray::view(array))
    }
}

impl<'a> From<DynView<'a>> for Operand<'a> {
    fn from(view: DynView<'a>) -> Self {
        Self::Array(view)
    }
}

impl From<Scalar> for Operand<'_> {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl<T: Element> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}
