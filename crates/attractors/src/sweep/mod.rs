//! The `sweep` method: a generated kernel steps every state, and the host names the attractors.
//!
//! The kernel does not look for cycles. It steps each word of states until most of them have merged, and
//! reports the distinct states that are left with their counts. The [`Tally`] follows those to their cycles.
//! So nothing has to be known in advance, and the number of steps affects only the speed.

mod cpu;
mod gpu;
mod layout;
mod source;
mod stages;
mod statements;
mod tally;
mod tuner;

use std::time::Instant;

use kernsmith_runtime::{CancelToken, Device};
use num_integer::Integer;

use crate::census::Census;
use crate::dynamics::Dynamics;
use crate::error::Result;
use crate::network::Network;
use crate::probe;
use crate::progress::Monitor;
use layout::Layout;
use stages::Stages;
use tally::Tally;
use tuner::Tuner;

/// Gates that one word may run through, and one cell. They keep a round short enough to cancel.
const WORD_GATES: usize = 1 << 20;
const CELL_GATES: usize = 1 << 22;
/// The steps to start from when the probe did not see the states settle.
const UNSETTLED_STEPS: usize = 256;

/// A compiled kernel and the memory that it works in.
trait Engine: Send {
    /// The number of equal parts that the state space is cut into.
    fn tasks(&self) -> u64;
    /// The fewest tasks that keep the device busy.
    fn wave(&self) -> u64;
    /// The time that a round should take once its start-up cost no longer hides the kernel's.
    fn trial_seconds(&self) -> f64;
    /// Runs a round and tallies it. Returns false, with nothing tallied, if it left too many distinct states;
    /// a round of one task never does.
    fn run(&mut self, round: &Round, tally: &Tally, cancel: &CancelToken) -> Result<bool>;
}

/// The tasks `(first + i * stride) mod tasks` for `i` below `count`.
struct Round {
    first: u64,
    stride: u64,
    count: u64,
    repeats: u32,
}

impl Round {
    /// With under 2^43 tasks, this keeps `i * stride` within 64 bits.
    const MOST_TASKS: u64 = 1 << 20;
    /// The longest that a round should take, which is the wait for progress and for Ctrl-C.
    const SECONDS: f64 = 0.1;
}

/// A sweep that is compiled and ready to run.
pub(crate) struct Sweep {
    engine: Box<dyn Engine>,
    tuner: Tuner,
}

impl Sweep {
    pub(crate) fn prepare(
        network: &Network,
        dynamics: &Dynamics,
        settling_steps: Option<usize>,
        device: &Device,
    ) -> Result<Self> {
        let on_gpu = device.takes_cuda_path();
        let (lanes, lockstep) =
            if on_gpu { (gpu::LANES, gpu::LOCKSTEP) } else { (cpu::lanes(), cpu::lanes()) };
        let gates = network.step.gates.len() + network.step.inputs + 1;
        let steps = settling_steps.unwrap_or(UNSETTLED_STEPS);
        let most_turns = (CELL_GATES / (gates * (steps + 1))) as u64;
        let layout =
            Layout::choose(&network.levels, &probe::by_influence(dynamics), lanes, lockstep, most_turns);
        let stages = Stages::of(network, &dynamics.packing, &layout);
        tracing::debug!(
            ?layout,
            gates = network.step.gates.len(),
            steps,
            stages.start_steps,
            "planned a sweep"
        );

        let engine: Box<dyn Engine> = match on_gpu {
            true => Box::new(gpu::GpuEngine::new(device, &layout, &stages, gpu::MOST_ARRIVALS)?),
            false => Box::new(cpu::CpuEngine::new(device, &layout, &stages)?),
        };
        let tuner = Tuner::new(stages.repeats_for(steps), stages.repeats_for(WORD_GATES / gates).max(4));
        Ok(Self { engine, tuner })
    }

    pub(crate) fn run(mut self, dynamics: &Dynamics, monitor: &mut Monitor) -> Result<Census> {
        let (tasks, states) = (self.engine.tasks(), dynamics.packing.states);
        let cancel = monitor.cancel;
        let tally = Tally::new(dynamics, cancel);
        let stride = scattering_stride(tasks);
        let (mut done, mut count) = (0, self.engine.wave());
        let started = Instant::now();
        while done < tasks {
            let round = Round {
                first: (u128::from(done) * u128::from(stride) % u128::from(tasks)) as u64,
                stride,
                count: count.min(tasks - done).min(Round::MOST_TASKS),
                repeats: self.tuner.repeats(),
            };
            let clock = Instant::now();
            if self.engine.run(&round, &tally, cancel)? {
                done += round.count;
                let per_task = clock.elapsed().as_secs_f64() / round.count as f64;
                tracing::trace!(round.count, round.repeats, per_task, "swept a round");
                // The first round also pays for loading the kernel and for discovery, so it says little.
                if done > round.count {
                    self.tuner.record(per_task);
                }
                // Short rounds at first let the tuner learn early; long ones later waste less between launches.
                let seconds = (started.elapsed().as_secs_f64() / 8.0)
                    .clamp(self.engine.trial_seconds(), Round::SECONDS);
                count = whole_waves((seconds / per_task) as u64, self.engine.wave()).min(16 * round.count);
            } else {
                self.tuner.record(f64::INFINITY);
                count = round.count.div_ceil(4);
            }
            monitor.reached((u128::from(states) * u128::from(done) / u128::from(tasks)) as u64)?;
        }
        Ok(tally.into_census())
    }
}

fn whole_waves(tasks: u64, wave: u64) -> u64 {
    (tasks / wave).max(1).saturating_mul(wave)
}

/// A stride that visits every task once, each far from the last. Every round is then a fair sample of the
/// whole, so that rounds can be compared and the time left can be told from the start.
fn scattering_stride(tasks: u64) -> u64 {
    let golden = (tasks as f64 * 0.618_033_988_749_895) as u64;
    (golden..).find(|stride| stride.gcd(&tasks) == 1).unwrap_or(1)
}
