//! Slices of 32 interleaved rows, or rows of dense blocks, each as wide as its longest.
//!
//! Where neighbours differ in length, the rows of a group of slices are first sorted by it, as in SELL-C-sigma.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::survey::{Extent, Survey};
use super::{LANES, Part, Stray, Values, sample};
use crate::matrix::memory::{Bytes, split};
use crate::{Matrix, Result};

/// The slices whose thread block shares one window of x, and whose rows are sorted together.
pub(crate) const WINDOW_SLICES: usize = 64;
/// One thread walks a row, so a longer one would keep the rest of the GPU waiting.
const LONGEST_ROW: usize = 1024;
/// The largest 16-bit offset. The next marks padding.
const NARROW_REACH: u32 = u16::MAX as u32 - 1;
pub(super) const SLICES_PER_TASK: usize = WINDOW_SLICES;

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

    fn slices(self, rows: usize) -> usize {
        rows.div_ceil(self.block * LANES)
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

/// Which entries the slices hold, and where. The rest is split off.
pub(crate) struct Outline {
    pub slicing: Slicing,
    pub slices: Vec<Slice>,
    pub windows: Vec<Window>,
    /// For each slice and lane, its block row counted from the start of the group. Empty unless they are sorted.
    pub places: Vec<[u16; LANES]>,
    /// For each slice and lane, the blocks that it keeps from the start of its row.
    pub lengths: Vec<[u16; LANES]>,
}

pub(crate) struct Slices {
    pub outline: Outline,
    /// `[step][lane]`. All ones marks padding.
    pub offsets: Bytes,
    /// `[step][column in block][row in block][lane]`.
    pub values: Bytes,
}

impl Slices {
    pub fn bytes(&self) -> usize {
        let Outline { slices, places, .. } = &self.outline;
        size_of_val(&**slices) + size_of_val(&**places) + self.offsets.len() + self.values.len()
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
    /// `extents` are those of the group, in a matrix of so many `rows`.
    fn of_group(
        rows: usize,
        group: usize,
        extents: &[Extent],
        slicing: Slicing,
    ) -> impl Iterator<Item = Self> {
        let first = group * slicing.group();
        let present = move |slice: usize| (rows / slicing.block).saturating_sub(slice * LANES);
        let mut lanes: Vec<_> = (0..).zip(extents.iter().copied()).collect();
        if slicing.sorted {
            // The sort is stable, so places past the last row stay behind every row.
            lanes.sort_by_key(|(_, extent)| Reverse(extent.blocks));
            // A few very long rows would leave the first slices mostly padding, so their ends are split off.
            let long = lanes[present(first).min(lanes.len()) / LANES].1.blocks;
            lanes.iter_mut().for_each(|(_, extent)| extent.blocks = extent.blocks.min(long + long / 4 + 8));
        }
        (first..slicing.slices(rows).min(first + slicing.group())).map(move |slice| {
            Self::of(lanes.as_chunks().0[slice - first], present(slice).min(LANES), slicing)
        })
    }

    /// So many of the lanes are `present` in the matrix.
    fn of(lanes: [(u16, Extent); LANES], present: usize, slicing: Slicing) -> Self {
        let (places, mut rows) = (lanes.map(|it| it.0), lanes.map(|it| it.1));
        // A few rows much longer than their neighbours would fill the slice with padding.
        let length = |row: &Extent| row.blocks as usize * slicing.block;
        let typical = *rows.each_ref().map(length).select_nth_unstable_by(present / 4, |a, b| b.cmp(a)).1;
        rows.iter_mut()
            .filter(|row| length(row) > (2 * typical + 8).min(LONGEST_ROW))
            .for_each(|row| row.blocks = 0);

        let cover = |rows: &[Extent]| {
            let ends = rows.iter().filter(|row| row.blocks > 0).map(|row| (row.first, row.last));
            ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        if slicing.narrow && cover(&rows).is_some_and(|(low, high)| high - low > NARROW_REACH) {
            let mut centres: Vec<_> =
                rows.iter().filter(|row| row.blocks > 0).map(|row| row.first.midpoint(row.last)).collect();
            centres.sort_unstable();
            let base = centres[centres.len() / 2].saturating_sub(NARROW_REACH / 2);
            let strays = rows.iter_mut().filter(|row| row.first < base || row.last > base + NARROW_REACH);
            strays.for_each(|row| row.blocks = 0);
        }
        let (base, end) = cover(&rows).map_or((0, 0), |(low, high)| (low, high + 1));
        Self { places, lengths: rows.map(|row| row.blocks as u16), base, end }
    }

    fn steps(&self) -> usize {
        self.lengths.into_iter().max().map_or(0, usize::from)
    }
}

/// The extents of a sample of the groups of slices.
pub(super) struct Sample {
    rows: usize,
    groups: Vec<usize>,
    extents: Vec<Extent>,
}

impl Sample {
    pub fn of(matrix: &impl Survey, slicing: Slicing, count: usize) -> Result<Self> {
        let rows = matrix.shape()[0];
        let groups = Vec::from_iter(sample(slicing.slices(rows).div_ceil(slicing.group()), count));
        let extents = matrix.extents(slicing.block, &groups, slicing.group() * LANES)?;
        Ok(Self { rows, groups, extents })
    }

    /// About how many bytes all slices would take, and how many entries they would hold. Only the width of the
    /// offsets may differ from the slicing that was sampled.
    pub fn estimate(&self, slicing: Slicing, value_size: usize) -> (f64, f64) {
        let area = slicing.block * slicing.block;
        let header = size_of::<Slice>() + if slicing.sorted { size_of::<[u16; LANES]>() } else { 0 };
        let add = |a: (usize, usize, usize), b: (usize, usize, usize)| (a.0 + b.0, a.1 + b.1, a.2 + b.2);
        let of_cut = |cut: Cut| (1, cut.steps(), cut.lengths.into_iter().map(usize::from).sum());
        let (slices, steps, blocks) = self.cuts(slicing).map(of_cut).reduce(|| (0, 0, 0), add);
        let bytes = slices * header + steps * LANES * (slicing.index_size() + area * value_size);
        let scale = slicing.slices(self.rows) as f64 / slices.max(1) as f64;
        (bytes as f64 * scale, (blocks * area) as f64 * scale)
    }

    fn cuts(&self, slicing: Slicing) -> impl ParallelIterator<Item = Cut> {
        let groups = self.groups.par_iter().zip(self.extents.par_chunks(slicing.group() * LANES));
        let groups = groups.with_min_len(SLICES_PER_TASK / slicing.group());
        groups.flat_map_iter(move |(&group, extents)| Cut::of_group(self.rows, group, extents, slicing))
    }
}

impl Outline {
    pub fn of(matrix: &impl Survey, slicing: Slicing) -> Result<Self> {
        let all = Sample::of(matrix, slicing, usize::MAX)?;
        let (cuts, mut steps) = (matrix.in_parallel(|| all.cuts(slicing).collect::<Vec<_>>()), 0);
        let place = |cut: &Cut| {
            steps += cut.steps();
            Slice { first_step: (steps - cut.steps()) as u64, steps: cut.steps() as u32, base: cut.base }
        };
        let window = |cuts: &[Cut]| {
            let used = || cuts.iter().filter(|cut| cut.end > 0);
            let start = used().map(|cut| cut.base).min().unwrap_or(0);
            let end = used().map(|cut| cut.end).max().unwrap_or(0);
            Window { start: start * slicing.block as u32, len: (end - start) * slicing.block as u32 }
        };
        Ok(Self {
            slicing,
            slices: cuts.iter().map(place).collect(),
            windows: cuts.chunks(WINDOW_SLICES).filter(|_| slicing.windowed).map(window).collect(),
            places: cuts.iter().filter(|_| slicing.sorted).map(|cut| cut.places).collect(),
            lengths: cuts.iter().map(|cut| cut.lengths).collect(),
        })
    }

    pub fn steps(&self) -> usize {
        self.slices.last().map_or(0, |last| last.first_step as usize + last.steps as usize)
    }

    /// The entries that are not split off.
    pub fn held(&self) -> usize {
        let blocks: usize = self.lengths.as_flattened().iter().map(|&it| usize::from(it)).sum();
        blocks * self.slicing.block * self.slicing.block
    }

    /// The columns in the widest window.
    pub fn widest_window(&self) -> usize {
        self.windows.iter().map(|window| window.len as usize).max().unwrap_or(0)
    }

    /// The block row in a lane, which may lie past the last.
    pub fn block_row(&self, slice: usize, lane: usize) -> usize {
        self.slicing.group_start(slice) + self.places.get(slice).map_or(lane, |places| places[lane].into())
    }

    /// Cuts an array of so many elements `per_step` into the shares of the tasks.
    pub(super) fn shares<'a, T>(&self, all: &'a mut [T], per_step: usize) -> Vec<&'a mut [T]> {
        let steps = |slices: &[Slice]| slices.iter().map(|slice| slice.steps as usize).sum::<usize>();
        split(all, self.slices.chunks(SLICES_PER_TASK).map(|slices| steps(slices) * per_step))
    }
}

pub(super) fn encode(matrix: &Matrix, values: &Values, outline: Outline) -> (Part, Vec<Stray>) {
    let slicing = outline.slicing;
    let step_sizes =
        [slicing.index_size(), slicing.block * slicing.block * values.size].map(|size| size * LANES);
    let [mut offsets, mut items] = step_sizes.map(|size| Bytes::zeros(outline.steps() * size));
    let task_offsets = outline.shares(offsets.cast_mut::<u8>(), step_sizes[0]);
    let task_items = outline.shares(items.cast_mut::<u8>(), step_sizes[1]);
    let fill = |(task, (offsets, items)): (usize, (&mut [u8], &mut [u8]))| {
        offsets.fill(u8::MAX);
        let mut writer =
            Writer { matrix, values, outline: &outline, offsets, items, first_step: 0, strays: Vec::new() };
        (task * SLICES_PER_TASK..outline.slices.len())
            .take(SLICES_PER_TASK)
            .for_each(|slice| writer.write(slice));
        writer.strays
    };
    let strays: Vec<_> = task_offsets.into_par_iter().zip(task_items).enumerate().map(fill).collect();
    let mut strays = strays.concat();
    if slicing.sorted {
        strays.par_sort_unstable_by_key(|stray| stray.entry);
    }
    (Part::Sliced(Slices { outline, offsets, values: items }), strays)
}

/// Fills consecutive slices.
struct Writer<'a> {
    matrix: &'a Matrix,
    values: &'a Values,
    outline: &'a Outline,
    offsets: &'a mut [u8],
    items: &'a mut [u8],
    first_step: usize,
    strays: Vec<Stray>,
}

impl Writer<'_> {
    fn write(&mut self, slice: usize) {
        let (outline, columns) = (self.outline, self.matrix.columns());
        let (Slicing { block, narrow, .. }, Slice { steps, base, .. }) =
            (outline.slicing, outline.slices[slice]);
        let rows = (0..LANES).flat_map(|lane| {
            (0..block).map(move |within| (lane, within, outline.block_row(slice, lane) * block + within))
        });
        for (lane, within, row) in rows.filter(|it| it.2 < self.matrix.shape()[0]) {
            let all = self.matrix.row(row);
            let entries = all.start..all.start + usize::from(outline.lengths[slice][lane]) * block;
            self.strays.extend((entries.end..all.end).map(|entry| Stray { row: row as u32, entry }));
            for (index, entry) in (self.first_step * block..).zip(entries.clone()) {
                self.values.copy(entry, self.items, (index * block + within) * LANES + lane);
            }
            for (step, entry) in (self.first_step..).zip(entries.step_by(block)).filter(|_| within == 0) {
                let (offset, slot) = (columns[entry] / block as u32 - base, step * LANES + lane);
                match narrow {
                    true => self.offsets.as_chunks_mut().0[slot] = (offset as u16).to_ne_bytes(),
                    false => self.offsets.as_chunks_mut().0[slot] = offset.to_ne_bytes(),
                }
            }
        }
        self.first_step += steps as usize;
    }
}
