//! Scaling the rows, so that the units of the equations do not matter.
//!
//! A restrictor adds equations up, which is right only if each unknown's column weighs as much as its row. Assembled
//! matrices are like that until their rows are divided by cell volumes, or replaced by those of the identity.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::blocks::{Blocks, View};

/// The rows are left alone if no column outweighs its row by this factor, or the other way round.
const TOLERATED: f64 = 4.0;
/// Each evens out the scales of neighbours.
const SWEEPS: usize = 8;
/// Scales can mirror a steady wind too, but only by spanning more than this times the diagonal's range, which harms.
const WIDEST: f64 = 1e6;

/// A factor for each row, unless the rows may stay as they are. The diagonal must have no zero.
pub fn row_scales(matrix: &Blocks, is_symmetric: bool) -> Option<Vec<f64>> {
    let (view, count) = (matrix.view::<f64>(), matrix.matrix.shape()[0]);
    let rows = || (0..count).into_par_iter().with_min_len(1024);
    let is_fixed: Vec<_> = rows().map(|row| view.is_fixed(row)).collect();
    if is_symmetric && !is_fixed.contains(&true) {
        return None;
    }
    // A fixed row has nothing else to set against its column than its diagonal.
    let size = |row: usize| {
        let counts = |column: usize| is_fixed[row] || (column != row && !is_fixed[column]);
        view.entries(row).filter(|it| counts(it.0)).map(|it| it.1.abs()).sum()
    };
    let sizes: Vec<f64> = rows().map(size).collect();
    let excess = |scales: &[f64]| excess(view, &sizes, &is_fixed, scales);

    let ones = vec![1.0; count];
    if excess(&ones).iter().all(|it| (TOLERATED.recip()..TOLERATED).contains(it)) {
        return None;
    }
    // Sweeps only blur a jump in the scales of whole regions, so they start from the best of three guesses.
    let inverses: Vec<_> = rows().map(|row| matrix.matrix.at(row, row).re.abs().recip()).collect();
    let mirroring = Some(mirroring(matrix)).filter(|it| range(it) < WIDEST * range(&inverses));
    let spread = |scales: &[f64]| -> f64 {
        excess(scales).iter().zip(&is_fixed).filter(|it| !it.1).map(|it| it.0.ln().powi(2)).sum()
    };
    let guesses = [ones, inverses].into_iter().chain(mirroring).map(|it| (spread(&it), it));
    let (_, mut scales) = guesses.min_by(|a, b| a.0.total_cmp(&b.0))?;
    for _ in 0..SWEEPS {
        for ((factor, scale), &is_fixed) in excess(&scales).into_iter().zip(&mut scales).zip(&is_fixed) {
            // With whole steps, neighbours would swap their scales for ever.
            *scale *= if is_fixed { factor } else { factor.sqrt() };
        }
    }
    scales.iter().all(|scale| scale.is_normal()).then_some(scales)
}

/// How many times each column outweighs its row, whose size is in `sizes`, once the rows are scaled.
///
/// It is 1 where either is empty, and for a fixed row that is the heavier, which does no harm.
fn excess(view: View<f64>, sizes: &[f64], is_fixed: &[bool], scales: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; sizes.len()];
    for (row, scale) in scales.iter().enumerate() {
        view.entries(row).filter(|it| it.0 != row).for_each(|(column, a)| sums[column] += scale * a.abs());
    }
    for (row, sum) in sums.iter_mut().enumerate() {
        let ratio = *sum / (scales[row] * sizes[row]);
        *sum = if ratio.is_normal() && (ratio > 1.0 || !is_fixed[row]) { ratio } else { 1.0 };
    }
    sums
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
