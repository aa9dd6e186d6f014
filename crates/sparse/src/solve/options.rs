//! The settings of a solve, and their defaults.

use kernsmith_runtime::{CancelToken, DType};

use super::{AmgOptions, Method, Preconditioner};
use crate::matrix::scalar::is_single;

/// How a system is solved, and when that stops. It has converged once `|b - A x| <= max(relative * |b|, absolute)` in the 2-norm.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SolveOptions {
    pub(super) relative: Option<f64>,
    pub(super) absolute: f64,
    pub(super) max_iterations: Option<usize>,
    pub(super) method: Method,
    pub(super) restart: Option<usize>,
    pub(super) preconditioner: Option<Preconditioner>,
    pub(super) amg: AmgOptions,
    pub(super) has_final_values: bool,
    pub(super) cancel: Option<CancelToken>,
}

impl SolveOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The residual to reach as a share of `|b|`. The default is 1e-8, or 1e-5 in single precision.
    ///
    /// Rounding may stop a solve near the precision times the matrix's condition number.
    pub fn relative_tolerance(self, relative: f64) -> Self {
        Self { relative: Some(relative), ..self }
    }

    /// The relative tolerance that a solve in `dtype` will use.
    #[doc(hidden)]
    pub fn relative_tolerance_for(&self, dtype: DType) -> f64 {
        self.relative.unwrap_or(if is_single(dtype) { 1e-5 } else { 1e-8 })
    }

    /// A residual that is small enough whatever `|b|` is. The default is 0.
    pub fn absolute_tolerance(self, absolute: f64) -> Self {
        Self { absolute, ..self }
    }

    /// The most iterations. The default is ten for each row, or for GMRES ten restarts for each row.
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    pub(super) fn limit_for(&self, method: Method, rows: usize) -> usize {
        let each = if method == Method::Gmres { self.restart_for(rows) } else { 1 };
        self.max_iterations.unwrap_or((10 * rows).saturating_mul(each))
    }

    /// The default is [`Method::Cg`].
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The iterations after which GMRES starts again. It keeps a vector for each. The default is 20.
    pub fn restart(self, iterations: usize) -> Self {
        Self { restart: Some(iterations), ..self }
    }

    /// The iterations between restarts that GMRES will use for so many rows.
    #[doc(hidden)]
    pub fn restart_for(&self, rows: usize) -> usize {
        self.restart.unwrap_or(20).min(rows.max(1))
    }

    /// The default is [`Preconditioner::Jacobi`]. It is none for an operator, and where [`Method::Auto`] finds a zero
    /// on the diagonal.
    pub fn preconditioner(self, preconditioner: Preconditioner) -> Self {
        Self { preconditioner: Some(preconditioner), ..self }
    }

    /// What [`Preconditioner::Amg`] should know of the problem. Other preconditioners ignore it.
    pub fn amg(self, amg: AmgOptions) -> Self {
        Self { amg, ..self }
    }

    /// Whether the plan will get no new values. Multigrid then frees what would only make its next setup quicker.
    #[doc(hidden)]
    pub fn final_values(self, has_final_values: bool) -> Self {
        Self { has_final_values, ..self }
    }

    /// Stops the solve within a few iterations once `token` is cancelled, leaving the latest iterate in x.
    pub fn cancel_token(self, token: &CancelToken) -> Self {
        Self { cancel: Some(token.clone()), ..self }
    }
}
