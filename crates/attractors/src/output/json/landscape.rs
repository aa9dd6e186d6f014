//! A [`Landscape`] as the JSON document that scripts depend on.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::{Count, Streamed, fixed_levels};
use crate::model::Variable;
use crate::synchronous::result::Landscape;

#[derive(Serialize)]
struct Document<'a, Attractors> {
    variables: Vec<&'a str>,
    states: Count<'a>,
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
struct Sampled {
    samples: u64,
    seed: u64,
    warning: &'static str,
}

#[derive(Serialize)]
struct Entry<'a, Cycle> {
    #[serde(skip_serializing_if = "Option::is_none")]
    basin: Option<Count<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fraction: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    interval: Option<(f64, f64)>,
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
        let variables = self.variables();
        let names = |chosen: fn(&Variable) -> bool| {
            variables.iter().filter(|v| chosen(v)).map(Variable::name).collect()
        };
        let entries = self.attractors().map(|found| Entry {
            basin: found.basin().map(Count),
            fraction: (!self.is_exact()).then(|| found.fraction()),
            interval: found.interval(),
            cycle: Streamed(found.states()),
        });
        let warning = "the fractions are estimates with 95% intervals, and attractors may be missing";
        Document {
            variables: names(|_| true),
            states: Count(self.states()),
            exact: self.is_exact(),
            method: self.method().to_string(),
            update: "synchronous",
            levels: variables.iter().map(Variable::levels).collect(),
            inputs: names(Variable::is_input),
            stepwise: names(Variable::is_stepwise),
            fixed: fixed_levels(variables),
            sampling: self.sampling().map(|sampling| Sampled {
                samples: sampling.samples,
                seed: sampling.seed,
                warning,
            }),
            attractors: Streamed(entries),
        }
    }
}
