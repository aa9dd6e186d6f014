//! The entries of one chunk of a Matrix Market file.

use super::header::{Field, Header};
use super::text::Cursor;
use crate::matrix::{Symmetry, Triplets};
use crate::{Error, Result};

const NOT_REAL: &str = "a Hermitian matrix has only real numbers on its diagonal";

/// Entries as a file lists them. An `array` file gives no positions.
#[derive(Clone, Default)]
pub(super) struct Entries {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    /// One number for each entry, or two if it is complex.
    pub numbers: Vec<f64>,
}

/// What is remembered of a chunk.
#[derive(Default)]
pub(super) struct Piece {
    /// Those parts of its entries that are needed once the whole file has been read.
    pub kept: Entries,
    /// The entries that the text had.
    pub len: usize,
    /// Runs of blank and comment lines, as the entry that follows and the number of lines.
    gaps: Vec<(usize, usize)>,
    pub lines_before: usize,
}

impl Piece {
    /// Replaces `entries` with those of `text`. The line of an error counts from the start of `text`.
    pub fn parse(header: &Header, text: &[u8], entries: &mut Entries) -> Result<Self> {
        let (mut piece, mut cursor) = (Self::default(), Cursor(text));
        entries.rows.clear();
        entries.columns.clear();
        entries.numbers.clear();
        while !cursor.0.is_empty() {
            if !cursor.at_line_end() {
                entries
                    .read(header, &mut cursor)
                    .map_err(|reason| Error::at_line(piece.lines() + 1, reason))?;
                piece.len += 1;
            } else if let Some((_, lines)) = piece.gaps.last_mut().filter(|gap| gap.0 == piece.len) {
                *lines += 1;
            } else {
                piece.gaps.push((piece.len, 1));
            }
            cursor.finish_line();
        }
        Ok(piece)
    }

    pub fn lines(&self) -> usize {
        self.len + self.gaps.iter().map(|gap| gap.1).sum::<usize>()
    }

    /// Gives the values of an `array` file their positions, and drops its zeros.
    pub fn place(
        &mut self,
        symmetry: Symmetry,
        positions: &mut impl Iterator<Item = (u32, u32)>,
    ) -> Result<()> {
        let numbers = std::mem::take(&mut self.kept.numbers);
        let Some(width) = numbers.len().checked_div(self.len) else { return Ok(()) };
        for (entry, (value, (row, column))) in numbers.chunks(width).zip(positions).enumerate() {
            if let (Symmetry::Hermitian, &[real, imaginary]) = (symmetry, value)
                && row == column
                && !is_real(real, imaginary)
            {
                return Err(Error::at_line(self.line_of(entry), NOT_REAL));
            }
            if value.iter().any(|&part| part != 0.0) {
                self.kept.rows.push(row);
                self.kept.columns.push(column);
                self.kept.numbers.extend(value);
            }
        }
        Ok(())
    }

    pub fn line_of(&self, entry: usize) -> usize {
        let skipped: usize = self.gaps.iter().filter(|gap| gap.0 <= entry).map(|gap| gap.1).sum();
        self.lines_before + skipped + entry + 1
    }
}

impl Entries {
    #[inline(always)]
    fn read(&mut self, header: &Header, cursor: &mut Cursor) -> Result<(), String> {
        let mut on_diagonal = false;
        if !header.dense {
            let row = index(cursor, "row", header.shape[0])?;
            let column = if header.vector { 0 } else { index(cursor, "column", header.shape[1])? };
            self.rows.push(row);
            self.columns.push(column);
            on_diagonal = row == column;
        }
        let real = if header.field == Field::Pattern { 1.0 } else { number(cursor, "a value")? };
        self.numbers.push(real);
        let mut imaginary = 0.0;
        if header.field == Field::Complex {
            imaginary = number(cursor, "an imaginary part")?;
            self.numbers.push(imaginary);
        }
        if header.symmetry == Symmetry::Skew && on_diagonal && (real, imaginary) != (0.0, 0.0) {
            return Err("a skew-symmetric matrix has only zeros on its diagonal".into());
        }
        if header.symmetry == Symmetry::Hermitian && on_diagonal && !is_real(real, imaginary) {
            return Err(NOT_REAL.into());
        }
        if cursor.at_line_end() { Ok(()) } else { Err(cursor.expected("the end of the entry")) }
    }

    pub fn triplets(&self) -> Triplets<'_> {
        Triplets { rows: &self.rows, columns: &self.columns, values: bytemuck::cast_slice(&self.numbers) }
    }
}

/// Whether a number is real, but for the rounding of whatever computed it.
fn is_real(real: f64, imaginary: f64) -> bool {
    imaginary == 0.0 || imaginary.abs() <= 1e-7 * real.abs()
}

#[inline(always)]
fn number(cursor: &mut Cursor, what: &str) -> Result<f64, String> {
    cursor.real().ok_or_else(|| cursor.expected(what))
}

/// Reads an index that counts from 1, and returns it counted from 0.
#[inline(always)]
fn index(cursor: &mut Cursor, axis: &str, extent: usize) -> Result<u32, String> {
    match cursor.whole_number() {
        Some(index) if (1..=extent).contains(&index) => Ok(index as u32 - 1),
        wrong => Err(describe_index(wrong, *cursor, axis, extent)),
    }
}

#[cold]
fn describe_index(index: Option<usize>, cursor: Cursor, axis: &str, extent: usize) -> String {
    match index {
        None => cursor.expected(&format!("a {axis} from 1 to {extent}")),
        Some(0) => {
            format!("the {axis} is 0, but Matrix Market counts from 1\n  = help: add 1 to every index")
        }
        Some(index) => format!("{axis} {index} is out of range: the matrix has {extent} {axis}s"),
    }
}
