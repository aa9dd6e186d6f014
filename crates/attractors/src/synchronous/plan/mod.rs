//! Preparing a model for a search, choosing the method and the device, and running that choice.

pub(crate) mod auto;
pub(crate) mod by_rules;
pub(crate) mod cost;
pub(crate) mod schedule;
pub(crate) mod settings;

use std::sync::Arc;
use std::time::{Duration, Instant};

use kernsmith_runtime::{CancelToken, Device};
use num_bigint::BigUint;

use crate::error::{Advice, Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::count_states;
use crate::network::Network;
use crate::network::dynamics::Dynamics;
use crate::network::packing::Packing;
use crate::network::reduction::{Reduction, held_variables};
use crate::synchronous::method::basins::BasinCounts;
use crate::synchronous::method::counter::BasinCounter;
use crate::synchronous::method::probe::UNSETTLED_STEPS;
use crate::synchronous::method::progress::{Listener, Monitor};
use crate::synchronous::method::sample::{Cutoff, Draws, FEWEST_DEFAULT_SAMPLES};
use crate::synchronous::method::sweep::Sweep;
use crate::synchronous::method::{Method, probe, table};
use crate::synchronous::result::Sampling;
use crate::synchronous::result::cycles::{CycleBuilder, Cycles};
use cost::Costs;
use schedule::Schedule;
use settings::SearchSettings;

/// A model as a circuit, with its reductions and the estimated cost of each method.
pub(crate) struct PreparedModel<'a> {
    pub(crate) settings: &'a SearchSettings,
    pub(crate) schedule: Schedule,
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

impl<'a> PreparedModel<'a> {
    pub(crate) fn new(
        model: &Model,
        settings: &'a SearchSettings,
        schedule: Schedule,
        cancel: &CancelToken,
    ) -> Result<Self> {
        refuse_many_inputs(&input_levels(model))?;
        let network = Network::of(model, cancel)?;
        refuse_many_inputs(
            &held_variables(&network).iter().map(|&held| network.levels[held]).collect::<Vec<_>>(),
        )?;

        let host = settings.host()?;
        let trimmed = Arc::new(if settings.reduce {
            Reduction::trimmed(&network, &[])
        } else {
            Reduction::none(&network)
        });
        cancel.check()?;
        let is_split =
            settings.reduce && settings.method != Method::Sample && !held_variables(&network).is_empty();
        let split = if is_split { Arc::new(Reduction::split(&network, cancel)?) } else { trimmed.clone() };
        let dynamics = Dynamics::of(&network);
        cancel.check()?;
        let costs = Costs {
            settling_steps: probe::settling_steps(&dynamics),
            threads: host.info().multiprocessors,
            on_gpu: settings.device.as_ref().is_some_and(Device::is_gpu),
        };
        Ok(Self { settings, schedule, host, network, dynamics, trimmed, split, costs })
    }

    /// The quickest way to use one of `methods`, if the model is within its limits.
    pub(crate) fn quickest(&self, methods: &[Method], costs: Costs) -> Option<Visit<'_>> {
        let ways = methods.iter().flat_map(|&method| [(method, &*self.trimmed), (method, &*self.split)]);
        let timed = ways.filter_map(|(method, reduction)| {
            Some(Visit { method, reduction, seconds: costs.seconds(method, reduction)? })
        });
        timed.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// The device that was named, or else a GPU if there is one and the work is long enough to start it for.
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

    /// The states of `network`, if a sweep can visit them all.
    pub(crate) fn states_to_sweep(&self, network: &Network) -> Result<u64> {
        Packing::of(&network.levels).enumerable().ok_or_else(|| self.too_large_for(&[Method::Sweep]))
    }

    fn too_large_for(&self, methods: &[Method]) -> Error {
        let levels = &self.trimmed.pieces[0].network.levels;
        let size =
            format!("2^{:.1} states", levels.iter().map(|&levels| f64::from(levels).log2()).sum::<f64>());
        let limit = match methods.contains(&Method::Sweep) {
            true => format!("a sweep takes states of at most {} bits", limits::KEY_BITS),
            false => format!("a table holds at most 2^{}", limits::TABLE_STATES.ilog2()),
        };
        Error::too_large(format!("the model has {size} to visit, and {limit}"), Advice::AutoOrFix)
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
        let mut monitor = Monitor::start(method, total, listener, cancel);
        let mut builder = CycleBuilder::new(&self.dynamics, reduction);
        let (mut search, mut used) = (Duration::ZERO, device.clone());
        for piece in &reduction.pieces {
            let (dynamics, states) = (Dynamics::of(&piece.network), states_of(&piece.network));
            let compile = || {
                Sweep::of_all_states(
                    &piece.network,
                    &dynamics,
                    None,
                    self.costs.settling_steps,
                    &device,
                    cancel,
                )
            };
            let sweep = (method == Method::Sweep).then(compile).transpose()?;
            used = sweep.as_ref().map_or(used, |sweep| sweep.device.clone());
            monitor.begin_piece()?;
            let started = Instant::now();
            let counts = match sweep {
                Some(sweep) => run_whole(sweep, &dynamics, states, limits::WALK_STEPS, None, &mut monitor)?,
                None => device.install(|| table::search(&dynamics, states, &mut monitor))?,
            };
            search += started.elapsed();
            monitor.reached(states)?;
            monitor.finished += states;
            builder.add_basins(piece, counts.basins)?;
        }
        Ok(Outcome { cycles: builder.finish(cancel)?, method, device: used, search, sampling: None })
    }

    pub(crate) fn sample(&self, listener: &mut Listener, cancel: &CancelToken) -> Result<Outcome> {
        let piece = &self.trimmed.pieces[0];
        let dynamics = Dynamics::of(&piece.network);
        let samples = self.settings.samples.unwrap_or_else(|| self.default_samples());
        let draws = Draws { seed: self.settings.seed, samples, numbers: &piece.kept };
        let steps = self.costs.settling_steps.map_or(UNSETTLED_STEPS, |steps| steps + steps / 2 + 2);

        let gates = piece.network.step.gates.len();
        let cpu_seconds = self.costs.sample_seconds(samples, gates) / self.costs.threads as f64;
        let cutoff = self.schedule.cutoff(self.network.levels.len(), self.dynamics.step_seconds());
        // A kernel's sample can only be cut between rounds, so it needs time to spare and states that settle.
        let has_time = cutoff.seconds.is_infinite()
            || self.costs.settling_steps.is_some()
                && cutoff.seconds > 2.0 * (Costs::GPU_START + Costs::compile_seconds(gates));
        let may_compile = self.settings.may_compile && has_time && !piece.network.is_past_kernel_limit();
        let device = match may_compile {
            true => self.device_for(cpu_seconds - 2.0 * Costs::compile_seconds(gates))?,
            false => self.host.clone(),
        };
        let compile = || Sweep::of_sample(&piece.network, &dynamics, &draws, steps, &device, cancel);
        let sweep = (may_compile && device.takes_cuda_path()).then(compile).transpose()?;

        let mut monitor = Monitor::start(Method::Sample, samples, listener, cancel);
        let started = Instant::now();
        let counts = match sweep {
            Some(sweep) => {
                run_whole(sweep, &dynamics, samples, limits::SAMPLE_WALK_STEPS, Some(&cutoff), &mut monitor)?
            }
            None => draws.follow_on_host(&dynamics, steps, &device, &cutoff, &mut monitor)?,
        };
        let samples =
            if counts.states < samples && cutoff.seconds.is_finite() { counts.states } else { samples };
        let search = started.elapsed();
        let mut builder = CycleBuilder::new(&self.dynamics, &self.trimmed);
        builder.add_weighted(piece, counts.basins, &BigUint::from(1u8))?;
        let sweep_seconds = self.costs.sweep_seconds(&piece.network.levels, gates);
        let sampling = Some(Sampling { samples, seed: draws.seed, sweep_seconds });
        Ok(Outcome { cycles: builder.finish(cancel)?, method: Method::Sample, device, search, sampling })
    }

    /// A million, or fewer if that would take long. It depends on the model alone, so results repeat.
    fn default_samples(&self) -> u64 {
        let affordable =
            |samples: &u64| self.costs.sample_seconds(*samples, self.network.step.gates.len()) < 5.0;
        [1_000_000, 100_000].into_iter().find(affordable).unwrap_or(FEWEST_DEFAULT_SAMPLES)
    }
}

fn run_whole(
    mut sweep: Sweep,
    dynamics: &Dynamics,
    states: u64,
    most_steps: u64,
    cutoff: Option<&Cutoff>,
    monitor: &mut Monitor,
) -> Result<BasinCounts> {
    let (units, cancel) = (sweep.units.count, monitor.cancel);
    let counter = BasinCounter::new(dynamics, most_steps, cancel);
    let share = |done: u64| (u128::from(states) * u128::from(done) / u128::from(units)) as u64;
    let mut is_cut = false;
    let ended = sweep.run(0..units, &counter, cancel, |done| {
        monitor.reached(share(done))?;
        is_cut = cutoff.is_some_and(|cutoff| counter.has(|counts| cutoff.is_reached(counts)));
        if is_cut { Err(Error::Cancelled) } else { Ok(()) }
    });
    if !is_cut {
        ended?;
    }
    Ok(counter.into_counts())
}

fn input_levels(model: &Model) -> Vec<u8> {
    let inputs = model.variables.iter().filter(|variable| variable.keeps_level() && variable.fixed.is_none());
    inputs.map(|input| input.levels).collect()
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
