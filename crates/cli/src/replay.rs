//! `kernsmith replay`: run a captured launch again, check it for memory faults, or export it as a C++ program.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kernsmith::replay::{self, Capture, Replay, ReplayOptions};
use kernsmith::{Buffer, Device, Dim3, DynArray, Error, Layout};
use serde_json::json;

use crate::arrays::npy;
use crate::capture_args::CaptureArgs;
use crate::crash::{CrashMessage, Explanations, Watch};
use crate::figures::counted;
use crate::options::{Options, parse_limit};
use crate::run::parse_extent;
use crate::{check, destination, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    capture: CaptureArgs,

    /// Run only these blocks, numbered from 0 along x, then y, then z: 0,5,10-12
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = check::parse_range)]
    blocks: Vec<RangeInclusive<u64>>,

    /// Another number of blocks [default: at least as many threads along each axis as captured]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_extent)]
    grid: Option<Dim3>,

    /// Another number of threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_extent)]
    block: Option<Dim3>,

    /// Other dynamic shared memory for each block [default: as captured, grown in step with the block]
    #[arg(long, value_name = "BYTES")]
    shared: Option<usize>,

    /// Time this many more runs, each from the captured inputs
    #[arg(long, value_name = "N", value_parser = parse_limit::<u32>, conflicts_with_all = ["check", "export"])]
    repeat: Option<u32>,

    /// Look for races, bad accesses and other faults; always runs on the CPU
    #[arg(long, conflicts_with = "specialize")]
    check: bool,

    /// Write a self-checking C++ program, its data and a Makefile here
    #[arg(long, value_name = "DIR", conflicts_with = "specialize")]
    export: Option<PathBuf>,

    /// Write argN.npy here for each array that the kernel may write
    #[arg(long, value_name = "DIR", conflicts_with_all = ["check", "export"])]
    out: Option<PathBuf>,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    args.out.as_deref().map_or(Ok(()), |out| destination::check_name(out, "a folder of arrays"))?;
    let capture = args.capture.open()?;
    let shape = capture.reshaped(args.grid, args.block, args.shared);
    let mut changes = args.capture.options().grid(shape).repeat(args.repeat.unwrap_or(0));
    if !args.blocks.is_empty() {
        changes = changes.blocks(args.blocks.iter().cloned());
    }
    if args.check {
        check::warn_of_named_gpu(options)?;
    }
    if let Some(folder) = &args.export {
        capture.export(folder, &changes)?;
        let message = format!(
            "wrote {}; `make cpu` there builds replay-cpu, and `make cuda` replay-cuda",
            folder.display()
        );
        match (args.check, options.json) {
            (true, _) => output::note(message),
            (false, true) => {
                return output::print_json(
                    &json!({"kernel": capture.kernel(), "export": folder.to_string_lossy()}),
                );
            }
            (false, false) => return output::print(message),
        }
    }
    if args.check {
        check::run(&capture, changes, options)
    } else {
        replay(&capture, &changes, &args, options)
    }
}

fn replay(capture: &Capture, changes: &ReplayOptions, args: &Args, options: &Options) -> Result<()> {
    if let Some(failure) = capture.failure() {
        output::note(format_args!(
            "note: the captured launch ended with: {}",
            failure.lines().next().unwrap_or(failure)
        ));
    }
    let device = options.open_device()?;
    let verdict = |cause: &str| {
        let device = device.id().to_string();
        let document = json!({"kernel": capture.kernel(), "device": device, "passed": false, "error": cause});
        options.json.then(|| document.to_string())
    };
    let crash_message = |cause: &str, help: &str| {
        let message = CrashMessage::new(format_args!("{cause}\n  = help: {help}"));
        match verdict(cause) {
            Some(line) => message.verdict(&line),
            None => Ok(message),
        }
    };
    let otherwise = crash_message(
        "the kernel crashed",
        "`--check` names the access, and `--export` gives a program for gdb",
    )?;
    // A stray write may crash the process only later, so this stays to the end.
    let _watch = Watch::start(&device, Explanations { accesses: Vec::new(), division: None, otherwise });
    let limit = args.capture.timeout;
    let help = "the kernel may never end, or need fewer `--blocks` or a longer `--timeout`";
    let timer = crash_message(&format!("the replay took more than {limit:?}"), help)?.print_after(limit)?;
    // SAFETY: running this capture is what the user asked for, and the process holds nothing else that a wrong index
    // could harm.
    let launch = || unsafe { capture.replay(&device, changes) };
    let outcome = if options.json { output::with_stdout_on_stderr(launch)? } else { launch() };
    drop(timer);
    if let Err(replay::Error::Runtime(
        failure @ (Error::Faulted { .. } | Error::Deadlock { .. } | Error::KernelFailed { .. }),
    )) = &outcome
    {
        verdict(&failure.to_string()).map_or(Ok(()), output::print)?;
    }
    let replay = outcome?;
    args.out.as_deref().map_or(Ok(()), |folder| save_outputs(&replay, folder))?;
    if options.json {
        output::print_json(&replay)?;
    } else {
        output::print(&replay)?;
        let times = replay.times();
        if let (Some(median), Some(least), Some(most)) =
            (replay.median_time(), times.iter().min(), times.iter().max())
        {
            output::print(format_args!(
                "{}: median {median:.2?}, from {least:.2?} to {most:.2?}",
                counted(times.len(), "run")
            ))?;
        }
    }
    match replay.outputs().iter().find(|output| !output.passed()) {
        Some(output) => bail!("the replay differs from the capture in {}", output.label),
        None => Ok(()),
    }
}

fn save_outputs(replay: &Replay, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let (cpu, mut written) = (Device::cpu()?, Vec::new());
    for output in replay.outputs() {
        let Some(arg) = output.arg else { continue };
        // A struct may lead to several arrays.
        let earlier = written.iter().filter(|&&other| other == arg).count();
        let name = if earlier == 0 { format!("arg{arg}.npy") } else { format!("arg{arg}-{earlier}.npy") };
        let layout = Layout::row_major(output.bytes.len() / output.dtype.size())?;
        npy::write(
            &folder.join(name),
            &DynArray::from_buffer(Buffer::from_slice(&cpu, &output.bytes)?, output.dtype, layout)?,
        )?;
        written.push(arg);
    }
    Ok(())
}
