//! The arguments that name a model and adjust it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernsmith::attractors::{Model, ReadOptions, Variable};

use super::study;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// A model file: rules, BoolNet, BooleanNet, AEON, MaBoSS, SBML-qual or GINML
    pub(super) model: PathBuf,

    #[command(flatten)]
    adjustments: Adjustments,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Adjustments {
    /// Levels of each variable in a rules file, 2 to 64 [default: the file's, or else 3]
    #[arg(long, value_name = "N")]
    levels: Option<u32>,

    /// Pin a variable, which shrinks the state space; may be repeated, and '*=0' pins the other inputs
    #[arg(long, value_name = "NAME=LEVEL", value_parser = parse_fix)]
    fix: Vec<Pins>,

    /// Variables that move one level per step [default: the file's; all in SBML-qual and GINML, or else none]
    #[arg(long, value_name = "all|none|NAME,...")]
    stepwise: Option<String>,
}

#[derive(Clone)]
struct Pins(Vec<(String, u32)>);

/// An SBML name may hold commas, so only one after a level ends an entry.
fn parse_fix(mut rest: &str) -> Result<Pins, &'static str> {
    let mut pins = Vec::new();
    while pins.is_empty() || !rest.is_empty() {
        let (name, after) = rest.split_once('=').ok_or("expected NAME=LEVEL")?;
        let level;
        (level, rest) = after.split_once(',').unwrap_or((after, ""));
        pins.push((
            name.trim().to_owned(),
            level.trim().parse().map_err(|_| "a level is a whole number, from 0 up")?,
        ));
    }
    Ok(Pins(pins))
}

impl Args {
    pub(super) fn read(&self) -> Result<Model> {
        self.adjustments.read(&self.model)
    }

    /// The files that a command reads.
    pub(super) fn inputs<'a>(&'a self, study: &'a study::Args) -> Vec<&'a Path> {
        study.conditions.iter().chain([&self.model]).map(PathBuf::as_path).collect()
    }
}

impl Adjustments {
    pub(super) fn read(&self, file: &Path) -> Result<Model> {
        let mut options = ReadOptions::new();
        if let Some(levels) = self.levels {
            options = options.levels(levels);
        }
        let mut model = options.read(file)?;
        model.warnings().iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
        model.notes().iter().for_each(|note| output::note(format_args!("note: {note}")));
        if let Some(list) = &self.stepwise {
            model.set_stepwise(&model.stepwise_in(list).with_context(|| format!("--stepwise {list}"))?)?;
        }
        let (others, named): (Vec<_>, Vec<_>) =
            self.fix.iter().flat_map(|pins| &pins.0).partition(|(name, _)| name == "*");
        ensure!(others.iter().all(|pin| *pin == others[0]), "--fix gives `*` two levels");
        for (name, level) in named.into_iter().chain(others) {
            let earlier = model
                .variables()
                .iter()
                .find(|v| v.name() == name || v.label() == name)
                .and_then(Variable::fixed);
            ensure!(
                earlier.is_none_or(|earlier| u32::from(earlier) == *level),
                "--fix gives `{name}` two levels"
            );
            model.fix(name, *level).with_context(|| format!("--fix {name}={level}"))?;
        }
        Ok(model)
    }
}
