//! Sliced rows and dense blocks on the CPU.

use std::ops::Range;

use super::Product;
use super::lanes::{LaneValues, Lanes, add, prefetch_past, update, vectorized};
use crate::Scalar;
use crate::layout::LANES;
use crate::layout::sliced::{Slice, Slices};

trait Offset: bytemuck::Pod + Eq + Into<u32> {
    const PADDING: Self;
}

impl Offset for u16 {
    const PADDING: Self = Self::MAX;
}

impl Offset for u32 {
    const PADDING: Self = Self::MAX;
}

pub(super) fn multiply<T: Scalar>(part: &Slices, product: &Product<T>) {
    product.for_each_range(part.outline.slices.len(), 64, &|slices| match (
        part.outline.slicing.block,
        part.outline.slicing.narrow,
    ) {
        (1, true) => vectorized(
            #[inline(always)]
            || multiply_rows::<T, u16>(part, *product, slices),
        ),
        (1, false) => vectorized(
            #[inline(always)]
            || multiply_rows::<T, u32>(part, *product, slices),
        ),
        _ => vectorized(
            #[inline(always)]
            || multiply_blocks(part, *product, slices),
        ),
    });
}

fn steps_of(slice: Slice) -> Range<usize> {
    slice.first_step as usize..slice.first_step as usize + slice.steps as usize
}

/// Finishes the rows of a slice, whose `sums` come lane by lane.
///
/// # Safety
/// No other thread may be storing this slice.
#[inline(always)]
unsafe fn store<T: Scalar>(part: &Slices, product: Product<T>, slice: usize, sums: &[T]) {
    let (start, block) = (part.outline.slicing.group_start(slice), sums.len() / LANES);
    let Some(places) = part.outline.places.get(slice) else {
        // SAFETY: each row is in one slice.
        return unsafe { product.store(start * block, sums) };
    };
    for (&place, sums) in places.iter().zip(sums.chunks(block)) {
        let first = (start + usize::from(place)) * block;
        if first < product.rows {
            // SAFETY: each row is in one slice.
            unsafe { product.store(first, sums) };
        }
    }
}

#[inline(always)]
fn multiply_rows<T: Scalar, I: Offset>(part: &Slices, product: Product<T>, slices: Range<usize>) {
    let (offsets, values) = (part.offsets.cast::<I>().as_chunks().0, product.lane_values(&part.values));
    for index in slices {
        let (x, steps) =
            (&product.x[part.outline.slices[index].base as usize..], steps_of(part.outline.slices[index]));
        // SAFETY: an offset that is not padding names a column of the matrix, and each slice belongs to one task.
        unsafe {
            let sums = match values {
                LaneValues::Plain(values) => {
                    row_sums(x, &offsets[steps.clone()], &values[steps], |value| value)
                }
                LaneValues::Coded(codes, dictionary) => {
                    row_sums(x, &offsets[steps.clone()], &codes[steps], |code| dictionary[usize::from(code)])
                }
            };
            store(part, product, index, &sums);
        }
    }
}

/// # Safety
/// Each offset must be padding or inside `x`, which is empty only if there are none.
#[inline(always)]
unsafe fn row_sums<T: Scalar, I: Offset, S: Copy>(
    x: &[T],
    offsets: &[Lanes<I>],
    items: &[Lanes<S>],
    value: impl Fn(S) -> T,
) -> Lanes<T> {
    let mut sums = [T::zeroed(); LANES];
    // SAFETY: padding is replaced by offset 0, and every other offset is inside `x`, as this function requires.
    let at = |offset: u32| unsafe { *x.get_unchecked(offset as usize) };
    for (offsets, items) in offsets.iter().zip(items) {
        prefetch_past(offsets);
        prefetch_past(items);
        if offsets.iter().fold(false, |padded, &offset| padded | (offset == I::PADDING)) {
            let (starts, present) = block_starts(offsets, 1);
            add(&mut sums, |lane| value(items[lane]) * at(starts[lane]).keep_if(present[lane]));
        } else {
            // Loading each offset again is faster than taking it out of the vector that was just tested.
            let offsets = std::hint::black_box(offsets);
            add(&mut sums, |lane| value(items[lane]) * at(offsets[lane].into()));
        }
    }
    sums
}

/// x is gathered once for each column of a block, and multiplied as vectors by each of its rows.
#[inline(always)]
fn multiply_blocks<T: Scalar>(part: &Slices, product: Product<T>, slices: Range<usize>) {
    let (block, values) = (part.outline.slicing.block, product.lane_values(&part.values));
    let (mut sums, mut by_row) = (vec![[T::zeroed(); LANES]; block], vec![T::zeroed(); block * LANES]);
    let mut gathered = [T::zeroed(); LANES];
    for index in slices {
        sums.fill([T::zeroed(); LANES]);
        for step in steps_of(part.outline.slices[index]) {
            let (starts, present) = match part.outline.slicing.narrow {
                true => block_starts::<u16>(&part.offsets.cast().as_chunks().0[step], block),
                false => block_starts::<u32>(&part.offsets.cast().as_chunks().0[step], block),
            };
            let padded = present != [true; LANES];
            for column in 0..block {
                let x = &product.x[part.outline.slices[index].base as usize * block + column..];
                // SAFETY: each start is that of a block of the matrix, whose columns are all in x.
                update(&mut gathered, |lane, _| unsafe { *x.get_unchecked(starts[lane] as usize) });
                if padded {
                    update(&mut gathered, |lane, x| x.keep_if(present[lane]));
                }
                for (row, sums) in sums.iter_mut().enumerate() {
                    values.add_product((step * block + column) * block + row, &gathered, sums);
                }
            }
        }
        for (within, sums) in sums.iter().enumerate() {
            (0..LANES).for_each(|lane| by_row[lane * block + within] = sums[lane]);
        }
        // SAFETY: each slice belongs to one task.
        unsafe { store(part, product, index, &by_row) };
    }
}

/// Each lane's first column, counted from the base, and whether it has a block at all. Padding gets the base block.
#[inline(always)]
fn block_starts<I: Offset>(offsets: &Lanes<I>, block: usize) -> (Lanes<u32>, Lanes<bool>) {
    let (mut starts, mut present) = ([0; LANES], [false; LANES]);
    for lane in 0..LANES {
        present[lane] = offsets[lane] != I::PADDING;
        starts[lane] = if present[lane] { offsets[lane].into() } else { 0 } * block as u32;
    }
    (starts, present)
}
