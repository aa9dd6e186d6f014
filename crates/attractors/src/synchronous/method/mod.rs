//! The search methods, and what they share.

pub(crate) mod basins;
pub(crate) mod counter;
pub(crate) mod probe;
pub(crate) mod progress;
pub(crate) mod sample;
pub(crate) mod sweep;
pub(crate) mod symbolic;
pub(crate) mod table;

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

/// A way to find the attractors. All but [`Sample`](Self::Sample) give the same, exact answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Whichever exact method finishes first within the time limit, and otherwise a sample.
    #[default]
    Auto,
    /// Every state's successor in memory, then one linear pass. It needs no compiler and does not mind long
    /// transients, but takes four bytes a state and at most 2^30 states.
    Table,
    /// A kernel generated for the model steps every state, one per bit of a word, in little memory.
    Sweep,
    /// Decision diagrams, which take sparse networks of a hundred variables and more, but not every network.
    Symbolic,
    /// Follows seeded random states. It estimates the basins, and may miss attractors.
    Sample,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Table => "table",
            Self::Sweep => "sweep",
            Self::Symbolic => "symbolic",
            Self::Sample => "sample",
        })
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let methods = [Self::Auto, Self::Table, Self::Sweep, Self::Symbolic, Self::Sample];
        methods.into_iter().find(|method| method.to_string() == name).ok_or_else(|| Error::Setting {
            reason: format!("there is no method `{name}`: expected auto, table, sweep, symbolic or sample"),
        })
    }
}
