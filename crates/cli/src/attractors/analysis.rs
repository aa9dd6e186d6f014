//! `kernsmith trap-spaces`, `fixed-points` and `attractors --update asynchronous`.

use std::time::Duration;

use anyhow::Result;
use kernsmith::attractors::{self, Analysis, Listed, Listing, Report};

use super::{analysis_listing, csv, model, report, search, study};
use crate::interrupt::interruptible;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub struct AnalysisArgs {
    #[command(flatten)]
    model: model::Args,
    #[command(flatten)]
    study: study::Args,

    /// List at most this many; the rest are only counted [default: 1000]
    #[arg(long, value_name = "N", value_parser = search::parse_limit)]
    limit: Option<usize>,

    /// End each search by then, with what is proved [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = search::parse_seconds)]
    time_limit: Option<Duration>,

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
        let Self { model, study, limit, time_limit, csv, report } = self;
        Request { model, study, csv, report, limit: *limit, time_limit: *time_limit }
    }
}

/// The arguments that the three analyses share.
pub(super) struct Request<'a> {
    pub(super) model: &'a model::Args,
    pub(super) study: &'a study::Args,
    pub(super) csv: &'a csv::Args,
    pub(super) report: &'a report::Args,
    pub(super) limit: Option<usize>,
    pub(super) time_limit: Option<Duration>,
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
        let mut analysis = Analysis::new(&model).limits(self.limit, self.time_limit);
        if let Some(readout) = &readout {
            analysis = analysis.readout(readout);
        }
        let listings = interruptible(|cancel| analysis.cancel_token(cancel).under_each(&conditions, find))??;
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
