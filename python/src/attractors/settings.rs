//! How to search, as `kernsmith.attractors._study.Settings` says it.

use std::path::PathBuf;
use std::time::Duration;

use kernsmith::attractors::{Method, Search};
use kernsmith::{Device, DeviceId, DeviceOptions};
use pyo3::prelude::*;

use crate::error::Result;
use crate::long_call::Job;

#[derive(FromPyObject)]
pub struct Settings {
    method: String,
    time_limit: f64,
    reduce: bool,
    samples: Option<u64>,
    seed: u64,
    device: Option<String>,
    threads: Option<usize>,
    emit_source: Option<PathBuf>,
}

/// Sets up each search of one call.
pub struct Searcher<'a> {
    settings: &'a Settings,
    job: &'a Job,
    method: Method,
    options: DeviceOptions,
    device: Option<Device>,
}

impl Settings {
    /// Opens any device that was named. On a cluster this runs on the worker, and so reads its environment.
    pub fn open<'a>(&'a self, job: &'a Job) -> Result<Searcher<'a>> {
        let options = DeviceOptions::new().threads(self.threads.unwrap_or(0));
        let options = self.emit_source.iter().fold(options, DeviceOptions::emit_source);
        let id = match self.device.as_deref() {
            None => DeviceId::from_env()?,
            Some("" | "auto") => None,
            Some(name) => Some(name.parse()?),
        };
        let device = id.map(|id| options.open(id)).transpose()?;
        Ok(Searcher { settings: self, job, method: self.method.parse()?, options, device })
    }
}

impl<'a> Searcher<'a> {
    pub fn configure<'m>(&self, search: Search<'m>) -> Search<'m> {
        let Settings { time_limit, reduce, samples, seed, .. } = *self.settings;
        let time_limit = Duration::try_from_secs_f64(time_limit).unwrap_or(Duration::MAX);
        let search = search.method(self.method).time_limit(time_limit).reduce(reduce).seed(seed);
        let search = samples.into_iter().fold(search, Search::samples).cancel_token(self.job.token());
        self.device.iter().fold(search.device_options(self.options.clone()).fastest_device(), Search::device)
    }

    /// The same, and the search reports its progress.
    pub fn metered<'m>(&self, search: Search<'m>) -> Search<'m>
    where
        'a: 'm,
    {
        let job = self.job;
        self.configure(search).on_progress(move |now| {
            let rate = now.states_per_second().map(|rate| format!(" at {rate:.2e} states/s"));
            job.report(now.done(), now.total(), format!("{}{}", now.method(), rate.unwrap_or_default()));
        })
    }
}
