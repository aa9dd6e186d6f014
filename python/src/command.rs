//! The `kernsmith` command, for `kernsmith.__main__`.

use std::ffi::OsString;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(run_command, module)?)
}

#[pyfunction]
fn run_command(relaunch: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    // SAFETY: `__main__` calls this once and exits. Any other threads are BLAS's, which sleep.
    unsafe { kernsmith_cli::main(&relaunch, arguments) }
}
