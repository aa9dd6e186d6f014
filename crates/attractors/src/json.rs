//! A [`Landscape`] as the JSON document that scripts depend on.

use std::collections::BTreeMap;
use std::io;

use num_bigint::BigUint;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::landscape::Landscape;
use crate::model::Variable;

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
    device: String,
    seconds: Seconds,
    attractors: Attractors,
}

#[derive(Serialize)]
struct Seconds {
    setup: f64,
    search: f64,
}

#[derive(Serialize)]
struct Entry<'a, Cycle> {
    basin: Count<'a>,
    cycle: Cycle,
}

/// An integer of any size, written in full.
struct Count<'a>(&'a BigUint);

impl Serialize for Count<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.0.to_string()).map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// A list that is written as it is produced, since a cycle can have millions of states.
struct Streamed<Items>(Items);

impl<Items: Iterator<Item: Serialize> + Clone> Serialize for Streamed<Items> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl Landscape {
    /// Writes the document that `kernsmith attractors --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let variables = self.variables();
        let names = |chosen: fn(&Variable) -> bool| {
            variables.iter().filter(|v| chosen(v)).map(Variable::name).collect()
        };
        let entries = self
            .attractors()
            .map(|found| Entry { basin: Count(found.basin()), cycle: Streamed(found.cycle()) });
        let document = Document {
            variables: names(|_| true),
            states: Count(self.states()),
            exact: true,
            method: self.method().to_string(),
            update: "synchronous",
            levels: variables.iter().map(Variable::levels).collect(),
            inputs: names(Variable::is_input),
            stepwise: names(Variable::is_stepwise),
            fixed: variables
                .iter()
                .filter_map(|variable| Some((variable.name(), variable.fixed()?)))
                .collect(),
            device: self.device().id.to_string(),
            seconds: Seconds {
                setup: self.setup_time().as_secs_f64(),
                search: self.search_time().as_secs_f64(),
            },
            attractors: Streamed(entries),
        };
        Ok(serde_json::to_writer(writer, &document)?)
    }
}
