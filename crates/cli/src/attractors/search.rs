//! The arguments that say how to search, and the advice that names them.

use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use kernsmith::attractors::{Advice, Error, Method, SearchSettings};

use crate::options::{DeviceChoice, Options};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// How to search; all but `sample` give the same, exact answer
    #[arg(long, value_parser = method_parser(), default_value_t = SearchSettings::default().method)]
    method: Method,

    /// End each search by then, with an estimate or a refusal [default: `auto` samples after a minute]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<f64>,

    /// Search the model as it is, without the exact reductions
    #[arg(long)]
    no_reduce: bool,

    /// States in a sample, such as 1e9 [default: a million, or fewer for very large rules]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    samples: Option<u64>,

    /// The seed of a sample
    #[arg(long, value_name = "N", default_value_t = SearchSettings::default().seed)]
    seed: u64,
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    let methods = [
        ("auto", "Whichever exact method finishes first within the time limit, and otherwise a sample"),
        ("table", "All successors in memory: up to 2^30 states, transients of any length, no compiler"),
        ("sweep", "A generated kernel steps every state, in little memory"),
        ("symbolic", "Decision diagrams, for sparse networks of any size"),
        ("sample", "Random states: estimates, which may miss attractors"),
    ];
    PossibleValuesParser::new(methods.map(|(name, help)| PossibleValue::new(name).help(help)))
        .try_map(|name| name.parse::<Method>())
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| *seconds >= 0.0);
    seconds.ok_or("expected a number of seconds, from 0 up")
}

fn parse_count(text: &str) -> Result<u64, &'static str> {
    let count = text.parse().ok().filter(|count: &f64| (1.0..1e18).contains(count) && count.fract() == 0.0);
    Ok(count.ok_or("expected a whole number, from 1 to about 1e15")? as u64)
}

impl Args {
    /// Opens any device that was named.
    pub(super) fn settings(&self, options: &Options) -> Result<SearchSettings> {
        Ok(SearchSettings {
            method: self.method,
            time_limit: self
                .time_limit
                .map(|limit| Duration::try_from_secs_f64(limit).unwrap_or(Duration::MAX)),
            reduce: !self.no_reduce,
            samples: self.samples,
            seed: self.seed,
            device: (options.device != DeviceChoice::Auto).then(|| options.open_device()).transpose()?,
            device_options: options.device_options(),
            ..SearchSettings::default()
        })
    }
}

/// Names the flags in the advice of a library error. Other errors stay as they are.
pub fn with_flags(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<Error>() {
        Some(cause @ (Error::TooLarge { .. } | Error::TooManyAttractors { .. })) => {
            anyhow::Error::msg(cause.message_with(help))
        }
        _ => error,
    }
}

fn help(advice: Advice) -> &'static str {
    match advice {
        Advice::FixSome => {
            "pin some variables with `--fix NAME=LEVEL`, inputs first; `--fix '*=0'` pins all other inputs"
        }
        Advice::AutoOrFix => "use `--method auto`, or pin some variables with `--fix NAME=LEVEL`",
        Advice::FixOrSample => "pin some variables with `--fix NAME=LEVEL`, or use `--method sample`",
        Advice::RaiseTimeLimit => "raise `--time-limit`",
        Advice::PerturbFewer => "choose the variables to perturb with `--only NAME,...`",
        Advice::UseSweep => "`--method sweep` needs little memory",
        Advice::UseTable => {
            "the model has very long transients or cycles; `--method table` takes those up to 2^30 states"
        }
    }
}
