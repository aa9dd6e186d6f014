//! The `sample` method: seeded random states, followed to their attractors.
//!
//! A sample's bits depend only on the seed, its number and the variable, so every device and every number of
//! threads gives the same counts. random_states.cuh.j2 draws the same bits on a GPU.

use kernsmith_runtime::Device;
use rayon::prelude::*;

use super::basins::BasinCounts;
use super::counter::BasinCounter;
use super::progress::Monitor;
use crate::error::Result;
use crate::limits;
use crate::network::dynamics::{BATCH, Batch, Dynamics, ROW_WORDS};
use crate::network::packing::Field;

const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// Which states a sample has.
pub(crate) struct Draws<'a> {
    pub(crate) seed: u64,
    pub(crate) samples: u64,
    /// Each variable's number among the model's free ones, so that reductions do not change its bits.
    pub(crate) numbers: &'a [usize],
}

/// SplitMix64's output function.
fn mix(mut bits: u64) -> u64 {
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
    fn fill(&self, batch: &mut Batch, fields: &[Field], index: u64) {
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
        monitor: &mut Monitor,
    ) -> Result<BasinCounts> {
        const GATES_PER_ROUND: usize = 1 << 24;
        let (cancel, packing) = (monitor.cancel, &dynamics.packing);
        let counter = BasinCounter::new(dynamics, limits::SAMPLE_WALK_STEPS, cancel);
        let follow = |(batch, keys): &mut (Batch, Vec<u64>), index: u64| {
            cancel.check()?;
            self.fill(batch, &packing.fields, index);
            batch.step_rows(steps);
            batch.read_keys(keys);
            let sample =
                |key: usize| index * BATCH as u64 + (64 * (key % ROW_WORDS) + key / ROW_WORDS) as u64;
            let drawn = keys.chunks(packing.words).enumerate().filter(|(key, _)| sample(*key) < self.samples);
            counter.add(drawn.map(|(_, key)| (key, 1)))
        };
        let batches = self.samples.div_ceil(BATCH as u64);
        let round =
            (GATES_PER_ROUND / (steps * dynamics.gates() + 20_000)).max(2) * host.info().multiprocessors;
        for first in (0..batches).step_by(round) {
            let end = batches.min(first + round as u64);
            let workspace = || (dynamics.batch(), vec![0; BATCH * packing.words]);
            host.install(|| (first..end).into_par_iter().try_for_each_init(workspace, follow))?;
            monitor.reached(end * BATCH as u64)?;
        }
        Ok(counter.into_counts())
    }
}
