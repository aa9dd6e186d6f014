//! The `table` method: every state's successor in memory, then one linear pass over them.

use rayon::prelude::*;

use super::basins::BasinCounts;
use super::progress::Monitor;
use crate::error::{Advice, Error, Result};
use crate::network::dynamics::{BATCH, Dynamics};
use crate::network::packing::{Key, Packing};

// An entry starts as the successor's rank, gains ON_PATH while it is being followed, and ends as its
// attractor's index with SETTLED. Ranks need only the 30 bits below these two.
const SETTLED: u32 = 1 << 31;
const ON_PATH: u32 = 1 << 30;

const LOOKAHEAD: usize = 24;
/// Steps of the pass between two reports of progress.
const REPORT_EVERY: u32 = 1 << 20;

/// Runs on the current rayon pool. Filling the table counts as the first half of the progress.
pub(crate) fn search(dynamics: &Dynamics, states: u64, monitor: &mut Monitor) -> Result<BasinCounts> {
    let mut pass = Pass { table: successors(dynamics, states, monitor)?, steps: 0, settled: 0, monitor };
    let mut counts = BasinCounts::default();
    for start in 0..pass.table.len() {
        // Most paths are one step long, so the cache miss for that step is started early.
        if let Some(&ahead) = pass.table.get(start + LOOKAHEAD) {
            std::hint::black_box(pass.table.get(ahead as usize).copied());
        }
        if pass.table[start] & SETTLED != 0 {
            continue;
        }
        let end = pass.mark_path(start)?;
        let attractor = match pass.table[end] {
            entry if entry & SETTLED != 0 => entry & !SETTLED,
            _ => {
                let member = Key::from_elem(dynamics.packing.key(end as u64), 1);
                counts.add_attractor(member, pass.period(end)?)?
            }
        };
        counts.add_states(attractor, pass.settle_path(start, attractor)?);
    }
    Ok(counts)
}

fn successors(dynamics: &Dynamics, states: u64, monitor: &mut Monitor) -> Result<Vec<u32>> {
    let packing = &dynamics.packing;
    let mut table: Vec<u32> = bytemuck::try_zeroed_vec(states as usize).map_err(|()| {
        Error::too_large(format!("there is no memory for a table of {} MiB", states >> 18), Advice::UseSweep)
    })?;
    let ranks = Ranks::of(packing);
    let cancel = monitor.cancel;
    let share = BATCH * ((1 << 14) / dynamics.gates().max(1)).max(1);
    let round = share * 64 * rayon::current_num_threads();
    for (start, entries) in (0..).step_by(round).zip(table.chunks_mut(round)) {
        let shares = entries.par_chunks_mut(share).enumerate();
        shares.try_for_each_init(
            || (dynamics.batch(), Vec::new()),
            |(batch, keys), (index, entries)| {
                let first = packing.key((start + index * share) as u64);
                keys.clear();
                keys.extend(
                    std::iter::successors(Some(first), |&key| Some(packing.following(key)))
                        .take(entries.len()),
                );
                batch.advance(keys, 1);
                entries.iter_mut().zip(keys).for_each(|(entry, key)| *entry = ranks.rank(*key));
                cancel.check()
            },
        )?;
        monitor.reached((start + entries.len()) as u64 / 2)?;
    }
    Ok(table)
}

/// A rank is a weighted sum of its key's bits, looked up a byte at a time.
struct Ranks(Vec<[u32; 256]>);

impl Ranks {
    fn of(packing: &Packing) -> Self {
        let sums = |weights: &[u64]| {
            std::array::from_fn(|byte| {
                (0..).zip(weights).map(|(bit, w)| (byte as u64 >> bit & 1) * w).sum::<u64>() as u32
            })
        };
        Self(packing.rank_weights().chunks(8).map(sums).collect())
    }

    fn rank(&self, key: u64) -> u32 {
        self.0.iter().zip(key.to_le_bytes()).map(|(sums, byte)| sums[usize::from(byte)]).sum()
    }
}

struct Pass<'a, 'caller> {
    table: Vec<u32>,
    steps: u32,
    settled: u64,
    monitor: &'a mut Monitor<'caller>,
}

impl Pass<'_, '_> {
    /// Marks the path from `state`, and returns its first state that was settled or marked before.
    fn mark_path(&mut self, mut state: usize) -> Result<usize> {
        while self.table[state] & (SETTLED | ON_PATH) == 0 {
            self.table[state] |= ON_PATH;
            state = self.follow(state)?;
        }
        Ok(state)
    }

    /// The length of the cycle through `entry`.
    fn period(&mut self, entry: usize) -> Result<u64> {
        let (mut period, mut state) = (1, self.follow(entry)?);
        while state != entry {
            (period, state) = (period + 1, self.follow(state)?);
        }
        Ok(period)
    }

    /// Gives the marked path from `state` to `attractor`, and returns its length.
    fn settle_path(&mut self, mut state: usize, attractor: u32) -> Result<u64> {
        let before = self.settled;
        while self.table[state] & SETTLED == 0 {
            let next = self.follow(state)?;
            self.table[state] = SETTLED | attractor;
            self.settled += 1;
            state = next;
        }
        Ok(self.settled - before)
    }

    #[inline]
    fn follow(&mut self, state: usize) -> Result<usize> {
        self.steps = self.steps.wrapping_add(1);
        if self.steps.is_multiple_of(REPORT_EVERY) {
            self.monitor.reached((self.table.len() as u64 + self.settled) / 2)?;
        }
        Ok((self.table[state] & !ON_PATH) as usize)
    }
}
