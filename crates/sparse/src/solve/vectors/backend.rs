//! The fused passes that each back end takes over the vectors.

use kernsmith_array::DynArray;
use kernsmith_runtime::Complex;

use super::state::{Check, Factor, State, Sum};
use crate::{Plan, Result};

/// What the host knows of the state and the sums.
pub(crate) struct Scalars {
    pub state: State,
    pub sums: Vec<Complex<f64>>,
}

/// `y = keep y + a u + b v`, and then perhaps `y* y` and a second sum in the next place.
pub(super) struct Update<'a> {
    pub y: DynArray,
    pub keep: Factor,
    pub terms: [Option<(Factor, DynArray)>; 2],
    pub sums: Option<(Sum, Check)>,
    /// The second sum is `y* other`.
    pub other: Option<DynArray>,
    /// The second sum is `y* weights y`.
    pub weights: Option<&'a DynArray>,
}

impl Update<'_> {
    pub fn writes(&self) -> bool {
        self.terms[0].is_some() || !self.keep.is(1.0)
    }
}

/// `x += (a u + b v) / scale`, after saving x if the state says so.
pub(super) struct Advance<'a> {
    pub x: DynArray,
    pub best: DynArray,
    pub first: (Factor, DynArray),
    pub second: Option<(Factor, DynArray)>,
    /// It is `x += a u / scale` instead, and then `u = weights v + b u`.
    pub turning: bool,
    pub weights: Option<&'a DynArray>,
}

/// Vectors of equal length that lie `stride` elements apart.
pub(super) struct Basis {
    pub vectors: DynArray,
    pub stride: usize,
    pub count: usize,
}

/// Every vector is contiguous, of one length, type and device, and apart from those that the same call writes.
pub(super) trait Backend: Send + Sync {
    /// Makes the device's scalars those of the host.
    fn send(&mut self, _: &Scalars) -> Result<()> {
        Ok(())
    }

    /// Waits, and makes the host's scalars those of the device.
    fn fetch(&mut self, _: &mut Scalars) -> Result<()> {
        Ok(())
    }

    /// `y = A x` with the real part of `x* y`, if the plan's product can give both. Says whether it did.
    fn product(&mut self, _: &Plan, _x: &DynArray, _y: &mut DynArray, _: Sum, _: Check) -> Result<bool> {
        Ok(false)
    }

    /// The real part of `x* y`.
    fn real_dot(
        &mut self,
        _: &mut Scalars,
        x: &DynArray,
        y: &DynArray,
        into: Sum,
        check: Check,
    ) -> Result<()>;

    /// The sum of the absolute values of the parts of `vector`.
    fn add_magnitudes(&mut self, _: &mut Scalars, vector: &DynArray, into: Sum) -> Result<()>;

    fn update(&mut self, _: &mut Scalars, update: Update) -> Result<()>;

    fn advance(&mut self, _: &Scalars, advance: Advance) -> Result<()>;

    /// `y = weights x`, with weights that are real or of the vectors' type.
    fn weigh(&mut self, weights: &DynArray, x: &DynArray, y: &mut DynArray) -> Result<()>;

    /// `v* y` for each vector of the basis, from the sum `first` on.
    fn project(&mut self, _: &mut Scalars, basis: &Basis, y: &DynArray, first: Sum) -> Result<()>;

    /// Subtracts each vector of the basis times one of those sums, and leaves `y* y` in the sum after them.
    fn subtract(&mut self, _: &mut Scalars, basis: &Basis, y: &mut DynArray, first: Sum) -> Result<()>;
}
