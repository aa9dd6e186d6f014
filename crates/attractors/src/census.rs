//! The attractors found so far, with the states counted for each, held within the limits.

use crate::error::{Error, Result};
use crate::limits;

/// One attractor, named by the smallest key on its cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Basin {
    pub(crate) first: u64,
    pub(crate) period: u32,
    pub(crate) states: u64,
}

#[derive(Default)]
pub(crate) struct Census {
    pub(crate) basins: Vec<Basin>,
    cycle_states: u64,
}

impl Census {
    /// Adds an attractor with no states counted yet, and returns its index.
    pub(crate) fn discover(&mut self, first: u64, period: u64) -> Result<u32> {
        self.cycle_states += period;
        if self.basins.len() == limits::ATTRACTORS {
            return Err(Error::too_many_attractors());
        }
        if self.cycle_states > limits::CYCLE_STATES {
            return Err(Error::cycles_too_long());
        }
        self.basins.push(Basin { first, period: period as u32, states: 0 });
        Ok(self.basins.len() as u32 - 1)
    }

    pub(crate) fn credit(&mut self, attractor: u32, states: u64) {
        self.basins[attractor as usize].states += states;
    }
}
