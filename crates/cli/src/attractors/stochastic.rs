//! `kernsmith stochastic`: probabilities over time, from many asynchronous runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernsmith::attractors::{
    Readout, Report, Start, Stochastic, StochasticModel, StochasticSettings, TimeCourse,
};

use super::model::Entries;
use super::progress::StudyMeter;
use super::{csv, model, report, stochastic_listing, study};
use crate::destination::check_output;
use crate::interrupt::interruptible;
use crate::options::{Options, parse_count};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: model::Args,
    #[command(flatten)]
    simulation: StochasticOptions,

    /// The seed, on which a run depends together with its number [default: the .cfg files', or else 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Count the patterns of these variables [default: those that no .cfg file marks as internal]
    #[arg(long, value_name = "NAME,...")]
    readout: Vec<String>,

    /// Also give these variables' probabilities, without adding them to the patterns; '*' is all
    #[arg(long, value_name = "NAME,...")]
    watch: Vec<String>,

    #[command(flatten)]
    csv: csv::Args,

    /// Write each variable's probability over time to this file
    #[arg(long, value_name = "FILE.csv")]
    levels_csv: Option<PathBuf>,

    /// Write PREFIX_probtraj.csv and PREFIX_fp.csv, as MaBoSS does
    #[arg(long, value_name = "PREFIX")]
    maboss: Option<PathBuf>,

    #[command(flatten)]
    report: report::Args,
}

/// The arguments that a stochastic screen takes too.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct StochasticOptions {
    /// A MaBoSS .cfg file; may be repeated, later files win, and flags override them all
    #[arg(long, value_name = "FILE.cfg")]
    pub(super) config: Vec<PathBuf>,

    #[arg(long, value_name = "N", value_parser = parse_count::<u64>, help = with_default("The number of runs", StochasticSettings::RUNS))]
    runs: Option<u64>,

    #[arg(long, value_name = "T", allow_negative_numbers = true, help = with_default("The time at which each run ends", StochasticSettings::TIME))]
    time: Option<f64>,

    #[arg(long, value_name = "DT", allow_negative_numbers = true, help = with_default("The length of a window", StochasticSettings::TICK))]
    tick: Option<f64>,

    /// Let each event take one tick; --discrete=false overrides a .cfg file
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    discrete: Option<bool>,

    /// Start a variable at a level, on with a probability (A=0.3), or with weights (A=1:2:1); '*' is the others
    #[arg(long, value_name = "NAME=LEVEL,...", value_parser = parse_starts)]
    start: Vec<Entries<Start>>,

    /// Set a parameter; in formats other than .bnd, u_NAME and d_NAME are a variable's rates up and down
    #[arg(long, value_name = "NAME=VALUE,...", value_parser = parse_parameters)]
    parameter: Vec<Entries<f64>>,
}

fn with_default(help: &str, default: impl std::fmt::Display) -> String {
    format!("{help} [default: the .cfg files', or else {default}]")
}

fn parse_starts(text: &str) -> Result<Entries<Start>, String> {
    Entries::parse(text, "NAME=LEVEL", |value| value.parse::<Start>().map_err(|cause| cause.to_string()))
}

fn parse_parameters(text: &str) -> Result<Entries<f64>, String> {
    Entries::parse(text, "NAME=VALUE", |value| {
        value.parse().map_err(|_| format!("`{value}` is not a number"))
    })
}

impl StochasticOptions {
    /// The files that it reads, after `model`.
    pub(super) fn inputs<'a>(&'a self, model: &'a model::Args) -> Vec<&'a Path> {
        [&model.model].into_iter().chain(&self.config).map(PathBuf::as_path).collect()
    }

    pub(super) fn is_given(&self) -> bool {
        let has_value = self.runs.is_some() || self.time.or(self.tick).is_some() || self.discrete.is_some();
        has_value || !(self.config.is_empty() && self.start.is_empty() && self.parameter.is_empty())
    }

    pub(super) fn read(&self, model: &model::Args) -> Result<StochasticModel> {
        model.read_stochastic(&self.config)
    }

    /// Opens any device that was named, and prints the warnings about these settings for `model`.
    pub(super) fn settings(
        &self,
        model: &StochasticModel,
        seed: Option<u64>,
        options: &Options,
    ) -> Result<StochasticSettings> {
        let settings = StochasticSettings {
            runs: self.runs,
            time: self.time,
            tick: self.tick,
            seed,
            discrete: self.discrete,
            start: self.start.iter().flat_map(|entries| entries.0.clone()).collect(),
            parameters: self.parameter.iter().flat_map(|entries| entries.0.clone()).collect(),
            device: options.named_device()?,
            device_options: options.device_options(),
            ..StochasticSettings::default()
        };
        for warning in Stochastic::new(model).settings(&settings).warnings()? {
            output::note(format_args!("warning: {warning}"));
        }
        Ok(settings)
    }
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let maboss_files = args.maboss.as_deref().map(TimeCourse::maboss_files);
    let mut files = args.csv.check(args.simulation.inputs(&args.model), options)?;
    if let Some(file) = &args.levels_csv {
        check_output("--levels-csv", file, &files)?;
        files.push(file);
    }
    for file in maboss_files.iter().flatten() {
        check_output("--maboss", file, &files)?;
        files.push(file);
    }
    let model = args.simulation.read(&args.model)?;
    args.report.check(model.model(), &files)?;
    if args.maboss.is_some() {
        TimeCourse::check_maboss_names(&model)?;
    }
    let mut simulation =
        Stochastic::new(&model).settings(&args.simulation.settings(&model, args.seed, options)?);
    if let Some(names) = study::names(model.model(), "--readout", &args.readout)? {
        simulation = simulation.readout(Readout::new(model.model(), names)?);
    }
    simulation = simulation.watch(match args.watch == ["*"] {
        true => args.watch.clone(),
        false => study::names(model.model(), "--watch", &args.watch)?.unwrap_or_default(),
    });
    let mut meter = StudyMeter::new();
    let simulation = simulation.on_progress(move |done, total| meter.show_runs(done, total));
    let course = interruptible(|cancel| simulation.cancel_token(cancel).run())??;
    warn_of_unlisted(&course);
    args.csv.print(
        options,
        |out| course.write_json(out),
        |out| course.write_csv(out),
        |out| stochastic_listing::write(out, &course),
    )?;
    if let Some(file) = args.csv.file() {
        course.save_csv(file)?;
    }
    if let Some(file) = &args.levels_csv {
        course.save_levels_csv(file)?;
    }
    if let Some(prefix) = &args.maboss {
        course.save_maboss(&model, prefix)?;
    }
    args.report.write(model.model(), Report::of_time_course(model.model(), &course)?)
}

fn warn_of_unlisted(course: &TimeCourse) {
    if !course.lists_every_pattern() {
        output::note(
            "warning: the readout has too many patterns to hold, so only common ones are listed\n  \
             = help: use a smaller `--readout` or a longer `--tick`; `--watch` follows variables one by one",
        );
    }
    if !course.lists_every_fixed_point() {
        output::note(
            "warning: the runs reached too many fixed points to hold, so only common ones are listed",
        );
    }
}
