//! The generators `Elementwise`, `Reduction` and `Scan`.

use kernsmith::{DynArray, DynViewMut, Operand};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::error::{Failure, Result};
use crate::exchange::{self, Imported, Input};
use crate::kernel::{Words, moving, recipe};
use crate::stream;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Elementwise>()?;
    module.add_class::<Reduction>()?;
    module.add_class::<Scan>()
}

/// The operands of one call.
struct Call<'a, 'py> {
    py: Python<'py>,
    inputs: Vec<Input>,
    out: Option<&'a Bound<'py, PyAny>>,
    outputs: Vec<Imported>,
    /// Which inputs may be the very view that an output is, as each element is read only for its own result.
    in_place: Vec<bool>,
}

impl<'a, 'py> Call<'a, 'py> {
    fn read(inputs: &Bound<'py, PyTuple>, out: Option<&'a Bound<'py, PyAny>>) -> Result<Self> {
        let outputs = match out {
            Some(out) if out.is_instance_of::<PyTuple>() || out.is_instance_of::<PyList>() => {
                out.try_iter()?.map(|array| exchange::borrow(&array?)).collect::<Result<_>>()?
            }
            out => Vec::from_iter(out.map(exchange::borrow).transpose()?),
        };
        if outputs.iter().any(|it| it.array.buffer().is_read_only()) {
            return Err(Failure::argument("`out` is read-only\n  = help: leave it out, to get a new array"));
        }
        let (py, inputs) = (inputs.py(), inputs.iter().map(|it| Input::read(&it)).collect::<Result<_>>()?);
        Ok(Self { py, inputs, out, outputs, in_place: Vec::new() })
    }

    /// Counts a negative axis from the end of the shape that the inputs broadcast to.
    fn axis(&self, axis: isize, is_raw: &[bool]) -> Result<usize> {
        let shaped = self.inputs.iter().zip(is_raw).filter_map(|(input, raw)| input.array().filter(|_| !raw));
        let axes = shaped.map(|it| it.array.shape().len()).max().unwrap_or(0);
        let counted = if axis < 0 { axes.checked_add_signed(axis) } else { Some(axis as usize) };
        counted.ok_or_else(|| Failure::input(format_args!("inputs of {axes} axes have no axis {axis}")))
    }

    /// Gives `out`, or else what `into_new` makes, as the caller's kind of array.
    fn run(
        mut self,
        into_new: impl FnOnce(&[Operand]) -> kernsmith::Result<Vec<DynArray>> + Send,
        into_out: impl FnOnce(&[Operand], &mut [DynViewMut]) -> kernsmith::Result<()> + Send,
    ) -> Result<Bound<'py, PyAny>> {
        let arrays = || self.inputs.iter().filter_map(Input::array).chain(&self.outputs);
        let leader = exchange::leader(arrays()).ok_or_else(|| {
            Failure::argument("no operand is an array, so there is no shape or device\n  = help: pass `out`")
        })?;
        let (library, device) = (leader.library, leader.array.device());
        if let Some(stray) = arrays().find(|it| it.array.device().id() != device.id()) {
            let (here, there) = (device.id(), stray.array.device().id());
            let help = moving(Some(stray.library), here);
            return Err(Failure::argument(format_args!(
                "an operand is on {there}, not {here}\n  = help: {help}"
            )));
        }
        stream::expect_recordable(device.id())?;
        let (stream, has_out) = (exchange::stream_for(device, arrays()), self.out.is_some());
        let (mut inputs, in_place, mut outputs) =
            (self.inputs, self.in_place, std::mem::take(&mut self.outputs));
        let made = exchange::run(self.py, &stream, move || {
            for (index, input) in inputs.iter_mut().enumerate() {
                let Some(Imported { array, .. }) = input.array_mut() else { continue };
                let in_place = in_place.get(index) == Some(&true);
                let clashes = |out: &DynArray| overlap(array, out) && !(in_place && is_same_view(array, out));
                if outputs.iter().any(|out| clashes(&out.array)) {
                    *array = array.copy_to(array.device())?;
                }
            }
            let operands: Vec<_> = inputs.iter().map(Input::operand).collect();
            let mut views: Vec<_> = outputs.iter_mut().map(|it| it.array.view_mut()).collect();
            Ok(if has_out {
                into_out(&operands, &mut views).map(|()| Vec::new())
            } else {
                into_new(&operands)
            }?)
        })?;
        let mut made =
            made.into_iter().map(|it| exchange::export(self.py, it, library)).collect::<Result<Vec<_>>>()?;
        Ok(match self.out {
            Some(out) => out.clone(),
            None if made.len() == 1 => made.remove(0),
            None => PyTuple::new(self.py, made)?.into_any(),
        })
    }
}

/// Whether the stretches of memory that two arrays span meet.
fn overlap(a: &DynArray, b: &DynArray) -> bool {
    let span = |array: &DynArray| {
        let (size, mut span) = (array.dtype().size() as i64, [array.address() as i64; 2]);
        for (&extent, &stride) in array.shape().iter().zip(array.layout().strides()) {
            span[usize::from(stride > 0)] += (extent as i64 - 1) * stride as i64 * size;
        }
        span[0]..span[1] + size
    };
    !a.is_empty() && !b.is_empty() && span(a).start < span(b).end && span(b).start < span(a).end
}

fn is_same_view(a: &DynArray, b: &DynArray) -> bool {
    (a.address(), a.dtype(), a.shape(), a.layout().strides())
        == (b.address(), b.dtype(), b.shape(), b.layout().strides())
}

fn which_are_raw(inputs: &str) -> Vec<bool> {
    inputs.split(',').map(|parameter| parameter.split_whitespace().next() == Some("raw")).collect()
}

/// A statement of C that runs once for each element: `Elementwise("T a, T x, T y", "T z", "z = a * x + y")`.
///
/// A parameter is a type and a name. A type of one capital letter is a placeholder that the arrays decide, and
/// `raw T table` is a pointer to a whole array. The code also sees `i`, the element's row-major index, and `n`, their
/// number. `preamble` is source that goes before it, and `options` are NVRTC's.
///
/// Call it with arrays of any strides, which broadcast, and numbers. It returns new arrays of their library, which
/// the code must assign. Or it works on `out`, an array or a tuple of them, which the code may also read.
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
        signature = (inputs, outputs, operation, name = "elementwise", *, preamble = "", options = Words::default()),
        text_signature = "(inputs, outputs, operation, name='elementwise', *, preamble='', options=())"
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
        let recipe = recipe!(py, (inputs, outputs, operation, name), preamble, options);
        let generator = kernsmith::Elementwise::new(name, inputs, outputs, operation)?;
        let generator = generator.preamble(preamble).options(options.into_options());
        Ok(Self { generator, is_raw: which_are_raw(inputs), recipe })
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    #[pyo3(signature = (*inputs, out = None))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let mut call = Call::read(inputs, out)?;
        // With a second output, the code could write one and then read the input that shares its memory.
        call.in_place = self.is_raw.iter().map(|raw| !raw && call.outputs.len() == 1).collect();
        // SAFETY: the code is its user's duty, as a kernel is.
        unsafe { call.run(|it| self.generator.call(it), |it, out| self.generator.call_into(it, out)) }
    }
}

/// Maps each element to a term, and combines the terms: `Reduction("T x, T y", "T dot", "x * y", "a + b", "0")`.
///
/// Parameters are as for `Elementwise`. `combine` is an associative and commutative expression of `a` and `b`, whose
/// type is `accumulator`, or else the result's. `finish` is the result in terms of the total `a` and the count `n`.
///
/// Call it with the inputs, and `axis` unless everything is to be reduced.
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
        let generator = kernsmith::Reduction::new(name, inputs, outputs, map, combine, neutral)?;
        let generator = accumulator.into_iter().try_fold(generator, kernsmith::Reduction::accumulator)?;
        let generator = generator.finish(finish).preamble(preamble).options(options.into_options());
        Ok(Self { generator, is_raw: which_are_raw(inputs), recipe })
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    #[pyo3(signature = (*inputs, axis = None, out = None))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        axis: Option<isize>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let (call, generator) = (Call::read(inputs, out)?, &self.generator);
        let axis = axis.map(|axis| call.axis(axis, &self.is_raw)).transpose()?;
        // SAFETY: the code is its user's duty, as a kernel is.
        unsafe {
            call.run(|it| Ok(vec![generator.call(it, axis)?]), |it, out| generator.call_into(it, axis, out))
        }
    }
}

/// Maps each element to a term, and keeps every running total: `Scan("T x", "T total", "x", "a + b", "0")`.
///
/// The arguments are those of `Reduction`, but `combine` need only be associative: `a` is the earlier. An `exclusive`
/// scan leaves each element out of its own total.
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
        let generator = kernsmith::Scan::new(name, inputs, outputs, map, combine, neutral)?;
        let generator = accumulator.into_iter().try_fold(generator, kernsmith::Scan::accumulator)?;
        let generator = if exclusive { generator.exclusive() } else { generator };
        let generator = generator.finish(finish).preamble(preamble).options(options.into_options());
        Ok(Self { generator, is_raw: which_are_raw(inputs), recipe })
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    #[pyo3(signature = (*inputs, axis = -1, out = None))]
    fn __call__<'py>(
        &self,
        inputs: &Bound<'py, PyTuple>,
        axis: isize,
        out: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let (call, generator) = (Call::read(inputs, out)?, &self.generator);
        let axis = call.axis(axis, &self.is_raw)?;
        // SAFETY: the code is its user's duty, as a kernel is.
        unsafe {
            call.run(|it| Ok(vec![generator.call(it, axis)?]), |it, out| generator.call_into(it, axis, out))
        }
    }
}
