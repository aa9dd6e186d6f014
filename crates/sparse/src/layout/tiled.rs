//! Panels of rows whose entries are sorted by column, so that x is read in one sweep and neighbours share its lines.
//!
//! A panel's sums stay in shared memory. Its entries are dealt into steps in which no sum appears twice, so plain
//! additions with a barrier between steps are free of races, and their order is fixed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Part, Stray, Values};
use crate::Matrix;
use crate::matrix::memory::Bytes;

/// A sum takes one entry in each step, so a longer row gets several sums, which are added at the end.
pub(crate) const ENTRIES_PER_SUM: usize = 32;
/// The entries in a step.
pub(crate) const STEP: usize = 2048;
/// The entries whose offsets count from one column. A warp takes one group in each step.
pub(crate) const GROUP: usize = 64;
pub(crate) const PADDING: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tiling {
    /// The low bits of a key, which name a sum. The others are a column offset.
    pub sum_bits: u32,
    /// How many panels the device works on at once.
    pub workers: usize,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Panel {
    pub first_step: u64,
    pub steps: u32,
    pub first_row: u32,
    pub rows: u32,
    pub sums: u32,
}

pub(crate) struct Tiles {
    pub tiling: Tiling,
    /// The longest first, so that the device finishes evenly.
    pub panels: Vec<Panel>,
    /// For each row, where its sums end among those of its panel.
    pub sum_ends: Bytes,
    /// For each group, the column that its offsets count from.
    pub bases: Bytes,
    /// `[step][entry]`, or [`PADDING`].
    pub keys: Bytes,
    pub values: Bytes,
}

impl Tiles {
    pub fn bytes(&self) -> usize {
        self.sum_ends.len() + self.bases.len() + self.keys.len() + self.values.len()
    }
}

#[derive(Clone, Copy, Default)]
struct Entry {
    column: u32,
    sum: u32,
    index: usize,
}

/// One panel's share of the arrays.
#[derive(Default)]
struct Dealt {
    sum_ends: Vec<u16>,
    bases: Vec<u32>,
    keys: Vec<u32>,
    items: Vec<u8>,
    strays: Vec<Stray>,
}

impl Tiling {
    /// None for a row that is too long for a panel, and is split off.
    pub fn sums_of(self, row: Range<usize>) -> usize {
        Some(row.len().div_ceil(ENTRIES_PER_SUM))
            .filter(|&sums| sums <= 1 << (self.sum_bits - 1))
            .unwrap_or(0)
    }

    /// The ranges of rows that the workers should finish soonest.
    pub fn panels(self, offsets: &[usize]) -> Vec<Range<usize>> {
        let (rows, capacity) = (offsets.len() - 1, 1 << self.sum_bits);
        // The sums and the work of all earlier rows.
        let mut before = Vec::with_capacity(rows + 1);
        before.push((0, 0));
        for row in 0..rows {
            let (sums, entries) =
                (self.sums_of(offsets[row]..offsets[row + 1]), offsets[row + 1] - offsets[row]);
            before.push((before[row].0 + sums, before[row].1 + 1 + if sums > 0 { entries } else { 0 }));
        }
        let fewest = before[rows].0.div_ceil(capacity * self.workers).max(1) * self.workers;
        let cut = |count: usize| {
            let (share, mut panels, mut start) =
                (before[rows].1.div_ceil(count).max(ENTRIES_PER_SUM * STEP), Vec::new(), 0);
            while start < rows {
                let fitting = before[start + 1..].partition_point(|it| it.0 - before[start].0 <= capacity);
                let wanted = before[start..].partition_point(|it| it.1 - before[start].1 < share);
                panels.push(start..start + fitting.min(wanted));
                start += fitting.min(wanted);
            }
            let work = panels.iter().map(|rows| before[rows.end].1 - before[rows.start].1);
            // In smaller panels, fewer entries share a line of x.
            (self.finishing_time(work) as f64 * (count as f64).powf(0.15), panels)
        };
        let tries = (12..=32).map(|sixteenths| cut(fewest * sixteenths / 16));
        tries.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Vec::new(), |(_, panels)| panels)
    }

    /// The most work that one worker gets, when each free one takes the longest panel that is left.
    fn finishing_time(self, work: impl Iterator<Item = usize>) -> usize {
        let mut loads: BinaryHeap<_> = vec![Reverse(0); self.workers].into();
        for work in work.collect::<BinaryHeap<_>>().into_sorted_vec().into_iter().rev() {
            loads.peek_mut().expect("there is a worker").0 += work;
        }
        loads.into_iter().map(|load| load.0).max().unwrap_or(0)
    }

    fn deal(
        self,
        matrix: &Matrix,
        values: &Values,
        rows: Range<usize>,
        scratch: &mut [Vec<Entry>; 2],
    ) -> Dealt {
        let (mut dealt, columns, mut sums) = (Dealt::default(), matrix.columns(), 0);
        scratch[0].clear();
        for row in rows {
            let needed = self.sums_of(matrix.row(row)) as u32;
            if needed == 0 {
                dealt.strays.extend(matrix.row(row).map(|entry| Stray { row: row as u32, entry }));
            }
            let turns = matrix.row(row).zip((sums..sums + needed).cycle());
            scratch[0].extend(turns.map(|(index, sum)| Entry { column: columns[index], sum, index }));
            sums += needed;
            dealt.sum_ends.push(sums as u16);
        }
        sort_by_column(scratch);

        let (mut waiting, mut postponed) = (&mut scratch[0][..], Vec::new());
        let mut last_step = vec![usize::MAX; sums as usize];
        let reach = (PADDING >> self.sum_bits) - 1;
        let expected = waiting.len() + waiting.len() / 8 + STEP;
        dealt.keys.reserve(expected);
        dealt.items.reserve(expected * values.size);
        while !waiting.is_empty() {
            let (step, mut seen) = (dealt.keys.len(), 0);
            dealt.items.resize((step + STEP) * values.size, 0);
            for end in (step + GROUP..=step + STEP).step_by(GROUP) {
                let base = waiting.get(seen).map_or(0, |entry| entry.column);
                dealt.bases.push(base);
                for &entry in waiting[seen..].iter().take_while(|entry| entry.column - base <= reach) {
                    if dealt.keys.len() == end {
                        break;
                    } else if std::mem::replace(&mut last_step[entry.sum as usize], step) == step {
                        postponed.push(entry);
                    } else {
                        values.copy(entry.index, &mut dealt.items, dealt.keys.len());
                        dealt.keys.push((entry.column - base) << self.sum_bits | entry.sum);
                    }
                    seen += 1;
                }
                dealt.keys.resize(end, PADDING);
            }
            // Entries whose sum was taken go back to the front, still in order.
            waiting = &mut waiting[seen - postponed.len()..];
            waiting[..postponed.len()].copy_from_slice(&postponed);
            postponed.clear();
        }
        dealt
    }
}

/// Sorts `entries[0]` by radix, which is several times faster than by comparison at this size.
fn sort_by_column(entries: &mut [Vec<Entry>; 2]) {
    const DIGIT_BITS: u32 = 11;
    let highest = entries[0].iter().map(|entry| entry.column).max().unwrap_or(0);
    for shift in (0..u32::BITS - highest.leading_zeros()).step_by(DIGIT_BITS as usize) {
        let [from, to] = &mut *entries;
        let digit = |entry: &Entry| (entry.column >> shift) as usize % (1 << DIGIT_BITS);
        let (mut starts, mut total) = ([0; 1 << DIGIT_BITS], 0);
        from.iter().for_each(|entry| starts[digit(entry)] += 1);
        starts.iter_mut().for_each(|start| total += std::mem::replace(start, total));
        to.resize(from.len(), Entry::default());
        for entry in &*from {
            to[starts[digit(entry)]] = *entry;
            starts[digit(entry)] += 1;
        }
        entries.swap(0, 1);
    }
}

pub(super) fn encode(matrix: &Matrix, values: &Values, tiling: Tiling) -> (Part, Vec<Stray>) {
    let ranges = tiling.panels(matrix.offsets());
    let deal = |scratch: &mut _, rows: &Range<usize>| tiling.deal(matrix, values, rows.clone(), scratch);
    let dealt: Vec<Dealt> = ranges.par_iter().map_init(Default::default, deal).collect();
    let mut steps = 0;
    let describe = |(rows, dealt): (&Range<usize>, &Dealt)| {
        steps += dealt.keys.len() / STEP;
        Panel {
            first_step: (steps - dealt.keys.len() / STEP) as u64,
            steps: (dealt.keys.len() / STEP) as u32,
            first_row: rows.start as u32,
            rows: rows.len() as u32,
            sums: dealt.sum_ends.last().map_or(0, |&end| end.into()),
        }
    };
    let mut panels: Vec<_> = ranges.iter().zip(&dealt).map(describe).collect();
    panels.sort_by_key(|panel| Reverse(panel.steps));
    let join = |array: fn(&Dealt) -> &[u8]| Bytes::join(&dealt.iter().map(array).collect::<Vec<_>>());
    let tiles = Tiles {
        tiling,
        panels,
        sum_ends: join(|dealt| bytemuck::cast_slice(&dealt.sum_ends)),
        bases: join(|dealt| bytemuck::cast_slice(&dealt.bases)),
        keys: join(|dealt| bytemuck::cast_slice(&dealt.keys)),
        values: join(|dealt| &dealt.items),
    };
    (Part::Tiled(tiles), dealt.into_iter().flat_map(|dealt| dealt.strays).collect())
}
