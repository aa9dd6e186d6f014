//! Solving linear systems: the solver that users hold, and the checks that come before any method.

mod cg;
mod options;
mod precondition;

use std::fmt;

use kernsmith_array::{DynArray, DynView, DynViewMut, Storage};

pub use self::options::SolveOptions;
pub use self::precondition::Preconditioner;
use crate::{Error, Output, Plan, Report, Result};

/// Conjugate gradients for a symmetric or Hermitian positive definite matrix.
///
/// A solver is a workspace of four vectors and the preconditioner. Keep one through a time loop: the vectors are
/// allocated only when the size, type or device changes, and the preconditioner is made again only after
/// [`Plan::replace_values`].
#[derive(Default)]
pub struct Solver {
    workspace: Option<cg::Workspace>,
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
        self.run(plan, &b.view(), &mut x.as_view_mut(), options, &mut |_| {})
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
        self.run(plan, &b.view(), &mut x.as_view_mut(), options, &mut progress)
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
        if kernsmith_runtime::internal::is_capturing(plan.device()) {
            let reason = "its steps depend on its results".into();
            return Err(crate::Error::Invalid { operation: "record a sparse solve in a graph", reason });
        }
        let kept = self.workspace.take().filter(|workspace| workspace.suits(plan));
        let workspace = self.workspace.insert(kept.map_or_else(|| cg::Workspace::new(plan), Ok)?);
        workspace.solve(plan, b, x, options, progress)
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver").finish_non_exhaustive()
    }
}

fn check(plan: &Plan, b: &DynView, x: &DynView, options: &SolveOptions) -> Result<()> {
    let (operation, [rows, columns]) = ("solve", plan.shape());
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
