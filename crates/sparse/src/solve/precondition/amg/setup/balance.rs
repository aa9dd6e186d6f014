//! Scaling the rows, so that the units of the equations do not matter.
//!
//! A restrictor adds equations up, which is right only if each unknown's column weighs as much as its row. Assembled
//! matrices are like that until their rows are divided by cell volumes, or replaced by those of the identity.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::blocks::{Blocks, View};
use super::smoother::noise;

/// The rows are left alone if no column outweighs its row by this factor, or the other way round.
const TOLERATED: f64 = 4.0;
/// Each evens out the scales of neighbours.
const SWEEPS: usize = 8;
/// Scales must lower the imbalance by this factor. One that they cannot remove comes from a wind, and not from units.
const LEAST_GAIN: f64 = 16.0;
/// Scales can mirror a steady wind too, but only by spanning more than this times the diagonal's range, which harms.
const WIDEST: f64 = 1e6;

/// A factor for each row, unless the rows may stay as they are. The diagonal must have no zero.
pub fn row_scales(matrix: &Blocks) -> Option<Vec<f64>> {
    if is_plainly_balanced(matrix) {
        return None;
    }
    let rows = Rows::new(matrix);
    let ones = vec![1.0; rows.sizes.len()];
    let excess = rows.excess(&ones, true);
    let is_off = |fixed: bool| {
        let is_tolerated = |excess: &f64| (TOLERATED.recip()..TOLERATED).contains(excess);
        excess
            .iter()
            .zip(&rows.is_fixed)
            .any(|(excess, &is_fixed)| is_fixed == fixed && !is_tolerated(excess))
    };
    let only_fixed =
        || excess.iter().zip(&rows.is_fixed).map(|(&excess, &is_fixed)| if is_fixed { excess } else { 1.0 });
    is_off(false)
        .then(|| rows.balance(matrix, ones))
        .filter(|scales| LEAST_GAIN * rows.imbalance(&rows.excess(scales, true)) < rows.imbalance(&excess))
        .or_else(|| is_off(true).then(|| only_fixed().collect()))
        .filter(|scales| scales.iter().all(|scale| scale.is_normal()))
}

/// A quick test that every symmetric matrix passes: a random sum of how far each row outweighs its column is zero.
fn is_plainly_balanced(matrix: &Blocks) -> bool {
    // The parts are fixed, so that the number of threads changes no bit.
    const PART: usize = 4096;
    let (view, count) = (matrix.view::<f64>(), matrix.matrix.shape()[0]);
    let part = |part: usize| {
        let (mut signed, mut whole) = (0.0, 0.0);
        for row in part * PART..count.min((part + 1) * PART) {
            let own = noise(row);
            for (column, value) in view.entries(row) {
                let term = value.abs() * (own - noise(column));
                (signed, whole) = (signed + term, whole + term.abs());
            }
        }
        (signed, whole)
    };
    let parts: Vec<_> = (0..count.div_ceil(PART)).into_par_iter().map(part).collect();
    parts.iter().map(|it| it.0).sum::<f64>().abs() <= 1e-12 * parts.iter().map(|it| it.1).sum::<f64>()
}

/// What the columns are set against.
struct Rows<'a> {
    view: View<'a, f64>,
    is_fixed: Vec<bool>,
    /// The magnitude of the diagonal, and the sum of the others.
    sizes: Vec<[f64; 2]>,
}

impl<'a> Rows<'a> {
    fn new(matrix: &'a Blocks) -> Self {
        let view = matrix.view::<f64>();
        let rows = || (0..matrix.matrix.shape()[0]).into_par_iter().with_min_len(1024);
        let is_fixed: Vec<_> = rows().map(|row| view.is_fixed(row)).collect();
        let sizes = |row: usize| {
            let (mut diagonal, mut others) = (0.0, 0.0);
            for (column, value) in view.entries(row) {
                if column == row {
                    diagonal = value.abs();
                } else if !is_fixed[column] {
                    others += value.abs();
                }
            }
            [diagonal, others]
        };
        Self { view, sizes: rows().map(sizes).collect(), is_fixed }
    }

    /// How many times each column outweighs its row, without the diagonal, once the rows are scaled.
    ///
    /// It is 1 for an empty column, and for a fixed row that is the heavier, which does no harm. A test that
    /// `is_lenient` lets a column match the diagonal instead, as it does if the columns were scaled and not the rows.
    fn excess(&self, scales: &[f64], is_lenient: bool) -> Vec<f64> {
        let mut sums = vec![0.0; scales.len()];
        for (row, scale) in scales.iter().enumerate() {
            let others = self.view.entries(row).filter(|it| it.0 != row);
            others.for_each(|(column, value)| sums[column] += scale * value.abs());
        }
        for ((sum, scale), &[diagonal, others]) in sums.iter_mut().zip(scales).zip(&self.sizes) {
            let column = *sum / scale;
            let bound = if is_lenient || others == 0.0 { diagonal } else { others };
            let nearest = column.clamp(others.min(bound), others.max(bound));
            *sum = if column.is_normal() { column / nearest } else { 1.0 };
        }
        sums
    }

    fn imbalance(&self, excess: &[f64]) -> f64 {
        excess.iter().zip(&self.is_fixed).filter(|it| !it.1).map(|it| it.0.ln().powi(2)).sum()
    }

    /// Sweeps only blur a jump in the scales of whole regions, so they start from the best of three guesses.
    fn balance(&self, matrix: &Blocks, ones: Vec<f64>) -> Vec<f64> {
        let inverse = |row: usize| matrix.matrix.at(row, row).re.abs().recip();
        let inverses: Vec<_> = (0..ones.len()).into_par_iter().with_min_len(1024).map(inverse).collect();
        let mirroring = Some(mirroring(matrix)).filter(|it| range(it) < WIDEST * range(&inverses));
        let guesses = [ones, inverses].into_iter().chain(mirroring);
        let rated = guesses.map(|scales| (self.imbalance(&self.excess(&scales, false)), scales));
        let (_, mut scales) = rated.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are guesses");
        for _ in 0..SWEEPS {
            let excess = self.excess(&scales, false);
            for ((scale, excess), &is_fixed) in scales.iter_mut().zip(excess).zip(&self.is_fixed) {
                // With whole steps, neighbours would swap their scales for ever.
                *scale *= if is_fixed { excess } else { excess.sqrt() };
            }
        }
        scales
    }
}

/// The scales that make the magnitudes symmetric along a spanning tree, and so everywhere if any scales do.
fn mirroring(matrix: &Blocks) -> Vec<f64> {
    let (view, count) = (matrix.view::<f64>(), matrix.matrix.shape()[0]);
    let (mut scales, mut waiting) = (vec![0.0; count], VecDeque::new());
    for root in 0..count {
        if scales[root] == 0.0 {
            scales[root] = 1.0;
            waiting.push_back(root);
        }
        while let Some(row) = waiting.pop_front() {
            for (column, value) in view.entries(row) {
                if scales[column] != 0.0 {
                    continue;
                }
                let scale = scales[row] * (value / matrix.matrix.at(column, row).re).abs();
                if scale.is_normal() {
                    scales[column] = scale;
                    waiting.push_back(column);
                }
            }
        }
    }
    scales
}

/// The largest over the smallest.
fn range(scales: &[f64]) -> f64 {
    scales.iter().copied().fold(0.0, f64::max) / scales.iter().copied().fold(f64::INFINITY, f64::min)
}
