//! Matches the operands of one call to a generator's parameters: their number, types, device and shape.

use std::fmt::Display;

use kernsmith_runtime::{DType, Device, Error, Result};
use smallvec::{SmallVec, smallvec};

use super::operand::Operand;
use super::parameter::{Access, Parameter, Type};
use super::program::Program;
use crate::basics::rounded;
use crate::{DynViewMut, Layout};

const OPERATION: &str = "call a generated kernel";

pub(super) struct Binding {
    pub device: Device,
    /// The shape that the inputs broadcast to.
    pub shape: SmallVec<[usize; 4]>,
    pub placeholders: SmallVec<[(char, DType); 4]>,
    /// Whether the caller stated the shape, so that raw arrays alone will do.
    pub is_sized: bool,
}

impl Binding {
    /// `outputs` is `None` if they are yet to be allocated.
    pub fn new(program: &Program, inputs: &[Operand], outputs: Option<&[DynViewMut]>) -> Result<Self> {
        expect_count(program, "input", program.inputs.len(), inputs.len())?;
        outputs
            .map_or(Ok(()), |given| expect_count(program, "output", program.outputs.len(), given.len()))?;
        let read = program.inputs.iter().zip(inputs).filter_map(|(parameter, operand)| match operand {
            Operand::Array(array) => Some((parameter, array.dtype(), array.device(), array.layout(), true)),
            Operand::Scalar(_) => None,
        });
        let written = program.outputs.iter().zip(outputs.unwrap_or_default());
        let written = written.map(|(parameter, it)| (parameter, it.dtype(), it.device(), it.layout(), false));
        let mut arrays = read.chain(written).peekable();
        let &(_, _, device, ..) = arrays.peek().ok_or_else(|| {
            refuse(format!(
                "`{}` was given no array, so it has no device or shape; pass its outputs",
                program.name
            ))
        })?;

        let mut binding = Self {
            device: device.clone(),
            shape: SmallVec::new(),
            placeholders: SmallVec::new(),
            is_sized: false,
        };
        for (parameter, dtype, device, layout, is_input) in arrays {
            let name = &parameter.name;
            if device.id() != binding.device.id() {
                return Err(mismatch(
                    format!("`{name}` on {}", binding.device.id()),
                    format!("it on {}", device.id()),
                ));
            }
            binding.bind(parameter, dtype)?;
            if parameter.access == Access::Raw {
                if !layout.is_contiguous() {
                    return Err(refuse(format!("the raw array `{name}` is not contiguous")));
                }
            } else if is_input {
                binding.broadcast(name, layout.shape())?;
            } else if layout.may_overlap() {
                return Err(refuse(format!("elements of the output `{name}` share memory")));
            }
        }
        for (parameter, operand) in program.inputs.iter().zip(inputs) {
            let Operand::Scalar(scalar) = operand else { continue };
            if parameter.access != Access::Element {
                return Err(mismatch(format!("an array for `{}`", parameter.name), "a number".into()));
            }
            if binding.dtype(&parameter.ty).is_err() {
                binding.bind(parameter, scalar.dtype())?;
            }
            // The launch checks the other types, but these two travel as `float`.
            if let (dtype @ (DType::F16 | DType::BF16), Some(value)) =
                (binding.dtype(&parameter.ty)?, scalar.real())
                && value.is_finite()
                && rounded(value, dtype).is_infinite()
            {
                return Err(mismatch(
                    format!("a number that fits {dtype} for `{}`", parameter.name),
                    value.to_string(),
                ));
            }
        }
        Ok(binding)
    }

    pub fn dtype(&self, ty: &Type) -> Result<DType> {
        match *ty {
            Type::Known(dtype) => Ok(dtype),
            Type::Placeholder(letter) => {
                let bound = self.placeholders.iter().find(|(known, _)| *known == letter);
                bound.map(|&(_, dtype)| dtype).ok_or_else(|| {
                    refuse(format!("no operand says what the type `{letter}` is; pass the outputs too"))
                })
            }
        }
    }

    /// Widens the shape to hold `shape`, by NumPy's rule.
    pub fn broadcast(&mut self, name: &str, shape: &[usize]) -> Result<()> {
        let clash =
            self.shape.iter().rev().zip(shape.iter().rev()).any(|(&a, &b)| a != b && a != 1 && b != 1);
        if clash {
            let expected = format!("a shape for `{name}` that broadcasts with {:?}", self.shape);
            return Err(mismatch(expected, format!("{shape:?}")));
        }
        self.shape.insert_from_slice(0, &shape[..shape.len().saturating_sub(self.shape.len())]);
        for (ours, &theirs) in self.shape.iter_mut().rev().zip(shape.iter().rev()) {
            *ours = if *ours == 1 { theirs } else { *ours };
        }
        Ok(())
    }

    /// Sets the shape to `size` elements, which the inputs must broadcast to.
    pub fn sized(self, size: usize) -> Result<Self> {
        if !matches!(self.shape[..], [] | [1]) && self.shape[..] != [size] {
            return Err(mismatch(
                format!("inputs that broadcast to the size {size}"),
                format!("{:?}", self.shape),
            ));
        }
        Ok(Self { shape: smallvec![size], is_sized: true, ..self })
    }

    pub fn extent(&self, axis: usize) -> Result<usize> {
        self.shape.get(axis).copied().ok_or_else(|| self.lacks_axis(axis))
    }

    /// Counts a negative axis from the end.
    pub fn axis(&self, axis: isize) -> Result<usize> {
        let counted = if axis < 0 { self.shape.len().checked_add_signed(axis) } else { Some(axis as usize) };
        counted.filter(|&counted| counted < self.shape.len()).ok_or_else(|| self.lacks_axis(axis))
    }

    fn lacks_axis(&self, axis: impl Display) -> Error {
        mismatch(format!("an axis of shape {:?}", self.shape), format!("axis {axis}"))
    }

    fn bind(&mut self, parameter: &Parameter, dtype: DType) -> Result<()> {
        match (self.dtype(&parameter.ty), &parameter.ty) {
            (Ok(wanted), _) if wanted != dtype => Err(mismatch(
                format!("an array of {wanted} for `{}`", parameter.name),
                format!("one of {dtype}; convert it with `cast`"),
            )),
            (Err(_), &Type::Placeholder(letter)) => {
                self.placeholders.push((letter, dtype));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn expect_shape(parameter: &Parameter, layout: &Layout, shape: &[usize]) -> Result<()> {
    if layout.shape() == shape {
        return Ok(());
    }
    Err(mismatch(format!("the shape {shape:?} for `{}`", parameter.name), format!("{:?}", layout.shape())))
}

fn expect_count(program: &Program, kind: &str, expected: usize, given: usize) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    Err(mismatch(format!("{expected} {kind}(s) for `{}`", program.name), given.to_string()))
}

pub(super) fn mismatch(expected: String, found: String) -> Error {
    Error::Mismatch { operation: OPERATION, expected, found }
}

pub(super) fn refuse(reason: String) -> Error {
    Error::Unsupported { operation: OPERATION, reason }
}
