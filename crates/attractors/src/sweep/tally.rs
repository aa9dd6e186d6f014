//! The host's half of a sweep: following the few states that the kernel leaves to their cycles.

use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use crate::census::Census;
use crate::dynamics::{Dynamics, Walker};
use crate::error::{Error, Result};
use crate::limits;
use crate::progress::go_on;

/// Set in every key that a kernel reports, so that zeroed memory is an empty table.
pub(super) const TAKEN: u64 = 1 << limits::KEY_BITS;

/// Steps that all states take together, far more cheaply than one at a time, before they are looked up.
const HEAD_START: usize = 32;
/// Entries in each of the two memories of past walks. It fills a table of 2^21 slots, or 36 MB.
const MEMORY: usize = 1_800_000;
/// The least distance between the landmarks of a long walk, and the most landmarks that one walk leaves.
const SPACING: u64 = 64;
const LANDMARKS_PER_WALK: usize = 1 << 18;

/// A state, and how many starting states have reached it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arrival {
    pub(super) key: u64,
    pub(super) count: u64,
}

pub(super) struct Tally<'a> {
    dynamics: &'a Dynamics,
    finder: Mutex<Finder<'a>>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(dynamics: &'a Dynamics, cancel: &'a CancelToken) -> Self {
        let finder = Finder {
            walker: dynamics.walker(),
            cancel,
            census: Census::default(),
            by_first: FxHashMap::default(),
            recent: FxHashMap::default(),
            landmarks: FxHashMap::default(),
            failed: false,
        };
        Self { dynamics, finder: Mutex::new(finder) }
    }

    /// Credits each arrival to the attractor that its state leads to.
    pub(super) fn add(&self, arrivals: &[Arrival]) -> Result<()> {
        let mut batch = self.dynamics.batch();
        for arrivals in arrivals.chunks(1 << 13) {
            let mut keys: Vec<u64> = arrivals.iter().map(|arrival| arrival.key & !TAKEN).collect();
            batch.advance(&mut keys, HEAD_START);
            let mut finder = self.finder.lock().unwrap_or_else(PoisonError::into_inner);
            // Another thread has the error to report, and finding it again could take as long.
            if finder.failed {
                return Ok(());
            }
            go_on(finder.cancel)?;
            for (key, arrival) in keys.into_iter().zip(arrivals) {
                let attractor = finder.attractor_of(key);
                finder.failed = attractor.is_err();
                finder.census.credit(attractor?, arrival.count);
            }
        }
        Ok(())
    }

    pub(super) fn into_census(self) -> Census {
        self.finder.into_inner().unwrap_or_else(PoisonError::into_inner).census
    }
}

/// Finds a state's attractor. `by_first` is the record; the other two maps only shorten walks, and are
/// emptied when full.
struct Finder<'a> {
    walker: Walker<'a>,
    cancel: &'a CancelToken,
    census: Census,
    by_first: FxHashMap<u64, u32>,
    /// The first states of each walk.
    recent: FxHashMap<u64, u32>,
    /// States spread along long walks, which bound every later walk that joins one.
    landmarks: FxHashMap<u64, u32>,
    failed: bool,
}

impl Finder<'_> {
    fn known(&self, key: u64) -> Option<u32> {
        [&self.by_first, &self.recent, &self.landmarks].into_iter().find_map(|map| map.get(&key)).copied()
    }

    /// Walks until a known state, or until Brent's method closes a new cycle.
    fn attractor_of(&mut self, start: u64) -> Result<u32> {
        let mut trail = Trail::default();
        let (mut key, mut anchor, mut anchored_at, mut smallest) = (start, start, 0, start);
        let attractor = loop {
            if let Some(attractor) = self.known(key) {
                break attractor;
            }
            trail.record(key);
            key = self.step(key, trail.steps)?;
            if key == anchor {
                let attractor = self.census.discover(smallest, trail.steps - anchored_at)?;
                self.by_first.insert(smallest, attractor);
                break attractor;
            }
            smallest = smallest.min(key);
            if trail.steps.is_power_of_two() {
                (anchor, anchored_at, smallest) = (key, trail.steps, key);
            }
        };
        // A walk of one step is as quick to repeat as to remember.
        if trail.steps > 1 {
            remember(&mut self.recent, &trail.first, attractor);
            remember(&mut self.landmarks, &trail.spaced, attractor);
        }
        Ok(attractor)
    }

    fn step(&mut self, key: u64, steps: u64) -> Result<u64> {
        go_on(self.cancel)?;
        if steps > limits::WALK_STEPS {
            return Err(Error::TooLarge {
                excess: format!(
                    "a state was followed for {} steps without closing its cycle",
                    limits::WALK_STEPS
                ),
                help: "`--method table` takes transients of any length, in models of up to 2^30 states",
            });
        }
        Ok(self.walker.successor(key))
    }
}

fn remember(memory: &mut FxHashMap<u64, u32>, keys: &[u64], attractor: u32) {
    if memory.len() + keys.len() > MEMORY {
        memory.clear();
    }
    memory.extend(keys.iter().map(|&key| (key, attractor)));
}

/// A bounded record of one walk: its start in full, then evenly spaced states.
#[derive(Default)]
struct Trail {
    steps: u64,
    first: Vec<u64>,
    spaced: Vec<u64>,
    thinnings: u32,
}

impl Trail {
    fn record(&mut self, key: u64) {
        self.steps += 1;
        if self.steps < SPACING {
            self.first.push(key);
        } else if self.steps.is_multiple_of(SPACING << self.thinnings) {
            self.spaced.push(key);
            if self.spaced.len() == LANDMARKS_PER_WALK {
                self.spaced = self.spaced.iter().copied().skip(1).step_by(2).collect();
                self.thinnings += 1;
            }
        }
    }
}
