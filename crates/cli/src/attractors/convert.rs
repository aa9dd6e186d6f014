//! `kernsmith convert`: a model in another format.

use std::path::PathBuf;

use anyhow::Result;

use super::model;
use crate::destination::check_place;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,

    /// The file to write, whose ending gives the format: .bnet, .sbml, .rules, .aeon or .bnd
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let model = args.model.read()?;
    check_place("--out", &args.out, &[&args.model.model])?;
    let warnings = model.write(&args.out)?;
    for warning in &warnings {
        output::note(format_args!("warning: {}: {warning}", args.out.display()));
    }
    if !options.json {
        return Ok(());
    }
    let document = serde_json::json!({"out": args.out.to_string_lossy(), "warnings": warnings});
    output::print_with(|out| writeln!(out, "{document}"))
}
