//! How a solve ended. It lies outside `solve/` because the library's error holds it.

use std::fmt;

use kernsmith_array::DynArray;
use serde::Serialize;

/// How far a solve has come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The iterations so far.
    pub iterations: usize,
    /// `|b - A x|`, computed afresh from x. Only in a progress report is it the iteration's running estimate.
    pub residual: f64,
    /// The residual as a share of `|b|`, or 0 if b is zero.
    pub relative_residual: f64,
}

/// Why a solve ended without converging.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The iterations ran out.
    IterationLimit,
    /// Rounding keeps the true residual above the tolerance.
    Stalled,
    /// A breakdown: a direction had no positive curvature.
    NotPositiveDefinite,
    /// A breakdown before the first iteration: the Jacobi preconditioner needs a positive diagonal.
    #[non_exhaustive]
    DiagonalNotPositive {
        /// The first such row, counted from 0.
        row: usize,
    },
    /// A breakdown: an infinity or a NaN was given or arose.
    NotFinite,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IterationLimit => write!(f, "no convergence within the iteration limit"),
            Self::Stalled => write!(f, "no convergence: rounding keeps the residual above the tolerance"),
            Self::NotPositiveDefinite => write!(f, "breakdown: the matrix is not positive definite"),
            Self::DiagonalNotPositive { row } => write!(
                f,
                "breakdown: the matrix is not positive definite, since its diagonal is not positive in row {} \
                 (counted from 1)",
                row + 1
            ),
            Self::NotFinite => {
                write!(f, "breakdown: the matrix, b or x holds an infinity or a NaN, or overflowed")
            }
        }
    }
}

/// A solve that broke down or did not converge.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unsolved {
    /// What happened.
    pub failure: Failure,
    /// All the iterations that ran, and the true residual of `best`.
    pub report: Report,
    /// The iterate with the smallest residual, on the plan's device. It is left in x as well.
    pub best: DynArray,
}

impl fmt::Display for Unsolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { iterations, relative_residual, .. } = self.report;
        write!(
            f,
            "{}; the best relative residual in {iterations} iteration(s) was {relative_residual:.2e}",
            self.failure
        )
    }
}
