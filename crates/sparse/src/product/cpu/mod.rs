//! Products on the CPU, in plain Rust. The sums do not depend on the number of threads or on the instruction set.

pub(super) mod dense;
mod diagonal;
mod general;
mod lanes;
mod sliced;
mod tiled;

use std::marker::PhantomData;
use std::ops::Range;

use kernsmith_array::{DynView, DynViewMut};
use kernsmith_runtime::{Complex, Device};
use rayon::prelude::*;

use self::lanes::LaneValues;
use crate::layout::{Encoded, Part};
use crate::matrix::memory::Bytes;
use crate::matrix::scalar::{Number, with_scalar};
use crate::{Result, Scalar};

/// With fewer bytes to move than this, waking other threads takes longer than the work.
pub(crate) const WORTH_THREADS: usize = 1 << 19;

/// `y = alpha A x + beta y`. The vectors must have passed the plan's checks.
pub(crate) fn multiply(
    device: &Device,
    encoded: &Encoded,
    alpha: Complex<f64>,
    x: &DynView,
    beta: Complex<f64>,
    y: &mut DynViewMut,
) -> Result<()> {
    with_scalar!(x.dtype(), T => {
        let (x, mut y) = (x.view().typed::<T>()?, y.view_mut().typed::<T>()?);
        // SAFETY: the lengths were checked.
        unsafe { multiply_slices(device, encoded, T::narrow(alpha), x.as_host()?, T::narrow(beta), y.as_host_mut()?) };
    });
    Ok(())
}

/// # Safety
/// `x` and `y` must have as many elements as the encoded matrix has columns and rows.
pub(crate) unsafe fn multiply_slices<T: Scalar>(
    device: &Device,
    encoded: &Encoded,
    alpha: T,
    x: &[T],
    beta: T,
    y: &mut [T],
) {
    let threaded = encoded.bytes() + size_of_val(x) + size_of_val(y) >= WORTH_THREADS;
    let product = Product {
        pool: threaded.then_some(device),
        dictionary: encoded.dictionary.as_ref().map(|(table, _)| &table.cast().as_chunks().0[0]),
        x,
        y: y.as_mut_ptr(),
        rows: y.len(),
        alpha,
        beta,
        borrow: PhantomData,
    };
    match &encoded.main {
        Part::General(part) => general::multiply(part, &product),
        Part::Diagonal(part) => diagonal::multiply(part, &product),
        Part::Sliced(part) => sliced::multiply(part, &product),
        Part::Tiled(part) => tiled::multiply(part, &product),
    }
    if let Some(rest) = &encoded.rest {
        general::multiply(rest, &product.accumulating());
    }
}

/// The operands of one product, shared by the threads that each write their own rows.
#[derive(Clone, Copy)]
struct Product<'a, T> {
    pool: Option<&'a Device>,
    dictionary: Option<&'a [T; 256]>,
    /// Has an element for every column of the matrix.
    x: &'a [T],
    y: *mut T,
    rows: usize,
    alpha: T,
    beta: T,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: `y` is written only by `store`, whose callers keep to separate rows.
unsafe impl<T: Sync> Sync for Product<'_, T> {}

impl<'a, T: Scalar> Product<'a, T> {
    fn accumulating(&self) -> Self {
        Self { beta: T::narrow(Complex::ONE), ..*self }
    }

    fn for_each_range(&self, count: usize, per_task: usize, work: &(dyn Fn(Range<usize>) + Sync)) {
        for_each_range(self.pool, count, per_task, work);
    }

    #[inline(always)]
    fn lane_values(&self, items: &'a Bytes) -> LaneValues<'a, T> {
        match self.dictionary {
            Some(dictionary) => LaneValues::Coded(items.cast().as_chunks().0, dictionary),
            None => LaneValues::Plain(items.cast().as_chunks().0),
        }
    }

    /// The numbers that the items in `range` stand for. `scratch` must be as long.
    #[inline(always)]
    fn values<'s>(&self, items: &'s Bytes, range: Range<usize>, scratch: &'s mut [T]) -> &'s [T] {
        let Some(dictionary) = self.dictionary else { return &items.cast()[range] };
        let decoded = &mut scratch[..range.len()];
        for (value, &code) in decoded.iter_mut().zip(&items.cast::<u8>()[range]) {
            *value = dictionary[usize::from(code)];
        }
        decoded
    }

    /// Finishes the rows from `first` on with their `sums`, ignoring any past the last row.
    ///
    /// # Safety
    /// No other thread may be storing these rows.
    #[inline(always)]
    unsafe fn store(&self, first: usize, sums: &[T]) {
        let len = sums.len().min(self.rows.checked_sub(first).expect("the first row exists"));
        // SAFETY: the rows are inside y, and the caller has them to itself.
        let y = unsafe { std::slice::from_raw_parts_mut(self.y.add(first), len) }.iter_mut().zip(sums);
        if self.beta == T::zeroed() {
            y.for_each(|(y, &sum)| *y = times(self.alpha, sum));
        } else {
            y.for_each(|(y, &sum)| *y = times(self.alpha, sum) + times(self.beta, *y));
        }
    }
}

/// A real factor must not turn the other part of an infinite complex number into NaN.
#[inline(always)]
fn times<T: Scalar>(factor: T, value: T) -> T {
    if factor.widen().im == 0.0 { value.scaled(factor.widen().re) } else { factor * value }
}

/// Calls `work` on consecutive ranges of `0..count`, each at most `per_task` long, among the threads of `pool`.
fn for_each_range(
    pool: Option<&Device>,
    count: usize,
    per_task: usize,
    work: &(dyn Fn(Range<usize>) + Sync),
) {
    let (tasks, run) =
        (0..count.div_ceil(per_task), |task| work(task * per_task..count.min((task + 1) * per_task)));
    match pool.filter(|device| device.info().multiprocessors > 1) {
        Some(device) => device.install(|| tasks.into_par_iter().for_each(run)),
        None => tasks.for_each(run),
    }
}
