//! The vector operations as CUDA kernels, which are queued with no wait.

use kernsmith_array::DynArray;
use kernsmith_runtime::{Arg, Buffer, Complex, DType, Device, Elements, Grid, Kernel};
use serde_json::json;

use super::backend::{Advance, Backend, Basis, Scalars, Update};
use super::state::{Check, Factor, State, Sum};
use crate::product::Stored;
use crate::product::gpu::render;
use crate::{Plan, Result};

const THREADS: usize = 256;
const ITEMS: usize = 4;
const SUMMING_THREADS: u32 = 1024;

pub(super) struct Kernels {
    total: Kernel,
    add_magnitudes: Kernel,
    add_real_dots: Kernel,
    update: Kernel,
    advance: Kernel,
    weigh: Kernel,
    project: Kernel,
    subtract: Kernel,
    rows: u32,
    grid: Grid,
    /// Each block's share of each part of a sum.
    shares: Buffer,
    /// The state, and then the sums.
    scalars: Buffer,
}

impl Kernels {
    pub fn new(device: &Device, dtype: DType, rows: usize) -> Result<Self> {
        let context = json!({"threads": THREADS, "items": ITEMS, "summing_threads": SUMMING_THREADS});
        let module =
            device.compile(render("vectors.cu.j2", include_str!("kernels.cu.j2"), dtype, context)?)?;
        let mut kernels = Self {
            total: module.kernel("total")?,
            add_magnitudes: module.kernel("add_magnitudes")?,
            add_real_dots: module.kernel("add_real_dots")?,
            update: module.kernel("update")?,
            advance: module.kernel("advance")?,
            weigh: module.kernel("weigh")?,
            project: module.kernel("project")?,
            subtract: module.kernel("subtract")?,
            rows: rows as u32,
            grid: Grid::new(rows.div_ceil(THREADS * ITEMS) as u32, THREADS as u32),
            shares: Buffer::zeros(device, 0)?,
            scalars: Buffer::zeros(device, 0)?,
        };
        kernels.reserve_sums(2)?;
        Ok(kernels)
    }

    fn reserve_sums(&mut self, sums: usize) -> Result<()> {
        self.reserve_shares(2 * sums * self.grid.blocks.x as usize)
    }

    fn reserve_shares(&mut self, shares: usize) -> Result<()> {
        if self.shares.len() < shares * size_of::<f64>() {
            self.shares = Buffer::zeros(self.shares.device(), shares * size_of::<f64>())?;
        }
        Ok(())
    }

    /// Adds up the `shares` of each sum that the last kernel left: `real` real ones, and then `complex` others.
    fn total(&mut self, shares: u32, [real, complex]: [u32; 2], first: Sum, check: Check) -> Result<()> {
        let end = size_of::<State>() + (first.0 + real + complex) as usize * size_of::<Complex<f64>>();
        assert!(end <= self.scalars.len(), "the sums were reserved");
        let grid = Grid::new(real + complex, (shares / 4).next_power_of_two().clamp(32, SUMMING_THREADS));
        let args = (doubles(&mut self.shares), shares, real, first.0, check as u32, &mut self.scalars);
        // SAFETY: the last kernel wrote the shares, and there is room for the sums.
        Ok(unsafe { self.total.launch(grid, args) }?)
    }
}

fn doubles(buffer: &mut Buffer) -> Arg<'_> {
    Arg::elements_mut(buffer, Elements::new(DType::F64, 0))
}

fn optional(vector: Option<&DynArray>) -> Arg<'_> {
    vector.map_or(Arg::null(), Arg::from)
}

/// A term that is absent has a factor of 0 and a null vector.
fn parts(term: &Option<(Factor, DynArray)>) -> (Factor, Arg<'_>) {
    term.as_ref().map_or((0.0.into(), Arg::null()), |(factor, vector)| (*factor, vector.into()))
}

impl Backend for Kernels {
    fn send(&mut self, scalars: &Scalars) -> Result<()> {
        let bytes = [bytemuck::bytes_of(&scalars.state), bytemuck::cast_slice(&scalars.sums)].concat();
        if self.scalars.len() < bytes.len() {
            // The kernels take it as a `State*`, so a launch expects whole ones.
            self.scalars =
                Buffer::zeros(self.scalars.device(), bytes.len().next_multiple_of(size_of::<State>()))?;
        }
        Ok(self.scalars.write(0, &bytes)?)
    }

    fn fetch(&mut self, scalars: &mut Scalars) -> Result<()> {
        let bytes = self.scalars.to_vec::<u8>()?;
        let (state, sums) = bytes.split_at(size_of::<State>());
        scalars.state = bytemuck::pod_read_unaligned(state);
        let known = bytemuck::cast_slice_mut(&mut scalars.sums);
        known.copy_from_slice(&sums[..known.len()]);
        Ok(())
    }

    fn product(
        &mut self,
        plan: &Plan,
        x: &DynArray,
        y: &mut DynArray,
        into: Sum,
        check: Check,
    ) -> Result<bool> {
        let Stored::Gpu(product) = &plan.stored else { return Ok(false) };
        self.reserve_shares(product.dots())?;
        // SAFETY: the matrix is square and of the vectors' size, and there is room for its shares.
        unsafe {
            product.launch(Complex::ONE, &x.view(), Complex::ZERO, &mut y.view_mut(), Some(&mut self.shares))
        }?;
        self.total(product.dots() as u32, [1, 0], into, check).map(|()| true)
    }

    fn real_dot(
        &mut self,
        _: &mut Scalars,
        x: &DynArray,
        y: &DynArray,
        into: Sum,
        check: Check,
    ) -> Result<()> {
        // SAFETY: the vectors have `rows` elements, and each block has a share.
        unsafe { self.add_real_dots.launch(self.grid, (x, y, self.rows, doubles(&mut self.shares))) }?;
        self.total(self.grid.blocks.x, [1, 0], into, check)
    }

    fn add_magnitudes(&mut self, _: &mut Scalars, vector: &DynArray, into: Sum) -> Result<()> {
        // SAFETY: the vector has `rows` elements, and each block has a share.
        unsafe { self.add_magnitudes.launch(self.grid, (vector, self.rows, doubles(&mut self.shares))) }?;
        self.total(self.grid.blocks.x, [1, 0], into, Check::Nothing)
    }

    fn update(&mut self, _: &mut Scalars, update: Update) -> Result<()> {
        let writes = update.writes();
        let Update { mut y, keep, terms, sums, other, weights } = update;
        let [(a, u), (b, v)] = terms.each_ref().map(parts);
        let args = vec![
            (&mut y).into(),
            u32::from(!keep.is(0.0)).into(),
            u32::from(writes).into(),
            Arg::by_value(&keep),
            Arg::by_value(&a),
            u,
            Arg::by_value(&b),
            v,
            optional(other.as_ref()),
            optional(weights),
            self.rows.into(),
            (sums.map_or(Check::Nothing, |it| it.1) as u32).into(),
            (&self.scalars).into(),
            if sums.is_some() { doubles(&mut self.shares) } else { Arg::null() },
        ];
        // SAFETY: the vectors have `rows` elements, and each block has the shares of two sums.
        unsafe { self.update.launch(self.grid, args) }?;
        let Some((into, check)) = sums else { return Ok(()) };
        let counts = [1 + u32::from(weights.is_some()), other.is_some().into()];
        self.total(self.grid.blocks.x, counts, into, check)
    }

    fn advance(&mut self, _: &Scalars, advance: Advance) -> Result<()> {
        let Advance { mut x, mut best, first: (a, mut u), second, turning, weights } = advance;
        let (b, v) = parts(&second);
        let args = vec![
            (&mut x).into(),
            (&mut best).into(),
            Arg::by_value(&a),
            (&mut u).into(),
            Arg::by_value(&b),
            v,
            u32::from(turning).into(),
            optional(weights),
            self.rows.into(),
            (&self.scalars).into(),
        ];
        // SAFETY: the vectors have `rows` elements.
        Ok(unsafe { self.advance.launch(self.grid, args) }?)
    }

    fn weigh(&mut self, weights: &DynArray, x: &DynArray, y: &mut DynArray) -> Result<()> {
        let [reals, scalars] = [false, true]
            .map(|complex| optional((weights.dtype().is_complex() == complex).then_some(weights)));
        // SAFETY: the vectors have `rows` elements.
        Ok(unsafe { self.weigh.launch(self.grid, (reals, scalars, x, y, self.rows)) }?)
    }

    fn project(&mut self, _: &mut Scalars, basis: &Basis, y: &DynArray, first: Sum) -> Result<()> {
        self.reserve_sums(basis.count.next_power_of_two())?;
        let count = basis.count as u32;
        let args = (&basis.vectors, basis.stride, count, y, self.rows, doubles(&mut self.shares));
        // SAFETY: the basis holds `count` vectors, and each block has the shares of a sum for each.
        unsafe { self.project.launch(self.grid, args) }?;
        self.total(self.grid.blocks.x, [0, count], first, Check::Nothing)
    }

    fn subtract(&mut self, _: &mut Scalars, basis: &Basis, y: &mut DynArray, first: Sum) -> Result<()> {
        let (count, shares) = (basis.count as u32, doubles(&mut self.shares));
        let args = (&basis.vectors, basis.stride, count, first.0, y, self.rows, &self.scalars, shares);
        // SAFETY: the basis holds `count` vectors, there is a sum for each, and each block has a share.
        unsafe { self.subtract.launch(self.grid, args) }?;
        self.total(self.grid.blocks.x, [1, 0], Sum(first.0 + count), Check::Nothing)
    }
}
