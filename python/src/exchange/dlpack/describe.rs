//! The C types of DLPack 1.x.

use std::ffi::{CStr, c_int, c_void};

use kernsmith::{DType, DeviceId};

use crate::error::{Failure, Result};
use crate::exchange::loan::Loan;

pub const CAPSULE: &CStr = c"dltensor";
pub const VERSIONED_CAPSULE: &CStr = c"dltensor_versioned";
pub const READ_ONLY: u64 = 1;
pub const IS_COPIED: u64 = 2;

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_PINNED: i32 = 3;
const CUDA_MANAGED: i32 = 13;

#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

#[repr(C)]
pub struct Unversioned {
    pub tensor: Tensor,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
pub struct Versioned {
    pub version: [u32; 2],
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: Tensor,
}

/// The functions behind `__dlpack_c_exchange_api__`. Each gives 0, or sets a Python exception.
#[repr(C)]
pub struct ExchangeTable {
    pub version: [u32; 2],
    _older_table_and_owning_functions: [*const c_void; 4],
    pub describe: Option<unsafe extern "C" fn(*mut pyo3::ffi::PyObject, *mut Tensor) -> c_int>,
    pub current_stream: Option<unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int>,
}

/// A device's type and number.
pub fn device_numbers(id: DeviceId) -> (i32, i32) {
    if let DeviceId::Cuda(ordinal) = id { (CUDA, ordinal as i32) } else { (CPU, 0) }
}

pub fn device_of((device_type, number): (i32, i32)) -> Result<DeviceId> {
    match (device_type, usize::try_from(number)) {
        (CPU | CUDA_PINNED, _) => Ok(DeviceId::Cpu),
        (CUDA | CUDA_MANAGED, Ok(ordinal)) => Ok(DeviceId::Cuda(ordinal)),
        _ => Err(Failure::argument(format_args!(
            "the array is on neither the CPU nor an NVIDIA GPU, but on DLPack's device ({device_type}, {number})"
        ))),
    }
}

#[inline]
pub fn type_code(dtype: DType) -> u8 {
    use DType::*;
    match dtype {
        I8 | I16 | I32 | I64 => 0,
        U8 | U16 | U32 | U64 => 1,
        BF16 => 4,
        C64 | C128 => 5,
        Bool => 6,
        _ => 2,
    }
}

impl Tensor {
    /// # Safety
    /// `shape`, and `strides` unless it is null, must point to `ndim` numbers.
    #[inline]
    pub unsafe fn describe(&self) -> Result<(DeviceId, Loan)> {
        let Self { code, bits, lanes, .. } = *self;
        let is_it = |dtype: &DType| (type_code(*dtype), dtype.size() * 8, 1) == (code, bits.into(), lanes);
        let dtype = DType::ALL.iter().copied().find(is_it).ok_or_else(|| {
            Failure::argument(format_args!(
                "kernsmith has no element type of {bits} bits with DLPack's code {code}"
            ))
        })?;
        // SAFETY: the caller's duty.
        let axes =
            |numbers: *const i64| (0..self.ndim as isize).map(move |axis| unsafe { *numbers.offset(axis) });
        let loan = Loan {
            address: self.data as u64 + self.byte_offset,
            dtype,
            shape: axes(self.shape).map(|extent| extent as usize).collect(),
            strides: (!self.strides.is_null()).then(|| axes(self.strides).map(|it| it as isize).collect()),
        };
        Ok((device_of((self.device_type, self.device_id))?, loan))
    }
}
