//! The diagonal layout on a GPU: its launch, and encoding compressed rows that are there in it.

use kernsmith_array::DynArray;
use kernsmith_runtime::{DType, Grid};
use serde_json::json;

use super::survey::OnDevice;
use super::{Kernels, Parameter, Part, count};
use crate::Result;
use crate::layout::LANES;
use crate::layout::diagonal::{Diagonal, Home, count_stored, find_constants};

const THREADS: usize = 256;

/// `constants` has the bytes of a number for each diagonal.
pub(super) fn part(
    kernels: &Kernels,
    [rows, columns]: [usize; 2],
    diagonals: &[Diagonal],
    constants: Vec<u8>,
    masks: DynArray,
    values: DynArray,
) -> Result<Part> {
    // Only the lengths of the runs are compiled in, so a grid of another size has the same source.
    let (mut runs, mut described) = (Vec::new(), Vec::new());
    for run in diagonals.chunk_by(|a, b| a.offset + 1 == b.offset) {
        for (within, diagonal) in run.iter().enumerate() {
            let slot = count_stored(&diagonals[..described.len()]);
            described.push(
                json!({"run": runs.len(), "within": within, "constant": diagonal.constant, "slot": slot}),
            );
        }
        runs.push(run[0].offset);
    }
    // With few diagonals, one row would keep too few bytes in flight to fill the memory bus.
    let rows_per_thread = (32 / diagonals.len().max(1)).clamp(1, 4);
    let context = json!({
        "threads": THREADS,
        "rows_per_thread": rows_per_thread,
        "planes": diagonals.len().div_ceil(8),
        "stored": count_stored(diagonals),
        "diagonals": described,
    });
    let module =
        kernels.product("diagonal.cu.j2", include_str!("kernels/diagonal.cu.j2"), values.dtype(), context)?;
    let parameters = vec![
        Parameter::Numbers(masks),
        Parameter::Values,
        Parameter::ByValue(constants),
        Parameter::ByValue(bytemuck::cast_slice(&runs).to_vec()),
        Parameter::Count(rows),
        Parameter::Count(columns),
    ];
    let grid = Grid::new(rows.div_ceil(THREADS * rows_per_thread) as u32, THREADS as u32);
    Part::new(module, "multiply_diagonals", grid, parameters, values)
}

/// The part, and a byte for each entry that says whether it holds that. `items` has each entry's value or code.
pub(super) fn encode(
    on_device: OnDevice,
    diagonals: &[Diagonal],
    items: &DynArray,
) -> Result<(Part, DynArray)> {
    let OnDevice { kernels, matrix } = on_device;
    let (pattern, (constants, homes)) = (&matrix.pattern, find_constants(&on_device, diagonals)?);
    let describe = |(diagonal, home): (&Diagonal, Home)| {
        let kind = if let Home::Constant(bits) = home { 1 + i32::from(bits.is_none()) } else { 0 };
        [diagonal.offset as i32, kind]
    };
    let described = kernels.upload(DType::I32, &Vec::from_iter(diagonals.iter().zip(homes).map(describe)))?;
    let (lanes, stored) = (pattern.shape[0].next_multiple_of(LANES), count_stored(diagonals));
    let mut masks = kernels.zeros(DType::U8, lanes * diagonals.len().div_ceil(8))?;
    let (mut sources, mut held) =
        (kernels.zeros(DType::U32, lanes * stored)?, kernels.zeros(DType::U8, pattern.nnz())?);
    let models = kernels.upload::<u8>(kernels.dtype, constants.cast())?;
    let args = (
        &pattern.offsets,
        &pattern.columns,
        &matrix.values,
        matrix.words(),
        count(pattern.shape[0]),
        &described,
        &models,
        count(diagonals.len()),
        count(stored),
        &mut masks,
        &mut sources,
        &mut held,
    );
    // SAFETY: each row has a bit for each diagonal, and a slot for each stored one.
    unsafe { kernels.of_layouts("mark_diagonals")?.launch(Grid::covering(pattern.shape[0]), args) }?;
    let nothing = kernels.zeros(items.dtype(), 0)?;
    let part = part(kernels, pattern.shape, diagonals, constants.cast().to_vec(), masks, nothing)?;
    let part = Part { bytes: part.bytes + sources.len() * items.dtype().size(), ..part };
    // SAFETY: there is an item for each entry, and a source for each slot.
    Ok((unsafe { part.filled(Some(sources), items) }?, held))
}
