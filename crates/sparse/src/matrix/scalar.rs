//! The four element types of a sparse matrix.

use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::Pod;
use kernsmith_runtime::{Complex, DType, Element};

/// An element type of a sparse matrix: `f32`, `f64`, `Complex<f32>` or `Complex<f64>`.
pub trait Scalar: Element + Number {}

pub(crate) const DTYPES: [DType; 4] = [DType::F32, DType::F64, DType::C64, DType::C128];

/// Whether the real parts of `dtype` are `f32`.
pub(crate) fn is_single(dtype: DType) -> bool {
    matches!(dtype, DType::F32 | DType::C64)
}

/// The arithmetic of the CPU kernels. Users cannot name it, which seals [`Scalar`].
pub trait Number: Pod + Add<Output = Self> + AddAssign + Sub<Output = Self> + Mul<Output = Self> {
    /// The nearest value. A real type keeps the real part.
    fn narrow(value: Complex<f64>) -> Self;
    fn widen(self) -> Complex<f64>;
    /// The product with a real number, which never multiplies an infinite part by zero.
    fn scaled(self, factor: f64) -> Self;
    /// Itself or zero, without a branch.
    fn keep_if(self, keep: bool) -> Self;
    /// The real part of `conj(self) * other`.
    fn real_dot(self, other: Self) -> f64;
}

macro_rules! numbers {
    ($($real:ty),*) => {$(
        impl Scalar for $real {}
        impl Number for $real {
            #[inline]
            fn narrow(value: Complex<f64>) -> Self {
                value.re as Self
            }
            #[inline]
            fn widen(self) -> Complex<f64> {
                Complex::new(self.into(), 0.0)
            }
            #[inline]
            fn scaled(self, factor: f64) -> Self {
                self * factor as Self
            }
            #[inline]
            fn keep_if(self, keep: bool) -> Self {
                Self::from_bits(self.to_bits() & if keep { !0 } else { 0 })
            }
            #[inline]
            fn real_dot(self, other: Self) -> f64 {
                f64::from(self) * f64::from(other)
            }
        }

        impl Scalar for Complex<$real> {}
        impl Number for Complex<$real> {
            #[inline]
            fn narrow(value: Complex<f64>) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }
            #[inline]
            fn widen(self) -> Complex<f64> {
                Complex::new(self.re.into(), self.im.into())
            }
            #[inline]
            fn scaled(self, factor: f64) -> Self {
                self * factor as $real
            }
            #[inline]
            fn keep_if(self, keep: bool) -> Self {
                Self::new(self.re.keep_if(keep), self.im.keep_if(keep))
            }
            #[inline]
            fn real_dot(self, other: Self) -> f64 {
                self.re.real_dot(other.re) + self.im.real_dot(other.im)
            }
        }
    )*};
}
numbers!(f32, f64);

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`, which is one of [`DTYPES`].
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_scalar!(@ $dtype, $T, $body, F32: f32, F64: f64,
            C64: kernsmith_runtime::Complex<f32>, C128: kernsmith_runtime::Complex<f64>)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident: $rust:ty),*) => {
        match $dtype {
            $(kernsmith_runtime::DType::$variant => {
                type $T = $rust;
                $body
            })*
            other => unreachable!("no matrix holds {other}"),
        }
    };
}
pub(crate) use with_scalar;

/// The value whose bytes in memory start `bytes`.
pub(crate) fn decode(dtype: DType, bytes: &[u8]) -> Complex<f64> {
    with_scalar!(dtype, T => bytemuck::pod_read_unaligned::<T>(&bytes[..size_of::<T>()]).widen())
}
