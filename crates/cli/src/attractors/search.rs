//! The arguments that say how to search, and the advice that names them.

use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use kernsmith::attractors::{Advice, Error, Method, SearchSettings};

use crate::options::{Options, parse_count, parse_seconds};
use crate::output;

/// The seconds past which a limit for each search adds up to enough to mention.
const WORTH_A_NOTE: f64 = 10.0;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// How to search; all but `sample` give the same, exact answer
    #[arg(long, value_parser = method_parser(), default_value_t = SearchSettings::default().method)]
    method: Method,

    #[command(flatten)]
    pub(super) limits: TimeLimits,

    /// Search the model as it is, without the exact reductions
    #[arg(long)]
    no_reduce: bool,

    /// States in a sample, such as 1e9 [default: a million, or fewer for very large rules]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    samples: Option<u64>,

    /// The seed of a sample [default: 0]
    #[arg(long, value_name = "N")]
    pub(super) seed: Option<u64>,
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct TimeLimits {
    /// End each search by then, with an estimate or a refusal [default: `auto` samples after a minute]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<Duration>,

    /// End all conditions and rows by then, each with an even share of the time that is left
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    total_time_limit: Option<Duration>,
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

impl Args {
    /// Whether any argument is given that only a synchronous search takes.
    pub(super) fn is_synchronous(&self) -> bool {
        self.chooses_method() || self.seed.is_some_and(|seed| seed != SearchSettings::default().seed)
    }

    /// The same, apart from the seed.
    pub(super) fn chooses_method(&self) -> bool {
        self.method != SearchSettings::default().method || self.no_reduce || self.samples.is_some()
    }

    /// Opens any device that was named.
    pub(super) fn settings(&self, options: &Options) -> Result<SearchSettings> {
        Ok(SearchSettings {
            method: self.method,
            reduce: !self.no_reduce,
            samples: self.samples,
            seed: self.seed.unwrap_or(SearchSettings::default().seed),
            device: options.named_device()?,
            device_options: options.device_options(),
            ..self.limits.settings()
        })
    }
}

impl TimeLimits {
    pub(super) fn is_given(&self) -> bool {
        self.time_limit.or(self.total_time_limit).is_some()
    }

    /// The total limit counts from now.
    pub(super) fn settings(&self) -> SearchSettings {
        SearchSettings { time_limit: self.time_limit, ..SearchSettings::default() }
            .with_total_time_limit(self.total_time_limit)
    }

    /// Says so if `--time-limit` alone leaves this many `searches` much longer than it seems to.
    pub(super) fn note(&self, searches: usize) {
        let adds_up = |limit: Duration| searches > 1 && limit.as_secs_f64() * searches as f64 > WORTH_A_NOTE;
        if self.total_time_limit.is_none() && self.time_limit.is_some_and(adds_up) {
            output::note(format_args!(
                "note: --time-limit holds for each of {searches} searches; --total-time-limit bounds them together"
            ));
        }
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
        Advice::RaiseTimeLimit => "raise `--time-limit`, and any `--total-time-limit`",
        Advice::PerturbFewer => "choose the variables to perturb with `--only NAME,...`",
        Advice::UseSweep => "`--method sweep` needs little memory",
        Advice::UseTable => {
            "the model has very long transients or cycles; `--method table` takes those up to 2^30 states"
        }
    }
}
