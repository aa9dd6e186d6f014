//! Jacobi's preconditioner: the inverse of the diagonal.

use kernsmith_array::{Array, DynArray};

use crate::matrix::scalar::is_single;
use crate::{Failure, Plan, Result};

#[derive(Default)]
pub(crate) struct Jacobi {
    /// Real numbers. A constant diagonal changes no iterate, so it has none.
    pub weights: Option<DynArray>,
    /// The version of the values that the weights were made from.
    made_from: Option<u64>,
}

impl Jacobi {
    /// Brings the weights up to date with the plan's values, unless the diagonal is not positive.
    pub fn update(&mut self, plan: &Plan) -> Result<Option<Failure>> {
        let device = plan.device();
        if self.made_from == Some(plan.version) {
            return Ok(None);
        }
        *self = Self::default();
        let diagonal = plan.real_diagonal()?;
        if let Some(row) = diagonal.iter().position(|&value| value <= 0.0) {
            return Ok(Some(Failure::DiagonalNotPositive { row }));
        }
        if diagonal.iter().any(|&value| value != diagonal[0]) {
            let inverses = diagonal.into_iter().map(f64::recip);
            self.weights = Some(if is_single(plan.dtype()) {
                Array::from_slice(device, &inverses.map(|it| it as f32).collect::<Vec<_>>())?.into_dyn()
            } else {
                Array::from_slice(device, &inverses.collect::<Vec<_>>())?.into_dyn()
            });
        }
        self.made_from = Some(plan.version);
        Ok(None)
    }
}
