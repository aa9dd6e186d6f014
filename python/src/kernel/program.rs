//! What `kernsmith.replay.exec` calls.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use kernsmith::Source;
use kernsmith::replay::{BuiltProgram, ExecOptions};
use pyo3::prelude::*;

use super::source::{self, Words};
use crate::error::Result;
use crate::long_call::interruptible;
use crate::number::{duration, in_range};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    check: bool,
    capture_output: bool,
    timeout: Option<f64>,
    threads: u16,
}

/// The document, and the program's two outputs.
#[pyfunction]
pub fn exec(
    files: Vec<PathBuf>,
    args: Vec<OsString>,
    options: Words,
    defines: BTreeMap<String, Bound<'_, PyAny>>,
    include_dirs: Vec<PathBuf>,
    #[pyo3(from_py_with = in_range)] settings: Settings,
    progress: &Bound<'_, PyAny>,
) -> Result<(String, Vec<u8>, Vec<u8>)> {
    let compile = source::options(options, Words::default(), Some(defines), include_dirs, None)?;
    let mut options = ExecOptions::new().compile(compile).args(args).check(settings.check);
    options = options.capture_output(settings.capture_output).threads(settings.threads.into());
    if let Some(seconds) = settings.timeout {
        options = options.timeout(duration("timeout", seconds)?);
    }
    let program = interruptible(progress.py(), Some(progress), |call| {
        let files = files.iter().map(Source::from_file).collect::<kernsmith::Result<Vec<_>>>()?;
        let report = |done: usize, total: usize| {
            call.report_steps(
                done as u64,
                total as u64,
                format!("building: {done} of {total} files compiled"),
                false,
            )
        };
        Ok(BuiltProgram::build(&files, &options.clone().cancel_token(call.token()), report)?)
    })?;
    interruptible(progress.py(), None, |call| {
        let execution = program.run(&options.cancel_token(call.token()))?;
        Ok((serde_json::json!(execution).to_string(), execution.stdout, execution.stderr))
    })
}
