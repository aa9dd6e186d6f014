//! Writing real and complex arrays of up to two axes as CSV and Matrix Market, so that they read back exactly.

use std::path::Path;

use anyhow::Result;
use kernsmith::DynArray;
use kernsmith::bytemuck::pod_read_unaligned;
use kernsmith_support::file::write_whole;

struct Grid {
    bytes: Vec<u8>,
    rows: usize,
    columns: usize,
    size: usize,
    /// The size of a real number, or of each part of a complex one.
    part: usize,
}

impl Grid {
    /// A vector is one column.
    fn of(array: &DynArray) -> Result<Self> {
        let [rows, columns] = [0, 1].map(|axis| array.shape().get(axis).copied().unwrap_or(1));
        Ok(Self {
            bytes: array.to_bytes()?,
            rows,
            columns,
            size: array.dtype().size(),
            part: array.dtype().align(),
        })
    }

    /// The real part of an element, and its imaginary part if it has one.
    fn element(&self, row: usize, column: usize) -> (f64, Option<f64>) {
        let real = |bytes: &[u8]| match bytes.len() {
            4 => pod_read_unaligned::<f32>(bytes).into(),
            _ => pod_read_unaligned(bytes),
        };
        let (re, im) =
            self.bytes[(row * self.columns + column) * self.size..][..self.size].split_at(self.part);
        (real(re), (!im.is_empty()).then(|| real(im)))
    }
}

/// No header is written. Complex numbers are `1.0+2.0j`, as NumPy reads them.
pub fn write_csv(path: &Path, array: &DynArray) -> Result<()> {
    let grid = Grid::of(array)?;
    Ok(write_whole(path, |out| {
        for (row, column) in (0..grid.rows).flat_map(|row| (0..grid.columns).map(move |column| (row, column)))
        {
            let end = if column + 1 == grid.columns { '\n' } else { ',' };
            match grid.element(row, column) {
                (re, None) => write!(out, "{re:?}{end}")?,
                (re, Some(im)) => write!(
                    out,
                    "{re:?}{}{:?}j{end}",
                    if im.is_sign_negative() { '-' } else { '+' },
                    im.abs()
                )?,
            }
        }
        Ok(())
    })?)
}

pub fn write_market(path: &Path, array: &DynArray) -> Result<()> {
    let (grid, field) = (Grid::of(array)?, if array.dtype().is_complex() { "complex" } else { "real" });
    Ok(write_whole(path, |out| {
        writeln!(out, "%%MatrixMarket matrix array {field} general\n{} {}", grid.rows, grid.columns)?;
        for (row, column) in (0..grid.columns).flat_map(|column| (0..grid.rows).map(move |row| (row, column)))
        {
            match grid.element(row, column) {
                (re, None) => writeln!(out, "{re:?}")?,
                (re, Some(im)) => writeln!(out, "{re:?} {im:?}")?,
            }
        }
        Ok(())
    })?)
}
