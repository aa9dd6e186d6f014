//! The vectors of the sparse commands: read from files of any number type, and shown as text or JSON.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use kernsmith::{Array, Complex, DType, Device, DynArray, Element, bf16, f16};
use serde_json::{Value, json};

use crate::arrays;
use crate::figures::number;

/// Longer vectors are shown by their ends.
const SHOWN: usize = 10;

pub(super) struct Vector {
    /// One number for each element, or two if it is complex.
    parts: Vec<f64>,
    pub complex: bool,
    /// The number of columns, if this is a row-major matrix of vectors.
    pub vectors: Option<usize>,
    /// What to call it in an error.
    name: String,
}

impl Vector {
    /// The `len` numbers in `path`, or without a path that many of `default`.
    pub fn read(path: Option<&Path>, len: usize, default: f64, cpu: &Device) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self {
                parts: vec![default; len],
                complex: false,
                vectors: None,
                name: String::new(),
            });
        };
        Self::of_one(path, &arrays::read(path, cpu)?, len)
    }

    /// Like [`read`](Self::read), but the file may also have `len` rows of several columns.
    pub fn read_columns(path: &Path, len: usize, cpu: &Device) -> Result<Self> {
        let (array, name) = (arrays::read(path, cpu)?, path.display().to_string());
        match *array.shape() {
            [rows, vectors] if rows == len && vectors > 1 => {
                Ok(Self { name, vectors: Some(vectors), ..Self::download(&array)? })
            }
            [rows, vectors] if rows > 1 && vectors > 1 => {
                bail!(
                    "{name} has the shape {:?}, but the matrix needs {len} rows, with a vector in each column",
                    array.shape()
                )
            }
            _ => Self::of_one(path, &array, len),
        }
    }

    /// The number of columns in `path`, and its real numbers row by row.
    pub fn read_table(path: &Path, cpu: &Device) -> Result<(usize, Vec<f64>)> {
        let array = arrays::read(path, cpu)?;
        ensure!(
            matches!(array.shape().len(), 1 | 2) && !array.dtype().is_complex(),
            "{} must be a table of real numbers, but it has the shape {:?} and holds {}",
            path.display(),
            array.shape(),
            array.dtype()
        );
        Ok((array.shape().get(1).copied().unwrap_or(1), Self::download(&array)?.parts))
    }

    fn of_one(path: &Path, array: &DynArray, len: usize) -> Result<Self> {
        let (name, shape) = (path.display().to_string(), array.shape());
        ensure!(
            array.len() == len && shape.iter().filter(|&&extent| extent != 1).count() <= 1,
            "{name} has the shape {shape:?}, but the matrix needs a vector of {len} elements"
        );
        Ok(Self { name, ..Self::download(array)? })
    }

    fn download(array: &DynArray) -> Result<Self> {
        fn widen<T: Element, const N: usize>(
            array: &DynArray,
            convert: fn(T) -> [f64; N],
        ) -> Result<Vec<f64>> {
            Ok(array
                .view()
                .typed::<T>()?
                .to_vec()?
                .into_iter()
                .map(convert)
                .collect::<Vec<_>>()
                .into_flattened())
        }
        macro_rules! by_type {
            ($($dtype:ident: $rust:ty),*) => {
                match array.dtype() {
                    $(DType::$dtype => widen(array, |it: $rust| [f64::from(it)])?,)*
                    DType::I64 => widen(array, |it: i64| [it as f64])?,
                    DType::U64 => widen(array, |it: u64| [it as f64])?,
                    DType::C64 => widen(array, |it: Complex<f32>| [it.re.into(), it.im.into()])?,
                    DType::C128 => widen(array, |it: Complex<f64>| [it.re, it.im])?,
                    other => bail!("a vector cannot hold {other}"),
                }
            };
        }
        let parts = by_type!(
            Bool: bool, I8: i8, I16: i16, I32: i32, U8: u8, U16: u16, U32: u32, F16: f16, BF16: bf16, F32: f32, F64: f64
        );
        Ok(Self { parts, complex: array.dtype().is_complex(), vectors: None, name: String::new() })
    }

    /// `dtype` is that of a plan that was made for this vector.
    pub fn upload(self, device: &Device, dtype: DType) -> Result<DynArray> {
        fn narrow<T: Element>(from: &Vector, to: &Device, convert: fn(f64, f64) -> T) -> Result<DynArray> {
            let elements = from.elements().map(|it| convert(it[0], it.get(1).copied().unwrap_or(0.0)));
            Ok(Array::from_slice(to, &elements.collect::<Vec<_>>())?.into_dyn())
        }
        if dtype.align() == size_of::<f32>() {
            let finite = self.parts.iter().filter(|it| it.is_finite());
            let (name, largest) = (&self.name, finite.fold(0.0, |largest, it| it.abs().max(largest)));
            ensure!(
                largest == 0.0 || (largest as f32).is_normal(),
                "the largest value in {name}, {largest:e}, is out of the range of single precision\n  = help: drop --single"
            );
        }
        let flat = match dtype {
            DType::F32 => narrow(&self, device, |re, _| re as f32),
            DType::F64 => Ok(Array::from_slice(device, &self.parts)?.into_dyn()),
            DType::C64 => narrow(&self, device, |re, im| Complex::new(re as f32, im as f32)),
            _ => narrow(&self, device, Complex::new),
        }?;
        Ok(match self.vectors {
            Some(vectors) => flat.reshape([self.elements().len() / vectors, vectors])?,
            None => flat,
        })
    }

    fn elements(&self) -> std::slice::ChunksExact<'_, f64> {
        self.parts.chunks_exact(1 + usize::from(self.complex))
    }

    /// A result, whose single-precision numbers print with no more digits than they have.
    fn to_show(result: &DynArray) -> Result<Self> {
        let mut vector = Self { vectors: result.shape().get(1).copied(), ..Self::download(result)? };
        if result.dtype().align() == size_of::<f32>() {
            vector.parts.iter_mut().for_each(|it| *it = format!("{:e}", *it as f32).parse().unwrap_or(*it));
        }
        Ok(vector)
    }

    fn to_json(&self) -> Value {
        let element =
            |it: &[f64]| if self.complex { json!([number(it[0]), number(it[1])]) } else { number(it[0]) };
        let elements: Vec<_> = self.elements().map(element).collect();
        match self.vectors {
            Some(vectors) => elements.chunks(vectors).collect(),
            None => elements.into(),
        }
    }

    fn preview(&self) -> String {
        let element = |it: &[f64]| {
            if self.complex { format!("{:?}{:+?}i", it[0], it[1]) } else { format!("{:?}", it[0]) }
        };
        let at = |index| self.elements().nth(index).map(element).unwrap_or_default();
        let (len, vectors) = (self.elements().len(), self.vectors.unwrap_or(1));
        let list = match self.vectors {
            Some(_) => listed(len / vectors, |row| listed(vectors, |column| at(row * vectors + column))),
            None => listed(len, at),
        };
        if vectors.max(len / vectors) > SHOWN { format!("{list} (save it all with --out)") } else { list }
    }
}

fn listed(len: usize, item: impl Fn(usize) -> String) -> String {
    let list = |range: std::ops::Range<usize>| range.map(&item).collect::<Vec<_>>().join(", ");
    match len {
        ..=SHOWN => format!("[{}]", list(0..len)),
        _ => format!("[{}, ..., {}]", list(0..3), list(len - 3..len)),
    }
}

/// Saves `result` to `out`, or without one adds it to `document` or to `text`, whichever is to be printed.
pub(super) fn save_or_print(
    name: &str,
    result: &DynArray,
    out: Option<&Path>,
    json: bool,
    mut document: Value,
    text: &str,
) -> Result<()> {
    let shown = match out {
        Some(out) => arrays::write(out, result).map(|()| None)?,
        None => Some(Vector::to_show(result)?),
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
