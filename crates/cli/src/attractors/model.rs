//! The arguments that name a model and adjust it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernsmith::attractors::{Model, ReadOptions, StochasticModel, Variable};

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
    fix: Vec<Entries<u32>>,

    /// Variables that move one level per step [default: the file's; all in SBML-qual and GINML, or else none]
    #[arg(long, value_name = "all|none|NAME,...")]
    stepwise: Option<String>,
}

/// The value of a flag that is written `NAME=VALUE,...`.
#[derive(Clone)]
pub(super) struct Entries<T>(pub(super) Vec<(String, T)>);

impl<T> Entries<T> {
    /// An SBML name may hold commas, so only one after a value ends an entry.
    pub(super) fn parse(
        mut rest: &str,
        form: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Self, String> {
        let mut entries = Vec::new();
        while entries.is_empty() || !rest.is_empty() {
            let (name, after) = rest.split_once('=').ok_or_else(|| format!("expected {form}"))?;
            let value;
            (value, rest) = after.split_once(',').unwrap_or((after, ""));
            entries.push((name.trim().to_owned(), read(value.trim())?));
        }
        Ok(Self(entries))
    }
}

fn parse_fix(text: &str) -> Result<Entries<u32>, String> {
    Entries::parse(text, "NAME=LEVEL", |level| {
        level.parse().map_err(|_| "a level is a whole number, from 0 up".into())
    })
}

impl Args {
    pub(super) fn read(&self) -> Result<Model> {
        self.adjustments.read(&self.model)
    }

    pub(super) fn read_stochastic(&self, configs: &[PathBuf]) -> Result<StochasticModel> {
        let mut model = self.adjustments.options().read_stochastic(&self.model, configs)?;
        self.adjustments.apply(model.model_mut()).map(|()| model)
    }

    /// The files that a command reads.
    pub(super) fn inputs<'a>(&'a self, study: &'a study::Args) -> Vec<&'a Path> {
        study.conditions.iter().chain([&self.model]).map(PathBuf::as_path).collect()
    }
}

impl Adjustments {
    pub(super) fn read(&self, file: &Path) -> Result<Model> {
        let mut model = self.options().read(file)?;
        self.apply(&mut model).map(|()| model)
    }

    fn options(&self) -> ReadOptions {
        self.levels.map_or_else(ReadOptions::new, |levels| ReadOptions::new().levels(levels))
    }

    fn apply(&self, model: &mut Model) -> Result<()> {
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
        Ok(())
    }
}
