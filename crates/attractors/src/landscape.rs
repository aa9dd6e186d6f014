//! The result of a search: every attractor with its cycle and its basin.

use std::ops::Range;
use std::time::Duration;

use kernsmith_runtime::{CancelToken, DeviceInfo};
use num_bigint::BigUint;

use crate::census::Census;
use crate::dynamics::Dynamics;
use crate::error::{Error, Result};
use crate::method::Method;
use crate::model::{Model, Variable};
use crate::packing::Packing;
use crate::progress::go_on;

/// All the attractors of a model under synchronous update. Their basins add up to the number of states.
#[derive(Clone, Debug)]
pub struct Landscape {
    variables: Vec<Variable>,
    states: BigUint,
    packing: Packing,
    /// Each basin, and its cycle's place in `keys`.
    attractors: Vec<(BigUint, Range<usize>)>,
    keys: Vec<u64>,
    pub(crate) run: Run,
}

/// How a result was come by.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) method: Method,
    pub(crate) device: DeviceInfo,
    pub(crate) setup: Duration,
    pub(crate) search: Duration,
}

/// One fixed point or cycle of a [`Landscape`].
#[derive(Clone, Copy, Debug)]
pub struct Attractor<'a> {
    landscape: &'a Landscape,
    basin: &'a BigUint,
    keys: &'a [u64],
}

impl Landscape {
    /// Checks the count, sorts the attractors and spells out their cycles.
    pub(crate) fn new(
        model: &Model,
        dynamics: &Dynamics,
        census: Census,
        run: Run,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let mut basins = census.basins;
        let counted = BigUint::from(basins.iter().map(|basin| u128::from(basin.states)).sum::<u128>());
        let states = model.states();
        if counted != states {
            return Err(Error::Miscount { counted, states });
        }
        basins.sort_unstable_by_key(|basin| (std::cmp::Reverse(basin.states), basin.first));

        let mut walker = dynamics.walker();
        let mut keys = Vec::with_capacity(basins.iter().map(|basin| basin.period as usize).sum());
        let mut attractors = Vec::with_capacity(basins.len());
        for basin in basins {
            let start = keys.len();
            keys.push(basin.first);
            for previous in start..start + basin.period as usize - 1 {
                go_on(cancel)?;
                keys.push(walker.successor(keys[previous]));
            }
            attractors.push((basin.states.into(), start..keys.len()));
        }
        Ok(Self {
            variables: model.variables.clone(),
            states,
            packing: dynamics.packing.clone(),
            attractors,
            keys,
            run,
        })
    }

    /// The model's variables, in the order of the levels in each state.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The number of states, which fixed variables do not add to.
    pub fn states(&self) -> &BigUint {
        &self.states
    }

    /// The attractors by falling basin, then by first state.
    pub fn attractors(&self) -> impl ExactSizeIterator<Item = Attractor<'_>> + Clone {
        self.attractors.iter().map(|(basin, cycle)| Attractor {
            landscape: self,
            basin,
            keys: &self.keys[cycle.clone()],
        })
    }

    /// The method that found them, which is never [`Method::Auto`].
    pub fn method(&self) -> Method {
        self.run.method
    }

    /// The device that searched.
    pub fn device(&self) -> &DeviceInfo {
        &self.run.device
    }

    /// The time spent before the search: on the circuit, the plan, the device and compiling.
    pub fn setup_time(&self) -> Duration {
        self.run.setup
    }

    /// The time that the search itself took.
    pub fn search_time(&self) -> Duration {
        self.run.search
    }

    fn levels_of(&self, key: u64) -> Vec<u8> {
        let mut free = self.packing.fields.iter().map(|field| field.get(key));
        self.variables.iter().filter_map(|variable| variable.fixed.or_else(|| free.next())).collect()
    }
}

impl<'a> Attractor<'a> {
    /// The number of states that end in this attractor, its own included.
    pub fn basin(&self) -> &'a BigUint {
        self.basin
    }

    /// The basin as a share of all states, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        let excess = self.landscape.states.bits().saturating_sub(u64::BITS.into());
        let leading = |count: &BigUint| (count >> excess).iter_u64_digits().next().unwrap_or(0) as f64;
        leading(self.basin) / leading(&self.landscape.states)
    }

    /// The number of states on the cycle, which is 1 for a fixed point.
    pub fn period(&self) -> usize {
        self.keys.len()
    }

    /// The cycle's states in the order of time, from the smallest. Each has a level for every variable.
    pub fn cycle(&self) -> impl ExactSizeIterator<Item = Vec<u8>> + Clone + use<'a> {
        let landscape = self.landscape;
        self.keys.iter().map(move |&key| landscape.levels_of(key))
    }
}
