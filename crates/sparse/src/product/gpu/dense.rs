//! The product of compressed rows with a dense matrix, on a GPU.

use kernsmith_array::{DynView, DynViewMut};
use kernsmith_runtime::{Arg, Buffer, Complex, DType, Grid};
use serde_json::json;

use super::{Kernels, Pattern, Rows, count, scalar};
use crate::Result;

const THREADS: usize = 256;
/// The limit of a grid's second axis.
const MOST_BANDS: usize = 65_535;

/// The pieces of the rows that are too long for one group of threads.
pub(crate) struct Segments {
    longest: usize,
    /// For each long row: the row, its first segment and its number of segments.
    long_rows: Buffer,
    /// For each segment: its row and its number within that.
    segments: Buffer,
}

impl Segments {
    pub fn new(kernels: &Kernels, pattern: &Pattern) -> Result<Self> {
        // In a small matrix, even a modest row would keep the rest of the GPU waiting.
        let (longest, rows) = ((pattern.nnz() >> 14).clamp(64, 256), pattern.shape[0]);
        let (mut long_rows, mut segments) = (Vec::new(), Vec::new());
        if pattern.longest_row > longest {
            let mut list = kernels.zeros(DType::U32, 1 + 2 * (pattern.nnz() / longest))?;
            let args = (&pattern.offsets, count(rows), count(longest), &mut list);
            // SAFETY: the list has room for as many long rows as the entries could make.
            unsafe { kernels.of_rows("list_long_rows")?.launch(Grid::covering(rows), args) }?;
            let list = list.buffer().to_vec::<u32>()?;
            let mut found = list[1..].as_chunks::<2>().0[..list[0] as usize].to_vec();
            found.sort_unstable();
            for [row, length] in found {
                let pieces = length.div_ceil(longest as u32);
                long_rows.push([row, segments.len() as u32, pieces]);
                segments.extend((0..pieces).map(|index| [row, index]));
            }
        }
        let device = &kernels.device;
        Ok(Self {
            longest,
            long_rows: Buffer::from_slice(device, &long_rows)?,
            segments: Buffer::from_slice(device, &segments)?,
        })
    }
}

impl Rows {
    /// Queues `y = alpha A x + beta y`.
    ///
    /// # Safety
    /// `x` and `y` must be separate matrices of the right shapes, each row-major or column-major, and the segments
    /// must be of this pattern.
    pub unsafe fn multiply_dense(
        &self,
        kernels: &Kernels,
        Segments { longest, long_rows, segments }: &Segments,
        [alpha, beta]: [Complex<f64>; 2],
        x: &DynView,
        y: &mut DynViewMut,
    ) -> Result<()> {
        let (Pattern { shape: [rows, _], offsets, columns, .. }, dtype) = (&*self.pattern, kernels.dtype);
        // A row of a column-major x would take a cache line for each element.
        let copy = (!x.layout().is_contiguous()).then(|| x.copy_to(&kernels.device)).transpose()?;
        let x = copy.as_ref().map_or(x.view(), |copy| copy.view());
        let (vectors, by_columns) = (x.shape()[1], !y.layout().is_contiguous());

        let misalignment =
            x.address() | (vectors * dtype.size()) as u64 | if by_columns { 0 } else { y.address() };
        let width = (1 << (misalignment | 16).trailing_zeros()).max(dtype.size()) / dtype.size();
        let lanes = (vectors / width).next_power_of_two().min(if by_columns { 16 } else { 32 });
        let context = json!({
            "threads": THREADS,
            "lanes": lanes,
            "width": width,
            "is_wide": width * dtype.size() == 16,
            "batch": if lanes <= 2 { 8 } else { 4 },
            "by_columns": by_columns,
        });
        let module = kernels.arithmetic("dense.cu.j2", include_str!("kernels/dense.cu.j2"), context)?;

        // A block should have some hundreds of entries, unless that leaves too few blocks.
        let per_round = THREADS / lanes;
        let most_rounds = (rows / (per_round * 64 * kernels.device.info().multiprocessors)).clamp(1, 4);
        let rounds = (512 * rows / (per_round * columns.len()).max(1)).clamp(1, most_rounds);
        let (pieces, long) =
            (segments.len() / size_of::<[u32; 2]>(), long_rows.len() / size_of::<[u32; 3]>());
        let (blocks, bands) =
            (pieces.div_ceil(per_round) + rows.div_ceil(per_round * rounds), vectors.div_ceil(lanes * width));
        let factor = |value| scalar(dtype, value);
        // SAFETY: the first kernel writes the parts that the second reads, and the caller vouches for the rest.
        unsafe {
            let mut parts = (pieces > 0).then(|| kernels.blank(dtype, pieces * vectors)).transpose()?;
            for first in (0..bands).step_by(MOST_BANDS) {
                let grid = |blocks: usize| {
                    Grid::new((blocks as u32, MOST_BANDS.min(bands - first) as u32), THREADS as u32)
                };
                let args = (
                    offsets,
                    columns,
                    &self.values,
                    count(*rows),
                    count(rounds),
                    segments,
                    count(pieces),
                    count(*longest),
                    count(vectors),
                    count(first),
                    &x,
                    parts.as_mut().map_or(Arg::null(), Arg::from),
                    y.strided_arg_mut(),
                    factor(alpha),
                    factor(beta),
                );
                module.kernel("multiply_rows")?.launch(grid(blocks), args)?;
                if let Some(parts) = &parts {
                    let args = (
                        long_rows,
                        count(*rows),
                        count(vectors),
                        count(first),
                        parts,
                        y.strided_arg_mut(),
                        factor(alpha),
                        factor(beta),
                    );
                    module.kernel("add_segments")?.launch(grid(long), args)?;
                }
            }
        }
        Ok(())
    }
}
