//! Cuts planes into the tiles that blocks work on. The cut depends on the shape alone, never on the device's size,
//! so that sums repeat bit for bit.

use serde::Serialize;

use super::axes::{BATCH_AXES, Planes};

/// A reduction is cut into about this many blocks: several waves on the largest GPUs, and few partial results.
const REDUCTION_BLOCKS: usize = 4096;
/// The elements that one task of the CPU should have, and the most tasks that lines are cut to reach.
const CPU_TILE: usize = 1 << 15;
const CPU_TASKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Elementwise,
    Reduction,
    Scan,
}

/// The constants that are compiled into a kernel. They depend on types, and never on lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(super) struct Tuning {
    pub threads: usize,
    /// Consecutive elements that a thread moves at once.
    pub pack: usize,
    /// Packs of each operand that a thread has in flight.
    pub unroll: usize,
    /// Terms that a thread scans.
    pub run: usize,
    /// Blocks that must fit one multiprocessor, which caps the registers.
    pub resident: usize,
}

/// The sizes in bytes that decide a [`Tuning`].
pub(super) struct Sizes<'a> {
    /// Of the operands that are walked element by element.
    pub streamed: &'a [usize],
    pub term: usize,
    pub sum: usize,
    pub has_windows: bool,
}

impl Tuning {
    pub const LOOPS: Self = Self { threads: 1, pack: 1, unroll: 1, run: 1, resident: 1 };

    /// For a GPU when every array is raw: neighbouring threads take neighbouring values of `i`.
    pub const RAW: Self = Self { threads: 256, pack: 1, unroll: 4, run: 1, resident: 4 };

    pub fn for_gpu(kind: Kind, sizes: &Sizes) -> Self {
        let smallest = sizes.streamed.iter().copied().min().unwrap_or(4);
        let largest = sizes.streamed.iter().copied().max().unwrap_or(4);
        // Rules over pairs of elements need the parity of the index to be known at compile time.
        let pack = (16 / smallest).min(32 / largest).max(1 + usize::from(sizes.has_windows));
        let run = (128 / sizes.term.max(4)).max(8);
        let pack = match kind {
            Kind::Elementwise => pack,
            Kind::Reduction => pack.min(64 / sizes.sum),
            Kind::Scan => pack.min(run / 4),
        };
        let bytes: usize = sizes.streamed.iter().sum();
        let heavy = pack * bytes > 48;
        let (unroll, resident) = match kind {
            Kind::Elementwise => (2, 4),
            // The neighbours of wide elements would not fit the registers that three blocks leave.
            Kind::Reduction => {
                (if heavy { 2 } else { 4 }, if sizes.has_windows && bytes > 8 { 2 } else { 3 })
            }
            Kind::Scan => (if heavy { 2 } else { 4.min(run / pack) }, 4),
        };
        Self { threads: 256, pack, unroll, run, resident }
    }
}

/// A block takes `1 << line_shift` lines, called a strip, and one segment of them, `span` chunks long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiles {
    pub line_shift: u32,
    pub strips: usize,
    pub segments: usize,
    pub span: usize,
}

impl Tiles {
    /// Covers the first `length` elements of each line.
    pub fn new(kind: Kind, tuning: &Tuning, planes: &Planes, length: usize) -> Self {
        let &Tuning { threads, pack, unroll, run, .. } = tuning;
        let (lines, columns, length) = (planes.across.extent, planes.columns, length.max(1));
        // The threads that a line can keep busy, at `each` elements a thread.
        let runs = |each: usize| length.div_ceil(each).min(threads).next_power_of_two();
        let narrowed = |width: usize| width.min(lines.next_power_of_two()).max(pack);
        let (chunk, across) = if columns { (unroll, pack) } else { (pack, 1) };

        let width = match (kind, columns) {
            _ if threads == 1 && columns => 256,
            _ if threads == 1 => (CPU_TILE / length).next_power_of_two(),
            (Kind::Scan, true) => narrowed((threads / runs(run)).max(run.min(32))),
            (Kind::Scan, false) => threads / runs(run),
            (_, true) => narrowed((threads / runs(64)).max(32) * pack),
            (_, false) => threads / runs(pack * unroll),
        };
        let strips = lines.div_ceil(width);
        // The elements of a line that a block covers in one step, and the most segments that are worth having.
        let (step, most) = match kind {
            _ if threads == 1 => (CPU_TILE.div_ceil(width.min(lines)), CPU_TASKS),
            Kind::Elementwise => (threads / width * pack * unroll, usize::MAX),
            Kind::Scan => (threads / width * run, usize::MAX),
            Kind::Reduction => (threads * across / width * (pack * unroll / across), REDUCTION_BLOCKS),
        };
        let steps = length.div_ceil(step);
        // Partial results cost more than idle multiprocessors would, unless each stands for several steps.
        let least = if kind == Kind::Reduction && columns && threads > 1 { 4 } else { 1 };
        let steps_in_segment = steps.div_ceil(most.div_ceil(strips * planes.count())).max(least);
        Self {
            line_shift: width.ilog2(),
            strips,
            segments: steps.div_ceil(steps_in_segment),
            span: steps_in_segment * step / chunk,
        }
    }
}

/// All that a launch tells its kernel about shapes.
pub(super) struct Plan {
    pub planes: Planes,
    pub tiles: Tiles,
    pub kept: usize,
    pub elements: usize,
    pub partials: usize,
    pub results: usize,
    pub loads_aligned: bool,
    pub stores_aligned: bool,
}

impl Plan {
    pub fn blocks(&self) -> usize {
        self.planes.count() * self.tiles.strips * self.tiles.segments
    }

    /// The `Geometry` of `patch.cuh`.
    pub fn words(&self) -> Vec<i64> {
        let (Planes { along, across, batch, .. }, tiles) = (&self.planes, &self.tiles);
        let head = [
            along.extent,
            across.extent,
            self.kept,
            self.elements,
            tiles.line_shift as usize,
            tiles.strips,
            tiles.segments,
            tiles.span,
            self.partials,
            self.results,
            self.loads_aligned.into(),
            self.stores_aligned.into(),
            batch.len(),
        ];
        let batch = || (0..BATCH_AXES).map(|index| batch.get(index));
        let mut words = Vec::with_capacity(head.len() + (BATCH_AXES + 2) * (along.strides.len() + 1));
        words.extend(head.map(|word| word as i64));
        words.extend(batch().map(|axis| axis.map_or(1, |axis| axis.extent as i64)));
        for operand in 0..along.strides.len() {
            let axes = [Some(along), Some(across)].into_iter().chain(batch());
            words.extend(axes.map(|axis| axis.map_or(0, |axis| axis.strides[operand] as i64)));
        }
        words
    }
}
