//! Kernels that run a statement for each element.

use kernsmith_runtime::Result;

use super::axes::Direction;
use super::binding::Binding;
use super::builder::builder_methods;
use super::operand::Operand;
use super::plan::Kind;
use super::program::Program;
use crate::{DynArray, DynViewMut};

/// A statement of C that runs once for each element of some arrays.
///
/// Parameters are a type and a name. A type of one capital letter is a placeholder that the operands decide. A
/// `raw` parameter is a pointer to a whole array. The code also sees `i`, the element's row-major index, and `n`,
/// the number of elements. Work goes to the current stream of the arrays' device.
///
/// ```
/// # use kernsmith_array::{Array, Elementwise};
/// # let device = kernsmith_runtime::Device::cpu()?;
/// let axpy = Elementwise::new("T a, T x, T y", "T z", "z = a * x + y")?;
/// let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
/// // SAFETY: the code indexes nothing, and assigns its output.
/// let z = unsafe { axpy.call(&[2.0.into(), (&x).into(), 1.0.into()]) }?.remove(0);
/// assert_eq!(z.typed::<f32>()?.to_vec()?, [3.0, 5.0, 7.0]);
/// # Ok::<(), kernsmith_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Elementwise(Program);

impl Elementwise {
    /// Reads the parameter lists. Nothing is compiled until a call gives the types.
    pub fn new(inputs: &str, outputs: &str, operation: &str) -> Result<Self> {
        Program::new(Kind::Elementwise, inputs, outputs, operation).map(Self)
    }

    builder_methods!();

    /// Runs the code into new row-major arrays, of the shape that the inputs broadcast to.
    ///
    /// # Safety
    /// As for [`call_into`](Self::call_into), and the code must assign every output before it reads it or ends.
    pub unsafe fn call(&self, inputs: &[Operand]) -> Result<Vec<DynArray>> {
        let binding = Binding::new(&self.0, inputs, None)?;
        // SAFETY: the caller promises that the code is sound for these operands, and assigns the outputs.
        unsafe { self.0.run_new(&binding, inputs, &binding.shape, Direction::Innermost) }
    }

    /// Like [`call`](Self::call), for `size` elements, so that every array may be `raw`. Each output has that length,
    /// and a raw one starts as zeros.
    ///
    /// # Safety
    /// As for [`call`](Self::call).
    pub unsafe fn call_sized(&self, inputs: &[Operand], size: usize) -> Result<Vec<DynArray>> {
        let binding = Binding::new(&self.0, inputs, None)?.sized(size)?;
        // SAFETY: the caller promises that the code is sound for these operands, and assigns the outputs.
        unsafe { self.0.run_new(&binding, inputs, &binding.shape, Direction::Innermost) }
    }

    /// Runs the code on existing outputs, which it may also read, as in `y += a * x`. Inputs broadcast to them.
    ///
    /// # Safety
    /// The code and the preamble must have no undefined behaviour in C++: they index raw arrays within bounds, and
    /// no element's code writes what another's uses.
    pub unsafe fn call_into(&self, inputs: &[Operand], outputs: &mut [DynViewMut]) -> Result<()> {
        let mut binding = Binding::new(&self.0, inputs, Some(outputs))?;
        for (parameter, output) in self.0.shaped(outputs) {
            binding.broadcast(&parameter.name, output.shape())?;
        }
        // SAFETY: the caller promises that the code is sound for these operands.
        unsafe { self.0.run_into(&binding, inputs, outputs, &binding.shape, Direction::Innermost) }
    }

    /// Like [`call_into`](Self::call_into), for `size` elements, so that every array may be `raw`.
    ///
    /// # Safety
    /// As for [`call_into`](Self::call_into).
    pub unsafe fn call_sized_into(
        &self,
        inputs: &[Operand],
        size: usize,
        outputs: &mut [DynViewMut],
    ) -> Result<()> {
        let binding = Binding::new(&self.0, inputs, Some(outputs))?.sized(size)?;
        // SAFETY: the caller promises that the code is sound for these operands.
        unsafe { self.0.run_into(&binding, inputs, outputs, &binding.shape, Direction::Innermost) }
    }
}
