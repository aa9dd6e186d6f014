//! The arguments that say under which conditions a model is studied, and what is read from it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use kernsmith::attractors::{Condition, Model, Readout};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Run once for each row of this table, whose columns are variables to pin
    #[arg(long, value_name = "FILE.csv")]
    pub(super) conditions: Option<PathBuf>,

    #[command(flatten)]
    readout: ReadoutArgs,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct ReadoutArgs {
    /// Group attractors into phenotypes by what these variables do
    #[arg(long, value_name = "NAME,...")]
    readout: Vec<String>,
}

impl Args {
    pub(super) fn conditions(&self, model: &Model) -> Result<Vec<Condition>> {
        match &self.conditions {
            Some(file) => Ok(Condition::read_all(model, file)?),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn readout(&self, model: &Model) -> Result<Option<Readout>> {
        self.readout.of(model)
    }
}

impl ReadoutArgs {
    pub(super) fn of(&self, model: &Model) -> Result<Option<Readout>> {
        Ok(names(model, "--readout", &self.readout)?.map(|names| Readout::new(model, names)).transpose()?)
    }
}

/// The variables in the values of a flag that may be repeated, if it was given.
pub(super) fn names(model: &Model, flag: &str, values: &[String]) -> Result<Option<Vec<String>>> {
    let list = values.join(",");
    let names = model.names_in(&list).with_context(|| format!("{flag} {list}"))?;
    Ok((!values.is_empty()).then_some(names))
}
