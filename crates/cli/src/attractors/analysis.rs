//! `kernsmith trap-spaces`, `fixed-points` and `attractors --update asynchronous`.

use anyhow::Result;
use kernsmith::attractors::{self, Analysis, EachCondition, Listed, Listing, Report};

use super::progress::StudyMeter;
use super::{analysis_listing, csv, model, report, search, study};
use crate::interrupt::interruptible;
use crate::options::{Options, parse_limit};
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("time_limit", |it| it.help("End each search by then, with what is proved [default: 60]")))]
#[command(mut_arg("total_time_limit", |it| it.help("End all conditions by then, each with an even share of the time that is left")))]
pub struct AnalysisArgs {
    #[command(flatten)]
    model: model::Args,
    #[command(flatten)]
    study: study::Args,

    /// List at most this many; the rest are only counted [default: 1000]
    #[arg(long, value_name = "N", value_parser = parse_limit::<usize>)]
    limit: Option<usize>,

    #[command(flatten)]
    time_limits: search::TimeLimits,
    #[command(flatten)]
    csv: csv::Args,
    #[command(flatten)]
    report: report::Args,
}

#[derive(clap::Args)]
pub struct TrapSpaceArgs {
    #[command(flatten)]
    analysis: AnalysisArgs,

    /// Find the largest trap spaces short of the whole space, in place of the smallest
    #[arg(long)]
    maximal: bool,
}

pub fn trap_spaces(args: TrapSpaceArgs, options: &Options) -> Result<()> {
    match args.maximal {
        true => args.analysis.request().run(|it| it.maximal_trap_spaces(), options),
        false => args.analysis.request().run(|it| it.minimal_trap_spaces(), options),
    }
}

pub fn fixed_points(args: AnalysisArgs, options: &Options) -> Result<()> {
    args.request().run(|it| it.fixed_points(), options)
}

impl AnalysisArgs {
    fn request(&self) -> Request<'_> {
        let Self { model, study, limit, time_limits, csv, report } = self;
        Request { model, study, csv, report, limit: *limit, time_limits }
    }
}

/// The arguments that the three analyses share.
pub(super) struct Request<'a> {
    pub(super) model: &'a model::Args,
    pub(super) study: &'a study::Args,
    pub(super) csv: &'a csv::Args,
    pub(super) report: &'a report::Args,
    pub(super) limit: Option<usize>,
    pub(super) time_limits: &'a search::TimeLimits,
}

impl Request<'_> {
    pub(super) fn run<T: Listed>(
        &self,
        find: fn(Analysis) -> attractors::Result<Listing<T>>,
        options: &Options,
    ) -> Result<()> {
        let files = self.csv.check(self.model.inputs(self.study), options)?;
        let model = self.model.read()?;
        let (conditions, readout) = (self.study.conditions(&model)?, self.study.readout(&model)?);
        self.report.check(&model, &files)?;
        options.warn_if_gpu("this analysis compiles no kernel, so it runs on the CPU")?;
        self.time_limits.note(conditions.len());
        let (settings, readout) = (&self.time_limits.settings(), readout.as_ref());
        let listings = interruptible(|cancel| {
            let each = EachCondition { model: &model, conditions: &conditions, readout, settings, cancel };
            each.analyse(self.limit, find, StudyMeter::follow(conditions.len()))
        })??;
        if (options.json || self.csv.is_printed()) && listings.iter().any(|listing| listing.count().is_none())
        {
            output::note(format_args!("warning: {}", analysis_listing::CAVEAT.join("\n  = help: ")));
        }
        self.csv.print(
            options,
            |out| match conditions[..] {
                [] => listings[0].write_json(out),
                _ => Listing::write_conditions_json(&listings, out),
            },
            |out| Listing::write_csv(&listings, out),
            |out| analysis_listing::write(out, &listings),
        )?;
        if let Some(file) = self.csv.file() {
            Listing::save_csv(&listings, file)?;
        }
        self.report.write(&model, Report::of_listings(&model, &listings)?)
    }
}
