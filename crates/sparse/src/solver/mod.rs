//! Conjugate gradients: the workspace, and the decisions that the host takes between batches of iterations.

mod cpu;
mod gpu;
mod options;
mod state;

use std::fmt;
use std::sync::{Arc, Weak};

use bytemuck::Zeroable;
use kernsmith_array::{Array, DynArray, DynView, DynViewMut, Storage};
use kernsmith_runtime::{CancelToken, Complex};
use rayon::prelude::*;

pub use self::options::{Failure, Preconditioner, Report, SolveOptions, Unsolved};
use self::state::{State, Steps, Vectors};
use crate::memory::{Bytes, fits_in_memory};
use crate::plan::Stored;
use crate::{Error, Output, Plan, Result};

/// How often the iteration may start again from the true residual without lowering it.
const FRUITLESS_RESTARTS: usize = 3;

/// Conjugate gradients for a symmetric or Hermitian positive definite matrix.
///
/// A solver is a workspace of four vectors and the preconditioner. Keep one through a time loop: the vectors are
/// allocated only when the size, type or device changes, and the preconditioner is made again only after
/// [`Plan::replace_values`].
#[derive(Default)]
pub struct Solver {
    workspace: Option<Workspace>,
}

struct Workspace {
    vectors: Vectors,
    gpu: Option<gpu::Resources>,
    /// The values that the weights were made from, if there is a preconditioner.
    weighted: Weak<Bytes>,
}

impl Solver {
    /// A solver that has allocated nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Solves `A x = b` on the device's current stream, starting from the guess in `x`, and waits for the answer.
    ///
    /// Success means that the true residual meets the tolerance. If `b` is zero, so is `x`, at once. After
    /// [`Error::Unsolved`], `x` holds the best iterate.
    pub fn solve(
        &mut self,
        plan: &Plan,
        b: &DynArray<impl Storage>,
        x: &mut impl Output,
        options: &SolveOptions,
    ) -> Result<Report> {
        self.run(plan, &b.view(), &mut x.lend(), options, &mut |_| {})
    }

    /// Like [`solve`](Self::solve), and calls `progress` on this thread every few iterations.
    pub fn solve_with_progress(
        &mut self,
        plan: &Plan,
        b: &DynArray<impl Storage>,
        x: &mut impl Output,
        options: &SolveOptions,
        mut progress: impl FnMut(&Report),
    ) -> Result<Report> {
        self.run(plan, &b.view(), &mut x.lend(), options, &mut progress)
    }

    fn run(
        &mut self,
        plan: &Plan,
        b: &DynView,
        x: &mut DynViewMut,
        options: &SolveOptions,
        progress: &mut dyn FnMut(&Report),
    ) -> Result<Report> {
        check(plan, b, &x.view(), options)?;
        let kept = self.workspace.take().filter(|workspace| workspace.suits(plan));
        let workspace = self.workspace.insert(kept.map_or_else(|| Workspace::new(plan), Ok)?);
        let failure = workspace.precondition(plan, options.preconditioner)?;
        let steps: &mut dyn Steps = match (&plan.stored, &mut workspace.gpu) {
            (Stored::Gpu(product), Some(resources)) => &mut gpu::Steps::new(plan, product, resources)?,
            (Stored::Cpu(encoded), _) => &mut cpu::Steps { device: plan.device(), encoded },
            (Stored::Gpu(_), None) => unreachable!("the workspace suits the plan"),
        };
        let magnitude = steps.magnitude(b)?;
        if magnitude == 0.0 {
            x.fill_zero()?;
            return Ok(Report { iterations: 0, residual: 0.0, relative_residual: 0.0 });
        }
        let single = plan.matrix().dtype().align() == size_of::<f32>();
        let (reach, epsilon, usual) =
            if single { (120.0, f32::EPSILON.into(), 1e-5) } else { (1000.0, f64::EPSILON, 1e-8) };
        let relative = options.relative.unwrap_or(usual);
        let exponent = (magnitude / b.len() as f64).log2().clamp(-reach, reach);
        let limit = options.max_iterations.unwrap_or(10 * b.len()) as u64;
        let state = State { scale: 2f64.powi(-exponent as i32), limit, ..State::zeroed() };
        let vectors = &mut workspace.vectors;
        Solve { plan, steps, vectors, options, progress, state, epsilon, relative, b_norm: 0.0 }
            .run(b, x, failure)
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver").finish_non_exhaustive()
    }
}

fn check(plan: &Plan, b: &DynView, x: &DynView, options: &SolveOptions) -> Result<()> {
    let (operation, [rows, columns]) = ("solve", plan.matrix().shape());
    if rows != columns {
        return Err(Error::Invalid {
            operation,
            reason: format!("the matrix is {rows} x {columns}, not square"),
        });
    }
    if let Some(wrong) =
        options.relative.iter().chain([&options.absolute]).find(|it| !(0.0..f64::INFINITY).contains(it))
    {
        let reason = format!("a tolerance must be finite and not negative, but one is {wrong}");
        return Err(Error::Invalid { operation, reason });
    }
    plan.expected(operation).check(("b", b, rows), ("x", x, rows))
}

impl Workspace {
    fn new(plan: &Plan) -> Result<Self> {
        let (rows, size) = (plan.matrix().shape()[0], plan.matrix().dtype().size());
        // The offsets, b, x, the workspace, a best iterate, and the weights while they are made.
        let needed = rows * (7 * size + 3 * size_of::<f64>());
        if !plan.device().is_gpu() && !fits_in_memory(needed) {
            let reason = format!("there is no memory for the vectors of {rows} rows: {} GiB", needed >> 30);
            return Err(Error::Invalid { operation: "solve", reason });
        }
        let vector = || DynArray::zeros(plan.device(), plan.matrix().dtype(), plan.matrix().shape()[0]);
        let vectors = Vectors {
            residual: vector()?,
            direction: vector()?,
            image: vector()?,
            best: vector()?,
            weights: None,
        };
        let gpu = plan.device().takes_cuda_path().then(|| gpu::Resources::new(plan)).transpose()?;
        Ok(Self { vectors, gpu, weighted: Weak::new() })
    }

    fn suits(&self, plan: &Plan) -> bool {
        let (vector, matrix, device) = (&self.vectors.residual, plan.matrix(), plan.device());
        (vector.len(), vector.dtype(), vector.device().id(), self.gpu.is_some())
            == (matrix.shape()[0], matrix.dtype(), device.id(), device.takes_cuda_path())
    }

    /// Brings the weights up to date, unless the diagonal forbids it.
    fn precondition(&mut self, plan: &Plan, preconditioner: Preconditioner) -> Result<Option<Failure>> {
        let (matrix, device) = (plan.matrix(), plan.device());
        if preconditioner == Preconditioner::Jacobi && self.weighted.as_ptr() == Arc::as_ptr(&matrix.values) {
            return Ok(None);
        }
        (self.vectors.weights, self.weighted) = (None, Weak::new());
        if preconditioner == Preconditioner::None {
            return Ok(None);
        }
        let rows = (0..matrix.shape()[0]).into_par_iter();
        let diagonal: Vec<f64> = device.install(|| rows.map(|row| matrix.at(row, row).re).collect());
        if let Some(row) = diagonal.iter().position(|&value| value <= 0.0) {
            return Ok(Some(Failure::DiagonalNotPositive { row }));
        }
        // A constant diagonal changes no iterate, so it need not be read.
        if diagonal.iter().any(|&value| value != diagonal[0]) {
            let inverses = diagonal.into_iter().map(f64::recip);
            self.vectors.weights = Some(match matrix.dtype().align() == size_of::<f32>() {
                true => {
                    Array::from_slice(device, &inverses.map(|it| it as f32).collect::<Vec<_>>())?.into_dyn()
                }
                false => Array::from_slice(device, &inverses.collect::<Vec<_>>())?.into_dyn(),
            });
        }
        self.weighted = Arc::downgrade(&matrix.values);
        Ok(None)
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
            if self.state.iterations == 0 && self.drowns_b(residual)? {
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
    fn drowns_b(&mut self, residual: f64) -> Result<bool> {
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
