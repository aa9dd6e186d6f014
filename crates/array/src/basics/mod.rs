//! The everyday operations on arrays, built on the generators.

mod arithmetic;
mod create;
mod totals;
mod typed;

pub use arithmetic::Arithmetic;
use kernsmith_runtime::{DType, Error, bf16, f16};
pub use typed::Number;

const PREAMBLE: &str = include_str!("basics.cuh");
const PARSES: &str = "our parameter lists parse";

/// The widest type of the same kind.
pub(crate) fn widest(dtype: DType) -> DType {
    match dtype {
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => DType::U64,
        DType::F16 | DType::BF16 | DType::F32 | DType::F64 => DType::F64,
        DType::C64 | DType::C128 => DType::C128,
        _ => DType::I64,
    }
}

/// The nearest value that a float of `dtype` holds.
pub(crate) fn rounded(value: f64, dtype: DType) -> f64 {
    match dtype {
        DType::F16 => f16::from_f64(value).into(),
        DType::BF16 => bf16::from_f64(value).into(),
        DType::F32 | DType::C64 => (value as f32).into(),
        _ => value,
    }
}

fn unsupported(operation: &'static str, reason: impl Into<String>) -> Error {
    Error::Unsupported { operation, reason: reason.into() }
}

fn elementwise(name: &str, inputs: &str, outputs: &str, operation: &str) -> crate::Elementwise {
    let kernel = crate::Elementwise::new(inputs, outputs, operation);
    kernel.and_then(|it| it.name(name)).expect(PARSES).preamble(PREAMBLE)
}
