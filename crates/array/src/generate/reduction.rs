//! Kernels that map each element to a term and combine the terms.

use kernsmith_runtime::Result;
use smallvec::SmallVec;

use super::axes::Direction;
use super::binding::{Binding, mismatch, refuse};
use super::builder::builder_methods;
use super::operand::Operand;
use super::plan::Kind;
use super::program::Program;
use crate::{DynArray, DynViewMut};

/// A reduction over everything or over some axes.
///
/// Parameters are as for [`Elementwise`](crate::Elementwise). `i` and `n` are the row-major index and the count
/// within the reduced axes. Along one axis, an input declared as `T y[-1..1]` is a window: `y[0]` is the element,
/// `y[-1]` and `y[1]` are its neighbours, and the ends repeat. The order of combining is fixed by the shapes, types
/// and strides.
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
    /// `neutral` is the value to start from, which counts once. `outputs` names the results, and after them any raw
    /// arrays that `map` writes.
    pub fn new(inputs: &str, outputs: &str, map: &str, combine: &str, neutral: &str) -> Result<Self> {
        Program::new(Kind::Reduction, inputs, outputs, map).map(|it| Self(it.folding(combine, neutral)))
    }

    builder_methods!(folds);

    /// Reduces `axis`, or everything, into a new array that lacks it. For a reduction of one result.
    ///
    /// # Safety
    /// As for [`Elementwise::call_into`](crate::Elementwise::call_into). A window is indexed within its bounds.
    pub unsafe fn call(&self, inputs: &[Operand], axis: Option<usize>) -> Result<DynArray> {
        if self.0.results().count() > 1 {
            return Err(refuse(format!("`{}` has several results, which `call_over` returns", self.0.name)));
        }
        // SAFETY: the conditions are the same.
        Ok(unsafe { self.call_over(inputs, &Axes::one_or_all(axis)) }?.remove(0))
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
        // SAFETY: the conditions are the same.
        unsafe { self.call_over_into(inputs, &Axes::one_or_all(axis), outputs) }
    }

    /// Reduces any `axes`, into a new array for each result.
    ///
    /// # Safety
    /// As for [`call`](Self::call).
    pub unsafe fn call_over(&self, inputs: &[Operand], axes: &Axes) -> Result<Vec<DynArray>> {
        let binding = Binding::new(&self.0, inputs, None)?;
        let (reduced, shape) = axes.split(&binding)?;
        // SAFETY: the caller promises that the code is sound for these operands, and a reduction writes each result.
        unsafe { self.0.run_new(&binding, inputs, &shape, self.direction(&binding, axes, &reduced)?) }
    }

    /// Like [`call_over`](Self::call_over), into existing outputs.
    ///
    /// # Safety
    /// As for [`call`](Self::call).
    pub unsafe fn call_over_into(
        &self,
        inputs: &[Operand],
        axes: &Axes,
        outputs: &mut [DynViewMut],
    ) -> Result<()> {
        let binding = Binding::new(&self.0, inputs, Some(outputs))?;
        let (reduced, shape) = axes.split(&binding)?;
        // SAFETY: the caller promises that the code is sound for these operands.
        unsafe {
            self.0.run_into(&binding, inputs, outputs, &shape, self.direction(&binding, axes, &reduced)?)
        }
    }

    fn direction<'a>(&self, binding: &Binding, axes: &Axes, reduced: &'a [usize]) -> Result<Direction<'a>> {
        match *reduced {
            [axis] if axes.listed.is_some() => Ok(Direction::Axis(axis)),
            _ if self.0.has_windows() => {
                Err(refuse(format!("`{}` has a window, so it needs an axis, and only one", self.0.name)))
            }
            _ if reduced.len() == binding.shape.len() => Ok(Direction::Longest),
            _ => Ok(Direction::Axes(reduced)),
        }
    }
}

/// The axes that a [`Reduction`] reduces, as NumPy's `axis` and `keepdims`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axes {
    listed: Option<SmallVec<[isize; 4]>>,
    keep_dims: bool,
}

type Numbers = SmallVec<[usize; 4]>;

impl Axes {
    /// Every axis.
    pub fn all() -> Self {
        Self { listed: None, keep_dims: false }
    }

    /// These axes, in any order. A negative one counts from the end. With none, each element is reduced alone.
    pub fn new(axes: impl IntoIterator<Item = isize>) -> Self {
        Self { listed: Some(axes.into_iter().collect()), keep_dims: false }
    }

    /// Whether the results keep each reduced axis, with one element, so that they broadcast against the inputs.
    #[must_use]
    pub fn keep_dims(self, keep_dims: bool) -> Self {
        Self { keep_dims, ..self }
    }

    fn one_or_all(axis: Option<usize>) -> Self {
        axis.map_or_else(Self::all, |axis| Self::new([axis.try_into().unwrap_or(isize::MAX)]))
    }

    /// The reduced axes, and the shape of the results.
    fn split(&self, binding: &Binding) -> Result<(Numbers, Numbers)> {
        let reduced: Numbers = match &self.listed {
            Some(listed) => listed.iter().map(|&axis| binding.axis(axis)).collect::<Result<_>>()?,
            None => (0..binding.shape.len()).collect(),
        };
        if let Some((_, axis)) = reduced.iter().enumerate().find(|(at, axis)| reduced[..*at].contains(axis)) {
            return Err(mismatch("each axis once".into(), format!("axis {axis} twice")));
        }
        let left = |(axis, &extent)| {
            if reduced.contains(&axis) { self.keep_dims.then_some(1) } else { Some(extent) }
        };
        let shape = binding.shape.iter().enumerate().filter_map(left).collect();
        Ok((reduced, shape))
    }
}
