//! A finished screen as CSV.

use std::io;
use std::path::Path;

use super::{Table, pattern_cells};
use crate::error::Result;
use crate::file::write_whole;
use crate::study::screen::{AsynchronousChange, AsynchronousScreen, Change, ScreenResult, ScreenRow};

const NAMES: &[&str] = &["condition", "perturbation"];

impl ScreenResult {
    /// Writes a CSV table with a line for each pattern of each row.
    pub fn write_csv(&self, writer: impl io::Write) -> io::Result<()> {
        let figures = [
            "share",
            "unperturbed",
            "change",
            "low",
            "high",
            "basin",
            "states",
            "attractors",
            "result",
            "update",
        ];
        let mut table = Table::new(NAMES, self.readout().variables(), &figures)?;
        for row in self.rows() {
            let result = outcome(row.refusal(), row.is_exact(), row.baseline().is_exact(), "sampled");
            let lines = row.changes().into_iter().map(|change| cells(row, &change));
            table.add(
                &[row.condition().unwrap_or_default(), &row.label()],
                lines,
                &[&result, "synchronous"],
            )?;
        }
        table.finish(writer)
    }

    /// Writes that table to a file, whole or not at all.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| self.write_csv(writer))
    }
}

impl AsynchronousScreen {
    /// Writes a CSV table with a line for each pattern of each row.
    pub fn write_csv(&self, writer: impl io::Write) -> io::Result<()> {
        let figures = ["count", "unperturbed", "change", "result", "update"];
        let mut table = Table::new(NAMES, self.readout().variables(), &figures)?;
        let cells = |change: AsynchronousChange| {
            let mut cells = pattern_cells(change.pattern(), "oscillating");
            cells.extend([
                change.count().to_string(),
                change.unperturbed().to_string(),
                change.kind().into(),
            ]);
            cells
        };
        for row in self.rows() {
            let result = outcome(row.refusal(), row.is_exact(), row.baseline().is_exact(), "incomplete");
            let lines = row.changes().into_iter().map(cells);
            table.add(
                &[row.condition().unwrap_or_default(), &row.label()],
                lines,
                &[&result, "asynchronous"],
            )?;
        }
        table.finish(writer)
    }

    /// Writes that table to a file, whole or not at all.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| self.write_csv(writer))
    }
}

fn outcome(refusal: Option<&str>, is_exact: bool, baseline_is_exact: bool, inexact: &str) -> String {
    match refusal {
        Some(refusal) => format!("refused: {refusal}"),
        None if !is_exact => inexact.to_owned(),
        None if !baseline_is_exact => format!("exact against {inexact}"),
        None => "exact".to_owned(),
    }
}

fn cells(row: ScreenRow, change: &Change) -> Vec<String> {
    let phenotype = change.phenotype();
    let pattern = pattern_cells(phenotype.pattern(), "oscillating").into_iter();
    let (low, high) = phenotype.interval().unzip();
    let shares =
        [Some(phenotype.fraction()), Some(change.unperturbed()), Some(change.difference()), low, high];
    let counts = [phenotype.basin(), row.found().map(|found| &found.states)];
    let shares = shares.map(|share| share.map(|share| format!("{share:?}")).unwrap_or_default());
    let counts = counts.map(|count| count.map(ToString::to_string).unwrap_or_default());
    pattern.chain(shares).chain(counts).chain([phenotype.attractors.to_string()]).collect()
}
