//! Splitting off the entries that a layout does not hold, on the GPU that has the matrix.

use kernsmith_array::DynArray;
use kernsmith_runtime::{DType, Grid};

use super::general::Tiling;
use super::{Kernels, Part, Pattern, count};
use crate::Result;

const THREADS: usize = 256;
/// The bytes that one thread searches.
const SEARCHED: usize = 32;

/// A byte for each of so many `entries`, which says whether `part` has a slot for it.
pub(super) fn held_by(kernels: &Kernels, part: &Part, entries: usize) -> Result<DynArray> {
    let (sources, mut held) =
        (part.sources.as_ref().expect("it was filled"), kernels.zeros(DType::U8, entries)?);
    // SAFETY: a source is padding or an entry.
    unsafe {
        kernels
            .of_layouts("mark_sources")?
            .launch(Grid::covering(sources.len()), (sources, sources.len(), &mut held))
    }?;
    Ok(held)
}

/// The entries that are not `held` in the general layout, and their number, if there are any.
///
/// # Safety
/// `held` and `items` must have an element for each entry of the pattern, which is countable.
pub(super) unsafe fn encode(
    kernels: &Kernels,
    pattern: &Pattern,
    held: DynArray,
    items: &DynArray,
) -> Result<Option<(Part, usize)>> {
    let sources = zeros_in(kernels, held)?;
    let entries = sources.len();
    if entries == 0 {
        return Ok(None);
    }
    // SAFETY: the sources are entries, and each kernel writes the whole of its arrays.
    unsafe {
        let (mut rows, mut continues) =
            (kernels.blank(DType::U32, entries)?, kernels.blank(DType::U8, entries)?);
        let args = (&pattern.offsets, count(pattern.shape[0]), &sources, entries, &mut rows, &mut continues);
        kernels.of_layouts("find_rows")?.launch(Grid::covering(entries), args)?;
        let starts = zeros_in(kernels, continues)?;
        let row_ids = kernels.pick(&rows, &starts)?;
        drop(rows);

        let (mut offsets, mut longest) =
            (kernels.blank(DType::U64, starts.len() + 1)?, kernels.zeros(DType::U32, 1)?);
        let args = (&starts, starts.len(), entries, &mut offsets, &mut longest);
        kernels.of_layouts("write_offsets")?.launch(Grid::covering(starts.len() + 1), args)?;
        let rest = Pattern {
            shape: [starts.len(), pattern.shape[1]],
            longest_row: longest.item::<u32>()? as usize,
            offsets,
            columns: kernels.pick(&pattern.columns, &sources)?,
        };
        let part = Tiling::new(kernels, &rest)?.into_part(kernels, Some(row_ids), items.dtype())?;
        drop(rest);
        Ok(Some((part.filled(Some(sources), items)?, entries)))
    }
}

/// The places of the zeros among some bytes, in order and counting from 1.
fn zeros_in(kernels: &Kernels, bytes: DynArray) -> Result<DynArray> {
    let grid = Grid::covering_with(bytes.len().div_ceil(SEARCHED), THREADS as u32);
    let mut counts = kernels.zeros(DType::U32, grid.blocks.x as usize)?;
    // SAFETY: each block has a count, and then room for as many places.
    unsafe {
        kernels.of_layouts("count_zeros")?.launch(grid, (&bytes, bytes.len(), &mut counts))?;
        let (mut starts, mut total) = (counts.buffer().to_vec::<u32>()?, 0);
        starts.iter_mut().for_each(|start| (*start, total) = (total, total + *start));
        let (starts, mut places) =
            (kernels.upload(DType::U32, &starts)?, kernels.blank(DType::U32, total as usize)?);
        if total > 0 {
            kernels.of_layouts("list_zeros")?.launch(grid, (&bytes, bytes.len(), &starts, &mut places))?;
        }
        Ok(places)
    }
}
