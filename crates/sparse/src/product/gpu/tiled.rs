//! The tiled layout on a GPU: its launch, and dealing compressed rows that are there into it.

use std::cmp::Reverse;

use kernsmith_array::DynArray;
use kernsmith_runtime::{Buffer, DType, Grid};
use serde_json::json;

use super::{Kernels, Parameter, Part, Pattern, count};
use crate::Result;
use crate::layout::LANES;
use crate::layout::tiled::{ENTRIES_PER_SUM, GROUP, Panel, STEP, Tiling};

const THREADS: usize = STEP / GROUP * LANES;

/// `indices` are the ends of the rows' sums, the bases and the keys.
pub(super) fn part(
    kernels: &Kernels,
    tiling: Tiling,
    panels: &[Panel],
    indices: [DynArray; 3],
    values: DynArray,
) -> Result<Part> {
    // The steps in flight. A fourth pays only with 8-byte values on an H100.
    let depth = if kernels.dtype.size() == 8 { 4 } else { 3 };
    let context = json!({"threads": THREADS, "step": STEP, "sum_bits": tiling.sum_bits, "depth": depth});
    let module =
        kernels.product("tiled.cu.j2", include_str!("kernels/tiled.cu.j2"), values.dtype(), context)?;
    let sums = panels.iter().map(|panel| panel.sums as usize).max().unwrap_or(0);
    let grid = Grid::new(panels.len() as u32, THREADS as u32).shared(sums * kernels.dtype.size());
    let mut parameters = vec![Parameter::Structs(Buffer::from_slice(&kernels.device, panels)?)];
    parameters.extend(indices.map(Parameter::Numbers).into_iter().chain([Parameter::Values]));
    Part::new(module, "multiply_panels", grid, parameters, values)
}

/// The part, its number of panels and the entries that it holds, unless the steps would be too empty.
///
/// `items` has the value or the code of each entry. The host cuts the panels, from the lengths of the rows.
pub(super) fn deal(
    kernels: &Kernels,
    tiling: Tiling,
    pattern: &Pattern,
    items: &DynArray,
) -> Result<Option<(Part, usize, usize)>> {
    let offsets = pattern.offsets.buffer().to_vec::<usize>()?;
    let (mut panels, mut sum_ends, mut held) = (Vec::new(), Vec::with_capacity(pattern.shape[0]), 0);
    for rows in tiling.panels(&offsets) {
        let (mut sums, mut entries) = (0, 0);
        sum_ends.extend(rows.clone().map(|row| {
            let own = tiling.sums_of(offsets[row]..offsets[row + 1]);
            sums += own;
            entries += if own > 0 { offsets[row + 1] - offsets[row] } else { 0 };
            sums as u16
        }));
        let [steps, first_row, rows, sums] =
            [entries * 6 / 5 / STEP + 2, rows.start, rows.len(), sums].map(|it| it as u32);
        panels.push(Panel { first_step: 0, steps, first_row, rows, sums });
        held += entries;
    }

    let context = json!({
        "threads": THREADS, "step": STEP, "group": GROUP, "sum_bits": tiling.sum_bits, "entries_per_sum": ENTRIES_PER_SUM,
    });
    let module = kernels.planning("dealing.cu.j2", include_str!("kernels/dealing.cu.j2"), context)?;
    let sum_ends = kernels.upload(DType::U16, &sum_ends)?;
    // More room than this would take three times the matrix's memory. A small matrix can have it.
    let tenths = (19 * (4 + kernels.dtype.size()) / (8 + items.dtype().size())).max(13);
    let (most_room, mut tries) = ((held * tenths / 10 / STEP + 2 * panels.len()).max(1024), 0);
    let (mut dealt, bases, keys, sources) = loop {
        let mut room = 0;
        panels
            .iter_mut()
            .for_each(|panel| (panel.first_step, room) = (room as u64, room + panel.steps as usize));
        if room > most_room {
            return Ok(None);
        }
        let (mut dealt, mut bases) =
            (Buffer::from_slice(&kernels.device, &panels)?, kernels.zeros(DType::U32, room * STEP / GROUP)?);
        let (mut keys, mut sources) =
            (kernels.zeros(DType::U32, room * STEP)?, kernels.zeros(DType::U32, room * STEP)?);
        let grid = Grid::new(panels.len() as u32, THREADS as u32).shared(size_of::<u32>() << tiling.sum_bits);
        let args = (
            &pattern.offsets,
            &pattern.columns,
            count(pattern.shape[1]),
            &sum_ends,
            &mut dealt,
            &mut bases,
            &mut keys,
            &mut sources,
        );
        // SAFETY: each panel has room for its entries, and the kernel stops at the end of that room.
        unsafe { module.kernel("deal_panels")?.launch(grid, args) }?;
        let dealt = dealt.to_vec::<Panel>()?;
        if dealt.iter().zip(&panels).all(|(used, given)| used.steps <= given.steps) {
            break (dealt, bases, keys, sources);
        }
        // The last entries of a panel take some tens of steps, however few they are.
        for (panel, _) in panels.iter_mut().zip(dealt).filter(|(given, used)| used.steps > given.steps) {
            panel.steps = (panel.steps + ((panel.steps / 10 + 1) << tries)).max((4 * panel.steps).min(72));
        }
        tries += 1;
    };
    dealt.sort_by_key(|panel| Reverse(panel.steps));
    let slots = dealt.iter().map(|panel| panel.steps as usize * STEP).sum::<usize>();
    let bytes = slots * (size_of::<u32>() + items.dtype().size())
        + slots / GROUP * size_of::<u32>()
        + sum_ends.buffer().len();
    let part = part(kernels, tiling, &dealt, [sum_ends, bases, keys], kernels.zeros(items.dtype(), 0)?)?;
    // SAFETY: there is an item for each entry, and a source for each slot.
    Ok(Some((unsafe { Part { bytes, ..part }.filled(Some(sources), items) }?, dealt.len(), held)))
}
