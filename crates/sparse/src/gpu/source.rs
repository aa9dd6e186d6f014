//! The source of each layout's kernel, and the shape of its launch.

use kernsmith_runtime::{DType, Grid, Source, Template};
use serde_json::{Value, json};

use crate::layout::diagonal::{Diagonals, count_stored};
use crate::layout::sliced::{Slices, Slicing, window_slices};
use crate::layout::tiled::Tiles;
use crate::layout::{LANES, general};
use crate::scalar::is_complex;
use crate::{Matrix, Result, tune};

/// Renders `text` after the arithmetic for `dtype`, as one source that stands alone.
pub(crate) fn render(name: &str, text: &str, dtype: DType, mut context: Value) -> Result<Source> {
    context["scalar"] = dtype.cuda_name().into();
    context["real"] = if dtype.align() == 4 { "float" } else { "double" }.into();
    context["complex"] = is_complex(dtype).into();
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
        let describe = |index: usize| {
            json!({"offset": all[index].offset, "constant": all[index].constant, "slot": count_stored(&all[..index])})
        };
        let context = json!({
            "threads": diagonal_threads(),
            "min_blocks": tune("DB", 4),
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
        let Slicing { block, narrow, windowed } = part.slicing;
        let (threads, slices_per_block) = sliced_shape(part.slicing);
        let step_bytes = block * block * self.matrix.dtype().size().max(8);
        let context = json!({
            "threads": threads,
            "min_blocks": tune("SM", if windowed { 2 } else { 1 }),
            "slices_per_block": slices_per_block,
            "batch": tune("SB", (64 / step_bytes).max(1)),
            "block": block,
            "narrow": narrow,
            "windowed": windowed,
        });
        self.render("sliced.cu.j2", include_str!("sliced.cu.j2"), context)
    }

    pub fn tiled(self, part: &Tiles) -> Result<Source> {
        let context = json!({"threads": tiled_threads(), "step": part.tiling.step, "sum_bits": part.tiling.sum_bits,
            "depth": tune("TD", 3), "min_blocks": tune("TW", 1), "gather": (["__ldg", "__ldcg"][tune("TG", 0)])});
        self.render("tiled.cu.j2", include_str!("tiled.cu.j2"), context)
    }

    fn render(self, name: &str, text: &str, mut context: Value) -> Result<Source> {
        context["dictionary"] = self.dictionary.into();
        render(name, &[include_str!("product.cuh.j2"), text].concat(), self.matrix.dtype(), context)
    }
}

fn diagonal_threads() -> usize { tune("DT", 256) }
fn tiled_threads() -> usize { tune("TT", 1024) }

/// With few diagonals, one row would keep too few bytes in flight to fill the memory bus.
fn rows_per_thread(part: &Diagonals) -> usize {
    tune("DR", (32 / part.diagonals.len().max(1)).clamp(1, 4))
}

/// The threads and the slices of a block.
fn sliced_shape(slicing: Slicing) -> (usize, usize) {
    if slicing.windowed { (tune("WT", 512), window_slices()) } else { (tune("ST", 128), tune("ST", 128) / LANES) }
}

pub(super) fn diagonal_grid(part: &Diagonals, rows: usize) -> Grid {
    Grid::new(rows.div_ceil(diagonal_threads() * rows_per_thread(part)) as u32, diagonal_threads() as u32)
}

pub(super) fn sliced_grid(part: &Slices, dtype: DType) -> Grid {
    let (threads, slices_per_block) = sliced_shape(part.slicing);
    let window = part.windows.iter().map(|window| window.len as usize).max().unwrap_or(0);
    Grid::new(part.slices.len().div_ceil(slices_per_block) as u32, threads as u32).shared(window * dtype.size())
}

pub(super) fn tiled_grid(part: &Tiles, dtype: DType) -> Grid {
    let sums = part.panels.iter().map(|panel| panel.sums as usize).max().unwrap_or(0);
    Grid::new(part.panels.len() as u32, tiled_threads() as u32).shared(sums * dtype.size())
}
