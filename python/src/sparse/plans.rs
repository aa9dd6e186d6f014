//! A matrix's plans: one for each device and element type of the vectors that it has met.

use std::sync::{PoisonError, RwLock};

use kernsmith::sparse::{Matrix, Plan, PlanOptions, Replacement};
use kernsmith::{Complex, DType, Device};

use super::with_scalar;
use crate::error::{Failure, Result};
use crate::long_call::pooled;

pub struct Plans {
    options: PlanOptions,
    state: RwLock<State>,
}

struct State {
    matrix: Matrix,
    /// Each plan, and whether it is of the complex conjugate.
    plans: Vec<(Plan, bool)>,
}

impl Plans {
    pub fn new(matrix: Matrix, options: PlanOptions) -> Self {
        Self { options, state: RwLock::new(State { matrix, plans: Vec::new() }) }
    }

    /// Calls `work` with a plan, which is made on first use. Several threads may do so at once.
    pub fn with<T>(
        &self,
        device: &Device,
        dtype: DType,
        conjugated: bool,
        work: impl FnOnce(&Plan) -> Result<T>,
    ) -> Result<T> {
        let fits = |(plan, of_conjugate): &&(Plan, bool)| {
            (plan.device().id(), plan.matrix().dtype(), *of_conjugate) == (device.id(), dtype, conjugated)
        };
        loop {
            if let Some((plan, _)) =
                self.state.read().unwrap_or_else(PoisonError::into_inner).plans.iter().find(fits)
            {
                return work(plan);
            }
            let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
            if !state.plans.iter().any(|it| fits(&it)) {
                let entries = &state.matrix;
                let matrix = pooled(|| adapted(entries, dtype, conjugated))?;
                let plan = Plan::with_options(device, &matrix, self.options)?;
                state.plans.push((plan, conjugated));
            }
        }
    }

    /// The device of the first plan, if there is one.
    pub fn first_device(&self) -> Option<Device> {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        state.plans.first().map(|(plan, _)| plan.device().clone())
    }

    /// Takes the values of `matrix`, and says whether every plan kept its layout.
    pub fn replace(&self, matrix: &Matrix) -> Result<bool> {
        let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        let old = &state.matrix;
        if (old.shape(), old.offsets(), old.columns()) != (matrix.shape(), matrix.offsets(), matrix.columns())
        {
            return Err(Failure::input(
                "the new matrix has its entries at other positions\n  = help: make a new `Matrix`",
            ));
        }
        state.matrix = matrix.clone();
        let mut kept = true;
        // They are taken out, so that a failure leaves none with the old values.
        for (mut plan, conjugated) in std::mem::take(&mut state.plans) {
            let values = pooled(|| adapted(matrix, plan.matrix().dtype(), conjugated))?;
            kept &= with_scalar!(values.dtype(), T => plan.replace_values(values.values::<T>()?)?)
                == Replacement::Kept;
            state.plans.push((plan, conjugated));
        }
        Ok(kept)
    }
}

fn adapted(matrix: &Matrix, dtype: DType, conjugated: bool) -> Result<Matrix> {
    let matrix = matrix.cast(dtype)?;
    Ok(match (conjugated, dtype) {
        (true, DType::C64) => {
            matrix.with_values(&Vec::from_iter(matrix.values()?.iter().map(Complex::<f32>::conj)))?
        }
        (true, DType::C128) => {
            matrix.with_values(&Vec::from_iter(matrix.values()?.iter().map(Complex::<f64>::conj)))?
        }
        _ => matrix,
    })
}
