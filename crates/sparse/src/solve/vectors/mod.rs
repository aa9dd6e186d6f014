//! The vectors and sums of a solve, and the fused operations on them that the methods are written in.
//!
//! On a GPU every operation is only queued. The host sees the sums, and waits, when it calls [`Space::fetch`].

mod backend;
pub(crate) mod chunks;
mod cpu;
mod gpu;
pub(super) mod state;
mod table;

use bytemuck::Zeroable;
use kernsmith_array::DynArray;
use kernsmith_runtime::{Complex, DType, Device};

use self::backend::{Advance, Backend, Basis, Scalars, Update};
pub(super) use self::state::{Check, Factor, State, Sum, divide};
use self::table::Table;
pub(super) use self::table::Vector;
use crate::{Plan, Result};

/// A factor and the vector that it multiplies.
pub(super) type Term = (Factor, Vector);

/// What an update sums over its result `y`: `y* y` in one place, and perhaps more in the next.
#[derive(Clone, Copy)]
pub(super) struct Sums<'a> {
    into: Sum,
    check: Check,
    other: Option<Vector>,
    weights: Option<&'a DynArray>,
}

impl<'a> Sums<'a> {
    pub fn squares(into: Sum) -> Self {
        Self { into, check: Check::Nothing, other: None, weights: None }
    }

    /// `y` is the residual that the next advance of x will give.
    pub fn residual(into: Sum) -> Self {
        Self { check: Check::Residual, ..Self::squares(into) }
    }

    /// Also `y* other`.
    pub fn and_dot(self, other: Vector) -> Self {
        Self { other: Some(other), ..self }
    }

    /// Also `y* weights y`, if there are any. They are real.
    pub fn and_weighted(self, weights: Option<&'a DynArray>) -> Self {
        Self { weights, ..self }
    }
}

pub(super) struct Space {
    pub table: Table,
    scalars: Scalars,
    backend: Box<dyn Backend>,
}

impl Space {
    /// The sums that every method but GMRES has room in.
    const OWN_SUMS: usize = 8;

    pub fn new(device: &Device, dtype: DType, rows: usize) -> Result<Self> {
        let table = Table::new(device, dtype, rows);
        // The matrix's offsets, b, x, the workspace, and the weights while they are made.
        table.check_memory(10)?;
        let backend: Box<dyn Backend> = match device.takes_cuda_path() {
            true => Box::new(gpu::Kernels::new(device, dtype, rows)?),
            false => cpu::loops(&table),
        };
        let mut space =
            Self { table, scalars: Scalars { state: State::zeroed(), sums: vec![Complex::ONE] }, backend };
        space.reserve_sums(Self::OWN_SUMS)?;
        Ok(space)
    }

    pub fn suits(&self, device: &Device, dtype: DType, rows: usize) -> bool {
        let own = &self.table;
        (own.rows, own.dtype, own.device.id(), own.device.takes_cuda_path())
            == (rows, dtype, device.id(), device.takes_cuda_path())
    }

    /// Makes room for a method's first `count` sums.
    pub fn reserve_sums(&mut self, count: usize) -> Result<()> {
        let len = Sum::own(count).0 as usize;
        if self.scalars.sums.len() >= len {
            return Ok(());
        }
        self.scalars.sums.resize(len, Complex::ZERO);
        self.backend.send(&self.scalars)
    }

    pub fn start(&mut self, state: State) -> Result<()> {
        self.scalars.state = state;
        self.backend.send(&self.scalars)
    }

    /// Waits for what was queued, and brings [`state`](Self::state) and [`sum`](Self::sum) up to date.
    pub fn fetch(&mut self) -> Result<()> {
        self.backend.fetch(&mut self.scalars)
    }

    pub fn state(&self) -> &State {
        &self.scalars.state
    }

    pub fn sum(&self, sum: Sum) -> Complex<f64> {
        self.scalars.sums[sum.0 as usize]
    }

    /// Replaces the sums from `first` on. Nothing may have been summed since the last fetch.
    pub fn set_sums(&mut self, first: Sum, values: &[Complex<f64>]) -> Result<()> {
        self.scalars.sums[first.0 as usize..][..values.len()].copy_from_slice(values);
        self.backend.send(&self.scalars)
    }

    pub fn clear(&mut self, y: Vector) -> Result<()> {
        Ok(self.table.get(y, [])?.0.fill_zero()?)
    }

    pub fn copy(&mut self, x: Vector, y: Vector) -> Result<()> {
        self.apply(x, y, |x, y| Ok(y.copy_from(x)?))
    }

    /// Calls `operation` with `x` to read and `y` to write.
    pub fn apply<T>(
        &mut self,
        x: Vector,
        y: Vector,
        operation: impl FnOnce(&DynArray, &mut DynArray) -> Result<T>,
    ) -> Result<T> {
        let (x, mut y) = self.apart(x, y)?;
        operation(&x, &mut y)
    }

    /// `y = A x` with the real part of `x* y`, if the plan's product can give both. Says whether it did.
    pub fn product(&mut self, plan: &Plan, x: Vector, y: Vector, into: Sum, check: Check) -> Result<bool> {
        let (x, mut y) = self.apart(x, y)?;
        self.backend.product(plan, &x, &mut y, into, check)
    }

    /// The real part of `x* y`.
    pub fn real_dot(&mut self, x: Vector, y: Vector, into: Sum, check: Check) -> Result<()> {
        let (x, y) = (self.table.handle(x)?, self.table.handle(y)?);
        self.backend.real_dot(&mut self.scalars, &x, &y, into, check)
    }

    /// The sum of the absolute values of the parts of `vector`, which does not overflow as squares would.
    pub fn add_magnitudes(&mut self, vector: Vector, into: Sum) -> Result<()> {
        self.backend.add_magnitudes(&mut self.scalars, &self.table.handle(vector)?, into)
    }

    /// `y = keep y` plus at most two terms. `y` is not read if `keep` is the number 0.
    pub fn update(
        &mut self,
        y: Vector,
        keep: impl Into<Factor>,
        terms: &[Term],
        sums: Option<Sums>,
    ) -> Result<()> {
        assert!(terms.len() <= 2);
        let [a, b] = [terms.first(), terms.get(1)];
        let (y, [u, v, other]) =
            self.table.get(y, [a.map(|it| it.1), b.map(|it| it.1), sums.and_then(|it| it.other)])?;
        let update = Update {
            y,
            keep: keep.into(),
            terms: [a.map(|it| it.0).zip(u), b.map(|it| it.0).zip(v)],
            sums: sums.map(|it| (it.into, it.check)),
            other,
            weights: sums.and_then(|it| it.weights),
        };
        self.backend.update(&mut self.scalars, update)
    }

    /// The sums of an update, over `y` as it is.
    pub fn measure(&mut self, y: Vector, sums: Sums) -> Result<()> {
        self.update(y, 1.0, &[], Some(sums))
    }

    /// Adds one or two terms to x. If the residual has just turned upward, x is first saved as the best iterate.
    pub fn advance(&mut self, first: Term, second: Option<Term>) -> Result<()> {
        self.advance_with(first, second, false, None)
    }

    /// Adds `step p` to x, and then sets `p = weights z + keep p`, in one pass.
    pub fn advance_and_turn(
        &mut self,
        (step, p): Term,
        weights: Option<&DynArray>,
        z: Vector,
        keep: Factor,
    ) -> Result<()> {
        assert_ne!(p, z);
        self.advance_with((step, p), Some((keep, z)), true, weights)
    }

    /// `y = weights x`, with weights that are real or of the vectors' type.
    pub fn weigh(&mut self, weights: &DynArray, x: Vector, y: Vector) -> Result<()> {
        let (x, mut y) = self.apart(x, y)?;
        self.backend.weigh(weights, &x, &mut y)
    }

    /// `v* y` for each of the first `count` vectors of the basis, from the sum `first` on.
    pub fn project(&mut self, count: usize, y: Vector, first: Sum) -> Result<()> {
        let basis = self.basis(count, y, first)?;
        self.backend.project(&mut self.scalars, &basis, &self.table.handle(y)?, first)
    }

    /// Subtracts from `y` each of those vectors times its sum, and leaves `y* y` in the sum after them.
    pub fn subtract(&mut self, count: usize, y: Vector, first: Sum) -> Result<()> {
        let basis = self.basis(count, y, first)?;
        self.backend.subtract(&mut self.scalars, &basis, &mut self.table.get(y, [])?.0, first)
    }

    fn basis(&self, count: usize, apart: Vector, first: Sum) -> Result<Basis> {
        assert!(count > 0 && first.0 as usize + count < self.scalars.sums.len());
        Ok(Basis { vectors: self.table.basis(count, apart)?, stride: self.table.stride(), count })
    }

    fn apart(&mut self, x: Vector, y: Vector) -> Result<(DynArray, DynArray)> {
        let (y, [x]) = self.table.get(y, [Some(x)])?;
        Ok((x.expect("it was asked for"), y))
    }

    fn advance_with(
        &mut self,
        (a, u): Term,
        second: Option<Term>,
        turning: bool,
        weights: Option<&DynArray>,
    ) -> Result<()> {
        let (x, [_, v]) = self.table.get(Vector::X, [Some(u), second.map(|it| it.1)])?;
        let (best, first) = (self.table.handle(Vector::Best)?, (a, self.table.handle(u)?));
        let second = second.map(|it| it.0).zip(v);
        self.backend.advance(&self.scalars, Advance { x, best, first, second, turning, weights })
    }
}
