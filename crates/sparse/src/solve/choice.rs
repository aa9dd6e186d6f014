//! The methods, and choosing one from the matrix.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::{Preconditioner, SolveOptions, System};
use crate::{Error, Failure, Plan, Result};

/// An iterative method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// Chosen from the matrix. If the choice breaks down, a safer method goes on from its best iterate.
    Auto,
    /// Conjugate gradients, for a symmetric or Hermitian matrix that is positive or negative definite.
    #[default]
    Cg,
    /// MINRES, for any symmetric or Hermitian matrix.
    Minres,
    /// BiCGSTAB, for any matrix. An iteration takes two products.
    Bicgstab,
    /// Restarted GMRES, for any matrix. It keeps a vector for each iteration since the last restart.
    Gmres,
}

impl Method {
    /// Every method.
    pub const ALL: &[Self] = &[Self::Auto, Self::Cg, Self::Minres, Self::Bicgstab, Self::Gmres];

    /// Its name in lower case, which also parses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Cg => "cg",
            Self::Minres => "minres",
            Self::Bicgstab => "bicgstab",
            Self::Gmres => "gmres",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named("method", name, Self::ALL, Self::name)
    }
}

pub(super) fn named<T: Copy>(kind: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    all.iter().copied().find(|&it| name_of(it) == name).ok_or_else(|| {
        let names = all.iter().map(|&it| name_of(it)).collect::<Vec<_>>().join(", ");
        Error::Invalid {
            operation: "solve",
            reason: format!("there is no {kind} {name:?}: expected one of {names}"),
        }
    })
}

/// How a system was solved, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The method that ran last. It is never [`Method::Auto`].
    pub method: Method,
    /// The preconditioner, unless it was the caller's own.
    pub preconditioner: Option<Preconditioner>,
    /// Why it was this method.
    pub reason: String,
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let preconditioner = match self.preconditioner {
            None => "your preconditioner",
            Some(Preconditioner::None) => "no preconditioner",
            Some(preconditioner) => preconditioner.name(),
        };
        write!(f, "{} with {preconditioner}, since {}", self.method, self.reason)
    }
}

/// What the choice needs to know of one version of a matrix.
pub(super) struct Traits {
    version: u64,
    asymmetry: Option<[usize; 2]>,
    /// The diagonal is all positive or all negative, as that of a definite matrix is.
    has_one_sign: bool,
    has_zero: bool,
}

impl Traits {
    fn of(plan: &Plan) -> Result<Self> {
        let (matrix, diagonal) = (plan.try_matrix()?, plan.diagonal()?);
        Ok(Self {
            version: plan.version,
            asymmetry: plan.device().install(|| matrix.asymmetry()),
            has_one_sign: diagonal.iter().all(|it| it.re > 0.0) || diagonal.iter().all(|it| it.re < 0.0),
            has_zero: diagonal.iter().any(|it| it.l1_norm() == 0.0),
        })
    }

    fn choose(&self, symmetric: &str) -> (Method, String) {
        match self.asymmetry.map(|position| position.map(|index| index + 1)) {
            Some([i, j]) if i == j => (Method::Bicgstab, format!("the diagonal is not real in row {i}")),
            Some([i, j]) => (
                Method::Bicgstab,
                format!("the matrix is not {symmetric}: ({i}, {j}) does not mirror ({j}, {i})"),
            ),
            None if self.has_one_sign => {
                (Method::Cg, format!("the matrix is {symmetric}, with a diagonal of one sign"))
            }
            None => (Method::Minres, format!("the matrix is {symmetric}, but by its diagonal not definite")),
        }
    }
}

impl Choice {
    /// `known` keeps what was found out for the next solve.
    pub(super) fn new(system: &System, options: &SolveOptions, known: &mut Option<Traits>) -> Result<Self> {
        let mut default = if system.plan().is_some() { Preconditioner::Jacobi } else { Preconditioner::None };
        let (method, mut reason) = match (options.method, system.plan()) {
            (Method::Auto, None) => (Method::Bicgstab, "an operator need not be symmetric".into()),
            (Method::Auto, Some(plan)) => {
                let kept = known.take().filter(|it| it.version == plan.version);
                let traits = known.insert(kept.map_or_else(|| Traits::of(plan), Ok)?);
                default = if traits.has_zero { Preconditioner::None } else { default };
                traits.choose(if plan.dtype().is_complex() { "Hermitian" } else { "symmetric" })
            }
            (method, _) => (method, "it was asked for".into()),
        };
        let preconditioner =
            system.preconditioner.is_none().then_some(options.preconditioner.unwrap_or(default));
        if system.plan().is_some()
            && options.preconditioner.is_none()
            && preconditioner == Some(Preconditioner::None)
        {
            reason += ", and jacobi cannot divide by a zero on the diagonal";
        }
        Ok(Self { method, preconditioner, reason })
    }

    /// What may succeed after this choice has failed.
    pub(super) fn after(&self, failure: Failure) -> Option<Self> {
        use Failure::*;
        let (method, what) = match (self.method, failure) {
            (Method::Cg, NotPositiveDefinite) => (Method::Minres, "found it not definite"),
            (Method::Cg, Singular) => (Method::Minres, "found it singular or nearly so"),
            (Method::Cg | Method::Minres, PreconditionerNotDefinite) => {
                (Method::Gmres, "found the preconditioner not definite")
            }
            (Method::Bicgstab, Breakdown) => (Method::Gmres, "broke down"),
            (Method::Bicgstab, Diverged) => (Method::Gmres, "diverged"),
            (Method::Bicgstab, Stagnated | Stalled) => (Method::Gmres, "stalled"),
            (Method::Bicgstab, IterationLimit) => (Method::Gmres, "ran out of iterations"),
            _ => return None,
        };
        Some(Self {
            method,
            reason: format!("{}; {} ran first, and {what}", self.reason, self.method),
            ..*self
        })
    }
}
