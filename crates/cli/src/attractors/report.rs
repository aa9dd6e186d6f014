//! The arguments that ask for a page and for figures.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kernsmith::attractors::{Model, Report};

use super::study::names;
use crate::destination::check_output;

#[derive(clap::Args)]
#[group(skip)]
#[command(group(clap::ArgGroup::new("pictures").multiple(true)))]
pub(super) struct Args {
    /// Write one self-contained page of figures
    #[arg(long, value_name = "FILE.html", group = "pictures")]
    report: Option<PathBuf>,

    /// Write each figure as an SVG file in this folder
    #[arg(long, value_name = "DIR", group = "pictures")]
    figures: Option<PathBuf>,

    /// Draw only these variables, in this order
    #[arg(long, value_name = "NAME,...", requires = "pictures")]
    variables: Vec<String>,
}

impl Args {
    /// Finds what mistakes it can before a long search, not after it.
    pub(super) fn check(&self, model: &Model, inputs: &[&Path]) -> Result<()> {
        self.with_variables(model, Report::of_model(model))?;
        if let Some(folder) = &self.figures {
            let file = folder.ancestors().find(|path| path.is_file());
            ensure!(
                file.is_none(),
                "--figures {}: this is a file, not a folder",
                file.unwrap_or(folder).display()
            );
        }
        self.report.iter().try_for_each(|file| check_output("--report", file, inputs))
    }

    pub(super) fn write(&self, model: &Model, report: Report) -> Result<()> {
        let report = self.with_variables(model, report)?;
        self.figures.iter().try_for_each(|folder| report.save_figures(folder))?;
        Ok(self.report.iter().try_for_each(|file| report.save_html(file))?)
    }

    fn with_variables<'a>(&self, model: &Model, report: Report<'a>) -> Result<Report<'a>> {
        Ok(names(model, "--variables", &self.variables)?.into_iter().try_fold(report, Report::variables)?)
    }
}
