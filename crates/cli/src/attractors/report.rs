//! The arguments that ask for a page and for figures.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernsmith::attractors::{Model, Report};
use kernsmith::internal::check_writable;

use super::study::names;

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

/// Fails if `file` clearly cannot be written, or is one of `inputs`, the command's other files.
pub(super) fn check_output(flag: &str, file: &Path, inputs: &[&Path]) -> Result<()> {
    let name = file.display();
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "{flag} {name}: there is no folder {}", folder.display());
    ensure!(!file.is_dir(), "{flag} {name}: this is a folder, not a file");
    let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    ensure!(
        inputs.iter().all(|input| resolved(input) != resolved(file)),
        "{flag} {name}: this would overwrite an input of the command, or another output"
    );
    check_writable(file).with_context(|| format!("{flag} {name}: this cannot be written"))
}
