//! Samples and summaries of compressed rows that are on a GPU, from which the host chooses their layout.

use kernsmith_array::DynArray;
use kernsmith_runtime::{DType, Grid};

use super::{Kernels, Rows, count};
use crate::Result;
use crate::layout::survey::{Extent, LONGEST_BLOCK_ROW, Survey};
use crate::matrix::memory::Bytes;

/// A matrix with the kernels for it. Only a countable one can be sampled.
#[derive(Clone, Copy)]
pub(super) struct OnDevice<'a> {
    pub kernels: &'a Kernels,
    pub matrix: &'a Rows,
}

impl OnDevice<'_> {
    fn pick(&self, array: &DynArray, places: &[usize]) -> Result<DynArray> {
        assert!(places.iter().all(|&place| place < array.len().min(u32::MAX as usize)));
        let sources =
            self.kernels.upload(DType::U32, &Vec::from_iter(places.iter().map(|&it| it as u32 + 1)))?;
        // SAFETY: the places were just checked.
        unsafe { self.kernels.pick(array, &sources) }
    }
}

impl Survey for OnDevice<'_> {
    fn shape(&self) -> [usize; 2] {
        self.matrix.pattern.shape
    }

    fn nnz(&self) -> usize {
        self.matrix.pattern.nnz()
    }

    fn dtype(&self) -> DType {
        self.kernels.dtype
    }

    fn offsets_at(&self, rows: &[usize]) -> Result<Vec<usize>> {
        Ok(self.pick(&self.matrix.pattern.offsets, rows)?.buffer().to_vec()?)
    }

    fn columns_at(&self, entries: &[usize]) -> Result<Vec<u32>> {
        Ok(self.pick(&self.matrix.pattern.columns, entries)?.buffer().to_vec()?)
    }

    fn values_at(&self, entries: &[usize]) -> Result<Bytes> {
        let mut values = Bytes::zeros(entries.len() * self.dtype().size());
        self.pick(&self.matrix.values, entries)?.buffer().read(0, values.cast_mut::<u8>())?;
        Ok(values)
    }

    fn extents(&self, side: usize, runs: &[usize], len: usize) -> Result<Vec<Extent>> {
        let (kernels, pattern, total) = (self.kernels, &self.matrix.pattern, runs.len() * len);
        let runs = kernels.upload(DType::U32, &Vec::from_iter(runs.iter().map(|&run| run as u32)))?;
        // SAFETY: the kernel writes every extent, and reads only rows that exist.
        unsafe {
            let mut extents = kernels.blank(DType::U32, total * size_of::<Extent>() / size_of::<u32>())?;
            let args = (
                &pattern.offsets,
                &pattern.columns,
                count(pattern.shape[0]),
                count(side),
                count(LONGEST_BLOCK_ROW),
                &runs,
                count(len),
                total,
                &mut extents,
            );
            kernels.of_rows("measure_extents")?.launch(Grid::covering(total), args)?;
            Ok(extents.buffer().to_vec()?)
        }
    }

    fn in_parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.kernels.device.install(work)
    }
}
