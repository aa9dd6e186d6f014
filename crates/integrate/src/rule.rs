//! The rules as sums of small pieces, and the weights of each piece. `rules.cuh` has the same for the GPU.

use std::ops::Range;

use crate::Even;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Trapezoid,
    Simpson(Even),
    Romberg,
    CumulativeTrapezoid,
    CumulativeSimpson,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    /// One interval under a line.
    Trapezoid,
    /// Two intervals under a parabola. Panels start at every other sample.
    Panel,
    /// The second of two intervals under a parabola.
    Tail,
}

/// Pieces of one kind, the samples that they start at, and the share that they have in the integral.
pub(crate) type Stretch = (Piece, Range<usize>, f64);

impl Rule {
    pub fn is_cumulative(self) -> bool {
        matches!(self, Self::CumulativeTrapezoid | Self::CumulativeSimpson)
    }

    /// The pieces of the trapezoid or Simpson's rule over `n` samples.
    pub fn stretches(self, n: usize) -> Vec<Stretch> {
        let (Self::Simpson(even), 3..) = (self, n) else {
            return vec![(Piece::Trapezoid, 0..n.saturating_sub(1), 1.0)];
        };
        let first = |share| [(Piece::Panel, 0..n - 3, share), (Piece::Trapezoid, n - 2..n - 1, share)];
        let last = |share| [(Piece::Trapezoid, 0..1, share), (Piece::Panel, 1..n - 2, share)];
        match even {
            _ if n % 2 == 1 => vec![(Piece::Panel, 0..n - 2, 1.0)],
            Even::Simpson => vec![(Piece::Panel, 0..n - 3, 1.0), (Piece::Tail, n - 3..n - 2, 1.0)],
            Even::First => first(1.0).into(),
            Even::Last => last(1.0).into(),
            Even::Avg => [first(0.5), last(0.5)].concat(),
        }
    }
}

/// The weights of three samples `a` and `b` apart, over both intervals. An empty interval is treated as SciPy does.
#[inline]
pub(crate) fn panel(a: f64, b: f64) -> [f64; 3] {
    let (sum, product) = (a + b, a * b);
    let scale = sum / (6.0 * product);
    let or_if_empty = |weight: f64, other: f64| if product == 0.0 { other } else { weight };
    let ends = sum * (1.0 / 3.0);
    [
        or_if_empty(scale * b * (2.0 * a - b), ends),
        or_if_empty(scale * sum * sum, 0.0),
        or_if_empty(scale * a * (2.0 * b - a), ends),
    ]
}

/// The same over the second interval alone. A weight whose denominator is zero is zero, as in SciPy.
pub(crate) fn tail(a: f64, b: f64) -> [f64; 3] {
    let ratio = |top: f64, bottom: f64| if bottom == 0.0 { 0.0 } else { top / bottom };
    let (of_first, of_both) = (ratio(b, 6.0 * a), ratio(b, a + b));
    [-b * of_first * of_both, of_first * (b + 3.0 * a), of_both * (2.0 * b + 3.0 * a) / 6.0]
}

/// The integral over the interval of width `near`, of the parabola through it and its neighbour of width `far`.
/// The samples run from the near end to the far one.
#[inline]
pub(crate) fn half_panel(y: [f64; 3], near: f64, far: f64) -> f64 {
    let (of_both, of_far) = (near / (near + far), near / far);
    near * (1.0 / 6.0) * ((3.0 - of_both) * y[0] + (3.0 + of_far) * y[1] - of_both * of_far * y[2])
}

/// The weights of Romberg's method on `n` samples 1 apart, by the trailing zeros of the index. The ends have the last.
pub(crate) fn romberg(n: usize) -> Vec<f64> {
    let levels = (n - 1).ilog2() as i32;
    // Richardson's table is the polynomial in the squared step through the trapezoid sums, taken at zero.
    let share = |level: i32| -> f64 {
        (0..=levels)
            .filter(|&other| other != level)
            .map(|other| 1.0 / (1.0 - 4f64.powi(level - other)))
            .product()
    };
    let mut total = 0.0;
    let weight = |level| {
        total += share(level) * 2f64.powi(level);
        if level == levels { total / 2.0 } else { total }
    };
    (0..=levels).map(weight).collect()
}
