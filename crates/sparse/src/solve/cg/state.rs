//! The scalars of conjugate gradients, and the steps that each back end takes with them.

use bytemuck::{Pod, Zeroable};
use kernsmith_array::{DynArray, DynView, DynViewMut};

use crate::Result;
use crate::solve::precondition::Jacobi;

pub(super) const RUNNING: u32 = 0;
pub(super) const REACHED_GOAL: u32 = 1;
pub(super) const REACHED_LIMIT: u32 = 2;
pub(super) const NOT_POSITIVE: u32 = 3;
pub(super) const NOT_FINITE: u32 = 4;

/// Mirrors `State` in `steps.cu.j2`, as its methods do the kernels of the same names. Norms are squared.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct State {
    /// The power of two by which the residual and the direction are multiplied, so that no square overflows.
    pub scale: f64,
    /// `r* M r`.
    pub rho: f64,
    pub step: f64,
    /// How much of the old direction the new one keeps.
    pub keep: f64,
    pub residual: f64,
    pub best_residual: f64,
    pub goal: f64,
    pub iterations: u64,
    pub limit: u64,
    pub status: u32,
    /// Whether the vectors are to be updated in this iteration.
    pub moving: u32,
    /// Whether the best iterate is in the workspace, not in x.
    pub best_is_saved: u32,
    /// Whether x is to be saved before this iteration updates it.
    pub saving: u32,
}

impl State {
    pub fn choose_step(&mut self, curvature: f64) {
        if !curvature.is_finite() {
            self.status = NOT_FINITE;
        } else if curvature <= 0.0 {
            self.status = NOT_POSITIVE;
        }
        self.moving = (self.status == RUNNING).into();
        self.step = self.rho / curvature;
    }

    pub fn assess(&mut self, residual: f64, rho: f64) {
        if !(residual + rho).is_finite() {
            (self.status, self.moving) = (NOT_FINITE, 0);
            return;
        }
        // The best iterate is copied only when the residual turns upward.
        let improved = residual < self.best_residual;
        self.saving = (!improved && self.best_is_saved == 0).into();
        self.best_is_saved = (!improved).into();
        self.best_residual = self.best_residual.min(residual);
        (self.keep, self.rho, self.residual) = (rho / self.rho, rho, residual);
        self.iterations += 1;
        if residual <= self.goal {
            self.status = REACHED_GOAL;
        } else if self.iterations >= self.limit {
            self.status = REACHED_LIMIT;
        }
    }
}

/// The vectors that a time loop reuses.
pub(super) struct Vectors {
    pub residual: DynArray,
    pub direction: DynArray,
    /// The matrix times the direction.
    pub image: DynArray,
    pub best: DynArray,
    /// It has no weights while it is not in use.
    pub jacobi: Jacobi,
}

/// The vector work of a solve. Every vector has passed the plan's checks.
pub(super) trait Steps {
    /// The sum of the absolute values of the parts of `b`.
    fn magnitude(&mut self, b: &DynView) -> Result<f64>;

    /// With `A x` in the image, sets the residual and the direction. Returns the scaled `[r* r, r* M r, b* b]`.
    fn begin(&mut self, vectors: &mut Vectors, b: &DynView, scale: f64) -> Result<[f64; 3]>;

    /// Runs a few iterations, or fewer if the status changes.
    fn iterate(&mut self, vectors: &mut Vectors, x: &mut DynViewMut, state: &mut State) -> Result<()>;
}
