//! The coarsest level's inverse, as a dense matrix.

use linfa_linalg::qr::QRInto;
use ndarray::Array2;

use super::blocks::Blocks;

/// The inverse of `W A` row by row, but for eigenvalues far below `cutoff`, whose parts it takes to zero.
///
/// With `X` the inverse of `W A + cutoff`, that is `X - cutoff X^2`. So the null space of a singular matrix does not
/// magnify rounding errors, and no rank has to be decided. It is `None` if `X` does not exist.
pub fn inverse(matrix: &Blocks, weights: &[f64], cutoff: f64) -> Option<Vec<f64>> {
    let (view, rows) = (matrix.view::<f64>(), weights.len());
    // Scaling both sides keeps the factorisation accurate where the coefficients jump.
    let scales: Vec<_> = weights.iter().map(|weight| weight.abs().sqrt()).collect();
    let mut shifted = Array2::eye(rows) * cutoff;
    for (row, weight) in weights.iter().enumerate() {
        for (column, value) in view.entries(row) {
            shifted[[row, column]] += scales[row].copysign(*weight) * value * scales[column];
        }
    }
    let inverse = shifted.qr_into().ok()?.inverse().ok()?;
    let inverse = &inverse - inverse.dot(&inverse) * cutoff;
    let unscaled = |((row, column), value): ((usize, usize), &f64)| match scales[column] {
        0.0 => 0.0,
        scale => scales[row] * value / scale,
    };
    Some(inverse.indexed_iter().map(unscaled).collect())
        .filter(|all: &Vec<f64>| all.iter().all(|it| it.is_finite()))
}
