//! Sorting each row by column, and summing the entries at one position.

use std::sync::Arc;

use kernsmith_runtime::DType;
use rayon::prelude::*;

use super::Matrix;
use super::memory::{Bytes, split};
use super::scalar::with_scalar;
use crate::Scalar;

/// Consecutive rows that one thread works on.
pub(super) struct Band<'a, T> {
    pub first_entry: usize,
    /// Where each row ends, counted from the start of the matrix.
    pub ends: &'a mut [usize],
    pub columns: &'a mut [u32],
    pub values: &'a mut [T],
}

/// The matrix of rows whose columns are in range, but may be unsorted or repeated.
pub(super) fn from_rows(
    shape: [usize; 2],
    dtype: DType,
    mut offsets: Vec<usize>,
    mut columns: Bytes,
    mut values: Bytes,
) -> Matrix {
    let total = offsets[shape[0]];
    let count = (4 * rayon::current_num_threads()).min(total.div_ceil(1 << 14)).max(1);
    let starts = (0..count).map(|band| offsets.partition_point(|&offset| offset < total / count * band));
    let edges: Vec<_> = starts.chain([shape[0]]).collect();
    let sizes: Vec<_> = edges.windows(2).map(|it| [it[1] - it[0], offsets[it[1]] - offsets[it[0]]]).collect();
    let kept: Vec<_> = with_scalar!(dtype, T => {
        cut::<T>(&sizes, &mut offsets, &mut columns, &mut values).into_par_iter().map(Band::sort).collect()
    });
    join(shape, dtype, &sizes, &kept, offsets, columns, values)
}

/// Bands with the given numbers of rows and entries.
pub(super) fn cut<'a, T: Scalar>(
    sizes: &[[usize; 2]],
    offsets: &'a mut [usize],
    columns: &'a mut Bytes,
    values: &'a mut Bytes,
) -> Vec<Band<'a, T>> {
    let (entries, mut total) = (|| sizes.iter().map(|size| size[1]), 0);
    let contents = split(columns.cast_mut(), entries()).into_iter().zip(split(values.cast_mut(), entries()));
    let band = |(ends, (columns, values)): (_, (&'a mut [u32], _))| {
        total += columns.len();
        Band { first_entry: total - columns.len(), ends, columns, values }
    };
    split(&mut offsets[1..], sizes.iter().map(|size| size[0])).into_iter().zip(contents).map(band).collect()
}

/// The matrix of sorted bands, of which each has kept some of its entries.
pub(super) fn join(
    shape: [usize; 2],
    dtype: DType,
    sizes: &[[usize; 2]],
    kept: &[usize],
    mut offsets: Vec<usize>,
    mut columns: Bytes,
    mut values: Bytes,
) -> Matrix {
    if sizes.iter().zip(kept).any(|(size, &kept)| kept < size[1]) {
        [(&mut columns, size_of::<u32>()), (&mut values, dtype.size())].into_par_iter().for_each(
            |(bytes, size)| {
                let (mut read, mut written) = (0, 0);
                for ([_, entries], kept) in sizes.iter().zip(kept) {
                    bytes.cast_mut::<u8>().copy_within(read..read + kept * size, written);
                    (read, written) = (read + entries * size, written + kept * size);
                }
                bytes.truncate(written);
            },
        );
        let (ends, mut dropped) = (split(&mut offsets[1..], sizes.iter().map(|size| size[0])), 0);
        for (ends, ([_, entries], kept)) in ends.into_iter().zip(sizes.iter().zip(kept)) {
            ends.iter_mut().for_each(|end| *end -= dropped);
            dropped += entries - kept;
        }
    }
    Matrix { shape, dtype, offsets: Arc::new(offsets), columns: Arc::new(columns), values: Arc::new(values) }
}

impl<T: Scalar> Band<'_, T> {
    /// Sorts each row by column and sums its repeats. Returns the number of entries left, which come first.
    pub fn sort(self) -> usize {
        let (mut pairs, mut start, mut kept) = (Vec::new(), 0, 0);
        for end in self.ends {
            let row = start..*end - self.first_entry;
            let (columns, values) = (&mut self.columns[row.clone()], &mut self.values[row.clone()]);
            let distinct = columns.is_sorted_by(|a, b| a < b)
                || match columns.len() {
                    ..=16 => sort_distinct::<T, 16>(columns, values),
                    17..=48 => sort_distinct::<T, 48>(columns, values),
                    _ => false,
                };
            let len = if distinct { row.len() } else { sort_and_sum(columns, values, &mut pairs) };
            if kept < start {
                self.columns.copy_within(start..start + len, kept);
                self.values.copy_within(start..start + len, kept);
            }
            (start, kept) = (row.end, kept + len);
            *end = self.first_entry + kept;
        }
        kept
    }
}

/// Sorts at most `MOST` entries by counting the smaller columns of each, which takes vector comparisons and no
/// branches to mispredict. If a column is repeated, it changes nothing and returns false.
#[inline]
fn sort_distinct<T: Scalar, const MOST: usize>(columns: &mut [u32], values: &mut [T]) -> bool {
    let len = columns.len();
    // Columns are below 2^31, and signed vectors compare in one instruction. Padding gets a rank of 0.
    let (mut keys, mut given, mut ranks) = ([0; MOST], [T::zeroed(); MOST], [0u32; MOST]);
    for (index, (&column, &value)) in columns.iter().zip(&*values).enumerate() {
        (keys[index], given[index]) = (column as i32, value);
    }
    for &column in &*columns {
        (0..MOST).for_each(|lane| ranks[lane] += u32::from((column as i32) < keys[lane]));
    }
    if ranks.iter().sum::<u32>() as usize != len * (len - 1) / 2 {
        return false;
    }
    for (index, &rank) in ranks[..len].iter().enumerate() {
        (columns[rank as usize], values[rank as usize]) = (keys[index] as u32, given[index]);
    }
    true
}

/// Returns the number of distinct columns, which come first.
fn sort_and_sum<T: Scalar>(columns: &mut [u32], values: &mut [T], pairs: &mut Vec<(u32, T)>) -> usize {
    pairs.clear();
    pairs.extend(columns.iter().copied().zip(values.iter().copied()));
    pairs.sort_by_key(|pair| pair.0);
    let mut kept = 0;
    for &(column, value) in &*pairs {
        if kept > 0 && columns[kept - 1] == column {
            values[kept - 1] += value;
        } else {
            (columns[kept], values[kept]) = (column, value);
            kept += 1;
        }
    }
    kept
}
