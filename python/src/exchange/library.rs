//! Which library an array belongs to.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;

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

impl Library {
    /// `None` for what is no array.
    #[inline]
    pub fn of(object: &Bound<'_, PyAny>) -> Result<Option<Self>> {
        static KNOWN: Mutex<Vec<(Py<PyType>, Library)>> = Mutex::new(Vec::new());
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if object.is_exact_instance_of::<Array>() {
            return Ok(Some(Self::Kernsmith));
        }
        let class = object.get_type();
        if let Some((_, library)) = known().iter().find(|(known, _)| known.is(&class)) {
            return Ok(Some(*library));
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
        known().push((class.unbind(), library));
        Ok(Some(library))
    }
}
