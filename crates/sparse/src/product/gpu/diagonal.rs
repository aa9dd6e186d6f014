//! The diagonal layout on a GPU: its launch, and finding it in compressed rows that are there.

use std::collections::BTreeMap;

use kernsmith_array::DynArray;
use kernsmith_runtime::{DType, Grid};
use serde_json::json;

use super::{Kernels, Parameter, Part, Rows, count};
use crate::Result;
use crate::layout::diagonal::{Diagonal, MOST_DIAGONALS, count_stored};
use crate::layout::{LANES, sample};
use crate::matrix::scalar::decode;

const THREADS: usize = 256;
const SAMPLED_ROWS: usize = 1024;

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

/// A matrix all of whose entries lie on a few diagonals.
pub(super) struct Stencil {
    pub diagonals: Vec<Diagonal>,
    constants: Vec<u8>,
    masks: DynArray,
    varies: DynArray,
}

impl Stencil {
    /// The diagonals of a sample of the rows, if no entry lies off them and they are at least half full.
    pub fn find(kernels: &Kernels, matrix: &Rows) -> Result<Option<Self>> {
        let (pattern, rows) = (&matrix.pattern, matrix.pattern.shape[0]);
        if !(1..=MOST_DIAGONALS).contains(&pattern.longest_row) {
            return Ok(None);
        }
        // The first and last rows have the entries that close a periodic grid.
        let sampled: Vec<_> = sample(rows, SAMPLED_ROWS).chain([0, rows - 1]).map(|row| row as u32).collect();
        let mut found = kernels.zeros(DType::I32, 2 * sampled.len() * pattern.longest_row)?;
        let grid = Grid::new(sampled.len() as u32, pattern.longest_row as u32);
        let sampled = kernels.upload(DType::U32, &sampled)?;
        let args = (&pattern.offsets, &pattern.columns, &sampled, count(pattern.longest_row), &mut found);
        // SAFETY: each sampled row has room for the longest.
        unsafe { kernels.of_rows("sample_rows")?.launch(grid, args) }?;
        let mut models = BTreeMap::new();
        for [offset, entry] in found.buffer().to_vec::<[i32; 2]>()?.into_iter().filter(|it| it[1] > 0) {
            models.insert(offset, entry as u32);
            if models.len() > MOST_DIAGONALS.min(2 * pattern.nnz() / rows) {
                return Ok(None);
            }
        }

        let (offsets, models): (Vec<_>, Vec<_>) = models.into_iter().unzip();
        let (listed, models) = (kernels.upload(DType::I32, &offsets)?, kernels.upload(DType::U32, &models)?);
        let mut masks = kernels.zeros(DType::U8, rows.next_multiple_of(LANES) * offsets.len().div_ceil(8))?;
        let (mut varies, words) = (kernels.zeros(DType::U32, offsets.len() + 1)?, matrix.words());
        let args = (
            &pattern.offsets,
            &pattern.columns,
            &matrix.values,
            words,
            count(rows),
            &listed,
            &models,
            count(offsets.len()),
            &mut masks,
            &mut varies,
        );
        // SAFETY: the models are entries, and the masks have a bit for each row and diagonal.
        unsafe { kernels.of_rows("mark_diagonals")?.launch(Grid::covering(rows), args) }?;
        let mut findings = varies.buffer().to_vec::<u32>()?;
        if findings.pop() != Some(0) {
            return Ok(None);
        }
        // SAFETY: the models are entries.
        let constants = unsafe { matrix.pick(kernels, &models) }?.to_bytes()?;
        for (varies, constant) in findings.iter_mut().zip(constants.chunks(kernels.dtype.size())) {
            // A constant also multiplies the zero of each row that lacks its entry.
            *varies |= u32::from(!decode(kernels.dtype, constant).is_finite());
        }
        let describe =
            |(&offset, &varies): (&i32, &u32)| Diagonal { offset: offset.into(), constant: varies == 0 };
        let diagonals = offsets.iter().zip(&findings).map(describe).collect();
        Ok(Some(Self { diagonals, constants, masks, varies: kernels.upload(DType::U32, &findings)? }))
    }

    /// `items` has the value or the code of each entry.
    pub fn into_part(self, kernels: &Kernels, matrix: &Rows, items: &DynArray) -> Result<Part> {
        let (shape, stored) = (matrix.pattern.shape, count_stored(&self.diagonals));
        let mut sources = kernels.zeros(DType::U32, shape[0].next_multiple_of(LANES) * stored)?;
        let args = (
            &matrix.pattern.offsets,
            count(shape[0]),
            &self.masks,
            &self.varies,
            count(self.diagonals.len()),
            count(stored),
            &mut sources,
        );
        // SAFETY: each row has a slot for each stored diagonal.
        unsafe { kernels.of_rows("trace_diagonals")?.launch(Grid::covering(shape[0]), args) }?;
        let part = part(
            kernels,
            shape,
            &self.diagonals,
            self.constants,
            self.masks,
            kernels.zeros(items.dtype(), 0)?,
        )?;
        let part =
            Part { bytes: part.bytes + sources.len() * items.dtype().size(), sources: Some(sources), ..part };
        // SAFETY: there is an item for each entry.
        Ok(Part { values: unsafe { part.placed(items) }?, ..part })
    }
}
