//! The counts of a shard or a checkpoint.

mod merge;
mod stored;

use std::collections::BTreeMap;
use std::ops::Range;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use crate::collect::Cycles;
use crate::error::{Error, Result};
use crate::landscape::packing_of;
use crate::model::{Model, Variable};
use crate::packing::count_states;
use crate::shard::Shard;
use crate::sweep::Units;
use stored::StoredShard;
pub(crate) use stored::stored_variables;

/// The counts of one shard of a sweep. A checkpoint is a part that is not finished yet.
#[derive(Clone, Debug)]
pub struct Part {
    /// The file that it came from, for messages.
    origin: String,
    content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Content {
    /// With `variables`, this is the model's fingerprint.
    model: String,
    #[serde(with = "stored_variables")]
    variables: Vec<Variable>,
    units: Units,
    #[serde(with = "StoredShard")]
    shard: Shard,
    /// How many of the shard's units are counted.
    done: u64,
    /// Each cycle, with one character for each level of each free variable, and its count in decimal.
    attractors: BTreeMap<String, String>,
}

impl Part {
    /// Which shard this is.
    pub fn shard(&self) -> Shard {
        self.content.shard
    }

    /// Whether this is a part of a sweep of `model`, as it is now fixed and stepped.
    pub fn belongs_to(&self, model: &Model) -> bool {
        self.content.model == model.digest.to_string() && self.content.variables == model.variables
    }

    pub(crate) fn empty(model: &Model, shard: Shard, units: Units) -> Self {
        let (variables, model) = (model.variables.clone(), model.digest.to_string());
        let content = Content { model, variables, units, shard, done: 0, attractors: BTreeMap::new() };
        Self { origin: format!("shard {shard}"), content }
    }

    /// This checkpoint, if it is one of this shard of this model.
    pub(crate) fn resuming(self, model: &Model, shard: Shard) -> Result<Self> {
        if !self.belongs_to(model) {
            return Err(self.problem(
                "is the checkpoint of another model, or of other levels, fixes or stepwise variables",
            ));
        }
        if self.shard() != shard {
            return Err(self.problem(format!("is the checkpoint of shard {}, not of {shard}", self.shard())));
        }
        Ok(self)
    }

    pub(crate) fn units(&self) -> &Units {
        &self.content.units
    }

    pub(crate) fn places_left(&self) -> Range<u64> {
        let places = self.shard().places(self.units());
        places.start + self.content.done..places.end
    }

    /// This part with the counts of its next `units` units.
    pub(crate) fn extended(&self, cycles: &Cycles, units: u64) -> Result<Self> {
        let (mut part, packing) = (self.clone(), packing_of(&self.content.variables));
        for (count, cycle) in &cycles.attractors {
            let levels = cycles.keys[cycle.clone()].chunks(packing.words).flat_map(|key| packing.unpack(key));
            part.credit(levels.map(|level| char::from(b'0' + level)).collect(), count.clone());
        }
        part.content.done += units;
        let (counted, states) = part.totals();
        if counted != states {
            return Err(Error::Miscount { counted, states });
        }
        Ok(part)
    }

    fn free_levels(&self) -> Vec<u8> {
        self.content
            .variables
            .iter()
            .filter(|variable| variable.fixed.is_none())
            .map(|variable| variable.levels)
            .collect()
    }

    /// The sum of the counts, and the states in the units that are done.
    fn totals(&self) -> (BigUint, BigUint) {
        let states = count_states(&self.free_levels()) / self.units().count * self.content.done;
        (self.counts().map(|(_, count)| count).sum(), states)
    }

    fn counts(&self) -> impl Iterator<Item = (&String, BigUint)> {
        self.content.attractors.iter().map(|(cycle, count)| (cycle, count.parse().unwrap_or_default()))
    }

    fn credit(&mut self, cycle: String, count: BigUint) {
        let entry = self.content.attractors.entry(cycle).or_default();
        *entry = (count + entry.parse::<BigUint>().unwrap_or_default()).to_string();
    }

    fn problem(&self, problem: impl Into<String>) -> Error {
        Error::Part { origin: self.origin.clone(), problem: problem.into() }
    }
}
