//! `kernsmith tune`: time a captured launch under combinations of defines and block sizes, and check the fastest.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kernsmith::replay::{self, TuneOptions, TuneProgress, Tuning, Variant};

use crate::capture_args::{CaptureArgs, parse_pair};
use crate::figures::counted;
use crate::options::{Options, parse_count, parse_seconds};
use crate::{interrupt, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,

    /// Try these values of a macro. The name `block` tries block sizes: block=128,256 or block=16x16,32x8
    #[arg(long, value_name = "NAME=V1,V2,...", required = true, value_parser = parse_pair)]
    param: Vec<(String, String)>,

    /// The block, as arithmetic over parameters and integer arguments: TILE,TILE [default: as captured]
    #[arg(long, value_name = "X[,Y,Z]")]
    block: Option<String>,

    /// The grid, likewise; results are rounded up: n/TILE,m/TILE [default: as many threads as captured]
    #[arg(long, value_name = "X[,Y,Z]")]
    grid: Option<String>,

    /// Dynamic shared memory, likewise [default: as captured, grown in step with the block]
    #[arg(long, value_name = "BYTES")]
    shared: Option<String>,

    /// Try only the combinations for which this holds: 'TILE * TILE / ROWS <= 1024'
    #[arg(long = "restrict", value_name = "CONDITION")]
    restrictions: Vec<String>,

    /// Try the most promising variants first, and stop timing after this long [default: try all]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<Duration>,

    /// Save each variant's outcome in this file, and go on from it if it is there
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// Accept the fastest variant without checking it for races and bad accesses
    #[arg(long)]
    no_check: bool,

    /// Timed runs of each variant
    #[arg(long, value_name = "N", default_value_t = 11, value_parser = parse_count::<u32>)]
    repeat: u32,
}

pub fn run(args: Args, options: &Options, relaunch: &[OsString]) -> Result<()> {
    let (capture, device) = (args.capture.open()?, options.open_device()?);
    let search = TuneOptions::new().worker(relaunch.iter().cloned().chain(["tune-worker".into()]));
    let mut search = args
        .param
        .iter()
        .fold(search, |all, (name, values)| all.param(name, values.split(',').map(str::trim)));
    if let Some(block) = &args.block {
        search = search.block(block);
    }
    if let Some(grid) = &args.grid {
        search = search.grid(grid);
    }
    if let Some(shared) = &args.shared {
        search = search.shared(shared);
    }
    search = args.restrictions.iter().fold(search, TuneOptions::restrict).check(!args.no_check);
    if let Some(limit) = args.time_limit {
        search = search.time_limit(limit);
    }
    if let Some(file) = &args.checkpoint {
        search = search.checkpoint(file);
    }
    let tuning = interrupt::interruptible(|token| {
        let search = search.replay(args.capture.options().repeat(args.repeat).cancel_token(token));
        let style =
            ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}").expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let show = |progress: &TuneProgress| {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
            bar.set_message(if progress.is_checking { "checking the fastest" } else { "" });
        };
        // SAFETY: with a worker, no kernel runs in this process.
        unsafe { capture.tune(&device, &search, show) }
    })??;
    if options.json {
        output::print_json(&tuning)?;
    } else {
        output::print_with(|out| table(&tuning, out))?;
    }
    let is_wrong =
        |variant: &Variant| variant.dropped.as_ref().is_some_and(|why| why.starts_with("wrong output"));
    if tuning
        .variants
        .iter()
        .any(|it| is_wrong(it) && (it.grid, it.block) == (tuning.baseline.grid, tuning.baseline.block))
    {
        output::note("help: if the launch shape follows a parameter, say how, as in --block TILE,TILE");
    }
    if let Some(warning) = &tuning.check_warning {
        output::note(format_args!("warning: the best variant may have a fault, since {warning}"));
    }
    if tuning.untried > 0 {
        let help = if args.checkpoint.is_some() {
            "the same command goes on"
        } else {
            "--checkpoint lets a tuning go on"
        };
        output::note(format_args!(
            "note: the time limit left {} untried; {help}",
            counted(tuning.untried, "variant")
        ));
    }
    if tuning.best.is_none() {
        bail!("every variant {}was dropped", if tuning.untried > 0 { "that was tried " } else { "" });
    }
    Ok(())
}

/// The child process of [`run`].
pub fn serve() -> Result<()> {
    // SAFETY: this process exists to run these kernels.
    Ok(unsafe { replay::serve_tuning(io::stdin().lock(), io::stdout()) }?)
}

fn table(tuning: &Tuning, out: &mut dyn Write) -> io::Result<()> {
    let settings = |variant: &Variant| {
        let pairs: Vec<_> = variant.params.iter().map(|(name, value)| format!("{name}={value}")).collect();
        if pairs.is_empty() { "(as captured)".into() } else { pairs.join(" ") }
    };
    let row = |variant: &Variant| {
        let [grid, block] = [variant.grid, variant.block].map(|[x, y, z]| format!("{x},{y},{z}"));
        let time = variant.seconds.map_or("-".into(), |it| format!("{:.2?}", Duration::from_secs_f64(it)));
        let gain =
            tuning.baseline.seconds.zip(variant.seconds).map(|(before, now)| format!("{:.2}x", before / now));
        let outcome = variant.dropped.as_ref().map(|why| format!("dropped: {why}")).or(gain);
        [settings(variant), grid, block, time, outcome.unwrap_or_default()]
    };
    let mut rows =
        vec![["variant", "grid", "block", "time", "speed-up"].map(String::from), row(&tuning.baseline)];
    rows.extend(tuning.variants.iter().map(row));
    let [a, b, c, d] =
        [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    for [variant, grid, block, time, outcome] in &rows {
        writeln!(out, "{variant:a$}  {grid:b$}  {block:c$}  {time:>d$}  {outcome}")?;
    }
    if let Some(best) = &tuning.best {
        writeln!(out, "best on {}: {}", tuning.device, settings(best))?;
    }
    Ok(())
}
