//! From source to a launch: `Template`, `Module`, `Kernel` and `Graph`.

mod argument;
mod cubin;
mod direct;
mod graph;
mod launch;
mod module;
mod program;
mod source;

pub use argument::moving;
pub use launch::Kernel;
use pyo3::prelude::*;
pub use source::Words;

/// What `__getnewargs_ex__` gives: a constructor's positional arguments, and the named variables as its keywords.
macro_rules! recipe {
    ($py:expr, $positional:expr $(, $keyword:ident)*) => {{
        let keywords = pyo3::types::PyDict::new($py);
        $(keywords.set_item(stringify!($keyword), &$keyword)?;)*
        ($positional, keywords).into_pyobject($py)?.unbind()
    }};
}
pub(crate) use recipe;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<source::Source>()?;
    module.add_class::<source::Template>()?;
    module.add_class::<module::Module>()?;
    module.add_class::<cubin::Cubin>()?;
    module.add_function(wrap_pyfunction!(cubin::compile_for, module)?)?;
    module.add_function(wrap_pyfunction!(program::exec, module)?)?;
    module.add_class::<Kernel>()?;
    module.add_class::<graph::Graph>()
}
