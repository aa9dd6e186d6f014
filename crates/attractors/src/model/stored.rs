//! Variables as parts and pickles hold them. This keeps serde out of [`Variable`]'s public interface.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Background, Variable};
use crate::limits;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Variable")]
struct Fields {
    name: String,
    label: Option<String>,
    levels: u8,
    input: bool,
    stepwise: bool,
    fixed: Option<u8>,
    #[serde(skip)]
    background: Background,
}

#[derive(Serialize, Deserialize)]
struct Stored(#[serde(with = "Fields")] Variable);

pub(crate) fn serialize<S: Serializer>(variables: &[Variable], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(variables.iter().cloned().map(Stored))
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Variable>, D::Error> {
    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Stored(variable)| variable).collect())
}

/// Whether a model could have this variable, which was read from a file.
pub(crate) fn is_valid(variable: &Variable) -> bool {
    (1..=limits::LEVELS).contains(&variable.levels.into()) && variable.fixed < Some(variable.levels)
}
