//! What one row of a screen found, in a form that can travel between machines.

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::study::readout::{Behaviour, Phenotype, Readout};
use crate::synchronous::result::Landscape;
use crate::synchronous::result::stored::PackedLandscape;

/// The outcome of [`Screen::run_row`](super::Screen::run_row), for [`Screen::assemble`](super::Screen::assemble).
#[derive(Clone, Debug)]
pub struct RowOutcome {
    pub(super) screen: String,
    pub(super) index: usize,
    /// Or the limit that the row is past.
    pub(super) found: std::result::Result<Found, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Packed", try_from = "Packed")]
pub(crate) struct Found {
    pub(crate) method: String,
    pub(crate) states: BigUint,
    pub(super) samples: Option<u64>,
    pub(super) phenotypes: Vec<Phenotype>,
    /// Kept for an unperturbed row, so that a report can draw it.
    pub(super) landscape: Option<Box<Landscape>>,
}

/// Only counts travel, as decimal text, so the shares come out the same to the last bit. Checkpoints hold this, so
/// it may only gain fields.
#[derive(Serialize, Deserialize)]
struct Packed {
    method: String,
    states: String,
    samples: Option<u64>,
    phenotypes: Vec<(Vec<Option<u8>>, usize, String)>,
    landscape: Option<PackedLandscape>,
}

impl RowOutcome {
    /// The row's number, counting from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Whether the row has shares, and they are counted rather than sampled.
    pub fn is_exact(&self) -> bool {
        self.found.as_ref().is_ok_and(|found| found.samples.is_none())
    }

    /// The outcome as one line of text, which every later version of kernsmith reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&(&self.screen, self.index, &self.found))
            .expect("it holds only text, numbers and lists")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (screen, index, found) =
            serde_json::from_slice(bytes).map_err(|cause| Error::DamagedRow { cause: cause.to_string() })?;
        Ok(Self { screen, index, found })
    }
}

impl Found {
    pub(super) fn of(landscape: Landscape, readout: &Readout, keep: bool) -> Result<Self> {
        Ok(Self {
            method: landscape.method().to_string(),
            states: landscape.states().clone(),
            samples: landscape.sampling().map(|sampling| sampling.samples),
            phenotypes: readout.phenotypes(&landscape)?,
            landscape: keep.then(|| Box::new(landscape)),
        })
    }

    /// What the phenotypes' counts add up to.
    pub(super) fn total(&self) -> BigUint {
        self.samples.map_or_else(|| self.states.clone(), BigUint::from)
    }

    pub(super) fn fits(&self, readout: &Readout) -> bool {
        self.phenotypes.iter().all(|phenotype| phenotype.pattern.len() == readout.indices.len())
    }
}

impl From<Found> for Packed {
    fn from(Found { method, states, samples, phenotypes, landscape }: Found) -> Self {
        let pack = |one: Phenotype| {
            (one.pattern.into_iter().map(Behaviour::level).collect(), one.attractors, one.count.to_string())
        };
        Self {
            method,
            states: states.to_string(),
            samples,
            phenotypes: phenotypes.into_iter().map(pack).collect(),
            landscape: landscape.as_deref().map(PackedLandscape::of),
        }
    }
}

impl TryFrom<Packed> for Found {
    type Error = &'static str;

    fn try_from(packed: Packed) -> std::result::Result<Self, Self::Error> {
        let number = |digits: &str| digits.parse::<BigUint>().map_err(|_| "a count is not a number");
        let (states, samples) = (number(&packed.states)?, packed.samples);
        let mut phenotypes = Vec::new();
        for (levels, attractors, count) in packed.phenotypes {
            let pattern = levels.into_iter().map(Behaviour::of_level);
            phenotypes.push(Phenotype::new(pattern.collect(), attractors, number(&count)?, &states, samples));
        }
        let counted: BigUint = phenotypes.iter().map(|phenotype| &phenotype.count).sum();
        let landscape = packed.landscape.map(PackedLandscape::unpack).transpose()?.map(Box::new);
        let found = Self { method: packed.method, states, samples, phenotypes, landscape };
        if counted == found.total() { Ok(found) } else { Err("its counts do not add up") }
    }
}
