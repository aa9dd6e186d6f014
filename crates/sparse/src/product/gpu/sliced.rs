//! The sliced layout and that of blocks on a GPU: their launch, and encoding compressed rows that are there in them.

use kernsmith_array::DynArray;
use kernsmith_runtime::{Arg, Buffer, DType, Grid};
use serde_json::json;

use super::{Kernels, Parameter, Part, Pattern, count};
use crate::Result;
use crate::layout::LANES;
use crate::layout::sliced::{Outline, Slicing, WINDOW_SLICES};

pub(super) fn offset_type(slicing: Slicing) -> DType {
    if slicing.narrow { DType::U16 } else { DType::U32 }
}

pub(super) fn part(
    kernels: &Kernels,
    rows: usize,
    outline: &Outline,
    offsets: DynArray,
    values: DynArray,
) -> Result<Part> {
    let Slicing { block, narrow, windowed, sorted } = outline.slicing;
    let (threads, slices_per_block) = if windowed { (512, WINDOW_SLICES) } else { (4 * LANES, 4) };
    let step_bytes = block * block * kernels.dtype.size().max(8);
    let context = json!({
        "threads": threads,
        "min_blocks": if windowed { 2 } else { 1 },
        "slices_per_block": slices_per_block,
        "batch": if block == 1 { 64 / step_bytes } else { (256 / step_bytes).clamp(1, 4) },
        "block": block,
        "narrow": narrow,
        "windowed": windowed,
        "sorted": sorted,
        "group": outline.slicing.group(),
    });
    let module =
        kernels.product("sliced.cu.j2", include_str!("kernels/sliced.cu.j2"), values.dtype(), context)?;
    let grid = Grid::new(outline.slices.len().div_ceil(slices_per_block) as u32, threads as u32)
        .shared(outline.widest_window() * kernels.dtype.size());
    let parameters = vec![
        Parameter::Structs(Buffer::from_slice(&kernels.device, &outline.slices)?),
        Parameter::Structs(Buffer::from_slice(&kernels.device, &outline.windows)?),
        Parameter::Numbers(kernels.upload(DType::U16, &outline.places)?),
        Parameter::Numbers(offsets),
        Parameter::Values,
        Parameter::Count(rows),
    ];
    Part::new(module, "multiply_slices", grid, parameters, values)
}

/// # Safety
/// The outline must be of this pattern, and `items` must have the value or the code of each entry.
pub(super) unsafe fn encode(
    kernels: &Kernels,
    pattern: &Pattern,
    outline: &Outline,
    items: &DynArray,
) -> Result<Part> {
    let (slicing, slots) = (outline.slicing, outline.steps() * LANES);
    let slices = Buffer::from_slice(&kernels.device, &outline.slices)?;
    let (places, lengths) =
        (kernels.upload(DType::U16, &outline.places)?, kernels.upload(DType::U16, &outline.lengths)?);
    // SAFETY: the kernel writes every offset and every source, and the outline keeps it inside the rows.
    unsafe {
        let mut offsets = kernels.blank(offset_type(slicing), slots)?;
        let mut sources = kernels.blank(DType::U32, slots * slicing.block * slicing.block)?;
        let args = (
            &pattern.offsets,
            &pattern.columns,
            &slices,
            if slicing.sorted { Arg::from(&places) } else { Arg::null() },
            &lengths,
            lengths.len(),
            count(slicing.block),
            count(slicing.group()),
            slicing.narrow,
            &mut offsets,
            &mut sources,
        );
        kernels.of_layouts("fill_slices")?.launch(Grid::covering(lengths.len()), args)?;
        let part = part(kernels, pattern.shape[0], outline, offsets, kernels.zeros(items.dtype(), 0)?)?;
        Part { bytes: part.bytes + sources.len() * items.dtype().size(), ..part }.filled(Some(sources), items)
    }
}
