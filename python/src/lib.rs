//! The extension module `kernsmith._core`, which the Python package beside it wraps.

mod array;
mod ascend;
mod attractors;
mod command;
mod device;
mod error;
mod exchange;
mod file;
mod generate;
mod integrate;
mod kernel;
mod long_call;
mod number;
mod replay;
mod sparse;
mod stream;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let packages = module.py().import("sys")?.getattr("path")?.try_iter()?;
    kernsmith::internal::python::set_python_packages(
        packages.filter_map(|it| it.ok()?.extract().ok()).collect(),
    );
    array::register(module)?;
    ascend::register(module)?;
    attractors::register(module)?;
    command::register(module)?;
    device::register(module)?;
    file::register(module)?;
    replay::register(module)?;
    sparse::register(module)?;
    generate::register(module)?;
    integrate::register(module)?;
    kernel::register(module)?;
    stream::register(module)?;
    Ok(())
}
