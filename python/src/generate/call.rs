//! One call of a generator: its operands, their device and stream, and inputs that overlap an output.

use kernsmith::{DynArray, DynViewMut, Operand};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::error::{Failure, Result};
use crate::exchange::{self, Imported, Input};
use crate::kernel::moving;
use crate::stream;

/// The operands of one call.
pub struct Call<'a, 'py> {
    py: Python<'py>,
    inputs: Vec<Input>,
    out: Option<&'a Bound<'py, PyAny>>,
    pub outputs: Vec<Imported>,
    /// Which inputs may be the very view that an output is, as each element is read only for its own result.
    pub in_place: Vec<bool>,
}

impl<'a, 'py> Call<'a, 'py> {
    /// `is_raw` has an entry for each input, and then for each output.
    pub fn read(
        inputs: &Bound<'py, PyTuple>,
        out: Option<&'a Bound<'py, PyAny>>,
        is_raw: &[bool],
    ) -> Result<Self> {
        let outputs = match out {
            Some(out) if out.is_instance_of::<PyTuple>() || out.is_instance_of::<PyList>() => {
                out.try_iter()?.map(|array| exchange::borrow(&array?)).collect::<Result<_>>()?
            }
            out => Vec::from_iter(out.map(exchange::borrow).transpose()?),
        };
        if outputs.iter().any(|it| it.array.buffer().is_read_only()) {
            return Err(Failure::argument("`out` is read-only\n  = help: leave it out, to get a new array"));
        }
        // Between two raw outputs, the code's own indexing decides which elements are written.
        let is_raw = |output: usize| is_raw.get(inputs.len() + output) == Some(&true);
        for (first, second) in
            (0..outputs.len()).flat_map(|second| (0..second).map(move |first| (first, second)))
        {
            let (a, b) = (&outputs[first].array, &outputs[second].array);
            if !(is_raw(first) && is_raw(second)) && share_memory(inputs.py(), a, b)? {
                return Err(Failure::argument(format_args!(
                    "outputs {} and {} share memory\n  = help: give each output an array of its own",
                    first + 1,
                    second + 1
                )));
            }
        }
        let (py, inputs) = (inputs.py(), inputs.iter().map(|it| Input::read(&it)).collect::<Result<_>>()?);
        Ok(Self { py, inputs, out, outputs, in_place: Vec::new() })
    }

    /// Counts a negative axis from the end of the shape that the inputs broadcast to.
    pub fn axis(&self, axis: isize, is_raw: &[bool]) -> Result<usize> {
        let shaped = self.inputs.iter().zip(is_raw).filter_map(|(input, raw)| input.array().filter(|_| !raw));
        let axes = shaped.map(|it| it.array.shape().len()).max().unwrap_or(0);
        let counted = if axis < 0 { axes.checked_add_signed(axis) } else { Some(axis as usize) };
        counted.ok_or_else(|| Failure::input(format_args!("inputs of {axes} axes have no axis {axis}")))
    }

    /// Gives `out`, or else what `into_new` makes, as the caller's kind of array.
    pub fn run(
        mut self,
        into_new: impl FnOnce(&[Operand]) -> kernsmith::Result<Vec<DynArray>> + Send,
        into_out: impl FnOnce(&[Operand], &mut [DynViewMut]) -> kernsmith::Result<()> + Send,
    ) -> Result<Bound<'py, PyAny>> {
        let leader = exchange::leader(self.inputs.iter().filter_map(Input::array).chain(&self.outputs));
        let leader = leader.ok_or_else(|| {
            Failure::argument("no operand is an array, so there is no shape or device\n  = help: pass `out`")
        })?;
        let (library, device) = (leader.library, &leader.array.device().clone());
        for array in self.inputs.iter_mut().filter_map(Input::array_mut).chain(&mut self.outputs) {
            array.place_if_empty(device)?;
        }
        let arrays = || self.inputs.iter().filter_map(Input::array).chain(&self.outputs);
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

/// Whether two arrays have a byte in common. Interleaved ones, such as two columns of a table, have none.
fn share_memory(py: Python<'_>, a: &DynArray, b: &DynArray) -> Result<bool> {
    if !overlap(a, b) {
        return Ok(false);
    }
    let [a, b] = [a, b].map(|it| (it.address(), it.dtype().size(), it.shape(), it.layout().strides()));
    Ok(exchange::libraries(py)?.call_method1("share_memory", (a, b))?.extract()?)
}

fn is_same_view(a: &DynArray, b: &DynArray) -> bool {
    (a.address(), a.dtype(), a.shape(), a.layout().strides())
        == (b.address(), b.dtype(), b.shape(), b.layout().strides())
}
