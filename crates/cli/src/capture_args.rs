//! The arguments that name a capture and say how to change it and compare its outputs.

use std::path::PathBuf;
use std::time::Duration;

use kernsmith::replay::{self, Capture, Comparison, ReplayOptions};

use crate::options::parse_seconds;

#[derive(clap::Args)]
pub struct CaptureArgs {
    /// The folder of one captured launch. It holds code, which will be run
    #[arg(value_name = "CAPTURE")]
    folder: PathBuf,

    /// Compile this file in place of the captured source
    #[arg(long, value_name = "FILE.cu")]
    source: Option<PathBuf>,

    /// Change a scalar; ARG is its name, or its position from 0
    #[arg(long, value_name = "ARG=VALUE", value_parser = parse_pair)]
    set: Vec<(String, String)>,

    /// Define a macro, in place of the capture's own definition
    #[arg(short = 'D', value_name = "K=V")]
    defines: Vec<String>,

    /// Make these scalar or struct arguments compile-time constants
    #[arg(long, value_name = "ARG,...", value_delimiter = ',')]
    specialize: Vec<String>,

    /// The error allowed, relative to the recorded value [default: 1e-4 for float32, 1e-11 for float64]
    #[arg(long, value_name = "FRACTION")]
    rtol: Option<f64>,

    /// The error allowed besides [default: rtol times the median magnitude of the array's outputs]
    #[arg(long, value_name = "ERROR")]
    atol: Option<f64>,

    /// Compare an array in another way: unordered, ignore, or as a type such as float32
    #[arg(long, value_name = "ARG=HOW", value_parser = parse_comparison)]
    compare: Vec<(String, Comparison)>,

    /// How long a replay, a check, or one variant of a tuning, may take
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = parse_seconds)]
    pub timeout: Duration,
}

pub fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.trim().into()))
        .ok_or("expected NAME=VALUE")
}

fn parse_comparison(text: &str) -> Result<(String, Comparison), String> {
    let (name, how) = parse_pair(text)?;
    Ok((name, how.parse().map_err(|error: replay::Error| error.to_string())?))
}

impl CaptureArgs {
    pub fn open(&self) -> replay::Result<Capture> {
        Capture::open(&self.folder)
    }

    pub fn options(&self) -> ReplayOptions {
        let mut options = ReplayOptions::new().timeout(self.timeout);
        if let Some(source) = &self.source {
            options = options.source(source);
        }
        options = self.set.iter().fold(options, |all, (name, value)| all.set(name, value));
        let defines = self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        options = defines.fold(options, |all, (name, value)| all.define(name, value));
        options = self.specialize.iter().fold(options, ReplayOptions::specialize);
        if let Some(rtol) = self.rtol {
            options = options.relative_tolerance(rtol);
        }
        if let Some(atol) = self.atol {
            options = options.absolute_tolerance(atol);
        }
        self.compare.iter().fold(options, |all, (name, how)| all.compare(name, *how))
    }
}
