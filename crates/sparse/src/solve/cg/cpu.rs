//! The solver's steps in plain Rust. Sums are taken over fixed chunks, so the number of threads changes no bit.

use std::sync::{Mutex, PoisonError};

use kernsmith_array::{DynArray, DynView, DynViewMut, Storage, StorageMut};
use kernsmith_runtime::{Complex, Device};
use rayon::prelude::*;

use super::state::{self, State, Vectors};
use crate::layout::Encoded;
use crate::matrix::scalar::with_scalar;
use crate::product::cpu::{WORTH_THREADS, multiply_slices};
use crate::{Result, Scalar};

/// Small enough that a second loop over a chunk finds it in the cache.
const CHUNK: usize = 2048;

type ChunkWork<'a, T, const N: usize> = dyn Fn(usize, [&mut [T]; N]) -> [f64; 3] + Sync + 'a;

pub(super) struct Steps<'a> {
    pub device: &'a Device,
    pub encoded: &'a Encoded,
}

impl state::Steps for Steps<'_> {
    fn magnitude(&mut self, b: &DynView) -> Result<f64> {
        with_scalar!(b.dtype(), T => self.magnitude_of::<T>(b))
    }

    fn begin(&mut self, vectors: &mut Vectors, b: &DynView, scale: f64) -> Result<[f64; 3]> {
        with_scalar!(b.dtype(), T => self.begin_with::<T>(vectors, b, scale))
    }

    fn iterate(&mut self, vectors: &mut Vectors, x: &mut DynViewMut, state: &mut State) -> Result<()> {
        with_scalar!(x.dtype(), T => self.iterate_once::<T>(vectors, x, state))
    }
}

impl Steps<'_> {
    fn magnitude_of<T: Scalar>(&self, b: &DynView) -> Result<f64> {
        let b = slice::<T>(b)?;
        let sum = |at| b[at..].iter().take(CHUNK).map(|value| value.widen().l1_norm()).sum();
        Ok(self.sum_over_chunks::<T, 0>(b.len(), [], &|at, []| [sum(at), 0.0, 0.0])[0])
    }

    fn begin_with<T: Scalar>(&self, vectors: &mut Vectors, b: &DynView, scale: f64) -> Result<[f64; 3]> {
        let (b, image, weights) =
            (slice::<T>(b)?, slice::<T>(&vectors.image)?, Weights::of(&vectors.jacobi.weights)?);
        let written = [slice_mut::<T>(&mut vectors.residual)?, slice_mut(&mut vectors.direction)?];
        Ok(self.sum_over_chunks(b.len(), written, &|at, [r, p]| {
            p.iter_mut().zip(&b[at..]).for_each(|(p, b)| *p = b.scaled(scale));
            let b_squares = dot(p, p);
            r.iter_mut().zip(&b[at..]).zip(&image[at..]).for_each(|((r, &b), &q)| *r = (b - q).scaled(scale));
            p.copy_from_slice(r);
            weights.apply(at, p);
            [dot(r, r), dot(r, p), b_squares]
        }))
    }

    fn iterate_once<T: Scalar>(
        &self,
        vectors: &mut Vectors,
        x: &mut DynViewMut,
        state: &mut State,
    ) -> Result<()> {
        let (r, p) = (slice_mut::<T>(&mut vectors.residual)?, slice_mut::<T>(&mut vectors.direction)?);
        let (q, best) = (slice_mut::<T>(&mut vectors.image)?, slice_mut::<T>(&mut vectors.best)?);
        let (x, weights, rows) = (slice_mut::<T>(x)?, Weights::of(&vectors.jacobi.weights)?, r.len());
        // SAFETY: the matrix is square, and the workspace has its size.
        unsafe { multiply_slices(self.device, self.encoded, T::narrow(Complex::ONE), p, T::zeroed(), q) };
        let curvature = |at: usize| dot(&p[at..rows.min(at + CHUNK)], &q[at..rows.min(at + CHUNK)]);
        state.choose_step(self.sum_over_chunks::<T, 0>(rows, [], &|at, []| [curvature(at), 0.0, 0.0])[0]);
        if state.moving == 0 {
            return Ok(());
        }
        let step = state.step;
        // The image is not needed again, so with weights it takes the preconditioned residual.
        let [residual, rho, _] = self.sum_over_chunks(rows, [&mut *r, &mut *q], &|at, [r, q]| {
            r.iter_mut().zip(&*q).for_each(|(r, q)| *r = *r - q.scaled(step));
            let squares = dot(r, r);
            if let Weights::None = weights {
                return [squares, squares, 0.0];
            }
            q.copy_from_slice(r);
            weights.apply(at, q);
            [squares, dot(r, q), 0.0]
        });
        state.assess(residual, rho);
        if state.moving == 0 {
            return Ok(());
        }
        let preconditioned = if let Weights::None = weights { &*r } else { &*q };
        let (keep, unscale, saving) = (state.keep, state.scale.recip(), state.saving != 0);
        self.sum_over_chunks(rows, [x, p, best], &|at, [x, p, best]| {
            if saving {
                best.copy_from_slice(x);
            }
            for ((x, p), &z) in x.iter_mut().zip(p).zip(&preconditioned[at..]) {
                *x += p.scaled(step).scaled(unscale);
                *p = z + p.scaled(keep);
            }
            [0.0; 3]
        });
        Ok(())
    }

    /// Calls `work` with the start of each chunk and that chunk of each written vector, and adds up its results.
    fn sum_over_chunks<T: Scalar, const N: usize>(
        &self,
        rows: usize,
        written: [&mut [T]; N],
        work: &ChunkWork<T, N>,
    ) -> [f64; 3] {
        let mut chunks = written.map(|vector| vector.chunks_mut(CHUNK));
        // Each lock is taken once. They let `sum_in_order` be compiled once, not for each type and count of vectors.
        let next =
            |_| Mutex::new(chunks.each_mut().map(|it| it.next().expect("the vectors are equally long")));
        let tasks: Vec<_> = (0..rows.div_ceil(CHUNK)).map(next).collect();
        let threaded = 3 * rows * size_of::<T>() >= WORTH_THREADS && self.device.info().multiprocessors > 1;
        sum_in_order(threaded.then_some(self.device), tasks.len(), &|task| {
            let mut chunks = tasks[task].lock().unwrap_or_else(PoisonError::into_inner);
            work(task * CHUNK, chunks.each_mut().map(|chunk| &mut **chunk))
        })
    }
}

fn sum_in_order(pool: Option<&Device>, tasks: usize, work: &(dyn Fn(usize) -> [f64; 3] + Sync)) -> [f64; 3] {
    let sums: Vec<_> = match pool {
        Some(device) => device.install(|| (0..tasks).into_par_iter().map(work).collect()),
        None => (0..tasks).map(work).collect(),
    };
    std::array::from_fn(|which| sums.iter().map(|sums| sums[which]).sum())
}

fn dot<T: Scalar>(a: &[T], b: &[T]) -> f64 {
    let ((a_groups, a_last), (b_groups, b_last)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_groups.iter().zip(b_groups) {
        (0..8).for_each(|lane| sums[lane] += a[lane].real_dot(b[lane]));
    }
    sums.into_iter().chain(a_last.iter().zip(b_last).map(|(a, &b)| a.real_dot(b))).sum()
}

#[derive(Clone, Copy)]
enum Weights<'a> {
    None,
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl<'a> Weights<'a> {
    fn of(weights: &'a Option<DynArray>) -> Result<Self> {
        Ok(match weights {
            None => Self::None,
            Some(weights) if weights.dtype().size() == size_of::<f32>() => Self::Single(slice(weights)?),
            Some(weights) => Self::Double(slice(weights)?),
        })
    }

    /// Multiplies the chunk that starts at row `at`.
    fn apply<T: Scalar>(self, at: usize, chunk: &mut [T]) {
        match self {
            Self::None => {}
            Self::Single(all) => chunk.iter_mut().zip(&all[at..]).for_each(|(z, &w)| *z = z.scaled(w.into())),
            Self::Double(all) => chunk.iter_mut().zip(&all[at..]).for_each(|(z, &w)| *z = z.scaled(w)),
        }
    }
}

fn slice<T: Scalar>(vector: &DynArray<impl Storage>) -> Result<&[T]> {
    let view = vector.view().typed::<T>()?;
    let elements = std::ptr::from_ref(view.as_host()?);
    // SAFETY: the memory is `vector`'s, not the view's, and `vector` stays borrowed.
    Ok(unsafe { &*elements })
}

fn slice_mut<T: Scalar>(vector: &mut DynArray<impl StorageMut>) -> Result<&mut [T]> {
    let mut view = vector.view_mut().typed::<T>()?;
    let elements = std::ptr::from_mut(view.as_host_mut()?);
    // SAFETY: the memory is `vector`'s, not the view's, and `vector` stays borrowed mutably.
    Ok(unsafe { &mut *elements })
}
