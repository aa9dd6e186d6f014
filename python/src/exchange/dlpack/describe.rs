//! Our devices and element types in DLPack's terms, and its tensors in ours.

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLTensor};
use kernsmith::{DType, DeviceId};

use crate::error::{Failure, Result};
use crate::exchange::loan::Loan;

pub fn dlpack_device(id: DeviceId) -> DLDevice {
    match id {
        DeviceId::Cuda(ordinal) => DLDevice { device_type: DLDeviceType::CUDA, device_id: ordinal as i32 },
        _ => DLDevice { device_type: DLDeviceType::CPU, device_id: 0 },
    }
}

/// A device's type and number.
pub fn device_numbers(id: DeviceId) -> (i32, i32) {
    let device = dlpack_device(id);
    (device.device_type.0 as i32, device.device_id)
}

pub fn device_of((device_type, number): (i32, i32)) -> Result<DeviceId> {
    match (DLDeviceType(device_type as u32), usize::try_from(number)) {
        (DLDeviceType::CPU | DLDeviceType::CUDAHOST, _) => Ok(DeviceId::Cpu),
        (DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED, Ok(ordinal)) => Ok(DeviceId::Cuda(ordinal)),
        _ => Err(Failure::argument(format_args!(
            "the array is on neither the CPU nor an NVIDIA GPU, but on DLPack's device ({device_type}, {number})"
        ))),
    }
}

#[inline]
pub fn dlpack_type(dtype: DType) -> DLDataType {
    use DType::*;
    let code = match dtype {
        I8 | I16 | I32 | I64 => DLDataTypeCode::INT,
        U8 | U16 | U32 | U64 => DLDataTypeCode::UINT,
        BF16 => DLDataTypeCode::BFLOAT,
        C64 | C128 => DLDataTypeCode::COMPLEX,
        Bool => DLDataTypeCode::BOOL,
        _ => DLDataTypeCode::FLOAT,
    };
    DLDataType { code, bits: (dtype.size() * 8) as u8, lanes: 1 }
}

/// # Safety
/// `shape`, and `strides` unless it is null, must point to `ndim` numbers.
#[inline]
pub unsafe fn describe(tensor: &DLTensor) -> Result<(DeviceId, Loan)> {
    let dtype = DType::ALL.iter().copied().find(|&it| dlpack_type(it) == tensor.dtype).ok_or_else(|| {
        let (bits, code) = (tensor.dtype.bits, tensor.dtype.code.0);
        Failure::argument(format_args!(
            "kernsmith has no element type of {bits} bits with DLPack's code {code}"
        ))
    })?;
    // SAFETY: both arrays have `ndim` numbers, as this function requires.
    let axes =
        |numbers: *mut i64| (0..tensor.ndim as isize).map(move |axis| unsafe { *numbers.offset(axis) });
    let loan = Loan {
        address: tensor.data as u64 + tensor.byte_offset,
        dtype,
        shape: axes(tensor.shape).map(|extent| extent as usize).collect(),
        strides: (!tensor.strides.is_null()).then(|| axes(tensor.strides).map(|it| it as isize).collect()),
    };
    Ok((device_of((tensor.device.device_type.0 as i32, tensor.device.device_id))?, loan))
}
