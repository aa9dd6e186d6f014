//! The host's half of a sweep or a sample: following the few states that are left to their cycles.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use super::basins::BasinCounts;
use crate::error::{Error, Result};
use crate::limits;
use crate::network::dynamics::{Dynamics, Walker};
use crate::network::packing::Key;

/// Set in every word of a key that a kernel reports, so that zeroed memory is an empty table.
pub(crate) const TAKEN: u64 = 1 << limits::KEY_BITS;

/// Steps that all states take together, far more cheaply than one at a time, before they are looked up.
pub(crate) const HEAD_START: usize = 32;
/// Words of keys in each of the two caches of past walks. It fills a table of 2^20 slots, or 35 MB.
const CACHE_WORDS: usize = 900_000;
/// The least distance between the landmarks of a long walk, and the most landmarks that one walk leaves.
const SPACING: u64 = 64;
const LANDMARKS_PER_WALK: usize = 1 << 17;

pub(crate) struct BasinCounter<'a> {
    dynamics: &'a Dynamics,
    finder: Mutex<Finder<'a>>,
}

impl<'a> BasinCounter<'a> {
    /// Gives up on a state that has not closed its cycle within `most_steps`.
    pub(crate) fn new(dynamics: &'a Dynamics, most_steps: u64, cancel: &'a CancelToken) -> Self {
        let finder = Finder {
            most_steps,
            walk_began: Instant::now(),
            warned: false,
            walker: dynamics.walker(),
            cancel,
            counts: BasinCounts::default(),
            by_first: FxHashMap::default(),
            recent: FxHashMap::default(),
            landmarks: FxHashMap::default(),
            failed: false,
        };
        Self { dynamics, finder: Mutex::new(finder) }
    }

    /// Counts what a kernel reports: records of a key, then the starting states that have reached it.
    pub(crate) fn add_arrivals(&self, arrivals: &[u64]) -> Result<()> {
        let (mut batch, words) = (self.dynamics.batch(), self.dynamics.packing.words);
        for arrivals in arrivals.chunks((words + 1) << 13) {
            let records = arrivals.chunks_exact(words + 1);
            let mut keys: Vec<u64> =
                records.clone().flat_map(|record| &record[..words]).map(|w| w & !TAKEN).collect();
            batch.advance(&mut keys, HEAD_START);
            self.add(keys.chunks_exact(words).zip(records.map(|record| record[words])))?;
        }
        Ok(())
    }

    /// Adds each count to the attractor that its state leads to.
    pub(crate) fn add<'k>(&self, states: impl Iterator<Item = (&'k [u64], u64)>) -> Result<()> {
        let mut finder = self.lock();
        // Another thread has the error to report, and finding it again could take as long.
        if finder.failed {
            return Ok(());
        }
        finder.cancel.check()?;
        for (key, count) in states {
            let attractor = finder.known(key).map_or_else(|| finder.walk(key), Ok);
            finder.failed = attractor.is_err();
            finder.counts.add_states(attractor?, count);
        }
        Ok(())
    }

    /// Counts one state after another, until there are `enough`, which is asked after each walk and at the end.
    pub(crate) fn add_until<'k>(
        &self,
        states: impl Iterator<Item = &'k [u64]>,
        mut enough: impl FnMut(&BasinCounts) -> bool,
    ) -> Result<bool> {
        let mut finder = self.lock();
        for key in states {
            let known = finder.known(key);
            let attractor = known.map_or_else(|| finder.walk(key), Ok)?;
            finder.counts.add_states(attractor, 1);
            if known.is_none() && enough(&finder.counts) {
                return Ok(true);
            }
        }
        Ok(enough(&finder.counts))
    }

    pub(crate) fn has(&self, enough: impl FnOnce(&BasinCounts) -> bool) -> bool {
        enough(&self.lock().counts)
    }

    pub(crate) fn counts(&self) -> BasinCounts {
        self.lock().counts.clone()
    }

    pub(crate) fn into_counts(self) -> BasinCounts {
        std::mem::take(&mut self.lock().counts)
    }

    fn lock(&self) -> MutexGuard<'_, Finder<'a>> {
        self.finder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Finds a state's attractor. `by_first` is the record; the other two maps only shorten walks, and are
/// emptied when full.
struct Finder<'a> {
    walker: Walker<'a>,
    most_steps: u64,
    walk_began: Instant,
    warned: bool,
    cancel: &'a CancelToken,
    counts: BasinCounts,
    by_first: FxHashMap<Key, u32>,
    /// The first states of each walk.
    recent: FxHashMap<Key, u32>,
    /// States spread along long walks, which bound every later walk that joins one.
    landmarks: FxHashMap<Key, u32>,
    failed: bool,
}

impl Finder<'_> {
    fn known(&self, key: &[u64]) -> Option<u32> {
        [&self.by_first, &self.recent, &self.landmarks].into_iter().find_map(|map| map.get(key)).copied()
    }

    /// Walks until a known state, or until Brent's method closes a new cycle.
    fn walk(&mut self, start: &[u64]) -> Result<u32> {
        let mut trail = Trail::default();
        let mut key = Key::from_slice(start);
        let (mut anchor, mut anchored_at, mut smallest) = (key.clone(), 0, key.clone());
        let attractor = loop {
            trail.record(&key);
            self.step(&mut key, trail.steps)?;
            if let Some(attractor) = self.known(&key) {
                break attractor;
            }
            if key == anchor {
                let attractor = self.counts.add_attractor(smallest.clone(), trail.steps - anchored_at)?;
                self.by_first.insert(smallest, attractor);
                break attractor;
            }
            if trail.steps.is_power_of_two() {
                (anchor, anchored_at, smallest) = (key.clone(), trail.steps, key.clone());
            } else if key < smallest {
                smallest.copy_from_slice(&key);
            }
        };
        // A new fixed point is in `by_first` already.
        if trail.steps > 1 || key[..] != *start {
            remember(&mut self.recent, trail.first, attractor);
            remember(&mut self.landmarks, trail.spaced, attractor);
        }
        Ok(attractor)
    }

    fn step(&mut self, key: &mut [u64], steps: u64) -> Result<()> {
        self.cancel.check()?;
        if steps > self.most_steps {
            return Err(Error::walk_too_long(self.most_steps));
        }
        // Most walks are too short to be worth a look at the clock.
        if steps == SPACING {
            self.walk_began = Instant::now();
        }
        if steps > limits::SAMPLE_WALK_STEPS && !std::mem::replace(&mut self.warned, true) {
            let wait =
                self.walk_began.elapsed().as_secs_f64() * (self.most_steps - steps) as f64 / steps as f64;
            tracing::warn!(
                "a state has taken {steps} steps without closing its cycle; progress waits for it, for at most \
                 about {wait:.0} s before the search gives up"
            );
        }
        self.walker.step(key);
        Ok(())
    }
}

fn remember(memory: &mut FxHashMap<Key, u32>, keys: Vec<Key>, attractor: u32) {
    if (memory.len() + keys.len()) * keys.first().map_or(0, Key::len) > CACHE_WORDS {
        memory.clear();
    }
    memory.extend(keys.into_iter().map(|key| (key, attractor)));
}

/// A bounded record of one walk: its start in full, then evenly spaced states.
#[derive(Default)]
struct Trail {
    steps: u64,
    first: Vec<Key>,
    spaced: Vec<Key>,
    thinnings: u32,
}

impl Trail {
    fn record(&mut self, key: &Key) {
        self.steps += 1;
        if self.steps < SPACING {
            self.first.push(key.clone());
        } else if self.steps.is_multiple_of(SPACING << self.thinnings) {
            self.spaced.push(key.clone());
            if self.spaced.len() == LANDMARKS_PER_WALK {
                self.spaced = self.spaced.drain(..).skip(1).step_by(2).collect();
                self.thinnings += 1;
            }
        }
    }
}
