//! Slices of 32 interleaved rows, or rows of dense blocks, each as wide as its longest.
//!
//! Where neighbours differ in length, the rows of a group of slices are first sorted by it, as in SELL-C-sigma.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{LANES, Part, Stray, Values, sample};
use crate::Matrix;
use crate::matrix::memory::{Bytes, split};

/// The slices whose thread block shares one window of x, and whose rows are sorted together.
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
    /// Whether the rows of each group of slices come by falling length.
    pub sorted: bool,
}

impl Slicing {
    pub fn index_size(self) -> usize {
        if self.narrow { 2 } else { 4 }
    }

    /// The slices in a group, which may hold its rows in any order.
    pub fn group(self) -> usize {
        if self.sorted { WINDOW_SLICES } else { 1 }
    }

    /// The first block row in the group of `slice`.
    pub fn group_start(self, slice: usize) -> usize {
        slice / self.group() * self.group() * LANES
    }

    fn groups(self, matrix: &Matrix) -> usize {
        self.slices(matrix).div_ceil(self.group())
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
    /// For each slice and lane, its block row counted from the start of the group. Empty unless they are sorted.
    pub places: Vec<[u16; LANES]>,
    /// `[step][lane]`. All ones marks padding.
    pub offsets: Bytes,
    /// `[step][column in block][row in block][lane]`.
    pub values: Bytes,
}

impl Slices {
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.slices) + size_of_val(&*self.places) + self.offsets.len() + self.values.len()
    }
}

/// What one slice keeps. The rest of its rows is split off.
struct Cut {
    /// The block row of each lane, counted from the start of the group.
    places: [u16; LANES],
    /// The blocks that each lane keeps, from the start of its row.
    lengths: [u16; LANES],
    /// The block columns in use are `base..end`.
    base: u32,
    end: u32,
}

impl Cut {
    fn of_group(matrix: &Matrix, group: usize, slicing: Slicing) -> impl Iterator<Item = Self> {
        let first = group * slicing.group();
        let mut rows: Vec<_> = (0..slicing.group() * LANES)
            .map(|place| (place as u16, block_row(matrix, first * LANES + place, slicing.block)))
            .collect();
        if slicing.sorted {
            // The sort is stable, so places past the last row stay behind every row.
            rows.sort_by_key(|(_, columns)| Reverse(columns.len()));
            // A few very long rows would leave the first slices mostly padding, so their ends are split off.
            let present = (matrix.shape()[0] / slicing.block).saturating_sub(first * LANES).min(rows.len());
            let long = rows[present / LANES].1.len() / slicing.block;
            let limit = (long + long / 4 + 8) * slicing.block;
            rows.iter_mut().for_each(|(_, columns)| *columns = &columns[..limit.min(columns.len())]);
        }
        (first..slicing.slices(matrix).min(first + slicing.group()))
            .map(move |slice| Self::of(matrix, slice, rows.as_chunks().0[slice - first], slicing))
    }

    fn of(matrix: &Matrix, slice: usize, lanes: [(u16, &[u32]); LANES], slicing: Slicing) -> Self {
        let Slicing { block, narrow, .. } = slicing;
        let (places, mut rows) = (lanes.map(|it| it.0), lanes.map(|it| it.1));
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
        Self { places, lengths: rows.map(|row| (row.len() / block) as u16), base, end }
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
pub(super) fn estimate(matrix: &Matrix, slicing: Slicing, value_size: usize) -> (f64, f64) {
    let (groups, area) = (slicing.groups(matrix), slicing.block * slicing.block);
    let sampled = sample(groups, if slicing.sorted { 32 } else { 512 });
    let header = size_of::<Slice>() + if slicing.sorted { size_of::<[u16; LANES]>() } else { 0 };
    let scale = groups as f64 / sampled.len().max(1) as f64;
    let (mut bytes, mut held) = (0, 0);
    for cut in sampled.flat_map(|group| Cut::of_group(matrix, group, slicing)) {
        bytes += header + cut.steps() * LANES * (slicing.index_size() + area * value_size);
        held += cut.lengths.into_iter().map(usize::from).sum::<usize>() * area;
    }
    (bytes as f64 * scale, held as f64 * scale)
}

/// The columns in the widest window.
pub(super) fn widest_window(matrix: &Matrix, slicing: Slicing) -> usize {
    windows(&cuts(matrix, slicing), slicing).iter().map(|window| window.len as usize).max().unwrap_or(0)
}

fn cuts(matrix: &Matrix, slicing: Slicing) -> Vec<Cut> {
    let groups = (0..slicing.groups(matrix)).into_par_iter();
    groups.flat_map_iter(|group| Cut::of_group(matrix, group, slicing)).collect()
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
    let places = if slicing.sorted { cuts.iter().map(|cut| cut.places).collect() } else { Vec::new() };
    let mut strays = strays.concat();
    if slicing.sorted {
        strays.par_sort_unstable_by_key(|stray| stray.entry);
    }
    (Part::Sliced(Slices { slicing, slices, windows, places, offsets, values: items }), strays)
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
        let (start, end) = (self.slicing.group_start(slice), self.matrix.shape()[0]);
        let rows = cut.places.into_iter().enumerate().flat_map(|(lane, place)| {
            (0..block).map(move |within| (lane, within, (start + usize::from(place)) * block + within))
        });
        for (lane, within, row) in rows.filter(|it| it.2 < end) {
            let all = self.matrix.row(row);
            let entries = all.start..all.start + usize::from(cut.lengths[lane]) * block;
            self.strays.extend((entries.end..all.end).map(|entry| Stray { row: row as u32, entry }));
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
