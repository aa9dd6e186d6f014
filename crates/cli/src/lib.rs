//! The `kernsmith` command, as a library so that the Python package can hold it too. Each subcommand has a file,
//! with its `Args` and a `run`.
//!
//! The command line is this package's interface. Rust programs depend on the `kernsmith` crate.

mod address_space;
mod arrays;
mod ascend;
mod attractors;
mod cache;
mod capture_args;
mod check;
mod completions;
mod crash;
mod destination;
mod doctor;
mod exec;
mod figures;
mod help;
mod inspect;
mod integrate;
mod interrupt;
mod kernel_file;
mod margins;
mod options;
mod output;
mod progress;
mod replay;
mod run;
mod sparse;
mod table;
mod time_unit;
mod tune;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::options::Options;

/// Writes kernels after the problem is known, and runs them on an NVIDIA GPU or the CPU.
#[derive(Parser)]
#[command(name = "kernsmith", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

// The order is that of the help, where `help::GROUPS` divides it.
#[derive(Subcommand)]
enum Command {
    /// List the kernels of a CUDA source file, with their parameter types, registers and shared memory
    Inspect(inspect::Args),
    /// Launch a kernel on .npy files and numbers, or check it for races and bad accesses
    Run(run::Args),
    /// Build a whole CUDA program for the CPU, and run or check it
    Exec(exec::Args),
    /// Run a captured launch again, check it, or export it
    Replay(replay::Args),
    /// Find the fastest defines and block size for a captured launch
    Tune(tune::Args),
    #[command(hide = true)]
    TuneWorker,
    /// Tiling layouts and replay sources for Ascend C operators
    Ascend(ascend::Args),
    /// Find the attractors of a network model, with their basins
    Attractors(attractors::Args),
    /// Find the minimal or maximal trap spaces of a network model
    TrapSpaces(attractors::analysis::TrapSpaceArgs),
    /// Count and list the fixed points of a network model
    FixedPoints(attractors::analysis::AnalysisArgs),
    /// Give a network model's probabilities over time, from many random asynchronous runs
    Stochastic(attractors::stochastic::Args),
    /// Show what each knock-out, over-expression or drug does to a network model's phenotypes
    Screen(attractors::screen::Args),
    /// Follow one state of a network model to its attractor
    Simulate(attractors::simulate::Args),
    /// Write a network model in another format
    Convert(attractors::convert::Args),
    /// Join the parts of a sweep that was split with --shard
    Merge(attractors::MergeArgs),
    /// Solve a sparse linear system by the iterative method that suits it
    Solve(sparse::solve::Args),
    /// Multiply a sparse matrix by one vector or several
    Spmv(sparse::spmv::Args),
    /// Integrate the samples in a .npy file or a table
    Integrate(integrate::Args),
    /// Show the devices and compilers found, and how to get what is missing
    Doctor,
    /// Show or empty the cache of compiled kernels
    Cache(cache::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

/// Runs the command on `arguments`, which do not include its name, and gives the exit status: 0 for success, 1 for
/// bad input or a failed check, and 2 for wrong usage. `exec` gives its program's.
///
/// `relaunch` is the program, with any first arguments, that starts this command in a new process.
///
/// # Safety
/// The command takes over the process: it sets environment variables and signal handlers, runs users' kernels and
/// may exit. Call it once, while there is no other thread, and exit afterwards.
#[doc(hidden)]
pub unsafe fn main(relaunch: &[OsString], arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // SAFETY: no other thread has been started.
    unsafe { address_space::limit_reservations() };
    let arguments = std::iter::once("kernsmith".into()).chain(arguments);
    let mut parser = help::with_groups(Cli::command());
    let matches = parser.try_get_matches_from_mut(run::shield_negative_numbers(arguments));
    let parsed = matches.and_then(|it| Cli::from_arg_matches(&it).map_err(|error| error.format(&mut parser)));
    let Cli { command, options } = parsed.unwrap_or_else(|error| error.exit());
    output::show_warnings();
    let outcome = match command {
        Command::Attractors(args) => attractors::run(args, &options),
        Command::TrapSpaces(args) => attractors::analysis::trap_spaces(args, &options),
        Command::FixedPoints(args) => attractors::analysis::fixed_points(args, &options),
        Command::Screen(args) => attractors::screen::run(args, &options),
        Command::Simulate(args) => attractors::simulate::run(args, &options),
        Command::Stochastic(args) => attractors::stochastic::run(args, &options),
        Command::Convert(args) => attractors::convert::run(args, &options),
        Command::Merge(args) => attractors::merge(args, &options),
        Command::Integrate(args) => integrate::run(args, &options),
        Command::Spmv(args) => sparse::spmv::run(args, &options),
        Command::Solve(args) => sparse::solve::run(args, &options),
        Command::Doctor => doctor::run(&options),
        Command::Cache(args) => cache::run(args, &options),
        Command::Inspect(args) => inspect::run(args, &options),
        Command::Run(args) => run::run(args, &options),
        Command::Exec(args) => {
            return exec::run(args, &options).unwrap_or_else(|error| output::report(&error));
        }
        Command::Replay(args) => replay::run(args, &options),
        Command::Tune(args) => tune::run(args, &options, relaunch),
        Command::TuneWorker => tune::serve(),
        Command::Ascend(args) => ascend::run(args, &options),
        Command::Completions(args) => completions::run(args, &options),
    };
    outcome.map_err(attractors::with_flags).map_or_else(|error| output::report(&error), |()| 0)
}
