//! The source of each layout's kernel, and the shape of its launch.

use kernsmith_runtime::{DType, Grid, Source, Template};
use serde_json::{Value, json};

use crate::layout::diagonal::{Diagonals, count_stored};
use crate::layout::sliced::{Slices, Slicing, WINDOW_SLICES};
use crate::layout::tiled::{GROUP, STEP, Tiles};
use crate::layout::{LANES, general};
use crate::matrix::scalar::is_single;
use crate::{Matrix, Result};

const DIAGONAL_THREADS: usize = 256;
const TILED_THREADS: usize = STEP / GROUP * LANES;

/// Renders `text` after the arithmetic for `dtype`, as one source that stands alone.
pub(crate) fn render(name: &str, text: &str, dtype: DType, mut context: Value) -> Result<Source> {
    context["scalar"] = dtype.cuda_name().into();
    context["real"] = if is_single(dtype) { "float" } else { "double" }.into();
    context["complex"] = dtype.is_complex().into();
    Ok(Template::new(name, [include_str!("scalar.cuh.j2"), text].concat())?.render(context)?)
}

/// Writes the product kernels for one matrix.
#[derive(Clone, Copy)]
pub(super) struct Generator<'a> {
    pub matrix: &'a Matrix,
    pub dictionary: bool,
}

impl Generator<'_> {
    pub fn general(self) -> Result<Source> {
        let context = json!({"threads": general::THREADS, "items": general::ITEMS_PER_THREAD});
        self.render("general.cu.j2", include_str!("general.cu.j2"), context)
    }

    pub fn diagonal(self, part: &Diagonals) -> Result<Source> {
        let all = &part.diagonals;
        let describe = |index: usize| json!({"offset": all[index].offset, "constant": all[index].constant, "slot": count_stored(&all[..index])});
        let context = json!({
            "threads": DIAGONAL_THREADS,
            "rows_per_thread": rows_per_thread(part),
            "rows": self.matrix.shape()[0],
            "columns": self.matrix.shape()[1],
            "planes": all.len().div_ceil(8),
            "stored": count_stored(all),
            "diagonals": (0..all.len()).map(describe).collect::<Value>(),
        });
        self.render("diagonal.cu.j2", include_str!("diagonal.cu.j2"), context)
    }

    pub fn sliced(self, part: &Slices) -> Result<Source> {
        let Slicing { block, narrow, windowed, sorted } = part.slicing;
        let (threads, slices_per_block) = sliced_shape(part.slicing);
        let step_bytes = block * block * self.matrix.dtype().size().max(8);
        let context = json!({
            "threads": threads,
            "min_blocks": if windowed { 2 } else { 1 },
            "slices_per_block": slices_per_block,
            "batch": if block == 1 { 64 / step_bytes } else { (256 / step_bytes).clamp(1, 4) },
            "block": block,
            "narrow": narrow,
            "windowed": windowed,
            "sorted": sorted,
            "group": part.slicing.group(),
        });
        self.render("sliced.cu.j2", include_str!("sliced.cu.j2"), context)
    }

    pub fn tiled(self, part: &Tiles) -> Result<Source> {
        // The steps in flight. A fourth pays only with 8-byte values on an H100.
        let depth = if self.matrix.dtype().size() == 8 { 4 } else { 3 };
        let context =
            json!({"threads": TILED_THREADS, "step": STEP, "sum_bits": part.tiling.sum_bits, "depth": depth});
        self.render("tiled.cu.j2", include_str!("tiled.cu.j2"), context)
    }

    fn render(self, name: &str, text: &str, mut context: Value) -> Result<Source> {
        context["dictionary"] = self.dictionary.into();
        render(name, &[include_str!("product.cuh.j2"), text].concat(), self.matrix.dtype(), context)
    }
}

/// With few diagonals, one row would keep too few bytes in flight to fill the memory bus.
fn rows_per_thread(part: &Diagonals) -> usize {
    (32 / part.diagonals.len().max(1)).clamp(1, 4)
}

/// The threads and the slices of a block.
fn sliced_shape(slicing: Slicing) -> (usize, usize) {
    if slicing.windowed { (512, WINDOW_SLICES) } else { (4 * LANES, 4) }
}

pub(super) fn diagonal_grid(part: &Diagonals, rows: usize) -> Grid {
    Grid::new(rows.div_ceil(DIAGONAL_THREADS * rows_per_thread(part)) as u32, DIAGONAL_THREADS as u32)
}

pub(super) fn sliced_grid(part: &Slices, dtype: DType) -> Grid {
    let (threads, slices_per_block) = sliced_shape(part.slicing);
    let window = part.windows.iter().map(|window| window.len as usize).max().unwrap_or(0);
    Grid::new(part.slices.len().div_ceil(slices_per_block) as u32, threads as u32)
        .shared(window * dtype.size())
}

pub(super) fn tiled_grid(part: &Tiles, dtype: DType) -> Grid {
    let sums = part.panels.iter().map(|panel| panel.sums as usize).max().unwrap_or(0);
    Grid::new(part.panels.len() as u32, TILED_THREADS as u32).shared(sums * dtype.size())
}
