//! What is solved: a plan or a user's operator, perhaps with a preconditioner and observers of the user's own.

use std::fmt;

use kernsmith_array::{DynView, DynViewMut};

use crate::{Plan, Report, Result};

/// A linear map that a solve applies: in place of the matrix, or as the preconditioner, which stands for its inverse.
///
/// A closure with the same arguments is one.
pub trait Operator {
    /// Sets `y` to the image of `x`. What `y` held must not be read.
    ///
    /// Both are contiguous vectors of the size, type and device of `b`. Queue the work on the device's current stream;
    /// there is no need to wait for it. An error ends the solve, which returns it.
    fn apply(&mut self, x: &DynView, y: &mut DynViewMut) -> Result<()>;
}

impl<F: FnMut(&DynView, &mut DynViewMut) -> Result<()>> Operator for F {
    fn apply(&mut self, x: &DynView, y: &mut DynViewMut) -> Result<()> {
        self(x, y)
    }
}

pub(super) enum Map<'a> {
    Plan(&'a Plan),
    Operator(&'a mut dyn Operator),
}

type OnIterate<'a> = dyn FnMut(&DynView) -> Result<()> + 'a;

/// The left side of `A x = b`, for [`Solver::solve_system`](crate::Solver::solve_system).
#[must_use]
pub struct System<'a> {
    pub(super) map: Map<'a>,
    pub(super) shift: f64,
    pub(super) preconditioner: Option<&'a mut dyn Operator>,
    pub(super) on_progress: Option<&'a mut dyn FnMut(&Report)>,
    pub(super) on_iterate: Option<&'a mut OnIterate<'a>>,
}

impl<'a> System<'a> {
    /// `A` is a matrix.
    pub fn of_plan(plan: &'a Plan) -> Self {
        Self::of(Map::Plan(plan))
    }

    /// `A` is known only by its products, so the only preconditioner can be one of your own.
    pub fn of_operator(operator: &'a mut dyn Operator) -> Self {
        Self::of(Map::Operator(operator))
    }

    fn of(map: Map<'a>) -> Self {
        Self { map, shift: 0.0, preconditioner: None, on_progress: None, on_iterate: None }
    }

    /// Uses `inverse` in place of the options' preconditioner. It must be the same linear map at every call, and for
    /// conjugate gradients and MINRES, symmetric or Hermitian and definite.
    pub fn preconditioner(self, inverse: &'a mut dyn Operator) -> Self {
        Self { preconditioner: Some(inverse), ..self }
    }

    /// Calls `observer` on this thread at least every eight iterations.
    pub fn on_progress(self, observer: &'a mut dyn FnMut(&Report)) -> Self {
        Self { on_progress: Some(observer), ..self }
    }

    /// Calls `observer` with x after each iteration, or for GMRES at each restart. An error ends the solve.
    pub fn on_iterate(self, observer: &'a mut OnIterate<'a>) -> Self {
        Self { on_iterate: Some(observer), ..self }
    }

    /// Solves with `A - shift I`, as SciPy's `minres` can. The preconditioner stays that of `A`.
    #[doc(hidden)]
    pub fn shift(self, shift: f64) -> Self {
        Self { shift, ..self }
    }

    pub(super) fn plan(&self) -> Option<&'a Plan> {
        if let Map::Plan(plan) = self.map { Some(plan) } else { None }
    }
}

impl fmt::Debug for System<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("System").field("plan", &self.plan()).finish_non_exhaustive()
    }
}
