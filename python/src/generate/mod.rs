//! The generators `Elementwise`, `Reduction` and `Scan`.

mod call;

use kernsmith::Axes;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

pub use self::call::Call;
use crate::error::Result;
use crate::kernel::{Words, recipe};
use crate::number::in_range;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Elementwise>()?;
    module.add_class::<Reduction>()?;
    module.add_class::<Scan>()
}

/// A statement of C that runs once for each element: `Elementwise("T a, T x, T y", "T z", "z = a * x + y")`.
///
/// A parameter is a type and a name. A type of one capital letter is a placeholder that the arrays decide, and
/// `raw T table` is a pointer to a whole array. The code also sees `i`, the element's row-major index, and `n`, their
/// number. `name` is the kernel's, `preamble` is source that goes before it, and `options` are NVRTC's.
///
/// Call it with arrays of any strides, which broadcast, and numbers. It returns new arrays of their library, which
/// the code must assign. Or it works on `out`, an array or a tuple of them, which the code may also read. `size` is
/// the number of elements, for a call in which every array is raw.
#[pyclass(frozen, module = "kernsmith")]
pub struct Elementwise {
    generator: kernsmith::Elementwise,
    is_raw: Vec<bool>,
    recipe: Py<PyTuple>,
}

#[pymethods]
impl Elementwise {
    #[new]
    #[pyo3(
        signature = (inputs, outputs, operation, *, name = "elementwise", preamble = "", options = Words::default()),
        text_signature = "(inputs, outputs, operation, *, name='elementwise', preamble='', options=())"
    )]
    fn new(
        py: Python<'_>,
        inputs: &str,
        outputs: &str,
        operation: &str,
        name: &str,
        preamble: &str,
        options: Words,
    ) -> Result<Self> {
        let recipe = recipe!(py, (inputs, outputs, operation), name, preamble, options);
        let generator = kernsmith::Elementwise::new(inputs, outputs, operation)?.name(name)?;
        let generator = generator.preamble(preamble).options(options.into_options());
        Ok(Self { is_raw: generator.raw_parameters(), generator, recipe })
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    #[pyo3(signature = (*inputs, out = None, size = None))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
        #[pyo3(from_py_with = in_range)] size: Option<usize>,
    ) -> Result<Bound<'py, PyAny>> {
        let mut call = Call::read(inputs, out, &self.is_raw)?;
        // With a second output, or a raw one, the code could write an element and then read the input that is there.
        let is_elementwise = call.outputs.len() == 1 && self.is_raw.last() == Some(&false);
        call.in_place = self.is_raw.iter().map(|raw| !raw && is_elementwise).collect();
        let generator = &self.generator;
        // SAFETY: the Python user answers for the code's indexing, as for a kernel's.
        unsafe {
            match size {
                None => call.run(|it| generator.call(it), |it, out| generator.call_into(it, out)),
                Some(size) => call.run(
                    |it| generator.call_sized(it, size),
                    |it, out| generator.call_sized_into(it, size, out),
                ),
            }
        }
    }
}

/// Maps each element to a term, and combines the terms: `Reduction("T x, T y", "T dot", "x * y", "a + b", "0")`.
///
/// Parameters are as for `Elementwise`. `combine` is an associative and commutative expression of `a` and `b`, whose
/// type is `accumulator`, which may be a struct of the preamble, or else the result's. `neutral` is the value to start
/// from, which counts once. `finish` is the result in terms of the total `a` and the count `n`, or statements that
/// assign each of several results: "lo = a.x; hi = a.y".
///
/// Call it with the inputs. `axis`, an integer or a tuple of them, and `keepdims` are NumPy's.
#[pyclass(frozen, module = "kernsmith")]
pub struct Reduction {
    generator: kernsmith::Reduction,
    is_raw: Vec<bool>,
    recipe: Py<PyTuple>,
}

#[pymethods]
impl Reduction {
    #[new]
    #[pyo3(
        signature = (
            inputs, outputs, map, combine, neutral, *,
            name = "reduction", accumulator = None, finish = "a", preamble = "", options = Words::default(),
        ),
        text_signature = "(inputs, outputs, map, combine, neutral, *, name='reduction', accumulator=None, \
                          finish='a', preamble='', options=())"
    )]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        inputs: &str,
        outputs: &str,
        map: &str,
        combine: &str,
        neutral: &str,
        name: &str,
        accumulator: Option<&str>,
        finish: &str,
        preamble: &str,
        options: Words,
    ) -> Result<Self> {
        let recipe = recipe!(
            py,
            (inputs, outputs, map, combine, neutral),
            name,
            accumulator,
            finish,
            preamble,
            options
        );
        let mut generator = kernsmith::Reduction::new(inputs, outputs, map, combine, neutral)?.name(name)?;
        if let Some(accumulator) = accumulator {
            generator = generator.accumulator(accumulator)?;
        }
        let generator = generator.finish(finish).preamble(preamble).options(options.into_options());
        Ok(Self { is_raw: generator.raw_parameters(), generator, recipe })
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    #[pyo3(signature = (*inputs, axis = None, out = None, keepdims = false))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        axis: Option<&Bound<'py, PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
        keepdims: bool,
    ) -> Result<Bound<'py, PyAny>> {
        let (call, generator) = (Call::read(inputs, out, &self.is_raw)?, &self.generator);
        let axes = match axis {
            None => Axes::all(),
            Some(axes) if axes.is_instance_of::<PyTuple>() || axes.is_instance_of::<PyList>() => {
                Axes::new(in_range::<Vec<isize>>(axes)?)
            }
            Some(axis) => Axes::new([in_range::<isize>(axis)?]),
        };
        let axes = &axes.keep_dims(keepdims);
        // SAFETY: the Python user answers for the code's indexing, as for a kernel's.
        unsafe {
            call.run(|it| generator.call_over(it, axes), |it, out| generator.call_over_into(it, axes, out))
        }
    }
}

/// Maps each element to a term, and keeps every running total: `Scan("T x", "T total", "x", "a + b", "0")`.
///
/// The arguments are those of `Reduction`, but `combine` need only be associative: `a` is the earlier. An `exclusive`
/// scan leaves each element out of its own total. It has one result, and its accumulator is a number.
///
/// Call it with the inputs, and `axis` unless it is the last.
#[pyclass(frozen, module = "kernsmith")]
pub struct Scan {
    generator: kernsmith::Scan,
    is_raw: Vec<bool>,
    recipe: Py<PyTuple>,
}

#[pymethods]
impl Scan {
    #[new]
    #[pyo3(
        signature = (
            inputs, outputs, map, combine, neutral, *,
            name = "scan", accumulator = None, finish = "a", exclusive = false,
            preamble = "", options = Words::default(),
        ),
        text_signature = "(inputs, outputs, map, combine, neutral, *, name='scan', accumulator=None, \
                          finish='a', exclusive=False, preamble='', options=())"
    )]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        inputs: &str,
        outputs: &str,
        map: &str,
        combine: &str,
        neutral: &str,
        name: &str,
        accumulator: Option<&str>,
        finish: &str,
        exclusive: bool,
        preamble: &str,
        options: Words,
    ) -> Result<Self> {
        let code = (inputs, outputs, map, combine, neutral);
        let recipe = recipe!(py, code, name, accumulator, finish, exclusive, preamble, options);
        let mut generator = kernsmith::Scan::new(inputs, outputs, map, combine, neutral)?.name(name)?;
        if let Some(accumulator) = accumulator {
            generator = generator.accumulator(accumulator)?;
        }
        let generator = generator.exclusive(exclusive);
        let generator = generator.finish(finish).preamble(preamble).options(options.into_options());
        Ok(Self { is_raw: generator.raw_parameters(), generator, recipe })
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    #[pyo3(signature = (*inputs, axis = -1, out = None))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        #[pyo3(from_py_with = in_range)] axis: isize,
        out: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let (call, generator) = (Call::read(inputs, out, &self.is_raw)?, &self.generator);
        let axis = call.axis(axis, &self.is_raw)?;
        // SAFETY: the Python user answers for the code's indexing, as for a kernel's.
        unsafe {
            call.run(|it| Ok(vec![generator.call(it, axis)?]), |it, out| generator.call_into(it, axis, out))
        }
    }
}
