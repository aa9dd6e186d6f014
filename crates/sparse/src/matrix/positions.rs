//! Matching the entries of two matrices: a part with its whole, and a matrix with its transpose.

use rayon::prelude::*;

use super::Matrix;
use super::memory::{Bytes, split};
use crate::{Error, Result};

const ROWS_PER_TASK: usize = 1 << 12;

impl Matrix {
    /// Whether these are the matrix's own offsets and columns.
    pub(crate) fn has_positions<P, I>(&self, offsets: &[P], columns: &[I]) -> bool
    where
        P: Copy + Into<i64> + Sync,
        I: Copy + Into<i64> + Sync,
    {
        fn same<A: Copy + Sync, B: Copy + Into<i64> + Sync>(
            own: &[A],
            given: &[B],
            widen: impl Fn(A) -> i64 + Sync,
        ) -> bool {
            let differences = |(own, given): (&[A], &[B])| {
                own.iter().zip(given).fold(0, |bits, (&a, &b)| bits | (widen(a) ^ b.into()))
            };
            own.len() == given.len()
                && own.par_chunks(1 << 16).zip(given.par_chunks(1 << 16)).all(|it| differences(it) == 0)
        }
        same(self.offsets(), offsets, |it| it as i64) && same(self.columns(), columns, i64::from)
    }

    /// The bytes of this matrix's values for each position of `whole`, with zeros where it has no entry.
    pub(crate) fn spread_over(&self, whole: &Self) -> Result<Bytes> {
        if self.shape != whole.shape {
            return Err(other_shape(self.shape, whole.shape));
        }
        let (rows, size, given) = (self.shape[0], self.dtype.size(), self.values.cast::<u8>());
        let rows_of = |task: usize| task * ROWS_PER_TASK..rows.min((task + 1) * ROWS_PER_TASK);
        let entries_of = |task| whole.offsets[rows_of(task).start]..whole.offsets[rows_of(task).end];
        let mut values = Bytes::zeros(whole.nnz() * size);
        let lengths = (0..rows.div_ceil(ROWS_PER_TASK)).map(|task| entries_of(task).len() * size);
        let spread = |(task, values): (usize, &mut [u8])| {
            for row in rows_of(task) {
                let mut candidates = whole.row(row);
                for entry in self.row(row) {
                    let column = self.columns()[entry];
                    let Some(slot) = candidates.find(|&slot| whole.columns()[slot] == column) else {
                        return Some([row, column as usize]);
                    };
                    values[(slot - entries_of(task).start) * size..][..size]
                        .copy_from_slice(&given[entry * size..][..size]);
                }
            }
            None
        };
        let outside = split(values.cast_mut(), lengths).into_par_iter().enumerate().find_map_first(spread);
        outside.map_or(Ok(values), |position| Err(no_such_position(position)))
    }

    /// For each entry of the transpose, the same entry here.
    pub(crate) fn transposed_order(&self) -> Vec<usize> {
        let (mut next, mut order, mut total) = (vec![0; self.shape[1]], vec![0; self.nnz()], 0);
        self.columns().iter().for_each(|&column| next[column as usize] += 1);
        next.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        for (entry, &column) in self.columns().iter().enumerate() {
            order[next[column as usize]] = entry;
            next[column as usize] += 1;
        }
        order
    }
}

pub(crate) fn no_such_position([row, column]: [usize; 2]) -> Error {
    let reason = format!("the new matrix has entries at other positions, such as ({row}, {column})");
    Error::Invalid { operation: "replace the values", reason }
}

pub(crate) fn other_shape(new: [usize; 2], old: [usize; 2]) -> Error {
    let reason = format!("the new matrix is {} x {}, not {} x {}", new[0], new[1], old[0], old[1]);
    Error::Invalid { operation: "replace the values", reason }
}
