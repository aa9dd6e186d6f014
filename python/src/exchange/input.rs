//! An operand that is only read: an array or a number.

use kernsmith::{Operand, Scalar};
use pyo3::prelude::*;

use super::{Imported, Library};
use crate::error::Result;
use crate::number;

#[allow(clippy::large_enum_variant, reason = "it lives for one call, and a box would cost an allocation")]
pub enum Input {
    Array(Imported),
    Number(Scalar),
}

impl Input {
    pub fn read(object: &Bound<'_, PyAny>) -> Result<Self> {
        let number = match number::builtin(object)? {
            None if Library::of(object)?.is_none() => number::any(object)?,
            number => number,
        };
        number.map_or_else(|| super::import(object).map(Self::Array), |number| Ok(Self::Number(number)))
    }

    pub fn array(&self) -> Option<&Imported> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub fn array_mut(&mut self) -> Option<&mut Imported> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Array(imported) => (&imported.array).into(),
            Self::Number(number) => (*number).into(),
        }
    }
}
