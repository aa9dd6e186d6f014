//! Indexing an `Array`, and assigning to what an index selects.

use kernsmith::{DType, DynViewMut, Layout, Operand};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PySlice, PyTuple};

use super::{Array, convert};
use crate::error::{Failure, Result};
use crate::exchange::{self, Library, libraries};
use crate::generate::Call;
use crate::{number, stream};

/// The part of `layout` that `key` selects, as NumPy's basic indexing does.
pub fn select(layout: &Layout, key: &Bound<'_, PyAny>) -> Result<Layout> {
    let (py, axes) = (key.py(), layout.shape().len());
    let mut keys = key.cast::<PyTuple>().map_or_else(|_| vec![key.clone()], |keys| keys.iter().collect());
    let ellipsis = keys.iter().position(|it| it.is(py.Ellipsis()));
    let at = ellipsis.inspect(|&at| drop(keys.remove(at))).unwrap_or(keys.len());
    let given = keys.iter().filter(|key| !key.is_none()).count();
    if given > axes {
        return Err(PyIndexError::new_err(format!("{given} indices for {axes} axes")).into());
    }
    keys.splice(at..at, vec![PySlice::full(py).into_any(); axes - given]);

    let (mut shape, mut strides, mut offset, mut axis) =
        (Vec::new(), Vec::new(), layout.offset() as isize, 0);
    for key in keys {
        if key.is_none() {
            shape.push(1);
            strides.push(0);
            continue;
        }
        let (extent, stride) = (layout.shape()[axis] as isize, layout.strides()[axis]);
        if let Ok(slice) = key.cast::<PySlice>() {
            let kept = slice.indices(extent)?;
            offset += kept.start * stride;
            shape.push(kept.slicelength);
            strides.push(if kept.slicelength > 1 { stride * kept.step } else { stride });
        } else {
            let index = key.extract::<isize>().ok().filter(|_| !key.is_instance_of::<PyBool>());
            let index = index.ok_or_else(|| Failure::argument("index with integers and slices"))?;
            if !(-extent..extent).contains(&index) {
                let message = format!("index {index} is outside axis {axis}, of length {extent}");
                return Err(PyIndexError::new_err(message).into());
            }
            offset += index.rem_euclid(extent) * stride;
        }
        axis += 1;
    }
    Ok(Layout::strided(shape, &strides, offset.max(0) as usize)?)
}

/// `target[...] = value`.
pub fn assign(target: &Bound<'_, Array>, value: &Bound<'_, PyAny>) -> Result<()> {
    let (py, array) = (target.py(), &target.get().array);
    if array.buffer().is_read_only() {
        return Err(Failure::argument("the array is read-only\n  = help: assign to its `.copy()`"));
    }
    let source = if Library::of(value)?.is_some() || number::any(value)?.is_none() {
        if stream::is_recording() && exchange::import(value)?.array.device().id() != array.device().id() {
            return Err(Failure::input(
                "a graph cannot replay a copy between devices\n  = help: copy the array before recording",
            ));
        }
        Bound::new(py, convert(value, Some(array.dtype()), Some(array.device().clone()))?)?.into_any()
    } else if array.dtype() == DType::BF16 {
        value.clone()
    } else {
        libraries(py)?.call_method1("number_as", (value, array.dtype().numpy_name()))?
    };
    let call = Call::read(&PyTuple::new(py, [source])?, Some(target.as_any()), &[false; 2])?;
    call.run(|_| Ok(Vec::new()), |inputs, outputs| copy(&inputs[0], &mut outputs[0])).map(drop)
}

fn copy(source: &Operand, target: &mut DynViewMut) -> kernsmith::Result<()> {
    let source = match source {
        Operand::Array(source) => source.view(),
        &Operand::Scalar(number) => return target.fill(number),
        _ => unreachable!("an input is an array or a number"),
    };
    let source = source.map_layout(|layout| {
        // NumPy drops leading axes of one element that the target lacks.
        let extra = layout.shape().len().saturating_sub(target.shape().len());
        let dropped = layout.shape()[..extra].iter().take_while(|&&extent| extent == 1).count();
        Layout::strided(&layout.shape()[dropped..], &layout.strides()[dropped..], layout.offset())?
            .broadcast(target.shape())
    })?;
    // A plain copy needs no compiler.
    if source.layout().is_contiguous() && target.layout().is_contiguous() {
        target.copy_from(&source)
    } else {
        target.assign(source)
    }
}
