//! What one row of a screen found, in a form that can travel between machines.

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use super::levels::{Levels, Oscillation};
use crate::asynchronous::stored::PackedPhenotype;
use crate::error::{Error, Result};
use crate::study::readout::{Behaviour, Phenotype, Readout};
use crate::synchronous::result::Landscape;
use crate::synchronous::result::stored::PackedLandscape;

/// The outcome of [`Screen::run_row`](super::Screen::run_row), or of a row under another update, to be assembled.
#[derive(Clone, Debug)]
pub struct RowOutcome {
    pub(super) screen: String,
    pub(super) index: usize,
    pub(super) answer: Answer,
}

/// Checkpoints and pickles hold the names of the variants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Answer {
    #[serde(rename = "Ok")]
    Shares(Found),
    Allowed(Allowed),
    /// The limit that the row is past.
    #[serde(rename = "Err")]
    Refused(String),
}

/// An asynchronous row. It may only gain fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Allowed {
    pub(super) phenotypes: Vec<PackedPhenotype>,
    pub(super) exact: bool,
    pub(super) oscillations: Vec<Oscillation>,
}

/// How the runs of a stochastic row were made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Runs {
    /// The bits of the time at which they end.
    pub(crate) time: u64,
    pub(crate) seed: u64,
    /// A digest of the other settings.
    #[serde(default)]
    pub(crate) settings: u64,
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
    oscillations: Vec<Oscillation>,
    pub(super) runs: Option<Runs>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    oscillations: Vec<Oscillation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    runs: Option<Runs>,
}

impl RowOutcome {
    /// The row's number, counting from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Whether the row is neither sampled, incomplete nor refused.
    pub fn is_exact(&self) -> bool {
        match &self.answer {
            Answer::Shares(found) => found.samples.is_none(),
            Answer::Allowed(allowed) => allowed.exact,
            Answer::Refused(_) => false,
        }
    }

    /// Whether the first release stored it without what its mean levels need.
    #[doc(hidden)]
    pub fn lacks_means(&self) -> bool {
        matches!(&self.answer, Answer::Shares(found) if found.landscape.is_none() && found.levels().is_none())
    }

    /// The outcome as one line of text, which every later version of kernsmith reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&(&self.screen, self.index, &self.answer))
            .expect("it holds only text, numbers and lists")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (screen, index, answer) =
            serde_json::from_slice(bytes).map_err(|cause| Error::DamagedRow { cause: cause.to_string() })?;
        Ok(Self { screen, index, answer })
    }
}

impl Found {
    pub(super) fn of(landscape: Landscape, readout: &Readout, keep: bool) -> Result<Self> {
        Ok(Self {
            method: landscape.method().to_string(),
            states: landscape.states().clone(),
            samples: landscape.sampling().map(|sampling| sampling.samples),
            phenotypes: readout.phenotypes(&landscape)?,
            oscillations: Oscillation::of_cycles(&landscape, readout),
            landscape: keep.then(|| Box::new(landscape)),
            runs: None,
        })
    }

    /// The patterns at the end of so many runs, with their counts.
    pub(super) fn of_runs(patterns: Vec<(Vec<u8>, u64)>, count: u64, runs: Runs) -> Self {
        let (states, samples) = (BigUint::from(count), Some(count));
        let phenotype = |(levels, hits): (Vec<u8>, u64)| {
            Phenotype::new(
                levels.into_iter().map(Behaviour::Steady).collect(),
                0,
                hits.into(),
                &states,
                samples,
            )
        };
        let (method, phenotypes) = ("stochastic".to_owned(), patterns.into_iter().map(phenotype).collect());
        Self {
            method,
            states,
            samples,
            phenotypes,
            landscape: None,
            oscillations: Vec::new(),
            runs: Some(runs),
        }
    }

    /// What the phenotypes' counts add up to.
    pub(super) fn total(&self) -> BigUint {
        self.samples.map_or_else(|| self.states.clone(), BigUint::from)
    }

    /// The row, unless it is of another readout.
    pub(super) fn fitted_to(mut self, readout: &Readout) -> Option<Self> {
        // The first release stored no oscillations.
        if let Some(landscape) = self.landscape.as_deref().filter(|_| self.oscillations.is_empty()) {
            readout.check(landscape.variables()).ok()?;
            self.oscillations = Oscillation::of_cycles(landscape, readout);
        }
        let fits = self.phenotypes.iter().all(|phenotype| phenotype.pattern.len() == readout.indices.len());
        (fits && self.oscillations.iter().all(|it| it.fits(readout))).then_some(self)
    }

    pub(super) fn levels(&self) -> Option<Levels> {
        Levels::of(
            self.phenotypes.iter().map(|it| (it.pattern(), &it.count)),
            &self.oscillations,
            self.samples,
        )
    }
}

impl From<Found> for Packed {
    fn from(Found { method, states, samples, phenotypes, landscape, oscillations, runs }: Found) -> Self {
        let pack = |one: Phenotype| {
            (one.pattern.into_iter().map(Behaviour::level).collect(), one.attractors, one.count.to_string())
        };
        Self {
            method,
            states: states.to_string(),
            samples,
            phenotypes: phenotypes.into_iter().map(pack).collect(),
            landscape: landscape.as_deref().map(PackedLandscape::of),
            oscillations,
            runs,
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
        let Packed { method, oscillations, runs, .. } = packed;
        let found = Self { method, states, samples, phenotypes, landscape, oscillations, runs };
        if counted == found.total() { Ok(found) } else { Err("its counts do not add up") }
    }
}
