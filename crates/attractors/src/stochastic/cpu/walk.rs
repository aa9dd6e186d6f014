//! Following one run from its start to its end.

use super::choice::{Chooser, Equal, Weighted};
use super::record::Recorder;
use super::tables::{KNOWN, LEVEL, MOVES, Scratch, Tables};
use crate::error::Result;
use crate::stochastic::job::{FREE, Job};
use crate::stochastic::random::{self, Draws};
use crate::stochastic::totals::{Stop, Task};

/// Is called every few events, and may end the run.
pub(super) type Check<'a> = dyn FnMut() -> Result<(), Stop> + 'a;

/// What a run keeps about one variable.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// In the tables, for the present levels of its regulators.
    place: u32,
    entry: u8,
    /// Clears [`MOVES`] from the entries of a pinned variable.
    allowed: u8,
}

/// One thread's memory for following runs.
pub(super) struct Walker<'a> {
    job: &'a Job<'a>,
    tables: &'a Tables,
    task: Task<'a>,
    state: Vec<u8>,
    slots: Vec<Slot>,
    scratch: Scratch,
    equal: Equal,
    weighted: Weighted,
    pub(super) recorder: Recorder<'a>,
}

impl<'a> Walker<'a> {
    pub(super) fn new(job: &'a Job, tables: &'a Tables, task: Task<'a>) -> Self {
        let count = job.model.variables.len();
        Self {
            job,
            tables,
            task,
            state: vec![0; count],
            slots: vec![Slot::default(); count],
            scratch: Scratch { values: job.values.clone(), stack: Vec::new() },
            equal: Equal::new(job),
            weighted: Weighted::new(job),
            recorder: Recorder::new(job, task),
        }
    }

    /// Follows the run with this number among all the task's rows.
    pub(super) fn follow(&mut self, number: u64, check: &mut Check) -> Result<(), Stop> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
            // SAFETY: every processor with these two also has BMI1 and POPCNT.
            return unsafe { self.follow_with_avx2(number, check) };
        }
        self.follow_with::<false>(number, check)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    fn follow_with_avx2(&mut self, number: u64, check: &mut Check) -> Result<(), Stop> {
        self.follow_with::<true>(number, check)
    }

    #[inline(always)]
    fn follow_with<const FAST: bool>(&mut self, number: u64, check: &mut Check) -> Result<(), Stop> {
        let Self { job, tables, task, state, slots, scratch, equal, weighted, recorder } = self;
        let (row, run) = ((number / task.runs) as usize, number % task.runs);
        let pins = &task.pins[row * state.len()..][..state.len()];
        let (stream, mut walk) = (random::stream(job.seed, run), Walk { job, tables, state, slots, scratch });
        let is_fixed = match job.is_uniform {
            true => walk.follow::<_, FAST>(stream, pins, equal, recorder, check)?,
            false => walk.follow::<_, FAST>(stream, pins, weighted, recorder, check)?,
        };
        recorder.end(state, row, is_fixed)
    }
}

struct Walk<'a> {
    job: &'a Job<'a>,
    tables: &'a Tables,
    state: &'a mut [u8],
    slots: &'a mut [Slot],
    scratch: &'a mut Scratch,
}

impl Walk<'_> {
    /// Says whether the run reached a fixed point.
    #[inline(always)]
    fn follow<C: Chooser, const FAST: bool>(
        &mut self,
        stream: u64,
        pins: &[u8],
        chooser: &mut C,
        recorder: &mut Recorder,
        check: &mut Check,
    ) -> Result<bool, Stop> {
        self.start(stream, pins, chooser)?;
        recorder.begin(self.state)?;
        let (job, targets) = (self.job, &self.tables.targets);
        let (end, is_discrete, mut counter, mut time) = (job.end(), job.is_discrete, stream, 0.0);
        loop {
            check()?;
            let draws = Draws::next(&mut counter);
            for (&bits, &wait) in draws.bits.iter().zip(&draws.waits) {
                let Some((variable, mean_wait)) = chooser.choose::<FAST>(bits) else { return Ok(true) };
                time += if is_discrete { 1.0 } else { f64::from(wait) * mean_wait };
                if time.partial_cmp(&end) != Some(std::cmp::Ordering::Less) {
                    return Ok(false);
                }
                let (old, new) = (self.state[variable], self.slots[variable].entry & LEVEL);
                self.state[variable] = new;
                let step = u32::from(new).wrapping_sub(old.into());
                for link in targets.of(variable) {
                    let target = link.variable as usize;
                    let place = self.slots[target].place.wrapping_add(link.stride.wrapping_mul(step));
                    self.look_up(target, place, chooser)?;
                }
                if let Some(first_curve) = job.layout.first_curves[variable] {
                    recorder.change(self.state, first_curve, old, new, time)?;
                }
            }
        }
    }

    #[inline(always)]
    fn start(&mut self, stream: u64, pins: &[u8], chooser: &mut impl Chooser) -> Result<()> {
        for (variable, &pin) in pins.iter().enumerate() {
            let is_free = pin == FREE;
            self.state[variable] = if is_free { self.job.starts.level(variable, stream) } else { pin };
            self.slots[variable] = Slot { place: 0, entry: 0, allowed: if is_free { !0 } else { !MOVES } };
        }
        chooser.clear();
        for (variable, &origin) in self.tables.origins.iter().enumerate() {
            let links = self.tables.regulators.of(variable).iter();
            let place = links
                .fold(origin, |place, it| place + it.stride * u32::from(self.state[it.variable as usize]));
            self.look_up(variable, place, chooser)?;
        }
        Ok(())
    }

    /// Moves a variable to its new place in the tables.
    #[inline(always)]
    fn look_up<C: Chooser>(&mut self, variable: usize, place: u32, chooser: &mut C) -> Result<()> {
        let slot = &mut self.slots[variable];
        let (entry, weight) = match self.tables.entry(place) {
            0 if slot.allowed & MOVES == 0 => (KNOWN, 0.0),
            0 => self.tables.fill(self.job, variable, place, self.state, self.scratch)?,
            entry if C::NEEDS_WEIGHTS && slot.allowed & MOVES != 0 => (entry, self.tables.weight(place)),
            entry => (entry & slot.allowed, 0.0),
        };
        chooser.update(variable, (entry ^ slot.entry) & MOVES != 0, weight);
        (slot.place, slot.entry) = (place, entry);
        Ok(())
    }
}
