//! What the progress of a search, a screen or a simulation says, with a warning if it will take hours.

use std::fmt::Display;
use std::time::Duration;

use indicatif::HumanDuration;
use kernsmith::attractors::{Method, Progress, Stage};

use super::listing::rounded;
use crate::figures::grouped;
use crate::progress::Meter;

/// Quick searches show nothing, and by now the rate has settled.
const QUIET: Duration = Duration::from_secs(1);
const WORTH_A_WARNING: Duration = Duration::from_secs(3600);

pub(super) struct StudyMeter {
    meter: Meter,
    warned: bool,
    /// The runs that a simulation last reported, and when it last began to count them.
    runs_done: u64,
    runs_began: Duration,
}

impl StudyMeter {
    pub(super) fn new() -> Self {
        Self { meter: Meter::new(), warned: false, runs_done: 0, runs_began: Duration::ZERO }
    }

    /// What to tell how a search or an analysis under so many `conditions` is going.
    pub(super) fn follow(conditions: usize) -> impl FnMut(usize, Stage) + Send {
        let mut meter = Self::new();
        move |done, stage| meter.show_stage(done, conditions, stage)
    }

    fn show_stage(&mut self, done: usize, conditions: usize, stage: Stage) {
        if self.meter.elapsed() < QUIET {
            return;
        }
        let (fraction, mut status) = match stage {
            Stage::Search(now) if now.elapsed() >= QUIET => {
                (now.done() as f64 / now.total() as f64, self.describe(now))
            }
            Stage::Search(now) if conditions > 1 => (0.0, now.method().to_string()),
            Stage::Search(_) => return,
            Stage::Analysis(elapsed, None) => (0.0, format!("searching: {} so far", seconds(elapsed))),
            Stage::Analysis(elapsed, Some(found)) => {
                (0.0, format!("listing: {} found, {} so far", rounded(found), seconds(elapsed)))
            }
            Stage::CheckingCycles(elapsed) => (0.0, format!("checking cycles: {} so far", seconds(elapsed))),
        };
        if conditions > 1 {
            status = format!("condition {} of {}, {status}", grouped(done + 1), grouped(conditions));
        }
        self.meter.show((done as f64 + fraction) / conditions.max(1) as f64, || status);
    }

    fn describe(&mut self, progress: &Progress) -> String {
        let (method, done, total) = (progress.method(), progress.done(), progress.total());
        let so_far = seconds(progress.elapsed());
        match progress.states_per_second().zip(progress.remaining()) {
            Some((rate, remaining)) => {
                let (percent, left) = (100.0 * done as f64 / total as f64, HumanDuration(remaining));
                let help = match method {
                    Method::Sample => "use fewer `--samples`",
                    _ => "`--fix` shrinks it, `--checkpoint` makes it resumable, and `--shard` splits it",
                };
                self.warn_if_long(method, remaining, help);
                format!("{method}: {percent:.1}%, {rate:.2e} states/s, {left} left")
            }
            None if method == Method::Symbolic && total > 1 => {
                format!("{method}: {done} of the model's {total} pieces solved, {so_far} so far")
            }
            None => format!("{method}: {so_far} so far"),
        }
    }

    /// A screen's progress. `help` says how to shorten a long one.
    pub(super) fn show_rows(&mut self, done: usize, total: usize, help: &str) {
        let elapsed = self.meter.elapsed();
        if elapsed < QUIET {
            return;
        }
        let time = if done == 0 {
            format!("{} so far", seconds(elapsed))
        } else {
            let remaining = elapsed.mul_f64((total - done) as f64 / done as f64);
            self.warn_if_long("screen", remaining, help);
            format!("{} left", HumanDuration(remaining))
        };
        let status = format!("screen: {} of {} rows, {time}", grouped(done), grouped(total));
        self.meter.show(done as f64 / total as f64, || status);
    }

    /// A stochastic simulation's progress.
    pub(super) fn show_runs(&mut self, done: u64, total: u64) {
        let elapsed = self.meter.elapsed();
        // A simulation that outgrows its lists starts again, and the time before that says nothing of its pace.
        if done < std::mem::replace(&mut self.runs_done, done) {
            self.runs_began = elapsed;
        }
        let counting = elapsed - self.runs_began;
        if counting >= QUIET {
            let mut status = format!("simulation: {} of {} runs", grouped(done), grouped(total));
            let seconds_left = counting.as_secs_f64() * (total - done) as f64 / done as f64;
            if let Ok(remaining) = Duration::try_from_secs_f64(seconds_left) {
                self.warn_if_long("simulation", remaining, "fewer `--runs` or a lower `--time` shortens it");
                status += &format!(", {} left", HumanDuration(remaining));
            }
            self.meter.show(done as f64 / total as f64, || status);
        }
    }

    fn warn_if_long(&mut self, job: impl Display, remaining: Duration, help: &str) {
        if remaining >= WORTH_A_WARNING && !std::mem::replace(&mut self.warned, true) {
            let left = HumanDuration(remaining);
            self.meter.note(format_args!("warning: this {job} will take about {left}\n  = help: {help}"));
        }
    }
}

fn seconds(time: Duration) -> String {
    format!("{} s", time.as_secs())
}
