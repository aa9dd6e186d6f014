//! A stochastic simulation as JSON.

use std::collections::BTreeMap;
use std::io;

use serde::Serialize;

use super::{Streamed, fixed_levels, labels};
use crate::model::Variable;
use crate::stochastic::result::{Estimate, TimeCourse, Window};

#[derive(Serialize)]
struct Document<'a, Windows, Last, FixedPoints> {
    variables: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
    update: &'static str,
    fixed: BTreeMap<&'a str, u8>,
    readout: Vec<&'a str>,
    runs: u64,
    seed: u64,
    time: f64,
    tick: f64,
    discrete: bool,
    lists_every_pattern: bool,
    lists_every_fixed_point: bool,
    windows: Windows,
    #[serde(rename = "final")]
    last: Last,
    fixed_points: FixedPoints,
    at_fixed_points: Entry<'a>,
}

#[derive(Serialize)]
struct Tick<Phenotypes, Levels> {
    start: f64,
    phenotypes: Phenotypes,
    levels: Levels,
}

/// An estimate, after whichever fields say what it is of.
#[derive(Clone, Default, Serialize)]
struct Entry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<&'a [u8]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<&'a [u8]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variable: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at_least: Option<u8>,
    fraction: f64,
    error: f64,
}

impl<'a> Entry<'a> {
    fn of(estimate: Estimate) -> Self {
        Self { fraction: estimate.fraction(), error: estimate.error(), ..Self::default() }
    }

    fn of_pattern((pattern, estimate): (&'a [u8], Estimate)) -> Self {
        Self { pattern: Some(pattern), ..Self::of(estimate) }
    }

    fn of_state((state, estimate): (&'a [u8], Estimate)) -> Self {
        Self { state: Some(state), ..Self::of(estimate) }
    }

    fn of_level((variable, level, estimate): (&'a Variable, u8, Estimate)) -> Self {
        Self { variable: Some(variable.name()), at_least: Some(level), ..Self::of(estimate) }
    }
}

fn tick(window: Window) -> impl Serialize {
    let (phenotypes, levels) =
        (window.phenotypes().map(Entry::of_pattern), window.levels().map(Entry::of_level));
    Tick { start: window.start(), phenotypes: Streamed(phenotypes), levels: Streamed(levels) }
}

impl TimeCourse {
    /// Writes the document that `kernsmith stochastic --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let document = Document {
            variables: self.variables().iter().map(Variable::name).collect(),
            names: labels(self.variables()),
            update: "stochastic",
            fixed: fixed_levels(self.variables()),
            readout: self.readout().names(),
            runs: self.runs(),
            seed: self.seed(),
            time: self.time(),
            tick: self.tick(),
            discrete: self.is_discrete(),
            lists_every_pattern: self.lists_every_pattern(),
            lists_every_fixed_point: self.lists_every_fixed_point(),
            windows: Streamed(self.windows().map(tick)),
            last: Streamed(self.final_phenotypes().map(Entry::of_pattern)),
            fixed_points: Streamed(self.fixed_points().map(Entry::of_state)),
            at_fixed_points: Entry::of(self.at_fixed_points()),
        };
        Ok(serde_json::to_writer(writer, &document)?)
    }
}
