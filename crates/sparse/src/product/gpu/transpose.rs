//! Transposing a pattern on the device.

use kernsmith_array::DynArray;
use kernsmith_runtime::{Arg, DType, Grid};
use serde_json::json;

use super::{Kernels, Pattern, count};
use crate::Result;
use crate::layout::LANES;

/// The entries that one warp moves.
const CHUNK: usize = 4096;
const DIGIT_BITS: usize = 8;

impl Pattern {
    /// The transpose, and for each of its entries the one here, counting from 1. The pattern must be countable.
    pub fn transpose(&self, kernels: &Kernels) -> Result<(Self, DynArray)> {
        assert!(self.is_countable());
        let module = kernels.planning(
            "transpose.cu.j2",
            include_str!("kernels/transpose.cu.j2"),
            json!({"chunk": CHUNK}),
        )?;
        let ([rows, width], entries, chunks) = (self.shape, self.nnz(), self.nnz().div_ceil(CHUNK));
        let grid = Grid::new(chunks as u32, LANES as u32);
        // SAFETY: each kernel writes the whole of its arrays, and each order lists every entry once.
        unsafe {
            let sort = |order: Option<&DynArray>, shift: usize| -> Result<DynArray> {
                let (order, length) = (|| order.map_or(Arg::null(), Arg::from), chunks << DIGIT_BITS);
                let (mut counts, mut sorted) =
                    (kernels.blank(DType::U32, length)?, kernels.blank(DType::U32, entries)?);
                module
                    .kernel("count_digits")?
                    .launch(grid, (&self.columns, order(), entries, count(shift), &mut counts))?;
                module
                    .kernel("accumulate_counts")?
                    .launch(Grid::new(1, 1024), (&mut counts, count(length)))?;
                module
                    .kernel("move_by_digit")?
                    .launch(grid, (&self.columns, order(), entries, count(shift), &counts, &mut sorted))?;
                Ok(sorted)
            };
            let mut order = sort(None, 0)?;
            for shift in (DIGIT_BITS..=width.ilog2() as usize).step_by(DIGIT_BITS) {
                order = sort(Some(&order), shift)?;
            }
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
            module.kernel("write_transpose")?.launch(Grid::covering(entries.max(width + 1)), args)?;
            Ok((
                Self { shape: [width, rows], longest_row: longest.item::<u32>()? as usize, offsets, columns },
                order,
            ))
        }
    }
}
