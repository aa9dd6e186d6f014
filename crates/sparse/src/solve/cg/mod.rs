//! Conjugate gradients: the workspace, and the decisions that the host takes between batches of iterations.

mod cpu;
mod gpu;
mod state;

use bytemuck::Zeroable;
use kernsmith_array::{DynArray, DynView, DynViewMut};
use kernsmith_runtime::{CancelToken, Complex};

use self::state::{State, Steps, Vectors};
use super::precondition::Jacobi;
use super::{Preconditioner, SolveOptions};
use crate::matrix::memory::fits_in_memory;
use crate::matrix::scalar::is_single;
use crate::product::Stored;
use crate::{Error, Failure, Plan, Report, Result, Unsolved};

/// How often the iteration may start again from the true residual without lowering it.
const FRUITLESS_RESTARTS: usize = 3;

pub(super) struct Workspace {
    vectors: Vectors,
    /// Made by the first solve whose plan runs CUDA kernels.
    gpu: Option<gpu::Resources>,
}

impl Workspace {
    pub fn new(plan: &Plan) -> Result<Self> {
        let (rows, size) = (plan.shape()[0], plan.dtype().size());
        // The offsets, b, x, the workspace, a best iterate, and the weights while they are made.
        let needed = rows * (7 * size + 3 * size_of::<f64>());
        if !plan.device().is_gpu() && !fits_in_memory(needed) {
            let reason = format!("there is no memory for the vectors of {rows} rows: {} GiB", needed >> 30);
            return Err(Error::Invalid { operation: "solve", reason });
        }
        let vector = || DynArray::zeros(plan.device(), plan.dtype(), plan.shape()[0]);
        let vectors = Vectors {
            residual: vector()?,
            direction: vector()?,
            image: vector()?,
            best: vector()?,
            jacobi: Jacobi::default(),
        };
        Ok(Self { vectors, gpu: None })
    }

    pub fn suits(&self, plan: &Plan) -> bool {
        let vector = &self.vectors.residual;
        (vector.len(), vector.dtype(), vector.device().id())
            == (plan.shape()[0], plan.dtype(), plan.device().id())
    }

    /// The workspace must suit `plan`, and `b` and `x` must have passed its checks.
    pub fn solve(
        &mut self,
        plan: &Plan,
        b: &DynView,
        x: &mut DynViewMut,
        options: &SolveOptions,
        progress: &mut dyn FnMut(&Report),
    ) -> Result<Report> {
        let Self { vectors, gpu } = self;
        let failure = match options.preconditioner {
            Preconditioner::Jacobi => vectors.jacobi.update(plan)?,
            Preconditioner::None => {
                vectors.jacobi = Jacobi::default();
                None
            }
        };
        let steps: &mut dyn Steps = match &plan.stored {
            Stored::Cpu(encoded) => &mut cpu::Steps { device: plan.device(), encoded },
            Stored::Gpu(product) => {
                let resources = gpu.take().map_or_else(|| gpu::Resources::new(plan), Ok)?;
                &mut gpu::Steps::new(plan, product, gpu.insert(resources))?
            }
        };
        let magnitude = steps.magnitude(b)?;
        if magnitude == 0.0 {
            x.fill_zero()?;
            return Ok(Report { iterations: 0, residual: 0.0, relative_residual: 0.0 });
        }
        let dtype = plan.dtype();
        let (max_exponent, epsilon) =
            if is_single(dtype) { (120.0, f32::EPSILON.into()) } else { (1000.0, f64::EPSILON) };
        let exponent = (magnitude / b.len() as f64).log2().clamp(-max_exponent, max_exponent);
        let limit = options.max_iterations.unwrap_or(10 * b.len()) as u64;
        let state = State { scale: 2f64.powi(-exponent as i32), limit, ..State::zeroed() };
        let relative = options.relative_tolerance_for(dtype);
        Solve { plan, steps, vectors, options, progress, state, epsilon, relative, b_norm: 0.0 }
            .run(b, x, failure)
    }
}

/// One solve with a b that is not zero.
struct Solve<'a> {
    plan: &'a Plan,
    steps: &'a mut dyn Steps,
    vectors: &'a mut Vectors,
    options: &'a SolveOptions,
    progress: &'a mut dyn FnMut(&Report),
    state: State,
    epsilon: f64,
    relative: f64,
    /// Scaled like the residual.
    b_norm: f64,
}

impl Solve<'_> {
    /// The running residual drifts from the true one, so only the true one ends the solve or starts it again.
    fn run(mut self, b: &DynView, x: &mut DynViewMut, mut failure: Option<Failure>) -> Result<Report> {
        let (mut best, mut fruitless) = (None::<(DynArray, f64)>, 0);
        loop {
            let residual = self.begin(b, &x.view())?;
            let goal = (self.relative * self.b_norm).max(self.options.absolute * self.state.scale);
            if residual <= goal && residual.is_finite() {
                return Ok(self.report(residual));
            }
            if self.state.iterations == 0 && self.guess_is_too_large(residual)? {
                x.fill_zero()?;
                continue;
            }
            if !residual.is_finite() {
                failure = Some(Failure::NotFinite);
            } else if self.state.iterations >= self.state.limit {
                failure = failure.or(Some(Failure::IterationLimit));
            }
            let restarting = self.state.iterations > 0;
            if restarting || failure.is_some() {
                if best.as_ref().is_none_or(|&(_, lowest)| residual < lowest) {
                    best = Some((x.copy_to(self.plan.device())?, residual));
                } else {
                    fruitless += 1;
                }
            }
            if let Some(failure) = failure.or((fruitless == FRUITLESS_RESTARTS).then_some(Failure::Stalled)) {
                let (best, residual) = best.expect("an iterate was just kept");
                x.copy_from(&best)?;
                return Err(Error::Unsolved(Box::new(Unsolved {
                    failure,
                    report: self.report(residual),
                    best,
                })));
            }
            // A restart aims lower, to leave room for the drift. Far below the rounding error there is nothing to gain.
            let aim = if restarting { goal / 4.0 } else { goal };
            self.state.goal = aim.max(residual * self.epsilon.powf(1.5)).powi(2);
            failure = self.iterate(x)?;
        }
    }

    /// Whether the guess is so large that b is lost in its rounding, or that its residual overflowed. Zero is better.
    fn guess_is_too_large(&mut self, residual: f64) -> Result<bool> {
        if residual * self.epsilon <= self.b_norm || !self.b_norm.is_finite() {
            return Ok(false);
        }
        let image = self.steps.magnitude(&self.vectors.image.view())?;
        Ok(image.is_finite() && image > 0.0)
    }

    /// Starts the iteration from `x`, and returns its true residual.
    fn begin(&mut self, b: &DynView, x: &DynView) -> Result<f64> {
        self.plan.checked_product(Complex::ONE, x, Complex::ZERO, &mut self.vectors.image.view_mut())?;
        let [residual, rho, b_squared] = self.steps.begin(self.vectors, b, self.state.scale)?;
        let status = state::RUNNING;
        self.state = State { rho, residual, best_residual: residual, best_is_saved: 0, status, ..self.state };
        self.b_norm = b_squared.sqrt();
        Ok(residual.sqrt())
    }

    /// Iterates until the status changes, and leaves the best iterate in `x`.
    fn iterate(&mut self, x: &mut DynViewMut) -> Result<Option<Failure>> {
        while self.state.status == state::RUNNING {
            if self.options.cancel.as_ref().is_some_and(CancelToken::is_cancelled) {
                return Err(Error::Cancelled);
            }
            self.steps.iterate(self.vectors, x, &mut self.state)?;
            let report = self.report(self.state.residual.sqrt());
            (self.progress)(&report);
        }
        if self.state.best_is_saved != 0 {
            let shape = x.shape().to_vec();
            x.copy_from(&self.vectors.best.view().map_layout(|layout| layout.reshape(shape))?)?;
        }
        Ok(match self.state.status {
            state::NOT_POSITIVE => Some(Failure::NotPositiveDefinite),
            state::NOT_FINITE => Some(Failure::NotFinite),
            _ => None,
        })
    }

    fn report(&self, scaled_residual: f64) -> Report {
        Report {
            iterations: self.state.iterations as usize,
            residual: scaled_residual / self.state.scale,
            relative_residual: scaled_residual / self.b_norm,
        }
    }
}
