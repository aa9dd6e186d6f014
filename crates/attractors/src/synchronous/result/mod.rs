//! The result of a search: the attractors with their cycles and basins.

pub(crate) mod cycles;
pub(crate) mod stored;

use std::fmt;
use std::time::{Duration, Instant};

use kernsmith_runtime::{Device, DeviceInfo};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Variable, count_states, free_levels};
use crate::network::packing::Packing;
use crate::share;
use crate::synchronous::method::Method;
use cycles::Cycles;

/// The attractors of a model under synchronous update.
///
/// If it [is exact](Self::is_exact), it has them all, and their basins add up to the number of states.
#[derive(Clone, Debug)]
pub struct Landscape {
    variables: Vec<Variable>,
    states: BigUint,
    packing: Packing,
    cycles: Cycles,
    method: Method,
    sampling: Option<Sampling>,
    run: Option<Run>,
    /// One for each attractor, or none if they were not checked.
    overlaps: Vec<Overlap>,
}

/// Whether the states of a synchronous attractor lie in asynchronous attractors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Overlap {
    /// All of them do, as a fixed point always does.
    Inside,
    /// Some do, and some do not.
    Partly,
    /// None does: the cycle is lost when variables change one at a time.
    Outside,
    /// Time or memory ran out.
    Unknown,
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Inside => "in an asynchronous attractor",
            Self::Partly => "partly in an asynchronous attractor",
            Self::Outside => "in no asynchronous attractor",
            Self::Unknown => "unknown whether in an asynchronous attractor",
        })
    }
}

/// How a [`Landscape`] that is not exact was estimated.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sampling {
    /// The random states that were followed.
    pub samples: u64,
    /// The seed that chose them.
    pub seed: u64,
    /// Roughly what sweeping every state would take on this machine.
    pub sweep_seconds: f64,
}

/// Where a search ran and how long it took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The device of the method that gave the answer.
    pub device: DeviceInfo,
    /// The time of that method's search.
    pub search: Duration,
    /// All other time: the circuit, starting the device, compiling, and methods that were given up.
    pub setup: Duration,
}

impl Run {
    pub(crate) fn since(started: Instant, device: &Device, search: Duration) -> Self {
        Self { device: device.info().clone(), search, setup: started.elapsed().saturating_sub(search) }
    }
}

/// One fixed point or cycle of a [`Landscape`].
#[derive(Clone, Copy, Debug)]
pub struct Attractor<'a> {
    landscape: &'a Landscape,
    /// States, or samples.
    count: &'a BigUint,
    keys: &'a [u64],
    overlap: Option<Overlap>,
}

impl Landscape {
    /// Checks the counts and sorts the attractors.
    pub(crate) fn new(
        variables: Vec<Variable>,
        mut cycles: Cycles,
        method: Method,
        sampling: Option<Sampling>,
    ) -> Result<Self> {
        let (packing, states) = (Packing::of_free(&variables), count_states(&free_levels(&variables)));
        let counted: BigUint = cycles.attractors.iter().map(|(count, _)| count).sum();
        let expected = sampling.map_or_else(|| states.clone(), |sampling| sampling.samples.into());
        if counted != expected {
            return Err(Error::Miscount { counted, states: expected });
        }
        let first = |cycle: &std::ops::Range<usize>| &cycles.keys[cycle.start..][..packing.words];
        cycles.attractors.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| first(&a.1).cmp(first(&b.1))));
        Ok(Self { variables, states, packing, cycles, method, sampling, run: None, overlaps: Vec::new() })
    }

    pub(crate) fn with_run(self, run: Run) -> Self {
        Self { run: Some(run), ..self }
    }

    pub(crate) fn with_overlaps(self, overlaps: Vec<Overlap>) -> Self {
        Self { overlaps, ..self }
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
        let Cycles { attractors, keys } = &self.cycles;
        attractors.iter().enumerate().map(|(place, (count, cycle))| Attractor {
            overlap: self.overlaps.get(place).copied(),
            landscape: self,
            count,
            keys: &keys[cycle.clone()],
        })
    }

    /// Whether every state is accounted for. If not, basins are estimates and attractors may be missing.
    pub fn is_exact(&self) -> bool {
        self.sampling.is_none()
    }

    /// The sample behind the estimates, if it is not exact.
    pub fn sampling(&self) -> Option<&Sampling> {
        self.sampling.as_ref()
    }

    /// The method that found them, which is never [`Method::Auto`].
    pub fn method(&self) -> Method {
        self.method
    }

    /// The device and the times, unless it was merged from parts.
    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }
}

impl<'a> Attractor<'a> {
    /// The number of states that end in this attractor, its own included, if the result is exact.
    pub fn basin(&self) -> Option<&'a BigUint> {
        self.landscape.is_exact().then_some(self.count)
    }

    /// The basin as a share of all states, or of the sample, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        match self.landscape.sampling {
            Some(sampling) => share::ratio(self.count, &sampling.samples.into()),
            None => share::ratio(self.count, &self.landscape.states),
        }
    }

    /// The 95% confidence interval of the fraction, if it is an estimate.
    pub fn interval(&self) -> Option<(f64, f64)> {
        Some(share::interval(self.count, self.landscape.sampling?.samples))
    }

    /// The number of states on the cycle, which is 1 for a fixed point.
    pub fn period(&self) -> usize {
        self.keys.len() / self.landscape.packing.words
    }

    /// The cycle's states in the order of time, from the smallest. Each has a level for every variable.
    pub fn states(&self) -> impl ExactSizeIterator<Item = Vec<u8>> + Clone + use<'a> {
        let landscape = self.landscape;
        self.keys
            .chunks(landscape.packing.words)
            .map(move |key| landscape.packing.unpack_state(&landscape.variables, key).collect())
    }

    /// Whether it lies in an asynchronous attractor, if that was [checked](crate::Analysis::check_asynchronous).
    pub fn asynchronous(&self) -> Option<Overlap> {
        self.overlap
    }

    /// The states or samples that end in it, for adding attractors up.
    pub(crate) fn count(&self) -> &'a BigUint {
        self.count
    }
}
