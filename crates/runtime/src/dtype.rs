//! Element types, at compile time ([`Element`]) and at run time ([`DType`]).

use std::fmt;
use std::str::FromStr;

use half::{bf16, f16};
use num_complex::Complex;
use serde::{Deserialize, Serialize};

use crate::Error;

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that arrays can hold. All-zero bytes are its zero.
pub trait Element:
    sealed::Sealed + bytemuck::NoUninit + bytemuck::Zeroable + PartialEq + fmt::Debug + Send + Sync
{
    /// This type as a run-time value.
    const DTYPE: DType;
}

macro_rules! element_types {
    ($($variant:ident: $rust:ty, $name:literal, $numpy:literal, $cuda:literal;)*) => {
        /// An element type known at run time. It serialises as its name in NumPy.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`, which is `", $cuda, "` in a kernel.")] #[serde(rename = $numpy)] $variant,)*
        }

        impl DType {
            /// Every element type.
            pub const ALL: &[DType] = &[$(Self::$variant),*];

            /// The size of one element in bytes.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            /// The alignment that Rust needs, which is half the size for complex types.
            pub const fn align(self) -> usize {
                match self { $(Self::$variant => align_of::<$rust>(),)* }
            }

            /// The name in Rust, such as `f32`.
            pub const fn rust_name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The name in NumPy, such as `float32`.
            pub const fn numpy_name(self) -> &'static str {
                match self { $(Self::$variant => $numpy,)* }
            }

            /// The name in CUDA C++, such as `float`.
            pub const fn cuda_name(self) -> &'static str {
                match self { $(Self::$variant => $cuda,)* }
            }
        }

        $(
            impl sealed::Sealed for $rust {}
            impl Element for $rust {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

element_types! {
    Bool: bool, "bool", "bool", "bool";
    I8: i8, "i8", "int8", "signed char";
    I16: i16, "i16", "int16", "short";
    I32: i32, "i32", "int32", "int";
    I64: i64, "i64", "int64", "long long";
    U8: u8, "u8", "uint8", "unsigned char";
    U16: u16, "u16", "uint16", "unsigned short";
    U32: u32, "u32", "uint32", "unsigned int";
    U64: u64, "u64", "uint64", "unsigned long long";
    F16: f16, "f16", "float16", "__half";
    BF16: bf16, "bf16", "bfloat16", "__nv_bfloat16";
    F32: f32, "f32", "float32", "float";
    F64: f64, "f64", "float64", "double";
    C64: Complex<f32>, "Complex<f32>", "complex64", "float2";
    C128: Complex<f64>, "Complex<f64>", "complex128", "double2";
}

impl DType {
    /// Whether this is a signed or unsigned integer type.
    pub const fn is_integer(self) -> bool {
        use DType::*;
        matches!(self, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64)
    }

    /// Whether it is `C64` or `C128`.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rust_name())
    }
}

/// Reads a Rust or NumPy name.
impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named = |dtype: &DType| dtype.rust_name() == name || dtype.numpy_name() == name;
        Self::ALL.iter().copied().find(named).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|dtype| dtype.numpy_name()).collect();
            let reason = format!("choose from {}", names.join(", "));
            Error::InvalidOption { what: "element type", value: name.to_owned(), reason }
        })
    }
}
