//! The `sample` method: seeded random states, followed to their attractors.
//!
//! A sample's bits depend only on the seed, its number and the variable, so every device and every number of
//! threads gives the same counts. random_states.cuh.j2 draws the same bits on a GPU.
//!
//! Samples are counted in the order of their numbers, so one that is cut short equals a smaller one. Counting
//! whichever finish first would favour the attractors that are reached soonest.

use std::time::Instant;

use kernsmith_runtime::{CancelToken, Device};
use rayon::prelude::*;

use super::basins::BasinCounts;
use super::counter::BasinCounter;
use super::progress::Monitor;
use crate::deadline::run_for;
use crate::error::{Advice, Error, Result};
use crate::limits;
use crate::network::dynamics::{BATCH, Batch, Dynamics, ROW_WORDS};
use crate::network::packing::Field;

pub(crate) const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// The default size of a sample of a model with very large rules.
pub(crate) const FEWEST_DEFAULT_SAMPLES: u64 = 10_000;
/// Among this many samples, leaving out one that is unfinished changes no estimate by more than its interval allows.
const MANY: u64 = 1000;

/// When a sample is cut short.
pub(crate) struct Cutoff {
    pub(crate) started: Instant,
    pub(crate) seconds: f64,
    /// Whether it also stops a walk that is under way. If not, the sample gets a hundred states at least.
    pub(crate) is_firm: bool,
    /// The time to set aside for each state on a cycle, to put it in the result and write it out.
    pub(crate) cycle_state_seconds: f64,
    pub(crate) most_cycle_states: u64,
}

impl Cutoff {
    pub(crate) fn is_reached(&self, counts: &BasinCounts) -> bool {
        if self.seconds.is_infinite() || counts.states < if self.is_firm { 1 } else { 100 } {
            return false;
        }
        let set_aside = (counts.cycle_states() as f64 * self.cycle_state_seconds).min(0.9 * self.seconds);
        self.started.elapsed().as_secs_f64() + set_aside > self.seconds
            || counts.basins.len() as u64 >= MANY && counts.cycle_states() > self.most_cycle_states
    }
}

/// Which states a sample has.
pub(crate) struct Draws<'a> {
    pub(crate) seed: u64,
    pub(crate) samples: u64,
    /// Each variable's number among the model's free ones, so that reductions do not change its bits.
    pub(crate) numbers: &'a [usize],
}

pub(crate) fn check_size(samples: u64) -> Result<()> {
    if (1..=limits::SAMPLES).contains(&samples) {
        return Ok(());
    }
    Err(Error::Setting {
        reason: format!("a sample has from 1 to 2^{} states, not {samples}", limits::SAMPLES.ilog2()),
    })
}

/// SplitMix64's output function.
#[inline]
pub(crate) fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ bits >> 31
}

/// One variable's binary digits for 32 samples. Those whose level is too high are drawn again.
fn draw(stream: u64, number: usize, field: Field) -> [u32; 8] {
    let (width, mut digits) = (field.bits().len(), [0; 8]);
    let (mut open, mut counter) = (u32::MAX, (number as u64) << 32);
    while open != 0 {
        let mut too_high = u32::MAX;
        for (place, digit) in digits[..width].iter_mut().enumerate() {
            counter += 1;
            let bits = (mix(stream.wrapping_add(counter.wrapping_mul(GOLDEN))) >> 32) as u32;
            *digit = *digit & !open | bits & open;
            too_high = if field.levels >> place & 1 == 1 { too_high & bits } else { too_high | bits };
        }
        open &= if field.levels.is_power_of_two() { 0 } else { too_high };
    }
    digits
}

impl Draws<'_> {
    /// Puts the samples of one batch in its rows: 32 for each half of each word.
    pub(crate) fn fill(&self, batch: &mut Batch, fields: &[Field], index: u64) {
        batch.rows.fill([0; ROW_WORDS]);
        for half in 0..2 * ROW_WORDS {
            let word = index * 2 * ROW_WORDS as u64 + half as u64;
            let stream = mix(mix(self.seed.wrapping_add(GOLDEN)).wrapping_add(word.wrapping_mul(GOLDEN)));
            for (&field, &number) in fields.iter().zip(self.numbers) {
                for (row, digit) in batch.rows[field.bits()].iter_mut().zip(draw(stream, number, field)) {
                    row[half / 2] |= u64::from(digit) << (32 * (half % 2));
                }
            }
        }
    }

    /// Follows the samples on the CPU, which needs no compiler. Most should settle within `steps`.
    pub(crate) fn follow_on_host(
        &self,
        dynamics: &Dynamics,
        steps: usize,
        host: &Device,
        cutoff: &Cutoff,
        monitor: &mut Monitor,
    ) -> Result<BasinCounts> {
        let seconds = if cutoff.is_firm { cutoff.seconds } else { f64::INFINITY };
        // The first batch must leave time to count it.
        let steps = steps.min((seconds / 8.0 / dynamics.batch_seconds()) as usize);
        let counts = run_for(seconds, monitor.cancel, |stop| {
            let counter = BasinCounter::new(dynamics, limits::SAMPLE_WALK_STEPS, stop);
            let mut last_counted = Instant::now();
            let enough = |counts: &BasinCounts| {
                last_counted = Instant::now();
                cutoff.is_reached(counts)
            };
            let ended = self.count_in_order((dynamics, steps), host, &counter, enough, stop, monitor);
            let counts = counter.into_counts();
            // A walk that took most of the time may be one of many that never end, which the counts would hide.
            let is_fair = counts.states >= MANY
                || counts.states > 0 && last_counted.elapsed().as_secs_f64() < seconds / 2.0;
            match ended {
                Err(Error::Cancelled) if is_fair => Ok(counts),
                ended => ended.map(|()| counts),
            }
        })?;
        monitor.cancel.check()?;
        counts.ok_or_else(|| {
            let excess = "a sampled state did not reach its attractor within the time limit";
            Error::too_large(excess, Advice::RaiseTimeLimit)
        })
    }

    /// Steps a round of batches on all threads, while one of them counts the round before.
    fn count_in_order(
        &self,
        (dynamics, steps): (&Dynamics, usize),
        host: &Device,
        counter: &BasinCounter,
        mut enough: impl FnMut(&BasinCounts) -> bool + Send,
        stop: &CancelToken,
        monitor: &mut Monitor,
    ) -> Result<()> {
        const GATES_PER_ROUND: usize = 1 << 24;
        let (words, threads) = (dynamics.packing.words, host.info().multiprocessors);
        let advance = |batch: &mut Batch, index: u64| -> Result<Vec<u64>> {
            stop.check()?;
            self.fill(batch, &dynamics.packing.fields, index);
            batch.step_rows(steps);
            let mut keys = vec![0; BATCH * words];
            batch.read_keys(&mut keys);
            let drawn = (self.samples - index * BATCH as u64).min(BATCH as u64) as usize;
            let mut in_order = Vec::with_capacity(drawn * words);
            for place in (0..drawn).map(|sample| sample % 64 * ROW_WORDS + sample / 64) {
                in_order.extend(keys[place * words..][..words].iter().copied());
            }
            Ok(in_order)
        };
        let batches = self.samples.div_ceil(BATCH as u64);
        let longest_round = (GATES_PER_ROUND / (steps * dynamics.gates() + 20_000 * words)).max(1) * threads;
        let (mut next, mut ready) = (0, Vec::<Vec<u64>>::new());
        while next < batches || !ready.is_empty() {
            let end = batches.min(next + (4 * ready.len()).clamp(threads, longest_round) as u64);
            let count = || counter.add_until(ready.iter().flat_map(|keys| keys.chunks(words)), &mut enough);
            let step =
                || (next..end).into_par_iter().map_init(|| dynamics.batch(), advance).collect::<Result<_>>();
            let (is_cut, stepped) = host.install(|| rayon::join(count, step));
            if is_cut? {
                break;
            }
            monitor.reached(next * BATCH as u64)?;
            (next, ready) = (end, stepped?);
        }
        Ok(())
    }
}
