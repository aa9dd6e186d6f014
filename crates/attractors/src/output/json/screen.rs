//! A finished screen as JSON.

use std::collections::BTreeMap;
use std::io;

use serde::{Serialize, Serializer};

use super::{Count, Share, Streamed, fixed_levels, labels};
use crate::model::Variable;
use crate::study::readout::Behaviour;
use crate::study::screen::{
    AsynchronousChange, AsynchronousRow, AsynchronousScreen, Change, Perturbation, Screen, ScreenResult,
    ScreenRow,
};

#[derive(Serialize)]
struct Document<'a, Rows> {
    variables: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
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

fn pins(perturbations: &[Perturbation]) -> Vec<Pin<'_>> {
    let pins = perturbations.iter();
    pins.map(|one| Pin { variable: one.variable().name(), level: one.level(), kind: one.kind() }).collect()
}

struct Entry(Change);

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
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
        Self {
            condition: row.condition(),
            perturbations: pins(row.perturbations()),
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

#[derive(Serialize)]
struct AllowingRow<'a> {
    condition: Option<&'a str>,
    perturbations: Vec<Pin<'a>>,
    exact: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<&'a str>,
    phenotypes: Vec<Allowed<'a>>,
}

#[derive(Serialize)]
struct Allowed<'a> {
    pattern: &'a [Behaviour],
    count: Count<'a>,
    unperturbed: Count<'a>,
    change: &'static str,
}

impl<'a> AllowingRow<'a> {
    fn of(row: AsynchronousRow<'a>) -> Self {
        let allowed = |change: AsynchronousChange<'a>| Allowed {
            pattern: change.pattern(),
            count: Count(change.count()),
            unperturbed: Count(change.unperturbed()),
            change: change.kind(),
        };
        Self {
            condition: row.condition(),
            perturbations: pins(row.perturbations()),
            exact: row.is_exact(),
            refusal: row.refusal(),
            phenotypes: row.changes().into_iter().map(allowed).collect(),
        }
    }
}

impl ScreenResult {
    /// Writes the document that `kernsmith screen --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let exact = self.rows().all(|row| row.is_exact());
        write(writer, &self.screen, "synchronous", exact, Streamed(self.rows().map(Row::of)))
    }
}

impl AsynchronousScreen {
    /// Writes the document that `kernsmith screen --update asynchronous --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let exact = self.rows().all(|row| row.is_exact());
        write(writer, &self.screen, "asynchronous", exact, Streamed(self.rows().map(AllowingRow::of)))
    }
}

fn write(
    writer: impl io::Write,
    screen: &Screen,
    update: &'static str,
    exact: bool,
    rows: impl Serialize,
) -> io::Result<()> {
    let variables = screen.model.variables();
    let document = Document {
        variables: variables.iter().map(Variable::name).collect(),
        names: labels(variables),
        update,
        fixed: fixed_levels(variables),
        readout: screen.readout().names(),
        exact,
        rows,
    };
    Ok(serde_json::to_writer(writer, &document)?)
}
