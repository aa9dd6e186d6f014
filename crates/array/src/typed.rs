//! Arrays whose element type is known at compile time.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, Range, RangeBounds};

use kernsmith_runtime::bytemuck::Pod;
use kernsmith_runtime::{Arg, Buffer, DType, Device, Element, Error, Lender, Pinned, Result};

use crate::dynamic::host_zeros;
use crate::{DynArray, DynViewMut, Exclusive, Layout, Shape, Shared, Storage, StorageMut};

/// An [`Array`] that borrows its memory for reading.
pub type ArrayView<'a, T> = Array<T, Shared<'a>>;

/// An [`Array`] that borrows its memory for reading and writing.
pub type ArrayViewMut<'a, T> = Array<T, Exclusive<'a>>;

/// An n-dimensional array of `T` on a device. It dereferences to a [`DynArray`], which has its shape and device.
///
/// Pass `&array` to a kernel that reads it, and `&mut array` to one that writes it.
///
/// ```
/// # use kernsmith_array::Array;
/// # let device = kernsmith_runtime::Device::cpu()?;
/// let matrix = Array::from_slice(&device, &[1, 2, 3, 4, 5, 6])?.reshape([2, 3])?;
/// assert_eq!(matrix.view().slice(1, 1..)?.transpose().to_vec()?, [2, 5, 3, 6]);
/// # Ok::<(), kernsmith_runtime::Error>(())
/// ```
pub struct Array<T, S = Buffer> {
    untyped: DynArray<S>,
    element: PhantomData<T>,
}

impl<T: Element> Array<T> {
    /// A row-major array of zeros. `shape` is a length, or extents such as `[rows, columns]`.
    pub fn zeros(device: &Device, shape: impl Into<Shape>) -> Result<Self> {
        DynArray::zeros(device, T::DTYPE, shape).map(Self::assume)
    }

    /// A one-dimensional copy of `values`.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        Self::flat(Buffer::from_slice(device, values)?, values.len())
    }
}

impl<'a, T: Element> ArrayView<'a, T> {
    /// Views `values` as an array on `device`, which must be the CPU, without copying.
    pub fn from_host(device: &Device, values: &'a [T]) -> Result<Self> {
        // SAFETY: the view holds the borrow of `values`, and never writes.
        let buffer = unsafe { borrow(device, values.as_ptr() as u64, size_of_val(values), true) }?;
        Self::flat(Shared(buffer, PhantomData), values.len())
    }
}

impl<'a, T: Element + Pod> ArrayViewMut<'a, T> {
    /// Views `values` as a writable array on `device`, which must be the CPU, without copying.
    ///
    /// `bool` is left out, because a copy could store a byte that is neither `false` nor `true`.
    pub fn from_host_mut(device: &Device, values: &'a mut [T]) -> Result<Self> {
        // SAFETY: the view holds the exclusive borrow of `values`.
        let buffer = unsafe { borrow(device, values.as_mut_ptr() as u64, size_of_val(values), false) }?;
        Self::flat(Exclusive(buffer, PhantomData), values.len())
    }
}

/// # Safety
/// The range must be host memory that meets the terms of [`Buffer::from_raw`].
unsafe fn borrow(device: &Device, address: u64, bytes: usize, read_only: bool) -> Result<Buffer> {
    if device.is_gpu() {
        let reason = format!("{} cannot use host memory; copy it with `Array::from_slice`", device.id());
        return Err(Error::Unsupported { operation: "view a slice as an array", reason });
    }
    // SAFETY: the caller keeps the slice borrowed for as long as the buffer lives.
    unsafe { Buffer::from_raw(device, address, bytes, Lender::new().read_only(read_only)) }
}

impl<T: Element, S: Storage> Array<T, S> {
    pub(crate) fn assume(untyped: DynArray<S>) -> Self {
        Self { untyped, element: PhantomData }
    }

    fn flat(storage: S, len: usize) -> Result<Self> {
        DynArray::new(storage, T::DTYPE, Layout::row_major(len)?).map(Self::assume)
    }

    /// Forgets the element type at compile time.
    pub fn into_dyn(self) -> DynArray<S> {
        self.untyped
    }

    /// Borrows the array for reading.
    pub fn view(&self) -> ArrayView<'_, T> {
        Array::assume(self.untyped.view())
    }

    /// The same memory under the layout that `change` makes of this one, such as `|it| it.step_by(0, 2)`.
    pub fn map_layout(self, change: impl FnOnce(&Layout) -> Result<Layout>) -> Result<Self> {
        self.untyped.map_layout(change).map(Self::assume)
    }

    /// Keeps `range` of `axis`. Call it on a [`view`](Self::view) to keep the whole array too.
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.untyped.slice(axis, range).map(Self::assume)
    }

    /// Gives a contiguous array another shape of the same size.
    pub fn reshape(self, shape: impl Into<Shape>) -> Result<Self> {
        self.untyped.reshape(shape).map(Self::assume)
    }

    /// Reverses the order of the axes, without moving any element.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self::assume(self.untyped.transpose())
    }

    /// Downloads the elements, in row-major order. Waits for the current stream.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = host_zeros(self.len())?;
        self.untyped.gather(&mut values)?;
        Ok(values)
    }

    /// Like [`to_vec`](Self::to_vec), into a slice of the same length.
    pub fn download(&self, values: &mut [T]) -> Result<()> {
        self.expect_len("download", values.len())?;
        self.untyped.gather(values)
    }

    /// Queues a copy of a contiguous array into `pinned`, and returns without waiting.
    pub fn download_pinned(&self, pinned: &mut Pinned<T>) -> Result<()>
    where
        T: Pod,
    {
        pinned.download(self.buffer(), self.whole("download", pinned.len())?.start)
    }

    /// A row-major copy on `device`. See [`DynArray::copy_to`].
    pub fn copy_to(&self, device: &Device) -> Result<Array<T>> {
        self.untyped.copy_to(device).map(Array::assume)
    }

    /// A row-major copy on the same device.
    pub fn to_contiguous(&self) -> Result<Array<T>> {
        self.copy_to(self.device())
    }

    /// The elements of a contiguous array on the CPU, without copying.
    pub fn as_host(&self) -> Result<&[T]> {
        let bytes = &self.buffer().as_host()?[self.byte_range("borrow as a slice")?];
        expect_valid::<T>(bytes)?;
        // SAFETY: an array is aligned for its type, and these bytes are `len` valid elements.
        Ok(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), self.len()) })
    }

    fn expect_len(&self, operation: &'static str, len: usize) -> Result<()> {
        if len == self.len() {
            return Ok(());
        }
        Err(Error::Mismatch {
            operation,
            expected: format!("{} elements", self.len()),
            found: len.to_string(),
        })
    }

    /// The bytes of a contiguous array that has `len` elements.
    fn whole(&self, operation: &'static str, len: usize) -> Result<Range<usize>> {
        self.expect_len(operation, len)?;
        self.byte_range(operation)
    }
}

impl<T: Element, S: StorageMut> Array<T, S> {
    /// Borrows the array for reading and writing.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        Array::assume(self.untyped.view_mut())
    }

    /// Borrows the array as an output of a generated kernel.
    pub fn as_output(&mut self) -> DynViewMut<'_> {
        self.untyped.view_mut()
    }

    /// Overwrites a contiguous array with as many `values`. Returns when the copy is done.
    pub fn upload(&mut self, values: &[T]) -> Result<()> {
        let offset = self.whole("upload", values.len())?.start;
        self.untyped.storage.memory_mut().write(offset, values)
    }

    /// Queues a copy of `pinned` into a contiguous array, and returns without waiting.
    pub fn upload_pinned(&mut self, pinned: &Pinned<T>) -> Result<()>
    where
        T: Pod,
    {
        let offset = self.whole("upload", pinned.len())?.start;
        pinned.upload(self.untyped.storage.memory_mut(), offset)
    }

    /// Queues setting every element of a contiguous array to zero.
    pub fn fill_zero(&mut self) -> Result<()> {
        self.untyped.fill_zero()
    }

    /// Queues a copy from an array of the same shape and device. Both must be contiguous.
    pub fn copy_from(&mut self, source: &Array<T, impl Storage>) -> Result<()> {
        self.untyped.copy_from(source)
    }

    /// Like [`strided_arg`](DynArray::strided_arg), for writing.
    pub fn strided_arg_mut(&mut self) -> Arg<'_> {
        self.untyped.strided_arg_mut()
    }

    /// The elements of a contiguous array on the CPU, to change in place.
    pub fn as_host_mut(&mut self) -> Result<&mut [T]> {
        let (range, len) = (self.byte_range("borrow as a slice")?, self.len());
        let bytes = &mut self.untyped.storage.memory_mut().as_host_mut()?[range];
        expect_valid::<T>(bytes)?;
        // SAFETY: an array is aligned for its type, and these bytes are `len` valid elements.
        Ok(unsafe { std::slice::from_raw_parts_mut(bytes.as_mut_ptr().cast(), len) })
    }
}

/// Any bytes are a number, but only two are a `bool`.
fn expect_valid<T: Element>(bytes: &[u8]) -> Result<()> {
    match if T::DTYPE == DType::Bool { bytes.iter().find(|&&byte| byte > 1) } else { None } {
        Some(byte) => Err(Error::Mismatch {
            operation: "borrow as a slice of bool",
            expected: "only 0 and 1".into(),
            found: byte.to_string(),
        }),
        None => Ok(()),
    }
}

// Not `DerefMut`, which would let an array of another type be swapped in.
impl<T, S> Deref for Array<T, S> {
    type Target = DynArray<S>;

    #[inline]
    fn deref(&self) -> &DynArray<S> {
        &self.untyped
    }
}

impl<'a, T: Element, S: Storage> From<&'a Array<T, S>> for Arg<'a> {
    #[inline]
    fn from(array: &'a Array<T, S>) -> Self {
        (&array.untyped).into()
    }
}

impl<'a, T: Element, S: StorageMut> From<&'a mut Array<T, S>> for Arg<'a> {
    #[inline]
    fn from(array: &'a mut Array<T, S>) -> Self {
        (&mut array.untyped).into()
    }
}

impl<T, S: Storage> fmt::Debug for Array<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.untyped.fmt(f)
    }
}
