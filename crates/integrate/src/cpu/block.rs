//! The rules on one block of one line, in loops that the compiler vectorises.

use std::ops::Range;

use crate::rule::{Piece, Stretch, half_panel, panel, tail};

/// Samples `y` from number `first` of a line, and the width `h` of the interval after each.
pub(super) struct Block<'a> {
    pub y: &'a [f64],
    pub h: &'a [f64],
    pub first: usize,
}

impl Block<'_> {
    /// The sum of the pieces that start in `range`, using `terms` as scratch space.
    pub fn total(&self, stretches: &[Stretch], range: &Range<usize>, terms: &mut [f64]) -> f64 {
        let mut total = 0.0;
        for (piece, starts, share) in stretches {
            // Blocks start at even samples, so panels keep their parity.
            let parity = if *piece == Piece::Panel { starts.start % 2 } else { 0 };
            let (start, end) = (starts.start.max(range.start + parity), starts.end.min(range.end));
            if start >= end {
                continue;
            }
            let (y, h) = (&self.y[start - self.first..], &self.h[start - self.first..]);
            let terms =
                &mut terms[..if *piece == Piece::Panel { (end - start).div_ceil(2) } else { end - start }];
            match piece {
                Piece::Trapezoid => trapezoids(y, h, terms),
                Piece::Panel => {
                    let pairs = y.as_chunks::<2>().0.iter().zip(y[1..].as_chunks::<2>().0);
                    for ((term, (near, far)), &[a, b]) in terms.iter_mut().zip(pairs).zip(h.as_chunks().0) {
                        *term = weigh(panel(a, b), [near[0], near[1], far[1]]);
                    }
                }
                Piece::Tail => terms[0] = weigh(tail(h[0], h[1]), [y[0], y[1], y[2]]),
            }
            total += share * sum(terms);
        }
        total
    }

    /// The trapezoids that start in `range` of `n` samples 1 apart, for which a plain sum will do.
    pub fn even_trapezoids(&self, n: usize, range: &Range<usize>) -> f64 {
        match &self.y[range.start - self.first..n.min(range.end + 1) - self.first] {
            [first, inner @ .., last] => 0.5 * (first + last) + sum(inner),
            _ => 0.0,
        }
    }

    /// The weighted sum of `range` of `n` samples, with the weights of [`romberg`](crate::rule::romberg).
    pub fn romberg(&self, weights: &[f64], n: usize, range: &Range<usize>, terms: &mut [f64]) -> f64 {
        for ((term, i), y) in terms.iter_mut().zip(range.clone()).zip(&self.y[range.start - self.first..]) {
            *term = y * weights[(i | (n - 1)).trailing_zeros() as usize];
        }
        sum(&terms[..range.len()])
    }

    /// The areas of the intervals from number `start`, by the trapezoid rule.
    pub fn under_lines(&self, start: usize, areas: &mut [f64]) {
        trapezoids(&self.y[start - self.first..], &self.h[start - self.first..], areas);
    }

    /// The same under parabolas, for a line of `n` samples. An odd or last interval looks back, and the others ahead.
    pub fn under_parabolas(&self, start: usize, n: usize, areas: &mut [f64]) {
        let (y, h) = (self.y, self.h);
        for (area, interval) in areas.iter_mut().zip(start..) {
            let j = interval - self.first;
            *area = if interval % 2 == 0 && interval + 2 < n {
                half_panel([y[j], y[j + 1], y[j + 2]], h[j], h[j + 1])
            } else {
                half_panel([y[j + 1], y[j], y[j - 1]], h[j], h[j - 1])
            };
        }
    }
}

fn trapezoids(y: &[f64], h: &[f64], areas: &mut [f64]) {
    for (((area, left), right), width) in areas.iter_mut().zip(y).zip(&y[1..]).zip(h) {
        *area = (left + right) * (0.5 * width);
    }
}

/// What [`Block::total`] gives for all the trapezoids of `y` at `x`, bit for bit, in one pass over both.
pub(super) fn trapezoids_in_place<T: Copy + Into<f64>>(y: &[T], x: &[T]) -> f64 {
    let area = |y: [T; 2], x: [T; 2]| (y[0].into() + y[1].into()) * (0.5 * (x[1].into() - x[0].into()));
    let rows = |line| <[T]>::as_chunks::<8>(line).0.iter().zip(line[1..].as_chunks::<8>().0);
    let mut lanes = [0.0; 8];
    for ((left, right), (from, to)) in rows(y).zip(rows(x)) {
        for (k, lane) in lanes.iter_mut().enumerate() {
            *lane += area([left[k], right[k]], [from[k], to[k]]);
        }
    }
    let rest = ((y.len() - 1) / 8 * 8..y.len() - 1).map(|k| area([y[k], y[k + 1]], [x[k], x[k + 1]]));
    lanes.into_iter().chain(rest).sum()
}

#[inline]
fn weigh(weights: [f64; 3], y: [f64; 3]) -> f64 {
    weights[0] * y[0] + weights[1] * y[1] + weights[2] * y[2]
}

/// Eight sums side by side, in an order that is the same on every processor.
pub(super) fn sum(terms: &[f64]) -> f64 {
    let (rows, rest) = terms.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for row in rows {
        lanes.iter_mut().zip(row).for_each(|(lane, term)| *lane += term);
    }
    lanes.iter().chain(rest).sum()
}
