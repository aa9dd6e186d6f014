//! A matrix in compressed rows on the device, from which it is planned there and multiplied by dense matrices.

use std::sync::Arc;

use kernsmith_array::{DynArray, DynView};
use kernsmith_runtime::{Arg, Buffer, DType, Elements, Grid, Kernel};
use serde_json::json;

use super::{Kernels, count, shared};
use crate::{Matrix, Result};

/// Positions that are in range, by row and then by rising column.
pub(crate) struct Pattern {
    pub shape: [usize; 2],
    pub(super) longest_row: usize,
    /// `u64`s.
    pub offsets: DynArray,
    /// `u32`s.
    pub columns: DynArray,
}

pub(crate) struct Rows {
    pub pattern: Arc<Pattern>,
    /// One for each entry.
    pub values: DynArray,
}

impl Kernels {
    pub(super) fn of_rows(&self, kernel: &str) -> Result<Kernel> {
        Ok(self.planning("rows.cu", include_str!("kernels/rows.cu"), json!({}))?.kernel(kernel)?)
    }

    pub(super) fn of_layouts(&self, kernel: &str) -> Result<Kernel> {
        Ok(self.planning("layouts.cu", include_str!("kernels/layouts.cu"), json!({}))?.kernel(kernel)?)
    }

    /// The elements of `array` that `sources` names, counting from 1.
    ///
    /// # Safety
    /// Each must be in the array, whose elements are whole 32-bit words.
    pub(super) unsafe fn pick(&self, array: &DynArray, sources: &DynArray) -> Result<DynArray> {
        // SAFETY: the kernel writes every element, from those that the caller vouches for.
        unsafe {
            let mut picked = self.blank(array.dtype(), sources.len())?;
            let args =
                (sources, sources.len(), array, count(array.dtype().size() / size_of::<u32>()), &mut picked);
            self.of_rows("pick_values")?.launch(Grid::covering(sources.len()), args)?;
            Ok(picked)
        }
    }
}

impl Pattern {
    /// The arrays must be those of a matrix.
    pub fn upload(kernels: &Kernels, width: usize, offsets: &[usize], columns: &[u32]) -> Result<Self> {
        Ok(Self {
            shape: [offsets.len() - 1, width],
            longest_row: offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0),
            offsets: kernels.upload(DType::U64, offsets)?,
            columns: kernels.upload(DType::U32, columns)?,
        })
    }

    /// A copy of contiguous arrays of `i32` or `i64`, unless they are out of range or out of order.
    pub fn copy_of(
        kernels: &Kernels,
        shape: [usize; 2],
        offsets: &DynView,
        columns: &DynView,
    ) -> Result<Option<Self>> {
        let [rows, width] = shape;
        if offsets.len() != rows + 1 {
            return Ok(None);
        }
        let (mut findings, is_wide) =
            (Buffer::zeros(&kernels.device, 32)?, |it: &DynView| it.dtype() == DType::I64);
        let grid = Grid::covering(
            columns.len().max(offsets.len()).min(2048 * kernels.device.info().multiprocessors),
        );
        // SAFETY: the kernel writes both copies whole, and follows only offsets that it has found to be in range.
        unsafe {
            let mut copies =
                (kernels.blank(DType::U64, offsets.len())?, kernels.blank(DType::U32, columns.len())?);
            let args = (
                offsets,
                is_wide(offsets),
                columns,
                is_wide(columns),
                count(rows),
                count(width),
                columns.len(),
                &mut copies.0,
                &mut copies.1,
                &mut findings,
            );
            kernels.of_rows("copy_pattern")?.launch(grid, args)?;
            let [out_of_range, falls, falls_at_starts, longest_row] = findings.to_vec::<[usize; 4]>()?[0];
            let is_sound = out_of_range == 0 && falls == falls_at_starts;
            Ok(is_sound.then_some(Self { shape, longest_row, offsets: copies.0, columns: copies.1 }))
        }
    }

    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// Whether there are entries, and few enough for the kernels that count them in 32 bits.
    pub fn is_countable(&self) -> bool {
        (1..i32::MAX as usize).contains(&self.nnz())
    }

    fn equals(&self, kernels: &Kernels, other: &Self) -> Result<bool> {
        if (self.shape, self.nnz()) != (other.shape, other.nnz()) {
            return Ok(false);
        }
        let mut differ = kernels.zeros(DType::U32, 1)?;
        for (own, others) in [(&self.offsets, &other.offsets), (&self.columns, &other.columns)] {
            let words = own.buffer().len() / size_of::<u32>();
            // SAFETY: both arrays have that many words.
            unsafe {
                kernels
                    .of_rows("compare_words")?
                    .launch(Grid::covering(words), (own, others, words, &mut differ))
            }?;
        }
        Ok(differ.item::<u32>()? == 0)
    }
}

impl Rows {
    pub fn upload(kernels: &Kernels, matrix: &Matrix) -> Result<Self> {
        let pattern =
            Arc::new(Pattern::upload(kernels, matrix.shape()[1], matrix.offsets(), matrix.columns())?);
        Ok(Self { pattern, values: kernels.upload::<u8>(matrix.dtype(), matrix.values.cast())? })
    }

    /// A second handle to the same memory.
    pub fn share(&self) -> Result<Self> {
        Ok(Self { pattern: self.pattern.clone(), values: shared(&self.values)? })
    }

    pub fn download(&self) -> Result<Matrix> {
        let Pattern { shape, offsets, columns, .. } = &*self.pattern;
        Matrix::from_parts(shape[1], offsets.buffer().to_vec()?, self.values.dtype(), |indices, values| {
            columns.buffer().read(0, indices)?;
            Ok(self.values.buffer().read(0, values)?)
        })
    }

    /// The values of the entries that `sources` names, counting from 1.
    ///
    /// # Safety
    /// Each must be an entry.
    pub unsafe fn pick(&self, kernels: &Kernels, sources: &DynArray) -> Result<DynArray> {
        // SAFETY: the caller vouches for the entries.
        unsafe { kernels.pick(&self.values, sources) }
    }

    /// The values of this matrix for each position of `whole`, which has its shape, with zeros where it has no entry.
    /// The error is the first of its positions that `whole` lacks.
    pub fn spread_over(self, kernels: &Kernels, whole: &Pattern) -> Result<Result<DynArray, [usize; 2]>> {
        let part = &self.pattern;
        assert_eq!(part.shape, whole.shape);
        if part.equals(kernels, whole)? {
            return Ok(Ok(self.values));
        }
        let (mut values, mut outside) =
            (kernels.zeros(kernels.dtype, whole.nnz())?, Buffer::from_slice(&kernels.device, &[u64::MAX])?);
        let first = Arg::elements_mut(&mut outside, Elements::new(DType::U64, 0));
        let args = (
            &part.offsets,
            &part.columns,
            &self.values,
            part.nnz(),
            count(part.shape[0]),
            &whole.offsets,
            &whole.columns,
            self.words(),
            &mut values,
            first,
        );
        // SAFETY: both patterns are sound, and have the same rows.
        unsafe { kernels.of_rows("spread_values")?.launch(Grid::covering(part.nnz()), args) }?;
        Ok(match outside.to_vec::<u64>()?[0] {
            u64::MAX => Ok(values),
            position => Err([(position >> 32) as usize, position as u32 as usize]),
        })
    }

    /// The main diagonal, with zeros where it has no entry.
    pub fn diagonal(&self, kernels: &Kernels) -> Result<DynArray> {
        let Pattern { shape: [rows, width], offsets, columns, .. } = &*self.pattern;
        let mut diagonal = kernels.zeros(kernels.dtype, *rows.min(width))?;
        let length = diagonal.len();
        let args = (offsets, columns, &self.values, count(length), self.words(), &mut diagonal);
        // SAFETY: the matrix has at least that many rows.
        unsafe { kernels.of_rows("copy_diagonal")?.launch(Grid::covering(length), args) }?;
        Ok(diagonal)
    }

    /// The 32-bit words of a value.
    pub(super) fn words(&self) -> u32 {
        (self.values.dtype().size() / size_of::<u32>()) as u32
    }
}
