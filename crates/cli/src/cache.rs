//! `kernsmith cache`: show or empty the cache of compiled kernels.

use anyhow::Result;
use kernsmith::Cache;
use serde_json::{Value, json};

use crate::options::Options;
use crate::output::{self, human_bytes};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the folder, its size and its limit
    Info,
    /// Remove every cached kernel
    Clear,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let cache = Cache::from_env()?;
    let (document, text) = match args.action {
        Action::Info => describe(&cache)?,
        Action::Clear => {
            let removed = cache.clear()?;
            let text = format!("removed {} entries, {}", removed.entries, human_bytes(removed.bytes));
            (json!({"removed": removed.entries, "bytes": removed.bytes}), text)
        }
    };
    if options.json { output::print_json(&document) } else { output::print(text) }
}

/// The cache's state, as JSON and as a line of text.
pub fn describe(cache: &Cache) -> kernsmith::Result<(Value, String)> {
    let (usage, folder) = (cache.usage()?, cache.folder().map(|folder| folder.display().to_string()));
    let (used, limit) = (human_bytes(usage.bytes), human_bytes(cache.limit()));
    let text = match &folder {
        Some(folder) => format!("{folder}: {} entries, {used} of at most {limit}", usage.entries),
        None => "off, because there is no home folder; set KERNSMITH_CACHE_DIR".into(),
    };
    Ok((
        json!({"folder": folder, "entries": usage.entries, "bytes": usage.bytes, "limit": cache.limit()}),
        text,
    ))
}
