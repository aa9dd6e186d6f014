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
        if let Some(file) = &self.report {
            check_output("--report", file, inputs)?;
        }
        Ok(())
    }

    pub(super) fn write(&self, model: &Model, report: Report) -> Result<()> {
        let report = self.with_variables(model, report)?;
        if let Some(folder) = &self.figures {
            report.save_figures(folder)?;
        }
        if let Some(file) = &self.report {
            report.save_html(file)?;
        }
        Ok(())
    }

    fn with_variables<'a>(&self, model: &Model, report: Report<'a>) -> Result<Report<'a>> {
        match names(model, "--variables", &self.variables)? {
            Some(names) => Ok(report.variables(names)?),
            None => Ok(report),
        }
    }
}
