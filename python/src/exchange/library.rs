//! Which library an array belongs to.

use std::sync::{Mutex, MutexGuard, PoisonError};

use kernsmith::{Device, Stream};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

use super::{cupy, torch};
use crate::array::Array;
use crate::error::Result;

/// A kind of array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Kernsmith,
    NumPy,
    Torch,
    CuPy,
    Jax,
    /// Anything else with `__dlpack__`.
    Dlpack,
    /// Anything else with `__cuda_array_interface__`.
    CudaInterface,
}

/// `kernsmith._libraries`, which does what is simpler in Python and need not be fast.
pub fn libraries(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || py.import("kernsmith._libraries").map(Bound::unbind))?.bind(py))
}

/// The classes of the arrays that have been passed so far.
fn known() -> MutexGuard<'static, Vec<(Py<PyType>, Library)>> {
    static KNOWN: Mutex<Vec<(Py<PyType>, Library)>> = Mutex::new(Vec::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Library {
    /// The library of `object`, if it is ours or an array of its class has been passed before. It runs no Python.
    #[inline]
    pub fn seen(object: &Bound<'_, PyAny>) -> Option<Self> {
        if object.is_exact_instance_of::<Array>() {
            return Some(Self::Kernsmith);
        }
        let class = object.get_type_ptr().cast();
        known().iter().find(|(known, _)| known.as_ptr() == class).map(|&(_, library)| library)
    }

    /// `None` for what is no array.
    #[inline]
    pub fn of(object: &Bound<'_, PyAny>) -> Result<Option<Self>> {
        let seen = Self::seen(object);
        if seen.is_some() || object.is_none() {
            return Ok(seen);
        }
        let name = libraries(object.py())?.call_method1("library_of", (object,))?;
        let library = match name.extract::<&str>()? {
            "numpy" => Self::NumPy,
            "torch" => Self::Torch,
            "cupy" => Self::CuPy,
            "jax" => Self::Jax,
            // These may be attributes of the instance, so the class says nothing.
            "dlpack" => return Ok(Some(Self::Dlpack)),
            "cuda" => return Ok(Some(Self::CudaInterface)),
            _ => return Ok(None),
        };
        known().push((object.get_type().unbind(), library));
        Ok(Some(library))
    }

    /// The stream that this library's work on `device` goes to, or ours if it has none.
    #[inline]
    pub fn current_stream(self, py: Python<'_>, device: &Device) -> Result<Stream> {
        match self {
            Self::Torch if device.is_gpu() => torch::current_stream(py, device),
            Self::CuPy if device.is_gpu() => cupy::current_stream(py, device),
            _ => Ok(device.stream()),
        }
    }
}
