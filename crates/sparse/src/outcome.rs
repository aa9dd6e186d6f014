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
    /// A breakdown: conjugate gradients found the matrix neither positive nor negative definite.
    NotPositiveDefinite,
    /// A breakdown before the first iteration: conjugate gradients with Jacobi's preconditioner need a diagonal
    /// that is all positive or all negative.
    #[non_exhaustive]
    DiagonalNotPositive {
        /// The first such row, counted from 0.
        row: usize,
    },
    /// A breakdown: an infinity or a NaN was given or arose.
    NotFinite,
    /// A breakdown before the first iteration: the preconditioner divides by the diagonal.
    #[non_exhaustive]
    ZeroDiagonal {
        /// The first such row, counted from 0.
        row: usize,
    },
    /// A breakdown: conjugate gradients and MINRES need a definite preconditioner.
    PreconditionerNotDefinite,
    /// A breakdown: BiCGSTAB had to divide by zero, and again after a restart.
    Breakdown,
    /// The method no longer lowers the residual, though rounding would allow it.
    Stagnated,
    /// The residual of BiCGSTAB grew until the solution was lost in rounding.
    Diverged,
    /// The iterates grew along a vector that the matrix takes to zero, as they do if b is not in its range.
    Singular,
}

impl Failure {
    /// What to try, in words that name no option.
    fn advice(self) -> &'static str {
        match self {
            Self::IterationLimit => "raise the limit, or use a stronger preconditioner",
            Self::Stalled => "raise the tolerance, or solve in double precision if this was single",
            Self::NotPositiveDefinite | Self::DiagonalNotPositive { .. } => {
                "use minres if the matrix is symmetric or Hermitian, and otherwise bicgstab or gmres"
            }
            Self::NotFinite => {
                "look for such numbers in the input, and scale it if it is very large or small"
            }
            Self::ZeroDiagonal { .. } => {
                "solve without this preconditioner, or put the rows in another order"
            }
            Self::PreconditionerNotDefinite => "use gmres, which takes any preconditioner",
            Self::Breakdown | Self::Diverged => {
                "use gmres, or a stronger preconditioner; if the matrix is singular, b must be in its range"
            }
            Self::Stagnated => {
                "use a stronger preconditioner, or gmres with a longer restart; if the matrix is singular, b must be \
                 in its range"
            }
            Self::Singular => {
                "take the null space out of b (for a pure Neumann problem, its mean), or raise the tolerance"
            }
        }
    }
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
            Self::ZeroDiagonal { row } => write!(
                f,
                "breakdown: the preconditioner divides by the diagonal (multigrid by its real part), which is zero in \
                 row {} (counted from 1)",
                row + 1
            ),
            Self::PreconditionerNotDefinite => write!(f, "breakdown: the preconditioner is not definite"),
            Self::Breakdown => write!(f, "breakdown: bicgstab had to divide by zero"),
            Self::Stagnated => write!(f, "no convergence: the residual has stopped falling"),
            Self::Diverged => write!(f, "no convergence: bicgstab diverged"),
            Self::Singular => write!(f, "no convergence: the matrix seems singular, and b not in its range"),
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
            "{}; the best relative residual in {iterations} iteration(s) was {relative_residual:.2e}\n  = help: {}",
            self.failure,
            self.failure.advice()
        )
    }
}
