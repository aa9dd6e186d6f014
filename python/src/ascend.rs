//! What `kernsmith.ascend` calls: tiling layouts and replay sources.

use std::path::PathBuf;

use kernsmith::ascend::{self, Error, Operator, Project, ReplayOptions, Struct, TilingOptions, Value};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{Failure, Result};
use crate::long_call::detached;
use crate::number::in_range;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tiling>()?;
    module.add_function(wrap_pyfunction!(replay_sources, module)?)?;
    module.add_function(wrap_pyfunction!(replay_codegen, module)?)
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(cause) => cause.into(),
            Error::Write { ref cause, .. } => Self::file(cause, &error),
            Error::Line { unsized_struct: Some(ref name), .. } => Self::input(format_args!(
                "{error}\n  = help: pass `include_dirs` for the header that declares it, or `struct_sizes={{\"{name}\": BYTES}}`"
            )),
            Error::Line { undeclared: true, .. } => Self::input(format_args!(
                "{error}\n  = help: pass `include_dirs` for the header that declares it, or `defines` for a macro"
            )),
            _ => Self::input(error),
        }
    }
}

/// As `kernsmith.ascend._spelled` gives them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct HeaderOptions {
    layout: Option<String>,
    struct_sizes: Vec<(String, usize)>,
    include_dirs: Vec<PathBuf>,
    defines: Vec<(String, String)>,
}

impl HeaderOptions {
    fn options(self) -> Result<TilingOptions> {
        let layout = self.layout.map(|name| name.parse()).transpose()?;
        let mut options = TilingOptions::new();
        if let Some(layout) = layout {
            options = options.layout(layout);
        }
        options = self.include_dirs.into_iter().fold(options, TilingOptions::include_dir);
        options =
            self.struct_sizes.into_iter().fold(options, |all, (name, size)| all.struct_size(name, size));
        Ok(self.defines.into_iter().fold(options, |all, (name, value)| all.define(name, value)))
    }
}

/// The chip, the core type, and how to read headers.
#[derive(FromPyObject)]
struct Target(String, Option<String>, HeaderOptions);

impl Target {
    fn options(self) -> Result<ReplayOptions> {
        let options = ReplayOptions::new(self.0).tiling(self.2.options()?);
        match self.1 {
            Some(name) => Ok(options.core_type(name.parse()?)),
            None => Ok(options),
        }
    }
}

#[pyclass(frozen, module = "kernsmith._core")]
struct Tiling(ascend::Tiling);

#[pymethods]
impl Tiling {
    #[new]
    fn new(
        py: Python<'_>,
        header: PathBuf,
        is_text: bool,
        #[pyo3(from_py_with = in_range)] options: HeaderOptions,
    ) -> Result<Self> {
        let options = options.options()?;
        detached(py, || match is_text {
            true => Ok(Self(options.parse("<header>", &header.to_string_lossy())?)),
            false => Ok(Self(options.read(header)?)),
        })
    }

    fn refused(&self) -> Vec<String> {
        self.0.refused().map(|error| error.to_string()).collect()
    }

    fn json(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    fn encode(&self, values: &str, name: Option<&str>) -> Result<Vec<u8>> {
        let values: serde_json::Value = serde_json::from_str(values).map_err(Failure::input)?;
        Ok(self.chosen(name)?.encode(values)?)
    }

    fn decode<'py>(&self, py: Python<'py>, data: &[u8], name: Option<&str>) -> Result<Bound<'py, PyAny>> {
        Ok(to_python(py, &self.chosen(name)?.decode(data)?)?)
    }

    fn kernel_header(&self, name: Option<&str>) -> Result<String> {
        Ok(self.0.kernel_header(name)?)
    }
}

impl Tiling {
    fn chosen(&self, name: Option<&str>) -> ascend::Result<&Struct> {
        name.map_or_else(|| self.0.default_struct(), |name| self.0.get(name))
    }
}

fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Double(number) => number.into_bound_py_any(py),
        Value::List(elements) => {
            elements.iter().map(|it| to_python(py, it)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Struct(fields) => {
            let named = PyDict::new(py);
            fields.iter().try_for_each(|(name, field)| named.set_item(name, to_python(py, field)?))?;
            Ok(named.into_any())
        }
        other => Err(Failure::other(format_args!("{other:?} has no form in Python")).into()),
    }
}

/// Each file's name and text.
type Files = Vec<(String, String)>;

/// The files, and the warnings.
#[pyfunction]
fn replay_sources(
    py: Python<'_>,
    #[pyo3(from_py_with = in_range)] operator: (String, PathBuf, PathBuf, String, String, usize),
    mode: &str,
    #[pyo3(from_py_with = in_range)] target: Target,
    out_dir: Option<PathBuf>,
) -> Result<(Files, Vec<String>)> {
    let (op_type, source, header, stem, entry, arguments) = operator;
    detached(py, || {
        let operator = Operator::new(op_type, source, header, stem, entry, arguments);
        let sources = operator.generate(mode.parse()?, &target.options()?)?;
        out_dir.map(|folder| sources.write(folder)).transpose()?;
        let warnings = sources.warnings_with_advice("`layout`");
        Ok((sources.files, warnings))
    })
}

/// The paths that were written, and the warnings.
#[pyfunction]
fn replay_codegen(
    py: Python<'_>,
    ini: PathBuf,
    impl_dir: PathBuf,
    chosen: (Vec<String>, Vec<String>),
    #[pyo3(from_py_with = in_range)] target: Target,
    out_dir: PathBuf,
) -> Result<(Vec<PathBuf>, Vec<String>)> {
    detached(py, || {
        let [batch, iterate] =
            [&chosen.0, &chosen.1].map(|types| Vec::from_iter(types.iter().map(String::as_str)));
        let sources = Project::read(&ini, impl_dir)?.generate(&batch, &iterate, &target.options()?)?;
        let unknown =
            sources.unknown.iter().map(|name| format!("`{}` has no operator `{name}`", ini.display()));
        let warnings =
            sources.operators.iter().flat_map(|operator| operator.warnings_with_advice("`layout`"));
        Ok((sources.write(out_dir)?, unknown.chain(warnings).collect()))
    })
}
