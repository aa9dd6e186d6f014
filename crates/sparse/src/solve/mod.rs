//! Solving linear systems: the solver that users hold, and the checks that come before any method.

mod bicgstab;
mod cg;
mod choice;
mod gmres;
mod minres;
mod options;
mod precondition;
mod restart;
mod run;
mod system;
mod vectors;

use std::fmt;

use kernsmith_array::{DynArray, DynView, DynViewMut, Storage};

use self::choice::Traits;
pub use self::choice::{Choice, Method};
pub use self::options::SolveOptions;
use self::precondition::Kept;
pub use self::precondition::{AmgOptions, Multigrid, MultigridLevel, Preconditioner};
pub use self::system::{Operator, System};
use self::vectors::{Space, Vector};
use crate::matrix::scalar::DTYPES;
use crate::product::Expected;
use crate::{Error, Output, Plan, Report, Result, Unsolved};

/// Solves sparse systems by conjugate gradients, or by another [`Method`].
///
/// A solver holds the method's vectors and the preconditioner. Keep one through a time loop: the vectors are
/// allocated only when the size, type or device changes, and the preconditioner is made again only after
/// [`Plan::replace_values`].
#[derive(Default)]
pub struct Solver {
    space: Option<Space>,
    preconditioners: Kept,
    traits: Option<Traits>,
    choice: Option<Choice>,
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
        self.solve_system(System::of_plan(plan), b, x, options)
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
        self.solve_system(System::of_plan(plan).on_progress(&mut progress), b, x, options)
    }

    /// Like [`solve`](Self::solve), with an operator, a preconditioner or observers of your own.
    pub fn solve_system(
        &mut self,
        mut system: System,
        b: &DynArray<impl Storage>,
        x: &mut impl Output,
        options: &SolveOptions,
    ) -> Result<Report> {
        self.run(&mut system, &b.view(), &mut x.as_view_mut(), options)
    }

    /// The method and the preconditioner of the last solve, and the reason for them.
    pub fn choice(&self) -> Option<&Choice> {
        self.choice.as_ref()
    }

    /// The levels of the last solve's multigrid, if that was its preconditioner and could be set up.
    pub fn multigrid(&self) -> Option<&Multigrid> {
        self.preconditioners
            .multigrid()
            .filter(|_| self.choice().is_some_and(|it| it.preconditioner == Some(Preconditioner::Amg)))
    }

    fn run(
        &mut self,
        system: &mut System,
        b: &DynView,
        x: &mut DynViewMut,
        options: &SolveOptions,
    ) -> Result<Report> {
        self.choice = None;
        check(system, b, &x.view(), options)?;
        let (device, dtype, rows) = (system.plan().map_or(b.device(), Plan::device), b.dtype(), b.len());
        if kernsmith_runtime::internal::is_capturing(device) {
            let reason = "its steps depend on its results".into();
            return Err(Error::Invalid { operation: "record a sparse solve in a graph", reason });
        }
        // It is out of the solver while it has b and x, so that a panic in a user's operator drops it.
        let kept = self.space.take().filter(|space| space.suits(device, dtype, rows));
        let mut space = kept.map_or_else(|| Space::new(device, dtype, rows), Ok)?;
        // SAFETY: both have passed the checks, and are borrowed until they are given back.
        unsafe { space.table.borrow(b, x) }?;
        let outcome = self.try_methods(&mut space, system, x.shape(), options);
        space.table.give_back();
        self.space = Some(space);
        outcome
    }

    fn try_methods(
        &mut self,
        space: &mut Space,
        system: &mut System,
        shape: &[usize],
        options: &SolveOptions,
    ) -> Result<Report> {
        let choice = self.choice.insert(Choice::new(system, options, &mut self.traits)?);
        let mut iterations = 0;
        loop {
            let inverse =
                self.preconditioners.prepare(choice.preconditioner, system.plan(), choice.method, options)?;
            let (report, failure) =
                restart::solve(space, system, (choice.method, inverse), options, iterations)?;
            let Some(failure) = failure else { return Ok(report) };
            let may_go_on = |next: &Choice| {
                options.method == Method::Auto
                    && report.iterations < options.limit_for(next.method, space.table.rows)
            };
            let Some(next) = choice.after(failure).filter(may_go_on) else {
                let best = space.table.handle(Vector::X)?.copy_to(&space.table.device)?;
                return Err(Error::Unsolved(Box::new(Unsolved {
                    failure,
                    report,
                    best: best.reshape(shape)?,
                })));
            };
            (*choice, iterations) = (next, report.iterations);
        }
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver").finish_non_exhaustive()
    }
}

fn check(system: &System, b: &DynView, x: &DynView, options: &SolveOptions) -> Result<()> {
    let (operation, dtype) = ("solve", b.dtype());
    let (expected, [rows, columns]) = match system.plan() {
        Some(plan) => (plan.expected(operation), plan.shape()),
        None => {
            (Expected { operation, device: b.device(), dtype }, [b.shape().first().copied().unwrap_or(1); 2])
        }
    };
    let mut tolerances = options.relative.iter().chain([&options.absolute]);
    let reason = if rows != columns {
        format!("the matrix is {rows} x {columns}, not square")
    } else if let Some(wrong) = tolerances.find(|it| !(0.0..f64::INFINITY).contains(*it)) {
        format!("a tolerance must be finite and not negative, but one is {wrong}")
    } else if options.restart == Some(0) {
        "GMRES needs at least one iteration between restarts".into()
    } else if !DTYPES.contains(&expected.dtype) {
        format!("b must hold f32, f64 or complex numbers, but it holds {dtype}")
    } else if rows > i32::MAX as usize {
        format!("b has {rows} elements, and the most is {}", i32::MAX)
    } else {
        return expected.check(("b", b, rows), ("x", x, rows));
    };
    Err(Error::Invalid { operation, reason })
}
