//! What runs add up to. Every sum is an integer, so the order of the runs cannot change it.
//!
//! A run's *share* of a window is the part of it that the run spends in a pattern, or with a bit set. An event
//! corrects the share as if nothing more will happen, and notes that all later windows change wholly. So a run
//! costs nothing for the windows in which its readout stays as it is.

use rustc_hash::FxHashMap;

/// The share of a whole window.
pub(super) const WHOLE: u64 = 1 << SHARE_BITS;
pub(super) const SHARE_BITS: u32 = 24;

/// Squares of shares, rounded up to as few bits as keep their sum within 64.
#[derive(Clone, Copy)]
pub(super) struct Squares {
    pub(super) shift: u32,
}

impl Squares {
    pub(super) fn for_runs(runs: u64) -> Self {
        Self { shift: (2 * SHARE_BITS).saturating_sub(runs.leading_zeros()) }
    }

    #[inline(always)]
    pub(super) fn of(self, share: u64) -> u64 {
        (share * share + (1 << self.shift) - 1) >> self.shift
    }
}

/// The corrections to one window of one curve. They wrap around, since they may be negative.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Cell {
    pub(super) shares: u64,
    pub(super) squares: u64,
    /// The runs that entered during the window, less those that left. In a screen's row, the runs that end here.
    pub(super) change: u64,
}

impl Cell {
    #[inline(always)]
    pub(super) fn add(&mut self, other: Self) {
        self.shares = self.shares.wrapping_add(other.shares);
        self.squares = self.squares.wrapping_add(other.squares);
        self.change = self.change.wrapping_add(other.change);
    }
}

/// By the number of a curve or a pattern, and then by window or row.
pub(super) type Cells = FxHashMap<(u32, u32), Cell>;

/// Packed patterns or states, numbered in the order in which they were met.
#[derive(Clone, Default)]
pub(super) struct Known {
    numbers: FxHashMap<u64, u32>,
    pub(super) keys: Vec<u64>,
    words: Vec<u32>,
}

impl Known {
    /// The number for `key`. If it is new, `fill` gets `width` clear words for it.
    #[inline]
    pub(super) fn number(&mut self, key: u64, width: usize, fill: impl FnOnce(&mut [u32])) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            let start = self.words.len();
            self.words.resize(start + width, 0);
            fill(&mut self.words[start..]);
            self.keys.push(key);
            self.keys.len() as u32 - 1
        })
    }

    pub(super) fn add(&mut self, key: u64, words: &[u32]) -> u32 {
        self.number(key, words.len(), |place| place.copy_from_slice(words))
    }

    pub(super) fn find(&self, key: u64) -> Option<u32> {
        self.numbers.get(&key).copied()
    }

    pub(super) fn words(&self, number: u32) -> &[u32] {
        let width = self.words.len() / self.keys.len();
        &self.words[number as usize * width..][..width]
    }

    /// Takes in all of `other`, and gives the numbers that they have here.
    fn merge(&mut self, other: &Self) -> Vec<u32> {
        (0..).zip(&other.keys).map(|(number, &key)| self.add(key, other.words(number))).collect()
    }
}

#[derive(Default)]
pub(super) struct Totals {
    pub(super) curve_cells: Cells,
    pub(super) patterns: Known,
    pub(super) pattern_cells: Cells,
    pub(super) fixed_points: Known,
    pub(super) fixed_counts: FxHashMap<u32, u64>,
    /// The runs that ended at any fixed point, even one that is not wanted.
    pub(super) fixed_runs: u64,
}

impl Totals {
    pub(super) fn merge(&mut self, other: Self) {
        for (place, cell) in other.curve_cells {
            self.curve_cells.entry(place).or_default().add(cell);
        }
        let numbers = self.patterns.merge(&other.patterns);
        for ((pattern, column), cell) in other.pattern_cells {
            self.pattern_cells.entry((numbers[pattern as usize], column)).or_default().add(cell);
        }
        let numbers = self.fixed_points.merge(&other.fixed_points);
        for (state, count) in other.fixed_counts {
            *self.fixed_counts.entry(numbers[state as usize]).or_default() += count;
        }
        self.fixed_runs += other.fixed_runs;
    }

    /// The patterns' numbers, by falling time in `windows` windows and at the end.
    pub(super) fn patterns_by_time(&self, windows: usize) -> Vec<u32> {
        let mut times = vec![0i128; self.patterns.keys.len()];
        for (&(pattern, window), cell) in &self.pattern_cells {
            let later = (windows as i128 - i128::from(window)) * i128::from(WHOLE);
            times[pattern as usize] +=
                i128::from(cell.shares as i64) + i128::from(cell.change as i64) * later;
        }
        let mut numbers: Vec<u32> = (0..times.len() as u32).collect();
        numbers.sort_unstable_by_key(|&it| (-times[it as usize], self.patterns.keys[it as usize]));
        numbers
    }

    /// The fixed points' numbers, by falling count.
    pub(super) fn fixed_points_by_count(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = self.fixed_counts.keys().copied().collect();
        numbers.sort_unstable_by_key(|it| (!self.fixed_counts[it], self.fixed_points.keys[*it as usize]));
        numbers
    }
}

/// The patterns and fixed points to count, where there are too many to count all.
#[derive(Clone, Default)]
pub(super) struct Wanted {
    pub(super) patterns: Option<Known>,
    pub(super) fixed_points: Option<Known>,
}

/// A batch of runs for a device.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    /// For each row, a level or `FREE` for every variable.
    pub(super) pins: &'a [u8],
    pub(super) rows: usize,
    /// In each row.
    pub(super) runs: u64,
    /// Whether to count the windows and fixed points of one row, or else only the last patterns of each row.
    pub(super) over_time: bool,
    pub(super) wanted: &'a Wanted,
}

impl Task<'_> {
    pub(super) fn total(&self) -> u64 {
        self.rows as u64 * self.runs
    }
}

/// Why a task gave no totals.
pub(super) enum Stop {
    TooManyPatterns,
    TooManyFixedPoints,
    Failed(crate::error::Error),
}

impl<E: Into<crate::error::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
