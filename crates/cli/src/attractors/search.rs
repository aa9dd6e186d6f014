//! The arguments that say how to search.

use std::time::Duration;

use anyhow::Result;
use kernsmith::attractors::{Method, Search};

use crate::options::{DeviceChoice, Options};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// How to search; all but `sample` give the same, exact answer
    #[arg(long, value_enum, default_value = "auto")]
    method: MethodName,

    /// How long `auto` tries for an exact answer before it samples
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    time_limit: Duration,

    /// Search the model as it is, without the exact reductions
    #[arg(long)]
    no_reduce: bool,

    /// States in a sample, such as 1e9 [default: a million, or fewer for very large rules]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    samples: Option<u64>,

    /// The seed of a sample
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MethodName {
    /// Whichever exact method finishes first within the time limit, and otherwise a sample
    Auto,
    /// All successors in memory: up to 2^30 states, transients of any length, no compiler
    Table,
    /// A generated kernel steps every state, in little memory
    Sweep,
    /// Decision diagrams, for sparse networks of any size
    Symbolic,
    /// Random states: estimates, which may miss attractors
    Sample,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| *seconds >= 0.0);
    let seconds: f64 = seconds.ok_or("expected a number of seconds, from 0 up")?;
    Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn parse_count(text: &str) -> Result<u64, &'static str> {
    let count = text.parse().ok().filter(|count: &f64| (1.0..1e18).contains(count) && count.fract() == 0.0);
    Ok(count.ok_or("expected a whole number, from 1 to about 1e15")? as u64)
}

impl Args {
    /// Opens any device that was named, and gives what sets up each search.
    pub(super) fn configure(&self, options: &Options) -> Result<impl Fn(Search<'_>) -> Search<'_> + Sync> {
        let method = match self.method {
            MethodName::Auto => Method::Auto,
            MethodName::Table => Method::Table,
            MethodName::Sweep => Method::Sweep,
            MethodName::Symbolic => Method::Symbolic,
            MethodName::Sample => Method::Sample,
        };
        let device = (options.device != DeviceChoice::Auto).then(|| options.open_device()).transpose()?;
        Ok(for_any_model(move |search| {
            let search = search.method(method).time_limit(self.time_limit).reduce(!self.no_reduce);
            let search = self.samples.into_iter().fold(search.seed(self.seed), Search::samples);
            device
                .iter()
                .fold(search.device_options(options.device_options()).fastest_device(), Search::device)
        }))
    }
}

/// Tells the compiler that a closure takes searches of any lifetime.
fn for_any_model<F: Fn(Search<'_>) -> Search<'_>>(configure: F) -> F {
    configure
}
