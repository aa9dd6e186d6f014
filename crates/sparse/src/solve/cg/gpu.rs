//! The solver's steps as CUDA kernels, queued in batches with no wait between iterations.

use kernsmith_array::{DynView, DynViewMut};
use kernsmith_runtime::{Arg, Buffer, Complex, DType, Elements, Grid, Kernel, Source};
use serde_json::json;

use super::state::{self, State, Vectors};
use crate::product::gpu::{Product, render};
use crate::solve::precondition::Jacobi;
use crate::{Plan, Result};

const THREADS: usize = 256;
const ITEMS: usize = 4;
const SUMMING_THREADS: u32 = 1024;
/// The most sums that one kernel leaves.
const SUMS: usize = 3;
/// The most iterations between two looks at the state. Those after the last useful one cost only their products.
const BATCH: u64 = 8;

fn source(dtype: DType) -> Result<Source> {
    let context = json!({"threads": THREADS, "items": ITEMS, "summing_threads": SUMMING_THREADS});
    render("conjugate_gradients.cu.j2", include_str!("steps.cu.j2"), dtype, context)
}

/// The kernels and the small buffers of a workspace.
pub(super) struct Resources {
    total: Kernel,
    measure: Kernel,
    begin: Kernel,
    choose_step: Kernel,
    update_residual: Kernel,
    assess: Kernel,
    advance: Kernel,
    /// Each block's share of a sum.
    shares: Buffer,
    totals: Buffer,
    state: Buffer,
}

impl Resources {
    pub fn new(plan: &Plan) -> Result<Self> {
        let device = plan.device();
        let module = device.compile(source(plan.dtype())?)?;
        Ok(Self {
            total: module.kernel("total")?,
            measure: module.kernel("measure")?,
            begin: module.kernel("begin")?,
            choose_step: module.kernel("choose_step")?,
            update_residual: module.kernel("update_residual")?,
            assess: module.kernel("assess")?,
            advance: module.kernel("advance")?,
            shares: Buffer::zeros(device, 0)?,
            totals: Buffer::zeros(device, SUMS * size_of::<f64>())?,
            state: Buffer::zeros(device, size_of::<State>())?,
        })
    }
}

pub(super) struct Steps<'a> {
    product: &'a Product,
    resources: &'a mut Resources,
    rows: u32,
    grid: Grid,
}

impl<'a> Steps<'a> {
    pub fn new(plan: &Plan, product: &'a Product, resources: &'a mut Resources) -> Result<Self> {
        let rows = plan.shape()[0];
        let blocks = rows.div_ceil(THREADS * ITEMS);
        let needed = product.dots().max(SUMS * blocks) * size_of::<f64>();
        if resources.shares.len() < needed {
            resources.shares = Buffer::zeros(plan.device(), needed)?;
        }
        Ok(Self { product, resources, rows: rows as u32, grid: Grid::new(blocks as u32, THREADS as u32) })
    }

    /// Adds up the first `N` sums that the last kernel left, and waits for them.
    fn totals<const N: usize>(&mut self) -> Result<[f64; N]> {
        let Resources { total, shares, totals, .. } = self.resources;
        // SAFETY: there is room for `SUMS` totals, and for as many shares from each block.
        unsafe {
            total.launch(
                summing(N, self.grid.blocks.x),
                (doubles(shares), self.grid.blocks.x, doubles(totals)),
            )
        }?;
        let mut sums = [0.0; N];
        totals.read(0, &mut sums)?;
        Ok(sums)
    }
}

/// A block for each of `sums` sums of `shares` numbers.
fn summing(sums: usize, shares: u32) -> Grid {
    Grid::new(sums as u32, (shares / 4).next_power_of_two().clamp(32, SUMMING_THREADS))
}

/// The iterations to queue next: fewer than a batch if the last one's rate would reach the goal sooner.
fn batch(state: &State) -> u64 {
    let needed = (state.goal / state.residual).ln() / state.keep.ln();
    let wanted = if needed > 0.0 { BATCH.min(needed.ceil() as u64) } else { BATCH };
    wanted.min(state.limit - state.iterations)
}

fn doubles(buffer: &mut Buffer) -> Arg<'_> {
    Arg::elements_mut(buffer, Elements::new(DType::F64, 0))
}

fn weights(jacobi: &Jacobi) -> Arg<'_> {
    jacobi.weights.as_ref().map_or(Arg::null(), Arg::from)
}

impl state::Steps for Steps<'_> {
    fn magnitude(&mut self, b: &DynView) -> Result<f64> {
        let Resources { measure, shares, .. } = self.resources;
        // SAFETY: b has `rows` elements, and each block has a share.
        unsafe { measure.launch(self.grid, (b, self.rows, doubles(shares))) }?;
        self.totals().map(|[sum]| sum)
    }

    fn begin(&mut self, vectors: &mut Vectors, b: &DynView, scale: f64) -> Result<[f64; 3]> {
        let Resources { begin, shares, .. } = self.resources;
        let Vectors { residual, direction, image, jacobi, .. } = vectors;
        let args = (b, &*image, weights(jacobi), residual, direction, self.rows, scale, doubles(shares));
        // SAFETY: every vector has `rows` elements, and each block has three shares.
        unsafe { begin.launch(self.grid, args) }?;
        self.totals()
    }

    fn iterate(&mut self, vectors: &mut Vectors, x: &mut DynViewMut, on_host: &mut State) -> Result<()> {
        let Resources { choose_step, update_residual, assess, advance, shares, state, .. } = self.resources;
        let Vectors { residual, direction, image, best, jacobi } = vectors;
        let (rows, grid, dots) = (self.rows, self.grid, self.product.dots() as u32);
        state.write(0, bytemuck::bytes_of(on_host))?;
        for _ in 0..batch(on_host) {
            // SAFETY: the matrix is square, the vectors are separate and have `rows` elements, and `new` made room
            // for the shares of every kernel.
            unsafe {
                self.product.launch(
                    Complex::ONE,
                    &direction.view(),
                    Complex::ZERO,
                    &mut image.view_mut(),
                    Some(shares),
                )?;
                choose_step.launch(summing(1, dots), (doubles(shares), dots, &mut *state))?;
                let args = (&*image, weights(jacobi), &mut *residual, rows, &*state, doubles(shares));
                update_residual.launch(grid, args)?;
                assess.launch(summing(1, grid.blocks.x), (doubles(shares), grid.blocks.x, &mut *state))?;
                let args = (&*residual, weights(jacobi), &mut *direction, &mut *x, &mut *best, rows, &*state);
                advance.launch(grid, args)?;
            }
        }
        Ok(state.read(0, bytemuck::bytes_of_mut(on_host))?)
    }
}
