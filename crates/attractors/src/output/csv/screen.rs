//! A finished screen as CSV: a line for each pattern, or with a score a line for each row.

use std::io;
use std::path::Path;

use super::{Table, number, pattern_cells};
use crate::error::Result;
use crate::file::write_whole;
use crate::study::screen::{
    AnyScreen, AsynchronousChange, AsynchronousScreen, Change, Measure, RowSummary, Screen, ScreenResult,
    ScreenRow,
};

const NAMES: &[&str] = &["condition", "perturbation"];

/// What every update writes in the same way.
struct Sheet<'a> {
    screen: &'a Screen,
    update: &'static str,
    rows: Vec<RowSummary<'a>>,
    /// The word for a row that is not exact.
    inexact: &'static str,
}

impl ScreenResult {
    /// Writes a CSV table with a line for each pattern of each row, or if there is a score one for each row.
    pub fn write_csv(&self, writer: impl io::Write) -> io::Result<()> {
        let figures = ["share", "unperturbed", "change", "low", "high", "basin", "states", "attractors"];
        // Runs have no basins.
        let figures = &figures[..if self.time().is_some() { 5 } else { 8 }];
        let lines = |row: ScreenRow| row.changes().iter().map(|change| cells(row, change)).collect();
        let sheet =
            Sheet { screen: &self.screen, update: self.update(), rows: self.summaries(), inexact: "sampled" };
        sheet.table(figures, self.rows().map(lines))?.finish(writer)
    }

    /// Writes that table to a file, whole or not at all.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| self.write_csv(writer))
    }
}

impl AsynchronousScreen {
    /// Writes a CSV table with a line for each pattern of each row, or if there is a score one for each row.
    pub fn write_csv(&self, writer: impl io::Write) -> io::Result<()> {
        let cells = |change: AsynchronousChange| {
            let mut cells = pattern_cells(change.pattern(), "oscillating");
            cells.extend([
                change.count().to_string(),
                change.unperturbed().to_string(),
                change.kind().into(),
            ]);
            cells
        };
        let lines = self.rows().map(|row| row.changes().into_iter().map(cells).collect());
        let sheet = Sheet {
            screen: &self.screen,
            update: "asynchronous",
            rows: self.summaries(),
            inexact: "incomplete",
        };
        sheet.table(&["count", "unperturbed", "change"], lines)?.finish(writer)
    }

    /// Writes that table to a file, whole or not at all.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| self.write_csv(writer))
    }
}

impl AnyScreen {
    pub fn write_csv(&self, writer: impl io::Write) -> io::Result<()> {
        match self {
            Self::Shares(result) => result.write_csv(writer),
            Self::Asynchronous(result) => result.write_csv(writer),
        }
    }

    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| self.write_csv(writer))
    }
}

impl Sheet<'_> {
    /// `patterns` has the lines of each row: a pattern, then its `figures`.
    fn table(&self, figures: &[&str], patterns: impl Iterator<Item = Vec<Vec<String>>>) -> io::Result<Table> {
        if self.screen.score().is_some() {
            return self.scores();
        }
        let variables = self.screen.readout().variables();
        let means: Vec<_> = variables.iter().map(|variable| format!("mean_{}", variable.label())).collect();
        let last = ["result", "update"].into_iter().chain(means.iter().map(String::as_str));
        let mut table =
            Table::new(NAMES, variables, &figures.iter().copied().chain(last).collect::<Vec<_>>())?;
        for ((row, result), lines) in self.rows.iter().zip(self.results()).zip(patterns) {
            let mut means: Vec<_> =
                row.effect.means().iter().map(|mean| number(Some(mean.value()))).collect();
            means.resize(variables.len(), String::new());
            let last: Vec<_> =
                [&result, self.update].into_iter().chain(means.iter().map(String::as_str)).collect();
            table.add(&[row.condition.unwrap_or_default(), &row.label], lines, &last)?;
        }
        Ok(table)
    }

    fn scores(&self) -> io::Result<Table> {
        let variables = self.screen.readout().variables();
        let scores =
            ["score", "bliss", "best_single"].map(|it| ["", "_low", "_high"].map(|end| format!("{it}{end}")));
        let means =
            variables.iter().map(|it| ["mean", "low", "high"].map(|end| format!("{end}_{}", it.label())));
        let figures: Vec<_> = scores.into_iter().chain(means).flatten().collect();
        let figures: Vec<_> = figures.iter().map(String::as_str).chain(["result", "update"]).collect();
        let mut table = Table::new(NAMES, &[], &figures)?;
        for (row, result) in self.rows.iter().zip(self.results()) {
            let means = (0..variables.len()).map(|column| row.effect.means().get(column).copied());
            let measures =
                [row.effect.score(), row.effect.bliss(), row.effect.best_single()].into_iter().chain(means);
            let line = measures.flat_map(measure_cells).collect();
            table.add(&[row.condition.unwrap_or_default(), &row.label], [line], &[&result, self.update])?;
        }
        Ok(table)
    }

    fn results(&self) -> impl Iterator<Item = String> {
        RowSummary::by_condition(&self.rows).flat_map(move |rows| {
            rows.iter().map(move |row| match row.refusal {
                Some(refusal) => format!("refused: {refusal}"),
                None if !row.is_exact => self.inexact.to_owned(),
                None if !rows[0].is_exact => format!("exact against {}", self.inexact),
                None => "exact".to_owned(),
            })
        })
    }
}

fn measure_cells(measure: Option<Measure>) -> [String; 3] {
    let (low, high) = measure.and_then(|it| it.interval()).unzip();
    [measure.map(|it| it.value()), low, high].map(number)
}

fn cells(row: ScreenRow, change: &Change) -> Vec<String> {
    let phenotype = change.phenotype();
    let mut cells = pattern_cells(phenotype.pattern(), "oscillating");
    let (low, high) = phenotype.interval().unzip();
    let shares =
        [Some(phenotype.fraction()), Some(change.unperturbed()), Some(change.difference()), low, high];
    cells.extend(shares.map(number));
    if let Some(states) = row.states() {
        let basin = phenotype.basin().map(ToString::to_string).unwrap_or_default();
        cells.extend([basin, states.to_string(), phenotype.attractors.to_string()]);
    }
    cells
}
