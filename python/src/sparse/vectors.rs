//! The caller's vectors, brought to the type, order and device that a plan needs.

use kernsmith::{DType, Device, DynArray};
use pyo3::prelude::*;

use crate::error::{Failure, Result};
use crate::exchange::{self, Library};
use crate::stream;

/// The type in which values of these types are multiplied, by NumPy's rules.
pub fn promoted(dtypes: impl IntoIterator<Item = DType>) -> DType {
    let (mut complex, mut double) = (false, false);
    for dtype in dtypes {
        complex |= dtype.is_complex();
        double |= dtype.size() >= 4 && !matches!(dtype, DType::F32 | DType::C64);
    }
    [[DType::F32, DType::F64], [DType::C64, DType::C128]][usize::from(complex)][usize::from(double)]
}

/// `array` as [`on_device`] needs it. NumPy converts what is on the host, which needs no compiler.
pub fn converted_on_host(py: Python<'_>, array: DynArray, dtype: DType) -> Result<DynArray> {
    if array.device().is_gpu() || (array.dtype() == dtype && is_dense(&array)) {
        return Ok(array);
    }
    if stream::is_recording() {
        return Err(Failure::input(format_args!(
            "a graph cannot record a sparse product whose vector is first copied on the host\n  \
             = help: pass a contiguous vector of {}",
            dtype.numpy_name()
        )));
    }
    let arguments = (exchange::export(py, array, Library::NumPy)?, dtype.numpy_name());
    Ok(exchange::import(&py.import("numpy")?.call_method1("ascontiguousarray", arguments)?)?.array)
}

/// `array` in row-major or column-major order, copied only if it must be.
pub fn on_device(array: DynArray, dtype: DType, device: &Device) -> Result<DynArray> {
    let array = if array.dtype() == dtype { array } else { array.cast(dtype)? };
    Ok(if array.device().id() == device.id() && is_dense(&array) { array } else { array.copy_to(device)? })
}

/// A result on the device that its input came from.
pub fn moved_to(array: DynArray, home: &Device) -> Result<DynArray> {
    Ok(if array.device().id() == home.id() { array } else { array.copy_to(home)? })
}

/// Whether the array is row-major or column-major.
fn is_dense(array: &DynArray) -> bool {
    array.layout().is_contiguous() || array.layout().transpose().is_contiguous()
}
