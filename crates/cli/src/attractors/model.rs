//! The arguments that name a model and adjust it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernsmith::attractors::{Model, ReadOptions, Stepwise};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// A rules or BoolNet file
    model: PathBuf,

    /// Levels of each variable in a rules file, 2 to 64 [default: the file's, or else 3]
    #[arg(long, value_name = "N")]
    levels: Option<u32>,

    /// Pin a variable, which shrinks the state space; may be repeated
    #[arg(long, value_name = "NAME=LEVEL", value_parser = parse_fix, value_delimiter = ',')]
    fix: Vec<(String, u32)>,

    /// Variables that move one level per step [default: the file's, or else none]
    #[arg(long, value_name = "all|none|NAME,...")]
    stepwise: Option<String>,
}

fn parse_fix(text: &str) -> Result<(String, u32), &'static str> {
    let (name, level) = text.split_once('=').ok_or("expected NAME=LEVEL")?;
    Ok((name.trim().to_owned(), level.trim().parse().map_err(|_| "a level is a whole number, from 0 up")?))
}

impl Args {
    pub(super) fn read(&self) -> Result<Model> {
        let options = self.levels.into_iter().fold(ReadOptions::new(), ReadOptions::levels);
        let mut model = options.read(&self.model)?;
        if let Some(stepwise) = &self.stepwise {
            model
                .set_stepwise(&Stepwise::from(stepwise.as_str()))
                .with_context(|| format!("--stepwise {stepwise}"))?;
        }
        for (name, level) in &self.fix {
            ensure!(
                self.fix.iter().all(|(other, at)| other != name || at == level),
                "--fix gives `{name}` two levels"
            );
            model.fix(name, *level).with_context(|| format!("--fix {name}={level}"))?;
        }
        Ok(model)
    }
}
