//! The diagonal layout on the CPU: each diagonal of a slice is a few vector operations.

use std::ops::Range;

use super::Product;
use super::lanes::{Lanes, add, update, vectorized};
use crate::Scalar;
use crate::layout::LANES;
use crate::layout::diagonal::{Diagonals, count_stored};

pub(super) fn multiply<T: Scalar>(part: &Diagonals, product: &Product<T>) {
    product.share(product.rows.div_ceil(LANES), 256, &|slices| {
        vectorized(
            #[inline(always)]
            || multiply_slices(part, *product, slices),
        );
    });
}

#[inline(always)]
fn multiply_slices<T: Scalar>(part: &Diagonals, product: Product<T>, slices: Range<usize>) {
    let (planes, stored) = (part.diagonals.len().div_ceil(8), count_stored(&part.diagonals));
    let (all_masks, constants) = (part.masks.cast::<u8>().as_chunks::<LANES>().0, part.constants.cast::<T>());
    let (values, mut masked) = (product.stored(&part.values), [T::zeroed(); LANES]);
    for slice in slices {
        let (mut sums, mut next_stored) = ([T::zeroed(); LANES], slice * stored);
        for (plane, diagonals) in part.diagonals.chunks(8).enumerate() {
            let masks = &all_masks[slice * planes + plane];
            let in_every_row = masks.iter().fold(u8::MAX, |all, mask| all & mask);
            for (bit, diagonal) in diagonals.iter().enumerate() {
                let first = (slice * LANES).wrapping_add_signed(diagonal.offset as isize);
                let x = match product.x.get(first..).and_then(<[T]>::first_chunk) {
                    Some(x) if in_every_row >> bit & 1 == 1 => x,
                    _ => select(product.x, first, masks, 1 << bit, &mut masked),
                };
                if diagonal.constant {
                    let constant = constants[plane * 8 + bit];
                    add(&mut sums, |lane| constant * x[lane]);
                } else {
                    values.add_product(next_stored, x, &mut sums);
                    next_stored += 1;
                }
            }
        }
        // SAFETY: each slice belongs to one task.
        unsafe { product.store(slice * LANES, &sums) };
    }
}

/// `x` from `first` on, with zeros for the rows that lack this entry, so that they never see an infinity or a NaN.
#[inline(always)]
fn select<'a, T: Scalar>(
    x: &[T],
    first: usize,
    masks: &Lanes<u8>,
    bit: u8,
    kept: &'a mut Lanes<T>,
) -> &'a Lanes<T> {
    match x.get(first..).and_then(<[T]>::first_chunk::<LANES>) {
        Some(x) => update(kept, |lane, _| x[lane].keep_if(masks[lane] & bit != 0)),
        None => select_at_edge(x, first, masks, bit, kept),
    }
    kept
}

#[cold]
fn select_at_edge<T: Scalar>(x: &[T], first: usize, masks: &Lanes<u8>, bit: u8, kept: &mut Lanes<T>) {
    for (lane, (kept, mask)) in kept.iter_mut().zip(masks).enumerate() {
        *kept = if mask & bit != 0 { x[first.wrapping_add(lane)] } else { T::zeroed() };
    }
}
