//! What a compiler produces and the cache stores.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::compile::inputs::Inputs;
use crate::compile::signature::Param;

/// Compiled code and what the compiler said about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Artifact {
    /// A cubin or a shared library.
    #[serde(skip)]
    pub image: Vec<u8>,
    /// What NVRTC made the cubin from. The cache leaves it out, so that a hit reads no more than it needs.
    #[serde(skip)]
    pub ptx: Option<String>,
    /// The compiler's output, from which warnings are read.
    pub log: String,
    pub kernels: Vec<KernelInfo>,
    pub globals: Vec<GlobalInfo>,
    pub inputs: Inputs,
}

/// A `__global__` function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KernelInfo {
    /// The qualified name in the source, or the export as the user spelled it.
    pub name: String,
    /// What the back end looks up in the image.
    pub symbol: String,
    pub params: Vec<Param>,
    /// `None` on the CPU.
    pub usage: Option<Usage>,
    /// Its `__launch_bounds__`, on the CPU. A GPU's driver knows them.
    pub max_threads: Option<u32>,
    pub refusal: Option<Refusal>,
}

/// Why a device cannot run a kernel, and the place in the source that shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub reason: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl Refusal {
    /// The reason for a kernel with `bytes` of `__shared__` variables.
    pub fn too_much_shared(kernel: &str, bytes: usize, most: usize) -> String {
        format!(
            "`{kernel}` has {bytes} bytes of static shared memory, past a GPU's limit of {most}; \
             use `extern __shared__` for more"
        )
    }
}

/// What a kernel uses of the GPU that it was compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Registers for each thread.
    pub registers: u32,
    /// The size of its `__shared__` variables.
    pub static_shared_bytes: usize,
    /// Where its arithmetic is done.
    pub units: Units,
}

/// The units that do a kernel's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Units {
    /// No tensor core instruction.
    Ordinary,
    /// Tensor core instructions, and no other floating-point arithmetic. Integers do not count: every kernel indexes.
    Tensor,
    /// Tensor core instructions, and floating-point arithmetic on the ordinary units.
    Both,
}

/// A `__device__` or `__constant__` variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GlobalInfo {
    pub name: String,
    pub symbol: String,
    /// The type of the variable's address, which gives its size and element type.
    pub pointer: Param,
}

impl GlobalInfo {
    /// Whether it is state to carry to another copy of the module. Constants and tables of functions are code.
    pub fn is_data(&self) -> bool {
        !self.pointer.is_const && self.pointer.target_size > 0 && !self.pointer.element_name.contains("(*")
    }
}

/// Identifies a compiler without running or loading it: its real path, size and modification time.
pub(crate) fn file_identity(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let stamp = path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    format!("{path:?} {stamp:?}")
}
