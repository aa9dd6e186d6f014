//! PyTorch's tensors, read through DLPack's C exchange API where it has that, and otherwise through a capsule.

use kernsmith::{Device, DeviceId, DynArray, Layout, Lender, Stream};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::dlpack::{self, ExchangeApi, Managed};
use super::loan::Loan;
use super::{Contiguous, libraries};
use crate::error::{Failure, Result};
use crate::{device, stream};

pub(super) fn borrow(tensor: &Bound<'_, PyAny>) -> Result<(DynArray, Option<Stream>)> {
    let (py, (id, loan)) = (tensor.py(), describe(tensor)?);
    let device = device::open(id)?;
    let stream = device.is_gpu().then(|| current_stream(py, &device)).transpose()?;
    // A graph outlasts the call, and a second tensor keeps the memory even if the first is given other memory.
    let owner = if stream::is_recording() { tensor.call_method0("detach")? } else { tensor.clone() };
    let mut lender = Lender::new().owner(owner.unbind());
    if let Some(stream) = &stream {
        lender = lender.stream(stream);
    }
    // SAFETY: the tensor describes its own memory, and is the owner.
    Ok((unsafe { loan.take(&device, lender) }?, stream))
}

#[inline]
pub(super) fn contiguous(tensor: &Bound<'_, PyAny>) -> Result<Option<Contiguous>> {
    let (device, Loan { address, dtype, shape, strides }) = describe(tensor)?;
    let layout = match strides {
        Some(strides) => Layout::strided(&*shape, &strides, 0)?,
        None => Layout::row_major(&*shape)?,
    };
    Ok(layout.is_contiguous().then(|| Contiguous { device, address, dtype, len: layout.len() }))
}

/// Where a tensor's elements are. It refuses one whose memory we must not use.
#[inline]
fn describe(tensor: &Bound<'_, PyAny>) -> Result<(DeviceId, Loan)> {
    let py = tensor.py();
    if tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()? {
        return Err(Failure::argument(
            "the tensor requires gradients, but kernsmith has no autograd\n  = help: pass `tensor.detach()`",
        ));
    }
    let described = match exchange_api(py)? {
        Some(api) => api.describe(tensor),
        None => {
            let capsule = libraries(py)?.call_method1("torch_capsule", (tensor,));
            capsule.map_err(Failure::from).and_then(|capsule| Managed::consume(&capsule)?.describe())
        }
    };
    let (id, loan) = described.map_err(|cause| {
        // PyTorch's message goes on with a C++ backtrace.
        let cause = PyErr::from(cause).value(py).to_string();
        Failure::argument(format_args!(
            "cannot use the tensor: {}\n  = help: pass a dense tensor of plain numbers, on the CPU or an NVIDIA GPU",
            cause.lines().next().unwrap_or_default()
        ))
    })?;
    // Such views change the sign as they are read, so their memory holds other numbers.
    let is_complex = loan.dtype.is_complex();
    if tensor.call_method0(intern!(py, "is_neg"))?.is_truthy()?
        || is_complex && tensor.call_method0(intern!(py, "is_conj"))?.is_truthy()?
    {
        return Err(Failure::argument(
            "the tensor is a conjugated or negated view\n  = help: pass `tensor.resolve_conj().resolve_neg()`",
        ));
    }
    Ok((id, loan))
}

/// Lets autograd refuse a backward pass that would use the old values.
pub fn note_writes(py: Python<'_>, tensors: &[Borrowed<'_, '_, PyAny>]) -> Result<()> {
    static INCREMENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static INCREMENT_ALL: PyOnceLock<Option<Py<PyAny>>> = PyOnceLock::new();
    // The public function wraps this one, and takes twice as long. It is used only if it takes a tuple.
    let increment_all = INCREMENT_ALL.get_or_init(py, || {
        let function = py.import("torch._C").and_then(|it| it.getattr("_increment_version")).ok()?;
        function.call1((PyTuple::empty(py),)).is_ok().then(|| function.unbind())
    });
    if let Some(increment_all) = increment_all {
        increment_all.call1(py, (PyTuple::new(py, tensors)?,))?;
        return Ok(());
    }
    let increment = INCREMENT.import(py, "torch.autograd.graph", "increment_version")?;
    Ok(tensors.iter().try_for_each(|tensor| increment.call1((tensor,)).map(drop))?)
}

pub(super) fn current_stream(py: Python<'_>, gpu: &Device) -> Result<Stream> {
    let handle = match exchange_api(py)? {
        Some(api) => api.current_stream(py, gpu.id())?,
        None => {
            libraries(py)?.call_method1("torch_stream", (dlpack::device_numbers(gpu.id()).1,))?.extract()?
        }
    };
    // SAFETY: PyTorch never destroys its streams, and has its users keep an external one alive.
    unsafe { stream::borrowed(gpu, handle, ()) }
}

fn exchange_api(py: Python<'_>) -> PyResult<Option<ExchangeApi>> {
    static API: PyOnceLock<Option<ExchangeApi>> = PyOnceLock::new();
    API.get_or_try_init(py, || ExchangeApi::of(&py.import("torch")?.getattr("Tensor")?)).copied()
}
