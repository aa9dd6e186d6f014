//! Sliced rows and dense blocks on the CPU: x is gathered for 32 lanes, and multiplied as vectors.

use super::{Product, vectorized};
use crate::Scalar;
use crate::layout::LANES;
use crate::layout::sliced::{Slice, Slices};

pub(super) fn multiply<T: Scalar>(part: &Slices, product: &Product<T>) {
    let block = part.slicing.block;
    product.share(part.slices.len(), 64, &|slices| {
        vectorized(
            #[inline(always)]
            || {
                let (mut sums, mut by_row) = (vec![[T::zeroed(); LANES]; block], vec![T::zeroed(); block * LANES]);
                for index in slices {
                    sums.fill([T::zeroed(); LANES]);
                    add_slice(part, part.slices[index], product, &mut sums);
                    for (within, sums) in sums.iter().enumerate() {
                        (0..LANES).for_each(|lane| by_row[lane * block + within] = sums[lane]);
                    }
                    // SAFETY: each slice belongs to one task.
                    unsafe { product.store(index * block * LANES, &by_row) };
                }
            },
        );
    });
}

/// `sums` has a set of lanes for each row of a block.
#[inline(always)]
fn add_slice<T: Scalar>(part: &Slices, slice: Slice, product: &Product<T>, sums: &mut [[T; LANES]]) {
    let (block, mut decoded) = (sums.len(), [T::zeroed(); LANES]);
    for step in slice.first_step as usize..slice.first_step as usize + slice.steps as usize {
        for column in 0..block {
            let x = &product.x[slice.base as usize * block + column..];
            // SAFETY: an offset that is not padding names a block of the matrix, whose columns are all in x.
            let x = unsafe {
                match part.slicing.narrow {
                    true => gather(x, block, &part.offsets.cast().as_chunks().0[step], u16::MAX),
                    false => gather(x, block, &part.offsets.cast().as_chunks().0[step], u32::MAX),
                }
            };
            for (row, sums) in sums.iter_mut().enumerate() {
                let first = ((step * block + column) * block + row) * LANES;
                let values = product.values(&part.values, first..first + LANES, &mut decoded);
                (0..LANES).for_each(|lane| sums[lane] += values[lane] * x[lane]);
            }
        }
    }
}

/// `x[offset * stride]` for each lane, or zero for padding.
///
/// # Safety
/// Those elements must exist.
#[inline(always)]
unsafe fn gather<T: Scalar, I>(x: &[T], stride: usize, offsets: &[I; LANES], padding: I) -> [T; LANES]
where
    I: Copy + Eq + Into<u32>,
{
    // SAFETY: the caller's duty.
    let load = |offset: I| unsafe { *x.get_unchecked(offset.into() as usize * stride) };
    let mut gathered = [T::zeroed(); LANES];
    if offsets.iter().fold(false, |padded, &offset| padded | (offset == padding)) {
        (0..LANES).filter(|&lane| offsets[lane] != padding).for_each(|lane| gathered[lane] = load(offsets[lane]));
    } else {
        (0..LANES).for_each(|lane| gathered[lane] = load(offsets[lane]));
    }
    gathered
}
