//! The scalars of a solve. On a GPU they stay there, so each type mirrors one in `kernels.cu.j2`.

use std::ops::{Mul, Neg};

use bytemuck::{Pod, Zeroable};
use kernsmith_runtime::Complex;

pub(crate) const RUNNING: u32 = 0;
/// At the goal, or at the limit.
pub(crate) const ENDED: u32 = 1;
pub(crate) const NOT_DEFINITE: u32 = 2;
pub(crate) const NOT_FINITE: u32 = 3;

/// How far an iteration has come. Norms are squared.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct State {
    /// The power of two by which every vector but x and b is multiplied, so that no square overflows.
    pub scale: f64,
    pub residual: f64,
    pub best_residual: f64,
    pub goal: f64,
    /// The last `p* A p`, or 0 before the first.
    pub curvature: f64,
    pub iterations: u64,
    pub limit: u64,
    pub status: u32,
    /// Whether x and the residual are to be updated in this iteration.
    pub moving: u32,
    /// Whether the best iterate has been saved, because x is worse.
    pub best_is_saved: u32,
    /// Whether x is to be saved before this iteration updates it.
    pub saving: u32,
}

/// What a sum means to the [`State`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Check {
    Nothing,
    /// It must keep its sign.
    Curvature,
    /// It is the residual that the next advance of x will give, and counts as an iteration.
    Residual,
}

impl State {
    pub(super) fn check(&mut self, check: Check, sum: f64) {
        match check {
            Check::Nothing => {}
            Check::Curvature => self.check_curvature(sum),
            Check::Residual => self.check_residual(sum),
        }
    }

    fn check_curvature(&mut self, curvature: f64) {
        let turned =
            curvature == 0.0 || (self.curvature != 0.0 && (curvature < 0.0) != (self.curvature < 0.0));
        if !curvature.is_finite() {
            self.status = NOT_FINITE;
        } else if turned {
            self.status = NOT_DEFINITE;
        }
        (self.moving, self.curvature) = ((self.status == RUNNING).into(), curvature);
    }

    fn check_residual(&mut self, residual: f64) {
        if !residual.is_finite() {
            (self.status, self.moving) = (NOT_FINITE, 0);
            return;
        }
        // The best iterate is copied only when the residual turns upward.
        let improved = residual < self.best_residual;
        self.saving = (!improved && self.best_is_saved == 0).into();
        self.best_is_saved = (!improved).into();
        (self.best_residual, self.residual) = (self.best_residual.min(residual), residual);
        self.iterations += 1;
        if residual <= self.goal || self.iterations >= self.limit {
            self.status = ENDED;
        }
    }
}

/// The place of a sum. The first always holds 1.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Sum(pub(super) u32);

impl Sum {
    const ONE: Self = Self(0);
    /// Two places that no method uses.
    pub const SPARE: Self = Self(1);

    /// A method's own place number `index`.
    pub const fn own(index: usize) -> Self {
        Self(3 + index as u32)
    }

    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// The ratio of two sums, which is 0 if the divisor is.
    pub fn over(self, divisor: Self) -> Factor {
        Factor { times: self, over: divisor, ..1.0.into() }
    }
}

/// A number times a ratio of two sums, which the host need not know.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Factor {
    number: Complex<f64>,
    /// -1 conjugates the ratio.
    im_sign: f64,
    times: Sum,
    over: Sum,
}

impl Factor {
    /// `number` divided by the conjugate of a sum, or 0 if that is 0.
    pub fn over_conjugate(number: Complex<f64>, divisor: Sum) -> Self {
        Self { number, im_sign: -1.0, times: Sum::ONE, over: divisor }
    }

    /// Whether it is `number` whatever the sums are.
    pub(super) fn is(self, number: f64) -> bool {
        self.number == number.into() && (self.times.0, self.over.0) == (0, 0)
    }

    pub(super) fn value(self, sums: &[Complex<f64>]) -> Complex<f64> {
        let ratio = divide(sums[self.times.0 as usize], sums[self.over.0 as usize]);
        self.number * Complex::new(ratio.re, self.im_sign * ratio.im)
    }
}

/// `a / b` without squaring `b`, or 0 if `b` is 0.
pub(crate) fn divide(a: Complex<f64>, b: Complex<f64>) -> Complex<f64> {
    let size = b.l1_norm();
    if size == 0.0 {
        return Complex::ZERO;
    }
    let unit = (b / size).conj();
    a * unit / (b * unit).re
}

impl From<Complex<f64>> for Factor {
    fn from(number: Complex<f64>) -> Self {
        Self { number, im_sign: 1.0, times: Sum::ONE, over: Sum::ONE }
    }
}

impl From<f64> for Factor {
    fn from(number: f64) -> Self {
        Complex::from(number).into()
    }
}

impl Mul<f64> for Sum {
    type Output = Factor;

    fn mul(self, number: f64) -> Factor {
        Factor { times: self, ..number.into() }
    }
}

impl Neg for Factor {
    type Output = Self;

    fn neg(self) -> Self {
        Self { number: -self.number, ..self }
    }
}
