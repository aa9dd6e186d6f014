//! What a back end must do. `cpu/` and `cuda/` do it, and no other folder of the runtime asks which it has.
//!
//! | A back end must | Through |
//! |---|---|
//! | open a device, compile for it and load the result | [`Backend`] |
//! | run, order and time copies, fills and recorded work | [`Queue`], [`Event`], [`Graph`] |
//! | allocate memory, and free it after its last use | [`Memory`] |
//! | find and launch kernels | [`Code`], [`Function`] |
//!
//! Each is an enum, or holds one, with a variant for each back end, so a launch pays for a branch and no more.

mod code;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod info;
mod memory;
mod queue;
pub mod toolchain;

use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

pub use code::Resources;
pub(crate) use code::{Code, Function};
pub(crate) use cpu::Library;
pub(crate) use cuda::{gpu_count, has_no_gpu};
pub use info::{DeviceId, DeviceInfo};
pub(crate) use memory::{ALIGNMENT, Memory};
pub(crate) use queue::{Event, Fence, ForeignQueue, Graph, Queue};

use crate::compile::Compiled;
use crate::compile::artifact::Artifact;
use crate::compile::inputs::Inputs;
use crate::compile::source::Unit;
use crate::{Cache, Error, Result};

/// The back end of an open device.
#[derive(Clone, Copy)]
pub(crate) enum Backend {
    Cpu,
    Cuda(&'static cuda::Context),
}

impl Backend {
    pub fn open(id: DeviceId) -> Result<Self> {
        match id {
            DeviceId::Cpu => Ok(Self::Cpu),
            DeviceId::Cuda(ordinal) => cuda::Context::get(ordinal).map(Self::Cuda),
        }
    }

    /// `threads` is the number of the device's CPU workers.
    pub fn describe(self, threads: usize) -> DeviceInfo {
        match self {
            Self::Cpu => cpu::describe(threads),
            Self::Cuda(context) => context.info.clone(),
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Cuda(_))
    }

    /// Whether the host can use a buffer's address directly.
    pub fn uses_host_memory(self) -> bool {
        matches!(self, Self::Cpu)
    }

    /// Whether [`Memory::allocate`] gives zeros.
    pub fn allocates_zeros(self) -> bool {
        matches!(self, Self::Cpu)
    }

    pub fn default_queue(self) -> Result<Queue> {
        match self {
            Self::Cpu => Ok(Queue::Cpu),
            Self::Cuda(context) => context.default_stream().map(Queue::Cuda),
        }
    }

    pub fn new_queue(self) -> Result<Queue> {
        match self {
            Self::Cpu => Ok(Queue::Cpu),
            Self::Cuda(context) => cuda::Stream::new(context).map(Arc::new).map(Queue::Cuda),
        }
    }

    /// # Safety
    /// `handle` must be a stream of this device's primary context for as long as `owner` lives.
    pub unsafe fn borrow_queue(
        self,
        handle: *mut c_void,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Queue> {
        match self {
            Self::Cpu => Err(Error::Unsupported {
                operation: "wrap a CUDA stream",
                reason: "the device is the CPU".into(),
            }),
            Self::Cuda(context) => {
                // SAFETY: the caller promises that `handle` is a stream of this context while `owner` lives.
                Ok(Queue::Cuda(Arc::new(unsafe { cuda::Stream::borrowed(context, handle, owner) })))
            }
        }
    }

    /// Builds a graph of the work that `issue` gives a queue. None of that work runs.
    pub fn build_graph(self, issue: impl FnOnce(&Queue) -> Result<()>) -> Result<Graph> {
        match self {
            Self::Cpu => Ok(Graph::Cpu),
            Self::Cuda(context) => {
                cuda::Graph::capture(context, |stream| issue(&Queue::Cuda(stream.clone()))).map(Graph::Cuda)
            }
        }
    }

    /// Waits for every queue.
    pub fn synchronize(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda(context) => context.synchronize(),
        }
    }

    /// Gives back the memory that was kept for reuse.
    pub fn trim(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda(context) => context.trim(),
        }
    }

    /// The allocation, of any library, that holds `address`, if the back end can tell.
    pub fn allocation_at(self, address: u64) -> Option<Range<u64>> {
        match self {
            Self::Cpu => None,
            Self::Cuda(context) => context.allocation_at(address),
        }
    }

    /// Fails if this back end's compiler is not installed.
    pub fn find_compiler(self, cache: &Cache) -> Result<()> {
        match self {
            Self::Cpu => cpu::HostCompiler::find().map(drop),
            Self::Cuda(context) => nvrtc_for(&context.info, cache).map(drop),
        }
    }

    /// Compiles CUDA C++ for this device, or takes it from `cache`.
    pub fn compile(self, cache: &Cache, unit: Unit) -> Result<Compiled> {
        match self {
            Self::Cpu => {
                let compiler = cpu::HostCompiler::find()?;
                let identity = compiler.cuda_identity(&unit);
                Compiled::new(cache, unit, &identity, |unit| compiler.compile_cuda(unit))
            }
            Self::Cuda(context) => {
                let (major, minor) = context.info.compute_capability.unwrap_or_default();
                compile_cubin(&nvrtc_for(&context.info, cache)?, cache, unit, &format!("sm_{major}{minor}"))
            }
        }
    }

    pub fn load(self, artifact: &Artifact) -> Result<Code> {
        match self {
            Self::Cpu => cpu::Module::load(artifact).map(Code::Cpu),
            Self::Cuda(context) => cuda::Module::load(context, &artifact.image).map(Code::Cuda),
        }
    }
}

/// Compiles plain C++ to a [`Library`] for this machine.
pub(crate) fn compile_host(cache: &Cache, unit: Unit) -> Result<Compiled> {
    let compiler = cpu::HostCompiler::find()?;
    Compiled::new(cache, unit, &format!("host {}", compiler.identity()), |unit| compiler.compile_host(unit))
}

/// Compiles for a GPU that need not be here, such as `sm_90`, whose `capability` is 90.
pub(crate) fn compile_for(cache: &Cache, unit: Unit, arch: &str, capability: u32) -> Result<Compiled> {
    let target = cuda::Target { capability: Some(capability), driver: None };
    compile_cubin(&cuda::Compiler::find(target, cache)?, cache, unit, arch)
}

fn compile_cubin(compiler: &cuda::Compiler, cache: &Cache, unit: Unit, arch: &str) -> Result<Compiled> {
    Compiled::new(cache, unit, &compiler.identity(arch), |unit| {
        let folders: Vec<_> =
            unit.include_dirs.iter().cloned().chain(compiler.header_dir().map(Into::into)).collect();
        let inputs = Inputs::reachable(unit, &folders);
        Ok(Artifact { inputs, ..compiler.compile(unit, arch)? })
    })
}

/// The NVRTC that suits this GPU and its driver.
fn nvrtc_for(gpu: &DeviceInfo, cache: &Cache) -> Result<cuda::Compiler> {
    let capability = gpu.compute_capability.map(|(major, minor)| major * 10 + minor);
    cuda::Compiler::find(cuda::Target { capability, driver: Some(cuda::driver_version()?) }, cache)
}
