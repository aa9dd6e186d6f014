//! The vector operations in plain Rust. Each reads memory once, and takes its further loops over a chunk in the cache.

use std::marker::PhantomData;

use kernsmith_array::DynArray;
use kernsmith_runtime::{Complex, DType, Device};

use super::backend::{Advance, Backend, Basis, Scalars, Update};
use super::chunks::{for_each_chunk, slice, slice_mut, sum_of};
use super::state::{Check, Factor, Sum};
use super::table::Table;
use crate::{Result, Scalar};

/// `R` is the type of `T`'s real part.
struct Loops<T, R> {
    pool: Option<Device>,
    rows: usize,
    types: PhantomData<fn(T, R)>,
}

pub(super) fn loops(table: &Table) -> Box<dyn Backend> {
    let (pool, dtype, rows) = (table.uses_threads().then(|| table.device.clone()), table.dtype, table.rows);
    match dtype {
        DType::F32 => Box::new(Loops::<f32, f32> { pool, rows, types: PhantomData }),
        DType::F64 => Box::new(Loops::<f64, f64> { pool, rows, types: PhantomData }),
        DType::C64 => Box::new(Loops::<Complex<f32>, f32> { pool, rows, types: PhantomData }),
        _ => Box::new(Loops::<Complex<f64>, f64> { pool, rows, types: PhantomData }),
    }
}

impl<T: Scalar, R: Scalar> Backend for Loops<T, R> {
    fn real_dot(
        &mut self,
        scalars: &mut Scalars,
        x: &DynArray,
        y: &DynArray,
        into: Sum,
        check: Check,
    ) -> Result<()> {
        let (x, y, sums) = (slice::<T>(x)?, slice::<T>(y)?, places(scalars, into, 1));
        for_each_chunk::<T, 0>(self.pool.as_ref(), self.rows, [], sums, &|at, [], sums| {
            sums[0].re = real_dot(&x[at.clone()], &y[at]);
        });
        let sum = sums[0].re;
        scalars.state.check(check, sum);
        Ok(())
    }

    fn add_magnitudes(&mut self, scalars: &mut Scalars, vector: &DynArray, into: Sum) -> Result<()> {
        let (vector, sums) = (slice::<T>(vector)?, places(scalars, into, 1));
        for_each_chunk::<T, 0>(self.pool.as_ref(), self.rows, [], sums, &|at, [], sums| {
            sums[0].re = sum_of(&vector[at.clone()], &vector[at], |value, _| value.widen().l1_norm());
        });
        Ok(())
    }

    fn update(&mut self, scalars: &mut Scalars, mut update: Update) -> Result<()> {
        let (into, check) = update.sums.unwrap_or((Sum::SPARE, Check::Nothing));
        if check == Check::Residual && scalars.state.moving == 0 {
            return Ok(());
        }
        let (reads, scales) = (!update.keep.is(0.0), !update.keep.is(1.0));
        let keep = T::narrow(update.keep.value(&scalars.sums));
        let terms = [term::<T>(&update.terms[0], scalars)?, term(&update.terms[1], scalars)?];
        let other = update.other.as_ref().map(slice::<T>).transpose()?;
        let weights = update.weights.map(slice::<R>).transpose()?;
        let count = update.sums.map_or(0, |_| 1 + usize::from(other.is_some() || weights.is_some()));
        let (y, sums) = (slice_mut::<T>(&mut update.y)?, places(scalars, into, count));
        for_each_chunk(self.pool.as_ref(), self.rows, [y], sums, &|at, [y], sums| {
            match terms[0] {
                None if scales => y.iter_mut().for_each(|y| *y = keep * *y),
                None => {}
                Some((a, u)) if !reads => each(y, &u[at.clone()], |_, u| a * u),
                Some((a, u)) if scales => each(y, &u[at.clone()], |y, u| keep * y + a * u),
                Some((a, u)) => add(y, a, &u[at.clone()]),
            }
            if let Some((b, v)) = terms[1] {
                add(y, b, &v[at.clone()]);
            }
            if count > 0 {
                sums[0].re = real_dot(y, y);
            }
            if let Some(other) = other {
                sums[1] = dot(y, &other[at]);
            } else if let Some(weights) = weights {
                sums[1].re = sum_of(y, &weights[at], |y, weight| weight.widen().re * y.real_dot(y));
            }
        });
        scalars.state.check(check, scalars.sums[into.0 as usize].re);
        Ok(())
    }

    fn advance(&mut self, scalars: &Scalars, advance: Advance) -> Result<()> {
        let Advance { mut x, mut best, first: (a, mut u), second, turning, weights } = advance;
        if scalars.state.moving == 0 {
            return Ok(());
        }
        let (unscale, saving) = (scalars.state.scale.recip(), scalars.state.saving != 0);
        let (a, second) = (T::narrow(a.value(&scalars.sums)), term::<T>(&second, scalars)?);
        let weights = weights.map(slice::<R>).transpose()?;
        let written = [slice_mut::<T>(&mut x)?, slice_mut(&mut best)?, slice_mut(&mut u)?];
        for_each_chunk(self.pool.as_ref(), self.rows, written, &mut [], &|at, [x, best, u], _| {
            if saving {
                best.copy_from_slice(x);
            }
            let Some((b, v)) = second else { return each(x, u, |x, u| x + (a * u).scaled(unscale)) };
            let elements = x.iter_mut().zip(u).zip(&v[at.clone()]);
            if !turning {
                return elements.for_each(|((x, u), &v)| *x += (a * *u + b * v).scaled(unscale));
            }
            // Conjugate gradients, which alone turn, have real factors.
            let (step, keep) = (a.widen().re, b.widen().re);
            let turn = |x: &mut T, u: &mut T, v: T| {
                *x += u.scaled(step).scaled(unscale);
                *u = v + u.scaled(keep);
            };
            match weights {
                None => elements.for_each(|((x, u), &v)| turn(x, u, v)),
                Some(all) => {
                    elements.zip(&all[at]).for_each(|(((x, u), v), w)| turn(x, u, v.scaled(w.widen().re)))
                }
            }
        });
        Ok(())
    }

    fn weigh(&mut self, weights: &DynArray, x: &DynArray, y: &mut DynArray) -> Result<()> {
        let (x, y, pool) = (slice::<T>(x)?, slice_mut::<T>(y)?, self.pool.as_ref());
        if weights.dtype().is_complex() {
            let weights = slice::<T>(weights)?;
            for_each_chunk(pool, self.rows, [y], &mut [], &|at, [y], _| {
                y.iter_mut().zip(&x[at.clone()]).zip(&weights[at]).for_each(|((y, &x), &w)| *y = w * x);
            });
        } else {
            let weights = slice::<R>(weights)?;
            for_each_chunk(pool, self.rows, [y], &mut [], &|at, [y], _| {
                y.iter_mut()
                    .zip(&x[at.clone()])
                    .zip(&weights[at])
                    .for_each(|((y, x), w)| *y = x.scaled(w.widen().re));
            });
        }
        Ok(())
    }

    fn project(&mut self, scalars: &mut Scalars, basis: &Basis, y: &DynArray, first: Sum) -> Result<()> {
        let (vectors, y, sums) =
            (slice::<T>(&basis.vectors)?, slice::<T>(y)?, places(scalars, first, basis.count));
        for_each_chunk::<T, 0>(self.pool.as_ref(), self.rows, [], sums, &|at, [], sums| {
            for (sum, vector) in sums.iter_mut().zip(vectors.chunks(basis.stride)) {
                *sum = dot(&vector[at.clone()], &y[at.clone()]);
            }
        });
        Ok(())
    }

    fn subtract(&mut self, scalars: &mut Scalars, basis: &Basis, y: &mut DynArray, first: Sum) -> Result<()> {
        let (vectors, y) = (slice::<T>(&basis.vectors)?, slice_mut::<T>(y)?);
        let (factors, sums) = places(scalars, first, basis.count + 1).split_at_mut(basis.count);
        for_each_chunk(self.pool.as_ref(), self.rows, [y], sums, &|at, [y], sums| {
            for (factor, vector) in factors.iter().zip(vectors.chunks(basis.stride)) {
                add(y, T::narrow(-factor), &vector[at.clone()]);
            }
            sums[0].re = real_dot(y, y);
        });
        Ok(())
    }
}

fn places(scalars: &mut Scalars, first: Sum, count: usize) -> &mut [Complex<f64>] {
    &mut scalars.sums[first.0 as usize..][..count]
}

fn term<'a, T: Scalar>(
    term: &'a Option<(Factor, DynArray)>,
    scalars: &Scalars,
) -> Result<Option<(T, &'a [T])>> {
    term.as_ref()
        .map(|(factor, vector)| Ok((T::narrow(factor.value(&scalars.sums)), slice(vector)?)))
        .transpose()
}

#[inline(always)]
fn each<T: Scalar>(y: &mut [T], u: &[T], new: impl Fn(T, T) -> T) {
    y.iter_mut().zip(u).for_each(|(y, &u)| *y = new(*y, u));
}

fn add<T: Scalar>(y: &mut [T], factor: T, u: &[T]) {
    match factor.widen() {
        Complex { re, im: 0.0 } => each(y, u, |y, u| y + u.scaled(re)),
        _ => each(y, u, |y, u| y + factor * u),
    }
}

fn real_dot<T: Scalar>(a: &[T], b: &[T]) -> f64 {
    sum_of(a, b, T::real_dot)
}

/// `a* b`.
fn dot<T: Scalar>(a: &[T], b: &[T]) -> Complex<f64> {
    let im = if T::DTYPE.is_complex() { sum_of(a, b, |a, b| (a.widen().conj() * b.widen()).im) } else { 0.0 };
    Complex::new(real_dot(a, b), im)
}
