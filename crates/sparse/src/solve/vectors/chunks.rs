//! Loops over vectors on the CPU's threads. Sums are taken over fixed chunks, so the number of threads changes no bit.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use kernsmith_array::{DynArray, Storage, StorageMut};
use kernsmith_runtime::{Complex, Device};
use rayon::prelude::*;

use crate::{Result, Scalar};

/// Small enough that a second loop over a chunk finds it in the cache.
const CHUNK: usize = 2048;

/// Takes a range of rows, that range of each written vector, and the places for its sums.
type Work<'a, T, const N: usize> = dyn Fn(Range<usize>, [&mut [T]; N], &mut [Complex<f64>]) + Sync + 'a;

type Task<'a> = dyn Fn(usize, &mut [Complex<f64>]) + Sync + 'a;

/// Calls `work` for each chunk, among the threads of `pool`, and adds up what it leaves in `sums`.
pub(super) fn for_each_chunk<T: Scalar, const N: usize>(
    pool: Option<&Device>,
    rows: usize,
    written: [&mut [T]; N],
    sums: &mut [Complex<f64>],
    work: &Work<T, N>,
) {
    let mut chunks = written.map(|vector| vector.chunks_mut(CHUNK));
    // Each lock is taken once. They let `sum_in_order` be compiled once, not for each type and count of vectors.
    let next = |_| Mutex::new(chunks.each_mut().map(|it| it.next().expect("the vectors are equally long")));
    let tasks: Vec<_> = (0..rows.div_ceil(CHUNK)).map(next).collect();
    sum_in_order(pool, tasks.len(), sums, &|task, sums| {
        let mut chunks = tasks[task].lock().unwrap_or_else(PoisonError::into_inner);
        work(task * CHUNK..rows.min((task + 1) * CHUNK), chunks.each_mut().map(|chunk| &mut **chunk), sums);
    });
}

fn sum_in_order(pool: Option<&Device>, tasks: usize, sums: &mut [Complex<f64>], work: &Task) {
    let width = sums.len().max(1);
    let mut shares = vec![Complex::ZERO; tasks * width];
    let run = |(task, share): (usize, &mut [Complex<f64>])| work(task, share);
    match pool {
        Some(device) => device.install(|| shares.par_chunks_mut(width).enumerate().for_each(run)),
        None => shares.chunks_mut(width).enumerate().for_each(run),
    }
    for (which, sum) in sums.iter_mut().enumerate() {
        *sum = shares.chunks(width).map(|share| share[which]).sum();
    }
}

/// The sum of `term` over the pairs of elements, in eight lanes.
#[inline(always)]
pub(super) fn sum_of<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f64) -> f64 {
    let ((a_groups, a_last), (b_groups, b_last)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_groups.iter().zip(b_groups) {
        (0..8).for_each(|lane| sums[lane] += term(a[lane], b[lane]));
    }
    sums.into_iter().chain(a_last.iter().zip(b_last).map(|(&a, &b)| term(a, b))).sum()
}

pub(crate) fn slice<T: Scalar>(vector: &DynArray<impl Storage>) -> Result<&[T]> {
    let view = vector.view().typed::<T>()?;
    let elements = std::ptr::from_ref(view.as_host()?);
    // SAFETY: the memory is `vector`'s, not the view's, and `vector` stays borrowed.
    Ok(unsafe { &*elements })
}

pub(crate) fn slice_mut<T: Scalar>(vector: &mut DynArray<impl StorageMut>) -> Result<&mut [T]> {
    let mut view = vector.view_mut().typed::<T>()?;
    let elements = std::ptr::from_mut(view.as_host_mut()?);
    // SAFETY: the memory is `vector`'s, not the view's, and `vector` stays borrowed mutably.
    Ok(unsafe { &mut *elements })
}
