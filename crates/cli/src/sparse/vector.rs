//! The vectors of the sparse commands: read from .npy files of any number type, and shown as text or JSON.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernsmith::{Array, Complex, DType, Device, DynArray, Element, bf16, f16};
use serde_json::{Value, json};

use crate::npy;

/// Longer vectors are shown by their ends.
const SHOWN: usize = 10;

pub(super) struct Vector {
    numbers: Vec<Complex<f64>>,
    pub complex: bool,
}

impl Vector {
    /// The `len` numbers in `path`, or without a path that many of `default`.
    pub fn read(path: Option<&Path>, len: usize, default: f64, cpu: &Device) -> Result<Self> {
        let Some(path) = path else { return Ok(Self { numbers: vec![default.into(); len], complex: false }) };
        let array = npy::read(path, cpu)?;
        let (file, shape) = (path.display(), array.shape());
        ensure!(
            array.len() == len && shape.iter().filter(|&&extent| extent != 1).count() <= 1,
            "{file} has the shape {shape:?}, but the matrix needs a vector of {len} elements"
        );
        Self::download(&array)
    }

    pub fn download(array: &DynArray) -> Result<Self> {
        fn widen<T: Element>(array: &DynArray, convert: fn(T) -> Complex<f64>) -> Result<Vec<Complex<f64>>> {
            Ok(array.view().typed::<T>()?.to_vec()?.into_iter().map(convert).collect())
        }
        macro_rules! by_type {
            ($($dtype:ident: $rust:ty),*) => {
                match array.dtype() {
                    $(DType::$dtype => widen::<$rust>(array, |it| f64::from(it).into())?,)*
                    DType::I64 => widen::<i64>(array, |it| (it as f64).into())?,
                    DType::U64 => widen::<u64>(array, |it| (it as f64).into())?,
                    DType::C64 => widen::<Complex<f32>>(array, |it| Complex::new(it.re.into(), it.im.into()))?,
                    DType::C128 => widen(array, |it| it)?,
                    other => bail!("a vector cannot hold {other}"),
                }
            };
        }
        let numbers = by_type!(
            Bool: bool, I8: i8, I16: i16, I32: i32, U8: u8, U16: u16, U32: u32, F16: f16, BF16: bf16, F32: f32, F64: f64
        );
        Ok(Self { numbers, complex: matches!(array.dtype(), DType::C64 | DType::C128) })
    }

    /// `dtype` is that of a plan that was made for this vector.
    pub fn upload(&self, device: &Device, dtype: DType) -> Result<DynArray> {
        fn narrow<T: Element>(
            from: &Vector,
            to: &Device,
            convert: fn(&Complex<f64>) -> T,
        ) -> Result<DynArray> {
            Ok(Array::from_slice(to, &from.numbers.iter().map(convert).collect::<Vec<_>>())?.into_dyn())
        }
        match dtype {
            DType::F32 => narrow(self, device, |it| it.re as f32),
            DType::F64 => narrow(self, device, |it| it.re),
            DType::C64 => narrow(self, device, |it| Complex::new(it.re as f32, it.im as f32)),
            _ => narrow(self, device, |it| *it),
        }
    }

    pub fn to_json(&self) -> Value {
        let element = |it: &Complex<f64>| {
            if self.complex { json!([number(it.re), number(it.im)]) } else { number(it.re) }
        };
        self.numbers.iter().map(element).collect()
    }

    pub fn preview(&self) -> String {
        let element = |it: &Complex<f64>| {
            if self.complex { format!("{:?}{:+?}i", it.re, it.im) } else { format!("{:?}", it.re) }
        };
        let list = |numbers: &[_]| numbers.iter().map(element).collect::<Vec<_>>().join(", ");
        match self.numbers.len() {
            ..=SHOWN => format!("[{}]", list(&self.numbers)),
            len => format!(
                "[{}, ..., {}] (save it all with --out)",
                list(&self.numbers[..3]),
                list(&self.numbers[len - 3..])
            ),
        }
    }
}

/// JSON has no infinity or NaN, so they become `"inf"`, `"-inf"` and `"nan"`.
pub(super) fn number(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().to_lowercase().into() }
}

/// Saves `result` to `out`, or without one adds it to `document` or to `text`, whichever is to be printed.
pub(super) fn deliver(
    name: &str,
    result: &DynArray,
    out: Option<&Path>,
    json: bool,
    mut document: Value,
    text: &str,
) -> Result<()> {
    let shown = match out {
        Some(out) => npy::write(out, result).map(|()| None)?,
        None => Some(Vector::download(result)?),
    };
    if json {
        if let Some(vector) = shown {
            document[name] = vector.to_json();
        }
        return crate::output::print_json(&document);
    }
    let place = out.map(|out| format!("saved in {}", out.display()));
    crate::output::print(format_args!(
        "{text}\n{name}:       {}",
        shown.map(|it| it.preview()).or(place).unwrap_or_default()
    ))
}
