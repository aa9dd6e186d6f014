//! Kernels that map each element to a term and keep every running total.

use kernsmith_runtime::{CompileOptions, Result};

use super::axes::Direction;
use super::binding::{Binding, expect_shape};
use super::operand::Operand;
use super::plan::Kind;
use super::program::{Fold, Program};
use crate::{DynArray, DynViewMut};

/// An inclusive or exclusive scan along one axis.
///
/// Parameters, windows, `i` and `n` are as for a [`Reduction`](crate::Reduction) along an axis. A GPU reads the
/// input once. The order of combining is fixed by the shapes, types and strides.
///
/// ```
/// # use kernsmith_array::{Array, Scan};
/// # let device = kernsmith_runtime::Device::cpu()?;
/// let offsets = Scan::new("offsets", "T x", "int out", "x > 0", "a + b", "0")?.exclusive();
/// let x = Array::from_slice(&device, &[3.0f32, -1.0, 4.0, 1.0])?;
/// // SAFETY: the code indexes nothing.
/// let places = unsafe { offsets.call(&[(&x).into()], 0) }?;
/// assert_eq!(places.typed::<i32>()?.to_vec()?, [0, 1, 1, 2]);
/// # Ok::<(), kernsmith_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Scan(Program);

impl Scan {
    /// As [`Reduction::new`](crate::Reduction::new), but `combine` need not be commutative: `a` is the earlier.
    /// The value of `map` is converted to the result's type, and `map` may run more than once for an element.
    pub fn new(
        name: &str,
        inputs: &str,
        outputs: &str,
        map: &str,
        combine: &str,
        neutral: &str,
    ) -> Result<Self> {
        let mut program = Program::new(Kind::Scan, name, inputs, outputs, map)?;
        program.fold = Fold::new(combine, neutral);
        Ok(Self(program))
    }

    /// Leaves each element out of its own total, so that a line starts with the neutral value.
    #[must_use]
    pub fn exclusive(mut self) -> Self {
        self.0.edit().fold.exclusive = true;
        self
    }

    /// The type of `a` and `b`. See [`Reduction::accumulator`](crate::Reduction::accumulator).
    pub fn accumulator(mut self, ty: &str) -> Result<Self> {
        self.0.set_accumulator(ty).map(|()| self)
    }

    /// Source that goes before the code, such as `__device__` functions. It sees the placeholders.
    #[must_use]
    pub fn preamble(mut self, source: &str) -> Self {
        self.0.edit().preamble = source.to_owned();
        self
    }

    /// Options, defines and headers for the compiler.
    #[must_use]
    pub fn options(mut self, options: CompileOptions) -> Self {
        self.0.edit().options = options;
        self
    }

    /// Scans `axis` into a new row-major array.
    ///
    /// # Safety
    /// As for [`Reduction::call`](crate::Reduction::call).
    pub unsafe fn call(&self, inputs: &[Operand], axis: usize) -> Result<DynArray> {
        let binding = Binding::new(&self.0, inputs, None)?;
        binding.extent(axis)?;
        // SAFETY: a scan writes each of its results.
        let mut result = unsafe { self.0.allocate(&binding, &binding.shape) }?.remove(0);
        // SAFETY: the caller's duty.
        unsafe { self.0.run(&binding, inputs, &mut [result.view_mut()], Direction::Axis(axis)) }?;
        Ok(result)
    }

    /// Like [`call`](Self::call), into existing outputs. A result that is shorter along `axis` gets the first totals.
    ///
    /// # Safety
    /// As for [`call`](Self::call).
    pub unsafe fn call_into(
        &self,
        inputs: &[Operand],
        axis: usize,
        outputs: &mut [DynViewMut],
    ) -> Result<()> {
        let binding = Binding::new(&self.0, inputs, Some(outputs))?;
        let (extent, mut shape) = (binding.extent(axis)?, binding.shape.clone());
        shape[axis] = outputs[0].shape().get(axis).map_or(extent, |&kept| kept.min(extent));
        expect_shape(&self.0.outputs[0], outputs[0].layout(), &shape)?;
        // SAFETY: the caller's duty.
        unsafe { self.0.run(&binding, inputs, outputs, Direction::Axis(axis)) }
    }
}
