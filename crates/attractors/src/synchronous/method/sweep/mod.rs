//! The `sweep` method: a generated kernel steps every state, and the host names the attractors.
//!
//! The kernel does not look for cycles. It steps each word of states until most of them have merged, and
//! reports the distinct states that are left with their counts. The host follows those to their cycles.
//! So nothing has to be known in advance, and the number of steps affects only the speed.

mod cpu;
mod gpu;
mod layout;
mod source;
mod stages;
mod tuner;
mod uncompiled;
mod units;

use std::ops::Range;
use std::time::Instant;

use kernsmith_runtime::{CancelToken, Device};

use crate::error::Result;
use crate::network::Network;
use crate::network::dynamics::Dynamics;
use crate::synchronous::method::counter::BasinCounter;
use crate::synchronous::method::probe::{self, UNSETTLED_STEPS};
use crate::synchronous::method::sample::Draws;
use gpu::GpuEngine;
use layout::Layout;
use stages::Stages;
use tuner::Tuner;
use uncompiled::UncompiledEngine;
pub(crate) use uncompiled::refuse_large_kernel;
pub(crate) use units::{UNIT_STATES, Units};

/// Gates that one word may run through, and one cell. They keep a round short enough to cancel.
const WORD_GATES: usize = 1 << 20;
const CELL_GATES: usize = 1 << 22;

/// A compiled kernel and the memory that it works in.
trait Engine: Send {
    /// The fewest units that keep the device busy.
    fn wave(&self) -> u64;
    /// The time that a round should take once its start-up cost no longer hides the kernel's.
    fn trial_seconds(&self) -> f64;
    /// Runs a round and counts its states. Returns false, with nothing counted, if it left too many distinct
    /// states; a round of one unit never does.
    fn run(&mut self, round: &Round, counter: &BasinCounter, cancel: &CancelToken) -> Result<bool>;
}

/// The units `(first + i * stride) mod units` for `i` below `count`.
#[derive(Clone, Copy)]
struct Round {
    first: u64,
    stride: u64,
    units: u64,
    count: u64,
    repeats: u32,
}

impl Round {
    /// With under 2^48 units, this keeps `i * stride` within 64 bits.
    const MOST_UNITS: u64 = (1 << 16) - 1;
    /// The longest that a round should take, which is the wait for progress and for Ctrl-C.
    const SECONDS: f64 = 0.1;

    fn unit(&self, index: u64) -> u64 {
        (self.first + index * self.stride) % self.units
    }
}

/// A sweep that is compiled and ready to run.
pub(crate) struct Sweep {
    engine: Box<dyn Engine>,
    tuner: Tuner,
    pub(crate) units: Units,
    /// Where it runs, which is the CPU if it has no kernel.
    pub(crate) device: Device,
}

impl Sweep {
    /// A sweep of every state, in these units or else in units of its own choice.
    pub(crate) fn of_all_states(
        network: &Network,
        dynamics: &Dynamics,
        units: Option<Units>,
        settling_steps: Option<usize>,
        device: &Device,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let mut order = probe::by_influence(dynamics);
        let units = units.unwrap_or_else(|| Units::choose(&network.levels, &order));
        if let Some(engine) = UncompiledEngine::if_better(network, dynamics, &units, device)? {
            return Ok(Self {
                device: engine.host.clone(),
                engine: Box::new(engine),
                tuner: Tuner::new(0, 1),
                units,
            });
        }
        order.retain(|variable| !units.variables.contains(variable));
        let between_units: Vec<u8> =
            units.variables.iter().map(|&variable| network.levels[variable]).collect();

        let on_gpu = device.takes_cuda_path();
        let (lanes, lockstep) =
            if on_gpu { (gpu::LANES, gpu::LOCKSTEP) } else { (cpu::lanes(), cpu::lanes()) };
        let steps = settling_steps.unwrap_or(UNSETTLED_STEPS);
        let most_turns = (CELL_GATES / (network.step.nodes() * (steps + 1))) as u64;
        let layout = Layout::choose(&network.levels, &order, lanes, lockstep, most_turns);
        let groups =
            [&layout.across.variables, &layout.looped.variables, &layout.outer.variables, &units.variables];
        let stages = Stages::from_planes(network, &dynamics.packing, groups.into_iter().flatten().copied());
        tracing::debug!(
            ?layout,
            gates = network.step.gates.len(),
            steps,
            stages.start_steps,
            "planned a sweep"
        );

        let engine: Box<dyn Engine> = if on_gpu {
            let cells = gpu::Cells {
                source: source::every_state(&layout, &between_units)?,
                data: [layout.across_table(), layout.turn_table()].concat(),
                per_unit: layout.cells(),
            };
            let states = dynamics.packing.enumerable().unwrap_or(u64::MAX);
            Box::new(GpuEngine::new(device, &stages, cells, states / units.count, cancel)?)
        } else {
            Box::new(cpu::CpuEngine::new(device, &stages, &layout, &between_units, cancel)?)
        };
        Ok(Self { engine, tuner: tuner_for(network, &stages, steps), units, device: device.clone() })
    }

    /// The GPU's sweep of a sample's states.
    pub(crate) fn of_sample(
        network: &Network,
        dynamics: &Dynamics,
        draws: &Draws,
        steps: usize,
        device: &Device,
        cancel: &CancelToken,
    ) -> Result<Self> {
        const TURNS: u64 = 16;
        const UNIT_CELLS: u64 = 512;
        let stages = Stages::from_key_bits(network, &dynamics.packing);
        let cells = gpu::Cells {
            source: source::random_states(&dynamics.packing, draws.numbers, TURNS)?,
            data: [draws.seed, draws.samples]
                .into_iter()
                .flat_map(|bits| [bits as u32, (bits >> 32) as u32])
                .collect(),
            per_unit: UNIT_CELLS,
        };
        let unit_states = UNIT_CELLS * TURNS * gpu::LANES;
        let engine = Box::new(GpuEngine::new(device, &stages, cells, unit_states, cancel)?);
        let units = Units::numbered(draws.samples.div_ceil(unit_states));
        Ok(Self { engine, tuner: tuner_for(network, &stages, steps), units, device: device.clone() })
    }

    /// Visits the units at these places in their order. After each round, `reached` gets the next place.
    pub(crate) fn run(
        &mut self,
        places: Range<u64>,
        counter: &BasinCounter,
        cancel: &CancelToken,
        mut reached: impl FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let (units, stride, wave) = (self.units.count, self.units.stride, self.engine.wave());
        let (mut next, mut count) = (places.start, wave);
        let started = Instant::now();
        while next < places.end {
            let round = Round {
                first: (u128::from(next) * u128::from(stride) % u128::from(units)) as u64,
                stride,
                units,
                count: count.min(places.end - next).min(Round::MOST_UNITS),
                repeats: self.tuner.repeats(),
            };
            let clock = Instant::now();
            if self.engine.run(&round, counter, cancel)? {
                let per_unit = clock.elapsed().as_secs_f64() / round.count as f64;
                tracing::trace!(round.count, round.repeats, per_unit, "swept a round");
                // The first round also loads the kernel and finds the attractors, so its time is not typical.
                if next > places.start {
                    self.tuner.record(per_unit);
                }
                next += round.count;
                // Short rounds at first let the tuner learn early; long ones later waste less between launches.
                let seconds = (started.elapsed().as_secs_f64() / 8.0)
                    .clamp(self.engine.trial_seconds(), Round::SECONDS);
                count = (((seconds / per_unit) as u64 / wave).max(1) * wave).min(16 * round.count);
            } else {
                self.tuner.record(f64::INFINITY);
                count = round.count.div_ceil(4);
            }
            reached(next)?;
        }
        Ok(())
    }
}

fn tuner_for(network: &Network, stages: &Stages, steps: usize) -> Tuner {
    let most_steps = (WORD_GATES / network.step.nodes()).max(2 * steps);
    Tuner::new(stages.repeats_for(steps), stages.repeats_for(most_steps).max(4))
}
