//! Matrix Market files as dense arrays.

use std::io::Read;

use anyhow::{Result, ensure};
use kernsmith::sparse::{Error, Matrix, Scalar};
use kernsmith::{Array, Buffer, Complex, Device, DynArray, Layout};

/// A sparse matrix that was named by mistake must not be spelled out with all its zeros.
const MOST_ZEROS: usize = 1 << 24;

/// One row or one column becomes an array of one axis.
pub fn read(stream: Box<dyn Read + Send>, device: &Device) -> Result<DynArray> {
    let matrix = match Matrix::read_from(stream) {
        Err(Error::Io { cause, .. }) => return Err(cause.into()),
        outcome => outcome?,
    };
    let [rows, columns] = matrix.shape();
    ensure!(
        columns == 1 || rows.saturating_mul(columns) <= matrix.nnz() + MOST_ZEROS,
        "it is a sparse matrix of {rows} x {columns}, not a vector"
    );
    let flat = match matrix.dtype().is_complex() {
        true => dense(&matrix, Complex::new(0f64, 0.0), device)?,
        false => dense(&matrix, 0f64, device)?,
    };
    if rows == 1 || columns == 1 {
        return Ok(flat);
    }
    let buffer = Buffer::from_slice(device, &flat.to_bytes()?)?;
    Ok(DynArray::from_buffer(buffer, flat.dtype(), Layout::row_major(vec![rows, columns])?)?)
}

fn dense<T: Scalar>(matrix: &Matrix, zero: T, device: &Device) -> Result<DynArray> {
    let ([rows, columns], values) = (matrix.shape(), matrix.values::<T>()?);
    let mut all = vec![zero; rows * columns];
    for (row, ends) in matrix.offsets().windows(2).enumerate() {
        for entry in ends[0]..ends[1] {
            all[row * columns + matrix.columns()[entry] as usize] = values[entry];
        }
    }
    Ok(Array::from_slice(device, &all)?.into_dyn())
}
