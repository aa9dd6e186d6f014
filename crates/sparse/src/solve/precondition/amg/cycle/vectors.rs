//! The work of a cycle that is not a sparse product, as Rust loops and as CUDA kernels.

use kernsmith_array::{Array, DynView, DynViewMut};
use kernsmith_runtime::{DType, Device, Grid, Kernel};
use rayon::prelude::*;
use serde_json::json;

use crate::Result;
use crate::matrix::scalar::{is_single, with_scalar};
use crate::product::gpu::render;
use crate::solve::vectors::chunks::{slice, slice_mut};

/// The elements that are worth a task of their own.
const CHUNK: usize = 1 << 14;

/// Every vector of a call must have the same number of real parts. The CPU's loops run on the caller's pool.
pub enum Vectors {
    Cpu,
    Gpu(Box<Kernels>),
}

pub struct Kernels {
    enter: Kernel,
    leave: Kernel,
    start: Kernel,
    advance: Kernel,
    solve: Kernel,
}

impl Vectors {
    /// For a solver whose own vectors hold `dtype`.
    pub fn new(device: &Device, dtype: DType) -> Result<Self> {
        if !device.takes_cuda_path() {
            return Ok(Self::Cpu);
        }
        let module =
            device.compile(render("multigrid.cu.j2", include_str!("vectors.cu.j2"), dtype, json!({}))?)?;
        let [enter, leave, start, advance, solve] =
            ["enter", "leave", "start", "advance", "solve"].map(|name| module.kernel(name));
        Ok(Self::Gpu(Box::new(Kernels {
            enter: enter?,
            leave: leave?,
            start: start?,
            advance: advance?,
            solve: solve?,
        })))
    }

    /// `b = x = weights r`.
    pub fn enter(
        &self,
        r: &DynView,
        weights: &Array<f32>,
        b: &mut Array<f32>,
        x: &mut Array<f32>,
    ) -> Result<()> {
        if let Self::Gpu(kernels) = self {
            // SAFETY: the vectors have as many real parts as `b`.
            return Ok(unsafe {
                kernels.enter.launch(Grid::covering(b.len()), (r, weights, b.len(), b, x))
            }?);
        }
        let (weights, is_single) = (weights.as_host()?, is_single(r.dtype()));
        let bytes: &[u8] = with_scalar!(r.dtype(), T => bytemuck::cast_slice(slice::<T>(r)?));
        in_chunks(b.as_host_mut()?, x.as_host_mut()?, &|at, b, x| {
            let targets = b.iter_mut().zip(&weights[at..]);
            match is_single {
                true => targets
                    .zip(&bytemuck::cast_slice::<_, f32>(bytes)[at..])
                    .for_each(|((b, w), r)| *b = w * r),
                false => targets
                    .zip(&bytemuck::cast_slice::<_, f64>(bytes)[at..])
                    .for_each(|((b, w), r)| *b = w * *r as f32),
            }
            x.copy_from_slice(b);
        });
        Ok(())
    }

    /// `z = unit (x + step)`.
    pub fn leave(&self, x: &Array<f32>, step: &Array<f32>, unit: f64, z: &mut DynViewMut) -> Result<()> {
        if let Self::Gpu(kernels) = self {
            // SAFETY: the vectors have as many real parts as `x`.
            return Ok(unsafe {
                kernels.leave.launch(Grid::covering(x.len()), (x, step, unit, x.len(), z))
            }?);
        }
        let (x, step, dtype) = (x.as_host()?, step.as_host()?, z.dtype());
        let bytes: &mut [u8] = with_scalar!(dtype, T => bytemuck::cast_slice_mut(slice_mut::<T>(z)?));
        bytes.par_chunks_mut(CHUNK * dtype.align()).enumerate().for_each(|(index, z)| {
            let sums = x[index * CHUNK..]
                .iter()
                .zip(&step[index * CHUNK..])
                .map(|(x, step)| unit * f64::from(x + step));
            match is_single(dtype) {
                true => bytemuck::cast_slice_mut::<_, f32>(z)
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(z, sum)| *z = sum as f32),
                false => {
                    bytemuck::cast_slice_mut::<_, f64>(z).iter_mut().zip(sums).for_each(|(z, sum)| *z = sum)
                }
            }
        });
        Ok(())
    }

    /// `x = b`.
    pub fn start(&self, b: &Array<f32>, x: &mut Array<f32>) -> Result<()> {
        match self {
            // SAFETY: the vectors are equally long.
            Self::Gpu(kernels) => unsafe { kernels.start.launch(Grid::covering(b.len()), (b, b.len(), x)) }?,
            Self::Cpu => x.as_host_mut()?.copy_from_slice(b.as_host()?),
        }
        Ok(())
    }

    /// `x += step`, and then `step = b`.
    pub fn advance(&self, b: &Array<f32>, x: &mut Array<f32>, step: &mut Array<f32>) -> Result<()> {
        if let Self::Gpu(kernels) = self {
            // SAFETY: the vectors are equally long.
            return Ok(unsafe { kernels.advance.launch(Grid::covering(b.len()), (b, b.len(), x, step)) }?);
        }
        let b = b.as_host()?;
        in_chunks(x.as_host_mut()?, step.as_host_mut()?, &|at, x, step| {
            x.iter_mut().zip(&*step).for_each(|(x, step)| *x += step);
            step.copy_from_slice(&b[at..][..x.len()]);
        });
        Ok(())
    }

    /// `x = inverse b`, for a square matrix that is stored row by row.
    pub fn solve(&self, inverse: &Array<f64>, b: &Array<f32>, x: &mut Array<f32>) -> Result<()> {
        if let Self::Gpu(kernels) = self {
            // SAFETY: there is a block for each row, and as many columns.
            return Ok(unsafe { kernels.solve.launch(Grid::new(b.len() as u32, 32), (inverse, b, x)) }?);
        }
        let b = b.as_host()?;
        for (x, row) in x.as_host_mut()?.iter_mut().zip(inverse.as_host()?.chunks(b.len())) {
            *x = row.iter().zip(b).map(|(a, &b)| a * f64::from(b)).sum::<f64>() as f32;
        }
        Ok(())
    }
}

type ChunkWork<'a> = dyn Fn(usize, &mut [f32], &mut [f32]) + Sync + 'a;

/// Calls `work` on matching chunks of two vectors, with the index of their first element.
fn in_chunks(first: &mut [f32], second: &mut [f32], work: &ChunkWork) {
    let chunks = first.par_chunks_mut(CHUNK).zip(second.par_chunks_mut(CHUNK));
    chunks.enumerate().for_each(|(index, (first, second))| work(index * CHUNK, first, second));
}
