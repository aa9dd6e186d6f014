//! An integral as text or JSON.

use anyhow::Result;
use kernsmith::DynArray;
use kernsmith::bytemuck::pod_read_unaligned;
use serde::{Serialize, Serializer};

use crate::figures::number;
use crate::output;

/// The bytes of an `f32` or `f64`, which is shown with the fewest digits that give it back.
struct Real<'a>(&'a [u8]);

impl Serialize for Real<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_single = self.0.len() == 4;
        let value: f64 =
            if is_single { pod_read_unaligned::<f32>(self.0).into() } else { pod_read_unaligned(self.0) };
        match is_single && value.is_finite() {
            true => serializer.serialize_f32(value as f32),
            false => number(value).serialize(serializer),
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Value<'a> {
    Real(Real<'a>),
    Complex(Real<'a>, Real<'a>),
    Array(Vec<Value<'a>>),
}

fn elements<'a>(result: &DynArray, bytes: &'a [u8]) -> impl Iterator<Item = Value<'a>> {
    let part = result.dtype().align();
    bytes.chunks(result.dtype().size()).map(move |element| match element.split_at(part) {
        (real, []) => Value::Real(Real(real)),
        (re, im) => Value::Complex(Real(re), Real(im)),
    })
}

pub fn print_json(result: &DynArray, unit: Option<&str>) -> Result<()> {
    #[derive(Serialize)]
    struct Document<'a> {
        shape: &'a [usize],
        value: Value<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        unit: Option<&'a str>,
    }
    let bytes = result.to_bytes()?;
    let mut values: Vec<_> = elements(result, &bytes).collect();
    let value = if result.shape().is_empty() { values.remove(0) } else { Value::Array(values) };
    output::print_json(&Document { shape: result.shape(), value, unit })
}

/// One number a line, or for more axes than one, one row of the last axis a line.
pub fn print_text(result: &DynArray) -> Result<()> {
    let bytes = result.to_bytes()?;
    let width = if let [_, .., last] = result.shape() { *last } else { 1 };
    output::print_with(|out| {
        for (value, number) in elements(result, &bytes).zip(1..) {
            let end = if number % width == 0 { '\n' } else { '\t' };
            write!(out, "{}{end}", serde_json::to_string(&value)?.replace('"', ""))?;
        }
        Ok(())
    })
}
