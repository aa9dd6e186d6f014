//! Jacobi's preconditioner: the inverse of the diagonal.

use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{Complex, DType};

use crate::matrix::scalar::{Number, is_single, with_scalar};
use crate::solve::Method;
use crate::solve::vectors::divide;
use crate::{Failure, Plan, Result};

#[derive(Default)]
pub(super) struct Jacobi {
    /// A constant diagonal changes no iterate, so it has none.
    weights: Option<DynArray>,
    /// The version of the values that the weights were made from, and the method that they are for.
    made_for: Option<(u64, Method)>,
}

impl Jacobi {
    /// The weights for the plan's current values. They are real, unless the matrix is complex and need not be Hermitian.
    pub fn weights(&mut self, plan: &Plan, method: Method) -> Result<Result<Option<&DynArray>, Failure>> {
        if self.made_for != Some((plan.version, method)) {
            *self = Self::default();
            let mut diagonal = plan.diagonal()?;
            if let Some(failure) = fault(&diagonal, method) {
                return Ok(Err(failure));
            }
            let real = if is_single(plan.dtype()) { DType::F32 } else { DType::F64 };
            let dtype = if matches!(method, Method::Cg | Method::Minres) { real } else { plan.dtype() };
            if method == Method::Minres {
                diagonal.iter_mut().for_each(|value| *value = value.re.abs().into());
            }
            if diagonal.iter().any(|&value| value != diagonal[0]) {
                let invert = |value: Complex<f64>| {
                    if dtype.is_complex() { divide(Complex::ONE, value) } else { value.re.recip().into() }
                };
                self.weights = Some(with_scalar!(dtype, T => {
                    let weights: Vec<_> = diagonal.iter().map(|&value| T::narrow(invert(value))).collect();
                    Array::from_slice(plan.device(), &weights)?.into_dyn()
                }));
            }
            self.made_for = Some((plan.version, method));
        }
        Ok(Ok(self.weights.as_ref()))
    }
}

fn fault(diagonal: &[Complex<f64>], method: Method) -> Option<Failure> {
    if method == Method::Cg {
        let sign = if diagonal.iter().any(|value| value.re > 0.0) { 1.0 } else { -1.0 };
        return diagonal
            .iter()
            .position(|value| sign * value.re <= 0.0)
            .map(|row| Failure::DiagonalNotPositive { row });
    }
    diagonal.iter().position(|value| value.l1_norm() == 0.0).map(|row| Failure::ZeroDiagonal { row })
}
