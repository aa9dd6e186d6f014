//! `kernsmith merge`: the answer of a sweep, from the parts of its shards.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernsmith::attractors::{Part, Report, Survey};

use super::{listing, model, report, study};
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[command(group(
    clap::ArgGroup::new("about_the_model")
        .args(["levels", "fix", "stepwise", "readout", "report", "figures"])
        .multiple(true)
        .requires("model")
))]
pub struct MergeArgs {
    /// One part for each shard, in any order
    #[arg(value_name = "PART", required = true)]
    parts: Vec<PathBuf>,

    /// The shards' model, which a readout or a report needs; adjust it as it was for them
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,

    #[command(flatten)]
    adjustments: model::Adjustments,
    #[command(flatten)]
    readout: study::ReadoutArgs,
    #[command(flatten)]
    report: report::Args,
}

pub fn merge(args: MergeArgs, options: &Options) -> Result<()> {
    let Some(file) = &args.model else {
        let landscape = Part::merge_files(&args.parts, None)?;
        return output::print_with(|out| match options.json {
            true => landscape.write_json(&mut *out).and_then(|()| writeln!(out)),
            false => listing::write(out, &landscape),
        });
    };
    let model = args.adjustments.read(file)?;
    let readout = args.readout.of(&model)?;
    let inputs: Vec<&Path> = args.parts.iter().chain([file]).map(PathBuf::as_path).collect();
    args.report.check(&model, &inputs)?;
    let landscape = Part::merge_files(&args.parts, Some(&model))?;
    let survey = Survey::run(&model, &[], readout, |_| Ok(landscape.clone()))?;
    super::print(&survey, options)?;
    args.report.write(&model, Report::of_survey(&survey))
}
