//! A [`Landscape`] in a form that can travel between processes. Python's pickles hold it, so it may only gain fields.

use serde::{Deserialize, Serialize};

use super::cycles::Cycles;
use super::{Attractor, Landscape, Overlap, Sampling};
use crate::error::{Error, Result};
use crate::model::{Variable, stored};
use crate::network::packing::Packing;

#[derive(Serialize, Deserialize)]
pub(crate) struct PackedLandscape {
    #[serde(with = "stored")]
    variables: Vec<Variable>,
    method: String,
    /// The samples, the seed, and the bits of the sweep's time, which may be infinite.
    sampling: Option<(u64, u64, u64)>,
    /// Each count in decimal, and its cycle with the character `'0' + level` for every variable of every state.
    attractors: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    asynchronous: Vec<Overlap>,
}

impl Landscape {
    /// The landscape as bytes, without its [`run`](Self::run). Every later version of kernsmith reads them.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&PackedLandscape::of(self)).expect("it is plain data")
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, and checks that the basins add up.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: String| Error::DamagedLandscape { cause };
        let packed: PackedLandscape =
            serde_json::from_slice(bytes).map_err(|cause| damaged(cause.to_string()))?;
        packed.unpack().map_err(|cause| damaged(cause.into()))
    }
}

impl PackedLandscape {
    pub(crate) fn of(landscape: &Landscape) -> Self {
        let spell = |found: Attractor| {
            (
                found.count().to_string(),
                found.states().flatten().map(|level| char::from(b'0' + level)).collect(),
            )
        };
        Self {
            variables: landscape.variables().to_vec(),
            method: landscape.method().to_string(),
            sampling: landscape.sampling().map(|it| (it.samples, it.seed, it.sweep_seconds.to_bits())),
            attractors: landscape.attractors().map(spell).collect(),
            asynchronous: landscape.overlaps.clone(),
        }
    }

    pub(crate) fn unpack(self) -> std::result::Result<Landscape, &'static str> {
        let variables = self.variables;
        if variables.is_empty() || !variables.iter().all(stored::is_valid) {
            return Err("its variables are not those of a model");
        }
        let (packing, mut cycles) = (Packing::of_free(&variables), Cycles::default());
        for (count, cycle) in &self.attractors {
            let levels: Vec<u8> = cycle.bytes().map(|digit| digit.wrapping_sub(b'0')).collect();
            let in_range = levels.iter().zip(variables.iter().cycle()).all(|(level, v)| *level < v.levels);
            if levels.is_empty() || !levels.len().is_multiple_of(variables.len()) || !in_range {
                return Err("a cycle does not fit the variables");
            }
            let start = cycles.keys.len();
            for state in levels.chunks(variables.len()) {
                cycles.keys.extend(packing.pack_state(&variables, state));
            }
            let count = count.parse().map_err(|_| "a count is not a number")?;
            cycles.attractors.push((count, start..cycles.keys.len()));
        }
        let method = self.method.parse().map_err(|_| "its method is unknown")?;
        let sampling = self.sampling.map(|(samples, seed, bits)| Sampling {
            samples,
            seed,
            sweep_seconds: f64::from_bits(bits),
        });
        let landscape = Landscape::new(variables, cycles, method, sampling);
        Ok(landscape.map_err(|_| "its counts do not add up")?.with_overlaps(self.asynchronous))
    }
}
