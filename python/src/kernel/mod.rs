//! From source to a launch: `Template`, `Module`, `Kernel` and `Graph`.

mod argument;
mod graph;
mod launch;
mod module;
mod source;

pub use argument::moving;
pub use launch::Kernel;
use pyo3::prelude::*;
pub use source::Words;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<source::Source>()?;
    module.add_class::<source::Template>()?;
    module.add_class::<module::Module>()?;
    module.add_class::<Kernel>()?;
    module.add_class::<graph::Graph>()
}
