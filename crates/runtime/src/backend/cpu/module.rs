//! A loaded CUDA module and its kernels.

use std::ffi::c_void;

use super::abi::KernelEntry;
use super::executor::{self, KernelCall};
use super::library::Library;
use crate::compile::artifact::{Artifact, GlobalInfo, KernelInfo};
use crate::{Dim3, Error, Result};

pub(crate) struct Module(Library);

impl Module {
    pub fn load(artifact: &Artifact) -> Result<Self> {
        Library::load(&artifact.image).map(Self)
    }

    /// The kernel, which must not be launched after this module is dropped.
    pub fn function(&self, kernel: &KernelInfo) -> Result<Function> {
        // SAFETY: `translate` defines each kernel's symbol as a `KernelEntry`, and this one as a `bool`.
        let (entry, prints) = unsafe { (self.read(&kernel.symbol)?, self.read("kernsmith_prints")?) };
        Ok(Function { name: kernel.name.clone(), entry, prints })
    }

    /// The address of a `__device__` or `__constant__` variable.
    pub fn global(&self, global: &GlobalInfo) -> Result<*mut u8> {
        // SAFETY: `translate` defines each global's symbol as a pointer to it.
        unsafe { self.read(&global.symbol) }
    }

    /// # Safety
    /// `symbol`, if it exists, must be a variable of type `T`.
    unsafe fn read<T: Copy>(&self, symbol: &str) -> Result<T> {
        let missing =
            || Error::Backend { call: "loading the module", reason: format!("it lacks `{symbol}`") };
        let address = self.0.symbol(symbol).ok_or_else(missing)?;
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { *address.cast() })
    }
}

pub(crate) struct Function {
    name: String,
    entry: KernelEntry,
    /// Whether the module calls `printf`.
    prints: bool,
}

impl Function {
    /// Runs the kernel to its end.
    ///
    /// # Safety
    /// The module must be loaded, the shape within CUDA's limits, and `args` must point to one aligned value for
    /// each parameter. The kernel must stay within the memory that it is given.
    pub unsafe fn launch(
        &self,
        pool: &rayon::ThreadPool,
        grid: Dim3,
        block: Dim3,
        shared_bytes: usize,
        args: &[*mut c_void],
    ) -> Result<()> {
        assert!(shared_bytes <= executor::DYNAMIC_SHARED_BYTES, "the launch shape was not checked");
        // SAFETY: the caller meets this function's safety conditions, which are those of `run`.
        let result = unsafe { executor::run(&KernelCall { entry: self.entry, grid, block, args }, pool) };
        if self.prints {
            // SAFETY: a null stream asks for every open stream to be flushed.
            unsafe { libc::fflush(std::ptr::null_mut()) };
        }
        result.map_err(|failure| failure.into_error(&self.name))
    }
}
