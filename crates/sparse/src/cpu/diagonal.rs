//! The diagonal layout on the CPU: each diagonal of a slice is a few vector operations.

use super::{Product, vectorized};
use crate::Scalar;
use crate::layout::LANES;
use crate::layout::diagonal::{Diagonals, count_stored};

pub(super) fn multiply<T: Scalar>(part: &Diagonals, product: &Product<T>) {
    let (planes, stored) = (part.diagonals.len().div_ceil(8), count_stored(&part.diagonals));
    let (all_masks, constants) = (part.masks.cast::<u8>().as_chunks::<LANES>().0, part.constants.cast::<T>());
    product.share(product.rows.div_ceil(LANES), 256, &|slices| {
        vectorized(
            #[inline(always)]
            || {
                let (mut decoded, mut masked) = ([T::zeroed(); LANES], [T::zeroed(); LANES]);
                for slice in slices {
                    let (mut sums, mut next_item) = ([T::zeroed(); LANES], slice * stored * LANES);
                    for (plane, diagonals) in part.diagonals.chunks(8).enumerate() {
                        let masks = &all_masks[slice * planes + plane];
                        let in_every_row = masks.iter().fold(u8::MAX, |all, mask| all & mask);
                        for (bit, diagonal) in diagonals.iter().enumerate() {
                            let first = (slice * LANES).wrapping_add_signed(diagonal.offset as isize);
                            let x = match product.x.get(first..).and_then(<[T]>::first_chunk) {
                                Some(x) if in_every_row >> bit & 1 == 1 => x,
                                Some(x) => select(x, masks, 1 << bit, &mut masked),
                                None => select_at_edge(product.x, first, masks, 1 << bit, &mut masked),
                            };
                            if diagonal.constant {
                                let constant = constants[plane * 8 + bit];
                                (0..LANES).for_each(|lane| sums[lane] += constant * x[lane]);
                            } else {
                                let values = product.values(&part.values, next_item..next_item + LANES, &mut decoded);
                                (0..LANES).for_each(|lane| sums[lane] += values[lane] * x[lane]);
                                next_item += LANES;
                            }
                        }
                    }
                    // SAFETY: each slice belongs to one task.
                    unsafe { product.store(slice * LANES, &{ sums }) };
                }
            },
        );
    });
}

/// `x` with zeros for the rows that lack this entry, so that they never see an infinity or a NaN in it.
#[inline(always)]
fn select<'a, T: Scalar>(x: &[T; LANES], masks: &[u8; LANES], bit: u8, kept: &'a mut [T; LANES]) -> &'a [T; LANES] {
    for lane in 0..LANES {
        kept[lane] = std::hint::select_unpredictable(masks[lane] & bit != 0, x[lane], T::zeroed());
    }
    kept
}

/// Like [`select`], where the diagonal runs off an end of `x`.
#[cold]
fn select_at_edge<'a, T: Scalar>(
    x: &[T],
    first: usize,
    masks: &[u8; LANES],
    bit: u8,
    kept: &'a mut [T; LANES],
) -> &'a [T; LANES] {
    for lane in 0..LANES {
        kept[lane] = if masks[lane] & bit != 0 { x[first.wrapping_add(lane)] } else { T::zeroed() };
    }
    kept
}
