//! Taking arrays from DLPack's capsules and its C exchange API.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use kernsmith::{DeviceId, DynArray, Lender};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};
use pyo3::{ffi, intern};

use super::abi::{self, ExchangeTable, Unversioned, Versioned};
use crate::error::{Failure, Result};
use crate::exchange::loan::Loan;
use crate::{device, stream};

/// The producer orders its work before our current stream. It has no stream that we could order after ours, so
/// dropping the array waits for our work on it.
pub fn borrow(array: &Bound<'_, PyAny>, read_only: bool) -> Result<DynArray> {
    let py = array.py();
    let id = abi::device_of(array.call_method0(intern!(py, "__dlpack_device__"))?.extract()?)?;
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
    let lender = Lender::new().read_only(read_only || managed.is_read_only()).owner(managed);
    // SAFETY: the memory is the producer's promise until `managed` is dropped.
    stream.scope(|| unsafe { loan.take(&device, lender) })
}

/// A tensor taken out of its capsule. Dropping it gives it back.
pub enum Managed {
    Unversioned(*mut Unversioned),
    Versioned(*mut Versioned),
}

// SAFETY: the description never changes, and DLPack lets any thread call the deleter, without the GIL.
unsafe impl Send for Managed {}
// SAFETY: as above.
unsafe impl Sync for Managed {}

impl Managed {
    pub fn consume(capsule: &Bound<'_, PyAny>) -> Result<Self> {
        let capsule = capsule.cast::<PyCapsule>()?;
        let (managed, used) = match capsule.pointer_checked(Some(abi::VERSIONED_CAPSULE)) {
            Ok(pointer) => (Self::Versioned(pointer.as_ptr().cast()), c"used_dltensor_versioned"),
            Err(_) => (
                Self::Unversioned(capsule.pointer_checked(Some(abi::CAPSULE))?.as_ptr().cast()),
                c"used_dltensor",
            ),
        };
        // SAFETY: it is a valid capsule, and the name is static.
        unsafe { ffi::PyCapsule_SetName(capsule.as_ptr(), used.as_ptr()) };
        Ok(managed)
    }

    pub fn describe(&self) -> Result<(DeviceId, Loan)> {
        // SAFETY: the capsule's name vouches for the type. Only the version and deleter of another major are read.
        unsafe {
            match *self {
                Self::Unversioned(managed) => (*managed).tensor.describe(),
                Self::Versioned(managed) if (*managed).version[0] == 1 => (*managed).tensor.describe(),
                Self::Versioned(_) => Err(Failure::argument("the array's DLPack version is not 1")),
            }
        }
    }

    /// A copy counts too, since what was written to it would never reach the caller's array.
    fn is_read_only(&self) -> bool {
        const FLAGS: u64 = abi::READ_ONLY | abi::IS_COPIED;
        // SAFETY: the tensor lives until `self` is dropped.
        matches!(*self, Self::Versioned(managed) if unsafe { (*managed).flags } & FLAGS != 0)
    }
}

impl Drop for Managed {
    fn drop(&mut self) {
        // SAFETY: the tensor is ours since its capsule was renamed, and this is its last use.
        unsafe {
            match *self {
                Self::Unversioned(managed) => (*managed).deleter.map(|delete| delete(managed)),
                Self::Versioned(managed) => (*managed).deleter.map(|delete| delete(managed)),
            }
        };
    }
}

/// A library's functions that describe an array and name the current stream, with no Python call between.
#[derive(Clone, Copy)]
pub struct ExchangeApi {
    describe: unsafe extern "C" fn(*mut ffi::PyObject, *mut abi::Tensor) -> i32,
    current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> i32,
}

impl ExchangeApi {
    pub fn of(class: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let attribute = class.getattr_opt("__dlpack_c_exchange_api__")?;
        let Some(capsule) = attribute.and_then(|it| it.cast_into::<PyCapsule>().ok()) else {
            return Ok(None);
        };
        let table = capsule.pointer_checked(Some(c"dlpack_exchange_api"))?.cast::<ExchangeTable>().as_ptr();
        // SAFETY: every version starts with its number, and the table lasts as long as the process.
        let table = unsafe { ((*table).version[0] == 1).then(|| &*table) };
        Ok(table.and_then(|it| Some(Self { describe: it.describe?, current_stream: it.current_stream? })))
    }

    /// `array` must be of the class that has this API.
    #[inline]
    pub(in crate::exchange) fn describe(self, array: &Bound<'_, PyAny>) -> Result<(DeviceId, Loan)> {
        let mut tensor = MaybeUninit::uninit();
        // SAFETY: the GIL is held. On success the description is filled in, and valid until Python runs again.
        unsafe {
            match (self.describe)(array.as_ptr(), tensor.as_mut_ptr()) {
                0 => tensor.assume_init_ref().describe(),
                _ => Err(PyErr::fetch(array.py()).into()),
            }
        }
    }

    #[inline]
    pub fn current_stream(self, py: Python<'_>, device: DeviceId) -> PyResult<usize> {
        let ((device_type, number), mut handle) = (abi::device_numbers(device), std::ptr::null_mut());
        // SAFETY: the GIL is held, and it writes one pointer.
        match unsafe { (self.current_stream)(device_type, number, &mut handle) } {
            0 => Ok(handle.addr()),
            _ => Err(PyErr::fetch(py)),
        }
    }
}
