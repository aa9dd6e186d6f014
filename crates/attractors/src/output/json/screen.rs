//! A finished screen as JSON.

use std::collections::BTreeMap;
use std::io;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Count, Share, Streamed, fixed_levels, labels};
use crate::model::Variable;
use crate::study::readout::Behaviour;
use crate::study::screen::{
    AnyScreen, AsynchronousChange, AsynchronousRow, AsynchronousScreen, Change, Effect, Measure,
    Perturbation, Screen, ScreenResult, ScreenRow,
};

#[derive(Serialize)]
struct Document<'a, Rows> {
    variables: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
    update: &'static str,
    fixed: BTreeMap<&'a str, u8>,
    readout: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<BTreeMap<&'a str, f64>>,
    #[serde(flatten)]
    runs: Option<Runs>,
    exact: bool,
    rows: Rows,
}

#[derive(Serialize)]
struct Runs {
    runs: Option<u64>,
    time: Option<f64>,
    seed: u64,
}

/// An [`Effect`], with only the keys that have a value.
struct EffectKeys<'a>(&'a Effect);

impl Serialize for EffectKeys<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (effect, means, mut map) = (self.0, self.0.means().iter(), serializer.serialize_map(None)?);
        map.serialize_entry(
            "means",
            &(means.len() > 0).then(|| Streamed(means.clone().map(Measure::value))),
        )?;
        if means.clone().any(|mean| mean.interval().is_some()) {
            map.serialize_entry("mean_intervals", &Streamed(means.map(Measure::bounds)))?;
        }
        let measures =
            [("score", effect.score()), ("bliss", effect.bliss()), ("best_single", effect.best_single())];
        for (key, measure) in measures.into_iter().filter_map(|(key, measure)| Some((key, measure?))) {
            map.serialize_entry(key, &measure.value())?;
            if let Some(interval) = measure.interval() {
                map.serialize_entry(&format!("{key}_interval"), &interval)?;
            }
        }
        map.end()
    }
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
    #[serde(flatten)]
    effect: EffectKeys<'a>,
    phenotypes: Vec<Entry>,
}

#[derive(Serialize)]
struct Pin<'a> {
    variable: &'a str,
    level: u8,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    drug: Option<&'a str>,
}

fn pins(perturbations: &[Perturbation]) -> Vec<Pin<'_>> {
    let pins = perturbations.iter();
    pins.map(|one| Pin {
        variable: one.variable().name(),
        level: one.level(),
        kind: one.kind(),
        drug: one.drug(),
    })
    .collect()
}

/// A change, and whether attractors were counted.
struct Entry(Change, bool);

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            #[serde(flatten)]
            share: Share<'a>,
            unperturbed: f64,
            change: f64,
            #[serde(skip_serializing_if = "Option::is_none")]
            attractor_count: Option<usize>,
        }
        let Self(change, has_attractors) = self;
        let (share, attractor_count) =
            (Share::of(change.phenotype()), has_attractors.then_some(change.phenotype().attractors));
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
            states: row.states().map(Count),
            shift: row.shift(),
            effect: EffectKeys(row.effect()),
            phenotypes: row
                .changes()
                .into_iter()
                .map(|change| Entry(change, row.states().is_some()))
                .collect(),
        }
    }
}

#[derive(Serialize)]
struct AsynchronousEntry<'a> {
    condition: Option<&'a str>,
    perturbations: Vec<Pin<'a>>,
    exact: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<&'a str>,
    #[serde(flatten)]
    effect: EffectKeys<'a>,
    phenotypes: Vec<Allowed<'a>>,
}

#[derive(Serialize)]
struct Allowed<'a> {
    pattern: &'a [Behaviour],
    count: Count<'a>,
    unperturbed: Count<'a>,
    change: &'static str,
}

impl<'a> AsynchronousEntry<'a> {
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
            effect: EffectKeys(row.effect()),
            phenotypes: row.changes().into_iter().map(allowed).collect(),
        }
    }
}

impl ScreenResult {
    /// Writes the document that `kernsmith screen --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let exact = self.rows().all(|row| row.is_exact());
        let runs = self.rows().next().and_then(|row| row.samples());
        let runs = self.runs().map(|made| Runs { runs, time: self.time(), seed: made.seed });
        write(writer, &self.screen, self.update(), runs, exact, Streamed(self.rows().map(Row::of)))
    }
}

impl AsynchronousScreen {
    /// Writes the document that `kernsmith screen --update asynchronous --json` prints, without a final newline.
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        let exact = self.rows().all(|row| row.is_exact());
        write(
            writer,
            &self.screen,
            "asynchronous",
            None,
            exact,
            Streamed(self.rows().map(AsynchronousEntry::of)),
        )
    }
}

impl AnyScreen {
    pub fn write_json(&self, writer: impl io::Write) -> io::Result<()> {
        match self {
            Self::Shares(result) => result.write_json(writer),
            Self::Asynchronous(result) => result.write_json(writer),
        }
    }
}

fn write(
    writer: impl io::Write,
    screen: &Screen,
    update: &'static str,
    runs: Option<Runs>,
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
        score: screen.score().map(|score| score.terms().map(|(it, weight)| (it.name(), weight)).collect()),
        runs,
        exact,
        rows,
    };
    Ok(serde_json::to_writer(writer, &document)?)
}
