//! `kernsmith attractors`: the attractors of a network model, with their basins.

pub mod analysis;
mod analysis_listing;
pub mod convert;
mod csv;
mod listing;
mod long_run;
mod merge;
mod model;
mod progress;
mod report;
pub mod screen;
mod screen_listing;
mod screen_scores;
mod search;
mod shares;
pub mod simulate;
mod states;
pub mod stochastic;
mod stochastic_listing;
mod study;
mod table;

use anyhow::Result;
use kernsmith::attractors::{AnySurvey, EachCondition, Landscape, Method, Report, Search, Survey};
pub use merge::{MergeArgs, merge};
pub use search::with_flags;

use crate::interrupt::interruptible;
use crate::options::{Options, parse_limit};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,

    /// Whether all variables change together, or one at a time
    #[arg(long, value_enum, default_value_t = Update::Synchronous)]
    update: Update,

    /// List at most this many asynchronous attractors [default: all up to 100000, or else 1000]
    #[arg(long, value_name = "N", value_parser = parse_limit::<usize>)]
    limit: Option<usize>,

    /// Say whether each cycle lies in an asynchronous attractor, which has a time limit of its own
    #[arg(long, conflicts_with = "shard")]
    check_asynchronous: bool,

    #[command(flatten)]
    study: study::Args,
    #[command(flatten)]
    csv: csv::Args,
    #[command(flatten)]
    report: report::Args,
    #[command(flatten)]
    search: search::Args,
    #[command(flatten)]
    long_run: long_run::Args,

    /// Print the method, the device and the times on standard error
    #[arg(long)]
    timings: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Update {
    Synchronous,
    Asynchronous,
}

fn misuse(message: &str) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, message).into()
}

fn run_asynchronous(args: &Args, options: &Options) -> Result<()> {
    let is_long_run = args.long_run.checkpoint.is_some() || args.long_run.shard.is_some();
    if args.search.is_synchronous() || is_long_run || args.timings || args.check_asynchronous {
        return Err(misuse(
            "--method, --no-reduce, --samples, --seed, --checkpoint, --shard, --timings and \
             --check-asynchronous are for synchronous update",
        ));
    }
    let request = analysis::Request {
        model: &args.model,
        study: &args.study,
        csv: &args.csv,
        report: &args.report,
        limit: args.limit,
        time_limits: &args.search.limits,
    };
    request.run(|analysis| analysis.attractors(), options)
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    if args.update == Update::Asynchronous {
        return run_asynchronous(&args, options);
    } else if args.limit.is_some() || args.csv.is_wanted() {
        return Err(misuse("--limit and --csv need `--update asynchronous`"));
    }
    let model = args.model.read()?;
    let (conditions, readout) = (args.study.conditions(&model)?, args.study.readout(&model)?);
    let mut files = args.model.inputs(&args.study);
    args.long_run.check(&files)?;
    files.extend(args.long_run.checkpoint.as_deref());
    args.report.check(&model, &files)?;
    let settings = args.search.settings(options)?;
    if let (Some(shard), Some(out)) = (args.long_run.shard, &args.long_run.out) {
        return long_run::run_shard(
            args.long_run.apply(Search::new(&model).settings(&settings.next_of(1))),
            shard,
            out,
            options,
        );
    }
    args.search.limits.note(conditions.len());
    let (settings, readout) = (&settings, readout.as_ref());
    let found = interruptible(|cancel| {
        let each = EachCondition { model: &model, conditions: &conditions, readout, settings, cancel };
        let follow = progress::StudyMeter::follow(conditions.len());
        each.search(args.long_run.checkpoint.as_deref(), args.check_asynchronous, follow)
    })??;
    let survey = match found {
        AnySurvey::Attractors(survey) => survey,
        AnySurvey::Shares(found) => {
            if args.check_asynchronous {
                output::note(format_args!(
                    "warning: `--check-asynchronous` has no cycles to check in a sample of phenotypes"
                ));
            }
            shares::print(&found, options)?;
            return args.report.write(&model, Report::of_shares(&found));
        }
    };
    survey.findings().iter().for_each(|finding| note_run(finding.landscape(), args.timings, options));
    print(&survey, options)?;
    args.report.write(&model, Report::of_survey(&survey))
}

/// What standard error has to say about a finished search.
fn note_run(landscape: &Landscape, timings: bool, options: &Options) {
    let method = landscape.method();
    if options.emit_source.is_some() && matches!(method, Method::Table | Method::Symbolic) {
        output::note(format_args!("warning: the {method} method generates no source; `--method sweep` does"));
    }
    if let Some(run) = landscape.run().filter(|_| timings) {
        let (search, setup) = (run.search.as_secs_f64(), run.setup.as_secs_f64());
        output::note(format_args!("{method} on {}: search {search:.4} s, setup {setup:.4} s", run.device.id));
    }
    if let Some(sampling) = landscape.sampling().filter(|_| options.json) {
        output::note(format_args!("warning: {}", listing::caveat(sampling).join("\n  = help: ")));
    }
}

fn print(survey: &Survey, options: &Options) -> Result<()> {
    output::print_with(|out| match options.json {
        true => survey.write_json(&mut *out).and_then(|()| writeln!(out)),
        false => listing::write_survey(out, survey),
    })
}
