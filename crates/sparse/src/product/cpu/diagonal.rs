//! The diagonal layout on the CPU: each diagonal of a slice is a few vector operations.

use std::ops::Range;

use super::Product;
use super::lanes::{LaneValues, Lanes, add, prefetch_past, widely_vectorized};
use crate::Scalar;
use crate::layout::LANES;
use crate::layout::diagonal::{Diagonal, Diagonals, SLICES_PER_TASK, count_stored, places};

pub(super) fn multiply<T: Scalar>(part: &Diagonals, product: &Product<T>) {
    product.for_each_range(product.rows.div_ceil(LANES), SLICES_PER_TASK, &|slices| {
        // Prefetching pays with AVX-512. On an EPYC without it, the streams are a tenth faster when left to the hardware.
        widely_vectorized(
            #[inline(always)]
            |prefetches| multiply_slices(part, *product, slices, prefetches),
        );
    });
}

#[inline(always)]
fn multiply_slices<T: Scalar>(part: &Diagonals, product: Product<T>, slices: Range<usize>, prefetches: bool) {
    match product.lane_values(&part.values) {
        LaneValues::Plain(values) => multiply_items(part, product, slices, prefetches, values, |value| value),
        LaneValues::Coded(codes, dictionary) => {
            multiply_items(part, product, slices, prefetches, codes, |code| dictionary[usize::from(code)]);
        }
    }
}

#[inline(always)]
fn multiply_items<T: Scalar, S: Copy>(
    part: &Diagonals,
    product: Product<T>,
    slices: Range<usize>,
    prefetches: bool,
    items: &[Lanes<S>],
    value: impl Fn(S) -> T + Copy,
) {
    let (all, constants) = (&part.diagonals[..], part.constants.cast::<T>());
    let (planes, stored, masks) = (all.len().div_ceil(8), count_stored(all), part.masks.cast().as_chunks().0);
    let (lowest, highest) = (all.first().map_or(0, |it| it.offset), all.last().map_or(0, |it| it.offset));
    let inside = -lowest..=product.x.len() as i64 - LANES as i64 - highest;
    let (places, items) = (places(stored, part.streams, slices.len()), &items[slices.start * stored..]);
    for (within, index) in slices.enumerate() {
        let (row, masks) = (index * LANES, &masks[index * planes..][..planes]);
        let items = places.iter().map(|&(first, step)| &items[first + within * step]).inspect(|items| {
            if prefetches {
                prefetch_past(*items);
            }
        });
        let x = product.x.as_ptr().wrapping_add(row);
        // SAFETY: offsets rise, so `inside` holds for every diagonal. Each slice belongs to one task.
        unsafe {
            let sums = match inside.contains(&(row as i64)) {
                true => row_sums::<T, S, false>(all, constants, masks, items, value, x),
                false => row_sums::<T, S, true>(all, constants, masks, items, value, x),
            };
            product.store(row, &sums);
        }
    }
}

/// The sums of one slice. They stay in registers, since nothing here is a call.
///
/// # Safety
/// `x` must point at the slice's first row. Unless `AT_EDGE`, all 32 lanes of each diagonal must be inside x.
#[inline(always)]
unsafe fn row_sums<'a, T: Scalar, S: Copy + 'a, const AT_EDGE: bool>(
    diagonals: &[Diagonal],
    constants: &[T],
    masks: &[Lanes<u8>],
    mut items: impl Iterator<Item = &'a Lanes<S>>,
    value: impl Fn(S) -> T,
    x: *const T,
) -> Lanes<T> {
    let mut sums = [T::zeroed(); LANES];
    for ((diagonals, constants), masks) in diagonals.chunks(8).zip(constants.chunks(8)).zip(masks) {
        let in_every_row = masks.iter().fold(u8::MAX, |all, mask| all & mask);
        for (bit, (diagonal, &constant)) in diagonals.iter().zip(constants).enumerate() {
            let (x, bit) = (x.wrapping_offset(diagonal.offset as isize), 1u8 << bit);
            // SAFETY: at an edge only the columns of entries are read, and elsewhere all 32 lanes are inside x.
            let whole = |lane| unsafe { *x.wrapping_add(lane) };
            // A row that lacks this entry gets a zero, so that it never sees an infinity or a NaN.
            let masked = |lane: usize| match masks[lane] & bit != 0 {
                false if AT_EDGE => T::zeroed(),
                present => whole(lane).keep_if(present),
            };
            let stored = if diagonal.constant { None } else { items.next() };
            match (stored, !AT_EDGE && in_every_row & bit != 0) {
                (None, true) => add(&mut sums, |lane| constant * whole(lane)),
                (None, false) => add(&mut sums, |lane| constant * masked(lane)),
                (Some(items), true) => add(&mut sums, |lane| value(items[lane]) * whole(lane)),
                (Some(items), false) => add(&mut sums, |lane| value(items[lane]) * masked(lane)),
            }
        }
    }
    sums
}
