//! A model with its conditions and readout: searching it whole, or in the pieces that a cluster runs.

use std::path::{Path, PathBuf};

use kernsmith::attractors::{
    AnySurvey, Condition, Drug, EachCondition, Error, Landscape, Model, Part, PhenotypeSampler, ReadOptions,
    Readout, ScreenOptions, Search, SearchSettings, Shard, Simulation, Stage, Stochastic, StochasticModel,
    Survey, TimeCourse,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBool;

use super::listings::Source;
use super::outcome::Outcome;
use super::progress::follow;
use super::screen::{Recipe, ScreenPlan};
use super::settings::{Runs, Settings, on_device_of};
use crate::error::{Failure, Result};
use crate::long_call::{CallStatus, detached, interruptible};

pub type Pins = Vec<(String, u32)>;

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
    configs: Option<Vec<(String, PyBackedBytes)>>,
}

#[derive(FromPyObject)]
enum Start {
    Text(String),
    Named(Pins),
    Levels(Vec<u32>),
}

#[pyclass(frozen, module = "kernsmith._core")]
pub struct Study {
    model: Model,
    /// The same model with its rates, if it was read for stochastic update.
    stochastic_model: Option<StochasticModel>,
    conditions: Vec<Condition>,
    readout: Option<Readout>,
}

#[pymethods]
impl Study {
    #[new]
    fn new(py: Python<'_>, definition: Definition) -> Result<Self> {
        let Definition { name, text, levels, fix, stepwise, conditions, readout, configs } = definition;
        detached(py, || {
            let mut options = ReadOptions::new();
            if let Some(levels) = levels {
                options = options.levels(levels);
            }
            let with_rates = |configs: Vec<(String, PyBackedBytes)>| {
                let configs: Vec<_> = configs.iter().map(|(name, text)| (name.as_str(), &text[..])).collect();
                options.parse_stochastic(&name, &text, &configs)
            };
            let mut stochastic_model = configs.map(with_rates).transpose()?;
            let mut model = match &stochastic_model {
                Some(stochastic_model) => stochastic_model.model().clone(),
                None => options.parse_named(&name, &text)?,
            };
            if let Some(list) = stepwise {
                model.set_stepwise(&model.stepwise_in(&list)?)?;
            }
            let model = condition("fix", fix).apply(&model)?;
            let conditions: Vec<_> =
                conditions.into_iter().map(|(name, pins)| condition(&name, pins)).collect();
            conditions.iter().try_for_each(|condition| condition.apply(&model).map(drop))?;
            let readout = readout.map(|list| Readout::new(&model, model.names_in(&list)?)).transpose()?;
            if let Some(stochastic_model) = &mut stochastic_model {
                stochastic_model.model_mut().clone_from(&model);
            }
            Ok(Self { model, stochastic_model, conditions, readout })
        })
    }

    #[getter]
    fn variable_count(&self) -> usize {
        self.model.variables().len()
    }

    /// The reader's warnings, and then its notes.
    fn remarks(&self) -> Vec<String> {
        [self.model.warnings(), self.model.notes()].concat()
    }

    /// The warnings about the .cfg files and these options.
    fn stochastic_warnings(&self, py: Python<'_>, runs: Runs) -> Result<Vec<String>> {
        detached(py, || {
            Ok(Stochastic::new(self.stochastic_model()?).settings(&runs.settings()?).warnings()?)
        })
    }

    fn write(&self, py: Python<'_>, file: PathBuf) -> Result<Vec<String>> {
        detached(py, || Ok(self.model.write(file)?))
    }

    /// The sampled phenotypes that a pickle kept.
    fn restore_shares(&self, bytes: &[u8]) -> Result<Outcome> {
        let readout =
            self.readout.clone().ok_or_else(|| Failure::other("sampled phenotypes need a readout"))?;
        let sampler = PhenotypeSampler::new(&self.model, readout).conditions(&self.conditions);
        Ok(Outcome::of_shares(&self.model, sampler.restore(bytes)?))
    }

    fn read_conditions(&self, file: PathBuf) -> Result<Vec<(String, Pins)>> {
        let pins = |one: &Condition| one.levels().map(|(name, level)| (name.to_owned(), level)).collect();
        Ok(Condition::read_all(&self.model, file)?
            .iter()
            .map(|one| (one.name().to_owned(), pins(one)))
            .collect())
    }

    fn read_drugs(&self, file: PathBuf) -> Result<Vec<(String, Pins)>> {
        Ok(Drug::read_all(&self.model, file)?.iter().map(named_targets).collect())
    }

    fn parse_drugs(&self, text: &str) -> Result<Vec<(String, Pins)>> {
        Ok(Drug::parse_all(&self.model, text)?.iter().map(named_targets).collect())
    }

    fn names_in(&self, list: &str) -> Result<Vec<String>> {
        Ok(self.model.names_in(list)?)
    }

    fn find(
        &self,
        settings: Settings,
        checkpoint: Option<PathBuf>,
        check_asynchronous: bool,
        progress: &Bound<'_, PyAny>,
    ) -> Result<Outcome> {
        interruptible(progress.py(), Some(progress), |call| {
            let (settings, follow) = (settings.open()?, follow(call, self.conditions.len()));
            let found = self.each_condition(&settings, call).search(
                checkpoint.as_deref(),
                check_asynchronous,
                follow,
            );
            Ok(match found? {
                AnySurvey::Attractors(survey) => Outcome::of_survey(&self.model, survey),
                AnySurvey::Shares(shares) => Outcome::of_shares(&self.model, shares),
            })
        })
    }

    /// The attractors that a cluster found, each of which now says whether it lies in an asynchronous one.
    fn check_asynchronous(
        &self,
        found: &Bound<'_, Outcome>,
        settings: Settings,
        progress: &Bound<'_, PyAny>,
    ) -> Result<Outcome> {
        let found = found.get();
        interruptible(progress.py(), Some(progress), |call| {
            let (settings, mut landscapes) = (settings.time_limits(), found.landscapes().enumerate());
            let each = self.each_condition(&settings, call);
            Ok(self.search_each_condition(|model| {
                let (done, landscape) = landscapes.next().expect("the outcome is this study's");
                each.check_cycles(model, landscape.clone(), done, follow(call, self.conditions.len()))
            })?)
        })
    }

    fn analyse(
        &self,
        kind: &str,
        limit: Option<usize>,
        settings: Settings,
        progress: &Bound<'_, PyAny>,
    ) -> Result<Outcome> {
        interruptible(progress.py(), Some(progress), |call| {
            let settings = settings.time_limits();
            let source = Source::Search(self.each_condition(&settings, call), limit, call);
            Ok(Outcome::of_listings(&self.model, source.listings(kind)?))
        })
    }

    fn restore_listings(&self, py: Python<'_>, kind: &str, pieces: Vec<PyBackedBytes>) -> Result<Outcome> {
        detached(py, || {
            Ok(Outcome::of_listings(
                &self.model,
                Source::Pickle(&pieces, self.readout.as_ref()).listings(kind)?,
            ))
        })
    }

    /// The landscape under one condition.
    fn search(&self, condition: usize, settings: Settings, progress: &Bound<'_, PyAny>) -> Result<Vec<u8>> {
        interruptible(progress.py(), Some(progress), |call| {
            let landscape = new_search(&self.under(condition)?, &settings.open()?, None, call).run()?;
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
        silently(py, |call| {
            match Search::new(&self.under(condition)?)
                .settings(&settings.open()?)
                .cancel_token(call.token())
                .sweep_time()
            {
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
        interruptible(progress.py(), Some(progress), |call| {
            let (model, shard) = (self.under(condition)?, Shard::new(shard.0, shard.1)?);
            // The limit has decided whether to sweep on the cluster. A shard that gave up would lose the whole.
            let settings = SearchSettings { time_limit: None, ..settings.open()? };
            Ok(new_search(&model, &settings, None, call).run_shard(shard)?.to_bytes())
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
        interruptible(progress.py(), Some(progress), |call| {
            let search = new_search(&self.model, &settings.open()?, checkpoint.as_deref(), call);
            Ok(search.run_shard(Shard::new(shard.0, shard.1)?)?.write(out)?)
        })
    }

    /// The landscape of these parts, which are read one at a time.
    fn merge(&self, py: Python<'_>, condition: usize, files: Vec<PathBuf>) -> Result<Vec<u8>> {
        silently(py, |call| {
            let files = files.iter().take_while(|_| !call.token().is_cancelled());
            Ok(Part::merge_files(files, Some(&self.under(condition)?))?.to_bytes())
        })
    }

    /// The outcome of one landscape for each condition.
    fn assemble(&self, py: Python<'_>, landscapes: Vec<PyBackedBytes>) -> Result<Outcome> {
        let mut landscapes = landscapes.iter();
        detached(py, || {
            Ok(self.search_each_condition(|_| {
                Landscape::from_bytes(landscapes.next().map_or(&[], |bytes| bytes))
            })?)
        })
    }

    fn screen(&self, py: Python<'_>, recipe: Recipe) -> Result<ScreenPlan> {
        detached(py, || {
            let mut options = ScreenOptions::new().conditions(self.conditions.clone());
            if let Some(readout) = &self.readout {
                options = options.readout(readout.clone());
            }
            ScreenPlan::new(&self.model, self.stochastic_model.as_ref(), options, recipe)
        })
    }

    fn stochastic(
        &self,
        runs: Runs,
        watch: Option<&str>,
        settings: Settings,
        progress: &Bound<'_, PyAny>,
    ) -> Result<Outcome> {
        let stochastic_model = self.stochastic_model()?;
        let watch = match watch {
            Some("*") => vec!["*".to_owned()],
            _ => self.model.names_in(watch.unwrap_or_default())?,
        };
        interruptible(progress.py(), Some(progress), |call| {
            let mut simulation = Stochastic::new(stochastic_model)
                .settings(&on_device_of(&settings.open()?, &runs.settings()?));
            if let Some(readout) = &self.readout {
                simulation = simulation.readout(readout.clone());
            }
            let report =
                |done, total| call.report(done, total, format!("simulation: {done} of {total} runs"));
            let course = simulation.watch(watch).on_progress(report).cancel_token(call.token()).run()?;
            Ok(Outcome::of_time_course(&self.model, course))
        })
    }

    fn save_maboss(&self, course: &Bound<'_, Outcome>, prefix: PathBuf) -> Result<()> {
        let (py, course) = (course.py(), course.get());
        detached(py, || Ok(course.time_course()?.save_maboss(self.stochastic_model()?, prefix)?))
    }

    fn restore_time_course(&self, py: Python<'_>, bytes: &[u8]) -> Result<Outcome> {
        detached(py, || Ok(Outcome::of_time_course(&self.model, TimeCourse::from_bytes(bytes)?)))
    }

    /// The level of each variable.
    fn state(&self, start: Start) -> Result<Vec<u8>> {
        Ok(match start {
            Start::Text(text) => self.model.parse_state(&text),
            Start::Named(levels) => self.model.state_from_names(&levels),
            Start::Levels(levels) => self.model.state_from_levels(&levels),
        }?)
    }

    fn simulate(&self, py: Python<'_>, start: &[u8], steps: Option<usize>) -> Result<Outcome> {
        silently(py, |call| {
            let simulation =
                Simulation::new(&self.model, start).steps(steps.unwrap_or(Simulation::DEFAULT_STEPS));
            Ok(Outcome::of_trajectory(&self.model, simulation.cancel_token(call.token()).run()?))
        })
    }
}

impl Study {
    fn stochastic_model(&self) -> Result<&StochasticModel> {
        self.stochastic_model.as_ref().ok_or_else(|| Failure::other("the model was read without its rates"))
    }

    /// The model under a condition, or as it is if there are none.
    fn under(&self, condition: usize) -> Result<Model> {
        match self.conditions.get(condition) {
            Some(condition) => Ok(condition.apply(&self.model)?),
            None => Ok(self.model.clone()),
        }
    }

    fn each_condition<'a>(&'a self, settings: &'a SearchSettings, call: &'a CallStatus) -> EachCondition<'a> {
        let Self { model, conditions, readout, .. } = self;
        EachCondition { model, conditions, readout: readout.as_ref(), settings, cancel: call.token() }
    }

    fn search_each_condition(
        &self,
        search: impl FnMut(&Model) -> Result<Landscape, Error>,
    ) -> Result<Outcome, Error> {
        let survey = Survey::run(&self.model, &self.conditions, self.readout.clone(), search)?;
        Ok(Outcome::of_survey(&self.model, survey))
    }
}

/// A search that reports its progress to Python, and that Ctrl-C stops.
fn new_search<'a>(
    model: &'a Model,
    settings: &SearchSettings,
    checkpoint: Option<&Path>,
    call: &'a CallStatus,
) -> Search<'a> {
    let mut search = Search::new(model).settings(settings).cancel_token(call.token());
    if let Some(file) = checkpoint {
        search = search.checkpoint(file);
    }
    let mut follow = follow(call, 0);
    search.on_progress(move |now| follow(0, Stage::Search(now)))
}

fn named_targets(drug: &Drug) -> (String, Pins) {
    (drug.name().to_owned(), drug.targets().map(|(name, level)| (name.to_owned(), level)).collect())
}

fn condition(name: &str, pins: Pins) -> Condition {
    pins.into_iter().fold(Condition::new(name), |condition, (name, level)| condition.fix(name, level))
}

/// Runs work that Ctrl-C stops, and that shows no progress of its own.
pub fn silently<T: Send>(py: Python<'_>, work: impl FnOnce(&CallStatus) -> Result<T> + Send) -> Result<T> {
    interruptible(py, Some(PyBool::new(py, false).as_any()), work)
}
