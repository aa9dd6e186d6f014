//! The user's matrix as the finest level: real, in double precision, and in whole blocks.

use kernsmith_runtime::DType;
use rayon::prelude::*;

use super::blocks::Blocks;
use super::prolong::Modes;
use super::smoother::noise;
use super::sums::Sums;
use crate::Matrix;
use crate::layout::sample;

/// The unknowns of a node: the largest side of aligned blocks that the entries fill to at least `share`.
pub fn side(matrix: &Matrix, share: f64) -> usize {
    let rows = matrix.shape()[0];
    let fills = |side: usize| {
        let (mut entries, mut blocks) = (0, 0);
        for node in sample(rows / side, 128) {
            let columns =
                &matrix.columns()[matrix.offsets()[node * side]..matrix.offsets()[(node + 1) * side]];
            let mut nodes: Vec<_> = columns.iter().map(|&column| column as usize / side).collect();
            nodes.sort_unstable();
            nodes.dedup();
            (entries, blocks) = (entries + columns.len(), blocks + nodes.len());
        }
        entries as f64 / (blocks * side * side) as f64
    };
    // Blocks of 6 are fairly full if those of 3 are, but less so.
    let candidates =
        [2, 3, 4, 5, 6].into_iter().filter(|&side| rows.is_multiple_of(side)).map(|side| (side, fills(side)));
    let (side, _) =
        candidates.fold((1, share), |best, it| if it.1 >= share.max(0.95 * best.1) { it } else { best });
    side
}

/// The matrix with nodes of `side` unknowns. A complex unknown becomes two real ones, as it lies in memory.
pub fn blocks(matrix: &Matrix, side: usize) -> Blocks {
    let (nodes, parts) = (matrix.shape()[0] / side, if matrix.dtype().is_complex() { 2 } else { 1 });
    let columns = |row| &matrix.columns()[matrix.row(row)];
    let is_whole = |node: usize| {
        let is_block = |run: &[u32]| {
            run.len() == side
                && (run[0] as usize).is_multiple_of(side)
                && (run[side - 1] - run[0]) as usize == side - 1
        };
        let first = columns(node * side);
        first.chunks(side).all(is_block) && (1..side).all(|i| columns(node * side + i) == first)
    };
    if parts == 1 && (side == 1 || (0..nodes).into_par_iter().all(is_whole)) {
        return Blocks {
            matrix: matrix.cast(DType::F64).expect("widening cannot fail"),
            height: side,
            width: side,
        };
    }
    let width = side * parts;
    Blocks::build::<f64>([nodes; 2], [width; 2], &|nodes, rows| {
        let mut sums = Sums::new(width * width);
        for node in nodes {
            for (i, entry) in (0..side).flat_map(|i| matrix.row(node * side + i).map(move |entry| (i, entry)))
            {
                let (column, value) = (matrix.columns()[entry] as usize, matrix.value(entry));
                let block =
                    &mut sums.block(column / side, width * width)[(i * width + column % side) * parts..];
                block[0] = value.re;
                if parts == 2 {
                    (block[1], block[width], block[width + 1]) = (-value.im, value.im, value.re);
                }
            }
            rows.finish(&mut sums);
        }
    })
}

/// The modes for [`blocks`]: those given, or else a constant for each unknown of a node. `None` means just one constant.
pub fn modes(given: Option<Modes>, finest: &Blocks, is_complex: bool) -> Option<Modes> {
    let (rows, side) = (finest.matrix.shape()[0], finest.height);
    let table = |count: usize, value: &dyn Fn(usize, usize) -> f64| {
        Some(Modes {
            count,
            values: (0..rows * count).map(|index| value(index / count, index % count)).collect(),
        })
    };
    match given {
        Some(Modes { count, values }) if is_complex => table(2 * count, &|row, mode| {
            if row % 2 == mode % 2 { values[row / 2 * count + mode / 2] } else { 0.0 }
        }),
        Some(Modes { count: 1, values }) if side == 1 && values.iter().all(|&value| value == values[0]) => {
            None
        }
        None if side > 1 => table(side, &|row, mode| f64::from(row % side == mode)),
        given => given,
    }
}

/// Whether a sample of the rows is symmetric, with diagonals of one sign. A wrong yes costs only speed.
pub fn is_symmetric(finest: &Blocks, weights: &[f64]) -> bool {
    let (matrix, view) = (&finest.matrix, finest.view::<f64>());
    let agrees = |row: usize| {
        let is_close = |(column, value): (usize, f64)| {
            // A boundary condition may have cleared that row, and left its column.
            ((value - matrix.at(column, row).re) * weights[row]).abs() < 1e-4 || view.is_fixed(column)
        };
        (weights[row] > 0.0) == (weights[0] > 0.0) && view.entries(row).take(32).all(is_close)
    };
    sample(weights.len(), 1024).all(agrees)
}

/// Whether every row sums to zero, but for `rounding` as a share of its magnitudes.
pub fn rows_sum_to_zero(finest: &Blocks, weights: &[f64], rounding: f64) -> bool {
    let view = finest.view::<f64>();
    let cancels = |(row, weight): (usize, &f64)| {
        (weight * view.entries(row).map(|it| it.1).sum::<f64>()).abs() <= rounding
    };
    weights.par_iter().enumerate().with_min_len(1024).all(cancels)
}

/// A number for each row that follows the proportions of its entries, but not their scale.
pub struct Proportions(Vec<i8>);

impl Proportions {
    pub fn new(finest: &Blocks, weights: &[f64]) -> Self {
        let (view, signs) =
            (finest.view::<f64>(), std::array::from_fn::<_, 256, _>(|index| noise(index).signum()));
        let of_row = |(row, weight): (usize, &f64)| {
            (127.0 * weight * view.entries(row).map(|(column, a)| signs[column % 256] * a).sum::<f64>()) as i8
        };
        Self(weights.par_iter().enumerate().with_min_len(256).map(of_row).collect())
    }

    /// Whether so few rows have changed much that the prolongators of one matrix suit the other.
    pub fn resemble(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).filter(|(a, b)| a.abs_diff(**b) > 24).count() <= self.0.len() / 5000
    }
}
