//! Python's numbers, which take the type of the parameter that they are given for.

use std::time::Duration;

use kernsmith::Scalar;
use pyo3::exceptions::PyOverflowError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyComplex, PyFloat, PyInt, PyType};

use crate::error::{Failure, Result};

/// `kernsmith._values`, which reads the less common kinds of value.
pub fn helpers(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(MODULE.get_or_try_init(py, || py.import("kernsmith._values").map(Bound::unbind))?.bind(py))
}

/// An `int`, `float` or `complex`.
#[inline]
pub fn builtin(object: &Bound<'_, PyAny>) -> Result<Option<Scalar>> {
    if object.is_instance_of::<PyInt>() {
        return match object.extract::<i64>() {
            Ok(value) => Ok(Some(Scalar::Integer(value.into()))),
            Err(_) => wide_integer(object).map(Some),
        };
    }
    if let Ok(real) = object.cast::<PyFloat>() {
        return Ok(Some(Scalar::Real(real.value())));
    }
    Ok(object.cast::<PyComplex>().ok().map(|complex| Scalar::Complex(complex.real(), complex.imag())))
}

/// Those, and NumPy's scalars.
pub fn any(object: &Bound<'_, PyAny>) -> Result<Option<Scalar>> {
    if let Some(number) = builtin(object)? {
        return Ok(Some(number));
    }
    if let Some(number) = usual_numpy_scalar(object)? {
        return Ok(Some(number));
    }
    builtin(&helpers(object.py())?.call_method1(intern!(object.py(), "plain_number"), (object,))?)
}

/// The scalars that code written for CuPy or PyCUDA passes to each launch, read without running any Python.
fn usual_numpy_scalar(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    const NAMES: [&str; 5] = ["float32", "uint64", "int32", "uint32", "int64"];
    static CLASSES: [PyOnceLock<Py<PyType>>; NAMES.len()] = [const { PyOnceLock::new() }; NAMES.len()];
    for (class, name) in CLASSES.iter().zip(NAMES) {
        if object.is_exact_instance(class.import(object.py(), "numpy", name)?) {
            return Ok(Some(match name {
                "float32" => Scalar::Real(object.extract()?),
                "uint64" => Scalar::Integer(object.extract::<u64>()?.into()),
                _ => Scalar::Integer(object.extract::<i64>()?.into()),
            }));
        }
    }
    Ok(None)
}

/// Extracts a parameter that is or holds integers. One that does not fit is an `ArgumentError`.
#[inline]
pub fn in_range<'py, T: FromPyObjectOwned<'py>>(object: &Bound<'py, PyAny>) -> PyResult<T> {
    object.extract::<T>().map_err(|error| name_overflow(object.py(), error.into()))
}

#[cold]
fn name_overflow(py: Python<'_>, error: PyErr) -> PyErr {
    let mut causes = std::iter::successors(Some(error.clone_ref(py)), |it| it.cause(py));
    if !causes.any(|it| it.is_instance_of::<PyOverflowError>(py)) {
        return error;
    }
    Failure::argument(format_args!("an integer is out of range: {}", error.value(py))).into()
}

/// What no integer type holds may still fit a floating one.
#[cold]
fn wide_integer(object: &Bound<'_, PyAny>) -> Result<Scalar> {
    let scalar = object.extract().map(Scalar::Integer).or_else(|_: PyErr| object.extract().map(Scalar::Real));
    scalar.map_err(|_: PyErr| Failure::argument("the integer is too large for any type of a kernel"))
}

/// A time limit, which may be infinite.
pub fn duration(keyword: &str, seconds: f64) -> Result<Duration> {
    match seconds >= 0.0 {
        true => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        false => Err(Failure::input(format_args!(
            "`{keyword}` must be a number of seconds, from 0 up, not {seconds}"
        ))),
    }
}
