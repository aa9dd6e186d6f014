//! Copying a matrix that was encoded on the host to the device.

use kernsmith_runtime::{Buffer, DType, Grid};
use serde_json::json;

use super::general::Tiling;
use super::{Kernels, Parameter, Part, Pattern, Product, diagonal, tiled};
use crate::Result;
use crate::layout::general::General;
use crate::layout::sliced::{Slices, Slicing, WINDOW_SLICES};
use crate::layout::{self, Encoded, LANES};

impl Product {
    pub fn upload(kernels: &Kernels, shape: [usize; 2], encoded: &Encoded) -> Result<Self> {
        let item = if encoded.dictionary.is_some() { DType::U8 } else { kernels.dtype };
        let main = match &encoded.main {
            layout::Part::General(part) => general(kernels, shape[1], part, item)?,
            layout::Part::Sliced(part) => sliced(kernels, shape[0], part, item)?,
            layout::Part::Diagonal(part) => {
                let masks = kernels.upload::<u8>(DType::U8, part.masks.cast())?;
                let values = kernels.upload::<u8>(item, part.values.cast())?;
                diagonal::part(
                    kernels,
                    shape,
                    &part.diagonals,
                    part.constants.cast().to_vec(),
                    masks,
                    values,
                )?
            }
            layout::Part::Tiled(part) => {
                let sum_ends = kernels.upload::<u8>(DType::U16, part.sum_ends.cast())?;
                let bases = kernels.upload::<u8>(DType::U32, part.bases.cast())?;
                let keys = kernels.upload::<u8>(DType::U32, part.keys.cast())?;
                let values = kernels.upload::<u8>(item, part.values.cast())?;
                tiled::part(kernels, part.tiling, &part.panels, [sum_ends, bases, keys], values)?
            }
        };
        let rest = encoded.rest.as_ref().map(|rest| general(kernels, shape[1], rest, item)).transpose()?;
        let dictionary =
            encoded.dictionary.as_ref().map(|(table, _)| kernels.upload::<u8>(kernels.dtype, table.cast()));
        Self::new(kernels, [main].into_iter().chain(rest).collect(), dictionary.transpose()?)
    }
}

/// The device makes its own tiles of the rows.
fn general(kernels: &Kernels, width: usize, part: &General, item: DType) -> Result<Part> {
    let pattern = Pattern::upload(kernels, width, &part.offsets(), part.columns.cast())?;
    let row_ids = part.row_ids.as_ref().map(|ids| kernels.upload(DType::U32, ids)).transpose()?;
    let tiling = Tiling::new(kernels, &pattern)?.enlarged(kernels, &pattern)?;
    tiling.into_part(kernels, row_ids, &kernels.upload::<u8>(item, part.values.cast())?)
}

fn sliced(kernels: &Kernels, rows: usize, part: &Slices, item: DType) -> Result<Part> {
    let Slicing { block, narrow, windowed, sorted } = part.slicing;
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
        "group": part.slicing.group(),
    });
    let module = kernels.product("sliced.cu.j2", include_str!("kernels/sliced.cu.j2"), item, context)?;
    let window = part.windows.iter().map(|window| window.len as usize).max().unwrap_or(0);
    let grid = Grid::new(part.slices.len().div_ceil(slices_per_block) as u32, threads as u32)
        .shared(window * kernels.dtype.size());
    let parameters = vec![
        Parameter::Structs(Buffer::from_slice(&kernels.device, &part.slices)?),
        Parameter::Structs(Buffer::from_slice(&kernels.device, &part.windows)?),
        Parameter::Numbers(kernels.upload(DType::U16, &part.places)?),
        Parameter::Numbers(
            kernels.upload::<u8>(if narrow { DType::U16 } else { DType::U32 }, part.offsets.cast())?,
        ),
        Parameter::Values,
        Parameter::Count(rows),
    ];
    Part::new(module, "multiply_slices", grid, parameters, kernels.upload::<u8>(item, part.values.cast())?)
}
