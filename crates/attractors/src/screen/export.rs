//! A finished screen as JSON and as CSV.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Serialize, Serializer};

use super::{Change, ScreenResult, ScreenRow};
use crate::error::Result;
use crate::file::write_whole;
use crate::json::{Count, Streamed};
use crate::model::Variable;
use crate::readout::Behaviour;
use crate::survey::Share;

#[derive(Serialize)]
struct Document<'a, Rows> {
    variables: Vec<&'a str>,
    update: &'static str,
    fixed: BTreeMap<&'a str, u8>,
    readout: Vec<&'a str>,
    exact: bool,
    rows: Rows,
}

#[derive(Serialize)]
struct Row<'a> {
    condition: Option<&'a str>,
    perturbations: Vec<Pin<'a>>,
    exact: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<u64>,
    method: Option<&'a str>,
    states: Option<Count<'a>>,
    shift: Option<f64>,
    phenotypes: Vec<Entry>,
}

#[derive(Serialize)]
struct Pin<'a> {
    variable: &'a str,
    level: u8,
    kind: &'static str,
}

struct Entry(Change);

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            #[serde(flatten)]
            share: Share<'a>,
            unperturbed: f64,
            change: f64,
            attractor_count: usize,
        }
        let Self(change) = self;
        let (share, attractor_count) = (Share::of(change.phenotype()), change.phenotype().attractors);
        Fields { share, unperturbed: change.unperturbed(), change: change.difference(), attractor_count }
            .serialize(serializer)
    }
}

impl<'a> Row<'a> {
    fn of(row: ScreenRow<'a>) -> Self {
        let pins = row.perturbations().iter();
        Self {
            condition: row.condition(),
            perturbations: pins
                .map(|one| Pin { variable: one.variable().name(), level: one.level(), kind: one.kind() })
                .collect(),
            exact: row.is_exact(),
            refusal: row.refusal(),
            samples: row.samples(),
            method: row.found().map(|found| found.method.as_str()),
            states: row.found().map(|found| Count(&found.states)),
            shift: row.shift(),
            phenotypes: row.changes().into_iter().map(Entry).collect(),
        }
    }
}

impl ScreenResult {
    /// Writes the document that `kernsmith screen --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let model = &self.screen.model;
        let document = Document {
            variables: model.variables.iter().map(Variable::name).collect(),
            update: "synchronous",
            fixed: model.fixed_levels(),
            readout: self.readout().names(),
            exact: self.rows().all(|row| row.is_exact()),
            rows: Streamed(self.rows().map(Row::of)),
        };
        Ok(serde_json::to_writer(writer, &document)?)
    }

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
