//! What a shard or a checkpoint stores, and merging parts into the answer. docs/formats.md has the format.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::census::Quota;
use crate::collect::Cycles;
use crate::error::{Error, Result};
use crate::landscape::{Landscape, packing_of};
use crate::limits;
use crate::method::Method;
use crate::model::{Model, Variable};
use crate::packing::count_states;
use crate::shard::Shard;
use crate::sweep::Units;

const FORMAT: &str = "kernsmith sweep part";
const VERSION: u32 = 1;

/// The counts of one shard of a sweep. A checkpoint is a part that is not finished yet.
#[derive(Clone, Debug)]
pub struct Part {
    /// The file that it came from, for messages.
    origin: String,
    content: Content,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: String,
    version: u32,
    #[serde(default)]
    blake3: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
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

#[derive(Serialize, Deserialize)]
#[serde(remote = "Shard")]
struct StoredShard {
    index: u64,
    count: u64,
}

/// Keeps serde out of [`Variable`]'s public interface, and the stored form out of its fields.
pub(crate) mod stored_variables {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::model::Variable;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        name: String,
        label: Option<String>,
        levels: u8,
        input: bool,
        stepwise: bool,
        fixed: Option<u8>,
    }

    pub(crate) fn serialize<S: Serializer>(variables: &[Variable], serializer: S) -> Result<S::Ok, S::Error> {
        let stored = |Variable { name, label, levels, input, stepwise, fixed }| Stored {
            name,
            label,
            levels,
            input,
            stepwise,
            fixed,
        };
        serializer.collect_seq(variables.iter().cloned().map(stored))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Variable>, D::Error> {
        let variable = |Stored { name, label, levels, input, stepwise, fixed }| Variable {
            name,
            label,
            levels,
            input,
            stepwise,
            fixed,
        };
        Ok(Vec::deserialize(deserializer)?.into_iter().map(variable).collect())
    }
}

impl Part {
    /// Reads a part or a checkpoint from a file.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let path = file.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
        Self::decode(path.display().to_string(), &bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode("a part".into(), bytes)
    }

    /// The content of a part's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let content = serde_json::value::to_raw_value(&self.content).expect("the content is plain data");
        let blake3 = blake3::hash(content.get().as_bytes()).to_string();
        let envelope = Envelope { format: FORMAT.into(), version: VERSION, blake3, content: Some(&content) };
        serde_json::to_vec(&envelope).expect("the envelope is plain data")
    }

    /// Writes the file whole or not at all.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<()> {
        crate::file::write_whole(file.as_ref(), |out| out.write_all(&self.to_bytes()))
    }

    /// Which shard this is.
    pub fn shard(&self) -> Shard {
        self.content.shard
    }

    /// Whether this is a part of a sweep of `model`, as it is now fixed and stepped.
    pub fn belongs_to(&self, model: &Model) -> bool {
        self.content.model == model.digest.to_string() && self.content.variables == model.variables
    }

    /// The answer of the whole sweep, from exactly one finished part for each of its shards, in any order.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Result<Landscape> {
        let mut parts = parts.into_iter();
        let mut sum = parts.next().ok_or(Error::Setting { reason: "there are no parts to merge".into() })?;
        sum.check_finished()?;
        let mut seen = BTreeMap::from([(sum.shard().index(), sum.origin.clone())]);
        for part in parts {
            part.check_matches(&sum)?;
            part.check_finished()?;
            if let Some(first) = seen.insert(part.shard().index(), part.origin.clone()) {
                return Err(part.problem(format!("repeats shard {}, which {first} has", part.shard())));
            }
            part.counts().for_each(|(cycle, count)| sum.credit(cycle.clone(), count));
        }
        let count = sum.shard().count();
        if let Some(missing) = (1..=count).find(|index| !seen.contains_key(index)) {
            let others = count - seen.len() as u64 - 1;
            let problem = if others == 0 {
                "is missing".into()
            } else {
                format!("is missing, and so are {others} more")
            };
            return Err(Error::Part { origin: format!("the part for shard {missing}/{count}"), problem });
        }
        sum.into_landscape()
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

    fn decode(origin: String, bytes: &[u8]) -> Result<Self> {
        let problem = |problem: String| Error::Part { origin: origin.clone(), problem };
        let damaged =
            |cause: serde_json::Error| problem(format!("is damaged, or is no part of a sweep: {cause}"));
        let envelope: Envelope = serde_json::from_slice(bytes).map_err(damaged)?;
        if envelope.format != FORMAT {
            return Err(problem("is no part of a sweep".into()));
        }
        if envelope.version != VERSION {
            return Err(problem(format!(
                "has format version {}, and this kernsmith reads only {VERSION}",
                envelope.version
            )));
        }
        let content = envelope.content.map_or("", RawValue::get);
        if blake3::hash(content.as_bytes()).to_string() != envelope.blake3 {
            return Err(problem("is damaged: its checksum does not match".into()));
        }
        let part = Self { content: serde_json::from_str(content).map_err(damaged)?, origin: origin.clone() };
        if !part.is_consistent() {
            return Err(problem("is damaged: its contents contradict each other".into()));
        }
        Ok(part)
    }

    fn is_consistent(&self) -> bool {
        let Content { variables, units, shard, done, attractors, .. } = &self.content;
        let levels = self.free_levels();
        let sound_variable =
            |v: &Variable| (1..=limits::LEVELS).contains(&v.levels.into()) && v.fixed < Some(v.levels);
        let sound_cycle = |cycle: &String| {
            cycle.len().is_multiple_of(levels.len())
                && (cycle.is_empty() == levels.is_empty())
                && cycle
                    .bytes()
                    .zip(levels.iter().cycle())
                    .all(|(digit, &levels)| digit.wrapping_sub(b'0') < levels)
        };
        let distinct: std::collections::BTreeSet<_> = units.variables.iter().collect();
        let unit_levels: Option<Vec<u8>> =
            distinct.into_iter().map(|&variable| levels.get(variable).copied()).collect();
        variables.iter().all(sound_variable)
            && unit_levels.is_some_and(|levels| {
                levels.len() == units.variables.len() && count_states(&levels) == units.count.into()
            })
            && units.visits_each_once()
            && Shard::new(shard.index(), shard.count()).is_ok()
            && *done <= shard.places(units).count() as u64
            && attractors.iter().all(|(cycle, count)| sound_cycle(cycle) && count.parse::<BigUint>().is_ok())
            && matches!(self.totals(), (counted, states) if counted == states)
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

    fn check_finished(&self) -> Result<()> {
        match self.places_left().is_empty() {
            true => Ok(()),
            false => {
                Err(self
                    .problem(format!("is the checkpoint of shard {}, which has not finished", self.shard())))
            }
        }
    }

    fn check_matches(&self, first: &Self) -> Result<()> {
        let (ours, theirs) = (&self.content, &first.content);
        let difference = if ours.model != theirs.model {
            "another model"
        } else if ours.variables != theirs.variables {
            "other levels, fixes or stepwise variables"
        } else if ours.shard.count() != theirs.shard.count() {
            "another number of shards"
        } else if ours.units != theirs.units {
            "other reductions, or another version of kernsmith"
        } else {
            return Ok(());
        };
        Err(self.problem(format!("does not belong with {}: it was made with {difference}", first.origin)))
    }

    fn into_landscape(self) -> Result<Landscape> {
        let (packing, mut quota, mut cycles) =
            (packing_of(&self.content.variables), Quota::default(), Cycles::default());
        let width = packing.fields.len();
        for (cycle, count) in self.counts() {
            let (start, period) = (cycles.keys.len(), cycle.len().checked_div(width).unwrap_or(1));
            quota.admit(period as u64)?;
            for state in (0..period).map(|step| &cycle.as_bytes()[step * width..][..width]) {
                cycles.keys.extend(packing.pack(state.iter().map(|digit| digit - b'0')));
            }
            cycles.attractors.push((count, start..cycles.keys.len()));
        }
        Landscape::new(self.content.variables, cycles, Method::Sweep, None)
    }

    fn problem(&self, problem: impl Into<String>) -> Error {
        Error::Part { origin: self.origin.clone(), problem: problem.into() }
    }
}
