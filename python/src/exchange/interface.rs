//! NumPy's array interface and the CUDA array interface (version 3), which is modelled on it.

use kernsmith::internal::python::gpu_holding;
use kernsmith::{DType, DeviceId, DynArray, Lender, Stream};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::dtype;
use super::loan::Loan;
use crate::error::{Failure, Result};
use crate::{device, stream};

pub(super) fn borrow_host(array: &Bound<'_, PyAny>) -> Result<DynArray> {
    let py = array.py();
    let dtype = dtype::named(&array.getattr(intern!(py, "dtype"))?)?;
    let (loan, lender) = read(array, array.getattr(intern!(py, "__array_interface__"))?.cast()?, dtype)?;
    // SAFETY: the array describes its own memory, and is the owner.
    unsafe { loan.take(&device::open(DeviceId::Cpu)?, lender) }
}

pub(super) fn borrow_device(array: &Bound<'_, PyAny>) -> Result<(DynArray, Option<Stream>)> {
    let interface = array.getattr("__cuda_array_interface__")?;
    let interface = interface.cast::<PyDict>()?;
    let optional = |key| interface.get_item(key).map(|value| value.filter(|it| !it.is_none()));
    if optional("mask")?.is_some() {
        return Err(Failure::argument("the array has a mask\n  = help: fill in its masked elements first"));
    }
    let (loan, mut lender) = read(array, interface, dtype::named(&required(interface, "typestr")?)?)?;
    // The interface does not name the device, and an empty array need have no address to ask about.
    if loan.shape.contains(&0) || loan.address == 0 {
        let id = gpu_holding(loan.address).unwrap_or(DeviceId::Cuda(0));
        // SAFETY: `take` accepts only an array of no elements here.
        return Ok((unsafe { loan.take(&device::open(id)?, lender) }?, None));
    }
    let device = device::open(gpu_holding(loan.address)?)?;
    let stream = match optional("stream")?.map(|number| number.extract()).transpose()? {
        None => None,
        Some(0) => {
            return Err(Failure::argument("`__cuda_array_interface__` names stream 0, which it forbids"));
        }
        // SAFETY: the protocol has the stream live as long as the array.
        Some(number) => Some(unsafe { stream::borrowed(&device, number, array.clone().unbind()) }?),
    };
    if let Some(stream) = &stream {
        lender = lender.stream(stream);
    }
    // SAFETY: the array describes its own memory, and is the owner.
    Ok((unsafe { loan.take(&device, lender) }?, stream))
}

fn read(array: &Bound<'_, PyAny>, interface: &Bound<'_, PyDict>, dtype: DType) -> Result<(Loan, Lender)> {
    let (address, read_only) = required(interface, "data")?.extract()?;
    let strides = interface.get_item(intern!(array.py(), "strides"))?;
    let loan = Loan::in_bytes(address, dtype, &required(interface, "shape")?, strides.as_ref())?;
    Ok((loan, Lender::new().owner(array.clone().unbind()).read_only(read_only)))
}

fn required<'py>(interface: &Bound<'py, PyDict>, key: &str) -> Result<Bound<'py, PyAny>> {
    interface
        .get_item(key)?
        .ok_or_else(|| Failure::argument(format_args!("the array's interface lacks `{key}`")))
}

/// The interface of `array`, on whichever device it is.
pub fn of<'py>(py: Python<'py>, array: &DynArray) -> Result<Bound<'py, PyDict>> {
    let (interface, layout, is_gpu) = (PyDict::new(py), array.layout(), array.device().is_gpu());
    let strides = layout.strides().iter().map(|stride| stride * array.dtype().size() as isize);
    let address = if is_gpu && array.is_empty() { 0 } else { array.address() };
    interface.set_item("version", 3)?;
    interface.set_item("shape", PyTuple::new(py, array.shape())?)?;
    interface
        .set_item("strides", (!layout.is_contiguous()).then(|| PyTuple::new(py, strides)).transpose()?)?;
    interface.set_item("typestr", dtype::type_string(array.dtype()))?;
    interface.set_item("data", (address, array.buffer().is_read_only()))?;
    if is_gpu {
        // The stream must outlive the array. The default one does, and consumers that ignore the entry and use the
        // null stream are ordered with it all the same.
        let stream = array.device().stream();
        array.buffer().lend_to(&stream)?;
        interface.set_item("stream", stream::protocol_number(&stream))?;
    }
    Ok(interface)
}
