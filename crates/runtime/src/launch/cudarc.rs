//! cudarc's slices as arguments, and its streams as ours.
//!
//! A slice is used as if on its own stream, so cudarc's freeing and event tracking stay right. A launch on another
//! stream is fenced with that one on both sides.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, SyncOnDrop};

use super::arg::{Arg, Loan, Origin};
use crate::backend::cuda;
use crate::{Device, Element, Error, Result, Stream};

impl Stream {
    /// cudarc's stream as one of ours. `device` must be the GPU that it is on.
    pub fn from_cudarc(device: &Device, stream: &Arc<CudaStream>) -> Result<Self> {
        if primary_context(stream).is_none_or(|context| context.info.id != device.id()) {
            return Err(Error::Mismatch {
                operation: "wrap a cudarc stream",
                expected: format!("one in the primary context of {}", device.id()),
                found: format!("one in another context, on cuda:{}", stream.context().ordinal()),
            });
        }
        // SAFETY: the stream is of this device's primary context, and the `Arc` keeps it alive.
        unsafe { Self::from_raw(device, stream.cu_stream().cast(), stream.clone()) }
    }
}

fn primary_context(stream: &CudaStream) -> Option<&'static cuda::Context> {
    let context = cuda::Context::get(stream.context().ordinal()).ok()?;
    (context.handle.0 == stream.context().cu_ctx().cast()).then_some(context)
}

fn lent<'a, T: Element>(
    stream: &'a CudaStream,
    bytes: usize,
    (address, guard): (u64, SyncOnDrop<'a>),
    writable: bool,
) -> Arg<'a> {
    let context = primary_context(stream);
    // SAFETY: the stream is of that context, and is borrowed for as long as the argument lives.
    let stream =
        context.map(|it| unsafe { cuda::Stream::borrowed(it, stream.cu_stream().cast(), Box::new(())) });
    let origin = Origin::Foreign { loan: Box::new(Loan { stream, bytes }), _guard: Box::new(guard) };
    Arg::typed::<T>(address, context.map(|context| context.info.id), writable, origin)
}

fn read<'a, T: Element>(slice: &'a impl DevicePtr<T>) -> Arg<'a> {
    lent::<T>(slice.stream(), slice.num_bytes(), slice.device_ptr(slice.stream()), false)
}

fn write<'a, T: Element>(slice: &'a mut impl DevicePtrMut<T>) -> Arg<'a> {
    // SAFETY: the slice holds this `Arc` for as long as it is borrowed, and the stream is outside the slice.
    let stream: &'a CudaStream = unsafe { &*Arc::as_ptr(slice.stream()) };
    lent::<T>(stream, slice.num_bytes(), slice.device_ptr_mut(stream), true)
}

macro_rules! arguments {
    ($($reference:ty => $convert:ident,)*) => {$(
        impl<'a, T: Element> From<$reference> for Arg<'a> {
            fn from(slice: $reference) -> Self {
                $convert(slice)
            }
        }
    )*};
}

arguments! {
    &'a CudaSlice<T> => read,
    &'a CudaView<'_, T> => read,
    &'a CudaViewMut<'_, T> => read,
    &'a mut CudaSlice<T> => write,
    &'a mut CudaViewMut<'_, T> => write,
}
