//! A screen's rows under any update: running them all here, or a few at a time for a cluster.

use kernsmith::attractors::{
    AnyScreen, Drug, Model, RowOutcome, Score, Screen, ScreenOptions, Stochastic, StochasticModel,
    StochasticSettings,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::outcome::Outcome;
use super::settings::{Runs, Settings, on_device_of};
use super::study::Pins;
use crate::error::Result;
use crate::long_call::{detached, interruptible};

/// As `kernsmith.attractors._screen_plan.Recipe`.
#[derive(FromPyObject)]
pub struct Recipe {
    only: Option<String>,
    pairs: bool,
    update: String,
    knock_outs: bool,
    drugs: Vec<(String, Pins)>,
    score: Option<Weights>,
    runs: Option<Runs>,
}

#[derive(FromPyObject)]
enum Weights {
    Sum(String),
    Named(Vec<(String, f64)>),
}

enum Update {
    Synchronous,
    Asynchronous,
    Stochastic(Box<(StochasticModel, StochasticSettings)>),
}

#[pyclass(frozen, module = "kernsmith._core")]
pub struct ScreenPlan {
    model: Model,
    screen: Screen,
    update: Update,
}

impl ScreenPlan {
    /// `options` has the study's conditions and readout.
    pub(super) fn new(
        model: &Model,
        rated: Option<&StochasticModel>,
        options: ScreenOptions,
        recipe: Recipe,
    ) -> Result<Self> {
        let drug = |(name, pins): (String, Pins)| {
            pins.into_iter().fold(Drug::new(name), |drug, (target, level)| drug.target(target, level))
        };
        let drugs = recipe.drugs.into_iter().map(drug);
        let mut options = options.pairs(recipe.pairs).knock_outs(recipe.knock_outs).drugs(drugs);
        if let Some(list) = recipe.only {
            options = options.only(model.names_in(&list)?);
        }
        if let Some(weights) = recipe.score {
            options = options.score(match weights {
                Weights::Sum(text) => Score::parse(model, &text),
                Weights::Named(weights) => Score::new(model, weights),
            }?);
        }
        if let Some((rated, runs)) = rated.zip(recipe.runs) {
            let update = Update::Stochastic(Box::new((rated.clone(), runs.settings()?)));
            return Ok(Self { model: model.clone(), screen: Screen::of_stochastic(rated, options)?, update });
        }
        let update = if recipe.update == "asynchronous" { Update::Asynchronous } else { Update::Synchronous };
        Ok(Self { model: model.clone(), screen: Screen::new(model, options)?, update })
    }
}

#[pymethods]
impl ScreenPlan {
    #[getter]
    fn rows(&self) -> usize {
        self.screen.row_count()
    }

    #[getter]
    fn readout(&self) -> Vec<&str> {
        self.screen.readout().variables().iter().map(|variable| variable.name()).collect()
    }

    /// The runs of each row of a stochastic screen.
    fn runs(&self) -> Result<Option<u64>> {
        let Update::Stochastic(simulation) = &self.update else { return Ok(None) };
        Ok(Some(Stochastic::new(&simulation.0).settings(&simulation.1).planned_runs()?))
    }

    fn run(&self, settings: Settings, progress: &Bound<'_, PyAny>) -> Result<Outcome> {
        interruptible(progress.py(), Some(progress), |call| {
            let (screen, settings, rows) = (&self.screen, settings.open()?, self.rows());
            let report =
                |done| call.report(done as u64, rows as u64, format!("screen: {done} of {rows} rows"));
            let result = match &self.update {
                Update::Stochastic(simulation) => {
                    let settings = on_device_of(&settings, &simulation.1);
                    AnyScreen::Shares(screen.run_stochastic(
                        &simulation.0,
                        |it| it.settings(&settings).cancel_token(call.token()),
                        report,
                    )?)
                }
                Update::Synchronous => screen.search(false, &settings, call.token(), report)?,
                Update::Asynchronous => screen.search(true, &settings, call.token(), report)?,
            };
            Ok(Outcome::of_screen(&self.model, result))
        })
    }

    fn run_rows(
        &self,
        rows: Vec<usize>,
        settings: Settings,
        progress: &Bound<'_, PyAny>,
    ) -> Result<Vec<Vec<u8>>> {
        interruptible(progress.py(), Some(progress), |call| {
            let (screen, settings) = (&self.screen, settings.open()?);
            let outcomes: Result<Vec<_>, _> = match &self.update {
                Update::Stochastic(simulation) => {
                    let settings = on_device_of(&settings, &simulation.1);
                    let report = |done| call.report(done as u64, rows.len() as u64, "");
                    screen.run_stochastic_rows(
                        &simulation.0,
                        &rows,
                        |it| it.settings(&settings).cancel_token(call.token()),
                        report,
                    )
                }
                Update::Synchronous => rows
                    .iter()
                    .map(|&row| screen.run_row(row, |it| it.settings(&settings).cancel_token(call.token())))
                    .collect(),
                Update::Asynchronous => rows
                    .iter()
                    .map(|&row| {
                        screen
                            .run_asynchronous_row(row, |it| it.settings(&settings).cancel_token(call.token()))
                    })
                    .collect(),
            };
            Ok(outcomes?.iter().map(RowOutcome::to_bytes).collect())
        })
    }

    /// The row's number and whether it is exact, unless it has to be run again.
    fn row_of(&self, outcome: &[u8]) -> Result<Option<(usize, bool)>> {
        let row = RowOutcome::from_bytes(outcome)?;
        Ok((!row.lacks_means()).then(|| (row.index(), row.is_exact())))
    }

    fn assemble(&self, py: Python<'_>, outcomes: Vec<PyBackedBytes>) -> Result<Outcome> {
        detached(py, || {
            let outcomes = outcomes.iter().map(|bytes| RowOutcome::from_bytes(bytes));
            let outcomes = outcomes.collect::<Result<Vec<_>, _>>()?;
            let result = match self.update {
                Update::Asynchronous => AnyScreen::Asynchronous(self.screen.assemble_asynchronous(outcomes)?),
                _ => AnyScreen::Shares(self.screen.assemble(outcomes)?),
            };
            Ok(Outcome::of_screen(&self.model, result))
        })
    }

    fn restore_asynchronous(&self, bytes: &[u8]) -> Result<Outcome> {
        Ok(Outcome::of_screen(&self.model, AnyScreen::Asynchronous(self.screen.restore_asynchronous(bytes)?)))
    }
}
