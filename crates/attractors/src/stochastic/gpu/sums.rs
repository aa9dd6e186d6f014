//! The tables in which the kernel counts, and reading them back as totals.

use bytemuck::{Pod, Zeroable};
use kernsmith_runtime::{Buffer, Device};

use super::inputs::{KernelJob, KernelTable, upload};
use crate::error::Result;
use crate::stochastic::job::Job;
use crate::stochastic::layout::TAKEN;
use crate::stochastic::random::mix;
use crate::stochastic::totals::{Cell, Cells, Known, Stop, Task, Totals};

/// The kernel's `Cell`: a key and three sums.
type KernelCell = [u64; 4];

/// Every pattern has a cell for every column if that makes at most this many. Copies fill up to the same number.
const DENSE_CELLS: usize = 1 << 17;
const MOST_COPIES: usize = 32;
const GROWTH: usize = 16;

/// The kernel's `Status`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Status {
    pub(super) finished: u64,
    fixed_runs: u64,
    patterns: u64,
    cells: u64,
    fixed_points: u64,
    too_many_visits: u64,
    pub(super) bad_move: u64,
    pub(super) bad_rate: f64,
}

/// What the tables hold. They start small, since reading them back takes time.
#[derive(Clone, Copy)]
pub(super) struct Room {
    cells: usize,
    fixed_points: usize,
    /// Patterns that one run shows in one window. It is a power of two.
    pub(super) visits: usize,
}

impl Room {
    pub(super) fn new(job: &Job) -> Self {
        let visits = 1 << job.layout.pattern.bits().min(6);
        Self { cells: job.most_cells.min(1 << 17), fixed_points: job.most_fixed_points.min(1 << 14), visits }
    }

    /// More room where it ran out, up to the job's limits.
    pub(super) fn after(self, job: &Job, status: &Status) -> Result<Self, Stop> {
        let grow = |room: usize, used: u64, limit: usize, stop| match used > room as u64 {
            true if room == limit => Err(stop),
            true => Ok(limit.min(GROWTH * room)),
            false => Ok(room),
        };
        Ok(Self {
            cells: grow(
                self.cells,
                status.cells.max(status.patterns),
                job.most_cells,
                Stop::TooManyPatterns,
            )?,
            fixed_points: grow(
                self.fixed_points,
                status.fixed_points,
                job.most_fixed_points,
                Stop::TooManyFixedPoints,
            )?,
            visits: self.visits << (3 * status.too_many_visits),
        })
    }
}

/// Packed patterns or states by their keys.
struct Table<'a> {
    keys: Buffer,
    words: Buffer,
    most: usize,
    width: usize,
    /// If there are any, the table holds only these.
    wanted: Option<&'a Known>,
}

/// A table is at most half full.
fn slots_for(most: usize) -> usize {
    2 * most.next_power_of_two()
}

impl<'a> Table<'a> {
    fn new(device: &Device, room: usize, width: usize, wanted: &'a Option<Known>) -> Result<Self> {
        let most = wanted.as_ref().map_or(room, |wanted| wanted.keys.len());
        let slots = slots_for(most);
        let Some(wanted) = wanted else {
            let (keys, words) =
                (Buffer::zeros(device, 8 * slots)?, Buffer::zeros(device, 4 * slots * width)?);
            return Ok(Self { keys, words, most, width, wanted: None });
        };
        let mut keys = vec![0; slots];
        for &key in &wanted.keys {
            let mut slot = mix(key) as usize % slots;
            while keys[slot] != 0 {
                slot = (slot + 1) % slots;
            }
            keys[slot] = key;
        }
        Ok(Self {
            keys: upload(device, &keys)?,
            words: Buffer::zeros(device, 0)?,
            most,
            width,
            wanted: Some(wanted),
        })
    }

    fn describe(&self) -> KernelTable {
        KernelTable {
            keys: self.keys.address(),
            words: self.words.address(),
            mask: (self.keys.len() / 8 - 1) as u32,
            most: self.most as u32,
            width: self.width as u32,
            is_closed: self.wanted.is_some().into(),
        }
    }

    /// Gives a function that adds what is in a slot to a list, and says what its number there is.
    fn reader(&self) -> Result<impl Fn(usize, &mut Known) -> u32> {
        let (keys, words) = (self.keys.to_vec::<u64>()?, self.words.to_vec::<u32>()?);
        Ok(move |slot: usize, known: &mut Known| {
            let listed = self.wanted.and_then(|wanted| Some(wanted.words(wanted.find(keys[slot])?)));
            known.add(keys[slot], listed.unwrap_or_else(|| &words[slot * self.width..][..self.width]))
        })
    }
}

pub(super) struct Sums<'a> {
    room: Room,
    columns: usize,
    is_dense: bool,
    copies: usize,
    status: Buffer,
    curve_cells: Buffer,
    cells: Buffer,
    patterns: Table<'a>,
    fixed_points: Table<'a>,
    fixed_counts: Buffer,
}

impl<'a> Sums<'a> {
    pub(super) fn new(job: &Job, task: Task<'a>, room: Room, device: &Device) -> Result<Self> {
        let layout = &job.layout;
        let (columns, curves) =
            if task.over_time { (job.windows() + 1, layout.curves.bits()) } else { (task.rows, 0) };
        let dense_cells = columns << layout.pattern.bits().min(32);
        let is_dense = dense_cells <= DENSE_CELLS.min(job.most_cells) && task.wanted.patterns.is_none();
        let one_copy = curves * columns + if is_dense { dense_cells } else { 0 };
        let copies = 1 << (DENSE_CELLS / one_copy.max(1)).clamp(1, MOST_COPIES).ilog2();
        let cells = |count| Buffer::zeros(device, count * size_of::<KernelCell>());
        let pattern_room = if is_dense { 0 } else { room.cells };
        let fixed_room = if task.over_time { room.fixed_points } else { 0 };
        let fixed_points = Table::new(device, fixed_room, layout.state.words(), &task.wanted.fixed_points)?;
        Ok(Self {
            room,
            columns,
            is_dense,
            copies,
            status: Buffer::zeros(device, size_of::<Status>())?,
            curve_cells: cells(curves * columns * copies)?,
            cells: cells(if is_dense { dense_cells * copies } else { slots_for(room.cells) })?,
            patterns: Table::new(device, pattern_room, layout.pattern.words(), &task.wanted.patterns)?,
            fixed_counts: Buffer::zeros(device, fixed_points.keys.len())?,
            fixed_points,
        })
    }

    pub(super) fn describe(&self, rest: KernelJob) -> KernelJob {
        let (mask, most) = (slots_for(self.room.cells) as u32 - 1, self.room.cells as u32);
        KernelJob {
            status: self.status.address(),
            curve_cells: self.curve_cells.address(),
            fixed_counts: self.fixed_counts.address(),
            patterns: self.patterns.describe(),
            cells: KernelTable { keys: self.cells.address(), mask, most, ..KernelTable::default() },
            fixed_points: self.fixed_points.describe(),
            columns: self.columns as u32,
            is_dense: self.is_dense.into(),
            copies: self.copies as u32,
            ..rest
        }
    }

    pub(super) fn status(&self) -> Result<Status> {
        Ok(self.status.to_vec()?[0])
    }

    pub(super) fn has_overflowed(&self, status: &Status) -> bool {
        status.cells.max(status.patterns) > self.room.cells as u64
            || status.fixed_points > self.room.fixed_points as u64
            || status.too_many_visits > 0
    }

    pub(super) fn totals(&self, status: &Status) -> Result<Totals> {
        let curve_cells = self.add_copies(&self.curve_cells)?;
        let mut totals = Totals { curve_cells, fixed_runs: status.fixed_runs, ..Totals::default() };
        if self.is_dense {
            for ((pattern, column), cell) in self.add_copies(&self.cells)? {
                totals
                    .pattern_cells
                    .insert((totals.patterns.add(TAKEN | u64::from(pattern), &[pattern]), column), cell);
            }
        } else {
            let number = self.patterns.reader()?;
            totals.pattern_cells.reserve(status.cells as usize);
            for [key, shares, squares, change] in
                self.cells.to_vec::<KernelCell>()?.into_iter().filter(|it| it[0] != 0)
            {
                let pattern = number(((key ^ TAKEN) >> 32) as usize, &mut totals.patterns);
                totals.pattern_cells.insert((pattern, key as u32), Cell { shares, squares, change });
            }
        }
        let number = self.fixed_points.reader()?;
        for (slot, count) in self.fixed_counts.to_vec::<u64>()?.into_iter().enumerate().filter(|it| it.1 > 0)
        {
            totals.fixed_counts.insert(number(slot, &mut totals.fixed_points), count);
        }
        Ok(totals)
    }

    fn add_copies(&self, dense: &Buffer) -> Result<Cells> {
        let add = |(index, copies): (usize, &[KernelCell])| {
            let mut sum = Cell::default();
            copies.iter().for_each(|&[_, shares, squares, change]| sum.add(Cell { shares, squares, change }));
            let place = ((index / self.columns) as u32, (index % self.columns) as u32);
            (sum != Cell::default()).then_some((place, sum))
        };
        Ok(dense.to_vec::<KernelCell>()?.chunks(self.copies).enumerate().filter_map(add).collect())
    }
}
