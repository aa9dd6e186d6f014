//! Untyped memory on a device.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{NoUninit, Pod};

use crate::backend::{ALIGNMENT, Memory};
use crate::stream::graph::Step;
use crate::{DType, Device, Element, Error, Result, Stream};

/// Bytes on a device, ours or borrowed. Offsets and lengths count bytes.
///
/// Work on a buffer goes to the device's [current stream](Device::stream). Dropping one that a kernel still uses
/// is safe and does not wait. For numbers, use `Array`; a kernel takes a bare buffer for a pointer to structs.
pub struct Buffer {
    device: Device,
    memory: Arc<Memory>,
    /// The size of the Rust type that filled it, to check against a kernel's struct. 1 if unknown.
    item_size: usize,
    read_only: bool,
}

/// The terms on which another library lends memory to a [`Buffer`].
#[derive(Default)]
#[must_use]
pub struct Lender {
    owner: Option<Box<dyn Any + Send + Sync>>,
    stream: Option<Stream>,
    read_only: bool,
}

impl Lender {
    /// Writable memory with no work pending and no owner to keep.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps `owner` for as long as the memory is in use. Only memory with an owner can enter a graph.
    pub fn owner(self, owner: impl Any + Send + Sync) -> Self {
        Self { owner: Some(Box::new(owner)), ..self }
    }

    /// The stream on which the lender uses and frees the memory.
    ///
    /// Our work waits for that stream, and on drop that stream waits for our work. Without one, drop blocks.
    pub fn stream(self, stream: &Stream) -> Self {
        Self { stream: Some(stream.clone()), ..self }
    }

    /// Forbids writing.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }
}

impl Buffer {
    /// `bytes` zero bytes.
    pub fn zeros(device: &Device, bytes: usize) -> Result<Self> {
        // SAFETY: filled below, before anything can read it.
        let mut buffer = unsafe { Self::uninitialized(device, bytes) }?;
        let stream = device.stream();
        if !device.backend().allocates_zeros() {
            stream.with_recorder(None).scope(|| buffer.fill(0..bytes, 0))?;
        }
        if stream.recorder().is_some() {
            // Each launch of the graph starts from zeros too.
            buffer.fill(0..bytes, 0)?;
        }
        Ok(buffer)
    }

    /// `bytes` bytes that may hold what an earlier buffer left. On a GPU this saves a pass over them.
    ///
    /// # Safety
    /// No byte may be read before it is written.
    pub unsafe fn uninitialized(device: &Device, bytes: usize) -> Result<Self> {
        let memory = Arc::new(Memory::allocate(device.stream().queue(), bytes)?);
        Ok(Self { device: device.clone(), memory, item_size: 1, read_only: false })
    }

    /// A copy of `values`, which may be `#[repr(C)]` structs.
    pub fn from_slice<T: NoUninit>(device: &Device, values: &[T]) -> Result<Self> {
        // SAFETY: every byte is written next.
        let mut buffer = unsafe { Self::uninitialized(device, size_of_val(values)) }?;
        buffer.write(0, values)?;
        buffer.item_size = size_of::<T>();
        Ok(buffer)
    }

    /// Borrows `bytes` bytes at `address` without copying: host memory for the CPU, device memory for a GPU.
    ///
    /// # Safety
    /// The memory must be initialised, and stay valid on `device` until the buffer and the lender's owner are
    /// dropped. Meanwhile others must not write it while it is read here, nor use it while it is written here.
    pub unsafe fn from_raw(device: &Device, address: u64, bytes: usize, lender: Lender) -> Result<Self> {
        let Lender { owner, stream, read_only } = lender;
        let first_user = stream.clone().unwrap_or_else(|| device.stream());
        first_user.expect_device("borrow memory", device.id())?;
        let queue = stream.map(|stream| stream.queue().clone());
        let memory = Arc::new(Memory::lent(address, bytes, owner, queue, first_user.queue()));
        Ok(Self { device: device.clone(), memory, item_size: 1, read_only })
    }

    /// A second handle to the same memory, which keeps it alive too. Views are built on this.
    ///
    /// # Safety
    /// The handles must together keep Rust's rule: while one is used to write, no other is in use.
    pub unsafe fn alias(&self) -> Self {
        Self { device: self.device.clone(), memory: self.memory.clone(), ..*self }
    }

    /// The device that holds the memory.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The size in bytes.
    #[inline]
    pub fn len(&self) -> usize {
        self.memory.bytes
    }

    /// Whether the size is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the lender forbade writing.
    #[inline]
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// The address of the first byte on the device. Use through it is not tracked: see [`lend_to`](Self::lend_to).
    #[inline]
    pub fn address(&self) -> u64 {
        super::exposed::note(&self.memory);
        self.memory.address
    }

    /// Whether the address is a multiple of `bytes`.
    #[inline]
    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        self.memory.address.checked_rem(bytes as u64) == Some(0)
    }

    /// Prepares for work that someone else will queue on `stream`, such as another library's kernel.
    ///
    /// That stream waits for our work on the buffer, and our later work and its freeing wait for that stream.
    pub fn lend_to(&self, stream: &Stream) -> Result<()> {
        stream.expect_device("lend a buffer", self.device.id())?;
        stream.refuse_while_capturing("lend a buffer")?;
        self.memory.admit(stream.queue(), true)
    }

    /// Copies `values` from the host to `offset`. Returns when the copy is done.
    pub fn write<T: NoUninit>(&mut self, offset: usize, values: &[T]) -> Result<()> {
        let bytes = size_of_val(values);
        let to = self.writable("upload", offset, bytes)?;
        // SAFETY: both ranges are valid and borrowed until the copy is done.
        unsafe { self.copy_now("upload", Step::Copy { to, from: values.as_ptr() as u64, bytes }, true) }
    }

    /// Fills `values` from `offset`. Waits for the current stream, and for no other unless it wrote the buffer.
    pub fn read<T: Pod>(&self, offset: usize, values: &mut [T]) -> Result<()> {
        let bytes = size_of_val(values);
        let from = self.memory.span("download", offset, bytes)?;
        // SAFETY: both ranges are valid and borrowed until the copy is done, and any bytes are a `T`.
        unsafe {
            self.copy_now("download", Step::Copy { to: values.as_mut_ptr() as u64, from, bytes }, false)
        }
    }

    /// Like [`read`](Self::read), for any element type. Each byte but zero is read as `true` for `bool`.
    pub fn read_elements<T: Element>(&self, offset: usize, values: &mut [T]) -> Result<()> {
        // SAFETY: elements have no padding, and any bytes are one, except for `bool`, which is put right below.
        let bytes =
            unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast::<u8>(), size_of_val(values)) };
        let outcome = self.read(offset, bytes);
        if T::DTYPE == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        outcome
    }

    /// The whole buffer as values of `T`.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        if self.len().checked_rem(size_of::<T>()) != Some(0) {
            let expected = format!("a multiple of {} bytes", size_of::<T>());
            return Err(Error::Mismatch { operation: "download", expected, found: self.len().to_string() });
        }
        let exhausted = |()| Error::OutOfMemory { device: "cpu".into(), bytes: self.len() };
        let mut values = bytemuck::try_zeroed_vec(self.len() / size_of::<T>()).map_err(exhausted)?;
        self.read(0, &mut values)?;
        Ok(values)
    }

    /// Sets every byte of `range`.
    pub fn fill(&mut self, range: Range<usize>, byte: u8) -> Result<()> {
        let to = self.writable("fill", range.start, range.len())?;
        let step = Step::Fill { to, byte, bytes: range.len() };
        // SAFETY: the range is inside memory that is borrowed mutably.
        unsafe { step.submit(&self.device.stream(), &[(&self.memory, true)]) }
    }

    /// Copies `range` of `source`, which is on the same device, to `offset`.
    pub fn copy_from(&mut self, offset: usize, source: &Buffer, range: Range<usize>) -> Result<()> {
        self.copy_from_memory(offset, (&source.memory, &source.device), range)
    }

    /// The bytes of a buffer on the CPU, without copying.
    pub fn as_host(&self) -> Result<&[u8]> {
        // SAFETY: host memory is initialised, and not written while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts(self.host_pointer()?, self.len()) })
    }

    /// The bytes of a buffer on the CPU, to change in place.
    pub fn as_host_mut(&mut self) -> Result<&mut [u8]> {
        self.writable("borrow as a slice", 0, 0)?;
        // SAFETY: host memory is initialised, and not used elsewhere while `self` is borrowed mutably.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.host_pointer()?, self.len()) })
    }

    pub(super) fn copy_from_memory(
        &mut self,
        offset: usize,
        (source, device): (&Arc<Memory>, &Device),
        range: Range<usize>,
    ) -> Result<()> {
        if device.id() != self.device.id() {
            let (expected, found) =
                (format!("memory of {}", self.device.id()), format!("memory of {}", device.id()));
            return Err(Error::Mismatch { operation: "copy", expected, found });
        }
        let bytes = range.len();
        let step = Step::Copy {
            to: self.writable("copy", offset, bytes)?,
            from: source.span("copy", range.start, bytes)?,
            bytes,
        };
        // SAFETY: both ranges are inside their memory, and the target is borrowed mutably.
        unsafe { step.submit(&self.device.stream(), &[(source, false), (&self.memory, true)]) }
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    pub(crate) fn item_size(&self) -> usize {
        self.item_size
    }

    fn host_pointer(&self) -> Result<*mut u8> {
        let operation = "borrow as a slice";
        if !self.device.backend().uses_host_memory() {
            return Err(Error::Unsupported {
                operation,
                reason: format!("the memory is on {}", self.device.id()),
            });
        }
        self.device.stream().refuse_while_capturing(operation)?;
        // A lender may give null for an empty array.
        Ok(if self.is_empty() { ALIGNMENT as *mut u8 } else { self.memory.address as *mut u8 })
    }

    fn writable(&self, operation: &'static str, offset: usize, bytes: usize) -> Result<u64> {
        if self.read_only {
            return Err(Error::Unsupported { operation, reason: "the memory is read-only".into() });
        }
        self.memory.span(operation, offset, bytes)
    }

    /// # Safety
    /// `step` must be a valid copy between this buffer and host memory.
    unsafe fn copy_now(&self, operation: &'static str, step: Step, writes: bool) -> Result<()> {
        let stream = self.device.stream();
        stream.refuse_while_capturing(operation)?;
        // SAFETY: the caller gives a valid copy; the wait below ends the copy before the host memory's borrow does.
        unsafe { step.submit(&stream, &[(&self.memory, writes)]) }?;
        stream.synchronize()
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} bytes on {})", self.len(), self.device.id())
    }
}
