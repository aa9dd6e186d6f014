//! Setting up a search, and running it to a checked result.

use std::path::PathBuf;
use std::time::Duration;

use kernsmith_runtime::{CancelToken, Device, DeviceId, DeviceOptions};

use super::method::progress::{Listener, Progress};
use super::method::{Method, sample};
use super::plan::schedule::Schedule;
use super::plan::settings::SearchSettings;
use super::plan::{Outcome, PreparedModel, auto, by_rules};
use super::result::{Landscape, Run};
use super::shard::{self, Part, Shard};
use crate::deadline::run_for;
use crate::error::{Error, Result};
use crate::model::Model;

/// A search for all the attractors of a model, to be set up and then [`run`](Self::run).
#[must_use]
pub struct Search<'a> {
    model: &'a Model,
    settings: SearchSettings,
    /// Whether `KERNSMITH_DEVICE` is still to be read.
    asks_environment: bool,
    checkpoint: Option<PathBuf>,
    listener: Box<Listener<'a>>,
    cancel: CancelToken,
}

impl<'a> Search<'a> {
    /// A search by the method that should be fastest, on the device that `KERNSMITH_DEVICE` names or else the fastest.
    pub fn new(model: &'a Model) -> Self {
        Self {
            model,
            settings: SearchSettings::default(),
            asks_environment: true,
            checkpoint: None,
            listener: Box::new(|_| {}),
            cancel: CancelToken::new(),
        }
    }

    /// Replaces every option, the device included.
    #[doc(hidden)]
    pub fn settings(self, settings: &SearchSettings) -> Self {
        Self { settings: settings.clone(), asks_environment: false, ..self }
    }

    /// Uses this method.
    pub fn method(mut self, method: Method) -> Self {
        self.settings.method = method;
        self
    }

    /// Sweeps and samples on this device. The other methods use the CPU; the result says which device ran.
    pub fn device(mut self, device: &Device) -> Self {
        self.settings.device = Some(device.clone());
        Self { asks_environment: false, ..self }
    }

    /// Takes the device that should be fastest for the model, whatever `KERNSMITH_DEVICE` says.
    pub fn fastest_device(mut self) -> Self {
        self.settings.device = None;
        Self { asks_environment: false, ..self }
    }

    /// The options for any device that the search opens itself.
    pub fn device_options(mut self, options: DeviceOptions) -> Self {
        self.settings.device_options = options;
        self
    }

    /// Whether to shrink the model by exact reductions first, as is the default. The answer is the same.
    pub fn reduce(mut self, reduce: bool) -> Self {
        self.settings.reduce = reduce;
        self
    }

    /// Ends the search by this time, or within about two seconds of it. [`Method::Auto`] samples for the last
    /// tenth, a sample gives the estimate that it has, and an exact method fails with [`Error::TooLarge`].
    ///
    /// Without a limit, [`Method::Auto`] settles for an estimate after a minute, and other methods run to their end.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.settings.time_limit = Some(limit);
        self
    }

    /// The states in a sample. The default is a million, or fewer for a model with very large rules.
    pub fn samples(mut self, samples: u64) -> Self {
        self.settings.samples = Some(samples);
        self
    }

    /// The seed of a sample, which gives the same states on every device. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Makes the search a sweep that saves its progress in this file about once a second, and goes on from the
    /// file if it is there.
    pub fn checkpoint(self, file: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(file.into()), ..self }
    }

    /// Calls `listener` as the search goes on, about ten times a second or more.
    pub fn on_progress(self, listener: impl FnMut(&Progress) + Send + 'a) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    /// Ends the search with [`Error::Cancelled`] soon after `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// Keeps [`Method::Auto`] and samples to what needs no compiler, for running many small searches.
    pub(crate) fn without_compiling(mut self) -> Self {
        self.settings.may_compile = false;
        // Such a search never leaves the CPU, so no GPU is opened for it.
        Self { asks_environment: false, ..self }
    }

    /// The CPU threads that the search would use.
    pub(crate) fn threads(mut self) -> Result<usize> {
        self.ask_environment()?;
        self.settings.threads()
    }

    /// Finds the attractors, and checks that their basins add up.
    pub fn run(mut self) -> Result<Landscape> {
        let schedule = Schedule::start(&self.settings, self.settings.method);
        self.model.check_rules()?;
        self.ask_environment()?;
        if !self.settings.may_compile && (self.settings.method == Method::Sweep || self.checkpoint.is_some())
        {
            let reason = "a sweep would compile a kernel for each row of a screen; use another method".into();
            return Err(Error::Setting { reason });
        }
        if self.checkpoint.is_some() {
            let (part, run) = self.sweep_shard(Shard::WHOLE)?;
            return Ok(Part::merge([part])?.with_run(run));
        }
        self.settings.samples.map_or(Ok(()), sample::check_size)?;
        let outcome = schedule.enforce(&self.cancel.clone(), |cancel| self.search(schedule, cancel))?;
        if let Some((sampling, wanted)) = outcome.sampling.zip(self.settings.samples)
            && sampling.samples < wanted
            && self.settings.may_compile
        {
            tracing::warn!("the time limit ended the sample after {} of {wanted} states", sampling.samples);
        }
        let run = Run::since(schedule.started, &outcome.device, outcome.search);
        let variables = self.model.variables.clone();
        Ok(Landscape::new(variables, outcome.cycles, outcome.method, outcome.sampling)?.with_run(run))
    }

    fn search(&mut self, schedule: Schedule, cancel: &CancelToken) -> Result<Outcome> {
        let (model, settings, listener) = (self.model, &self.settings, &mut *self.listener);
        let prepare = |stop: &CancelToken| PreparedModel::new(model, settings, schedule, stop);
        let prepared = match by_rules::is_quicker(model, settings) {
            true => Ok(None),
            false => run_for(schedule.end_of_preparing(), cancel, prepare),
        };
        let needs_circuit = matches!(settings.method, Method::Sweep | Method::Symbolic);
        let prepared = match prepared {
            Ok(Some(prepared)) => prepared,
            Err(error) if needs_circuit || !matches!(error, Error::TooLarge { .. }) => return Err(error),
            _ => return by_rules::search(model, settings, &schedule, listener, cancel),
        };
        match settings.method {
            Method::Auto => auto::search(&prepared, listener, cancel),
            Method::Symbolic => auto::symbolic_only(&prepared, listener, cancel),
            Method::Sample => prepared.sample(listener, cancel),
            Method::Table | Method::Sweep => {
                let (visit, device) = prepared.plan(&[settings.method])?;
                prepared.visit(visit, device, listener, cancel)
            }
        }
    }

    /// Sweeps one shard of the states. [`Part::merge`] makes the answer from all of them, wherever they ran.
    pub fn run_shard(mut self, shard: Shard) -> Result<Part> {
        self.model.check_rules()?;
        self.ask_environment()?;
        Ok(self.sweep_shard(shard)?.0)
    }

    /// Roughly how long a sweep of every state would take here, for choosing a number of shards.
    ///
    /// It fails with [`Error::TooLarge`] if the model cannot be swept.
    pub fn sweep_time(mut self) -> Result<Duration> {
        self.model.check_rules()?;
        self.ask_environment()?;
        shard::estimate(self.model, &self.settings, &self.cancel)
    }

    fn ask_environment(&mut self) -> Result<()> {
        if self.asks_environment
            && let Some(id) = DeviceId::from_env()?
        {
            self.settings.device = Some(self.settings.device_options.open(id)?);
        }
        Ok(())
    }

    fn sweep_shard(&mut self, shard: Shard) -> Result<(Part, Run)> {
        if !matches!(self.settings.method, Method::Auto | Method::Sweep) {
            let reason = format!(
                "only a sweep has checkpoints and shards; the {} method has not",
                self.settings.method
            );
            return Err(Error::Setting { reason });
        }
        let (checkpoint, listener) = (self.checkpoint.as_deref(), &mut *self.listener);
        Schedule::start(&self.settings, Method::Sweep).enforce(&self.cancel, |cancel| {
            shard::sweep(self.model, &self.settings, shard, checkpoint, listener, cancel)
        })
    }
}
