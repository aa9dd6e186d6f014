//! The argument that asks for a table as CSV.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::destination::check_output;
use crate::options::Options;
use crate::output;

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

    /// Prints a result in the one form that `--json` and this argument ask for.
    pub(super) fn print(
        &self,
        options: &Options,
        json: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        csv: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        listing: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        output::print_with(|out| match (options.json, self.is_printed()) {
            (true, _) => json(out).and_then(|()| writeln!(out)),
            (false, true) => csv(out),
            (false, false) => listing(out),
        })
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
