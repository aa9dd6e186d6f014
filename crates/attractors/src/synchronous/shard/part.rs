//! The counts of a shard or a checkpoint.

use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::Range;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use super::Shard;
use super::stored::StoredShard;
use crate::error::{Error, Result};
use crate::model::{Model, Variable, count_states, free_levels, stored};
use crate::network::packing::Packing;
use crate::synchronous::method::sweep::Units;
use crate::synchronous::result::cycles::Cycles;

/// The counts of one shard of a sweep. A checkpoint is a part that is not finished yet.
#[derive(Clone, Debug)]
pub struct Part {
    /// The file that it came from, for messages.
    pub(super) origin: String,
    pub(super) content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Content {
    /// With `variables`, this is the model's fingerprint.
    pub(super) model: String,
    #[serde(with = "stored")]
    pub(super) variables: Vec<Variable>,
    pub(super) units: Units,
    #[serde(with = "StoredShard")]
    pub(super) shard: Shard,
    /// How many of the shard's units are counted.
    pub(super) done: u64,
    /// Each cycle, with one character for each level of each free variable, and its count in decimal.
    pub(super) attractors: BTreeMap<String, String>,
}

impl Part {
    /// Which shard this is.
    pub fn shard(&self) -> Shard {
        self.content.shard
    }

    /// Refuses a part that is not of `model`, as it is now fixed and stepped.
    pub(super) fn check_model(&self, model: &Model) -> Result<()> {
        let difference = self.difference(&model.digest.to_string(), &model.variables);
        difference.map_or(Ok(()), |difference| {
            Err(self.problem(format!("does not belong to {}: it was made with {difference}", model.origin)))
        })
    }

    /// What this part was made with, if not the model of this digest and these variables.
    pub(super) fn difference(&self, digest: &str, variables: &[Variable]) -> Option<String> {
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
        let (mut part, packing) = (self.clone(), Packing::of_free(&self.content.variables));
        for (count, cycle) in &cycles.attractors {
            let levels = cycles.keys[cycle.clone()].chunks(packing.words).flat_map(|key| packing.unpack(key));
            part.add_states(levels.map(|level| char::from(b'0' + level)).collect(), count.clone());
        }
        part.content.done += units;
        let (counted, states) = part.totals();
        if counted != states {
            return Err(Error::Miscount { counted, states });
        }
        Ok(part)
    }

    /// The sum of the counts, and the states in the units that are done.
    pub(super) fn totals(&self) -> (BigUint, BigUint) {
        let states =
            count_states(&free_levels(&self.content.variables)) / self.units().count * self.content.done;
        (self.counts().map(|(_, count)| count).sum(), states)
    }

    pub(super) fn counts(&self) -> impl Iterator<Item = (&String, BigUint)> {
        self.content.attractors.iter().map(|(cycle, count)| (cycle, count.parse().unwrap_or_default()))
    }

    pub(super) fn add_states(&mut self, cycle: String, count: BigUint) {
        let entry = self.content.attractors.entry(cycle).or_default();
        *entry = (count + entry.parse::<BigUint>().unwrap_or_default()).to_string();
    }

    pub(super) fn problem(&self, problem: impl Into<String>) -> Error {
        Error::Part { origin: self.origin.clone(), problem: problem.into() }
    }
}
