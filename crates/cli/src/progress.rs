//! A job's progress on standard error: a bar in a terminal, and now and then a line in a log.

use std::fmt::Display;
use std::io::{self, Read};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output;

/// Quick jobs show nothing.
const QUIET: Duration = Duration::from_millis(500);
const BETWEEN_LOG_LINES: Duration = Duration::from_secs(5);
const FULL: u64 = 1000;

/// Clears its bar when dropped.
pub struct Meter {
    bar: ProgressBar,
    next_update: Duration,
}

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {msg}").expect("the template is valid");
        let bar = ProgressBar::new(FULL).with_style(style).with_finish(ProgressFinish::AndClear);
        Self { next_update: if bar.is_hidden() { BETWEEN_LOG_LINES } else { QUIET }, bar }
    }

    pub fn is_in_terminal(&self) -> bool {
        !self.bar.is_hidden()
    }

    pub fn elapsed(&self) -> Duration {
        self.bar.elapsed()
    }

    /// Prints a line above the bar.
    pub fn note(&self, line: impl Display) {
        self.bar.suspend(|| output::note(line));
    }

    pub fn show(&mut self, fraction: f64, status: impl FnOnce() -> String) {
        let elapsed = self.bar.elapsed();
        if elapsed < self.next_update {
            return;
        }
        if self.bar.is_hidden() {
            self.next_update = elapsed + BETWEEN_LOG_LINES.max(elapsed / 4);
            output::note(status());
        } else {
            self.next_update = elapsed + QUIET / 5;
            self.bar.set_position((fraction.clamp(0.0, 1.0) * FULL as f64) as u64);
            self.bar.set_message(status());
        }
    }

    /// `stream`, which has `len` bytes, with its reading shown.
    pub fn reading(&mut self, len: u64, stream: impl Read + Send) -> impl Read + Send {
        MeteredReader { meter: self, stream, done: 0, len }
    }
}

struct MeteredReader<'a, R> {
    meter: &'a mut Meter,
    stream: R,
    done: u64,
    len: u64,
}

impl<R: Read> Read for MeteredReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.done += count as u64;
        self.meter
            .show(self.done as f64 / self.len as f64, || format!("read {}", output::human_bytes(self.done)));
        Ok(count)
    }
}
