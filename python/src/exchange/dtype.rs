//! Element types as NumPy spells them.

use std::sync::{Mutex, PoisonError};

use kernsmith::DType;
use pyo3::prelude::*;

use super::libraries;
use crate::error::{Failure, Result};

/// Reads a `dtype=` argument or attribute: anything that `numpy.dtype` takes, "bfloat16", or a type of PyTorch.
#[inline]
pub fn named(object: &Bound<'_, PyAny>) -> Result<DType> {
    // NumPy's types are single objects, so few are ever seen. The limit is for strings and unpickled types.
    const REMEMBERED: usize = 64;
    static KNOWN: Mutex<Vec<(Py<PyAny>, DType)>> = Mutex::new(Vec::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, dtype)) = known().iter().find(|(known, _)| known.is(object)) {
        return Ok(*dtype);
    }
    let name = libraries(object.py())?.call_method1("dtype_name", (object,))?;
    let dtype = name.extract::<&str>()?.parse().map_err(Failure::argument)?;
    let mut known = known();
    if known.len() < REMEMBERED {
        known.push((object.clone().unbind(), dtype));
    }
    Ok(dtype)
}

/// The `numpy.dtype`.
pub fn to_numpy(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyAny>> {
    libraries(py)?.call_method1("numpy_dtype", (dtype.numpy_name(),))
}

/// The `typestr` of the array interfaces, which have none for bfloat16 but "two bytes".
pub fn type_string(dtype: DType) -> String {
    let kind = match dtype {
        DType::BF16 => 'V',
        _ => dtype.numpy_name().chars().next().unwrap_or('V'),
    };
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    format!("{}{kind}{}", if dtype.size() == 1 { '|' } else { order }, dtype.size())
}
