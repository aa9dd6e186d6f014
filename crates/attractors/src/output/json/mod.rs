//! The JSON documents that scripts depend on, and the values that they share.

mod by_condition;
mod landscape;
pub(crate) mod listing;
mod screen;
mod shares;
mod time_course;
mod trajectory;

use std::collections::BTreeMap;

use num_bigint::BigUint;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::model::Variable;
use crate::study::readout::{Behaviour, Phenotype};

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

/// A phenotype's pattern and size, as JSON.
#[derive(Serialize)]
struct Share<'a> {
    pattern: &'a [Behaviour],
    #[serde(skip_serializing_if = "Option::is_none")]
    basin: Option<Count<'a>>,
    fraction: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    interval: Option<(f64, f64)>,
}

impl<'a> Share<'a> {
    fn of(phenotype: &'a Phenotype) -> Self {
        let (pattern, basin) = (phenotype.pattern(), phenotype.basin().map(Count));
        Self { pattern, basin, fraction: phenotype.fraction(), interval: phenotype.interval() }
    }
}

/// The label of each variable, if any differs from its id.
fn labels(variables: &[Variable]) -> Option<Vec<&str>> {
    variables
        .iter()
        .any(|variable| variable.label.is_some())
        .then(|| variables.iter().map(Variable::label).collect())
}

fn fixed_levels(variables: &[Variable]) -> BTreeMap<&str, u8> {
    variables.iter().filter_map(|variable| Some((variable.name(), variable.fixed?))).collect()
}
