//! `kernsmith trap-spaces`, `fixed-points` and `attractors --update asynchronous`.

use std::time::Duration;

use anyhow::Result;
use kernsmith::attractors::{self, Analysis, Listed, Listing};

use super::analysis_listing::{self, Item};
use super::{model, search, study};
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
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// End each search by then, with what is proved [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = search::parse_seconds)]
    time_limit: Option<Duration>,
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
        true => args.analysis.request().run("maximal trap space", |it| it.maximal_trap_spaces(), options),
        false => args.analysis.request().run("minimal trap space", |it| it.minimal_trap_spaces(), options),
    }
}

pub fn fixed_points(args: AnalysisArgs, options: &Options) -> Result<()> {
    args.request().run("fixed point", |it| it.fixed_points(), options)
}

impl AnalysisArgs {
    fn request(&self) -> Request<'_> {
        Request { model: &self.model, study: &self.study, limit: self.limit, time_limit: self.time_limit }
    }
}

/// The arguments that the three analyses share.
pub(super) struct Request<'a> {
    pub(super) model: &'a model::Args,
    pub(super) study: &'a study::Args,
    pub(super) limit: Option<usize>,
    pub(super) time_limit: Option<Duration>,
}

impl Request<'_> {
    pub(super) fn run<T: Listed + Item>(
        &self,
        noun: &str,
        find: fn(Analysis) -> attractors::Result<Listing<T>>,
        options: &Options,
    ) -> Result<()> {
        let model = self.model.read()?;
        let (conditions, readout) = (self.study.conditions(&model)?, self.study.readout(&model)?);
        conditions.iter().try_for_each(|condition| condition.apply(&model).map(drop))?;
        let mut analysis = Analysis::new(&model);
        if let Some(readout) = &readout {
            analysis = analysis.readout(readout);
        }
        if let Some(limit) = self.limit {
            analysis = analysis.limit(limit);
        }
        if let Some(limit) = self.time_limit {
            analysis = analysis.time_limit(limit);
        }
        let listings: Vec<Listing<T>> = interruptible(|cancel| {
            let analysis = analysis.cancel_token(cancel);
            match &conditions[..] {
                [] => find(analysis).map(|listing| vec![listing]),
                conditions => conditions.iter().map(|one| find(analysis.clone().condition(one))).collect(),
            }
        })??;
        if options.json && listings.iter().any(|listing| listing.count().is_none()) {
            output::note(format_args!("warning: {}", analysis_listing::CAVEAT.join("\n  = help: ")));
        }
        output::print_with(|out| match (options.json, &conditions[..]) {
            (true, []) => listings[0].write_json(&mut *out).and_then(|()| writeln!(out)),
            (true, _) => Listing::write_conditions_json(&listings, &mut *out).and_then(|()| writeln!(out)),
            (false, _) => analysis_listing::write(out, &listings, noun),
        })
    }
}
