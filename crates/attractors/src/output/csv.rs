//! A finished screen as CSV.

use std::io;
use std::path::Path;

use crate::error::Result;
use crate::file::write_whole;
use crate::study::readout::Behaviour;
use crate::study::screen::{Change, ScreenResult, ScreenRow};

impl ScreenResult {
    /// Writes a CSV table with a line for each pattern of each row.
    pub fn write_csv(&self, mut writer: impl io::Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(Vec::new());
        let labels = self.readout().variables().iter().map(|variable| as_text(variable.label()));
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
        let header = ["condition", "perturbation"]
            .map(String::from)
            .into_iter()
            .chain(labels)
            .chain(figures.map(String::from));
        table.write_record(header)?;
        for row in self.rows() {
            let names = [as_text(row.condition().unwrap_or_default()), as_text(&row.label())];
            let result = match row.refusal() {
                Some(refusal) => format!("refused: {refusal}"),
                None if !row.is_exact() => "sampled".to_owned(),
                None if !row.baseline().is_exact() => "exact against sampled".to_owned(),
                None => "exact".to_owned(),
            };
            let mut lines: Vec<_> = row.changes().iter().map(|change| cells(row, change)).collect();
            if lines.is_empty() {
                lines.push(vec![String::new(); self.readout().indices.len() + figures.len() - 2]);
            }
            for line in lines {
                table.write_record(
                    names.iter().chain(&line).map(String::as_str).chain([&result, "synchronous"]),
                )?;
            }
        }
        // The csv crate would hide the kind of a failed write, by which a closed pipe is known.
        writer.write_all(&table.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    /// Writes that table to a file, whole or not at all.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |writer| self.write_csv(writer))
    }
}

fn cells(row: ScreenRow, change: &Change) -> Vec<String> {
    let phenotype = change.phenotype();
    let pattern = phenotype.pattern().iter().map(|behaviour| match behaviour {
        Behaviour::Steady(level) => level.to_string(),
        Behaviour::Oscillating => "oscillating".to_owned(),
    });
    let (low, high) = phenotype.interval().unzip();
    let shares =
        [Some(phenotype.fraction()), Some(change.unperturbed()), Some(change.difference()), low, high];
    let counts = [phenotype.basin(), row.found().map(|found| &found.states)];
    let shares = shares.map(|share| share.map(|share| format!("{share:?}")).unwrap_or_default());
    let counts = counts.map(|count| count.map(ToString::to_string).unwrap_or_default());
    pattern.chain(shares).chain(counts).chain([phenotype.attractors.to_string()]).collect()
}

/// A spreadsheet would run a name that starts like a formula; an apostrophe keeps it text.
fn as_text(name: &str) -> String {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name.to_owned() }
}
