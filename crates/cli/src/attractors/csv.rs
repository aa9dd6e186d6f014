//! The argument that asks for a table as CSV.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::destination::check_output;
use crate::options::Options;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Write CSV to this file, or without one print it in place of the listing
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<Option<PathBuf>>,
}

impl Args {
    pub(super) fn is_wanted(&self) -> bool {
        self.csv.is_some()
    }

    pub(super) fn is_printed(&self) -> bool {
        self.csv == Some(None)
    }

    pub(super) fn file(&self) -> Option<&Path> {
        self.csv.as_ref()?.as_deref()
    }

    /// Fails before the search if the table has no place to go. Returns the command's files, now with this one.
    pub(super) fn check<'a>(&'a self, mut files: Vec<&'a Path>, options: &Options) -> Result<Vec<&'a Path>> {
        if options.json && self.is_printed() {
            return Err(super::misuse("--json and --csv would both print; give --csv a file"));
        }
        if let Some(file) = self.file() {
            check_output("--csv", file, &files)?;
            files.push(file);
        }
        Ok(files)
    }
}
