//! What choosing a layout asks of a matrix, which may be on the host or on a GPU.

use bytemuck::{Pod, Zeroable};
use kernsmith_runtime::DType;
use rayon::prelude::*;

use crate::matrix::memory::Bytes;
use crate::{Matrix, Result};

/// A longer row is not searched for blocks, since one thread of a GPU would read all of it.
pub(crate) const LONGEST_BLOCK_ROW: usize = 1 << 14;

/// The blocks of a block row. It has none unless its rows share their columns, and those form whole, aligned blocks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Extent {
    pub blocks: u32,
    /// The block columns of the first block and of the last.
    pub first: u32,
    pub last: u32,
}

/// Compressed rows of which only samples and summaries are read.
pub(crate) trait Survey {
    fn shape(&self) -> [usize; 2];
    fn nnz(&self) -> usize;
    fn dtype(&self) -> DType;
    fn offsets_at(&self, rows: &[usize]) -> Result<Vec<usize>>;
    fn columns_at(&self, entries: &[usize]) -> Result<Vec<u32>>;
    fn values_at(&self, entries: &[usize]) -> Result<Bytes>;

    /// The extents in some runs of `len` block rows, with blocks of that `side`. Those past the end are empty.
    fn extents(&self, side: usize, runs: &[usize], len: usize) -> Result<Vec<Extent>>;

    /// Runs `work` among the threads of the plan's device.
    fn in_parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R;

    /// A matrix of these rows alone, in which those of more than `longest` entries are empty.
    fn rows_at(&self, rows: &[usize], longest: usize) -> Result<Matrix> {
        let ends = self.offsets_at(&Vec::from_iter(rows.iter().flat_map(|&row| [row, row + 1])))?;
        let (mut offsets, mut entries) = (vec![0], Vec::new());
        for &[start, end] in ends.as_chunks().0 {
            entries.extend(start..if end - start <= longest { end } else { start });
            offsets.push(entries.len());
        }
        Matrix::from_parts(self.shape()[1], offsets, self.dtype(), |columns, values| {
            columns.copy_from_slice(&self.columns_at(&entries)?);
            values.copy_from_slice(self.values_at(&entries)?.cast());
            Ok(())
        })
    }
}

/// The host plans among the device's threads already.
impl Survey for Matrix {
    fn shape(&self) -> [usize; 2] {
        self.shape()
    }

    fn nnz(&self) -> usize {
        self.nnz()
    }

    fn dtype(&self) -> DType {
        self.dtype()
    }

    fn offsets_at(&self, rows: &[usize]) -> Result<Vec<usize>> {
        Ok(rows.iter().map(|&row| self.offsets()[row]).collect())
    }

    fn columns_at(&self, entries: &[usize]) -> Result<Vec<u32>> {
        let columns = self.columns();
        Ok(entries.iter().map(|&entry| columns[entry]).collect())
    }

    fn values_at(&self, entries: &[usize]) -> Result<Bytes> {
        let values = super::Values::plain(self);
        let mut picked = Bytes::zeros(entries.len() * values.size);
        let slots = picked.cast_mut();
        entries.iter().enumerate().for_each(|(slot, &entry)| values.copy(entry, slots, slot));
        Ok(picked)
    }

    fn extents(&self, side: usize, runs: &[usize], len: usize) -> Result<Vec<Extent>> {
        let places = (0..runs.len() * len).into_par_iter().with_min_len(1 << 12);
        Ok(places.map(|place| extent(self, runs[place / len] * len + place % len, side)).collect())
    }

    fn in_parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        work()
    }
}

fn extent(matrix: &Matrix, block_row: usize, side: usize) -> Extent {
    if (block_row + 1) * side > matrix.shape()[0] {
        return Extent::zeroed();
    }
    let row = |within: usize| &matrix.columns()[matrix.row(block_row * side + within)];
    // Columns rise strictly, so the two ends of a run settle it.
    let is_whole = |run: &[u32]| {
        run.len() == side
            && (run[0] as usize).is_multiple_of(side)
            && (run[side - 1] - run[0]) as usize == side - 1
    };
    let columns = row(0);
    let is_dense = side == 1
        || columns.len() <= LONGEST_BLOCK_ROW
            && columns.chunks(side).all(is_whole)
            && (1..side).all(|within| row(within) == columns);
    match columns.first().zip(columns.last()).filter(|_| is_dense) {
        Some((first, last)) => {
            let side = side as u32;
            Extent { blocks: columns.len() as u32 / side, first: first / side, last: last / side }
        }
        None => Extent::zeroed(),
    }
}
