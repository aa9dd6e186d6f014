//! How each back end holds loaded code and launches its kernels.

use std::ffi::c_void;

use kernsmith_support::fork::Workers;

use super::{Queue, cpu, cuda};
use crate::compile::artifact::{GlobalInfo, KernelInfo};
use crate::{Grid, Result};

/// CUDA's limit on the threads of a block, which the CPU keeps too.
const MAX_THREADS: u32 = 1024;

/// A loaded module.
pub(crate) enum Code {
    Cpu(cpu::Module),
    Cuda(cuda::Module),
}

impl Code {
    /// The kernel, which is valid while this code lives.
    pub fn function(&self, kernel: &KernelInfo) -> Result<Function> {
        match self {
            Self::Cpu(module) => module.function(kernel).map(Function::Cpu),
            Self::Cuda(module) => module.function(&kernel.symbol).map(Function::Cuda),
        }
    }

    /// The address of a variable.
    pub fn global(&self, global: &GlobalInfo) -> Result<u64> {
        match self {
            Self::Cpu(module) => module.global(global).map(|pointer| pointer as u64),
            Self::Cuda(module) => module.global(&global.symbol),
        }
    }
}

/// What a kernel uses of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Registers for each thread.
    pub registers: u32,
    /// The size of its `__shared__` variables.
    pub static_shared_bytes: usize,
    /// Local memory for each thread, which holds spilled registers and indexed arrays.
    pub local_bytes: usize,
    /// The largest block that its registers and launch bounds allow.
    pub max_threads: u32,
}

/// A kernel of a loaded module.
pub(crate) enum Function {
    Cpu(cpu::Function),
    Cuda(cuda::Function),
}

impl Function {
    pub fn resources(&self) -> Option<Resources> {
        match self {
            Self::Cpu(_) => None,
            Self::Cuda(function) => Some(function.resources),
        }
    }

    pub fn as_raw(&self) -> Option<*mut c_void> {
        match self {
            Self::Cpu(_) => None,
            Self::Cuda(function) => Some(function.handle.0),
        }
    }

    /// The most threads of a block, and the shared memory that its variables take from a block's.
    pub fn limits(&self) -> (u32, usize) {
        match self {
            Self::Cpu(function) => (function.bounds.unwrap_or(MAX_THREADS).min(MAX_THREADS), 0),
            Self::Cuda(function) => (function.resources.max_threads, function.resources.static_shared_bytes),
        }
    }

    /// How many blocks of this shape one multiprocessor runs at once.
    pub fn occupancy(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        match self {
            Self::Cpu(_) => Ok(1),
            Self::Cuda(function) => function.blocks_per_multiprocessor(threads, shared_bytes),
        }
    }

    /// How many blocks of this shape a cooperative launch may have.
    pub fn cooperative_blocks(&self, threads: u32, shared_bytes: usize) -> Result<u64> {
        match self {
            Self::Cpu(function) => Ok(function.cooperative_blocks(threads)),
            Self::Cuda(function) => function.cooperative_blocks(threads, shared_bytes),
        }
    }

    /// The attributes of a generated kernel that calls this one as a device function.
    pub fn entry_attributes(&self) -> String {
        let bounds = match self.limits().0 {
            MAX_THREADS.. => String::new(),
            threads => format!("__launch_bounds__({threads}) "),
        };
        match self {
            Self::Cpu(_) => bounds + "__attribute__((flatten)) ",
            Self::Cuda(_) => bounds,
        }
    }

    /// # Safety
    /// The module must be loaded, `queue` of its device, and `grid` within the limits. `args` must point to one
    /// aligned value for each parameter, and the kernel must be safe to run on them.
    #[inline]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        workers: &Workers,
        grid: Grid,
        args: &[*mut c_void],
    ) -> Result<()> {
        // SAFETY: the conditions above include those of each back end's `launch`.
        unsafe {
            match (self, queue) {
                (Self::Cuda(function), Queue::Cuda(stream)) => function.launch(stream, grid, args),
                (Self::Cpu(function), _) => function.launch(workers.pool(), grid, args),
                (Self::Cuda(_), Queue::Cpu) => unreachable!("a kernel is launched on its own device"),
            }
        }
    }
}
