//! Putting our arrays in DLPack's capsules.

use std::ffi::c_void;

use dlpark::allocation::dynamic::Initialized;
use dlpark::ffi::{DLManagedTensor, DLManagedTensorVersioned, DLPackVersion};
use dlpark::metadata::Dynamic;
use dlpark::{DlpackFlags, ManagedTensorBase};
use kernsmith::{Device, DynArray, Stream};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::describe::{device_numbers, device_of, dlpack_device, dlpack_type};
use crate::array::{Array, alias};
use crate::error::{Failure, Result};
use crate::exchange::{cupy, libraries, torch};
use crate::{device, stream};

/// The arguments of `__dlpack__`.
pub struct Request {
    pub stream: Option<isize>,
    pub max_version: Option<(u32, u32)>,
    pub device: Option<(i32, i32)>,
    pub copy: Option<bool>,
}

pub fn capsule<'py>(py: Python<'py>, source: &Array, request: Request) -> Result<Bound<'py, PyCapsule>> {
    let refuse = |reason: &str| PyBufferError::new_err(reason.to_owned());
    let (array, home) = (&source.array, source.array.device());
    let device = match request.device {
        Some(numbers) => {
            // Pinned and managed memory can be read, but we never make them.
            let id = device_of(numbers).ok().filter(|&id| device_numbers(id) == numbers);
            let id =
                id.ok_or_else(|| refuse("only plain memory of the CPU or an NVIDIA GPU can be exported"))?;
            device::open(id).map_err(|cause| refuse(&PyErr::from(cause).value(py).to_string()))?
        }
        None => home.clone(),
    };
    let is_copied = request.copy == Some(true) || device.id() != home.id();
    let is_versioned = request.max_version.is_some_and(|(major, _)| major >= 1);
    if is_copied && request.copy == Some(false) {
        return Err(refuse("the array cannot reach another device without a copy").into());
    }
    let array = if is_copied { stream::run(py, home, || Ok(array.copy_to(&device)?))? } else { alias(array) };
    let is_read_only = array.buffer().is_read_only();
    if is_read_only && !is_versioned {
        return Err(
            refuse("the array is read-only, which DLPack before version 1 cannot say; pass a copy").into()
        );
    }
    // PyTorch ends the process when it meets one.
    if array.layout().strides().iter().any(|&stride| stride < 0) {
        return Err(refuse(
            "most libraries have no negative strides; pass `array.copy()`, or use `.numpy()`",
        )
        .into());
    }
    let consumer = match (device.is_gpu(), request.stream) {
        (false, None) | (_, Some(-1)) => Consumer::Waits,
        (true, None) => Consumer::admit(py, &array, 1)?,
        (true, Some(number @ 1..)) => Consumer::admit(py, &array, number as usize)?,
        _ => return Err(refuse("`stream` must be None or -1, or on a GPU a positive number").into()),
    };
    let consumer = if source.consumer_waits { Consumer::Waits } else { consumer };

    let lent = Lent { array, consumer };
    let capsule = if is_versioned {
        let mut tensor = lent.into_tensor::<DLManagedTensorVersioned>()?;
        tensor.set_version(DLPackVersion { major: 1, minor: 0 }).map_err(Failure::argument)?;
        let mut flags = DlpackFlags::empty();
        flags.set(DlpackFlags::READ_ONLY, is_read_only);
        flags.set(DlpackFlags::IS_COPIED, is_copied);
        // SAFETY: the tensor describes the array that it owns, and nothing else refers to a copy.
        unsafe {
            tensor.set_flags_unchecked(flags);
            tensor.finish().into_pyobject(py)
        }
    } else {
        // SAFETY: the tensor describes the array that it owns, which is writable.
        unsafe { lent.into_tensor::<DLManagedTensor>()?.finish() }.into_pyobject(py)
    };
    Ok(capsule?.cast_into().map_err(PyErr::from)?)
}

/// What must happen when the consumer lets go, so that the memory is not reused under work that it has queued.
enum Consumer {
    /// Nothing: it has no stream, or orders its own work.
    Waits,
    /// Our later use waits for this stream.
    On(Stream),
    /// Its stream may be destroyed by then, so the whole device is waited for.
    Unknown,
}

impl Consumer {
    /// Makes stream `number` wait for our work on `array`.
    fn admit(py: Python<'_>, array: &DynArray, number: usize) -> Result<Self> {
        let device = array.device();
        if let Some(stream) = lasting_stream(py, device, number)? {
            array.buffer().lend_to(&stream)?;
            return Ok(Self::On(stream));
        }
        let ours = stream::choose(device, []);
        array.buffer().lend_to(&ours)?;
        // SAFETY: the protocol has the stream alive during this call, and it is not kept.
        unsafe { stream::borrowed(device, number, ()) }?.wait(&ours.record()?)?;
        Ok(Self::Unknown)
    }
}

/// The stream `number`, if it can be kept alive: a default stream, or the current one of PyTorch or CuPy.
fn lasting_stream(py: Python<'_>, device: &Device, number: usize) -> Result<Option<Stream>> {
    if number <= 2 {
        // SAFETY: the default streams always exist.
        return unsafe { stream::borrowed(device, number, ()) }.map(Some);
    }
    for library in libraries(py)?.call_method0("using_cuda")?.extract::<Vec<String>>()? {
        let current =
            if library == "torch" { torch::current_stream } else { cupy::current_stream }(py, device)?;
        if stream::protocol_number(&current) == Some(number) {
            return Ok(Some(current));
        }
    }
    Ok(None)
}

struct Lent {
    array: DynArray,
    consumer: Consumer,
}

impl Lent {
    fn into_tensor<M: ManagedTensorBase>(self) -> Result<Initialized<M>> {
        let array = &self.array;
        let data = if array.is_empty() { std::ptr::null_mut() } else { array.address() as *mut c_void };
        let (device, dtype) = (dlpack_device(array.device().id()), dlpack_type(array.dtype()));
        let axes = Dynamic::new(array.shape(), array.layout().strides()).prepare_as::<M>();
        let mut tensor = axes.map_err(Failure::argument)?.initialize(Box::new(self));
        tensor.set_data(data).set_device(device).set_dtype(dtype);
        Ok(tensor)
    }
}

impl Drop for Lent {
    // An error means that the context has faulted, and then no work is running.
    fn drop(&mut self) {
        match &self.consumer {
            Consumer::Waits => {}
            Consumer::On(stream) => drop(self.array.buffer().lend_to(stream)),
            Consumer::Unknown => drop(self.array.device().synchronize()),
        }
    }
}
