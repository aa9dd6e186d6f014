//! Slices of 32 interleaved rows, or rows of dense blocks, each as wide as its longest.

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{LANES, Part, Stray, Values, sample};
use crate::Matrix;
use crate::memory::{Bytes, split};

/// The slices whose thread block shares one window of x.
pub(crate) const WINDOW_SLICES: usize = 64;
/// One thread walks a row, so a longer one would keep the rest of the GPU waiting.
const LONGEST_ROW: usize = 1024;
/// The largest 16-bit offset. The next marks padding.
const NARROW_REACH: u32 = u16::MAX as u32 - 1;
const SLICES_PER_TASK: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slicing {
    /// The side of the dense blocks, which is 1 for plain entries.
    pub block: usize,
    /// Whether column offsets have 16 bits, not 32.
    pub narrow: bool,
    /// Whether a thread block first copies its part of x to shared memory.
    pub windowed: bool,
}

impl Slicing {
    pub fn index_size(self) -> usize {
        if self.narrow { 2 } else { 4 }
    }

    fn slices(self, matrix: &Matrix) -> usize {
        matrix.shape()[0].div_ceil(self.block * LANES)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Slice {
    /// The steps of all earlier slices. A step holds one block of each lane.
    pub first_step: u64,
    pub steps: u32,
    /// The block column that offsets count from.
    pub base: u32,
}

/// The columns that some consecutive slices use.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Window {
    pub start: u32,
    pub len: u32,
}

pub(crate) struct Slices {
    pub slicing: Slicing,
    pub slices: Vec<Slice>,
    pub windows: Vec<Window>,
    /// `[step][lane]`. All ones marks padding.
    pub offsets: Bytes,
    /// `[step][column in block][row in block][lane]`.
    pub values: Bytes,
}

impl Slices {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.slices) + self.offsets.len() + self.values.len()
    }
}

/// What one slice keeps. The rows of its other lanes are split off whole.
struct Cut {
    /// The blocks of each lane, or 0 if it is not kept.
    lengths: [u16; LANES],
    /// The block columns in use are `base..end`.
    base: u32,
    end: u32,
}

impl Cut {
    fn of(matrix: &Matrix, slice: usize, Slicing { block, narrow, .. }: Slicing) -> Self {
        let mut rows: [&[u32]; LANES] =
            std::array::from_fn(|lane| block_row(matrix, slice * LANES + lane, block));
        // A few rows much longer than their neighbours would fill the slice with padding.
        let mut lengths = rows.map(<[u32]>::len);
        let present = (matrix.shape()[0] / block).saturating_sub(slice * LANES).min(LANES);
        let typical = *lengths.select_nth_unstable_by(present / 4, |a, b| b.cmp(a)).1;
        rows.iter_mut()
            .filter(|row| row.len() > (2 * typical + 8).min(LONGEST_ROW))
            .for_each(|row| *row = &[]);

        let extent = |row: &[u32]| Some((row.first()? / block as u32, row.last()? / block as u32));
        let cover = |rows: &[&[u32]]| {
            rows.iter().filter_map(|row| extent(row)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        if narrow && cover(&rows).is_some_and(|(low, high)| high - low > NARROW_REACH) {
            let mut centres: Vec<_> =
                rows.iter().filter_map(|row| extent(row)).map(|it| it.0.midpoint(it.1)).collect();
            centres.sort_unstable();
            let base = centres[centres.len() / 2].saturating_sub(NARROW_REACH / 2);
            let strays =
                |row: &[u32]| extent(row).is_some_and(|it| it.0 < base || it.1 > base + NARROW_REACH);
            rows.iter_mut().filter(|row| strays(row)).for_each(|row| *row = &[]);
        }
        let (base, end) = cover(&rows).map_or((0, 0), |(low, high)| (low, high + 1));
        Self { lengths: rows.map(|row| (row.len() / block) as u16), base, end }
    }

    fn steps(&self) -> usize {
        self.lengths.into_iter().max().map_or(0, usize::from)
    }
}

/// The columns that the rows of a block row share, or none unless they form whole, aligned blocks.
fn block_row(matrix: &Matrix, index: usize, block: usize) -> &[u32] {
    if (index + 1) * block > matrix.shape()[0] {
        return &[];
    }
    let row = |within: usize| &matrix.columns()[matrix.row(index * block + within)];
    // Columns rise strictly, so the two ends of a run settle it.
    let whole = |run: &[u32]| {
        run.len() == block
            && (run[0] as usize).is_multiple_of(block)
            && (run[block - 1] - run[0]) as usize == block - 1
    };
    let dense =
        block == 1 || row(0).chunks(block).all(whole) && (1..block).all(|within| row(within) == row(0));
    if dense { row(0) } else { &[] }
}

/// About how many bytes the slices would take, and how many entries they would hold.
pub(super) fn survey(matrix: &Matrix, slicing: Slicing, value_size: usize) -> (f64, f64) {
    let (slices, area) = (slicing.slices(matrix), slicing.block * slicing.block);
    let sampled = sample(slices, 512);
    let scale = slices as f64 / sampled.len().max(1) as f64;
    let (mut bytes, mut held) = (0, 0);
    for cut in sampled.map(|slice| Cut::of(matrix, slice, slicing)) {
        bytes += size_of::<Slice>() + cut.steps() * LANES * (slicing.index_size() + area * value_size);
        held += cut.lengths.into_iter().map(usize::from).sum::<usize>() * area;
    }
    (bytes as f64 * scale, held as f64 * scale)
}

/// The columns in the widest window.
pub(super) fn widest_window(matrix: &Matrix, slicing: Slicing) -> usize {
    windows(&cuts(matrix, slicing), slicing).iter().map(|window| window.len as usize).max().unwrap_or(0)
}

fn cuts(matrix: &Matrix, slicing: Slicing) -> Vec<Cut> {
    (0..slicing.slices(matrix)).into_par_iter().map(|slice| Cut::of(matrix, slice, slicing)).collect()
}

fn windows(cuts: &[Cut], slicing: Slicing) -> Vec<Window> {
    let window = |cuts: &[Cut]| {
        let used = || cuts.iter().filter(|cut| cut.end > 0);
        let start = used().map(|cut| cut.base).min().unwrap_or(0);
        let end = used().map(|cut| cut.end).max().unwrap_or(0);
        Window { start: start * slicing.block as u32, len: (end - start) * slicing.block as u32 }
    };
    cuts.chunks(WINDOW_SLICES).map(window).collect()
}

pub(super) fn encode(matrix: &Matrix, values: &Values, slicing: Slicing) -> (Part, Vec<Stray>) {
    let (cuts, mut steps) = (cuts(matrix, slicing), 0);
    let place = |cut: &Cut| {
        steps += cut.steps();
        Slice { first_step: (steps - cut.steps()) as u64, steps: cut.steps() as u32, base: cut.base }
    };
    let slices = cuts.iter().map(place).collect();
    let step_sizes =
        [slicing.index_size(), slicing.block * slicing.block * values.size].map(|size| size * LANES);
    let [mut offsets, mut items] = step_sizes.map(|size| Bytes::zeros(steps * size));

    let task_steps = || cuts.chunks(SLICES_PER_TASK).map(|cuts| cuts.iter().map(Cut::steps).sum::<usize>());
    let task_offsets = split(offsets.cast_mut::<u8>(), task_steps().map(|steps| steps * step_sizes[0]));
    let task_items = split(items.cast_mut::<u8>(), task_steps().map(|steps| steps * step_sizes[1]));
    let fill = |(task, (offsets, items)): (usize, (&mut [u8], &mut [u8]))| {
        offsets.fill(u8::MAX);
        let mut writer =
            Writer { matrix, values, slicing, offsets, items, first_step: 0, strays: Vec::new() };
        for (slice, cut) in cuts.iter().enumerate().skip(task * SLICES_PER_TASK).take(SLICES_PER_TASK) {
            writer.write(slice, cut);
        }
        writer.strays
    };
    let strays: Vec<_> = task_offsets.into_par_iter().zip(task_items).enumerate().map(fill).collect();
    let windows = if slicing.windowed { windows(&cuts, slicing) } else { Vec::new() };
    (Part::Sliced(Slices { slicing, slices, windows, offsets, values: items }), strays.concat())
}

/// Fills consecutive slices.
struct Writer<'a> {
    matrix: &'a Matrix,
    values: &'a Values,
    slicing: Slicing,
    offsets: &'a mut [u8],
    items: &'a mut [u8],
    first_step: usize,
    strays: Vec<Stray>,
}

impl Writer<'_> {
    fn write(&mut self, slice: usize, cut: &Cut) {
        let (block, columns) = (self.slicing.block, self.matrix.columns());
        for row in slice * LANES * block..self.matrix.shape()[0].min((slice + 1) * LANES * block) {
            let (lane, within, entries) = (row / block % LANES, row % block, self.matrix.row(row));
            if cut.lengths[lane] == 0 {
                self.strays.extend(entries.map(|entry| Stray { row: row as u32, entry }));
                continue;
            }
            for (index, entry) in (self.first_step * block..).zip(entries.clone()) {
                self.values.copy(entry, self.items, (index * block + within) * LANES + lane);
            }
            for (step, entry) in (self.first_step..).zip(entries.step_by(block)).filter(|_| within == 0) {
                let (offset, slot) = (columns[entry] / block as u32 - cut.base, step * LANES + lane);
                match self.slicing.narrow {
                    true => self.offsets.as_chunks_mut().0[slot] = (offset as u16).to_ne_bytes(),
                    false => self.offsets.as_chunks_mut().0[slot] = offset.to_ne_bytes(),
                }
            }
        }
        self.first_step += cut.steps();
    }
}
