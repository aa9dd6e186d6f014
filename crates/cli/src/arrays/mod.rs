//! Files of numbers: read by what they hold, and written in the format that their name says.

mod market;
pub mod npy;
mod npy_header;
mod text;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernsmith::{Array, Device, DynArray};
use kernsmith_support::foreign;
use kernsmith_support::table::Unpacked;

use crate::destination::{check_place, extension};
use crate::table;
use crate::time_unit::TimeUnit;

/// A file that has been opened.
pub enum Content {
    Numbers(DynArray),
    /// From `datetime64` or `timedelta64`: an array of `i64`, in ticks of so many units.
    Times(DynArray, u32, TimeUnit),
    /// Text that is still to be read.
    Table(Box<dyn Read + Send>),
}

/// Opens a .npy file, a Matrix Market file or a table, plain or gzipped.
pub fn open(path: &Path, device: &Device) -> Result<Content> {
    let Unpacked { start, stream } = Unpacked::new(File::open(path)?)?;
    if start.starts_with(foreign::NPY) {
        return npy::parse(stream, device);
    }
    foreign::check_text(&start)?;
    let letters: Vec<_> = start.iter().filter(|byte| byte.is_ascii_graphic()).take(14).copied().collect();
    let is_market = letters.starts_with(b"%")
        && String::from_utf8_lossy(&letters).to_lowercase().contains("%matrixmarket");
    match extension(path).as_deref() {
        _ if is_market => market::read(stream, device).map(Content::Numbers),
        Some("mtx") => market::read(stream, device).map(Content::Numbers),
        Some("npy") => bail!("it is not a .npy file; save one array with `numpy.save`"),
        _ => Ok(Content::Table(stream)),
    }
}

/// The numbers in a file, which may be a table of one column.
pub fn read(path: &Path, device: &Device) -> Result<DynArray> {
    let attempt = || match open(path, device)? {
        Content::Numbers(array) => Ok(array),
        Content::Times(..) => {
            bail!("it holds dates or times, which serve only as the positions of `integrate`")
        }
        Content::Table(stream) => only_column(stream, device),
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}

/// The table reader's own errors would name flags that do not apply to this file.
pub fn only_column(stream: Box<dyn Read + Send>, device: &Device) -> Result<DynArray> {
    let Ok(samples) = table::read(stream, &table::Format::default(), None, None) else {
        bail!("it is not a .npy file, a Matrix Market file, or one column of numbers")
    };
    samples.notes.iter().for_each(|note| crate::output::note(format_args!("note: {note}")));
    Ok(Array::from_slice(device, &samples.y)?.into_dyn())
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Npy,
    Csv,
    Market,
}

impl Format {
    /// A name that says no format, such as `/dev/stdout`, gets .npy.
    fn of(path: &Path) -> Result<Self> {
        match extension(path).as_deref() {
            None | Some("npy") => Ok(Self::Npy),
            Some("csv") => Ok(Self::Csv),
            Some("mtx") => Ok(Self::Market),
            Some(other) => {
                bail!("--out {}: cannot write a .{other} file; name it .npy, .csv or .mtx", path.display())
            }
        }
    }
}

/// Fails before the work if [`write()`] would fail after it, or replace one of `inputs`.
pub fn check_out<'a>(out: Option<&Path>, inputs: impl IntoIterator<Item = Option<&'a Path>>) -> Result<()> {
    let Some(out) = out else { return Ok(()) };
    check_place("--out", out, &inputs.into_iter().flatten().collect::<Vec<_>>())?;
    Format::of(out).map(drop)
}

/// Fails if the format of `out` cannot hold a result with so many `axes`.
pub fn check_axes(out: &Path, axes: usize) -> Result<()> {
    ensure!(
        axes <= 2 || Format::of(out)? == Format::Npy,
        "--out {}: the result has {axes} axes, which only a .npy file holds",
        out.display()
    );
    Ok(())
}

/// Writes an array of real or complex numbers, whole or not at all.
pub fn write(path: &Path, array: &DynArray) -> Result<()> {
    check_axes(path, array.shape().len())?;
    let outcome = match Format::of(path)? {
        Format::Npy => return npy::write(path, array),
        Format::Csv => text::write_csv(path, array),
        Format::Market => text::write_market(path, array),
    };
    outcome.with_context(|| format!("cannot write {}", path.display()))
}
