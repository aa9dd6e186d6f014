//! `kernsmith ascend replay-codegen`: the replay sources of the operators in an `.ini` file.

use std::path::PathBuf;

use anyhow::Result;
use kernsmith::ascend::{CoreType, Project, ReplayOptions};
use serde_json::json;

use super::HeaderFlags;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The file that describes the operators
    ini: PathBuf,
    /// The operator types to replay once for all blocks, separated by ';'; may be empty
    batch_ops: String,
    /// The operator types to replay block by block, separated by ';'; may be empty
    iterate_ops: String,
    /// The folder of the kernels' sources
    impl_dir: PathBuf,
    /// The folder to write to
    out_dir: PathBuf,
    /// The chip, such as ascend310p
    soc: String,

    /// vector, cube or mixed [default: vector on ascend910b, ascend910_93 and ascend910c, else mixed]
    #[arg(long, value_name = "TYPE")]
    core_type: Option<CoreType>,

    #[command(flatten)]
    flags: HeaderFlags,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let mut replay = ReplayOptions::new(&args.soc).tiling(args.flags.options());
    if let Some(core_type) = args.core_type {
        replay = replay.core_type(core_type);
    }
    let project = Project::read(&args.ini, &args.impl_dir)?;
    let sources = project.generate(&types(&args.batch_ops), &types(&args.iterate_ops), &replay)?;
    let paths = sources.write(&args.out_dir)?;

    for op_type in &sources.skipped {
        output::note(format_args!("skipped `{op_type}`: it is in neither list"));
    }
    for op_type in &sources.unknown {
        output::note(format_args!("warning: `{}` has no operator `{op_type}`", args.ini.display()));
    }
    for warning in sources.operators.iter().flat_map(|operator| operator.warnings_with_advice("--layout")) {
        output::note(format_args!("warning: {warning}"));
    }
    if !options.json {
        return output::print_with(|out| {
            paths.iter().try_for_each(|path| writeln!(out, "{}", path.display()))
        });
    }
    let operators = sources.operators.iter().map(|it| {
        let files: Vec<_> = it.files.iter().map(|(name, _)| name).collect();
        json!({"type": it.op_type, "mode": it.mode, "core_type": it.core_type, "files": files})
    });
    let operators: Vec<_> = operators.collect();
    output::print_json(
        &json!({"operators": operators, "skipped": sources.skipped, "unknown": sources.unknown}),
    )
}

fn types(list: &str) -> Vec<&str> {
    list.split(';').map(str::trim).filter(|op_type| !op_type.is_empty()).collect()
}
