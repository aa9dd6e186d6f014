//! `kernsmith exec`: build a whole CUDA program for the CPU, and run it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use kernsmith::Source;
use kernsmith::replay::{self, BuiltProgram, ExecOptions, Execution};

use crate::figures::counted;
use crate::kernel_file::Preprocessor;
use crate::options::{Options, parse_seconds};
use crate::progress::Meter;
use crate::{interrupt, output};

#[derive(clap::Args)]
pub struct Args {
    /// The program's .cu, .cpp and .c files
    #[arg(value_name = "PROGRAM.cu", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    preprocessor: Preprocessor,

    /// The language standard, c++17 or c++20 [default: c++17]
    #[arg(long, value_name = "STANDARD")]
    std: Option<String>,

    /// Look for faults in every launch; a finding makes the status 1
    #[arg(long)]
    check: bool,

    /// Stop the program after this many seconds, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    timeout: Option<Duration>,

    /// The program's own arguments
    #[arg(last = true, value_name = "ARG")]
    args: Vec<OsString>,
}

/// Gives the exit status.
pub fn run(args: Args, options: &Options) -> Result<u8> {
    options.warn_if_gpu("`exec` runs on the CPU; for a GPU, build the program with nvcc")?;
    if options.emit_source.is_some() {
        output::note("warning: `exec` generates no kernel, so --emit-source saves nothing");
    }
    let files = args.files.iter().map(Source::from_file).collect::<kernsmith::Result<Vec<_>>>()?;
    let mut compile = args.preprocessor.options();
    if let Some(standard) = &args.std {
        compile = compile.option(format!("--std={standard}"));
    }
    let mut settings = ExecOptions::new().compile(compile).args(args.args).check(args.check);
    settings = settings.threads(options.threads.map_or(0, usize::from));
    if let Some(timeout) = args.timeout {
        settings = settings.timeout(timeout);
    }
    let run = || interrupt::interruptible(|token| build_and_run(&files, &settings.cancel_token(token)));
    let execution = if options.json { output::with_stdout_on_stderr(run)? } else { run() }??;

    if options.json {
        output::print_json(&execution)?;
    } else {
        execution.findings.iter().for_each(output::note);
    }
    if let Some(timeout) = args.timeout.filter(|_| execution.timed_out) {
        output::note(format_args!("error: the program was stopped after {} s", timeout.as_secs_f64()));
    }
    // As a shell does, say nothing of a reader that stopped early.
    if let Some(signal) = execution.signal.filter(|&signal| signal != libc::SIGPIPE) {
        output::note(format_args!("error: the program was ended by signal {signal}"));
    }
    if !execution.findings.is_empty() {
        output::note(format_args!("error: the check found {}", counted(execution.findings.len(), "fault")));
    }
    Ok(execution.status)
}

fn build_and_run(files: &[Source], settings: &ExecOptions) -> replay::Result<Execution> {
    let mut meter = Meter::new();
    let follow = move |done: usize, total: usize| {
        // A line in a log would stay there, among the program's own output.
        if meter.is_in_terminal() {
            meter.show(done as f64 / total as f64, || format!("building: {done} of {total} files compiled"));
        }
    };
    BuiltProgram::build(files, settings, follow)?.run(settings)
}
