//! The general layout on the CPU: threads take tiles, and rows that span tiles are finished afterwards.

use std::sync::OnceLock;

use super::Product;
use super::lanes::prefetch_past;
use crate::Scalar;
use crate::layout::general::{General, TILE};

pub(super) fn multiply<T: Scalar>(part: &General, product: &Product<T>) {
    let carries = vec![OnceLock::new(); if part.spans.is_empty() { 0 } else { part.tiles() }];
    product.for_each_range(part.tiles(), 16, &|tiles| {
        let mut decoded = vec![T::zeroed(); if product.dictionary.is_some() { TILE } else { 0 }];
        let (mut sums, x) = (vec![T::zeroed(); TILE], product.x);
        for tile in tiles {
            let (from, to) = (part.corners[tile], part.corners[tile + 1]);
            let entries = from.entry as usize..to.entry as usize;
            let columns = &part.columns.cast::<u32>()[entries.clone()];
            let values = product.values(&part.values, entries, &mut decoded);
            let (rows, mut start) = (from.row as usize..to.row as usize, 0);
            let sums = &mut sums[..rows.len()];
            for (sum, &end) in sums.iter_mut().zip(&part.row_ends[rows.clone()]) {
                // SAFETY: the columns are the matrix's.
                *sum = unsafe { dot(&values[start..end.into()], &columns[start..end.into()], x) };
                start = end.into();
            }
            // SAFETY: each row ends in one tile.
            unsafe {
                match &part.row_ids {
                    Some(ids) => ids[rows]
                        .iter()
                        .zip(sums)
                        .for_each(|(&row, sum)| product.store(row as usize, &[*sum])),
                    None => product.store(rows.start, sums),
                }
            }
            if let Some(carry) = carries.get(tile) {
                // SAFETY: the columns are the matrix's.
                carry.get_or_init(|| unsafe { dot(&values[start..], &columns[start..], x) });
            }
        }
    });
    for span in &part.spans {
        let carried =
            carries[span.first_tile as usize..][..span.tiles as usize].iter().filter_map(OnceLock::get);
        let sum = carried.fold(T::zeroed(), |sum, &carry| sum + carry);
        // SAFETY: the other threads have finished.
        unsafe { product.accumulating().store(span.row as usize, &[sum]) };
    }
}

/// # Safety
/// Every column must be inside `x`.
#[inline(always)]
unsafe fn dot<T: Scalar>(values: &[T], columns: &[u32], x: &[T]) -> T {
    // SAFETY: every column is inside `x`, as this function requires.
    let term = |value: T, column: u32| value * unsafe { *x.get_unchecked(column as usize) };
    let ((value_groups, last_values), (column_groups, last_columns)) =
        (values.as_chunks::<4>(), columns.as_chunks::<4>());
    let mut sums = [T::zeroed(); 4];
    for (values, columns) in value_groups.iter().zip(column_groups) {
        prefetch_past(values);
        prefetch_past(columns);
        (0..4).for_each(|lane| sums[lane] += term(values[lane], columns[lane]));
    }
    let sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    last_values.iter().zip(last_columns).fold(sum, |sum, (&value, &column)| sum + term(value, column))
}
