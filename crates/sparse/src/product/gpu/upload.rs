//! Copying a matrix that was encoded on the host to the device.

use kernsmith_runtime::DType;

use super::general::Tiling;
use super::{Kernels, Part, Pattern, Product, diagonal, sliced, tiled};
use crate::Result;
use crate::layout::general::General;
use crate::layout::{self, Encoded};

impl Product {
    pub fn upload(kernels: &Kernels, shape: [usize; 2], encoded: &Encoded) -> Result<Self> {
        let item = if encoded.dictionary.is_some() { DType::U8 } else { kernels.dtype };
        let main = match &encoded.main {
            layout::Part::General(part) => general(kernels, shape[1], part, item)?,
            layout::Part::Sliced(part) => {
                let offsets =
                    kernels.upload::<u8>(sliced::offset_type(part.outline.slicing), part.offsets.cast())?;
                sliced::part(
                    kernels,
                    shape[0],
                    &part.outline,
                    offsets,
                    kernels.upload::<u8>(item, part.values.cast())?,
                )?
            }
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
    let empty = Tiling::new(kernels, &pattern)?.into_part(kernels, row_ids, item)?;
    // SAFETY: there is an item for each entry.
    unsafe { empty.filled(None, &kernels.upload::<u8>(item, part.values.cast())?) }
}
