//! A model with its conditions and readout: searching it whole, or in the pieces that a cluster runs.

use std::path::PathBuf;

use kernsmith::attractors::{
    Condition, Error, Landscape, Model, Part, ReadOptions, Readout, Screen, ScreenOptions, Search, Shard,
    Simulation, Stepwise, Survey,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBool;

use super::outcome::Outcome;
use super::screen::ScreenPlan;
use super::settings::Settings;
use crate::error::Result;
use crate::long_call::{Job, detached, interruptible};

type Pins = Vec<(String, u32)>;

/// As `kernsmith.attractors._study.Definition`.
#[derive(FromPyObject)]
struct Definition {
    name: String,
    text: PyBackedBytes,
    levels: Option<u32>,
    fix: Pins,
    stepwise: Option<String>,
    conditions: Vec<(String, Pins)>,
    readout: Option<String>,
}

#[pyclass(frozen, module = "kernsmith._core")]
pub struct Study {
    model: Model,
    conditions: Vec<Condition>,
    readout: Option<Readout>,
}

#[pymethods]
impl Study {
    #[new]
    fn new(py: Python<'_>, definition: Definition) -> Result<Self> {
        let Definition { name, text, levels, fix, stepwise, conditions, readout } = definition;
        detached(py, || {
            let options = levels.into_iter().fold(ReadOptions::new(), ReadOptions::levels);
            let mut model = options.parse_named(&name, &text)?;
            if let Some(list) = stepwise {
                model.set_stepwise(&match Stepwise::from(list.as_str()) {
                    Stepwise::Only(_) => Stepwise::Only(model.names_in(&list)?),
                    all_or_none => all_or_none,
                })?;
            }
            let model = condition("fix", fix).apply(&model)?;
            let conditions: Vec<_> =
                conditions.into_iter().map(|(name, pins)| condition(&name, pins)).collect();
            conditions.iter().try_for_each(|condition| condition.apply(&model).map(drop))?;
            let readout = readout.map(|list| Readout::new(&model, model.names_in(&list)?)).transpose()?;
            Ok(Self { model, conditions, readout })
        })
    }

    #[getter]
    fn variable_count(&self) -> usize {
        self.model.variables().len()
    }

    fn read_conditions(&self, file: PathBuf) -> Result<Vec<(String, Pins)>> {
        let pins = |one: &Condition| one.levels().map(|(name, level)| (name.to_owned(), level)).collect();
        Ok(Condition::read_all(&self.model, file)?
            .iter()
            .map(|one| (one.name().to_owned(), pins(one)))
            .collect())
    }

    fn find(
        &self,
        settings: Settings,
        checkpoint: Option<PathBuf>,
        progress: &Bound<'_, PyAny>,
    ) -> Result<Outcome> {
        interruptible(progress.py(), Some(progress), |job| {
            let searcher = settings.open(job)?;
            self.survey(|model| {
                checkpoint.iter().fold(searcher.metered(Search::new(model)), Search::checkpoint).run()
            })
        })
    }

    /// The landscape under one condition.
    fn search(&self, condition: usize, settings: Settings, progress: &Bound<'_, PyAny>) -> Result<Vec<u8>> {
        interruptible(progress.py(), Some(progress), |job| {
            let landscape = settings.open(job)?.metered(Search::new(&self.under(condition)?)).run()?;
            Ok(landscape.to_bytes())
        })
    }

    /// With `or_never`, a model that cannot be swept takes for ever, and is no error.
    fn sweep_time(
        &self,
        py: Python<'_>,
        condition: usize,
        settings: Settings,
        or_never: bool,
    ) -> Result<f64> {
        silently(py, |job| {
            match settings.open(job)?.configure(Search::new(&self.under(condition)?)).sweep_time() {
                Err(Error::TooLarge { .. }) if or_never => Ok(f64::INFINITY),
                time => Ok(time?.as_secs_f64()),
            }
        })
    }

    fn sweep(
        &self,
        condition: usize,
        settings: Settings,
        shard: (u64, u64),
        progress: &Bound<'_, PyAny>,
    ) -> Result<Vec<u8>> {
        interruptible(progress.py(), Some(progress), |job| {
            let (model, shard) = (self.under(condition)?, Shard::new(shard.0, shard.1)?);
            Ok(settings.open(job)?.metered(Search::new(&model)).run_shard(shard)?.to_bytes())
        })
    }

    fn write_shard(
        &self,
        settings: Settings,
        shard: (u64, u64),
        out: PathBuf,
        checkpoint: Option<PathBuf>,
        progress: &Bound<'_, PyAny>,
    ) -> Result<()> {
        interruptible(progress.py(), Some(progress), |job| {
            let search = settings.open(job)?.metered(Search::new(&self.model));
            let search = checkpoint.iter().fold(search, Search::checkpoint);
            Ok(search.run_shard(Shard::new(shard.0, shard.1)?)?.write(out)?)
        })
    }

    /// The landscape of these parts, which are read one at a time.
    fn merge(&self, py: Python<'_>, condition: usize, files: Vec<PathBuf>) -> Result<Vec<u8>> {
        silently(py, |job| {
            let files = files.iter().take_while(|_| !job.token().is_cancelled());
            Ok(Part::merge_files(files, Some(&self.under(condition)?))?.to_bytes())
        })
    }

    /// The outcome of one landscape for each condition.
    fn collect(&self, py: Python<'_>, landscapes: Vec<PyBackedBytes>) -> Result<Outcome> {
        let mut landscapes = landscapes.iter();
        detached(py, || self.survey(|_| Landscape::from_bytes(landscapes.next().map_or(&[], |bytes| bytes))))
    }

    fn screen(&self, py: Python<'_>, only: Option<String>, pairs: bool) -> Result<ScreenPlan> {
        detached(py, || {
            let options = ScreenOptions::new().pairs(pairs).conditions(self.conditions.clone());
            let options = self.readout.clone().into_iter().fold(options, ScreenOptions::readout);
            let only = only.map(|list| self.model.names_in(&list)).transpose()?;
            let screen = Screen::new(&self.model, only.into_iter().fold(options, ScreenOptions::only))?;
            Ok(ScreenPlan { model: self.model.clone(), screen })
        })
    }

    fn simulate(&self, py: Python<'_>, start: &str, steps: Option<usize>) -> Result<Outcome> {
        silently(py, |job| {
            let simulation =
                Simulation::new(&self.model, self.model.parse_state(start)?).cancel_token(job.token());
            Ok(Outcome::of_trajectory(
                &self.model,
                steps.into_iter().fold(simulation, Simulation::steps).run()?,
            ))
        })
    }
}

impl Study {
    /// The model under a condition, or as it is if there are none.
    fn under(&self, condition: usize) -> Result<Model> {
        Ok(self
            .conditions
            .get(condition)
            .map_or_else(|| Ok(self.model.clone()), |it| it.apply(&self.model))?)
    }

    fn survey(&self, search: impl FnMut(&Model) -> Result<Landscape, Error>) -> Result<Outcome> {
        let survey = Survey::run(&self.model, &self.conditions, self.readout.clone(), search)?;
        Ok(Outcome::of_survey(&self.model, survey))
    }
}

fn condition(name: &str, pins: Pins) -> Condition {
    pins.into_iter().fold(Condition::new(name), |condition, (name, level)| condition.fix(name, level))
}

/// Runs work that Ctrl-C stops, and that shows no progress of its own.
pub fn silently<T: Send>(py: Python<'_>, work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
    interruptible(py, Some(PyBool::new(py, false).as_any()), work)
}
