//! The preconditioners, and keeping one between solves.

mod amg;
mod jacobi;

use std::fmt;
use std::str::FromStr;

use kernsmith_array::DynArray;
use serde::Serialize;

use self::amg::Amg;
pub use self::amg::{AmgOptions, Multigrid, MultigridLevel};
use self::jacobi::Jacobi;
use super::choice::named;
use super::{Method, SolveOptions};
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
    /// Algebraic multigrid, for diffusion, elasticity and convection. [`AmgOptions`] tell it more of the problem.
    Amg,
}

impl Preconditioner {
    /// Every preconditioner.
    pub const ALL: &[Self] = &[Self::Jacobi, Self::None, Self::Amg];

    /// Its name in lower case, which also parses.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Jacobi => "jacobi",
            Self::Amg => "amg",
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
    Amg(&'a mut Amg),
}

/// What was set up for earlier solves.
#[derive(Default)]
pub(super) struct Kept {
    jacobi: Jacobi,
    amg: Option<Amg>,
}

impl Kept {
    /// Brings `preconditioner` up to date with the plan's values, unless they do not allow it.
    pub fn prepare(
        &mut self,
        preconditioner: Option<Preconditioner>,
        plan: Option<&Plan>,
        method: Method,
        options: &SolveOptions,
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
            (Some(Preconditioner::Amg), Some(plan)) if plan.shape()[0] == 0 => {
                Ok(Ok(Inverse::Diagonal(None)))
            }
            (Some(Preconditioner::Amg), Some(plan)) => {
                let amg = Amg::update(self.amg.take(), plan, options)?;
                Ok(amg.map(|amg| Inverse::Amg(self.amg.insert(amg))))
            }
        }
    }

    pub fn multigrid(&self) -> Option<&Multigrid> {
        self.amg.as_ref().map(Amg::multigrid)
    }
}
