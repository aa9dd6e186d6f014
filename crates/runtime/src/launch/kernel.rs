//! A kernel and its checked launch.

use std::ffi::c_void;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arg::{Arg, Kind, Origin};
use super::check::{Misfit, Slot};
use super::{Args, Packed};
use crate::backend::{Fence, Function, Queue};
use crate::capture;
use crate::compile::source::scan;
use crate::memory::Extent;
use crate::stream::graph::Step;
use crate::{ArgumentError, Device, Dim3, Error, Grid, Module, Resources, Result, Signature, Stream};

/// CUDA's limits, the same on every GPU since Kepler. The CPU keeps them too.
const MAX_BLOCKS: Dim3 = Dim3 { x: i32::MAX as u32, y: 65535, z: 65535 };
const MAX_THREADS: Dim3 = Dim3 { x: 1024, y: 1024, z: 64 };

/// A `__global__` function of a [`Module`]. Clones are cheap.
#[derive(Clone)]
pub struct Kernel(Arc<Shared>);

struct Shared {
    function: Function,
    module: Module,
    signature: Signature,
    slots: Vec<Slot>,
    max_threads: u32,
    max_shared_bytes: usize,
}

impl Kernel {
    pub(crate) fn new(module: Module, signature: Signature, function: Function) -> Self {
        let (max_threads, static_shared) = function.limits();
        let max_shared_bytes = module.device().info().max_shared_bytes.saturating_sub(static_shared);
        let slots = Slot::lay_out(signature.params());
        Self(Arc::new(Shared { function, module, signature, slots, max_threads, max_shared_bytes }))
    }

    /// Its name and parameter types, as the compiler reported them.
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }

    /// The module that it is part of.
    pub fn module(&self) -> &Module {
        &self.0.module
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        self.0.module.device()
    }

    /// Its registers and memory, or `None` on the CPU.
    pub fn resources(&self) -> Option<Resources> {
        self.0.function.resources()
    }

    /// The `CUfunction`, valid while this kernel lives, or `None` on the CPU.
    pub fn as_raw(&self) -> Option<*mut c_void> {
        self.0.function.as_raw()
    }

    /// How many blocks of this shape one multiprocessor runs at once. On the CPU, each thread runs one.
    pub fn occupancy(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        self.check_shape(Grid::new(1, threads).shared(shared_bytes))?;
        self.0.function.occupancy(threads, shared_bytes)
    }

    /// Checks `args` against the kernel's signature, and queues it on the device's [current stream](Device::stream).
    ///
    /// The count, element types, constness, scalar types, struct sizes, alignment and device of the arguments are
    /// checked, and so is `grid`. On a GPU this returns before the kernel has run, and a fault in it is reported
    /// by a later call. The arrays may be dropped or used on other streams at once.
    ///
    /// # Safety
    /// Types cannot prove a kernel's indexing. With this grid and these arguments it must
    /// - access only the elements of its arguments, its globals and the shared memory that it was given,
    /// - have no data race, and not write through a pointer to const,
    /// - store only 0 or 1 in a host slice of `bool`.
    ///
    /// Memory behind a [`DevicePtr`](crate::DevicePtr) or a pointer inside a struct must stay valid until the kernel
    /// ends, and no other thread may read or write a global that the kernel uses meanwhile.
    #[inline]
    pub unsafe fn launch<'a>(&self, grid: Grid, args: impl Args<'a>) -> Result<()> {
        let args = args.into_args();
        // SAFETY: the caller promises that the kernel is safe on these arguments, and the stream is this device's.
        self.device().with_stream(|stream| unsafe { self.submit(stream, grid, args.as_ref()) })
    }

    /// Like [`launch`](Self::launch), on `stream`.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline]
    pub unsafe fn launch_on<'a>(&self, stream: &Stream, grid: Grid, args: impl Args<'a>) -> Result<()> {
        stream.expect_device("launch a kernel", self.device().id())?;
        // SAFETY: the caller promises that the kernel is safe on these arguments, and the stream was checked above.
        unsafe { self.submit(stream, grid, args.into_args().as_ref()) }
    }

    /// Saves this launch as a capture in a new folder inside `folder`, without running it, and gives that folder.
    ///
    /// It has no outputs. To save launches as they run, see [`CaptureOptions`](crate::CaptureOptions).
    ///
    /// # Safety
    /// Memory behind a [`DevicePtr`](crate::DevicePtr) or a pointer inside a struct must be valid, and no other
    /// thread may be writing it or a global of the module.
    pub unsafe fn save_launch<'a>(
        &self,
        folder: impl AsRef<Path>,
        grid: Grid,
        args: impl Args<'a>,
    ) -> Result<PathBuf> {
        let (args, mut packed) = (args.into_args(), Packed::zeroed(&self.0.slots));
        self.pack(args.as_ref(), &mut packed)?;
        self.check_shape(grid)?;
        let (stream, extents) = (&self.device().stream(), &extents(args.as_ref()));
        // SAFETY: the caller keeps the memory behind bare pointers valid.
        unsafe {
            capture::Launch { kernel: self, stream, grid, args: &packed, extents }.save(folder.as_ref())
        }
    }

    /// The name of each parameter, where the source shows it plainly.
    pub(crate) fn parameter_names(&self) -> Vec<Option<String>> {
        let (unit, count) = (&self.0.module.compiled().unit, self.0.slots.len());
        let lists = unit.files().flat_map(|file| scan::parameter_names(&file.text, self.signature().name()));
        let mut fitting = lists.filter(|names| names.len() == count);
        let first = fitting.next();
        first.filter(|first| fitting.all(|other| other == *first)).unwrap_or(vec![None; count])
    }

    /// The bytes of each argument.
    pub(crate) fn unpack<'a>(&'a self, packed: &'a Packed) -> impl Iterator<Item = &'a [u8]> {
        self.0.slots.iter().map(|slot| packed.slot(slot))
    }

    /// Checks `arg` against parameter `index`, and gives its bytes.
    pub(super) fn bytes_of(&self, index: usize, arg: &Arg) -> Result<Vec<u8>> {
        let slot = &self.0.slots[index];
        let mut bytes = vec![0; slot.bytes.len()];
        slot.fill(arg, self.device().id(), &mut bytes).map_err(|misfit| self.misfit(index, arg, misfit))?;
        Ok(bytes)
    }

    /// The one path of every launch.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), and `stream` must be of this device.
    unsafe fn submit(&self, stream: &Stream, grid: Grid, args: &[Arg]) -> Result<()> {
        let mut packed = Packed::zeroed(&self.0.slots);
        self.pack(args, &mut packed)?;
        self.check_shape(grid)?;
        if grid.blocks.count() == 0 {
            return Ok(());
        }
        let pointers = args.iter().zip(&self.0.slots).filter_map(|(arg, slot)| match &arg.0 {
            Kind::Pointer(pointer) => Some((&pointer.origin, slot.param.is_output())),
            _ => None,
        });
        if let Some(recorder) = stream.recorder() {
            let step = Step::Launch { kernel: self.clone(), grid, args: Box::new(packed) };
            let accesses = pointers.filter_map(|(origin, writes)| match origin {
                Origin::Buffer(buffer) => Some(Ok((buffer.memory(), writes))),
                Origin::Raw => None,
                Origin::HostSlice { .. } | Origin::Foreign { .. } => {
                    Some(Err(crate::stream::graph::borrowed_slice()))
                }
            });
            return recorder.push(step, &accesses.collect::<Result<Vec<_>>>()?);
        }
        let queue = stream.queue();
        let mut fences = Vec::new();
        for (origin, writes) in pointers {
            match origin {
                Origin::Buffer(buffer) => buffer.memory().admit(queue, writes)?,
                Origin::Foreign { loan, .. } => {
                    fences.extend(loan.stream.as_ref().and_then(|theirs| queue.fence_with(theirs)));
                }
                Origin::HostSlice { .. } | Origin::Raw => {}
            }
        }
        fences.iter().try_for_each(Fence::before_launch)?;
        // SAFETY: the arguments match the signature, and the caller vouches for the kernel.
        unsafe {
            if capture::is_on() {
                capture::Launch { kernel: self, stream, grid, args: &packed, extents: &extents(args) }.run()
            } else {
                self.run(queue, grid, &packed)
            }
        }?;
        fences.iter().try_for_each(Fence::after_launch)
    }

    /// # Safety
    /// `grid` and `args` must have passed the checks, `queue` must be of this device, and the kernel must be safe.
    #[inline]
    pub(crate) unsafe fn run(&self, queue: &Queue, grid: Grid, args: &Packed) -> Result<()> {
        // SAFETY: the caller has checked the shape and the arguments, and `self` keeps the module loaded.
        args.with_pointers(&self.0.slots, |pointers| unsafe {
            self.0.function.launch(queue, self.device().workers(), grid, pointers)
        })
    }

    #[inline]
    fn pack(&self, args: &[Arg], packed: &mut Packed) -> Result<()> {
        let (slots, device) = (&self.0.slots, self.device().id());
        if args.len() != slots.len() {
            let (kernel, signature) = (self.signature().name().to_owned(), self.signature().to_string());
            return Err(Error::ArgumentCount { kernel, signature, expected: slots.len(), given: args.len() });
        }
        for (index, (arg, slot)) in args.iter().zip(slots).enumerate() {
            slot.fill(arg, device, packed.slot_mut(slot))
                .map_err(|misfit| self.misfit(index, arg, misfit))?;
        }
        Ok(())
    }

    #[cold]
    fn misfit(&self, index: usize, arg: &Arg, misfit: Misfit) -> Error {
        let kernel = self.signature().name().to_owned();
        let [given, expected, help] = self.0.slots[index].explain(arg, self.device().id(), misfit);
        let location = self.0.module.compiled().unit.parameter_location(&kernel, index);
        Error::Argument(Box::new(ArgumentError { kernel, index, given, expected, location, help }))
    }

    #[inline]
    fn check_shape(&self, Grid { blocks, threads, shared_bytes, is_cooperative }: Grid) -> Result<()> {
        let exceeds = |dim: Dim3, limit: Dim3| dim.x > limit.x || dim.y > limit.y || dim.z > limit.z;
        let Shared { max_threads, max_shared_bytes, .. } = *self.0;
        let reason = if exceeds(blocks, MAX_BLOCKS) {
            format!("a grid of {blocks} blocks is past the limit of {MAX_BLOCKS}")
        } else if threads.count() == 0 {
            format!("a block of {threads} has no threads")
        } else if threads.count() > max_threads.into() {
            let cause =
                if max_threads < MAX_THREADS.x { ", set by its registers or launch bounds" } else { "" };
            format!(
                "a block of {threads} has {} threads, past the limit of {max_threads}{cause}",
                threads.count()
            )
        } else if exceeds(threads, MAX_THREADS) {
            format!("a block of {threads} threads is past the limit of {MAX_THREADS}")
        } else if shared_bytes > max_shared_bytes {
            format!("{shared_bytes} bytes of dynamic shared memory are past the limit of {max_shared_bytes}")
        } else if is_cooperative
            && let most = self.0.function.cooperative_blocks(threads.count() as u32, shared_bytes)?
            && blocks.count() > most
        {
            format!(
                "a cooperative launch of {} blocks is past the {most} of this size that can run at once",
                blocks.count()
            )
        } else {
            return Ok(());
        };
        Err(Error::LaunchShape { kernel: self.signature().name().to_owned(), reason })
    }

    pub(super) fn function(&self) -> &Function {
        &self.0.function
    }
}

#[cold]
fn extents(args: &[Arg]) -> Vec<Extent> {
    args.iter().filter_map(Arg::extent).collect()
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} on {})", self.signature(), self.device().id())
    }
}
