//! A screen's rows: running them all here, or one at a time for a cluster.

use kernsmith::attractors::{Model, RowOutcome, Screen};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::outcome::Outcome;
use super::settings::Settings;
use super::study::silently;
use crate::error::Result;
use crate::long_call::{CallStatus, detached, interruptible};

#[pyclass(frozen, module = "kernsmith._core")]
pub struct ScreenPlan {
    pub(super) model: Model,
    pub(super) screen: Screen,
}

impl ScreenPlan {
    fn report(&self, call: &CallStatus, done: usize) {
        call.report(done as u64, self.rows() as u64, format!("screen: {done} of {} rows", self.rows()));
    }
}

#[pymethods]
impl ScreenPlan {
    #[getter]
    fn rows(&self) -> usize {
        self.screen.row_count()
    }

    fn run(&self, settings: Settings, progress: &Bound<'_, PyAny>) -> Result<Outcome> {
        interruptible(progress.py(), Some(progress), |call| {
            let (settings, report) = (settings.open()?, |done| self.report(call, done));
            Ok(Outcome::of_screen(
                &self.model,
                self.screen.run(|search| search.settings(&settings).cancel_token(call.token()), report)?,
            ))
        })
    }

    fn run_asynchronous(&self, settings: Settings, progress: &Bound<'_, PyAny>) -> Result<Outcome> {
        interruptible(progress.py(), Some(progress), |call| {
            let result = self.screen.run_asynchronous(
                settings.open()?.threads()?,
                |analysis| analysis.limits(None, settings.time_limit()).cancel_token(call.token()),
                |done| self.report(call, done),
            );
            Ok(Outcome::of_asynchronous_screen(&self.model, result?))
        })
    }

    fn restore_asynchronous(&self, bytes: &[u8]) -> Result<Outcome> {
        Ok(Outcome::of_asynchronous_screen(&self.model, self.screen.restore_asynchronous(bytes)?))
    }

    fn run_row(&self, py: Python<'_>, row: usize, settings: Settings) -> Result<Vec<u8>> {
        silently(py, |call| {
            let settings = settings.open()?;
            Ok(self
                .screen
                .run_row(row, |search| search.settings(&settings).cancel_token(call.token()))?
                .to_bytes())
        })
    }

    /// The row's number, and whether it is exact.
    fn row_of(&self, outcome: &[u8]) -> Result<(usize, bool)> {
        Ok(RowOutcome::from_bytes(outcome).map(|row| (row.index(), row.is_exact()))?)
    }

    fn assemble(&self, py: Python<'_>, outcomes: Vec<PyBackedBytes>) -> Result<Outcome> {
        detached(py, || {
            let outcomes = outcomes.iter().map(|bytes| RowOutcome::from_bytes(bytes));
            let result = self.screen.assemble(outcomes.collect::<Result<Vec<_>, _>>()?)?;
            Ok(Outcome::of_screen(&self.model, result))
        })
    }
}
