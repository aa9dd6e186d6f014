//! Reading Matrix Market files, plain or gzipped.

mod body;
mod header;
mod text;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use self::body::Piece;
use self::header::Header;
use self::text::Chunks;
use crate::matrix::{Symmetry, assemble};
use crate::{Error, Matrix, Result};

impl Matrix {
    /// Reads a Matrix Market file, plain or gzipped, as `f64`, or as `Complex<f64>` if it is complex.
    ///
    /// Symmetric forms are mirrored, repeated entries are summed, and a vector becomes one column. The work is done
    /// in the current rayon pool.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        File::open(path)
            .map_err(Error::reading)
            .and_then(Self::read_from)
            .map_err(|error| error.in_file(path))
    }

    /// Like [`read`](Self::read), from any stream. To show progress or to cancel, wrap the stream.
    pub fn read_from(mut stream: impl Read + Send) -> Result<Self> {
        read(&mut stream)
    }
}

fn read(stream: &mut (dyn Read + Send)) -> Result<Matrix> {
    let mut chunks = Chunks::new(stream).map_err(Error::reading)?;
    let (header, after_header) = Header::read(&mut chunks)?;
    let mut pieces = parse(&header, std::iter::once(Ok(after_header)).chain(chunks))?;
    check_count(&header, &pieces)?;
    if header.dense {
        let mut positions = header.dense_positions();
        pieces.iter_mut().for_each(|piece| piece.place(&mut positions));
    } else if header.symmetry != Symmetry::General {
        check_one_triangle(&pieces)?;
    }
    let parts: Vec<_> = pieces.iter().map(Piece::triplets).collect();
    assemble(header.shape, header.field.dtype(), &parts, header.symmetry)
}

/// Parses chunks on every thread while the next are read. Memory grows only with what the file really holds.
fn parse(header: &Header, chunks: impl Iterator<Item = Result<Vec<u8>>> + Send) -> Result<Vec<Piece>> {
    let failed = AtomicBool::new(false);
    let parse_chunk = |(index, chunk): (usize, Result<Vec<u8>>)| {
        let piece = chunk.and_then(|text| Piece::parse(header, &text));
        failed.fetch_or(piece.is_err(), Ordering::Relaxed);
        (index, piece)
    };
    let wanted = chunks.take_while(|_| !failed.load(Ordering::Relaxed)).enumerate();
    let mut parsed: Vec<_> = wanted.par_bridge().map(parse_chunk).collect();
    parsed.sort_unstable_by_key(|&(index, _)| index);

    let mut lines_before = header.size_line;
    let number = |(_, piece): (usize, Result<Piece>)| match piece {
        Ok(mut piece) => {
            piece.lines_before = lines_before;
            lines_before += piece.lines();
            Ok(piece)
        }
        Err(Error::Format { line, reason, .. }) => Err(Error::at_line(lines_before + line, reason)),
        Err(error) => Err(error),
    };
    parsed.into_iter().map(number).collect()
}

fn check_count(header: &Header, pieces: &[Piece]) -> Result<()> {
    let (promised, found) = (header.entries, pieces.iter().map(|piece| piece.len).sum::<usize>());
    let reason = format!("the header promises {promised} entries, but the file has {found}");
    let mut lines = pieces.iter().flat_map(|piece| (0..piece.len).map(move |entry| (piece, entry)));
    match found.cmp(&promised) {
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Less => Err(Error::at_line(header.size_line, reason)),
        std::cmp::Ordering::Greater => {
            let (piece, entry) = lines.nth(promised).expect("there are more entries than that");
            let reason = format!("{reason}; the first extra one is on line {}", piece.line_of(entry));
            Err(Error::at_line(header.size_line, reason))
        }
    }
}

/// A symmetric file may use either triangle for each pair. With both, mirroring would double the value.
fn check_one_triangle(pieces: &[Piece]) -> Result<()> {
    let entries = || {
        pieces.iter().flat_map(|piece| {
            let positions = piece.rows.iter().copied().zip(piece.columns.iter().copied());
            positions.enumerate().map(move |(entry, position)| (position, piece, entry))
        })
    };
    let count = |side| entries().filter(|((row, column), ..)| row.cmp(column) == side).count();
    let sides = [std::cmp::Ordering::Less, std::cmp::Ordering::Greater];
    let rarer = if count(sides[0]) <= count(sides[1]) { sides[0] } else { sides[1] };
    let positions = entries().map(|(position, ..)| position);
    let mut mirrors: Vec<_> = positions.filter(|(i, j)| i.cmp(j) == rarer).map(|(i, j)| (j, i)).collect();
    mirrors.sort_unstable();
    let Some(((row, column), ..)) = entries().find(|(position, ..)| mirrors.binary_search(position).is_ok())
    else {
        return Ok(());
    };
    let locate = |wanted| {
        let (_, piece, entry) =
            entries().find(|(position, ..)| *position == wanted).expect("it was just seen");
        (piece.line_of(entry), wanted.0 + 1, wanted.1 + 1)
    };
    let (one, other) = (locate((row, column)), locate((column, row)));
    let ((first_line, ..), (line, i, j)) = (one.min(other), one.max(other));
    let reason = format!(
        "({i}, {j}) mirrors ({j}, {i}) on line {first_line}, but a symmetric file stores only one of them\n  \
         = help: if the file holds the whole matrix, write `general` in its first line"
    );
    Err(Error::at_line(line, reason))
}
