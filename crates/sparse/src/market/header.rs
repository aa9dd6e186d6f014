//! The banner and the size line of a Matrix Market file.

use kernsmith_runtime::DType;
use kernsmith_support::foreign;

use super::chunks::Chunks;
use super::text::{Cursor, excerpt};
use crate::matrix::{Symmetry, check_shape};
use crate::{Error, Result};

const EXAMPLE: &str = "%%MatrixMarket matrix coordinate real general";

/// What follows an entry's position. Integers are read as reals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Pattern,
    Real,
    Complex,
}

impl Field {
    pub fn dtype(self) -> DType {
        if self == Self::Complex { DType::C128 } else { DType::F64 }
    }
}

pub(super) struct Header {
    /// Whether entries have one index.
    pub vector: bool,
    /// Whether this is an `array` file, which lists every value and no positions.
    pub dense: bool,
    pub field: Field,
    pub symmetry: Symmetry,
    pub shape: [usize; 2],
    pub entries: usize,
    pub size_line: usize,
}

impl Header {
    /// The header, and what followed it in its chunk.
    pub fn read(chunks: &Chunks) -> Result<(Self, Vec<u8>)> {
        let (mut banner, mut line, mut chunk) = (None::<Self>, 0, Vec::new());
        while let Some((_, outcome)) = chunks.take(&mut chunk) {
            outcome.map_err(|error| match error {
                Error::Format { reason, .. } => Error::at_line(line + 1, reason),
                other => other,
            })?;
            if line == 0 {
                foreign::check_text(&chunk).map_err(|cause| Error::at_line(1, cause.to_string()))?;
            }
            let mut cursor = Cursor(&chunk);
            while !cursor.0.is_empty() {
                line += 1;
                let fail = |reason| Error::at_line(line, reason);
                let Some(mut header) = banner.take() else {
                    let text = cursor.finish_line().trim_ascii();
                    banner = (!text.is_empty()).then(|| Self::from_banner(text)).transpose().map_err(fail)?;
                    continue;
                };
                if !cursor.at_line_end() {
                    header.read_sizes(&mut cursor).map_err(fail)?;
                    return Ok((Self { size_line: line, ..header }, cursor.0.to_vec()));
                }
                cursor.finish_line();
                banner = Some(header);
            }
        }
        let reason = if banner.is_some() { "the file ends before its sizes" } else { "the file is empty" };
        Err(Error::at_line(line.max(1), reason))
    }

    fn from_banner(text: &[u8]) -> Result<Self, String> {
        let lower = String::from_utf8_lossy(text).to_lowercase();
        let mut words =
            lower.trim_start_matches('%').split_whitespace().take_while(|it| !it.starts_with('%'));
        if !lower.starts_with('%') || words.next() != Some("matrixmarket") {
            return Err(format!("expected a banner such as `{EXAMPLE}`, found `{}`", excerpt(text)));
        }
        let vector = choose(words.next(), &[("matrix", false), ("vector", true)])?;
        let dense = choose(words.next(), &[("coordinate", false), ("array", true)])?;
        let fields = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Real),
            ("unsigned-integer", Field::Real),
            ("complex", Field::Complex),
            ("pattern", Field::Pattern),
        ];
        let field = choose(words.next(), &fields)?;
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Hermitian),
        ];
        let symmetry = choose(words.next().or(vector.then_some("general")), &symmetries)?;
        if let Some(word) = words.next() {
            return Err(format!("expected the end of the banner, found `{}`", excerpt(word.as_bytes())));
        }
        if dense && field == Field::Pattern {
            return Err("an `array` lists values, so it cannot be a `pattern`".into());
        }
        Ok(Self { vector, dense, field, symmetry, shape: [0; 2], entries: 0, size_line: 0 })
    }

    fn read_sizes(&mut self, cursor: &mut Cursor) -> Result<(), String> {
        let mut size = |what| cursor.whole_number().ok_or_else(|| cursor.expected(what));
        let rows = size("the number of rows")?;
        let columns = if self.vector { 1 } else { size("the number of columns")? };
        self.shape = [rows, columns];
        check_shape(self.shape)?;
        if self.symmetry != Symmetry::General && rows != columns {
            return Err(format!("a matrix with a symmetry must be square, but this is {rows} x {columns}"));
        }
        self.entries = match self.symmetry {
            _ if !self.dense => size("the number of entries")?,
            Symmetry::General => rows * columns,
            Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
            Symmetry::Symmetric | Symmetry::Hermitian => rows * (rows + 1) / 2,
        };
        if !cursor.at_line_end() {
            return Err(cursor.expected("the end of the sizes"));
        }
        cursor.finish_line();
        Ok(())
    }

    /// The position of each value of an `array` file: down each column, from the diagonal if there is a symmetry.
    pub fn dense_positions(&self) -> impl Iterator<Item = (u32, u32)> {
        let [rows, columns] = self.shape.map(|extent| extent as u32);
        (0..columns).flat_map(move |column| {
            let first = match self.symmetry {
                Symmetry::General => 0,
                Symmetry::Skew => column + 1,
                Symmetry::Symmetric | Symmetry::Hermitian => column,
            };
            (first..rows).map(move |row| (row, column))
        })
    }
}

fn choose<T: Copy>(word: Option<&str>, choices: &[(&str, T)]) -> Result<T, String> {
    choices.iter().find(|(name, _)| Some(*name) == word).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let found = word.map_or("its end".into(), |word| format!("`{}`", excerpt(word.as_bytes())));
        format!("expected one of {} in the banner, found {found}", names.join(", "))
    })
}
