//! Kernels that map each element to a term and keep every running total.

use kernsmith_runtime::Result;

use super::axes::Direction;
use super::binding::Binding;
use super::builder::builder_methods;
use super::operand::Operand;
use super::plan::Kind;
use super::program::Program;
use crate::{DynArray, DynViewMut};

/// An inclusive or exclusive scan along one axis.
///
/// Parameters, windows, `i` and `n` are as for a [`Reduction`](crate::Reduction) along an axis. A GPU reads the
/// input once. The order of combining is fixed by the shapes, types and strides.
///
/// ```
/// # use kernsmith_array::{Array, Scan};
/// # let device = kernsmith_runtime::Device::cpu()?;
/// let offsets = Scan::new("T x", "int out", "x > 0", "a + b", "0")?.exclusive(true);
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
    pub fn new(inputs: &str, outputs: &str, map: &str, combine: &str, neutral: &str) -> Result<Self> {
        Program::new(Kind::Scan, inputs, outputs, map).map(|it| Self(it.folding(combine, neutral)))
    }

    /// Whether to leave each element out of its own total, so that a line starts with the neutral value.
    #[must_use]
    pub fn exclusive(mut self, exclusive: bool) -> Self {
        self.0.edit().fold.exclusive = exclusive;
        self
    }

    builder_methods!(folds);

    /// Scans `axis` into a new row-major array.
    ///
    /// # Safety
    /// As for [`Reduction::call`](crate::Reduction::call).
    pub unsafe fn call(&self, inputs: &[Operand], axis: usize) -> Result<DynArray> {
        let binding = Binding::new(&self.0, inputs, None)?;
        binding.extent(axis)?;
        // SAFETY: the caller promises that the code is sound for these operands, and a scan writes each result.
        Ok(unsafe { self.0.run_new(&binding, inputs, &binding.shape, Direction::Axis(axis)) }?.remove(0))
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
        // SAFETY: the caller promises that the code is sound for these operands.
        unsafe { self.0.run_into(&binding, inputs, outputs, &shape, Direction::Axis(axis)) }
    }
}
