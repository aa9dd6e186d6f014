//! Solves on the arrays of any library, with a matrix or with functions of the user's.

use kernsmith::sparse::{
    self, AmgOptions, Error, Failure as Cause, Plan, Report, SolveOptions, Solver, System,
};
use kernsmith::{CancelToken, DType, DynArray, DynView};
use pyo3::prelude::*;
use serde_json::{Value, json};

use super::entries::elements;
use super::functions::{Caller, Function};
use super::operator::{Form, SparseOperator};
use super::vectors::{converted_on_host, moved_to, on_device, promoted};
use crate::array::alias;
use crate::error::{Failure, Result};
use crate::long_call::interruptible;
use crate::{exchange, stream};

/// The options of `kernsmith.sparse.AMG`. They are made once, so a solver sees at once that they are the same again.
#[pyclass(frozen, module = "kernsmith._core")]
pub struct MultigridOptions(AmgOptions);

#[pymethods]
impl MultigridOptions {
    /// `values` is a flat array of float64, with `columns` in each row.
    #[new]
    fn new(are_coordinates: bool, columns: usize, values: &Bound<'_, PyAny>) -> Result<Self> {
        let given = if are_coordinates { AmgOptions::coordinates } else { AmgOptions::near_null_space };
        Ok(Self(given(AmgOptions::new(), columns, elements(&exchange::import(values)?.array)?)))
    }
}

/// What `kernsmith.sparse._solve.run` asks for. What is `None` keeps the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    /// There is either this or the operator.
    matrix: Option<(Py<SparseOperator>, Form)>,
    /// Whether the matrix was made for this solve alone.
    is_temporary: bool,
    operator: Option<Function>,
    /// The operator's element type, if it states one.
    dtype: Option<String>,
    method: String,
    preconditioner: Option<String>,
    multigrid: Option<Py<MultigridOptions>>,
    inverse: Option<Function>,
    rtol: Option<f64>,
    atol: Option<f64>,
    maxiter: Option<usize>,
    restart: Option<usize>,
    maxiter_counts_restarts: bool,
    shift: f64,
    on_iterate: Option<Py<PyAny>>,
    on_residual: Option<Py<PyAny>>,
}

/// The solution or the best iterate, its residual and relative residual, and the rest as JSON.
#[pyfunction]
pub fn sparse_solve<'py>(
    request: Request,
    b: &Bound<'py, PyAny>,
    guess: Option<&Bound<'py, PyAny>>,
    progress: &Bound<'py, PyAny>,
) -> Result<(Bound<'py, PyAny>, (f64, f64), String)> {
    if stream::is_recording() {
        return Err(Failure::input(
            "a graph cannot record a sparse solve, whose steps depend on its results",
        ));
    }
    let (py, b, guess) = (b.py(), exchange::import(b)?, guess.map(exchange::import).transpose()?);
    let matrix = request.matrix.as_ref().map(|(matrix, form)| (matrix.get(), *form));
    let stated = request.dtype.as_deref().map(str::parse::<DType>).transpose()?;
    let of_matrix = matrix.map(|it| it.0.dtype).or(stated);
    let dtype = promoted(guess.iter().chain([&b]).map(|it| it.array.dtype()).chain(of_matrix));
    let target = converted_on_host(py, alias(&b.array), dtype)?;
    let start = guess.as_ref().map(|it| converted_on_host(py, alias(&it.array), dtype)).transpose()?;
    let (home, rows) = (b.array.device(), b.array.len());
    let device = matrix.map_or(home, |it| it.0.device_for(&b.array));
    let stream = exchange::stream_for(device, [&b].into_iter().chain(&guess));
    let options = request.options(rows)?;

    // Runs on the solve's stream, and gives `work` the plan if there is one.
    let solve = |work: &mut Work| -> Result<_> {
        let target = on_device(target, dtype, device)?;
        let mut x = match start {
            Some(start) => on_device(start, dtype, device)?.copy_to(device)?,
            None => DynArray::zeros(device, dtype, rows)?,
        };
        let mut solver = matrix.map(|it| std::mem::take(&mut *it.0.solver())).unwrap_or_default();
        let outcome = match matrix {
            None => work(&mut solver, None, &target, &mut x),
            // A function may use the matrix too, so its plans must not stay locked.
            Some((matrix, form)) if request.calls_python() => {
                matrix.with_shared_plan(device, dtype, form, |plan| {
                    Ok(work(&mut solver, Some(plan), &target, &mut x))
                })?
            }
            Some((matrix, form)) => matrix
                .with_plan(device, dtype, form, |plan| Ok(work(&mut solver, Some(plan), &target, &mut x)))?,
        };
        let (how, length) = (json!({"choice": solver.choice(), "multigrid": solver.multigrid()}), x.len());
        if let Some((matrix, _)) = matrix {
            *matrix.solver() = solver;
        }
        Ok((moved_to(x.reshape(length)?, home)?, outcome, how))
    };
    let (x, outcome, how) = if request.calls_python() {
        let meter = py.import("kernsmith._progress")?.call_method1("Meter", (progress,))?.unbind();
        let found = exchange::run(py, &stream, || {
            let caller = Caller::new(b.library, home);
            let found = solve(&mut |solver, plan, b, x| {
                request.solve_calling(&caller, &meter, (solver, plan, b, x), &options)
            });
            caller.finish().and(found)
        });
        meter.call_method0(py, "close")?;
        found?
    } else {
        interruptible(py, Some(progress), |call| {
            let options = options.clone().cancel_token(call.token());
            let mut report = |now: &Report| call.report(now.iterations as u64, 0, status(now));
            stream.scope(|| {
                solve(&mut |solver, plan, b, x| {
                    let system =
                        System::of_plan(plan.expect("an operator is a function")).shift(request.shift);
                    solver.solve_system(system.on_progress(&mut report), b, x, &options)
                })
            })
        })?
    };
    let (report, text) = described(outcome, how, options.restart_for(rows))?;
    Ok((exchange::export(py, x, b.library)?, (report.residual, report.relative_residual), text))
}

type Work<'a> =
    dyn FnMut(&mut Solver, Option<&Plan>, &DynArray, &mut DynArray) -> sparse::Result<Report> + 'a;

impl Request {
    fn calls_python(&self) -> bool {
        self.operator.is_some()
            || self.inverse.is_some()
            || self.on_iterate.is_some()
            || self.on_residual.is_some()
    }

    fn options(&self, rows: usize) -> Result<SolveOptions> {
        let mut options = SolveOptions::new().method(self.method.parse()?).final_values(self.is_temporary);
        if let Some(name) = &self.preconditioner {
            options = options.preconditioner(name.parse()?);
        }
        if let Some(given) = &self.multigrid {
            options = options.amg(given.get().0.clone());
        }
        if let Some(tolerance) = self.rtol {
            options = options.relative_tolerance(tolerance);
        }
        if let Some(tolerance) = self.atol {
            options = options.absolute_tolerance(tolerance);
        }
        if let Some(iterations) = self.restart {
            options = options.restart(iterations);
        }
        if let Some(limit) = self.maxiter {
            let unit = if self.maxiter_counts_restarts { options.restart_for(rows) } else { 1 };
            options = options.max_iterations(limit.saturating_mul(unit));
        }
        Ok(options)
    }

    /// Solves on this thread, which then has to look for Ctrl-C and update the `meter` itself.
    fn solve_calling(
        &self,
        caller: &Caller,
        meter: &Py<PyAny>,
        (solver, plan, b, x): (&mut Solver, Option<&Plan>, &DynArray, &mut DynArray),
        options: &SolveOptions,
    ) -> sparse::Result<Report> {
        let token = CancelToken::new();
        let mut report = |now: &Report| {
            let shown = caller.call(|py| {
                py.check_signals()?;
                meter.call_method1(py, "update", (now.iterations, 0, status(now)))?;
                self.on_residual.as_ref().map(|it| it.call1(py, (now.relative_residual,))).transpose()?;
                Ok(())
            });
            if shown.is_err() {
                token.cancel();
            }
        };
        let mut operator = self.operator.as_ref().map(|it| caller.operator("A", it));
        let mut inverse = self.inverse.as_ref().map(|it| caller.operator("M", it));
        let mut observer = self.on_iterate.as_ref().map(|it| |x: &DynView| caller.show(it, x));
        let mut system = match &mut operator {
            Some(operator) => System::of_operator(operator),
            None => System::of_plan(plan.expect("there is a matrix or an operator")),
        };
        if let Some(inverse) = &mut inverse {
            system = system.preconditioner(inverse);
        }
        if let Some(observer) = &mut observer {
            system = system.on_iterate(observer);
        }
        let system = system.shift(self.shift).on_progress(&mut report);
        solver.solve_system(system, b, x, &options.clone().cancel_token(&token))
    }
}

fn status(now: &Report) -> String {
    format!("relative residual {:.1e}", now.relative_residual)
}

fn described(
    outcome: sparse::Result<Report>,
    mut document: Value,
    restart: usize,
) -> Result<(Report, String)> {
    let (report, unsolved) = match outcome {
        Ok(report) => (report, None),
        Err(Error::Unsolved(unsolved)) => (unsolved.report, Some(unsolved)),
        Err(error) => return Err(error.into()),
    };
    let ending = unsolved.as_ref().map(|it| match it.failure {
        Cause::IterationLimit => "limit",
        Cause::Stalled => "rounding",
        Cause::Stagnated | Cause::Diverged | Cause::Singular => "stall",
        _ => "breakdown",
    });
    document["failure"] = unsolved.map(|it| it.to_string()).into();
    document["ending"] = ending.into();
    document["iterations"] = report.iterations.into();
    document["restart"] = restart.into();
    Ok((report, document.to_string()))
}
