//! The HTML page around a report's figures.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use serde::Serialize;

use super::Figure;
use super::numbers::counted;
use crate::model::{Model, Variable};
use crate::synchronous::result::Landscape;

#[derive(Serialize)]
pub(super) struct Section {
    pub(super) heading: String,
    pub(super) notes: Vec<String>,
    pub(super) figures: Vec<Figure>,
    /// Figures that show only their title until it is clicked.
    pub(super) folded: Vec<Figure>,
    pub(super) closed: bool,
}

#[derive(Serialize)]
struct Page<'a> {
    title: String,
    facts: Vec<(&'static str, String)>,
    sections: &'a [Section],
    version: &'static str,
}

impl Section {
    pub(super) fn new(heading: &str, figures: Vec<Figure>) -> Self {
        Self { heading: heading.to_owned(), notes: Vec::new(), figures, folded: Vec::new(), closed: false }
    }
}

pub(super) fn accuracy(landscape: &Landscape) -> String {
    match landscape.sampling().map(|sampling| sampling.samples) {
        None => "exact shares".to_owned(),
        Some(samples) => {
            format!("estimates from {samples} samples with 95% intervals; attractors may be missing")
        }
    }
}

pub(super) fn fixed(variables: &[Variable]) -> String {
    variables
        .iter()
        .filter_map(|v| Some(format!("{}={}", v.label(), v.fixed?)))
        .collect::<Vec<_>>()
        .join(", ")
}

pub(super) fn render(model: &Model, update: &str, sections: &[Section]) -> String {
    let variables = model.variables();
    let listed = |chosen: fn(&Variable) -> bool| {
        variables.iter().filter(|v| chosen(v)).map(Variable::label).collect::<Vec<_>>().join(", ")
    };
    let mut facts = vec![
        ("Model", counted(variables.len(), "variable") + update),
        ("Inputs", listed(Variable::keeps_level)),
        ("Stepwise", listed(|variable| variable.stepwise && variable.levels > 2)),
        ("Fixed", fixed(variables)),
    ];
    facts.retain(|(_, value)| !value.is_empty());
    let file = std::path::Path::new(&model.origin).file_name().unwrap_or_default();
    let page =
        Page { title: file.display().to_string(), facts, sections, version: env!("CARGO_PKG_VERSION") };

    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // The name turns on escaping for everything that the template does not mark as safe.
    let html =
        environment.render_named_str("page.html", include_str!("page.html.j2"), Value::from(Serde(page)));
    html.expect("the template fits the page's fields")
}
