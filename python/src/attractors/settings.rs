//! How to search, as `kernsmith.attractors._study.Settings` says it.

use std::path::PathBuf;
use std::time::Duration;

use kernsmith::attractors::SearchSettings;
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
}

impl Settings {
    pub fn time_limit(&self) -> Option<Duration> {
        self.time_limit.map(|limit| Duration::try_from_secs_f64(limit).unwrap_or(Duration::MAX))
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
            time_limit: self.time_limit(),
            reduce: self.reduce,
            samples: self.samples,
            seed: self.seed,
            ..SearchSettings::default()
        })
    }
}
