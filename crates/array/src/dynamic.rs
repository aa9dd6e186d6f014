//! Arrays whose element type is known only at run time.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};

use kernsmith_runtime::{Arg, Buffer, DType, Device, Element, Elements, Error, Result, bytemuck};

use crate::{Array, Exclusive, Layout, Shape, Shared, Storage, StorageMut};

/// A [`DynArray`] that borrows its memory for reading.
pub type DynView<'a> = DynArray<Shared<'a>>;

/// A [`DynArray`] that borrows its memory for reading and writing.
pub type DynViewMut<'a> = DynArray<Exclusive<'a>>;

/// A buffer with an element type and a [`Layout`].
pub struct DynArray<S = Buffer> {
    pub(crate) storage: S,
    dtype: DType,
    layout: Layout,
}

impl DynArray {
    /// A row-major array of zeros.
    pub fn zeros(device: &Device, dtype: DType, shape: impl Into<Shape>) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        Self::from_buffer(Buffer::zeros(device, layout.len().saturating_mul(dtype.size()))?, dtype, layout)
    }

    /// A row-major array whose elements may hold what earlier memory left. On a GPU this saves a pass over them.
    ///
    /// # Safety
    /// No element may be read before it is written.
    pub unsafe fn uninitialized(device: &Device, dtype: DType, shape: impl Into<Shape>) -> Result<Self> {
        let layout = Layout::row_major(shape)?;
        // SAFETY: the caller writes each element before it is read.
        let buffer = unsafe { Buffer::uninitialized(device, layout.len().saturating_mul(dtype.size())) }?;
        Self::from_buffer(buffer, dtype, layout)
    }

    /// Reads `buffer`, which may be borrowed from another library, as elements of `dtype` placed by `layout`.
    pub fn from_buffer(buffer: Buffer, dtype: DType, layout: Layout) -> Result<Self> {
        Self::new(buffer, dtype, layout)
    }

    /// The whole buffer, whatever part of it the layout covers.
    pub fn into_buffer(self) -> Buffer {
        self.storage
    }
}

impl<S: Storage> DynArray<S> {
    pub(crate) fn new(storage: S, dtype: DType, layout: Layout) -> Result<Self> {
        let (operation, buffer) = ("make an array", storage.memory());
        if layout.span().end > buffer.len() / dtype.size() {
            let expected = format!("room for {} elements of {dtype}", layout.span().end);
            return Err(Error::Mismatch { operation, expected, found: format!("{} bytes", buffer.len()) });
        }
        if !buffer.is_empty() && !buffer.is_aligned_to(dtype.align()) {
            let expected = format!("memory aligned to {} bytes", dtype.align());
            return Err(Error::Mismatch {
                operation,
                expected,
                found: format!("address {:#x}", buffer.address()),
            });
        }
        Ok(Self { storage, dtype, layout })
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        self.buffer().device()
    }

    /// The memory, of which a view may cover only a part.
    #[inline]
    pub fn buffer(&self) -> &Buffer {
        self.storage.memory()
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The shape, strides and offset.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The extent along each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// Borrows the array for reading.
    pub fn view(&self) -> DynView<'_> {
        // SAFETY: the alias only reads, and only while `self` is borrowed.
        let storage = Shared(unsafe { self.buffer().alias() }, PhantomData);
        DynArray { storage, dtype: self.dtype, layout: self.layout.clone() }
    }

    /// The same memory under the layout that `change` makes of this one, such as `|it| it.slice(0, 2..)`.
    pub fn map_layout(self, change: impl FnOnce(&Layout) -> Result<Layout>) -> Result<Self> {
        Self::new(self.storage, self.dtype, change(&self.layout)?)
    }

    /// Keeps `range` of `axis`. Call it on a [`view`](Self::view) to keep the whole array too.
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.map_layout(|layout| layout.slice(axis, range))
    }

    /// Gives a contiguous array another shape of the same size.
    pub fn reshape(self, shape: impl Into<Shape>) -> Result<Self> {
        self.map_layout(|layout| layout.reshape(shape))
    }

    /// Reverses the order of the axes, without moving any element.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self { layout: self.layout.transpose(), ..self }
    }

    /// Downloads the only element, which must be a `T`. Waits for the current stream.
    pub fn item<T: Element>(&self) -> Result<T> {
        let mut value = [T::zeroed()];
        self.view().typed()?.download(&mut value)?;
        Ok(value[0])
    }

    /// The address on the device of the element whose indices are all zero.
    pub fn address(&self) -> u64 {
        self.buffer().address() + (self.layout.offset() * self.dtype.size()) as u64
    }

    /// The same array with its element type known at compile time, if that is `T`.
    pub fn typed<T: Element>(self) -> Result<Array<T, S>> {
        if self.dtype != T::DTYPE {
            let (expected, found) = (format!("an array of {}", T::DTYPE), format!("one of {}", self.dtype));
            return Err(Error::Mismatch { operation: "give an array its type", expected, found });
        }
        Ok(Array::assume(self))
    }

    /// The bytes of the elements, in row-major order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = host_zeros(self.len().saturating_mul(self.dtype.size()))?;
        self.gather::<u8>(&mut bytes)?;
        Ok(bytes)
    }

    /// A row-major copy on `device`. Between two devices it goes through the host.
    pub fn copy_to(&self, device: &Device) -> Result<DynArray> {
        let contiguous = self.layout.is_contiguous();
        // On the CPU, a strided array is gathered below, which needs no compiler.
        if device.id() == self.device().id() && (contiguous || device.is_gpu()) {
            // SAFETY: every element is written next.
            let mut copy = unsafe { DynArray::uninitialized(device, self.dtype, self.shape()) }?;
            return if contiguous { copy.copy_from(self) } else { copy.assign(self) }.map(|()| copy);
        }
        DynArray::from_buffer(
            Buffer::from_slice(device, &self.to_bytes()?)?,
            self.dtype,
            Layout::row_major(self.shape())?,
        )
    }

    /// The first element as an argument for reading, whatever the strides, for a kernel that is told them.
    pub fn strided_arg(&self) -> Arg<'_> {
        Arg::elements(self.buffer(), self.elements())
    }

    /// Downloads the elements in row-major order, as `T`s that are either they or their bytes.
    pub(crate) fn gather<T: Element>(&self, target: &mut [T]) -> Result<()> {
        let (span, width) = (self.layout.span(), self.dtype.size() / size_of::<T>());
        if self.layout.is_contiguous() {
            return self.buffer().read_elements(span.start * self.dtype.size(), target);
        }
        let mut covered = host_zeros(span.len() * width)?;
        self.buffer().read_elements(span.start * self.dtype.size(), &mut covered)?;
        for (element, position) in target.chunks_exact_mut(width).zip(self.layout.positions()) {
            element.copy_from_slice(&covered[(position - span.start) * width..][..width]);
        }
        Ok(())
    }

    pub(crate) fn byte_range(&self, operation: &'static str) -> Result<Range<usize>> {
        let span = self.layout.contiguous_span(operation)?;
        Ok(span.start * self.dtype.size()..span.end * self.dtype.size())
    }

    #[inline]
    fn elements(&self) -> Elements {
        Elements::new(self.dtype, self.layout.offset() * self.dtype.size()).count(self.layout.len())
    }
}

impl<S: StorageMut> DynArray<S> {
    /// Borrows the array for reading and writing.
    pub fn view_mut(&mut self) -> DynViewMut<'_> {
        // SAFETY: `self` cannot be used while the alias lives.
        let storage = Exclusive(unsafe { self.buffer().alias() }, PhantomData);
        DynArray { storage, dtype: self.dtype, layout: self.layout.clone() }
    }

    /// Queues setting every element of a contiguous array to zero.
    pub fn fill_zero(&mut self) -> Result<()> {
        let range = self.byte_range("fill")?;
        self.storage.memory_mut().fill(range, 0)
    }

    /// Queues a copy from an array of the same type, shape and device. Both must be contiguous.
    pub fn copy_from(&mut self, source: &DynArray<impl Storage>) -> Result<()> {
        if (self.dtype, self.shape()) != (source.dtype, source.shape()) {
            return Err(Error::Mismatch {
                operation: "copy",
                expected: format!("{self:?}"),
                found: format!("{source:?}"),
            });
        }
        let offset = self.byte_range("copy")?.start;
        self.storage.memory_mut().copy_from(offset, source.buffer(), source.byte_range("copy")?)
    }

    /// Like [`strided_arg`](Self::strided_arg), for writing.
    pub fn strided_arg_mut(&mut self) -> Arg<'_> {
        let elements = self.elements();
        Arg::elements_mut(self.storage.memory_mut(), elements)
    }
}

pub(crate) fn host_zeros<T: Element>(len: usize) -> Result<Vec<T>> {
    let exhausted =
        |()| Error::OutOfMemory { device: "cpu".into(), bytes: len.saturating_mul(size_of::<T>()) };
    bytemuck::try_zeroed_vec(len).map_err(exhausted)
}

impl<'a, S: Storage> From<&'a DynArray<S>> for Arg<'a> {
    #[inline]
    fn from(array: &'a DynArray<S>) -> Self {
        Arg::elements(array.buffer(), array.elements().contiguous(array.layout.is_contiguous()))
    }
}

impl<'a, S: StorageMut> From<&'a mut DynArray<S>> for Arg<'a> {
    #[inline]
    fn from(array: &'a mut DynArray<S>) -> Self {
        let elements = array.elements().contiguous(array.layout.is_contiguous());
        Arg::elements_mut(array.storage.memory_mut(), elements)
    }
}

impl<S: Storage> fmt::Debug for DynArray<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} on {}", self.dtype, self.shape(), self.device().id())
    }
}
