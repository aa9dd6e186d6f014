//! What the progress of a search, a screen or a simulation says, with a warning if it will take hours.

use std::fmt::Display;
use std::time::Duration;

use indicatif::HumanDuration;
use kernsmith::attractors::{Method, Progress};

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

    pub(super) fn show(&mut self, progress: &Progress) {
        if progress.elapsed() < QUIET {
            return;
        }
        let (method, done, total) = (progress.method(), progress.done(), progress.total());
        let status = match progress.states_per_second().zip(progress.remaining()) {
            Some((rate, remaining)) => {
                let (percent, left) = (100.0 * done as f64 / total as f64, HumanDuration(remaining));
                let help = match method {
                    Method::Sample => "use fewer `--samples`",
                    _ => "`--fix` shrinks it, `--checkpoint` makes it resumable, and `--shard` splits it",
                };
                self.warn_if_long(method, remaining, help);
                format!("{method}: {percent:.1}%, {rate:.2e} states/s, {left} left")
            }
            None => format!("{method}: {done} of {total} pieces after {}", HumanDuration(progress.elapsed())),
        };
        self.meter.show(done as f64 / total as f64, || status);
    }

    /// A screen's progress. `help` says how to shorten a long one.
    pub(super) fn show_rows(&mut self, done: usize, total: usize, help: &str) {
        let elapsed = self.meter.elapsed();
        if elapsed >= QUIET && done > 0 {
            let remaining = elapsed.mul_f64((total - done) as f64 / done as f64);
            self.warn_if_long("screen", remaining, help);
            let left = HumanDuration(remaining);
            let status = format!("screen: {} of {} rows, {left} left", grouped(done), grouped(total));
            self.meter.show(done as f64 / total as f64, || status);
        }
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
