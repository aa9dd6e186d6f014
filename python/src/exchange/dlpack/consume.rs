//! Taking arrays from DLPack's capsules and its C exchange API.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLDeviceType, DLPackExchangeAPI, DLTensor};
use dlpark::python::{ImportedDlpack, from_dlpack};
use kernsmith::{DeviceId, DynArray, Lender};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};

use super::describe::{describe, device_of, dlpack_device};
use crate::error::{Failure, Result};
use crate::exchange::loan::Loan;
use crate::{device, stream};

/// The producer orders its work before our current stream. It has no stream that we could order after ours, so
/// dropping the array waits for our work on it.
pub fn borrow(array: &Bound<'_, PyAny>, read_only: bool) -> Result<DynArray> {
    let py = array.py();
    let id = device_of(array.call_method0(intern!(py, "__dlpack_device__"))?.extract()?)?;
    let device = device::open(id)?;
    let stream = stream::choose(&device, []);
    let keywords = [("stream", stream::protocol_number(&stream))].into_py_dict(py)?;
    keywords.set_item("max_version", (1, 0))?;
    let request = || array.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
    let capsule = match request() {
        // The protocol's way to tell a producer from before version 1.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => {
            keywords.del_item("max_version")?;
            request()
        }
        outcome => outcome,
    };
    let managed = Managed::consume(&capsule?)?;
    let (found, loan) = managed.describe()?;
    if found != id {
        return Err(Failure::argument(format_args!("the array says that it is on {id}, but is on {found}")));
    }
    if stream::is_recording() && managed.0.flags().contains(DlpackFlags::IS_COPIED) {
        return Err(Failure::input(
            "the array's library handed over a copy, so a graph would not see later changes to the array\n  \
             = help: call `kernsmith.asarray` before recording, and use its result",
        ));
    }
    let lender = Lender::new().read_only(read_only || managed.is_read_only()).owner(managed);
    // SAFETY: the memory is the producer's promise until `managed` is dropped.
    stream.scope(|| unsafe { loan.take(&device, lender) })
}

/// A tensor taken out of its capsule. Dropping it gives it back.
pub struct Managed(ImportedDlpack);

impl Managed {
    pub fn consume(capsule: &Bound<'_, PyAny>) -> Result<Self> {
        let capsule = capsule.cast::<PyCapsule>()?.as_any();
        match from_dlpack(capsule.as_borrowed(), None, None) {
            // This is how `dlpark` refuses another major version.
            Err(error) if error.is_instance_of::<PyRuntimeError>(capsule.py()) => {
                Err(Failure::argument(error.value(capsule.py())))
            }
            imported => Ok(Self(imported?)),
        }
    }

    pub fn describe(&self) -> Result<(DeviceId, Loan)> {
        // SAFETY: the producer keeps the description valid until `self` is dropped.
        unsafe {
            describe(match &self.0 {
                ImportedDlpack::Legacy(managed) => managed.tensor(),
                ImportedDlpack::Versioned(managed) => managed.tensor(),
            })
        }
    }

    /// A copy counts too, since what was written to it would never reach the caller's array.
    fn is_read_only(&self) -> bool {
        self.0.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED)
    }
}

/// A library's functions that describe an array and name the current stream, with no Python call between.
#[derive(Clone, Copy)]
pub struct ExchangeApi {
    describe: unsafe extern "C" fn(*mut c_void, *mut DLTensor) -> i32,
    current_stream: unsafe extern "C" fn(DLDeviceType, i32, *mut *mut c_void) -> i32,
}

impl ExchangeApi {
    pub fn of(class: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let attribute = class.getattr_opt("__dlpack_c_exchange_api__")?;
        let Some(capsule) = attribute.and_then(|it| it.cast_into::<PyCapsule>().ok()) else {
            return Ok(None);
        };
        let table =
            capsule.pointer_checked(Some(c"dlpack_exchange_api"))?.cast::<DLPackExchangeAPI>().as_ptr();
        // SAFETY: every version starts with its number, and the table lasts as long as the process.
        let table = unsafe { ((*table).header.version.major == 1).then(|| &*table) };
        Ok(table.and_then(|it| {
            Some(Self {
                describe: it.dltensor_from_py_object_no_sync?,
                current_stream: it.current_work_stream?,
            })
        }))
    }

    /// `array` must be of the class that has this API.
    #[inline]
    pub(in crate::exchange) fn describe(self, array: &Bound<'_, PyAny>) -> Result<(DeviceId, Loan)> {
        let mut tensor = MaybeUninit::uninit();
        // SAFETY: the GIL is held. On success the description is filled in, and valid until Python runs again.
        unsafe {
            match (self.describe)(array.as_ptr().cast(), tensor.as_mut_ptr()) {
                0 => describe(tensor.assume_init_ref()),
                _ => Err(PyErr::fetch(array.py()).into()),
            }
        }
    }

    #[inline]
    pub fn current_stream(self, py: Python<'_>, device: DeviceId) -> PyResult<usize> {
        let (device, mut handle) = (dlpack_device(device), std::ptr::null_mut());
        // SAFETY: the GIL is held, and it writes one pointer.
        match unsafe { (self.current_stream)(device.device_type, device.device_id, &mut handle) } {
            0 => Ok(handle.addr()),
            _ => Err(PyErr::fetch(py)),
        }
    }
}
