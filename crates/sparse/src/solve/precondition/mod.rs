//! The preconditioners, and keeping one between solves.

mod jacobi;

use std::fmt;
use std::str::FromStr;

use kernsmith_array::DynArray;
use serde::Serialize;

use self::jacobi::Jacobi;
use super::Method;
use super::choice::named;
use crate::{Error, Failure, Plan, Result};

/// What a method uses in place of the matrix's inverse. One of your own is an [`Operator`](crate::Operator).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preconditioner {
    /// Nothing.
    None,
    /// The inverse of the diagonal, which must have no zero. MINRES takes its absolute values.
    #[default]
    Jacobi,
}

impl Preconditioner {
    /// Every preconditioner.
    pub const ALL: &[Self] = &[Self::Jacobi, Self::None];

    /// Its name in lower case, which also parses.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Jacobi => "jacobi",
        }
    }
}

impl fmt::Display for Preconditioner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Preconditioner {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named("preconditioner", name, Self::ALL, Self::name)
    }
}

/// A preconditioner that is ready to be applied.
pub(super) enum Inverse<'a> {
    /// Weights, which a method may apply within its own passes. Without any, it is the identity.
    Diagonal(Option<&'a DynArray>),
}

/// What was set up for earlier solves.
#[derive(Default)]
pub(super) struct Kept {
    jacobi: Jacobi,
}

impl Kept {
    /// Brings `preconditioner` up to date with the plan's values, unless they do not allow it.
    pub fn prepare(
        &mut self,
        preconditioner: Option<Preconditioner>,
        plan: Option<&Plan>,
        method: Method,
    ) -> Result<Result<Inverse<'_>, Failure>> {
        match (preconditioner, plan) {
            (None | Some(Preconditioner::None), _) => Ok(Ok(Inverse::Diagonal(None))),
            (Some(preconditioner), None) => {
                let reason =
                    format!("{preconditioner} needs the matrix's entries, which an operator does not give");
                Err(Error::Invalid { operation: "solve", reason })
            }
            (Some(Preconditioner::Jacobi), Some(plan)) => {
                Ok(self.jacobi.weights(plan, method)?.map(Inverse::Diagonal))
            }
        }
    }
}
