//! A sparse matrix on the host, in compressed sparse rows.

mod assemble;
pub(crate) mod memory;
mod positions;
mod rows;
pub(crate) mod scalar;
#[cfg(feature = "sprs")]
mod sprs;

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use kernsmith_runtime::{Complex, DType};
use rayon::prelude::*;

pub(crate) use assemble::{Assembly, Stage, Symmetry, Triplets};
pub(crate) use positions::{no_such_position, other_shape};

use self::memory::Bytes;
use self::scalar::{Number, with_scalar};
use crate::{Error, Result, Scalar};

/// A sparse matrix on the host, whose element type is known at run time. Clones share their memory.
///
/// Entries are kept by row, and by rising column within a row, with no position twice. An entry whose value is zero
/// stays an entry.
#[derive(Clone)]
pub struct Matrix {
    shape: [usize; 2],
    dtype: DType,
    offsets: Arc<Vec<usize>>,
    /// `u32`s, each less than `shape[1]`. Kernels rely on that.
    pub(crate) columns: Arc<Bytes>,
    pub(crate) values: Arc<Bytes>,
}

impl Matrix {
    /// The most rows or columns. The number of entries is limited only by memory.
    const MAX_EXTENT: usize = i32::MAX as usize;

    /// A matrix of `[rows, columns]` from triplets in any order. Those at one position are summed in that order.
    pub fn from_triplets<I, T>(shape: [usize; 2], rows: &[I], columns: &[I], values: &[T]) -> Result<Self>
    where
        I: Copy + Display + TryInto<usize>,
        T: Scalar,
    {
        check_shape(shape).map_err(invalid)?;
        if rows.len() != values.len() || columns.len() != values.len() {
            let (rows, columns, values) = (rows.len(), columns.len(), values.len());
            return Err(invalid(format!("there are {rows} rows and {columns} columns for {values} values")));
        }
        let (rows, columns) = (indices("row", rows, shape[0])?, indices("column", columns, shape[1])?);
        let triplets =
            Triplets { rows: rows.cast(), columns: columns.cast(), values: bytemuck::cast_slice(values) };
        Assembly::new(shape, T::DTYPE, Symmetry::General, values.len()).build(&[triplets])
    }

    /// A matrix of `[rows, columns]` whose row `i` has the entries `offsets[i]..offsets[i + 1]`.
    ///
    /// A row's columns may come in any order. Repeated ones are summed.
    pub fn from_csr<P, I, T>(shape: [usize; 2], offsets: &[P], columns: &[I], values: &[T]) -> Result<Self>
    where
        P: Copy + TryInto<usize>,
        I: Copy + Display + TryInto<usize>,
        T: Scalar,
    {
        check_shape(shape).map_err(invalid)?;
        if columns.len() != values.len() {
            return Err(invalid(format!("there are {} columns for {} values", columns.len(), values.len())));
        }
        let offsets: Vec<_> = offsets.iter().map(|&offset| offset.try_into().unwrap_or(usize::MAX)).collect();
        check_offsets(&offsets, shape[0], values.len()).map_err(invalid)?;
        let columns = indices("column", columns, shape[1])?;
        Ok(rows::from_rows(shape, T::DTYPE, offsets, columns, Bytes::copy_of(values)))
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.offsets[self.shape[0]]
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where each row's entries start, and then where the last row's end.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The column of each entry.
    pub fn columns(&self) -> &[u32] {
        self.columns.cast()
    }

    /// The value of each entry, if the element type is `T`.
    pub fn values<T: Scalar>(&self) -> Result<&[T]> {
        if T::DTYPE != self.dtype {
            let reason = format!("they are {}, not {}", self.dtype, T::DTYPE);
            return Err(Error::Invalid { operation: "borrow the values", reason });
        }
        Ok(self.values.cast())
    }

    /// The same positions with other values, given in the order of [`values`](Self::values).
    pub fn with_values<T: Scalar>(&self, values: &[T]) -> Result<Self> {
        if values.len() != self.nnz() {
            let reason = format!("the matrix has {} entries, but {} were given", self.nnz(), values.len());
            return Err(Error::Invalid { operation: "replace the values", reason });
        }
        Ok(Self { dtype: T::DTYPE, values: Arc::new(Bytes::copy_of(values)), ..self.clone() })
    }

    /// The matrix with its values rounded or widened to `dtype`. A complex matrix cannot become real.
    ///
    /// Narrowing fails if a finite value would become infinite, or if all would vanish.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        let refuse = |reason| Err(Error::Invalid { operation: "convert the matrix", reason });
        if !scalar::DTYPES.contains(&dtype) {
            return refuse(format!("its elements can be f32, f64 or complex, but not {dtype}"));
        } else if self.dtype.is_complex() && !dtype.is_complex() {
            return refuse(format!("{dtype} would lose the imaginary parts"));
        } else if dtype == self.dtype {
            return Ok(self.clone());
        }
        let mut values = Bytes::zeros(self.nnz() * dtype.size());
        with_scalar!(dtype, T => {
            let targets = values.cast_mut::<T>().par_iter_mut().enumerate();
            targets.for_each(|(entry, target)| *target = T::narrow(self.value(entry)));
        });
        let cast = Self { dtype, values: Arc::new(values), ..self.clone() };
        if dtype.align() < self.dtype.align() {
            let entries = || (0..self.nnz()).into_par_iter();
            let overflows = |&entry: &usize| !cast.value(entry).is_finite() && self.value(entry).is_finite();
            let is_zero = |matrix: &Self| entries().all(|entry| matrix.value(entry) == Complex::ZERO);
            if let Some(entry) = entries().find_first(overflows) {
                return refuse(format!(
                    "a value of size {:e} is too large for {dtype}",
                    self.value(entry).norm()
                ));
            } else if is_zero(&cast) && !is_zero(self) {
                return refuse(format!("every value is too small for {dtype}"));
            }
        }
        Ok(cast)
    }

    /// The transpose. Complex values are not conjugated.
    pub fn transpose(&self) -> Result<Self> {
        let mut rows = Vec::with_capacity(self.nnz());
        for row in 0..self.shape[0] {
            rows.resize(self.offsets[row + 1], row as u32);
        }
        let swapped = Triplets { rows: self.columns(), columns: &rows, values: self.values.cast() };
        Assembly::new([self.shape[1], self.shape[0]], self.dtype, Symmetry::General, self.nnz())
            .build(&[swapped])
    }

    /// The `[row, column]` of the entry that differs most from the conjugate of its mirror image.
    ///
    /// It is `None` if the matrix is symmetric or Hermitian but for rounding.
    pub fn asymmetry(&self) -> Option<[usize; 2]> {
        let rounding = if scalar::is_single(self.dtype) { 1e-5 } else { 1e-12 };
        let gap = |row: usize, entry: usize| {
            let (column, value) = (self.columns()[entry] as usize, self.value(entry));
            let gap = (value - self.at(column, row).conj()).norm();
            // An entry that nearly cancelled has the error of its larger neighbours.
            let size = || self.at(row, row).norm().sqrt() * self.at(column, column).norm().sqrt();
            (gap > rounding * value.norm() && gap > rounding * size()).then_some((gap, [row, column]))
        };
        let rows = (0..self.shape[0]).into_par_iter();
        let gaps = rows.flat_map_iter(|row| self.row(row).filter_map(move |entry| gap(row, entry)));
        gaps.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, position)| position)
    }

    /// The matrix whose columns and values `fill` writes. They must be in range and in order.
    pub(crate) fn from_parts(
        width: usize,
        offsets: Vec<usize>,
        dtype: DType,
        fill: impl FnOnce(&mut [u32], &mut [u8]) -> Result<()>,
    ) -> Result<Self> {
        let rows = offsets.len() - 1;
        let [mut columns, mut values] =
            [size_of::<u32>(), dtype.size()].map(|size| Bytes::zeros(offsets[rows] * size));
        fill(columns.cast_mut(), values.cast_mut())?;
        Ok(Self {
            shape: [rows, width],
            dtype,
            offsets: offsets.into(),
            columns: columns.into(),
            values: values.into(),
        })
    }

    /// The same positions with the bytes of other values of the same type.
    pub(crate) fn with_bytes(&self, values: Bytes) -> Self {
        assert_eq!(values.len(), self.values.len());
        Self { values: Arc::new(values), ..self.clone() }
    }

    /// The same positions with the bytes of values of `dtype`.
    pub(crate) fn with_bytes_of(&self, dtype: DType, values: Bytes) -> Self {
        assert_eq!(values.len(), self.nnz() * dtype.size());
        Self { dtype, values: Arc::new(values), ..self.clone() }
    }

    /// The entries of `row`.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    pub(crate) fn value(&self, entry: usize) -> Complex<f64> {
        scalar::decode(self.dtype, &self.values.cast()[entry * self.dtype.size()..])
    }

    /// The value at a position, which is zero where there is no entry.
    pub(crate) fn at(&self, row: usize, column: usize) -> Complex<f64> {
        let entries = if row < self.shape[0] { self.row(row) } else { 0..0 };
        let found = self.columns()[entries.clone()].binary_search(&(column as u32));
        found.map_or(Complex::ZERO, |index| self.value(entries.start + index))
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Matrix({} x {}, {} entries of {})", self.shape[0], self.shape[1], self.nnz(), self.dtype)
    }
}

fn invalid(reason: String) -> Error {
    Error::Invalid { operation: "build the matrix", reason }
}

pub(crate) fn check_shape([rows, columns]: [usize; 2]) -> Result<(), String> {
    if rows.max(columns) > Matrix::MAX_EXTENT {
        return Err(format!(
            "{rows} x {columns} is past the limit of {} rows or columns",
            Matrix::MAX_EXTENT
        ));
    }
    Ok(())
}

fn check_offsets(offsets: &[usize], rows: usize, entries: usize) -> Result<(), String> {
    if offsets.len() != rows + 1 {
        return Err(format!("{rows} rows need {} offsets, but there are {}", rows + 1, offsets.len()));
    }
    if let Some(row) = offsets.windows(2).position(|pair| pair[0] > pair[1] || pair[1] > entries) {
        return Err(format!("the offsets of row {row} are not a range within the {entries} entries"));
    }
    if (offsets[0], offsets[rows]) != (0, entries) {
        return Err(format!(
            "the offsets run from {} to {}, not from 0 to {entries}",
            offsets[0], offsets[rows]
        ));
    }
    Ok(())
}

/// `given` as `u32`s, if each is in `0..extent`.
fn indices<I: Copy + Display + TryInto<usize>>(axis: &str, given: &[I], extent: usize) -> Result<Bytes> {
    let mut checked = Bytes::zeros(given.len() * size_of::<u32>());
    for (entry, (target, &index)) in checked.cast_mut::<u32>().iter_mut().zip(given).enumerate() {
        match index.try_into() {
            Ok(index) if index < extent => *target = index as u32,
            _ => return Err(invalid(format!("entry {entry} has {axis} {index}, outside 0..{extent}"))),
        }
    }
    Ok(checked)
}
