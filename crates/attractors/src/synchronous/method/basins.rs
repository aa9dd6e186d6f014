//! The attractors found so far, with the states counted for each, held within the limits.

use crate::error::{Error, Result};
use crate::limits;
use crate::network::packing::Key;

/// One attractor, named by a state in its basin, and the states that were counted for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Basin<Count = u64> {
    pub(crate) member: Key,
    pub(crate) period: u32,
    pub(crate) states: Count,
}

/// Counts attractors and their cycles' states against the limits.
#[derive(Clone, Default)]
pub(crate) struct Quota {
    attractors: usize,
    cycle_states: u64,
}

impl Quota {
    pub(crate) fn admit(&mut self, period: u64) -> Result<()> {
        self.attractors += 1;
        self.cycle_states += period;
        if self.attractors > limits::ATTRACTORS {
            return Err(Error::too_many_attractors());
        }
        if self.cycle_states > limits::CYCLE_STATES {
            return Err(Error::cycles_too_long());
        }
        Ok(())
    }
}

/// The basins of one network, as far as they have been counted.
#[derive(Clone, Default)]
pub(crate) struct BasinCounts {
    pub(crate) basins: Vec<Basin>,
    /// The states counted for all of them.
    pub(crate) states: u64,
    quota: Quota,
}

impl BasinCounts {
    /// Adds an attractor with no states counted yet, and returns its index.
    pub(crate) fn add_attractor(&mut self, member: Key, period: u64) -> Result<u32> {
        self.quota.admit(period)?;
        self.basins.push(Basin { member, period: period as u32, states: 0 });
        Ok(self.basins.len() as u32 - 1)
    }

    pub(crate) fn add_states(&mut self, attractor: u32, states: u64) {
        self.basins[attractor as usize].states += states;
        self.states += states;
    }

    /// The states on all the cycles.
    pub(crate) fn cycle_states(&self) -> u64 {
        self.quota.cycle_states
    }
}
