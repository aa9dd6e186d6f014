//! A [`Landscape`] as the JSON document that scripts depend on.

use std::collections::BTreeMap;
use std::io;

use num_bigint::BigUint;
use serde::{Serialize, Serializer};

use super::{Count, Streamed, fixed_levels, labels};
use crate::model::Variable;
use crate::synchronous::method::Method;
use crate::synchronous::result::{Landscape, Overlap};

#[derive(Serialize)]
pub(super) struct Description<'a, Attractors> {
    variables: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
    #[serde(serialize_with = "write_count")]
    states: BigUint,
    exact: bool,
    method: String,
    update: &'static str,
    levels: Vec<u8>,
    inputs: Vec<&'a str>,
    stepwise: Vec<&'a str>,
    fixed: BTreeMap<&'a str, u8>,
    #[serde(flatten)]
    sampling: Option<Sampled>,
    attractors: Attractors,
}

#[derive(Serialize)]
pub(super) struct Sampled {
    pub(super) samples: u64,
    pub(super) seed: u64,
    pub(super) warning: &'static str,
}

fn write_count<S: Serializer>(count: &BigUint, serializer: S) -> Result<S::Ok, S::Error> {
    Count(count).serialize(serializer)
}

#[derive(Serialize)]
struct Entry<'a, Cycle> {
    #[serde(skip_serializing_if = "Option::is_none")]
    basin: Option<Count<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fraction: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interval: Option<(f64, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    asynchronous: Option<Overlap>,
    cycle: Cycle,
}

impl Landscape {
    /// Writes the document that `kernsmith attractors --json` prints, without a final newline.
    ///
    /// It has no times and no device, so that equal answers are equal documents.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        Ok(serde_json::to_writer(writer, &self.document())?)
    }

    pub(super) fn document(&self) -> impl Serialize {
        let entries = self.attractors().map(|found| Entry {
            basin: found.basin().map(Count),
            fraction: (!self.is_exact()).then(|| found.fraction()),
            interval: found.interval(),
            asynchronous: found.asynchronous(),
            cycle: Streamed(found.states()),
        });
        let warning = "the fractions are estimates with 95% intervals, and attractors may be missing";
        let sampling = self.sampling().map(|sampling| Sampled {
            samples: sampling.samples,
            seed: sampling.seed,
            warning,
        });
        Description::of(self.variables(), self.states().clone(), self.method(), sampling, Streamed(entries))
    }
}

impl<'a, Attractors> Description<'a, Attractors> {
    pub(super) fn of(
        variables: &'a [Variable],
        states: BigUint,
        method: Method,
        sampling: Option<Sampled>,
        attractors: Attractors,
    ) -> Self {
        let ids = |chosen: fn(&Variable) -> bool| {
            variables.iter().filter(|v| chosen(v)).map(Variable::name).collect()
        };
        Self {
            variables: ids(|_| true),
            names: labels(variables),
            states,
            exact: sampling.is_none(),
            method: method.to_string(),
            update: "synchronous",
            levels: variables.iter().map(Variable::levels).collect(),
            inputs: ids(Variable::is_input),
            stepwise: ids(Variable::is_stepwise),
            fixed: fixed_levels(variables),
            sampling,
            attractors,
        }
    }
}
