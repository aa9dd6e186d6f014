//! `kernsmith completions`: a script that teaches a shell the commands and their options.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::options::Options;
use crate::{Cli, output};

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    // The generators would offer hidden subcommands too.
    let whole = Cli::command();
    let mut visible = clap::Command::new("kernsmith")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments())
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut visible, "kernsmith", &mut script);
    let script = String::from_utf8(script)?;
    if options.json {
        output::print_json(&json!({"shell": args.shell.to_string(), "script": script}))
    } else {
        output::print(script.trim_end())
    }
}
