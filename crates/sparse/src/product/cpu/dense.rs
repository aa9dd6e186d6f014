//! The product of compressed rows with a dense matrix, on the CPU: a row's sums stay in registers.

use std::ops::Range;

use kernsmith_array::{DynView, DynViewMut};
use kernsmith_runtime::{Complex, Device};
use rayon::prelude::*;

use super::lanes::widely_vectorized;
use super::{WORTH_THREADS, for_each_range, times};
use crate::matrix::memory::{Bytes, Cache, prefer_huge_pages, prefetch};
use crate::matrix::scalar::{Number, with_scalar};
use crate::{Matrix, Result, Scalar};

/// The bytes of x that are asked for before they are needed.
const AHEAD: usize = 4096;
/// The products in a task.
const TASK: usize = 1 << 18;

/// `y = alpha A x + beta y`. Both must have passed the plan's checks, and `y` must not be empty.
pub(crate) fn multiply(
    device: &Device,
    matrix: &Matrix,
    factors: [Complex<f64>; 2],
    x: &DynView,
    y: &mut DynViewMut,
) -> Result<()> {
    let ([rows, width], vectors) = (matrix.shape(), x.shape()[1]);
    let (x_by_rows, y_by_rows) = (x.layout().is_contiguous(), y.layout().is_contiguous());
    let x = if x_by_rows { x.view() } else { x.view().transpose() };
    let y = if y_by_rows { y.view_mut() } else { y.view_mut().transpose() };
    with_scalar!(matrix.dtype(), T => {
        let (x, mut y, [alpha, beta]) = (x.typed::<T>()?, y.typed::<T>()?, factors.map(T::narrow));
        let (x, y) = (x.as_host()?, y.as_host_mut()?);
        assert_eq!([x.len(), y.len()], [width * vectors, rows * vectors]);
        // A row of a column-major x would take a cache line for each element.
        let copy = (!x_by_rows).then(|| device.install(|| by_rows(x, vectors)));
        if factors[1] == Complex::ZERO {
            // It is often new memory.
            prefer_huge_pages(y);
        }
        let product = Product {
            offsets: matrix.offsets(),
            columns: matrix.columns(),
            values: matrix.values()?,
            x: copy.as_ref().map_or(x, Bytes::cast),
            vectors,
            y: y.as_mut_ptr(),
            y_strides: if y_by_rows { [vectors, 1] } else { [1, rows] },
            alpha,
            beta,
        };
        let work = (matrix.nnz() + rows) * vectors;
        let pool = (work * size_of::<T>() >= WORTH_THREADS).then_some(device);
        for_each_range(pool, rows, rows.div_ceil(work.div_ceil(TASK)), &|rows| {
            widely_vectorized(
                #[inline(always)]
                |_| product.multiply(rows),
            );
        });
    });
    Ok(())
}

/// A row-major copy of so many `vectors` that lie one after another.
fn by_rows<T: Scalar>(x: &[T], vectors: usize) -> Bytes {
    const BLOCK: usize = 64;
    let (mut copy, len) = (Bytes::scratch(size_of_val(x)), x.len() / vectors);
    copy.cast_mut::<T>().par_chunks_mut(BLOCK * vectors).enumerate().for_each(|(block, rows)| {
        for (index, vector) in x.chunks(len).enumerate() {
            rows.chunks_mut(vectors)
                .zip(&vector[block * BLOCK..])
                .for_each(|(row, &value)| row[index] = value);
        }
    });
    copy
}

#[derive(Clone, Copy)]
struct Product<'a, T> {
    offsets: &'a [usize],
    columns: &'a [u32],
    values: &'a [T],
    /// Has `vectors` elements for every column of the matrix.
    x: &'a [T],
    vectors: usize,
    y: *mut T,
    y_strides: [usize; 2],
    alpha: T,
    beta: T,
}

// SAFETY: each task writes its own rows of `y`.
unsafe impl<T: Sync> Sync for Product<'_, T> {}

impl<T: Scalar> Product<'_, T> {
    #[inline(always)]
    fn multiply(self, rows: Range<usize>) {
        for row in rows {
            let done = if size_of::<T>() <= 8 { self.bands::<64>(row, 0) } else { 0 };
            let done = self.bands::<16>(row, done);
            let done = self.bands::<8>(row, done);
            let done = self.bands::<2>(row, done);
            self.bands::<1>(row, done);
        }
    }

    /// Finishes a row from the column `first` on, `WIDTH` at a time. Returns the first that is left.
    #[inline(always)]
    fn bands<const WIDTH: usize>(self, row: usize, mut first: usize) -> usize {
        let ahead = (AHEAD / size_of::<[T; WIDTH]>()).min(32);
        while first + WIDTH <= self.vectors {
            let factors = |column: u32| self.x.as_ptr().wrapping_add(column as usize * self.vectors + first);
            let mut sums = [T::zeroed(); WIDTH];
            for entry in self.offsets[row]..self.offsets[row + 1] {
                if let Some(&later) = self.columns.get(entry + ahead) {
                    prefetch(std::ptr::slice_from_raw_parts(factors(later), WIDTH), Cache::First);
                }
                // SAFETY: x has a row for every column, and the band is inside that.
                let (value, x) =
                    (self.values[entry], unsafe { *factors(self.columns[entry]).cast::<[T; WIDTH]>() });
                for index in 0..WIDTH {
                    sums[index] += value * x[index];
                }
            }
            let y = self.y.wrapping_add(row * self.y_strides[0] + first * self.y_strides[1]);
            // SAFETY: the band is inside y, and the row belongs to this task.
            unsafe {
                match self.y_strides[1] {
                    1 => self.store(sums, y, 1),
                    stride => self.store(sums, y, stride),
                }
            }
            first += WIDTH;
        }
        first
    }

    /// # Safety
    /// The elements must be inside y, and no other thread may be using them.
    #[inline(always)]
    unsafe fn store<const WIDTH: usize>(self, sums: [T; WIDTH], y: *mut T, stride: usize) {
        let scaled = sums
            .iter()
            .enumerate()
            .map(|(index, &sum)| (y.wrapping_add(index * stride), times(self.alpha, sum)));
        // SAFETY: the caller has these elements to itself.
        unsafe {
            if self.beta == T::zeroed() {
                scaled.for_each(|(y, sum)| *y = sum);
            } else {
                scaled.for_each(|(y, sum)| *y = sum + times(self.beta, *y));
            }
        }
    }
}
