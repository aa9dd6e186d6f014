//! The tiled layout on the CPU: a panel's sums stay in the cache while x streams past.

use super::Product;
use super::lanes::prefetch_past;
use crate::Scalar;
use crate::layout::tiled::{GROUP, PADDING, Panel, STEP, Tiles};

pub(super) fn multiply<T: Scalar>(part: &Tiles, product: &Product<T>) {
    product.for_each_range(part.panels.len(), 1, &|panels| {
        for &panel in &part.panels[panels] {
            let (sums, mut start) = (add_steps(part, panel, product), 0);
            for row in panel.first_row as usize..(panel.first_row + panel.rows) as usize {
                let end = usize::from(part.sum_ends.cast::<u16>()[row]);
                let total = sums[start..end].iter().fold(T::zeroed(), |total, &sum| total + sum);
                // SAFETY: each row belongs to one panel.
                unsafe { product.store(row, &[total]) };
                start = end;
            }
        }
    });
}

fn add_steps<T: Scalar>(part: &Tiles, panel: Panel, product: &Product<T>) -> Vec<T> {
    let (sum_bits, first_step) = (part.tiling.sum_bits, panel.first_step as usize);
    let (mut sums, mut decoded) = (vec![T::zeroed(); panel.sums as usize], [T::zeroed(); GROUP]);
    for group in first_step * STEP / GROUP..(first_step + panel.steps as usize) * STEP / GROUP {
        let x = &product.x[part.bases.cast::<u32>()[group] as usize..];
        let keys = &part.keys.cast::<u32>()[group * GROUP..][..GROUP];
        prefetch_past(keys.as_ptr().cast::<[u32; GROUP]>());
        let values = product.values(&part.values, group * GROUP..(group + 1) * GROUP, &mut decoded);
        prefetch_past(values.as_ptr().cast::<[T; GROUP]>());
        for (&key, &value) in keys.iter().zip(values).take_while(|&(&key, _)| key != PADDING) {
            let (offset, sum) = ((key >> sum_bits) as usize, (key & ((1 << sum_bits) - 1)) as usize);
            // SAFETY: a key names a column of the matrix and a sum of its panel.
            unsafe { *sums.get_unchecked_mut(sum) += value * *x.get_unchecked(offset) };
        }
    }
    sums
}
