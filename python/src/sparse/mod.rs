//! What `kernsmith.sparse` calls: a matrix with its plans, products, and the solver.

mod entries;
mod functions;
mod operator;
mod plans;
mod solve;
mod vectors;

use kernsmith::sparse::Error;
use pyo3::prelude::*;

use crate::error::Failure;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<entries::SparseEntries>()?;
    module.add_class::<operator::SparseOperator>()?;
    module.add_class::<solve::MultigridOptions>()?;
    module.add_function(wrap_pyfunction!(solve::sparse_solve, module)?)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(cause) => cause.into(),
            Error::Io { ref cause, .. } => Self::file(cause, &error),
            _ => Self::input(error),
        }
    }
}

/// Evaluates `$body` with `$T` as the Rust type of a matrix's `$dtype`.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_scalar!(@ $dtype, $T, $body, F32: f32, F64: f64,
            C64: kernsmith::Complex<f32>, C128: kernsmith::Complex<f64>)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident: $rust:ty),*) => {
        match $dtype {
            $(kernsmith::DType::$variant => {
                type $T = $rust;
                $body
            })*
            other => return Err($crate::error::Failure::argument(format_args!(
                "a sparse matrix holds float32, float64, complex64 or complex128, not {}",
                other.numpy_name()
            ))),
        }
    };
}
use with_scalar;
