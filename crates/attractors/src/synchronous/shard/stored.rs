//! A part as a file. docs/internals/formats.md has the format.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Shard;
use super::part::{Content, Part};
use crate::error::{Error, Result};
use crate::model::{count_states, free_levels, stored};

const FORMAT: &str = "kernsmith sweep part";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: String,
    version: u32,
    #[serde(default)]
    blake3: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Shard")]
pub(super) struct StoredShard {
    index: u64,
    count: u64,
}

impl Part {
    /// Reads a part or a checkpoint from a file.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        let path = file.as_ref();
        let read = |mut file: File| {
            let mut bytes = Vec::new();
            (&mut file).take(4096).read_to_end(&mut bytes)?;
            // Some other file of a job's folder may be huge, and its start is enough to refuse it.
            if bytes.trim_ascii_start().starts_with(b"{") {
                file.read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        let bytes =
            File::open(path).and_then(read).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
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
        let levels = free_levels(variables);
        let is_valid_cycle = |cycle: &String| {
            cycle.len().is_multiple_of(levels.len())
                && (cycle.is_empty() == levels.is_empty())
                && cycle
                    .bytes()
                    .zip(levels.iter().cycle())
                    .all(|(digit, &levels)| digit.wrapping_sub(b'0') < levels)
        };
        let distinct: BTreeSet<_> = units.variables.iter().collect();
        let unit_levels: Option<Vec<u8>> =
            distinct.into_iter().map(|&variable| levels.get(variable).copied()).collect();
        variables.iter().all(stored::is_valid)
            && unit_levels.is_some_and(|levels| {
                levels.len() == units.variables.len() && count_states(&levels) == units.count.into()
            })
            && units.visits_each_once()
            && Shard::new(shard.index(), shard.count()).is_ok()
            && *done <= shard.places(units).count() as u64
            && attractors
                .iter()
                .all(|(cycle, count)| is_valid_cycle(cycle) && count.parse::<BigUint>().is_ok())
            && matches!(self.totals(), (counted, states) if counted == states)
    }
}
