//! A model made ready for searching, and the methods that visit its states: table, sweep and sample.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kernsmith_runtime::{CancelToken, Device, DeviceId, DeviceOptions};
use num_bigint::BigUint;

use crate::census::Census;
use crate::collect::{Collector, Cycles};
use crate::cost::Costs;
use crate::dynamics::Dynamics;
use crate::error::{Error, Result};
use crate::landscape::Sampling;
use crate::method::Method;
use crate::model::Model;
use crate::network::Network;
use crate::packing::{Packing, count_states};
use crate::probe::UNSETTLED_STEPS;
use crate::progress::{Listener, Monitor};
use crate::reduce::{Reduction, held_variables};
use crate::sample::Draws;
use crate::sweep::Sweep;
use crate::tally::Tally;
use crate::{limits, probe, table};

/// The caller's choices, other than the method.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) device: Option<Device>,
    pub(crate) device_options: DeviceOptions,
    pub(crate) reduce: bool,
    pub(crate) may_compile: bool,
    pub(crate) time_limit: Duration,
    pub(crate) samples: Option<u64>,
    pub(crate) seed: u64,
}

impl Settings {
    /// The CPU, which runs whatever is not compiled.
    pub(crate) fn host(&self) -> Result<Device> {
        match &self.device {
            Some(device) if !device.is_gpu() => Ok(device.clone()),
            _ => Ok(self.device_options.open(DeviceId::Cpu)?),
        }
    }
}

pub(crate) struct Job<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) host: Device,
    pub(crate) network: Network,
    pub(crate) dynamics: Dynamics,
    /// The network in one piece, and split on its inputs. Without reductions both are the whole.
    pub(crate) trimmed: Arc<Reduction>,
    pub(crate) split: Arc<Reduction>,
    pub(crate) costs: Costs,
}

/// What a method found.
pub(crate) struct Outcome {
    pub(crate) cycles: Cycles,
    pub(crate) method: Method,
    pub(crate) device: Device,
    /// The time that it took once its device was open and its kernel compiled.
    pub(crate) search: Duration,
    pub(crate) sampling: Option<Sampling>,
}

/// A way to visit every state.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub(crate) method: Method,
    reduction: &'a Reduction,
    pub(crate) seconds: f64,
}

impl<'a> Job<'a> {
    pub(crate) fn new(model: &Model, settings: &'a Settings) -> Result<Self> {
        let inputs = model.variables.iter().filter(|variable| variable.input && variable.fixed.is_none());
        refuse_many_inputs(&inputs.map(|input| input.levels).collect::<Vec<_>>())?;
        let network = Network::of(model)?;
        refuse_many_inputs(
            &held_variables(&network).iter().map(|&held| network.levels[held]).collect::<Vec<_>>(),
        )?;

        let host = settings.host()?;
        let [trimmed, split] = match settings.reduce {
            true => [Reduction::trimmed(&network, &[]), Reduction::split(&network)],
            false => [Reduction::none(&network), Reduction::none(&network)],
        }
        .map(Arc::new);
        let dynamics = Dynamics::of(&network);
        let costs = Costs {
            settling_steps: probe::settling_steps(&dynamics),
            threads: host.info().multiprocessors,
            on_gpu: settings.device.as_ref().is_some_and(Device::is_gpu),
        };
        Ok(Self { settings, host, network, dynamics, trimmed, split, costs })
    }

    /// The quickest way to use one of `methods`, if the model is within its limits.
    pub(crate) fn quickest(&self, methods: &[Method], costs: Costs) -> Option<Visit<'_>> {
        let ways = methods.iter().flat_map(|&method| [(method, &*self.trimmed), (method, &*self.split)]);
        let timed = ways.filter_map(|(method, reduction)| {
            Some(Visit { method, reduction, seconds: costs.seconds(method, reduction)? })
        });
        timed.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// The device that was named, or else a GPU if there is one and the job repays starting it.
    pub(crate) fn device_for(&self, cpu_seconds: f64) -> Result<Device> {
        Ok(match &self.settings.device {
            Some(device) => device.clone(),
            None if cpu_seconds > Costs::GPU_START => self.settings.device_options.open_best()?,
            None => self.host.clone(),
        })
    }

    /// The quickest way to use one of `methods` on the device that suits it.
    pub(crate) fn plan(&self, methods: &[Method]) -> Result<(Visit<'_>, Device)> {
        let on_host = self.quickest(methods, self.costs).ok_or_else(|| self.too_large_for(methods))?;
        let device = match methods.contains(&Method::Sweep) {
            true => self.device_for(on_host.seconds)?,
            false => self.host.clone(),
        };
        let visit =
            self.quickest(methods, Costs { on_gpu: device.is_gpu(), ..self.costs }).unwrap_or(on_host);
        Ok((visit, if visit.method == Method::Table { self.host.clone() } else { device }))
    }

    pub(crate) fn too_large_for(&self, methods: &[Method]) -> Error {
        let levels = &self.trimmed.pieces[0].network.levels;
        let size =
            format!("2^{:.1} states", levels.iter().map(|&levels| f64::from(levels).log2()).sum::<f64>());
        let limit = match methods.contains(&Method::Sweep) {
            true => format!("a sweep takes states of at most {} bits", limits::KEY_BITS),
            false => format!("a table holds at most 2^{}", limits::TABLE_STATES.ilog2()),
        };
        Error::TooLarge {
            excess: format!("the model has {size} to visit, and {limit}"),
            help: "use `--method auto`, or pin some variables with `--fix NAME=LEVEL`",
        }
    }

    /// Visits every state of every piece.
    pub(crate) fn visit(
        &self,
        visit: Visit,
        device: Device,
        listener: &mut Listener,
        cancel: &CancelToken,
    ) -> Result<Outcome> {
        let Visit { method, reduction, .. } = visit;
        let states_of = |network: &Network| Packing::of(&network.levels).enumerable().unwrap_or(0);
        let total = reduction.pieces.iter().map(|piece| states_of(&piece.network)).sum();
        let mut forward = |progress: &_| listener(progress);
        let mut monitor = Monitor::start(method, total, &mut forward, cancel);
        let mut collector = Collector::new(&self.dynamics, reduction);
        let mut search = Duration::ZERO;
        for piece in &reduction.pieces {
            let (dynamics, states) = (Dynamics::of(&piece.network), states_of(&piece.network));
            let compile =
                || Sweep::of_all_states(&piece.network, &dynamics, None, self.costs.settling_steps, &device);
            let sweep = (method == Method::Sweep).then(compile).transpose()?;
            monitor.begin_piece()?;
            let started = Instant::now();
            let census = match sweep {
                Some(sweep) => run_whole(sweep, &dynamics, states, limits::WALK_STEPS, &mut monitor)?,
                None => device.install(|| table::search(&dynamics, states, &mut monitor))?,
            };
            search += started.elapsed();
            monitor.reached(states)?;
            monitor.finished += states;
            collector.add_basins(piece, census.basins)?;
        }
        Ok(Outcome { cycles: collector.finish(cancel)?, method, device, search, sampling: None })
    }

    pub(crate) fn sample(&self, listener: &mut Listener, cancel: &CancelToken) -> Result<Outcome> {
        let piece = &self.trimmed.pieces[0];
        let dynamics = Dynamics::of(&piece.network);
        let samples = self.settings.samples.unwrap_or_else(|| self.default_samples());
        let draws = Draws { seed: self.settings.seed, samples, numbers: &piece.kept };
        let steps = self.costs.settling_steps.map_or(UNSETTLED_STEPS, |steps| steps + steps / 2 + 2);

        let gates = piece.network.step.gates.len();
        let cpu_seconds = self.costs.sample_seconds(samples, gates) / self.costs.threads as f64;
        let device = match self.settings.may_compile {
            true => self.device_for(cpu_seconds - 2.0 * Costs::compile_seconds(gates))?,
            false => self.host.clone(),
        };
        let compile = || Sweep::of_sample(&piece.network, &dynamics, &draws, steps, &device);
        let sweep = (self.settings.may_compile && device.takes_cuda_path()).then(compile).transpose()?;

        let mut forward = |progress: &_| listener(progress);
        let mut monitor = Monitor::start(Method::Sample, samples, &mut forward, cancel);
        let started = Instant::now();
        let census = match sweep {
            Some(sweep) => run_whole(sweep, &dynamics, samples, limits::SAMPLE_WALK_STEPS, &mut monitor)?,
            None => draws.follow_on_host(&dynamics, steps, &device, &mut monitor)?,
        };
        let search = started.elapsed();
        let mut collector = Collector::new(&self.dynamics, &self.trimmed);
        collector.add_weighted(piece, census.basins, &BigUint::from(1u8))?;
        let sweep_seconds = self.costs.sweep_seconds(&piece.network.levels, gates);
        let sampling = Some(Sampling { samples, seed: draws.seed, sweep_seconds });
        Ok(Outcome { cycles: collector.finish(cancel)?, method: Method::Sample, device, search, sampling })
    }

    /// A million, or fewer if that would take long. It depends on the model alone, so results repeat.
    fn default_samples(&self) -> u64 {
        let affordable =
            |samples: &u64| self.costs.sample_seconds(*samples, self.network.step.gates.len()) < 5.0;
        [1_000_000, 100_000].into_iter().find(affordable).unwrap_or(10_000)
    }
}

fn run_whole(
    mut sweep: Sweep,
    dynamics: &Dynamics,
    states: u64,
    most_steps: u64,
    monitor: &mut Monitor,
) -> Result<Census> {
    let (units, cancel) = (sweep.units.count, monitor.cancel);
    let tally = Tally::new(dynamics, most_steps, cancel);
    let share = |done: u64| (u128::from(states) * u128::from(done) / u128::from(units)) as u64;
    sweep.run(0..units, &tally, cancel, |done| monitor.reached(share(done)))?;
    Ok(tally.into_census())
}

/// Each setting of the variables that keep their level has attractors of its own.
fn refuse_many_inputs(levels: &[u8]) -> Result<()> {
    let settings = count_states(levels);
    if settings <= limits::ATTRACTORS.into() {
        return Ok(());
    }
    let (inputs, least, most) = (levels.len(), settings.bits() - 1, limits::ATTRACTORS.ilog2());
    let excess = format!(
        "the model has {inputs} free inputs, and so at least 2^{least} attractors; the limit is 2^{most}"
    );
    Err(Error::TooManyAttractors { excess })
}
