//! What can be passed to a kernel.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::NoUninit;

use super::number::Number;
use crate::backend::ForeignQueue;
use crate::memory::Extent;
use crate::{Buffer, DType, Device, DeviceId, Element};

/// One argument of a launch, with what the checks need to know about it.
///
/// Most arguments convert by themselves: scalars, `&array` and `&mut array`, host slices on the CPU, a
/// [`DevicePtr`], and a [`Buffer`] of structs. The constructors here cover the rest, and callers such as
/// interpreters that know types only at run time.
pub struct Arg<'a>(pub(super) Kind<'a>);

pub(super) enum Kind<'a> {
    Pointer(Pointer<'a>),
    Null,
    Scalar(DType, [u8; 16]),
    Number(Number),
    Struct(&'a [u8]),
}

pub(super) struct Pointer<'a> {
    pub address: u64,
    /// `None` for memory of a CUDA context that is not a primary one.
    pub device: Option<DeviceId>,
    /// `None` for a bare buffer.
    pub dtype: Option<DType>,
    pub writable: bool,
    pub contiguous: bool,
    /// The size of the elements that were passed, if they may be only a part of the origin's.
    pub bytes: Option<usize>,
    pub origin: Origin<'a>,
}

pub(super) enum Origin<'a> {
    Buffer(&'a Buffer),
    HostSlice {
        bytes: usize,
    },
    Raw,
    /// Memory that another library orders on its stream, and that library's note of our use.
    Foreign {
        loan: Box<Loan>,
        _guard: Box<dyn Guard + 'a>,
    },
}

pub(super) struct Loan {
    pub stream: Option<ForeignQueue>,
    pub bytes: usize,
}

pub(super) trait Guard {}
impl<T> Guard for T {}

/// Where in a buffer an array's elements are, for [`Arg::elements`].
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    dtype: DType,
    offset: usize,
    count: Option<usize>,
    contiguous: bool,
}

impl Elements {
    /// Consecutive elements of `dtype`, from byte `offset`.
    #[inline]
    pub fn new(dtype: DType, offset: usize) -> Self {
        Self { dtype, offset, count: None, contiguous: true }
    }

    /// Says how many there are, so that a check finds an access to the rest of the buffer.
    #[inline]
    #[must_use]
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Says whether the elements are consecutive and in row-major order. A launch refuses those that are not.
    #[inline]
    #[must_use]
    pub fn contiguous(self, contiguous: bool) -> Self {
        Self { contiguous, ..self }
    }
}

impl<'a> Arg<'a> {
    /// A `#[repr(C)]` struct or an array, passed by value. Its size must be that of the parameter.
    pub fn by_value<T: NoUninit>(value: &'a T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// The bytes of a struct that is passed by value.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self(Kind::Struct(bytes))
    }

    /// A null pointer of any type.
    pub fn null() -> Self {
        Self(Kind::Null)
    }

    /// An integer that takes the parameter's type, and is an error if it does not fit.
    pub fn integer(value: i128) -> Self {
        Self(Kind::Number(Number::Integer(value)))
    }

    /// A real number that takes the parameter's type, and is an error if it overflows or loses a fraction.
    pub fn real(value: f64) -> Self {
        Self(Kind::Number(Number::Real(value)))
    }

    /// A complex number that takes the parameter's precision.
    pub fn complex(re: f64, im: f64) -> Self {
        Self(Kind::Number(Number::Complex(re, im)))
    }

    /// Elements of `buffer` that the kernel only reads.
    #[inline]
    pub fn elements(buffer: &'a Buffer, elements: Elements) -> Self {
        Self::in_buffer(buffer, Some(elements), false)
    }

    /// Elements of `buffer` that the kernel may write.
    #[inline]
    pub fn elements_mut(buffer: &'a mut Buffer, elements: Elements) -> Self {
        Self::in_buffer(buffer, Some(elements), true)
    }

    /// A bare address that may be written through.
    pub(crate) fn address(device: DeviceId, address: u64, dtype: Option<DType>) -> Self {
        let (device, origin) = (Some(device), Origin::Raw);
        Self(Kind::Pointer(Pointer {
            address,
            device,
            dtype,
            writable: true,
            contiguous: true,
            bytes: None,
            origin,
        }))
    }

    /// Another library's writable elements, which need no ordering because it uses the stream of the launch.
    #[inline]
    pub(crate) fn ordered_array(device: DeviceId, address: u64, dtype: DType, len: usize) -> Self {
        let loan = Box::new(Loan { stream: None, bytes: len.saturating_mul(dtype.size()) });
        Self(Kind::Pointer(Pointer {
            address,
            device: Some(device),
            dtype: Some(dtype),
            writable: true,
            contiguous: true,
            bytes: None,
            origin: Origin::Foreign { loan, _guard: Box::new(()) },
        }))
    }

    /// A number of type `dtype`, from its bytes.
    #[inline]
    pub(crate) fn scalar(dtype: DType, value: &[u8]) -> Self {
        let mut bytes = [0; 16];
        bytes[..value.len()].copy_from_slice(value);
        Self(Kind::Scalar(dtype, bytes))
    }

    /// The bytes of an untyped number as a `dtype`, if it fits.
    pub(crate) fn number_bytes(&self, dtype: DType) -> Option<Vec<u8>> {
        let Kind::Number(number) = &self.0 else { return None };
        let mut bytes = vec![0; dtype.size()];
        number.write(dtype, &mut bytes).map(|()| bytes)
    }

    /// The memory that it is known to point into.
    pub(super) fn extent(&self) -> Option<Extent> {
        let Kind::Pointer(Pointer { address, dtype, bytes, origin, .. }) = &self.0 else { return None };
        let addresses = match origin {
            Origin::Buffer(buffer) => buffer.memory().addresses(),
            Origin::HostSlice { bytes } => *address..address + *bytes as u64,
            Origin::Foreign { loan, .. } => *address..address + loan.bytes as u64,
            Origin::Raw => return None,
        };
        let passed = match origin {
            Origin::Buffer(_) => {
                bytes.map(|bytes| *address..address.saturating_add(bytes as u64).min(addresses.end))
            }
            _ => Some(addresses.clone()),
        };
        Some(Extent { addresses, passed, dtype: *dtype })
    }

    #[inline]
    fn in_buffer(buffer: &'a Buffer, elements: Option<Elements>, writable: bool) -> Self {
        Self(Kind::Pointer(Pointer {
            address: buffer.memory().address.wrapping_add(elements.map_or(0, |it| it.offset as u64)),
            device: Some(buffer.device().id()),
            dtype: elements.map(|it| it.dtype),
            writable: writable && !buffer.is_read_only(),
            contiguous: elements.is_none_or(|it| it.contiguous),
            bytes: elements.and_then(|it| Some(it.count?.saturating_mul(it.dtype.size()))),
            origin: Origin::Buffer(buffer),
        }))
    }

    #[inline]
    pub(super) fn typed<T: Element>(
        address: u64,
        device: Option<DeviceId>,
        writable: bool,
        origin: Origin<'a>,
    ) -> Self {
        Self(Kind::Pointer(Pointer {
            address,
            device,
            dtype: Some(T::DTYPE),
            writable,
            contiguous: true,
            bytes: None,
            origin,
        }))
    }
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Arg({})", super::check::describe(self))
    }
}

impl<T: Element> From<T> for Arg<'_> {
    #[inline]
    fn from(value: T) -> Self {
        Self::scalar(T::DTYPE, bytemuck::bytes_of(&value))
    }
}

/// A `size_t`.
impl From<usize> for Arg<'_> {
    #[inline]
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl<'a> From<&'a Buffer> for Arg<'a> {
    fn from(buffer: &'a Buffer) -> Self {
        Self::in_buffer(buffer, None, false)
    }
}

impl<'a> From<&'a mut Buffer> for Arg<'a> {
    fn from(buffer: &'a mut Buffer) -> Self {
        Self::in_buffer(buffer, None, true)
    }
}

impl<'a, T: Element> From<&'a [T]> for Arg<'a> {
    fn from(slice: &'a [T]) -> Self {
        Self::typed::<T>(
            slice_address(slice.as_ptr(), slice.len()),
            Some(DeviceId::Cpu),
            false,
            Origin::HostSlice { bytes: size_of_val(slice) },
        )
    }
}

impl<'a, T: Element> From<&'a mut [T]> for Arg<'a> {
    fn from(slice: &'a mut [T]) -> Self {
        Self::typed::<T>(
            slice_address(slice.as_mut_ptr(), slice.len()),
            Some(DeviceId::Cpu),
            true,
            Origin::HostSlice { bytes: size_of_val(slice) },
        )
    }
}

/// The dangling address of an empty slice would fail the alignment check of a vector type.
fn slice_address<T>(pointer: *const T, len: usize) -> u64 {
    if len == 0 { 0 } else { pointer as u64 }
}

impl<'a, T: Element> From<&'a Vec<T>> for Arg<'a> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a mut Vec<T>> for Arg<'a> {
    fn from(values: &'a mut Vec<T>) -> Self {
        values.as_mut_slice().into()
    }
}

/// The address of elements of type `T` that another library owns on a device.
///
/// A launch checks its type, constness and device, but neither keeps the memory alive nor orders its use. For
/// that, see [`Buffer::from_raw`].
#[derive(Clone, Copy, Debug)]
pub struct DevicePtr<T> {
    address: u64,
    device: DeviceId,
    writable: bool,
    element: PhantomData<T>,
}

impl<T: Element> DevicePtr<T> {
    /// A pointer that kernels may only read through.
    pub fn new(device: &Device, address: u64) -> Self {
        Self { address, device: device.id(), writable: false, element: PhantomData }
    }

    /// A pointer that kernels may also write through.
    pub fn new_mut(device: &Device, address: u64) -> Self {
        Self { writable: true, ..Self::new(device, address) }
    }
}

impl<T: Element> From<DevicePtr<T>> for Arg<'_> {
    fn from(pointer: DevicePtr<T>) -> Self {
        Self::typed::<T>(pointer.address, Some(pointer.device), pointer.writable, Origin::Raw)
    }
}
