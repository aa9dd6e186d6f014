//! Sorting entries into rows, in two passes that each stay in the cache: into bands of rows, then within each band.

use kernsmith_runtime::DType;
use rayon::prelude::*;

use super::Matrix;
use super::memory::{Bytes, Cache, fits_in_memory, prefetch};
use super::rows::{Band, cut, join};
use super::scalar::with_scalar;
use crate::{Error, Result, Scalar};

/// The entries of a band, and of a batch, that fit a core's cache.
const IN_CACHE: usize = 1 << 15;
/// With more, a batch would give each band too few entries to read at the speed of memory.
const MOST_BANDS: usize = 512;
/// Large enough to be mapped afresh, so that only the pages in use cost anything.
const SLAB: usize = 32 << 20;

/// Entries whose indices are known to be in range.
#[derive(Clone, Copy)]
pub(crate) struct Triplets<'a> {
    pub rows: &'a [u32],
    pub columns: &'a [u32],
    pub values: &'a [u8],
}

/// What an entry at (i, j) says about (j, i).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

impl Symmetry {
    fn mirror<T: Scalar>(self, value: T) -> T {
        match self {
            Self::General | Self::Symmetric => value,
            Self::Skew => value.scaled(-1.0),
            Self::Hermitian => T::narrow(value.widen().conj()),
        }
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
struct Entry<T> {
    row: u32,
    column: u32,
    value: T,
}

/// The matrix that is being built, and how its rows are cut into bands.
#[derive(Clone, Copy)]
pub(crate) struct Assembly {
    shape: [usize; 2],
    dtype: DType,
    symmetry: Symmetry,
    /// A band has `1 << band_bits` rows.
    band_bits: u32,
}

/// The batches of entries that one thread has sorted by band.
#[derive(Default)]
pub(crate) struct Stage {
    slabs: Vec<Bytes>,
    /// The entries in the last slab.
    used: usize,
    batches: Vec<Batch>,
}

struct Batch {
    /// Its place among the batches of all threads.
    order: usize,
    slab: usize,
    /// Where each band's entries start in the slab, and then where the last band's end.
    starts: Vec<usize>,
}

impl Assembly {
    /// `entries` is only a hint.
    pub fn new(shape: [usize; 2], dtype: DType, symmetry: Symmetry, entries: usize) -> Self {
        let bands = (entries / IN_CACHE).clamp(1, MOST_BANDS);
        Self { shape, dtype, symmetry, band_bits: shape[0].div_ceil(bands).next_power_of_two().ilog2() }
    }

    /// The matrix of `parts`. Entries at one position are summed in the order given.
    pub fn build(self, parts: &[Triplets]) -> Result<Matrix> {
        let size = self.dtype.size();
        let batches = parts.iter().flat_map(|part| {
            let positions = part.rows.chunks(IN_CACHE).zip(part.columns.chunks(IN_CACHE));
            let batches = positions.zip(part.values.chunks(IN_CACHE * size));
            batches.map(|((rows, columns), values)| Triplets { rows, columns, values })
        });
        let batches: Vec<_> = batches.enumerate().collect();
        let share = batches.len().div_ceil(rayon::current_num_threads()).max(1);
        let stages = batches.par_chunks(share).map(|batches| {
            let mut stage = Stage::default();
            batches.iter().for_each(|&(order, batch)| self.add(&mut stage, order, batch));
            stage
        });
        self.finish(stages.collect())
    }

    /// Copies a batch and its mirror image to `stage`.
    pub fn add(self, stage: &mut Stage, order: usize, batch: Triplets) {
        with_scalar!(self.dtype, T => self.add_as::<T>(stage, order, batch));
    }

    fn add_as<T: Scalar>(self, stage: &mut Stage, order: usize, batch: Triplets) {
        let band = |row: u32| row as usize >> self.band_bits;
        let mirrored = |row, column| self.symmetry != Symmetry::General && row != column;
        let positions = batch.rows.iter().copied().zip(batch.columns.iter().copied());
        let mut starts = vec![0; self.bands() + 1];
        for (row, column) in positions.clone() {
            starts[band(row) + 1] += 1;
            if mirrored(row, column) {
                starts[band(column) + 1] += 1;
            }
        }
        let count = starts.iter().sum();
        let first = stage.make_room(count, size_of::<Entry<T>>());
        let slab = stage.slabs.len() - 1;
        let (entries, next) = (stage.slabs[slab].cast_mut::<Entry<T>>(), &mut starts[1..]);
        warm(&entries[first..first + count]);
        accumulate(next, first);
        let mut put = |row, column, value| {
            let next = &mut next[band(row)];
            entries[std::mem::replace(next, *next + 1)] = Entry { row, column, value };
        };
        for ((row, column), &value) in positions.zip(bytemuck::cast_slice::<u8, T>(batch.values)) {
            put(row, column, value);
            if mirrored(row, column) {
                put(column, row, self.symmetry.mirror(value));
            }
        }
        starts[0] = first;
        stage.batches.push(Batch { order, slab, starts });
    }

    /// The matrix of all that was added to `stages`. Entries at one position are summed in the batches' order.
    pub fn finish(self, stages: Vec<Stage>) -> Result<Matrix> {
        let mut offsets = zero_offsets(self.shape)?;
        let batches =
            stages.iter().flat_map(|it| it.batches.iter().map(|batch| (batch, &it.slabs[batch.slab])));
        let mut batches: Vec<_> = batches.collect();
        batches.sort_unstable_by_key(|(batch, _)| batch.order);
        let mut sizes: Vec<_> = (0..self.bands())
            .map(|band| [(1 << self.band_bits).min(self.shape[0] - (band << self.band_bits)), 0])
            .collect();
        for (batch, _) in &batches {
            sizes
                .iter_mut()
                .zip(batch.starts.windows(2))
                .for_each(|(size, ends)| size[1] += ends[1] - ends[0]);
        }
        let total: usize = sizes.iter().map(|[_, entries]| entries).sum();
        let mut columns = Bytes::zeros(total * size_of::<u32>());
        let mut values = Bytes::zeros(total * self.dtype.size());
        let kept: Vec<_> = with_scalar!(self.dtype, T => {
            let bands = cut::<T>(&sizes, &mut offsets, &mut columns, &mut values).into_par_iter().enumerate();
            let fill = |(index, mut band): (usize, Band<T>)| {
                let runs = batches.iter().map(|(batch, slab)| &slab.cast()[batch.starts[index]..batch.starts[index + 1]]);
                place(&mut band, index << self.band_bits, &runs.collect::<Vec<_>>());
                band.sort()
            };
            bands.map(fill).collect()
        });
        let join = || join(self.shape, self.dtype, &sizes, &kept, offsets, columns, values);
        Ok(rayon::join(join, || drop(stages)).0)
    }

    fn bands(self) -> usize {
        self.shape[0].div_ceil(1 << self.band_bits)
    }
}

impl Stage {
    /// Where `count` entries of `size` bytes can go in the last slab.
    fn make_room(&mut self, count: usize, size: usize) -> usize {
        if self.slabs.last().is_none_or(|slab| self.used + count > slab.len() / size) {
            let least = if self.slabs.is_empty() { 0 } else { SLAB.div_ceil(size) };
            self.slabs.push(Bytes::zeros(count.max(least) * size));
            self.used = 0;
        }
        self.used += count;
        self.used - count
    }
}

/// Fetches memory in order, which is quicker than by the scattered writes that are about to fill it.
fn warm<T>(items: &[T]) {
    prefetch(&items[..items.len().min(2 * IN_CACHE)], Cache::Second);
}

/// Turns counts into the places where they start.
fn accumulate(counts: &mut [usize], mut start: usize) {
    counts.iter_mut().for_each(|count| start += std::mem::replace(count, start));
}

/// Fills a band's rows with the entries of `runs`, keeping their order.
fn place<T: Scalar>(band: &mut Band<T>, first_row: usize, runs: &[&[Entry<T>]]) {
    for (index, run) in runs.iter().enumerate() {
        // The runs are short and far apart, so the processor cannot guess the next.
        if let Some(&ahead) = runs.get(index + 2) {
            prefetch(&ahead[..ahead.len().min(256)], Cache::First);
        }
        run.iter().for_each(|entry| band.ends[entry.row as usize - first_row] += 1);
    }
    accumulate(band.ends, band.first_entry);
    warm(band.columns);
    warm(band.values);
    for run in runs {
        for &Entry { row, column, value } in *run {
            let next = &mut band.ends[row as usize - first_row];
            let entry = std::mem::replace(next, *next + 1) - band.first_entry;
            (band.columns[entry], band.values[entry]) = (column, value);
        }
    }
}

/// A few entries can come with any shape. One that is too large is refused before the system ends the process for it.
fn zero_offsets([rows, columns]: [usize; 2]) -> Result<Vec<usize>> {
    let needed = (rows + 1) * size_of::<usize>() + 2 * (rows + columns) * size_of::<f64>();
    let offsets = fits_in_memory(needed).then(|| bytemuck::try_zeroed_vec(rows + 1).ok()).flatten();
    offsets.ok_or_else(|| Error::Invalid {
        operation: "build the matrix",
        reason: format!(
            "there is no memory for the offsets and vectors of {rows} x {columns}: {} GiB",
            needed >> 30
        ),
    })
}
