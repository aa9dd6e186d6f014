//! A stochastic simulation as tidy tables, with one estimate in each line.

use std::io;
use std::path::Path;

use super::{Table, as_text, number};
use crate::error::Result;
use crate::file::write_whole;
use crate::stochastic::result::{Estimate, TimeCourse};

fn line(cells: impl IntoIterator<Item = String>, estimate: Estimate) -> Vec<String> {
    cells.into_iter().chain([estimate.fraction(), estimate.error()].map(Some).map(number)).collect()
}

impl TimeCourse {
    /// Writes a line for each pattern of each window: `time`, the readout's levels, `fraction` and `error`.
    pub fn write_csv(&self, writer: impl io::Write) -> io::Result<()> {
        let mut table = Table::new(&["time"], self.readout().variables(), &["fraction", "error"])?;
        for window in self.windows() {
            let lines = window
                .phenotypes()
                .map(|(pattern, estimate)| line(pattern.iter().map(u8::to_string), estimate));
            table.add(&[&window.start().to_string()], lines, &[])?;
        }
        table.finish(writer)
    }

    /// Saves that table, whole or not at all.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |out| self.write_csv(out))
    }

    /// Writes a line for each window and each level above 0 of each watched variable: `time`, `variable`,
    /// `at_least`, `fraction` and `error`.
    pub fn write_levels_csv(&self, writer: impl io::Write) -> io::Result<()> {
        let mut table = Table::new(&["time"], &[], &["variable", "at_least", "fraction", "error"])?;
        for window in self.windows() {
            let lines = window
                .levels()
                .map(|(it, level, estimate)| line([as_text(it.label()), level.to_string()], estimate));
            table.add(&[&window.start().to_string()], lines, &[])?;
        }
        table.finish(writer)
    }

    /// Saves that table, whole or not at all.
    pub fn save_levels_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |out| self.write_levels_csv(out))
    }
}
