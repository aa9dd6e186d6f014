//! The parameter types of kernels, as the compiler reports them.

pub(crate) mod probe;
mod text;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::DType;
use crate::compile::artifact::KernelInfo;

/// `scale` for `blas::scale<float>`.
pub(crate) fn bare_name(kernel: &str) -> &str {
    let plain = kernel.split(['<', '(']).next().unwrap_or(kernel);
    plain.rsplit("::").next().unwrap_or(plain).trim()
}

/// One parameter of a kernel, with typedefs resolved.
///
/// It serialises for the cache, in a form that may change in any release.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    pub(crate) type_name: String,
    pub(crate) element_name: String,
    pub(crate) is_pointer: bool,
    pub(crate) is_const: bool,
    pub(crate) is_enum: bool,
    /// The size of the value, or of what the pointer points to, array extents included.
    pub(crate) target_size: usize,
    pub(crate) element_size: usize,
    pub(crate) element_align: usize,
}

impl Param {
    /// The C++ type, such as `const float*`.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Whether it is a pointer, and so takes an array.
    pub fn is_pointer(&self) -> bool {
        self.is_pointer
    }

    /// Whether it is a pointer that the kernel may write through.
    pub fn is_output(&self) -> bool {
        self.is_pointer && !self.is_const
    }

    /// The type of the value or of what is pointed to, unless that is a struct, a vector or `void`.
    pub fn dtype(&self) -> Option<DType> {
        self.element_dtypes().first().copied().filter(|dtype| dtype.size() == self.element_size)
    }

    /// The size of the parameter itself in bytes.
    pub fn size(&self) -> usize {
        if self.is_pointer { size_of::<u64>() } else { self.target_size }
    }

    pub(crate) fn align(&self) -> usize {
        if self.is_pointer { align_of::<u64>() } else { self.element_align }
    }

    /// The element types of the arrays that can stand for elements of this type, the most natural first.
    pub(crate) fn element_dtypes(&self) -> &'static [DType] {
        use DType::*;
        let name = self.element_name.as_str();
        // `cuda::std::complex` and `thrust::complex` sit in namespaces that change with their version.
        match (name.rsplit("::").next().unwrap_or(name), self.is_enum, self.element_size) {
            (_, true, 1) => &[I8, U8],
            (_, true, 2) => &[I16, U16],
            (_, true, 4) => &[I32, U32],
            (_, true, 8) => &[I64, U64],
            ("complex<float>", _, 8) => &[C64],
            ("complex<double>", _, 16) => &[C128],
            _ => match name {
                "float2" => &[C64, F32],
                "double2" => &[C128, F64],
                "__half2" => &[F16],
                "__nv_bfloat162" => &[BF16],
                _ => vector_component(name).map_or_else(|| scalar_dtypes(name), scalar_dtypes),
            },
        }
    }
}

/// The element types that match an arithmetic type, spelled as a demangler does.
fn scalar_dtypes(name: &str) -> &'static [DType] {
    use DType::*;
    match name {
        "bool" => &[Bool],
        // Whether plain `char` is signed differs between processors.
        "char" => &[I8, U8],
        "signed char" => &[I8],
        "short" => &[I16],
        "int" => &[I32],
        "long" | "long long" => &[I64],
        "unsigned char" => &[U8],
        "unsigned short" => &[U16],
        "unsigned int" => &[U32],
        "unsigned long" | "unsigned long long" => &[U64],
        "__half" => &[F16],
        "__nv_bfloat16" => &[BF16],
        "float" => &[F32],
        "double" => &[F64],
        _ => &[],
    }
}

/// The component of one of CUDA's vector types: `unsigned int` for `uint4`.
fn vector_component(name: &str) -> Option<&str> {
    let name = name.trim_end_matches("_16a").trim_end_matches("_32a");
    Some(match name.strip_suffix(['1', '2', '3', '4'])? {
        "char" => "signed char",
        "uchar" => "unsigned char",
        "ushort" => "unsigned short",
        "uint" | "dim" => "unsigned int",
        "longlong" => "long",
        "ulong" | "ulonglong" => "unsigned long",
        component => component,
    })
}

/// Respells each name that ends in a parameter list: as its signature if the name is overloaded, else without it.
pub(crate) fn name_overloads(kernels: &mut [KernelInfo], exports: &[String]) {
    let plain: Vec<_> =
        kernels.iter().map(|it| it.name.split('(').next().unwrap_or_default().to_owned()).collect();
    let typed: Vec<_> = (0..kernels.len())
        .filter(|&at| kernels[at].name.ends_with(')') && !exports.contains(&kernels[at].name))
        .collect();
    for &at in &typed {
        kernels[at].name = plain[at].clone();
        if typed.iter().any(|&other| other != at && plain[other] == plain[at]) {
            kernels[at].name = Signature::of(&kernels[at]).to_string();
        }
    }
}

/// A kernel's name and parameters. It displays as `axpy(const float*, float*, float, int)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    name: String,
    params: Vec<Param>,
}

impl Signature {
    pub(crate) fn of(kernel: &KernelInfo) -> Self {
        Self { name: kernel.name.clone(), params: kernel.params.clone() }
    }

    /// The name that [`Module::kernel`](crate::Module::kernel) takes.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The parameters, in order.
    pub fn params(&self) -> &[Param] {
        &self.params
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The name of an overload already lists its parameters.
        if self.name.ends_with(')') {
            return f.write_str(&self.name);
        }
        let types: Vec<_> = self.params.iter().map(Param::type_name).collect();
        write!(f, "{}({})", self.name, types.join(", "))
    }
}
