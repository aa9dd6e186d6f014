//! A loaded CUDA module and its kernels.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, Once, PoisonError};

use super::abi::KernelEntry;
use super::executor::{self, KernelCall};
use super::library::Library;
use super::startup::Startup;
use crate::compile::artifact::{Artifact, GlobalInfo, KernelInfo};
use crate::{Error, Grid, Result};

/// Every module exports this `bool`.
const PRINTS: &str = "kernsmith_prints";

/// Loading one runs none of its code. Its initialisers run before its first launch, and its finalisers only after one.
pub(crate) struct Module(Arc<Loaded>);

struct Loaded {
    library: Library,
    base: usize,
    startup: Startup,
    started: Once,
    /// The address and first contents of each variable that was handed out before the initialisers ran.
    handed_out: Mutex<Vec<(usize, Vec<u8>)>>,
}

impl Loaded {
    /// Runs the initialisers. A variable that the user has set keeps that value.
    ///
    /// # Safety
    /// They must be sound, and must not have run.
    unsafe fn start(&self) {
        let mut variables =
            std::mem::take(&mut *self.handed_out.lock().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: these are variables of the library, and one that has changed is writable.
        unsafe {
            variables.retain_mut(|(address, bytes)| {
                let now = contents(*address, bytes.len());
                std::mem::replace(bytes, now) != *bytes
            });
            self.startup.initialize(self.base);
            for (address, bytes) in variables {
                std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len());
            }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.started.is_completed() {
            // SAFETY: whoever launched a kernel vouched for the module's code.
            unsafe { self.startup.finalize(self.base) };
        }
    }
}

/// # Safety
/// There must be `size` bytes to read at `address`.
unsafe fn contents(address: usize, size: usize) -> Vec<u8> {
    // SAFETY: there are that many bytes.
    unsafe { std::slice::from_raw_parts(address as *const u8, size) }.to_vec()
}

fn lacks(symbol: &str) -> Error {
    Error::Backend { call: "loading the module", reason: format!("it lacks `{symbol}`") }
}

impl Module {
    pub fn load(artifact: &Artifact) -> Result<Self> {
        let mut image = artifact.image.clone();
        let startup = Startup::take_from(&mut image)?;
        let library = Library::load(&image)?;
        let base = library.base(PRINTS).ok_or_else(|| lacks(PRINTS))?;
        Ok(Self(Arc::new(Loaded {
            library,
            base,
            startup,
            started: Once::new(),
            handed_out: Mutex::default(),
        })))
    }

    /// The kernel.
    pub fn function(&self, kernel: &KernelInfo) -> Result<Function> {
        // SAFETY: `translate` defines each kernel's symbol as a `KernelEntry`, and this one as a `bool`.
        let (entry, prints) = unsafe { (self.read(&kernel.symbol)?, self.read(PRINTS)?) };
        Ok(Function {
            module: self.0.clone(),
            name: kernel.name.clone(),
            entry,
            prints,
            bounds: kernel.max_threads,
        })
    }

    /// The address of a `__device__` or `__constant__` variable.
    pub fn global(&self, global: &GlobalInfo) -> Result<*mut u8> {
        // SAFETY: `translate` defines each global's symbol as a pointer to it.
        let address: *mut u8 = unsafe { self.read(&global.symbol) }?;
        if address.is_null() {
            let reason = format!("`{}` has no address until a kernel of its module has run", global.name);
            return Err(Error::Unsupported { operation: "find a global", reason });
        }
        let mut known = self.0.handed_out.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.0.started.is_completed() && known.iter().all(|(other, _)| *other != address as usize) {
            // SAFETY: the compiler gave this size for the variable.
            known.push((address as usize, unsafe { contents(address as usize, global.pointer.target_size) }));
        }
        Ok(address)
    }

    /// # Safety
    /// `symbol`, if it exists, must be a variable of type `T`.
    unsafe fn read<T: Copy>(&self, symbol: &str) -> Result<T> {
        let address = self.0.library.symbol(symbol).ok_or_else(|| lacks(symbol))?;
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { *address.cast() })
    }
}

pub(crate) struct Function {
    module: Arc<Loaded>,
    name: String,
    entry: KernelEntry,
    /// Whether the module calls `printf`.
    prints: bool,
    /// The most threads that its `__launch_bounds__` allow.
    pub bounds: Option<u32>,
}

impl Function {
    /// How many blocks of this many threads a cooperative launch may have.
    pub fn cooperative_blocks(&self, threads: u32) -> u64 {
        executor::cooperative::most_blocks(threads.into())
    }

    /// Runs the kernel to its end.
    ///
    /// # Safety
    /// The module's initialisers and finalisers must be sound, the shape within
    /// CUDA's limits, and `args` must point to one aligned value for
    /// each parameter. The kernel must stay within the memory that it is given.
    pub unsafe fn launch(
        &self,
        pool: &rayon::ThreadPool,
        Grid { blocks, threads, shared_bytes, is_cooperative }: Grid,
        args: &[*mut c_void],
    ) -> Result<()> {
        assert!(shared_bytes <= executor::DYNAMIC_SHARED_BYTES, "the launch shape was not checked");
        // SAFETY: the caller vouches for the initialisers.
        self.module.started.call_once(|| unsafe { self.module.start() });
        let call = KernelCall { entry: self.entry, grid: blocks, block: threads, args };
        // SAFETY: the caller meets this function's safety conditions, which are those of either `run`.
        let result = unsafe {
            if is_cooperative { executor::cooperative::run(&call) } else { executor::run(&call, pool) }
        };
        if self.prints {
            // SAFETY: a null stream asks for every open stream to be flushed.
            unsafe { libc::fflush(std::ptr::null_mut()) };
        }
        result.map_err(|failure| failure.into_error(&self.name))
    }
}
