//! Reading Matrix Market files, plain or gzipped.

mod body;
mod chunks;
mod decimal;
mod header;
mod text;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rayon::prelude::*;

use self::body::{Entries, Piece};
use self::chunks::Chunks;
use self::header::Header;
use crate::matrix::{Assembly, Stage, Symmetry};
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
            .and_then(|file| read(&Chunks::of_file(&file).map_err(Error::reading)?))
            .map_err(|error| error.in_file(path))
    }

    /// Like [`read`](Self::read), from any stream. To show progress or to cancel, wrap the stream.
    pub fn read_from(stream: impl Read + Send) -> Result<Self> {
        read(&Chunks::of_stream(Box::new(stream)).map_err(Error::reading)?)
    }
}

/// Memory grows only with what the file really holds.
fn read(chunks: &Chunks) -> Result<Matrix> {
    let (header, after_header) = Header::read(chunks)?;
    let assembly = Assembly::new(header.shape, header.field.dtype(), header.symmetry, header.entries);
    let mut firsts = vec![None; rayon::current_num_threads()];
    firsts[0] = Some(after_header);
    let workers = firsts.into_par_iter().with_max_len(1).map(|first| parse(&header, assembly, first, chunks));
    let (stages, parsed): (Vec<_>, Vec<_>) = workers.unzip();
    let mut pieces = number_lines(&header, parsed.into_iter().flatten().collect())?;
    check_count(&header, &pieces)?;
    if header.dense {
        let mut positions = header.dense_positions();
        pieces.iter_mut().try_for_each(|piece| piece.place(header.symmetry, &mut positions))?;
        return assembly.build(&pieces.iter().map(|piece| piece.kept.triplets()).collect::<Vec<_>>());
    }
    check_one_triangle(&pieces)?;
    drop(pieces);
    assembly.finish(stages)
}

/// The outcome of each chunk, with its number.
type Parsed = Vec<(usize, Result<Piece>)>;

/// One thread's work: `first`, which is chunk 0, and then whichever chunks it can take.
fn parse(header: &Header, assembly: Assembly, first: Option<Vec<u8>>, chunks: &Chunks) -> (Stage, Parsed) {
    let (mut stage, mut parsed, mut entries) = (Stage::default(), Vec::new(), Entries::default());
    let mut waiting = first.is_some().then_some((0, Ok(())));
    let mut text = first.unwrap_or_default();
    while let Some((number, outcome)) = waiting.take().or_else(|| chunks.take(&mut text)) {
        let mut piece = outcome.and_then(|()| Piece::parse(header, &text, &mut entries));
        match &mut piece {
            Err(_) => chunks.close(),
            Ok(piece) if header.dense => piece.kept = entries.clone(),
            Ok(piece) => {
                assembly.add(&mut stage, number, entries.triplets());
                if header.symmetry != Symmetry::General {
                    (piece.kept.rows, piece.kept.columns) = (entries.rows.clone(), entries.columns.clone());
                }
            }
        }
        parsed.push((number, piece));
    }
    (stage, parsed)
}

/// The pieces in their order, or the first error, with lines counted from the start of the file.
fn number_lines(header: &Header, mut parsed: Parsed) -> Result<Vec<Piece>> {
    parsed.sort_unstable_by_key(|&(number, _)| number);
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
            let positions = piece.kept.rows.iter().copied().zip(piece.kept.columns.iter().copied());
            positions.enumerate().map(move |(entry, position)| (position, piece, entry))
        })
    };
    let count = |side| {
        let of =
            |kept: &Entries| kept.rows.iter().zip(&kept.columns).filter(|(i, j)| i.cmp(j) == side).count();
        (pieces.par_iter().map(|piece| of(&piece.kept)).sum::<usize>(), side)
    };
    let (1.., rarer) = count(std::cmp::Ordering::Less).min(count(std::cmp::Ordering::Greater)) else {
        return Ok(());
    };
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
