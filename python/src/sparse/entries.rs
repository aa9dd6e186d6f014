//! A matrix on the host, made from NumPy arrays or a file.

use std::path::PathBuf;

use bytemuck::Pod;
use kernsmith::sparse::Matrix;
use kernsmith::{DType, DynArray};
use pyo3::prelude::*;

use super::with_scalar;
use crate::error::{Failure, Result};
use crate::exchange::{self, dtype};
use crate::long_call::{detached, pooled};

#[pyclass(frozen, module = "kernsmith._core")]
pub struct SparseEntries {
    pub(super) matrix: Matrix,
    /// Whether the caller's values were in our order: by row, then by column, with no position twice.
    #[pyo3(get)]
    in_order: bool,
}

#[pymethods]
impl SparseEntries {
    /// From contiguous NumPy arrays of compressed rows: int64 offsets, and int32 or int64 columns.
    #[new]
    fn new(
        shape: [usize; 2],
        offsets: &Bound<'_, PyAny>,
        columns: &Bound<'_, PyAny>,
        values: &Bound<'_, PyAny>,
    ) -> Result<Self> {
        let (py, offsets) = (offsets.py(), exchange::import(offsets)?.array);
        let (columns, values) = (exchange::import(columns)?.array, exchange::import(values)?.array);
        in_parallel(py, || match columns.dtype() {
            DType::I32 => Self::from_csr(shape, elements(&offsets)?, elements::<i32>(&columns)?, &values),
            _ => Self::from_csr(shape, elements(&offsets)?, elements::<i64>(&columns)?, &values),
        })
    }

    #[staticmethod]
    fn read(py: Python<'_>, file: PathBuf, dtype: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        let dtype = dtype.map(dtype::named).transpose()?;
        in_parallel(py, || {
            let matrix = Matrix::read(file)?;
            Ok(Self { matrix: matrix.cast(dtype.unwrap_or(matrix.dtype()))?, in_order: false })
        })
    }

    /// The bytes of the offsets as `usize`, of the columns as `u32`, and of the values.
    fn contents(&self) -> Result<(&[u8], &[u8], &[u8])> {
        let matrix = &self.matrix;
        let values = with_scalar!(matrix.dtype(), T => bytemuck::cast_slice(matrix.values::<T>()?));
        Ok((bytemuck::cast_slice(matrix.offsets()), bytemuck::cast_slice(matrix.columns()), values))
    }

    /// The same positions with the values of a contiguous NumPy array.
    fn with_values(&self, values: &Bound<'_, PyAny>) -> Result<Self> {
        let (py, values) = (values.py(), exchange::import(values)?.array);
        in_parallel(py, || {
            let matrix = with_scalar!(values.dtype(), T => self.matrix.with_values(elements::<T>(&values)?)?);
            Ok(Self { matrix, in_order: self.in_order })
        })
    }
}

impl From<Matrix> for SparseEntries {
    fn from(matrix: Matrix) -> Self {
        Self { matrix, in_order: true }
    }
}

impl SparseEntries {
    fn from_csr<I>(shape: [usize; 2], offsets: &[i64], columns: &[I], values: &DynArray) -> Result<Self>
    where
        I: Copy + std::fmt::Display + TryInto<usize> + Into<i64>,
    {
        let matrix = with_scalar!(values.dtype(), T => {
            Matrix::from_csr(shape, offsets, columns, elements::<T>(values)?)?
        });
        // Without an early exit, the comparison vectorises.
        let pairs = matrix.columns().iter().zip(columns);
        let in_order = matrix.nnz() == columns.len()
            && pairs.fold(true, |same, (&own, &given)| same & (i64::from(own) == given.into()));
        Ok(Self { matrix, in_order })
    }
}

fn in_parallel<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    detached(py, || pooled(work))
}

pub fn elements<T: Pod>(array: &DynArray) -> Result<&[T]> {
    if array.shape().len() != 1 || !array.layout().is_contiguous() {
        return Err(Failure::input(format_args!(
            "expected a flat array, found the shape {:?}",
            array.shape()
        )));
    }
    if array.is_empty() {
        return Ok(&[]);
    }
    bytemuck::try_cast_slice(array.buffer().as_host()?).map_err(Failure::argument)
}
