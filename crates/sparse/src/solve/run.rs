//! A solve under way, as a method sees it: products, the preconditioner, and the look after an iteration.

use kernsmith_runtime::CancelToken;

use super::SolveOptions;
use super::precondition::Inverse;
use super::system::{Map, System};
use super::vectors::Vector::{self, B, Best, Image, Kept, Ones, X};
use super::vectors::{Check, Space, Sum, Sums, state};
use crate::{Error, Failure, Report, Result};

/// The fewest iterations between two checks of the best iterate's true residual.
const BETWEEN_CHECKS: u64 = 100;
/// A residual this far above its lowest may leave rounding errors in x that hide later gains.
pub(super) const LARGE_RISE: f64 = 100.0;
/// With a true residual this far above the running one, further iterations gain nothing.
const LARGE_DRIFT: f64 = 10.0;
/// A share of the residual.
pub(super) const SLIGHT_GAIN: f64 = 0.01;
/// A factor on the magnitude of x.
const LARGE_GROWTH: f64 = 10.0;

/// Why a method stopped. The true residual then decides whether the system is solved.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// At the goal or the limit, by the running residual.
    Done,
    /// It may start again from the true residual. If that gains nothing, this is the cause.
    Retry(Failure),
    Fail(Failure),
}

/// The iterate with the lowest true residual so far.
#[derive(Clone, Copy)]
pub(super) struct Lowest {
    pub residual: f64,
    /// It is zero, and was not copied to [`Kept`].
    pub is_zero: bool,
    /// The residual and the magnitude of x from which on all gains have been slight.
    pub plateau: Option<(f64, f64)>,
}

/// Norms are scaled like the vectors.
pub(super) struct Run<'a, 's> {
    pub space: &'a mut Space,
    pub system: &'a mut System<'s>,
    pub inverse: Inverse<'a>,
    pub options: &'a SolveOptions,
    /// The precision of the element type.
    pub epsilon: f64,
    pub scale: f64,
    pub b_norm: f64,
    /// What is taken out of each element of b, so that a pure Neumann problem has a solution.
    pub mean: f64,
    pub iterations: u64,
    pub limit: u64,
    pub lowest: Lowest,
    /// The squared running residual of the iterate whose true one was computed last.
    pub checked: f64,
    /// The iteration at which that was.
    pub checked_at: u64,
    /// The squared running residual after the last gain that was more than slight, and its iteration.
    pub last_gain: (f64, u64),
    /// The most iterations of a cycle of GMRES.
    pub cycle: usize,
}

impl Run<'_, '_> {
    /// `y = A x`.
    pub fn multiply(&mut self, x: Vector, y: Vector) -> Result<()> {
        self.space.apply(x, y, |x, y| match &mut self.system.map {
            Map::Plan(plan) => plan.multiply(x, y),
            Map::Operator(operator) => operator.apply(&x.view(), &mut y.view_mut()),
        })?;
        let shift = self.system.shift;
        if shift == 0.0 { Ok(()) } else { self.space.update(y, 1.0, &[((-shift).into(), x)], None) }
    }

    /// `y = A x`, and the real part of `x* y`.
    pub fn multiply_and_dot(&mut self, x: Vector, y: Vector, into: Sum, check: Check) -> Result<()> {
        if let Some(plan) = self.system.plan().filter(|_| self.system.shift == 0.0)
            && self.space.product(plan, x, y, into, check)?
        {
            return Ok(());
        }
        self.multiply(x, y)?;
        self.space.real_dot(x, y, into, check)
    }

    /// Returns the vector that holds `M r`. It is `z`, or `r` itself if there is no preconditioner.
    pub fn precondition(&mut self, r: Vector, z: Vector) -> Result<Vector> {
        match (&mut self.system.preconditioner, &mut self.inverse) {
            (Some(own), _) => self.space.apply(r, z, |r, z| own.apply(&r.view(), &mut z.view_mut()))?,
            (None, Inverse::Diagonal(None)) => return Ok(r),
            (None, Inverse::Diagonal(Some(weights))) => self.space.weigh(weights, r, z)?,
            (None, Inverse::Amg(amg)) => {
                self.space.apply(r, z, |r, z| amg.apply(&r.view(), &mut z.view_mut()))?
            }
        }
        Ok(z)
    }

    /// Whether several iterations may be queued before the host looks, since it has nothing to do between them.
    pub fn may_queue(&self) -> bool {
        self.space.table.device.takes_cuda_path()
            && self.system.plan().is_some()
            && self.system.on_iterate.is_none()
    }

    /// Waits for the iterations that were queued, tells the observers, and says if the method must stop.
    ///
    /// It may overwrite [`Image`].
    pub fn look(&mut self) -> Result<Option<Ending>> {
        self.space.fetch()?;
        let now = *self.space.state();
        if std::mem::replace(&mut self.iterations, now.iterations) < now.iterations {
            self.show_iterate()?;
            self.show_progress(now.residual.sqrt());
        }
        match now.status {
            state::RUNNING => self.check_cancelled()?,
            state::NOT_DEFINITE => return Ok(Some(Ending::Fail(Failure::NotPositiveDefinite))),
            state::NOT_FINITE => return Ok(Some(Ending::Fail(Failure::NotFinite))),
            _ => return Ok(Some(Ending::Done)),
        }
        // The running residual can go on falling after rounding has spoilt x, so it alone must not pick the best.
        let is_due = now.iterations >= self.checked_at + BETWEEN_CHECKS.max(self.checked_at / 4)
            || now.residual > LARGE_RISE.powi(2) * now.best_residual;
        if !is_due || now.best_residual == self.checked {
            return Ok(None);
        }
        let best = if now.best_is_saved == 0 { X } else { Best };
        let residual = self.true_residual(best, Image)?;
        self.keep_if_lowest(best, residual)?;
        (self.checked, self.checked_at) = (now.best_residual, now.iterations);
        Ok((residual > LARGE_DRIFT * now.best_residual.sqrt()).then_some(Ending::Done))
    }

    /// Leaves `b - A x` in `into`, and waits for its norm.
    pub fn true_residual(&mut self, x: Vector, into: Vector) -> Result<f64> {
        self.multiply(x, into)?;
        let terms = [(self.scale.into(), B), ((-self.mean).into(), Ones)];
        let terms = &terms[..if self.mean == 0.0 { 1 } else { 2 }];
        self.space.update(into, -self.scale, terms, Some(Sums::squares(Sum::SPARE)))?;
        self.space.fetch()?;
        Ok(self.space.sum(Sum::SPARE).re.sqrt())
    }

    /// A slight gain does not pay for a far larger x, which has grown along a null vector and lost digits.
    pub fn keep_if_lowest(&mut self, x: Vector, residual: f64) -> Result<()> {
        if residual >= self.lowest.residual || residual.is_nan() {
            return Ok(());
        }
        let plateau = match self.lowest.plateau {
            _ if residual > 0.1 * self.b_norm || self.lowest.residual > 0.1 * self.b_norm => None,
            Some((start, size)) => (residual > (1.0 - SLIGHT_GAIN) * start).then_some((start, size)),
            None if residual > (1.0 - SLIGHT_GAIN) * self.lowest.residual => {
                Some((self.lowest.residual, self.magnitude(Kept)?))
            }
            None => None,
        };
        if let Some((_, size)) = plateau
            && self.magnitude(x)? > LARGE_GROWTH * size
        {
            return Ok(());
        }
        self.lowest = Lowest { residual, is_zero: false, plateau };
        self.space.copy(x, Kept)
    }

    /// Waits for the sum of the absolute values of the parts of `vector`.
    pub fn magnitude(&mut self, vector: Vector) -> Result<f64> {
        self.space.add_magnitudes(vector, Sum::SPARE)?;
        self.space.fetch()?;
        Ok(self.space.sum(Sum::SPARE).re)
    }

    /// Whether a residual that had fallen well has long stood still, as it does if b is out of a singular matrix's range.
    /// If the user has set a limit, that alone says how long to wait.
    pub fn has_stagnated(&mut self) -> bool {
        let best = self.space.state().best_residual;
        if best < (1.0 - SLIGHT_GAIN).powi(2) * self.last_gain.0 {
            self.last_gain = (best, self.iterations);
        }
        self.options.max_iterations.is_none()
            && best.sqrt() < 0.01 * self.b_norm
            && self.iterations > (10 * self.last_gain.1).max(self.last_gain.1 + 1000)
    }

    pub fn show_iterate(&mut self) -> Result<()> {
        let Some(observer) = &mut self.system.on_iterate else { return Ok(()) };
        observer(&self.space.table.handle(X)?.view())
    }

    pub fn show_progress(&mut self, residual: f64) {
        let report = self.report(residual);
        if let Some(observer) = &mut self.system.on_progress {
            observer(&report);
        }
    }

    pub fn check_cancelled(&self) -> Result<()> {
        let cancelled = self.options.cancel.as_ref().is_some_and(CancelToken::is_cancelled);
        if cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub fn report(&self, residual: f64) -> Report {
        Report {
            iterations: self.iterations as usize,
            residual: residual / self.scale,
            relative_residual: residual / self.b_norm,
        }
    }
}
