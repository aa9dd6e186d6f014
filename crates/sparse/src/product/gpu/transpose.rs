//! Sorting on the device, and transposing a pattern by that.

use kernsmith_array::DynArray;
use kernsmith_runtime::{Arg, DType, Grid, Kernel};
use serde_json::json;

use super::{Kernels, Pattern, count};
use crate::Result;
use crate::layout::LANES;

/// The entries that one warp moves.
const CHUNK: usize = 4096;
const DIGIT_BITS: usize = 8;

impl Kernels {
    fn of_sorting(&self, kernel: &str) -> Result<Kernel> {
        let text = include_str!("kernels/transpose.cu.j2");
        Ok(self.planning("transpose.cu.j2", text, json!({"chunk": CHUNK}))?.kernel(kernel)?)
    }

    /// A stable sort of `order` by the `keys`, which are at most `largest`. An order lists their places, counting from 1.
    ///
    /// # Safety
    /// `order` must list each place once. Without it, they rise.
    pub(super) unsafe fn sort(
        &self,
        keys: &DynArray,
        largest: usize,
        order: Option<DynArray>,
    ) -> Result<DynArray> {
        let (len, chunks) = (keys.len(), keys.len().div_ceil(CHUNK));
        let (grid, length) = (Grid::new(chunks as u32, LANES as u32), chunks << DIGIT_BITS);
        let by_digit = |order: Option<DynArray>, shift: usize| -> Result<DynArray> {
            let order = || order.as_ref().map_or(Arg::null(), Arg::from);
            // SAFETY: each kernel writes the whole of its array, and each order lists every place once.
            unsafe {
                let (mut counts, mut sorted) =
                    (self.blank(DType::U32, length)?, self.blank(DType::U32, len)?);
                self.of_sorting("count_digits")?
                    .launch(grid, (keys, order(), len, count(shift), &mut counts))?;
                self.of_sorting("accumulate_counts")?
                    .launch(Grid::new(1, 1024), (&mut counts, count(length)))?;
                self.of_sorting("move_by_digit")?
                    .launch(grid, (keys, order(), len, count(shift), &counts, &mut sorted))?;
                Ok(sorted)
            }
        };
        let mut shifts = (DIGIT_BITS..=largest.max(1).ilog2() as usize).step_by(DIGIT_BITS);
        shifts.try_fold(by_digit(order, 0)?, |order, shift| by_digit(Some(order), shift))
    }
}

impl Pattern {
    /// The transpose, and for each of its entries the one here, counting from 1. The pattern must be countable.
    pub fn transpose(&self, kernels: &Kernels) -> Result<(Self, DynArray)> {
        assert!(self.is_countable());
        let ([rows, width], entries) = (self.shape, self.nnz());
        // SAFETY: the kernel writes the whole of both arrays, and the order lists every entry once.
        unsafe {
            let order = kernels.sort(&self.columns, width, None)?;
            let (mut offsets, mut columns) =
                (kernels.blank(DType::U64, width + 1)?, kernels.blank(DType::U32, entries)?);
            let mut longest = kernels.zeros(DType::U32, 1)?;
            let args = (
                &self.offsets,
                &self.columns,
                count(rows),
                count(width),
                &order,
                entries,
                &mut offsets,
                &mut columns,
                &mut longest,
            );
            kernels.of_sorting("write_transpose")?.launch(Grid::covering(entries.max(width + 1)), args)?;
            Ok((
                Self { shape: [width, rows], longest_row: longest.item::<u32>()? as usize, offsets, columns },
                order,
            ))
        }
    }
}
