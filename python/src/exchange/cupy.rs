//! CuPy's arrays, read through their attributes, which costs a fraction of either protocol.

use kernsmith::{Device, DeviceId, DynArray, Lender, Stream};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::dtype;
use super::loan::Loan;
use crate::error::{Failure, Result};
use crate::{device, stream};

pub(super) fn borrow(array: &Bound<'_, PyAny>) -> Result<(DynArray, Option<Stream>)> {
    let py = array.py();
    let memory = array.getattr(intern!(py, "data"))?;
    // An empty array that has no memory says -1.
    let ordinal = memory.getattr(intern!(py, "device_id"))?.extract::<i32>()?.max(0);
    let device = device::open(DeviceId::Cuda(ordinal as usize))?;
    let loan = Loan::in_bytes(
        memory.getattr(intern!(py, "ptr"))?.extract()?,
        dtype::named(&array.getattr(intern!(py, "dtype"))?)?,
        &array.getattr(intern!(py, "shape"))?,
        Some(&array.getattr(intern!(py, "strides"))?),
    )?;
    let stream = current_stream(py, &device)?;
    let lender = Lender::new().owner(array.clone().unbind()).stream(&stream);
    // SAFETY: the array describes its own memory, and is the owner.
    Ok((unsafe { loan.take(&device, lender) }?, Some(stream)))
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
