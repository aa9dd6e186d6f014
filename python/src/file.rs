//! Saving a file for the package's Python code, as the libraries do.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::error::{Failure, Result};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_whole, module)?)
}

#[pyfunction]
fn write_whole(py: Python<'_>, file: PathBuf, content: &[u8]) -> Result<()> {
    py.detach(|| kernsmith_support::file::write_whole(&file, |out| out.write_all(content)))
        .map_err(|cause| Failure::file(&cause, format_args!("cannot write {}: {cause}", file.display())))
}
