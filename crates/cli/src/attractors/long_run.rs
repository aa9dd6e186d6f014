//! Checkpoints and shards of a sweep.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernsmith::attractors::{Search, Shard, Stage};
use serde_json::json;

use super::progress::StudyMeter;
use crate::destination::check_output;
use crate::interrupt::interruptible;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// Sweep, saving the progress in this file, and go on from it if it is there
    #[arg(long, value_name = "FILE", conflicts_with = "conditions")]
    pub(super) checkpoint: Option<PathBuf>,

    /// Sweep only share I of N, counting from 1; `kernsmith merge` joins the parts
    #[arg(long, value_name = "I/N", value_parser = parse_shard, requires = "out")]
    #[arg(conflicts_with_all = ["conditions", "readout", "pictures"])]
    pub(super) shard: Option<Shard>,

    /// Where the shard's part goes
    #[arg(long, value_name = "PART", requires = "shard")]
    pub(super) out: Option<PathBuf>,
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let numbers =
        text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    let (index, count) = numbers.ok_or("expected I/N, such as 3/16")?;
    Shard::new(index, count).map_err(|error| error.to_string())
}

impl Args {
    /// Fails before the sweep if its files cannot be written.
    pub(super) fn check(&self, inputs: &[&Path]) -> Result<()> {
        if let Some(file) = &self.checkpoint {
            check_output("--checkpoint", file, inputs)?;
        }
        if let Some(file) = &self.out {
            check_output("--out", file, inputs)?;
        }
        Ok(())
    }

    pub(super) fn apply<'a>(&self, search: Search<'a>) -> Search<'a> {
        match &self.checkpoint {
            Some(file) => search.checkpoint(file),
            None => search,
        }
    }
}

/// Runs one shard and writes its part.
pub(super) fn run_shard(search: Search, shard: Shard, out: &Path, options: &Options) -> Result<()> {
    let mut follow = StudyMeter::follow(0);
    let search = search.on_progress(move |now| follow(0, Stage::Search(now)));
    interruptible(|cancel| search.cancel_token(cancel).run_shard(shard))??.write(out)?;
    match options.json {
        true => output::print_json(
            &json!({"shard": shard.index(), "shards": shard.count(), "part": out.to_string_lossy()}),
        ),
        false => output::print(format_args!("Wrote shard {shard} to {}", out.display())),
    }
}
