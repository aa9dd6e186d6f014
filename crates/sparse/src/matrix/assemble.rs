//! Sorting entries into rows, and summing those at one position.

use std::ops::Range;
use std::sync::Arc;

use kernsmith_runtime::DType;
use rayon::prelude::*;

use super::Matrix;
use crate::memory::{Bytes, split};
use crate::scalar::with_scalar;
use crate::{Error, Result, Scalar};

/// The triplets that a thread picks its own from at a time.
const BATCH: usize = 256;

/// Entries whose indices are known to be in range.
pub(crate) struct Triplets<'a> {
    pub rows: &'a [u32],
    pub columns: &'a [u32],
    pub values: &'a [u8],
}

/// What an entry at (i, j) says about (j, i).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    fn mirror<T: Scalar>(self, value: T) -> T {
        match self {
            Self::General | Self::Symmetric => value,
            Self::Skew => value.scaled(-1.0),
            Self::Hermitian => T::narrow(value.widen().conj()),
        }
    }

    /// Calls `visit` with the row, the column, the index in `part` and whether it is a mirror image.
    #[inline]
    fn each_entry(
        self,
        part: &Triplets,
        range: Range<usize>,
        mut visit: impl FnMut(usize, u32, usize, bool),
    ) {
        for (index, (&row, &column)) in
            range.clone().zip(part.rows[range.clone()].iter().zip(&part.columns[range]))
        {
            visit(row as usize, column, index, false);
            if self != Self::General && row != column {
                visit(column as usize, row, index, true);
            }
        }
    }
}

pub(crate) fn from_triplets(
    shape: [usize; 2],
    dtype: DType,
    parts: &[Triplets],
    symmetry: Symmetry,
) -> Result<Matrix> {
    let mut offsets = zero_offsets(shape)?;
    parts
        .iter()
        .for_each(|part| symmetry.each_entry(part, 0..part.rows.len(), |row, _, _, _| offsets[row] += 1));
    let mut total = 0;
    for offset in &mut offsets {
        total += std::mem::replace(offset, total);
    }
    let (mut columns, mut values) =
        (Bytes::zeros(total * size_of::<u32>()), Bytes::zeros(total * dtype.size()));
    // Each thread scans every triplet and places those of its own rows, which keeps their order.
    let bands = bands(&offsets, rayon::current_num_threads(), &mut columns, &mut values, dtype);
    let cursors = split(&mut offsets, bands.iter().map(|band| band.rows.len()));
    bands.into_par_iter().zip(cursors).for_each(|(band, cursors)| {
        with_scalar!(dtype, T => band.place::<T>(cursors, parts, symmetry));
    });
    // Each row's cursor has reached the start of the next row.
    offsets.rotate_right(1);
    offsets[0] = 0;
    Ok(from_rows(shape, dtype, offsets, columns, values))
}

/// A few entries can come with any shape. One that is too large is refused before the system ends the process for it.
fn zero_offsets([rows, columns]: [usize; 2]) -> Result<Vec<usize>> {
    // SAFETY: these calls only read settings.
    let memory =
        unsafe { libc::sysconf(libc::_SC_PHYS_PAGES).saturating_mul(libc::sysconf(libc::_SC_PAGESIZE)) };
    let needed = (rows + 1) * size_of::<usize>() + (rows + columns) * size_of::<f64>();
    let offsets = (needed <= memory as usize).then(|| bytemuck::try_zeroed_vec(rows + 1).ok()).flatten();
    offsets.ok_or_else(|| Error::Invalid {
        operation: "build the matrix",
        reason: format!(
            "there is no memory for the offsets and two vectors of {rows} x {columns}: {} GiB",
            needed >> 30
        ),
    })
}

/// The matrix of rows whose columns are in range, but may be unsorted or repeated.
pub(super) fn from_rows(
    shape: [usize; 2],
    dtype: DType,
    mut offsets: Vec<usize>,
    mut columns: Bytes,
    mut values: Bytes,
) -> Matrix {
    let bands = bands(&offsets, 4 * rayon::current_num_threads(), &mut columns, &mut values, dtype);
    let sort = |band: Band| with_scalar!(dtype, T => band.sort::<T>(&offsets));
    if bands.into_par_iter().map(sort).reduce(|| false, |a, b| a | b) {
        with_scalar!(dtype, T => sum_repeats::<T>(&mut offsets, columns.cast_mut(), values.cast_mut()));
        columns.truncate(offsets[shape[0]] * size_of::<u32>());
        values.truncate(offsets[shape[0]] * dtype.size());
    }
    Matrix { shape, dtype, offsets: Arc::new(offsets), columns: Arc::new(columns), values: Arc::new(values) }
}

/// Consecutive rows that one thread works on.
struct Band<'a> {
    rows: Range<usize>,
    first_entry: usize,
    columns: &'a mut [u32],
    values: &'a mut [u8],
}

/// Up to `count` bands with about equal numbers of entries.
fn bands<'a>(
    offsets: &[usize],
    count: usize,
    columns: &'a mut Bytes,
    values: &'a mut Bytes,
    dtype: DType,
) -> Vec<Band<'a>> {
    let total = offsets[offsets.len() - 1];
    let count = count.min(total.div_ceil(1 << 14)).max(1);
    let starts = (0..count).map(|band| offsets.partition_point(|&offset| offset < total / count * band));
    let edges: Vec<_> = starts.chain([offsets.len() - 1]).collect();
    let lengths = || edges.windows(2).map(|edge| offsets[edge[1]] - offsets[edge[0]]);
    let columns = split(columns.cast_mut(), lengths());
    let values = split(values.cast_mut(), lengths().map(|len| len * dtype.size()));
    let band = |(edge, (columns, values)): (&[usize], _)| Band {
        rows: edge[0]..edge[1],
        first_entry: offsets[edge[0]],
        columns,
        values,
    };
    edges.windows(2).zip(columns.into_iter().zip(values)).map(band).collect()
}

impl Band<'_> {
    fn place<T: Scalar>(self, cursors: &mut [usize], parts: &[Triplets], symmetry: Symmetry) {
        let values: &mut [T] = bytemuck::cast_slice_mut(self.values);
        let mut own = [(0, 0, 0, false); 2 * BATCH];
        for part in parts {
            let given: &[T] = bytemuck::cast_slice(part.values);
            for first in (0..given.len()).step_by(BATCH) {
                // Picking without a branch lets the cache misses of the scattered writes overlap.
                let mut count = 0;
                symmetry.each_entry(
                    part,
                    first..given.len().min(first + BATCH),
                    |row, column, index, mirrored| {
                        let row = row.wrapping_sub(self.rows.start);
                        own[count] = (row, column, index, mirrored);
                        count += usize::from(row < cursors.len());
                    },
                );
                for &(row, column, index, mirrored) in &own[..count] {
                    let entry = cursors[row] - self.first_entry;
                    self.columns[entry] = column;
                    values[entry] = if mirrored { symmetry.mirror(given[index]) } else { given[index] };
                    cursors[row] += 1;
                }
            }
        }
    }

    /// Sorts each row by column, and tells whether any has a column twice.
    fn sort<T: Scalar>(self, offsets: &[usize]) -> bool {
        let values: &mut [T] = bytemuck::cast_slice_mut(self.values);
        let (mut pairs, mut repeats) = (Vec::new(), false);
        for row in self.rows {
            let entries = offsets[row] - self.first_entry..offsets[row + 1] - self.first_entry;
            let (columns, values) = (&mut self.columns[entries.clone()], &mut values[entries]);
            if columns.is_sorted_by(|a, b| a < b) {
                continue;
            }
            pairs.clear();
            pairs.extend(columns.iter().copied().zip(values.iter().copied()));
            pairs.sort_by_key(|pair| pair.0);
            for (index, &pair) in pairs.iter().enumerate() {
                (columns[index], values[index]) = pair;
            }
            repeats |= !columns.is_sorted_by(|a, b| a < b);
        }
        repeats
    }
}

fn sum_repeats<T: Scalar>(offsets: &mut [usize], columns: &mut [u32], values: &mut [T]) {
    let (mut read, mut kept) = (0, 0);
    for end in &mut offsets[1..] {
        let row_start = kept;
        for entry in read..*end {
            let value = values[entry];
            if kept > row_start && columns[kept - 1] == columns[entry] {
                values[kept - 1] += value;
            } else {
                (columns[kept], values[kept]) = (columns[entry], value);
                kept += 1;
            }
        }
        read = std::mem::replace(end, kept);
    }
}
