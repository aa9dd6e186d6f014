//! Seeded sparsity patterns.

use fastrand::Rng;
use kernsmith_runtime::DType;

use crate::reference::{Number, Triplet, random};

pub struct Structure {
    pub shape: [usize; 2],
    pub positions: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Random,
    Few,
    /// One value for each diagonal.
    Constant,
}

impl Structure {
    fn new(shape: [usize; 2], positions: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut positions: Vec<_> =
            positions.into_iter().filter(|it| it.0 < shape[0] && it.1 < shape[1]).collect();
        positions.sort_unstable();
        positions.dedup();
        Self { shape, positions }
    }

    pub fn scattered(rng: &mut Rng, shape: [usize; 2], entries: usize) -> Self {
        Self::new(shape, (0..entries).map(|_| (rng.usize(..shape[0]), rng.usize(..shape[1]))))
    }

    pub fn diagonals(shape: [usize; 2], offsets: &[isize]) -> Self {
        Self::new(
            shape,
            (0..shape[0]).flat_map(|row| offsets.iter().map(move |&it| (row, row.wrapping_add_signed(it)))),
        )
    }

    pub fn banded(rng: &mut Rng, rows: usize, per_row: usize, reach: usize) -> Self {
        let rows_of_entries = (0..rows * per_row).map(|entry| entry / per_row);
        Self::new(
            [rows; 2],
            rows_of_entries.map(|row| (row, rng.usize(row.saturating_sub(reach)..rows.min(row + reach)))),
        )
    }

    /// Row lengths and columns that follow a power law.
    pub fn skewed(rng: &mut Rng, rows: usize, entries: usize) -> Self {
        let mut index = || (rng.f64().powi(5) * rows as f64) as usize;
        Self::new([rows; 2], (0..entries).map(|_| (index(), index())))
    }

    /// Each row keeps its own random share of its entries.
    pub fn uneven(mut self, rng: &mut Rng) -> Self {
        let shares: Vec<_> = (0..self.shape[0]).map(|_| rng.f64()).collect();
        self.positions.retain(|&(row, _)| rng.f64() < shares[row]);
        self
    }

    pub fn in_blocks(self, side: usize) -> Self {
        let block = |(row, column)| {
            (0..side * side).map(move |at| (row * side + at / side, column * side + at % side))
        };
        Self::new(self.shape.map(|extent| extent * side), self.positions.into_iter().flat_map(block))
    }

    pub fn with_full_row(self, row: usize) -> Self {
        Self::new(
            self.shape,
            self.positions.into_iter().chain((0..self.shape[1]).map(|column| (row, column))),
        )
    }

    /// Drops about `count` entries, and adds as many anywhere in a matrix that has grown by a row and a column.
    pub fn disturbed(mut self, rng: &mut Rng, count: usize) -> Self {
        let (entries, shape) = (self.positions.len(), self.shape.map(|extent| extent + 1));
        self.positions.retain(|_| rng.usize(..entries) >= count);
        Self::new(shape, self.positions.into_iter().chain(Self::scattered(rng, shape, count).positions))
    }

    pub fn fill(&self, rng: &mut Rng, dtype: DType, values: Values) -> Vec<Triplet> {
        let few: Vec<Number> = (0..41).map(|_| random(rng, dtype)).collect();
        let value = |&(row, column): &(usize, usize)| match values {
            Values::Random => (row, column, random(rng, dtype)),
            Values::Few => (row, column, few[rng.usize(..few.len())]),
            Values::Constant => (row, column, few[(column + 40 * row) % few.len()]),
        };
        self.positions.iter().map(value).collect()
    }
}
