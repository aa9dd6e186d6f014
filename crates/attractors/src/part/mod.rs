//! The counts of a shard or a checkpoint.

mod merge;
mod stored;

use std::collections::BTreeMap;
use std::iter::zip;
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

    /// Refuses a part that is not of `model`, as it is now fixed and stepped.
    fn check_model(&self, model: &Model) -> Result<()> {
        let difference = self.difference(&model.digest.to_string(), &model.variables);
        difference.map_or(Ok(()), |difference| {
            Err(self.problem(format!("does not belong to {}: it was made with {difference}", model.origin)))
        })
    }

    /// What this part was made with, if not the model of this digest and these variables.
    fn difference(&self, digest: &str, variables: &[Variable]) -> Option<String> {
        if self.content.model != digest {
            return Some("another model".into());
        }
        let Some((ours, theirs)) =
            zip(&self.content.variables, variables).find(|(ours, theirs)| ours != theirs)
        else {
            return (self.content.variables.len() != variables.len()).then(|| "another model".into());
        };
        let name = ours.label();
        Some(match ours.fixed {
            _ if ours.levels != theirs.levels => format!("{} levels for `{name}`", ours.levels),
            Some(level) if ours.fixed != theirs.fixed => format!("`{name}` fixed at {level}"),
            None if theirs.fixed.is_some() => format!("`{name}` not fixed"),
            _ if ours.stepwise != theirs.stepwise => {
                format!("`{name}` {}stepwise", if ours.stepwise { "" } else { "not " })
            }
            _ => "another model".into(),
        })
    }

    pub(crate) fn empty(model: &Model, shard: Shard, units: Units) -> Self {
        let (variables, model) = (model.variables.clone(), model.digest.to_string());
        let content = Content { model, variables, units, shard, done: 0, attractors: BTreeMap::new() };
        Self { origin: format!("shard {shard}"), content }
    }

    /// This checkpoint, if it is one of this shard of this model.
    pub(crate) fn resuming(self, model: &Model, shard: Shard) -> Result<Self> {
        self.check_model(model)?;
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
