//! The product of compressed rows with a dense matrix, on a GPU.

use kernsmith_array::{DynView, DynViewMut};
use kernsmith_runtime::{Arg, Complex, DType, Grid};
use serde_json::json;

use super::schedule::{Piece, Schedule};
use super::{Kernels, Pattern, Rows, Schedules, count, scalar};
use crate::Result;

const THREADS: usize = 256;
/// The limit of a grid's second axis.
const MOST_BANDS: usize = 65_535;

#[derive(Clone, Copy)]
pub(crate) struct Dense<'a> {
    pub kernels: &'a Kernels,
    pub matrix: &'a Rows,
    pub schedules: &'a Schedules,
    /// The side of the dense blocks that most entries lie in, or 1.
    pub block: usize,
}

/// How the threads of the row-major kernel keep loads on their way. These were the fastest on an H100.
struct Shape {
    threads: usize,
    /// The packs of columns that a thread holds.
    packs: usize,
    /// The entries whose rows of x it asks for at once.
    batch: usize,
    /// The blocks on a multiprocessor, which limits a thread's registers.
    min_blocks: usize,
}

impl Shape {
    /// For a `band` of so many packs, which `is_whole` if it divides the columns, and rows of a mean `length`.
    fn of(band: usize, is_whole: bool, side: usize, length: usize, dtype: DType) -> Self {
        let fitted = if dtype == DType::F32 { THREADS / 2 } else { THREADS };
        let (threads, packs, batch, min_blocks) = match (band, length) {
            _ if side > 1 => (fitted, 1, 4, if side <= 3 { 1024 / fitted } else { 1 }),
            // A short row has few loads to wait for, so a warp takes twice as many rows.
            (16.., ..=16) if is_whole => (fitted, 2, 4, 768 / fitted),
            (16.., _) => (THREADS, 1, 4, if dtype == DType::F32 && is_whole { 8 } else { 6 }),
            (..=2, 9..) | (4, 17..) => (THREADS, 1, 8, 1),
            _ => (THREADS, 1, 4, 1),
        };
        Self { threads, packs, batch, min_blocks: if dtype.is_complex() { 1 } else { min_blocks } }
    }
}

impl Dense<'_> {
    /// Queues `y = alpha A x + beta y`.
    ///
    /// # Safety
    /// `x` and `y` must be separate matrices of the right shapes, each row-major or column-major, and the schedules
    /// must be of this pattern.
    pub unsafe fn multiply(&self, factors: [Complex<f64>; 2], x: &DynView, y: &mut DynViewMut) -> Result<()> {
        let (Self { kernels, schedules, block, .. }, pattern) = (*self, &self.matrix.pattern);
        let (x_by_rows, y_by_rows) = (x.layout().is_contiguous(), y.layout().is_contiguous());
        if !x_by_rows && !y_by_rows && schedules.is_local(kernels, pattern)? {
            // SAFETY: both are column-major, and the caller vouches for the rest.
            return unsafe { self.by_columns(factors, x, y) };
        }
        let schedule = match y_by_rows {
            true => schedules.best(kernels, pattern, block, x.shape()[1] * kernels.dtype.size())?,
            false => schedules.by_rows(kernels, pattern)?,
        };
        // A row of a column-major x would take a cache line for each element.
        let copy = (!x_by_rows).then(|| x.copy_to(&kernels.device)).transpose()?;
        // SAFETY: x is row-major now, and a column-major y has rising rows.
        unsafe { self.by_rows(schedule, factors, &copy.as_ref().map_or(x.view(), |copy| copy.view()), y) }
    }

    /// # Safety
    /// As for [`multiply`](Self::multiply). Both matrices must be column-major.
    unsafe fn by_columns(&self, factors: [Complex<f64>; 2], x: &DynView, y: &mut DynViewMut) -> Result<()> {
        let (Pattern { shape: [rows, width], offsets, columns, .. }, dtype) =
            (&*self.matrix.pattern, self.kernels.dtype);
        let vectors = x.shape()[1];
        let band = vectors.next_power_of_two().min(if dtype.size() > 8 { 8 } else { 16 });
        let context = json!({"threads": THREADS, "band": band});
        let module =
            self.kernels.arithmetic("columns.cu.j2", include_str!("kernels/columns.cu.j2"), context)?;
        let grid =
            Grid::covering_with(rows.next_multiple_of(THREADS) * vectors.div_ceil(band), THREADS as u32);
        let args = (
            offsets,
            columns,
            &self.matrix.values,
            count(*rows),
            count(*width),
            count(vectors),
            x.strided_arg(),
            y.strided_arg_mut(),
            scalar(dtype, factors[0]),
            scalar(dtype, factors[1]),
        );
        // SAFETY: the caller vouches for the shapes.
        Ok(unsafe { module.kernel("multiply_columns")?.launch(grid, args) }?)
    }

    /// # Safety
    /// As for [`multiply`](Self::multiply). `x` must be row-major, and `y` too if the schedule lists its nodes.
    unsafe fn by_rows(
        &self,
        Schedule { side, longest, nodes, loose, segments, long_rows }: &Schedule,
        [alpha, beta]: [Complex<f64>; 2],
        x: &DynView,
        y: &mut DynViewMut,
    ) -> Result<()> {
        let (kernels, dtype) = (self.kernels, self.kernels.dtype);
        let Pattern { shape: [rows, _], offsets, columns, .. } = &*self.matrix.pattern;
        let (vectors, by_columns) = (x.shape()[1], !y.layout().is_contiguous());

        let misalignment =
            x.address() | (vectors * dtype.size()) as u64 | if by_columns { 0 } else { y.address() };
        let width = (1 << (misalignment | 16).trailing_zeros()).max(dtype.size()) / dtype.size();
        let band = (vectors / width).next_power_of_two().min(if by_columns { 16 } else { 32 });
        let is_whole = vectors.is_multiple_of(band * width);
        let Shape { threads, packs, batch, min_blocks } =
            Shape::of(band, is_whole, *side, columns.len().div_ceil(*rows), dtype);
        let lanes = band / packs;
        let context = json!({
            "threads": threads,
            "adders": THREADS,
            "min_blocks": min_blocks,
            "lanes": lanes,
            "packs": packs,
            "width": width,
            "side": side,
            "batch": batch,
            "is_one_band": vectors == band * width,
            "is_listed": nodes.is_some(),
            "by_columns": by_columns,
        });
        let module = kernels.arithmetic("dense.cu.j2", include_str!("kernels/dense.cu.j2"), context)?;

        // A block should have up to a thousand entries, unless that leaves too few blocks.
        let (per_round, node_count) = (threads / lanes, rows.div_ceil(*side));
        let most_rounds = (node_count / (per_round * 64 * kernels.device.info().multiprocessors))
            .clamp(1, if packs == 2 || (band >= 16 && dtype == DType::F32) { 2 } else { 4 });
        let rounds = (1024 * node_count / (per_round * columns.len()).max(1)).clamp(1, most_rounds);
        let (loose_count, long) = (loose.len() / size_of::<Piece>(), long_rows.len() / size_of::<[u32; 3]>());
        let blocks = loose_count.div_ceil(per_round) + node_count.div_ceil(per_round * rounds);
        let (bands, factor) = (vectors.div_ceil(band * width), |value| scalar(dtype, value));
        // SAFETY: the first kernel writes the parts that the second reads, and the caller vouches for the rest.
        unsafe {
            let mut parts = (*segments > 0).then(|| kernels.blank(dtype, segments * vectors)).transpose()?;
            for first in (0..bands).step_by(MOST_BANDS) {
                let grid = |blocks: usize, threads: usize| {
                    Grid::new((blocks as u32, MOST_BANDS.min(bands - first) as u32), threads as u32)
                };
                let args = (
                    nodes.as_ref().map_or(Arg::from(offsets), Arg::from),
                    columns,
                    &self.matrix.values,
                    columns.len(),
                    count(node_count),
                    count(rounds),
                    loose,
                    count(loose_count),
                    count(*longest),
                    count(vectors),
                    count(first),
                    x,
                    parts.as_mut().map_or(Arg::null(), Arg::from),
                    y.strided_arg_mut(),
                    factor(alpha),
                    factor(beta),
                );
                module.kernel("multiply_rows")?.launch(grid(blocks, threads), args)?;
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
                    module.kernel("add_segments")?.launch(grid(long, THREADS), args)?;
                }
            }
        }
        Ok(())
    }
}
