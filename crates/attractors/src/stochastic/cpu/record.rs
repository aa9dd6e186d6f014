//! Adding what one thread's runs do to its totals.

use crate::stochastic::job::Job;
use crate::stochastic::layout::{TAKEN, state_key};
use crate::stochastic::totals::{Cell, Cells, Known, SHARE_BITS, Squares, Stop, Task, Totals, WHOLE};

pub(super) fn check_size(job: &Job, totals: &Totals) -> Result<(), Stop> {
    if totals.pattern_cells.len() > job.most_cells {
        Err(Stop::TooManyPatterns)
    } else if totals.fixed_counts.len() > job.most_fixed_points {
        Err(Stop::TooManyFixedPoints)
    } else {
        Ok(())
    }
}

fn is_wanted(wanted: &Option<Known>, key: u64) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted.find(key).is_some())
}

/// The last share of a curve or a pattern, and the visit that it belongs to.
#[derive(Clone, Copy, Default)]
struct Share {
    visit: u64,
    share: u64,
}

/// The time of an event.
#[derive(Clone, Copy)]
struct Moment {
    /// Counts the windows in which anything was recorded, over all the thread's runs.
    visit: u64,
    window: u32,
    /// The share of the window that is left.
    rest: u64,
    squares: Squares,
}

impl Moment {
    /// A run enters or leaves the curve or pattern with this number.
    #[inline]
    fn switch(self, cells: &mut Cells, shares: &mut [Share], number: u32, enters: bool) {
        let last = &mut shares[number as usize];
        let before = if last.visit == self.visit { last.share } else { u64::from(!enters) * WHOLE };
        let (after, change) = if enters { (before + self.rest, 1) } else { (before - self.rest, u64::MAX) };
        *last = Share { visit: self.visit, share: after };
        let squares = self.squares.of(after).wrapping_sub(self.squares.of(before));
        let cell = Cell { shares: after.wrapping_sub(before), squares, change };
        cells.entry((number, self.window)).or_default().add(cell);
    }
}

pub(super) struct Recorder<'a> {
    job: &'a Job<'a>,
    task: Task<'a>,
    totals: Totals,
    curve_shares: Vec<Share>,
    pattern_shares: Vec<Share>,
    now: Moment,
    key: u64,
    /// The number of the run's pattern, if it is wanted.
    pattern: Option<u32>,
    words: Vec<u32>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(job: &'a Job, task: Task<'a>) -> Self {
        Self {
            job,
            task,
            totals: Totals::default(),
            curve_shares: vec![Share::default(); job.layout.curves.bits()],
            pattern_shares: Vec::new(),
            now: Moment { visit: 0, window: 0, rest: WHOLE, squares: Squares::for_runs(job.runs) },
            key: TAKEN,
            pattern: None,
            words: vec![0; job.layout.state.words()],
        }
    }

    pub(super) fn entries(&self) -> usize {
        self.totals.curve_cells.len() + self.totals.pattern_cells.len() + self.totals.fixed_counts.len()
    }

    /// The totals so far. Call it only between runs.
    pub(super) fn take(&mut self) -> Totals {
        std::mem::take(&mut self.totals)
    }

    pub(super) fn begin(&mut self, state: &[u8]) -> Result<(), Stop> {
        (self.key, self.pattern) = (TAKEN, None);
        self.now = Moment { visit: self.now.visit + 1, window: 0, rest: WHOLE, ..self.now };
        let curves = &self.job.layout.curves;
        for (&variable, range) in curves.variables.iter().zip(&curves.ranges) {
            self.switch_curves(range.start as u32, 0, state[variable]);
        }
        self.switch_pattern(state)
    }

    /// A watched variable has gone from `old` to `new`, at `time` in ticks.
    pub(super) fn change(
        &mut self,
        state: &[u8],
        first_curve: u32,
        old: u8,
        new: u8,
        time: f64,
    ) -> Result<(), Stop> {
        let (shares, key) = ((time * WHOLE as f64) as i64 as u64, self.key);
        let window = (shares >> SHARE_BITS) as u32;
        self.now.visit += u64::from(window != self.now.window);
        (self.now.window, self.now.rest) = (window, WHOLE - shares % WHOLE);
        self.switch_curves(first_curve, old, new);
        if self.key == key { Ok(()) } else { self.switch_pattern(state) }
    }

    pub(super) fn end(&mut self, state: &[u8], row: usize, is_fixed: bool) -> Result<(), Stop> {
        if !self.task.over_time {
            let pattern = self.pattern_number(state);
            self.totals.pattern_cells.entry((pattern, row as u32)).or_default().change += 1;
        } else if is_fixed {
            self.totals.fixed_runs += 1;
            self.words.fill(0);
            self.job.layout.state.pack(state, &mut self.words);
            let key = state_key(&self.words);
            if is_wanted(&self.task.wanted.fixed_points, key) {
                let number = self.totals.fixed_points.add(key, &self.words);
                *self.totals.fixed_counts.entry(number).or_default() += 1;
            }
        }
        check_size(self.job, &self.totals)
    }

    fn switch_curves(&mut self, first_curve: u32, old: u8, new: u8) {
        for curve in first_curve + u32::from(old.min(new))..first_curve + u32::from(old.max(new)) {
            self.key ^= self.job.layout.curve_keys[curve as usize];
            if self.task.over_time {
                self.now.switch(&mut self.totals.curve_cells, &mut self.curve_shares, curve, new > old);
            }
        }
    }

    fn switch_pattern(&mut self, state: &[u8]) -> Result<(), Stop> {
        if !self.task.over_time {
            return Ok(());
        }
        let next = is_wanted(&self.task.wanted.patterns, self.key).then(|| self.pattern_number(state));
        self.pattern_shares.resize(self.totals.patterns.keys.len(), Share::default());
        for (pattern, enters) in [(self.pattern, false), (next, true)] {
            if let Some(pattern) = pattern {
                self.now.switch(&mut self.totals.pattern_cells, &mut self.pattern_shares, pattern, enters);
            }
        }
        self.pattern = next;
        check_size(self.job, &self.totals)
    }

    fn pattern_number(&mut self, state: &[u8]) -> u32 {
        let packing = &self.job.layout.pattern;
        self.totals.patterns.number(self.key, packing.words(), |words| packing.pack(state, words))
    }
}
