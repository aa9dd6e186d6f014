//! Following one run from its start to its end.

use super::choice::{Chooser, Equal, Weighted};
use super::record::Recorder;
use super::tables::{Filler, KNOWN, LEVEL, MOVES, Table, Tables};
use crate::stochastic::job::{FREE, Job};
use crate::stochastic::random::{self, Draws};
use crate::stochastic::totals::{Stop, Task};

/// Is called every few events, and may end the run.
pub(super) type Check<'a> = dyn FnMut() -> Result<(), Stop> + 'a;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// A variable's place in the tables, for the present levels of its regulators.
    place: u32,
    /// Clears [`MOVES`] from its entries if it is pinned.
    allowed: u8,
}

/// One thread's memory for following runs.
pub(super) struct Walker<'a> {
    job: &'a Job<'a>,
    tables: &'a Tables,
    task: Task<'a>,
    state: Vec<u8>,
    slots: Vec<Slot>,
    entries: Vec<u8>,
    filler: Filler<'a>,
    /// For whichever chooser the job needs.
    words: Vec<u64>,
    sums: Vec<f64>,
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
            entries: vec![0; count.next_multiple_of(64)],
            filler: Filler::new(job, tables),
            words: Vec::new(),
            sums: Vec::new(),
            recorder: Recorder::new(job, task),
        }
    }

    /// Follows the run with this number among all the task's rows. Every processor gives the same result.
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
        let Self { job, tables, task, state, slots, entries, filler, words, sums, recorder } = self;
        let (row, count) = ((number / task.runs) as usize, state.len());
        let (stream, pins) =
            (random::stream(job.seed, number % task.runs), &task.pins[row * count..][..count]);
        for (variable, &pin) in pins.iter().enumerate() {
            state[variable] = if pin == FREE { job.starts.level(variable, stream) } else { pin };
            slots[variable].allowed = if pin == FREE { !0 } else { !MOVES };
        }
        entries.fill(0);
        recorder.begin(state)?;
        let walk = Walk { job, tables, table: tables.table(), state, slots, entries, filler };
        let is_fixed = match job.is_uniform {
            #[cfg(target_arch = "x86_64")]
            true if FAST && count <= super::choice::Few::MOST => {
                walk.follow::<_, FAST>(stream, super::choice::Few, recorder, check)?
            }
            true => walk.follow::<_, FAST>(stream, Equal::new(words, count), recorder, check)?,
            false => walk.follow::<_, FAST>(stream, Weighted::new(sums, count), recorder, check)?,
        };
        filler.check()?;
        recorder.end(state, row, is_fixed)
    }
}

/// A run under way. It holds slices and not their owners, so that the compiler keeps them in registers.
struct Walk<'a, 'b> {
    job: &'a Job<'a>,
    tables: &'a Tables,
    table: Table<'a>,
    state: &'a mut [u8],
    slots: &'a mut [Slot],
    entries: &'a mut [u8],
    filler: &'a mut Filler<'b>,
}

impl Walk<'_, '_> {
    /// Says whether the run reached a fixed point.
    #[inline(always)]
    fn follow<C: Chooser, const FAST: bool>(
        mut self,
        stream: u64,
        mut chooser: C,
        recorder: &mut Recorder,
        check: &mut Check,
    ) -> Result<bool, Stop> {
        let (job, tables) = (self.job, self.tables);
        for (variable, &origin) in tables.origins.iter().enumerate() {
            let links = tables.regulators.of(variable).iter();
            let place = links
                .fold(origin, |place, it| place + it.stride * u32::from(self.state[it.variable as usize]));
            self.look_up(variable, place, &mut chooser);
        }
        let unit_wait = if C::NEEDS_WEIGHTS { job.mean_waits().1 } else { job.mean_waits().0 };
        let (end, is_discrete, mut counter, mut time) = (job.end(), job.is_discrete, stream, 0.0);
        loop {
            check()?;
            self.filler.check()?;
            let draws = Draws::next(&mut counter);
            for (&bits, &wait) in draws.bits.iter().zip(&draws.waits) {
                let Some((variable, total)) = chooser.choose::<FAST>(self.entries, bits) else {
                    return Ok(true);
                };
                time += if is_discrete { 1.0 } else { f64::from(wait) * (unit_wait / total) };
                if time.partial_cmp(&end) != Some(std::cmp::Ordering::Less) {
                    return Ok(false);
                }
                let (old, new) = (self.state[variable], self.entries[variable] & LEVEL);
                self.state[variable] = new;
                let step = u32::from(new).wrapping_sub(old.into());
                for link in tables.targets.of(variable) {
                    let target = link.variable as usize;
                    let place = self.slots[target].place.wrapping_add(link.stride.wrapping_mul(step));
                    self.look_up(target, place, &mut chooser);
                }
                if let Some(first_curve) = job.layout.first_curves[variable] {
                    recorder.change(self.state, first_curve, old, new, time)?;
                }
            }
        }
    }

    /// Moves a variable to its new place in the tables.
    #[inline(always)]
    fn look_up<C: Chooser>(&mut self, variable: usize, place: u32, chooser: &mut C) {
        self.slots[variable].place = place;
        let allowed = self.slots[variable].allowed;
        let (entry, weight) = match self.table.entry(place) {
            0 if allowed & MOVES == 0 => (KNOWN, 0.0),
            0 => self.filler.fill(variable, place, self.state),
            entry if C::NEEDS_WEIGHTS && allowed & MOVES != 0 => (entry, self.table.weight(place)),
            entry => (entry & allowed, 0.0),
        };
        chooser.update(variable, self.entries[variable], entry, weight);
        self.entries[variable] = entry;
    }
}
