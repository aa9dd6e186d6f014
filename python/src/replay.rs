//! What `kernsmith.replay` calls: making captures, and running them again.

use std::ffi::OsString;
use std::path::PathBuf;

use kernsmith::CaptureOptions;
use kernsmith::replay::{self, Error, ReplayOptions, TuneOptions, TuneProgress};
use pyo3::prelude::*;
use serde_json::json;

use crate::device;
use crate::error::{Failure, Result};
use crate::long_call::{detached, interruptible};
use crate::number::{duration, in_range};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Capture>()?;
    module.add_class::<Capturing>()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(cause) => cause.into(),
            Error::Check { .. } | Error::Tune { .. } | Error::Cancelled => Self::other(error),
            _ => Self::input(error),
        }
    }
}

#[pyclass(module = "kernsmith._core")]
struct Capturing(Option<kernsmith::Capturing>);

#[pymethods]
impl Capturing {
    #[new]
    fn new(
        folder: PathBuf,
        kernels: String,
        #[pyo3(from_py_with = in_range)] skip: u64,
        #[pyo3(from_py_with = in_range)] count: u64,
        #[pyo3(from_py_with = in_range)] max_bytes: u64,
        all_threads: bool,
    ) -> Self {
        let options = CaptureOptions::new(folder).kernels(kernels).skip(skip).count(count);
        Self(Some(options.max_bytes(max_bytes).all_threads(all_threads).start()))
    }

    /// Stops, and gives the folders. If `strict`, a launch that could not be saved is an error.
    fn finish(&mut self, strict: bool) -> Result<Vec<PathBuf>> {
        let Some(capturing) = self.0.take() else { return Ok(Vec::new()) };
        Ok(if strict { capturing.finish()? } else { capturing.folders() })
    }
}

/// As `kernsmith.replay._spelled` gives them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Changes {
    source: Option<PathBuf>,
    set: Vec<(String, String)>,
    defines: Vec<(String, String)>,
    blocks: Option<Vec<(u64, u64)>>,
    specialize: Vec<String>,
    rtol: Option<f64>,
    atol: Option<f64>,
    compare: Vec<(String, String)>,
    timeout: Option<f64>,
    grid: Option<[u32; 3]>,
    block: Option<[u32; 3]>,
    shared: Option<usize>,
}

impl Changes {
    fn options(self, capture: &replay::Capture) -> Result<ReplayOptions> {
        let shape = capture.reshaped(self.grid.map(Into::into), self.block.map(Into::into), self.shared);
        let mut options = ReplayOptions::new().grid(shape);
        if let Some(source) = self.source {
            options = options.source(source);
        }
        options = self.set.into_iter().fold(options, |all, (name, value)| all.set(name, value));
        options = self.defines.into_iter().fold(options, |all, (name, value)| all.define(name, value));
        options = self.specialize.into_iter().fold(options, ReplayOptions::specialize);
        if let Some(rtol) = self.rtol {
            options = options.relative_tolerance(rtol);
        }
        if let Some(atol) = self.atol {
            options = options.absolute_tolerance(atol);
        }
        for (array, how) in self.compare {
            options = options.compare(array, how.parse()?);
        }
        if let Some(blocks) = self.blocks {
            options = options.blocks(blocks.into_iter().map(|(first, last)| first..=last));
        }
        if let Some(seconds) = self.timeout {
            options = options.timeout(duration("timeout", seconds)?);
        }
        Ok(options)
    }
}

/// As `kernsmith.replay.Capture.tune` gives it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Space {
    params: Vec<(String, Vec<String>)>,
    block: Option<String>,
    grid: Option<String>,
    shared: Option<String>,
    restrict: Vec<String>,
    time_limit: Option<f64>,
    checkpoint: Option<PathBuf>,
    check: bool,
    worker: Vec<OsString>,
}

#[pyclass(frozen, module = "kernsmith._core")]
struct Capture(replay::Capture);

#[pymethods]
impl Capture {
    #[new]
    fn new(folder: PathBuf) -> Result<Self> {
        Ok(Self(replay::Capture::open(folder)?))
    }

    #[getter]
    fn kernel(&self) -> &str {
        self.0.kernel()
    }

    /// The document, the summary, and the bytes of each output.
    fn replay(
        &self,
        device: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = in_range)] repeat: u32,
        #[pyo3(from_py_with = in_range)] changes: Changes,
    ) -> Result<(String, String, Vec<Vec<u8>>)> {
        let (py, options) = (device.py(), changes.options(&self.0)?.repeat(repeat));
        let device = device::chosen(py, Some(device))?;
        interruptible(py, None, |call| {
            // SAFETY: the caller asked for this launch, and the docstring says what a wrong kernel can do.
            let replay = unsafe { self.0.replay(&device, &options.cancel_token(call.token())) }?;
            let contents = replay.outputs().iter().map(|output| output.bytes.clone()).collect();
            Ok((json!(replay).to_string(), replay.to_string(), contents))
        })
    }

    fn check(
        &self,
        progress: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = in_range)] changes: Changes,
    ) -> Result<String> {
        interruptible(progress.py(), Some(progress), |call| {
            let options = changes.options(&self.0)?.cancel_token(call.token());
            let report = |done, total| call.report(done, total, "checking");
            Ok(json!(self.0.check_with_progress(&options, report)?).to_string())
        })
    }

    fn export(
        &self,
        py: Python<'_>,
        folder: PathBuf,
        #[pyo3(from_py_with = in_range)] changes: Changes,
    ) -> Result<()> {
        detached(py, || Ok(self.0.export(folder, &changes.options(&self.0)?)?))
    }

    fn tune(
        &self,
        space: Space,
        device: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = in_range)] repeat: u32,
        progress: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = in_range)] changes: Changes,
    ) -> Result<String> {
        let (py, changes) = (device.py(), changes.options(&self.0)?.repeat(repeat));
        let device = device::chosen(py, Some(device))?;
        let mut options = TuneOptions::new().worker(space.worker);
        options = space.params.into_iter().fold(options, |all, (name, values)| all.param(name, values));
        if let Some(block) = space.block {
            options = options.block(block);
        }
        if let Some(grid) = space.grid {
            options = options.grid(grid);
        }
        if let Some(shared) = space.shared {
            options = options.shared(shared);
        }
        options = space.restrict.into_iter().fold(options, TuneOptions::restrict).check(space.check);
        if let Some(seconds) = space.time_limit {
            options = options.time_limit(duration("time_limit", seconds)?);
        }
        if let Some(file) = space.checkpoint {
            options = options.checkpoint(file);
        }
        interruptible(py, Some(progress), |call| {
            let options = options.replay(changes.cancel_token(call.token()));
            let report = |at: &TuneProgress| {
                call.report(
                    at.done as u64,
                    at.total as u64,
                    if at.is_checking { "checking" } else { "tuning" },
                )
            };
            // SAFETY: with a worker, no kernel runs in this process.
            Ok(json!(unsafe { self.0.tune(&device, &options, report) }?).to_string())
        })
    }
}
