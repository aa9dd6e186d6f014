//! How to search or simulate, as `kernsmith.attractors._settings` says it.

use std::path::PathBuf;
use std::time::Duration;

use kernsmith::attractors::{SearchSettings, StochasticSettings};
use kernsmith::{DeviceId, DeviceOptions};
use pyo3::prelude::*;

use crate::error::Result;

#[derive(FromPyObject)]
pub struct Settings {
    method: String,
    time_limit: Option<f64>,
    reduce: bool,
    samples: Option<u64>,
    seed: u64,
    device: Option<String>,
    threads: Option<usize>,
    emit_source: Option<PathBuf>,
    total_time_limit: Option<f64>,
}

#[derive(FromPyObject)]
pub struct Runs {
    runs: Option<u64>,
    time: Option<f64>,
    tick: Option<f64>,
    seed: Option<u64>,
    discrete: Option<bool>,
    start: Vec<(String, String)>,
    parameters: Vec<(String, f64)>,
}

impl Runs {
    /// With no device yet.
    pub fn settings(self) -> Result<StochasticSettings> {
        let Self { runs, time, tick, seed, discrete, start, parameters } = self;
        let start = start.into_iter().map(|(name, text)| Ok((name, text.parse()?))).collect::<Result<_>>()?;
        Ok(StochasticSettings { runs, time, tick, seed, discrete, start, parameters, ..Default::default() })
    }
}

/// A simulation on the device of `opened`.
pub fn on_device_of(opened: &SearchSettings, simulation: &StochasticSettings) -> StochasticSettings {
    let (device, device_options) = (opened.device.clone(), opened.device_options.clone());
    StochasticSettings { device, device_options, ..simulation.clone() }
}

impl Settings {
    /// The defaults with only these two set. The total limit counts from now.
    pub fn time_limits(&self) -> SearchSettings {
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        SearchSettings { time_limit: self.time_limit.map(duration), ..SearchSettings::default() }
            .with_total_time_limit(self.total_time_limit.map(duration))
    }

    /// Opens any device that was named. On a cluster this runs on the worker, and so reads its environment.
    pub fn open(&self) -> Result<SearchSettings> {
        let mut device_options = DeviceOptions::new().threads(self.threads.unwrap_or(0));
        if let Some(folder) = &self.emit_source {
            device_options = device_options.emit_source(folder);
        }
        let id = match self.device.as_deref() {
            None => DeviceId::from_env()?,
            Some("" | "auto") => None,
            Some(name) => Some(name.parse()?),
        };
        Ok(SearchSettings {
            device: id.map(|id| device_options.open(id)).transpose()?,
            device_options,
            method: self.method.parse()?,
            reduce: self.reduce,
            samples: self.samples,
            seed: self.seed,
            ..self.time_limits()
        })
    }
}
