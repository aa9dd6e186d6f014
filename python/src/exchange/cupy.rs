//! CuPy's arrays, read through their attributes, which costs a fraction of either protocol.

use kernsmith::{DType, Device, DeviceId, DynArray, Lender, Stream};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::loan::Loan;
use super::{Contiguous, dtype};
use crate::error::{Failure, Result};
use crate::{device, stream};

pub(super) fn borrow(array: &Bound<'_, PyAny>) -> Result<(DynArray, Option<Stream>)> {
    let py = array.py();
    let (id, address, dtype) = first_element(array)?;
    let device = device::open(id)?;
    let loan = Loan::in_bytes(
        address,
        dtype,
        &array.getattr(intern!(py, "shape"))?,
        Some(&array.getattr(intern!(py, "strides"))?),
    )?;
    let stream = current_stream(py, &device)?;
    let lender = Lender::new().owner(array.clone().unbind()).stream(&stream);
    // SAFETY: the array describes its own memory, and is the owner.
    Ok((unsafe { loan.take(&device, lender) }?, Some(stream)))
}

#[inline]
pub(super) fn contiguous(array: &Bound<'_, PyAny>) -> Result<Option<Contiguous>> {
    let py = array.py();
    // `flags` would copy this into a new object. If CuPy renames it, the error sends the launch the general way.
    if !array.getattr(intern!(py, "_c_contiguous"))?.is_truthy()? {
        return Ok(None);
    }
    let (device, address, dtype) = first_element(array)?;
    Ok(Some(Contiguous { device, address, dtype, len: array.getattr(intern!(py, "size"))?.extract()? }))
}

#[inline]
fn first_element(array: &Bound<'_, PyAny>) -> Result<(DeviceId, u64, DType)> {
    let py = array.py();
    let memory = array.getattr(intern!(py, "data"))?;
    // An empty array that has no memory says -1.
    let ordinal = memory.getattr(intern!(py, "device_id"))?.extract::<i32>()?.max(0);
    let address = memory.getattr(intern!(py, "ptr"))?.extract()?;
    Ok((DeviceId::Cuda(ordinal as usize), address, dtype::named(&array.getattr(intern!(py, "dtype"))?)?))
}

pub(super) fn current_stream(py: Python<'_>, device: &Device) -> Result<Stream> {
    static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (_, ordinal) = super::dlpack::device_numbers(device.id());
    let current =
        CURRENT.import(py, "cupy.cuda", "get_current_stream")?.call1((ordinal,)).map_err(|error| {
            if !error.is_instance_of::<PyTypeError>(py) {
                return error.into();
            }
            Failure::argument(
                "this CuPy is too old: kernsmith needs CuPy 13 or newer\n  = help: upgrade CuPy",
            )
        })?;
    // SAFETY: the object destroys the stream only when it is collected.
    unsafe { stream::borrowed(device, current.getattr(intern!(py, "ptr"))?.extract()?, current.unbind()) }
}
