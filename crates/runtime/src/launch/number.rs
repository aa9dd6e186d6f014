//! Numbers with no type of their own, from a command line or an interpreter, converted to a parameter's.

use std::fmt;

use bytemuck::NoUninit;

use crate::{DType, bf16, f16};

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Integer(i128),
    Real(f64),
    Complex(f64, f64),
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let integer = text.parse().ok().or_else(|| text.to_lowercase().parse::<bool>().ok().map(i128::from));
        let complex = || text.parse().ok().map(|it: crate::Complex<f64>| Self::Complex(it.re, it.im));
        integer.map(Self::Integer).or_else(|| text.parse().ok().map(Self::Real)).or_else(complex)
    }

    /// Writes this as a `dtype` to `slot`, which has its size. `None` if it does not fit.
    pub fn write(self, dtype: DType, slot: &mut [u8]) -> Option<()> {
        fn put(slot: &mut [u8], value: impl NoUninit) {
            slot.copy_from_slice(bytemuck::bytes_of(&value));
        }
        let (integer, re, im) = match self {
            Self::Integer(value) => (Some(value), value as f64, None),
            Self::Real(value) => ((value.fract() == 0.0).then_some(value as i128), value, None),
            Self::Complex(re, im) => (None, re, Some(im)),
        };
        let real = Some(re).filter(|_| im.is_none());
        // Rounding is expected of a float, but turning a finite number into an infinite one is not.
        let single = |value: f64| Some(value as f32).filter(|it| it.is_finite() == value.is_finite());
        match dtype {
            DType::Bool => put(slot, u8::try_from(integer?).ok().filter(|&value| value <= 1)?),
            DType::I8 => put(slot, i8::try_from(integer?).ok()?),
            DType::I16 => put(slot, i16::try_from(integer?).ok()?),
            DType::I32 => put(slot, i32::try_from(integer?).ok()?),
            DType::I64 => put(slot, i64::try_from(integer?).ok()?),
            DType::U8 => put(slot, u8::try_from(integer?).ok()?),
            DType::U16 => put(slot, u16::try_from(integer?).ok()?),
            DType::U32 => put(slot, u32::try_from(integer?).ok()?),
            DType::U64 => put(slot, u64::try_from(integer?).ok()?),
            DType::F16 => put(slot, real.map(f16::from_f64).filter(|it| it.is_finite() == re.is_finite())?),
            DType::BF16 => put(slot, real.map(bf16::from_f64).filter(|it| it.is_finite() == re.is_finite())?),
            DType::F32 => put(slot, single(real?)?),
            DType::F64 => put(slot, real?),
            DType::C64 => put(slot, [single(re)?, single(im.unwrap_or(0.0))?]),
            DType::C128 => put(slot, [re, im.unwrap_or(0.0)]),
        }
        Some(())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value:?}"),
            Self::Complex(re, im) => write!(f, "{re:?}{im:+?}j"),
        }
    }
}
