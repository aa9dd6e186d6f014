//! The smoother: a polynomial in `W A`, where the diagonal matrix `W` of weights keeps the spectrum within 1.

use rayon::prelude::*;

use super::blocks::Blocks;

/// The rows of one partial sum. It is fixed, so that the number of threads changes no bit.
const CHUNK: usize = 1024;
const LANCZOS_STEPS: usize = 10;
/// Lanczos's estimate is from below, and the smoother magnifies errors that lie far above it.
const MARGIN: f64 = 1.08;
/// The weights halve a plain Jacobi step on a typical row, so this damps it to about 0.6.
const JACOBI_STEP: f64 = 1.15;

/// For each row, the inverse of the sum of its magnitudes with the sign of its diagonal, or 0 if that has none.
///
/// The sums are those of the matrix scaled to a unit diagonal, so that the units of the unknowns do not matter.
pub fn weights(matrix: &Blocks) -> Vec<f64> {
    let view = matrix.view::<f64>();
    let rows = || (0..matrix.matrix.shape()[0]).into_par_iter().with_min_len(256);
    let scale =
        |row: usize| match view.entries(row).fold(0.0, |found, it| if it.0 == row { it.1 } else { found }) {
            0.0 => 0.0,
            diagonal => diagonal.abs().sqrt().recip().copysign(diagonal),
        };
    let scales: Vec<_> = rows().map(scale).collect();
    let weight = |row: usize| {
        let norm: f64 = view.entries(row).map(|(column, value)| (value * scales[column]).abs()).sum();
        match norm.is_finite() {
            true if scales[row] == 0.0 => 0.0,
            true => scales[row] / norm,
            false => f64::NAN,
        }
    };
    rows().map(weight).collect()
}

/// Gives no weight to the coarse rows that are smaller than `share` of the rows that they sum, whose weights are `above`.
///
/// Such a row is the rounding error of a null vector, as when a part of a Neumann problem has shrunk to one node.
pub fn drop_cancelled(weights: &mut [f64], restrictor: &Blocks, above: &[f64], share: f64) {
    let view = restrictor.view::<f32>();
    weights.par_iter_mut().enumerate().with_min_len(256).for_each(|(row, weight)| {
        let terms = view.entries(row).filter(|&(column, _)| above[column] != 0.0);
        let summed: f64 = terms.map(|(column, value)| f64::from(value).powi(2) / above[column].abs()).sum();
        if share * summed * weight.abs() > 1.0 {
            *weight = 0.0;
        }
    });
}

/// The largest eigenvalue of `W A` for a symmetric matrix, by Lanczos's method and with a margin.
pub fn radius(matrix: &Blocks, weights: &[f64]) -> f64 {
    let view = matrix.view::<f64>();
    let sum = |vector: &mut [f64], term: &(dyn Fn(usize, &mut f64) -> f64 + Sync)| -> f64 {
        let chunk = |(index, chunk): (usize, &mut [f64])| {
            (index * CHUNK..).zip(chunk).map(|(row, value)| term(row, value)).sum()
        };
        vector.par_chunks_mut(CHUNK).enumerate().map(chunk).collect::<Vec<f64>>().iter().sum()
    };
    // `W A` is symmetric in the inner product whose matrix is the inverse of `|W|`.
    let mass = |row: usize| if weights[row] == 0.0 { 0.0 } else { weights[row].abs().recip() };
    let (mut current, mut previous) = (vec![0.0; weights.len()], vec![0.0; weights.len()]);
    let mut square = sum(&mut current, &|row, value| {
        *value = noise(row) * weights[row].abs().sqrt();
        *value * mass(row) * *value
    });
    let (mut tridiagonal, mut beta) = (Vec::new(), 0.0);
    for _ in 0..LANCZOS_STEPS {
        let alpha = sum(&mut previous, &|row, value| {
            *value = weights[row] * view.entries(row).map(|(column, a)| a * current[column]).sum::<f64>()
                - beta * *value;
            *value * mass(row) * current[row]
        }) / square;
        tridiagonal.push((alpha, beta));
        let next = sum(&mut previous, &|row, value| {
            *value -= alpha * current[row];
            *value * mass(row) * *value
        });
        (beta, square) = (next / square, next);
        if beta.is_nan() || beta < 1e-12 {
            break;
        }
        std::mem::swap(&mut current, &mut previous);
    }
    // A number lies above every eigenvalue if all the pivots of its difference from the matrix are positive.
    let lies_above = |bound: f64| {
        let next = |pivot: f64, (alpha, beta): &(f64, f64)| {
            Some(bound - alpha - beta / pivot).filter(|&it| it > 0.0)
        };
        tridiagonal.iter().try_fold(1.0, next).is_some()
    };
    let largest = (1..200).map(|step| f64::from(step) / 200.0).find(|&bound| lies_above(bound));
    (MARGIN * largest.unwrap_or(1.0)).min(1.0)
}

/// A fixed number between -1 and 1 for each index, with no pattern.
pub fn noise(index: usize) -> f64 {
    let hash = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    f64::from(((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as i32) / f64::from(i32::MAX)
}

/// The factors of a smoother of even degree. Each `[c, d]` makes the correction `c r + d W A r` from the weighted residual `r`.
///
/// The error's polynomial is Chebyshev's for the upper part of a real spectrum that ends at `radius`. Without one the
/// spectrum may fill a disc, for which damped Jacobi steps are best.
pub fn stages(radius: Option<f64>, degree: usize) -> Vec<[f64; 2]> {
    let step = |index: usize| match radius {
        Some(radius) => {
            let lowest = radius / (1.0 + 1.5 * (degree * degree) as f64);
            let angle = std::f64::consts::PI * (index as f64 + 0.5) / degree as f64;
            (radius.midpoint(lowest) + (radius - lowest) / 2.0 * angle.cos()).recip()
        }
        None => JACOBI_STEP,
    };
    let pairs = (0..degree / 2).map(|index| [step(index), step(degree - 1 - index)]);
    pairs.map(|[short, long]| [short + long, -short * long]).collect()
}
