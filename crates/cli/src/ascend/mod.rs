//! `kernsmith ascend`: its two subcommands, and the flags with which both read a tiling header.

mod replay_codegen;
mod tiling;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use kernsmith::ascend::{Error, Layout, TilingOptions};

use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Lay out the structs of a tiling header; write the kernel's header; turn values into bytes and back
    Tiling(tiling::Args),
    /// Write the four replay sources of each chosen operator
    ReplayCodegen(replay_codegen::Args),
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let outcome = match args.command {
        Command::Tiling(args) => tiling::run(args, options),
        Command::ReplayCodegen(args) => replay_codegen::run(args, options),
    };
    outcome.map_err(|error| match error.downcast_ref().and_then(help) {
        Some(help) => anyhow!("{error}{help}"),
        None => error,
    })
}

/// The line that names the flags which could supply what the header lacks.
fn help(error: &Error) -> Option<String> {
    let other = match error {
        Error::Line { unsized_struct: Some(name), .. } => format!("--struct-size {name}=BYTES"),
        Error::Line { undeclared: true, .. } => "-D NAME=VALUE for a macro".to_owned(),
        _ => return None,
    };
    Some(format!("\n  = help: pass -I DIR for the header that declares it, or {other}"))
}

#[derive(clap::Args)]
struct HeaderFlags {
    /// aligned, packed or plain [default: aligned, or plain if there are no tiling macros; packed for replay-codegen]
    #[arg(long)]
    layout: Option<Layout>,

    /// The size of a library's struct, where it is unknown or not that of CANN 8.1
    #[arg(long = "struct-size", value_name = "NAME=BYTES", value_parser = parse_size)]
    struct_sizes: Vec<(String, usize)>,

    /// Look for included headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,

    /// Define a macro while reading the header
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
}

impl HeaderFlags {
    fn options(&self) -> TilingOptions {
        let mut options = TilingOptions::new();
        if let Some(layout) = self.layout {
            options = options.layout(layout);
        }
        let options = self.include_dirs.iter().fold(options, TilingOptions::include_dir);
        let options = self.struct_sizes.iter().fold(options, |it, (name, size)| it.struct_size(name, *size));
        let defines = self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        defines.fold(options, |options, (name, value)| options.define(name, value))
    }
}

fn parse_size(text: &str) -> Result<(String, usize), &'static str> {
    let pair = text.split_once('=').and_then(|(name, size)| Some((name.to_owned(), size.parse().ok()?)));
    pair.filter(|(name, size)| !name.is_empty() && *size > 0)
        .ok_or("expected NAME=BYTES, such as TCubeTiling=200")
}
