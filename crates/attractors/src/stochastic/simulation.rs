//! Setting up a stochastic simulation, and running it within bounded memory.

use std::time::Instant;

use kernsmith_runtime::{CancelToken, Device, DeviceId, DeviceOptions};

use super::engine::Engine;
use super::job::Job;
use super::model::StochasticModel;
use super::result::TimeCourse;
use super::settings::StochasticSettings;
use super::start::Start;
use super::summary::summarise;
use super::totals::{Known, Stop, Task, Totals, Wanted};
use crate::error::{Error, Result};
use crate::limits;
use crate::study::readout::Readout;
use crate::synchronous::result::Run;

/// A simulation of many asynchronous runs, to be set up and then [`run`](Self::run).
///
/// What is not set here comes from the model's .cfg files, or else is MaBoSS's default.
///
/// ```
/// use kernsmith_attractors::{Start, Stochastic, StochasticModel};
///
/// let model = StochasticModel::parse("node A { rate_up = $k; }", &["$k = 1; max_time = 2;"])?;
/// let course = Stochastic::new(&model).start("A", Start::Level(0)).parameter("k", 0.5).run()?;
/// let (state, reached) = course.fixed_points().next().expect("most runs switch A on");
/// assert_eq!(state, [1]);
/// assert!((reached.fraction() - (1.0 - (-1f64).exp())).abs() < 4.0 * reached.error());
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[must_use]
pub struct Stochastic<'a> {
    model: &'a StochasticModel,
    pub(super) settings: StochasticSettings,
    readout: Option<Readout>,
    /// Whether `KERNSMITH_DEVICE` is still to be read.
    asks_environment: bool,
    pub(super) listener: Box<dyn FnMut(u64, u64) + Send + 'a>,
    pub(super) cancel: CancelToken,
}

impl<'a> Stochastic<'a> {
    /// A simulation on the device that `KERNSMITH_DEVICE` names, or else on the one that should be fastest.
    pub fn new(model: &'a StochasticModel) -> Self {
        Self {
            model,
            settings: StochasticSettings::default(),
            readout: None,
            asks_environment: true,
            listener: Box::new(|_, _| {}),
            cancel: CancelToken::new(),
        }
    }

    /// Replaces every option, the device included.
    #[doc(hidden)]
    pub fn settings(self, settings: &StochasticSettings) -> Self {
        Self { settings: settings.clone(), asks_environment: false, ..self }
    }

    /// The number of runs. The default is 10,000.
    pub fn runs(mut self, runs: u64) -> Self {
        self.settings.runs = Some(runs);
        self
    }

    /// The time at which each run ends. The default is 1,000.
    pub fn time(mut self, time: f64) -> Self {
        self.settings.time = Some(time);
        self
    }

    /// The length of a window. The default is 0.5.
    pub fn tick(mut self, tick: f64) -> Self {
        self.settings.tick = Some(tick);
        self
    }

    /// The seed, on which a run depends together with its number. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = Some(seed);
        self
    }

    /// Whether each event takes one tick, and not an exponential time as is the default.
    pub fn discrete(mut self, discrete: bool) -> Self {
        self.settings.discrete = Some(discrete);
        self
    }

    /// How a variable starts. The name `*` stands for all that no other call names. By default each level is
    /// equally likely. Two different starts for one variable are an error.
    pub fn start(mut self, name: impl Into<String>, start: Start) -> Self {
        self.settings.start.push((name.into(), start));
        self
    }

    /// Sets a parameter, also where the .cfg files use it. This compiles nothing.
    pub fn parameter(mut self, name: impl Into<String>, value: f64) -> Self {
        self.settings.parameters.push((name.into(), value));
        self
    }

    /// The variables whose patterns are counted. The default is those that are not internal.
    pub fn readout(self, readout: Readout) -> Self {
        Self { readout: Some(readout), ..self }
    }

    /// Also gives these variables' probabilities over time, without adding them to the patterns. `*` is all.
    pub fn watch(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.watch.extend(names.into_iter().map(Into::into));
        self
    }

    /// Runs on this device.
    pub fn device(mut self, device: &Device) -> Self {
        self.settings.device = Some(device.clone());
        Self { asks_environment: false, ..self }
    }

    /// The options for any device that the simulation opens itself.
    pub fn device_options(mut self, options: DeviceOptions) -> Self {
        self.settings.device_options = options;
        self
    }

    /// Calls `listener` with the runs that are done and the runs in all, about ten times a second or more.
    pub fn on_progress(self, listener: impl FnMut(u64, u64) + Send + 'a) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    /// Ends the simulation with [`Error::Cancelled`] soon after `token` is cancelled.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: token.clone(), ..self }
    }

    /// What in the .cfg files and the options is probably a mistake, such as a parameter that nothing reads.
    /// [`Model::warnings`](crate::Model::warnings) has the same for the model's own file.
    pub fn warnings(&self) -> Result<Vec<String>> {
        super::warnings::list(self.model, &self.settings)
    }

    pub(super) fn job(&self) -> Result<Job<'a>> {
        Job::new(self.model, &self.settings, self.readout.clone())
    }

    pub(super) fn engine(&mut self, job: &Job, rows: usize) -> Result<Engine> {
        if self.asks_environment
            && let Some(id) = DeviceId::from_env()?
        {
            self.settings.device = Some(self.settings.device_options.open(id)?);
        }
        Engine::new(job, &self.settings, rows, &self.cancel)
    }

    /// Follows the runs. On one device, the result is the same in every bit with any number of threads.
    pub fn run(mut self) -> Result<TimeCourse> {
        let started = Instant::now();
        let job = self.job()?;
        check_windows(&job)?;
        let mut engine = self.engine(&job, 1)?;
        let (pins, mut wanted, ready) = (job.pins(), Wanted::default(), Instant::now());
        let mut count = |runs, wanted: &Wanted| {
            let task = Task { pins: &pins, rows: 1, runs, over_time: true, wanted };
            engine.count(&job, task, &mut |done| (self.listener)(done, job.runs), &self.cancel)
        };
        let totals = loop {
            match count(job.runs, &wanted) {
                Ok(totals) => break totals,
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::TooManyPatterns) => {
                    let only = Wanted { patterns: None, fixed_points: Some(Known::default()) };
                    let trial = largest_trial(job.runs, |runs| count(runs, &only))?;
                    let (order, most) =
                        (trial.patterns_by_time(job.windows()), job.most_cells / (job.windows() + 1));
                    wanted.patterns = Some(first_of(&trial.patterns, &order, most));
                }
                Err(Stop::TooManyFixedPoints) => {
                    let only = Wanted { patterns: Some(Known::default()), fixed_points: None };
                    let trial = largest_trial(job.runs, |runs| count(runs, &only))?;
                    let order = trial.fixed_points_by_count();
                    wanted.fixed_points = Some(first_of(&trial.fixed_points, &order, job.most_fixed_points));
                }
            }
        };
        let course = summarise(&job, totals, &wanted, &self.cancel)?;
        Ok(TimeCourse { run: Some(Run::since(started, &engine.device, ready.elapsed())), ..course })
    }
}

fn check_windows(job: &Job) -> Result<()> {
    let (windows, curves, Job { time, tick, .. }) = (job.windows(), job.layout.curves.bits(), job);
    let too_large = |excess, help| Err(Error::TooLarge { excess, help, advice: None });
    if windows == 0 {
        Err(Error::Setting { reason: format!("the time of {time} is shorter than the tick of {tick}") })
    } else if windows > limits::WINDOWS {
        let excess = format!("the time has more than {} ticks, which is the limit", limits::WINDOWS);
        too_large(excess, "use a longer tick")
    } else if windows * curves > limits::CURVE_POINTS {
        let limit = limits::CURVE_POINTS;
        let excess =
            format!("{curves} curves of {windows} windows have more than {limit} points, which is the limit");
        too_large(excess, "use a longer tick, or a smaller readout")
    } else {
        Ok(())
    }
}

/// The totals of the first 1, 4, 16, ... runs, for as many as still fit. They tell what is common.
fn largest_trial(runs: u64, mut count: impl FnMut(u64) -> Result<Totals, Stop>) -> Result<Totals> {
    let mut largest = Totals::default();
    for trial in std::iter::successors(Some(1), |trial| Some(4 * trial)).take_while(|&trial| trial < runs) {
        match count(trial) {
            Ok(totals) => largest = totals,
            Err(Stop::Failed(error)) => return Err(error),
            Err(_) => break,
        }
    }
    Ok(largest)
}

fn first_of(known: &Known, order: &[u32], most: usize) -> Known {
    let mut first = Known::default();
    for &number in order.iter().take(most) {
        first.add(known.keys[number as usize], known.words(number));
    }
    first
}
