//! A matrix's plans: one for each device and element type of the vectors that it has met.

use std::sync::{Arc, PoisonError, RwLock};

use kernsmith::sparse::{Layout, Matrix, Plan, PlanOptions, Replacement};
use kernsmith::{Complex, DType, Device, DeviceId, DynArray};

use super::entries::elements;
use super::with_scalar;
use crate::error::{Failure, Result};
use crate::long_call::pooled;

pub struct Plans {
    options: PlanOptions,
    state: RwLock<State>,
}

struct State {
    /// The matrix, until a plan of its own type comes first and holds it. Then new values need no second copy.
    matrix: Option<Matrix>,
    /// Each plan, and whether it is of the complex conjugate. A solve that calls Python shares its plan.
    plans: Vec<(Arc<Plan>, bool)>,
}

#[derive(Clone, Copy)]
pub enum NewValues<'a> {
    /// In the order of the entries.
    Flat(&'a DynArray),
    /// A shape, with offsets, columns and values.
    Rows([usize; 2], [&'a DynArray; 3]),
}

impl Plans {
    pub fn new(matrix: Matrix, options: PlanOptions) -> Self {
        Self { options, state: RwLock::new(State { matrix: Some(matrix), plans: Vec::new() }) }
    }

    pub fn of_plan(plan: Plan, options: PlanOptions) -> Self {
        Self { options, state: RwLock::new(State { matrix: None, plans: vec![(plan.into(), false)] }) }
    }

    pub fn matrix(&self) -> Result<Matrix> {
        self.state.read().unwrap_or_else(PoisonError::into_inner).matrix()
    }

    /// Calls `work` with a plan, which is made on first use. Several threads may do so at once.
    pub fn with<T>(
        &self,
        device: &Device,
        dtype: DType,
        conjugated: bool,
        work: impl FnOnce(&Arc<Plan>) -> Result<T>,
    ) -> Result<T> {
        let fits = |(plan, of_conjugate): &&(Arc<Plan>, bool)| {
            (plan.device().id(), plan.dtype(), *of_conjugate) == (device.id(), dtype, conjugated)
        };
        loop {
            if let Some((plan, _)) =
                self.state.read().unwrap_or_else(PoisonError::into_inner).plans.iter().find(fits)
            {
                return work(plan);
            }
            let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
            if !state.plans.iter().any(|it| fits(&it)) {
                let plan = match state.holder().filter(|it| it.device().id() == device.id() && !conjugated) {
                    Some(holder) => holder.cast(dtype)?,
                    None => {
                        let matrix = state.matrix()?;
                        Plan::with_options(
                            device,
                            &pooled(|| adapted(&matrix, dtype, conjugated))?,
                            self.options,
                        )?
                    }
                };
                if state.plans.is_empty() && !conjugated {
                    state.matrix.take_if(|matrix| matrix.dtype() == dtype);
                }
                state.plans.push((plan.into(), conjugated));
            }
        }
    }

    /// The device of the first plan, if there is one.
    pub fn first_device(&self) -> Option<Device> {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        state.plans.first().map(|(plan, _)| plan.device().clone())
    }

    /// Says whether every plan kept its layout.
    pub fn replace(&self, values: NewValues) -> Result<bool> {
        let state = &mut *self.state.write().unwrap_or_else(PoisonError::into_inner);
        for (plan, _) in &mut state.plans {
            unshared(plan)?;
        }
        let mut kept = true;
        if let Some(matrix) = &mut state.matrix {
            // This plan shares the matrix's arrays, and costs next to nothing.
            let options = PlanOptions::new().layout(Layout::General);
            let mut plan = Plan::with_options(&crate::device::open(DeviceId::Cpu)?, matrix, options)?;
            values.give_to(&mut plan)?;
            *matrix = plan.try_matrix()?.clone();
        } else {
            kept = values.give_to(unshared(&mut state.plans[0].0)?)? == Replacement::Kept;
        }
        // They are taken out, so that a failure leaves none with the old values.
        for (mut plan, conjugated) in state.plans.split_off(usize::from(state.matrix.is_none())) {
            // The GPU makes such a plan again sooner than the values would travel through the host.
            if state.holder().is_some() && values.device().is_gpu() {
                continue;
            }
            let (matrix, dtype) = (state.matrix()?, plan.dtype());
            let matrix = pooled(|| adapted(&matrix, dtype, conjugated))?;
            kept &= with_scalar!(dtype, T => unshared(&mut plan)?.replace_values(matrix.values::<T>()?)?)
                == Replacement::Kept;
            state.plans.push((plan, conjugated));
        }
        Ok(kept)
    }
}

impl State {
    /// The plan that holds the matrix, if one does.
    fn holder(&self) -> Option<&Plan> {
        self.matrix.is_none().then(|| &*self.plans[0].0)
    }

    fn matrix(&self) -> Result<Matrix> {
        Ok(self.matrix.as_ref().map_or_else(|| self.plans[0].0.try_matrix(), Ok)?.clone())
    }
}

impl<'a> NewValues<'a> {
    fn device(self) -> &'a Device {
        let (Self::Flat(values) | Self::Rows(_, [_, _, values])) = self;
        values.device()
    }

    /// Values on another GPU than the plan's go through the host.
    fn give_to(self, plan: &mut Plan) -> Result<Replacement> {
        let (is_there, cpu) = (self.device().id() == plan.device().id(), crate::device::open(DeviceId::Cpu)?);
        Ok(match self {
            Self::Flat(values) if is_there && values.layout().is_contiguous() => {
                plan.replace_values_from(values)?
            }
            Self::Flat(values) if values.device().is_gpu() => {
                Self::give_from_host(&values.copy_to(&cpu)?, plan)?
            }
            Self::Flat(values) => Self::give_from_host(values, plan)?,
            Self::Rows(shape, [offsets, columns, values]) if is_there || !values.device().is_gpu() => {
                plan.replace_csr(shape, offsets, columns, values)?
            }
            Self::Rows(shape, [offsets, columns, values]) => plan.replace_csr(
                shape,
                &offsets.copy_to(&cpu)?,
                &columns.copy_to(&cpu)?,
                &values.copy_to(&cpu)?,
            )?,
        })
    }

    fn give_from_host(values: &DynArray, plan: &mut Plan) -> Result<Replacement> {
        Ok(with_scalar!(values.dtype(), T => plan.replace_values(elements::<T>(values)?)?))
    }
}

fn unshared(plan: &mut Arc<Plan>) -> Result<&mut Plan> {
    Arc::get_mut(plan)
        .ok_or_else(|| Failure::input("cannot replace the values: a solve with the matrix is under way"))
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
