//! The diagonal layout: no column indices, one bit for each row and diagonal, and no values where they are constant.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::survey::Survey;
use super::{LANES, Part, Stray, Values, sample};
use crate::matrix::memory::{Bytes, split};
use crate::{Matrix, Result};

/// Enough for a 125-point stencil. The constants of that many still fit a kernel's parameters.
const MOST_DIAGONALS: usize = 128;
const SAMPLED_ROWS: usize = 4096;
/// So many rows are enough to rule most matrices out.
const GLANCED_ROWS: usize = 128;
/// What an isolated entry costs in the general kernel, in bytes, with its scattered use of x and y.
const STRAY_COST: f64 = 48.0;
pub(crate) const SLICES_PER_TASK: usize = 256;
/// A core's prefetcher keeps more in flight for several streams of memory than for one. Nine are too many.
pub(super) const CPU_STREAMS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Diagonal {
    /// The column minus the row.
    pub offset: i64,
    pub constant: bool,
}

pub(crate) struct Diagonals {
    /// By rising offset.
    pub diagonals: Vec<Diagonal>,
    /// A finite number for each diagonal, which is used if that is constant.
    pub constants: Bytes,
    /// `[slice][diagonal / 8][lane]`: bit `diagonal % 8` tells whether the row has that entry.
    pub masks: Bytes,
    /// The stored diagonals are dealt in turn to this many streams.
    pub streams: usize,
    /// `[task][stream][slice in task][diagonal in stream][lane]`, which for one stream is `[slice][diagonal][lane]`.
    pub values: Bytes,
}

impl Diagonals {
    pub fn bytes(&self) -> usize {
        self.masks.len() + self.values.len()
    }
}

/// For each stored diagonal in a task of `slices`: its set of lanes in the first slice, and the step to the next.
pub(crate) fn places(stored: usize, streams: usize, slices: usize) -> Vec<(usize, usize)> {
    let width = |stream: usize| (stored - stream).div_ceil(streams);
    let start = |stream: usize| slices * (0..stream).map(width).sum::<usize>();
    (0..stored).map(|slot| (start(slot % streams) + slot / streams, width(slot % streams))).collect()
}

pub(crate) fn count_stored(diagonals: &[Diagonal]) -> usize {
    diagonals.iter().filter(|diagonal| !diagonal.constant).count()
}

/// The diagonals that are worth keeping when a value takes `value_size` bytes, and about how many entries they hold.
pub(super) fn estimate(matrix: &impl Survey, value_size: usize) -> Result<(Vec<Diagonal>, f64)> {
    let glance = estimate_from(matrix, GLANCED_ROWS, value_size)?;
    let is_hopeless = glance.1 < matrix.nnz() as f64 / 4.0;
    if is_hopeless { Ok(glance) } else { estimate_from(matrix, SAMPLED_ROWS, value_size) }
}

/// A sample of the rows, by their numbers and as a matrix of their own.
fn sample_rows(matrix: &impl Survey, count: usize) -> Result<(Vec<usize>, Matrix)> {
    let rows = Vec::from_iter(sample(matrix.shape()[0], count));
    // A row with many more entries than there can be diagonals says nothing about them.
    let sampled = matrix.rows_at(&rows, 2 * MOST_DIAGONALS)?;
    Ok((rows, sampled))
}

fn estimate_from(whole: &impl Survey, count: usize, value_size: usize) -> Result<(Vec<Diagonal>, f64)> {
    let (rows, matrix) = sample_rows(whole, count)?;
    let (sampled, plain, columns) = (rows.len() as f64, Values::plain(&matrix), matrix.columns());
    let mut found = Vec::new();
    for (index, &row) in rows.iter().enumerate() {
        found.extend(matrix.row(index).map(|entry| (i64::from(columns[entry]) - row as i64, entry)));
    }
    whole.in_parallel(|| found.par_sort_unstable());
    let mut candidates = Vec::new();
    for group in found.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() as f64 >= sampled / 64.0) {
        let alike = commonest(&matrix, &plain, group.iter().map(|it| it.1)).map_or(0, |(_, count)| count);
        let stored_cost = value_size as f64 * sampled;
        // Exceptions also cost a second kernel, so they must be clearly cheaper.
        let constant = 50 * (group.len() - alike) <= group.len()
            && (group.len() - alike) as f64 * STRAY_COST < stored_cost;
        if constant || stored_cost < group.len() as f64 * STRAY_COST {
            let held = if constant { alike } else { group.len() };
            candidates.push((Diagonal { offset: group[0].0, constant }, held));
        }
    }
    candidates.sort_by_key(|&(_, held)| std::cmp::Reverse(held));
    candidates.truncate(MOST_DIAGONALS);
    candidates.sort_by_key(|(diagonal, _)| diagonal.offset);
    let held = candidates.iter().map(|&(_, held)| held).sum::<usize>() as f64;
    Ok((candidates.into_iter().map(|it| it.0).collect(), held * whole.shape()[0] as f64 / sampled.max(1.0)))
}

/// One of `entries` that has their commonest finite value, and how many have it.
fn commonest(
    matrix: &Matrix,
    values: &Values,
    entries: impl Iterator<Item = usize>,
) -> Option<(usize, usize)> {
    let mut tally = FxHashMap::default();
    for entry in entries.filter(|&entry| matrix.value(entry).is_finite()) {
        tally.entry(values.bits(entry)).or_insert((entry, 0)).1 += 1;
    }
    tally.into_values().max_by_key(|&(entry, count)| (count, entry))
}

/// Where the entries of one diagonal go.
#[derive(Clone, Copy)]
pub(crate) enum Home {
    Stored(usize),
    /// Only entries with these bits belong, and none if no value is finite.
    Constant(Option<u128>),
}

pub(super) fn encode(
    matrix: &Matrix,
    values: &Values,
    diagonals: &[Diagonal],
    streams: usize,
) -> Result<(Part, Vec<Stray>)> {
    let (rows, all_columns) = (matrix.shape()[0], matrix.columns());
    let ((constants, homes), plain) = (find_constants(matrix, diagonals)?, Values::plain(matrix));
    let (slices, planes, stored) =
        (rows.div_ceil(LANES), diagonals.len().div_ceil(8), count_stored(diagonals));
    let mut masks = Bytes::zeros(slices * planes * LANES);
    let mut items = Bytes::zeros(slices * stored * LANES * values.size);

    let lanes =
        || (0..slices).step_by(SLICES_PER_TASK).map(|first| SLICES_PER_TASK.min(slices - first) * LANES);
    let task_masks = split(masks.cast_mut::<u8>(), lanes().map(|lanes| lanes * planes));
    let task_items = split(items.cast_mut::<u8>(), lanes().map(|lanes| lanes * stored * values.size));
    let fill = |(task, (masks, items)): (usize, (&mut [u8], &mut [u8]))| {
        let (first_row, mut strays) = (task * SLICES_PER_TASK * LANES, Vec::new());
        let places = places(stored, streams, SLICES_PER_TASK.min(slices - task * SLICES_PER_TASK));
        for row in first_row..rows.min(first_row + SLICES_PER_TASK * LANES) {
            let (slice, lane, mut index) = ((row - first_row) / LANES, row % LANES, 0);
            for entry in matrix.row(row) {
                let offset = i64::from(all_columns[entry]) - row as i64;
                while diagonals.get(index).is_some_and(|diagonal| diagonal.offset < offset) {
                    index += 1;
                }
                match diagonals.get(index).filter(|diagonal| diagonal.offset == offset).map(|_| homes[index])
                {
                    Some(Home::Stored(at)) => {
                        values.copy(entry, items, (places[at].0 + slice * places[at].1) * LANES + lane)
                    }
                    Some(Home::Constant(bits)) if bits == Some(plain.bits(entry)) => {}
                    _ => {
                        strays.push(Stray { row: row as u32, entry });
                        continue;
                    }
                }
                masks[(slice * planes + index / 8) * LANES + lane] |= 1 << (index % 8);
                index += 1;
            }
        }
        strays
    };
    let strays: Vec<_> = task_masks.into_par_iter().zip(task_items).enumerate().map(fill).collect();
    let part = Diagonals { diagonals: diagonals.to_vec(), constants, masks, streams, values: items };
    Ok((Part::Diagonal(part), strays.concat()))
}

/// A finite number for each diagonal, which is the commonest on a constant one, and where its entries go.
pub(crate) fn find_constants(whole: &impl Survey, diagonals: &[Diagonal]) -> Result<(Bytes, Vec<Home>)> {
    let has_constants = count_stored(diagonals) < diagonals.len();
    let (rows, matrix) = sample_rows(whole, if has_constants { SAMPLED_ROWS } else { 0 })?;
    let plain = Values::plain(&matrix);
    let mut constants = Bytes::zeros(diagonals.len() * plain.size);
    let home = |(index, diagonal): (usize, &Diagonal)| {
        if !diagonal.constant {
            return Home::Stored(count_stored(&diagonals[..index]));
        }
        let entries = rows.iter().enumerate().filter_map(|(place, &row)| {
            let (column, entries) = (u32::try_from(row as i64 + diagonal.offset).ok()?, matrix.row(place));
            Some(entries.start + matrix.columns()[entries].binary_search(&column).ok()?)
        });
        Home::Constant(commonest(&matrix, &plain, entries).map(|(entry, _)| {
            plain.copy(entry, constants.cast_mut(), index);
            plain.bits(entry)
        }))
    };
    let homes = diagonals.iter().enumerate().map(home).collect();
    Ok((constants, homes))
}
