//! Kernels that map each element to a term and combine the terms.

use kernsmith_runtime::Result;

use super::axes::Direction;
use super::binding::{Binding, expect_shape, refuse};
use super::builder::builder_methods;
use super::operand::Operand;
use super::plan::Kind;
use super::program::Program;
use crate::{DynArray, DynViewMut};

/// A reduction over everything or along one axis.
///
/// Parameters are as for [`Elementwise`](crate::Elementwise). Along an axis, `i` and `n` are the index and extent
/// of that axis, and an input declared as `T y[-1..1]` is a window: `y[0]` is the element, `y[-1]` and `y[1]` are
/// its neighbours, and the ends repeat. The order of combining is fixed by the shapes, types and strides.
///
/// ```
/// # use kernsmith_array::{Array, Reduction};
/// # let device = kernsmith_runtime::Device::cpu()?;
/// let rms = Reduction::new("T x", "T out", "x * x", "a + b", "0")?
///     .accumulator("double")?
///     .finish("sqrt(a / n)");
/// let x = Array::from_slice(&device, &[1.0f32, 7.0, 2.0, 2.0])?.reshape([2, 2])?;
/// // SAFETY: the code indexes nothing.
/// let rows = unsafe { rms.call(&[(&x).into()], Some(1)) }?;
/// assert_eq!(rows.typed::<f32>()?.to_vec()?, [5.0, 2.0]);
/// # Ok::<(), kernsmith_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Reduction(Program);

impl Reduction {
    /// `map` is an expression of the inputs. `combine` is one of `a` and `b`, associative and commutative.
    /// `neutral` is the value to start from, which counts once. `outputs` names the result, and after it any raw
    /// arrays that `map` writes.
    pub fn new(inputs: &str, outputs: &str, map: &str, combine: &str, neutral: &str) -> Result<Self> {
        Program::new(Kind::Reduction, inputs, outputs, map).map(|it| Self(it.folding(combine, neutral)))
    }

    builder_methods!(folds);

    /// Reduces `axis`, or everything, into a new array that lacks it.
    ///
    /// # Safety
    /// As for [`Elementwise::call_into`](crate::Elementwise::call_into). A window is indexed within its bounds.
    pub unsafe fn call(&self, inputs: &[Operand], axis: Option<usize>) -> Result<DynArray> {
        let binding = Binding::new(&self.0, inputs, None)?;
        let (direction, shape) = self.direction_and_shape(&binding, axis)?;
        // SAFETY: a reduction writes each of its results.
        let mut result = unsafe { self.0.allocate(&binding, &shape) }?.remove(0);
        // SAFETY: the caller promises that the code is sound for these operands, whose shapes are checked above.
        unsafe { self.0.run(&binding, inputs, &mut [result.view_mut()], direction) }?;
        Ok(result)
    }

    /// Like [`call`](Self::call), into existing outputs.
    ///
    /// # Safety
    /// As for [`call`](Self::call).
    pub unsafe fn call_into(
        &self,
        inputs: &[Operand],
        axis: Option<usize>,
        outputs: &mut [DynViewMut],
    ) -> Result<()> {
        let binding = Binding::new(&self.0, inputs, Some(outputs))?;
        let (direction, shape) = self.direction_and_shape(&binding, axis)?;
        expect_shape(&self.0.outputs[0], outputs[0].layout(), &shape)?;
        // SAFETY: the caller promises that the code is sound for these operands, whose shapes are checked above.
        unsafe { self.0.run(&binding, inputs, outputs, direction) }
    }

    fn direction_and_shape(&self, binding: &Binding, axis: Option<usize>) -> Result<(Direction, Vec<usize>)> {
        match axis {
            Some(axis) => {
                binding.extent(axis)?;
                Ok((Direction::Axis(axis), [&binding.shape[..axis], &binding.shape[axis + 1..]].concat()))
            }
            None if self.0.has_windows() => {
                Err(refuse(format!("`{}` has a window, so it needs an axis", self.0.name)))
            }
            None => Ok((Direction::Longest, Vec::new())),
        }
    }
}
