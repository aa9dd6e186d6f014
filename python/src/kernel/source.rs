//! `Template` and `Source`, and the arguments that name a source or its options.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use kernsmith::{CompileOptions, Scalar};
use minijinja::value::{Enumerator, Object, Value};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyString};

use crate::error::{Failure, Result};
use crate::exchange::describe;
use crate::long_call::detached;
use crate::number::{self, helpers};

/// Reads a `source` argument: text, bytes, a path or a `Source`.
pub fn read(source: &Bound<'_, PyAny>, name: Option<&str>, default_name: &str) -> Result<kernsmith::Source> {
    if let Ok(text) = source.cast::<PyString>() {
        let text = text.to_str()?;
        if !text.contains('\n') && [".cu", ".cuh", ".j2"].iter().any(|suffix| text.ends_with(suffix)) {
            return Err(Failure::argument(format_args!(
                "a string is the source itself\n  = help: for a file, pass `pathlib.Path({text:?})`"
            )));
        }
        return Ok(kernsmith::Source::new(name.unwrap_or(default_name), text));
    }
    if let Ok(bytes) = source.cast::<PyBytes>() {
        return Ok(kernsmith::Source::from_bytes(name.unwrap_or(default_name), bytes.as_bytes())?);
    }
    if name.is_some() {
        return Err(Failure::argument("`name` is for text; a file or a rendered source has its own"));
    }
    if let Ok(source) = source.cast::<Source>() {
        return Ok(source.get().0.clone());
    }
    let path = source.extract::<PathBuf>().map_err(|_| {
        Failure::argument(format_args!(
            "a source is text, bytes or a `pathlib.Path`, not {}",
            describe(source)
        ))
    })?;
    Ok(kernsmith::Source::from_file(path)?)
}

/// Gathers the arguments that `Module` and `compile_for` share.
pub fn options(
    options: Words,
    exports: Words,
    defines: Option<BTreeMap<String, Bound<'_, PyAny>>>,
    include_dirs: Vec<PathBuf>,
    headers: Option<BTreeMap<String, String>>,
) -> Result<CompileOptions> {
    let mut options = exports.0.into_iter().fold(options.into_options(), CompileOptions::export);
    options = include_dirs.into_iter().fold(options, CompileOptions::include_dir);
    for (name, value) in defines.unwrap_or_default() {
        // As a number, True suits both C++ and `#if`.
        options = match value.extract::<bool>() {
            Ok(truth) => options.define(name, u8::from(truth)),
            Err(_) => options.define(name, value.str()?),
        };
    }
    for (name, text) in headers.unwrap_or_default() {
        options = options.header(name, text);
    }
    Ok(options)
}

/// A sequence of strings, or one alone.
#[derive(Default, IntoPyObjectRef)]
pub struct Words(pub Vec<String>);

impl FromPyObject<'_, '_> for Words {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let alone = object.is_instance_of::<PyString>();
        if alone { object.extract().map(|word| vec![word]) } else { object.extract() }.map(Self)
    }
}

impl Words {
    pub fn into_options(self) -> CompileOptions {
        self.0.into_iter().fold(CompileOptions::new(), CompileOptions::option)
    }
}

/// What a `Template` wrote. `str` gives its text, and compile errors in it quote the template's line too.
#[pyclass(frozen, module = "kernsmith")]
pub struct Source(kernsmith::Source);

#[pymethods]
impl Source {
    fn __str__(&self) -> &str {
        self.0.text()
    }

    fn __repr__(&self) -> String {
        format!("<kernsmith.Source {}>", self.0.name())
    }
}

/// A Jinja template of CUDA C++, from text or a `pathlib.Path`.
///
/// An undefined variable is an error, nothing is escaped, and a line that holds only a `{% %}` tag leaves no blank
/// line. `name` is what messages call a template that is given as text.
#[pyclass(frozen, module = "kernsmith")]
pub struct Template(kernsmith::Template);

#[pymethods]
impl Template {
    #[new]
    #[pyo3(signature = (source, *, name = None))]
    fn new(source: &Bound<'_, PyAny>, name: Option<&str>) -> Result<Self> {
        let text = read(source, name, "kernel.cu.j2")?;
        detached(source.py(), || Ok(Self(kernsmith::Template::new(text.name(), text.text())?)))
    }

    /// Fill the template, for `Module`. Values are numbers, strings, None, arrays, and lists and dicts of those.
    #[pyo3(signature = (**values))]
    fn render(&self, py: Python<'_>, values: Option<Bound<'_, PyDict>>) -> Result<Source> {
        let context = variable(&values.unwrap_or_else(|| PyDict::new(py)), 0)?;
        detached(py, || Ok(Source(self.0.render(&context)?)))
    }
}

/// A dict in its own order, where the template engine's maps would sort it.
#[derive(Debug)]
struct Dict {
    keys: Vec<Value>,
    values: BTreeMap<Value, Value>,
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.values.get(key).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys.clone())
    }
}

fn variable(object: &Bound<'_, PyAny>, depth: usize) -> Result<Value> {
    const MAX_DEPTH: usize = 64;
    if depth > MAX_DEPTH {
        return Err(Failure::input(format_args!("a template's values nest more than {MAX_DEPTH} deep")));
    }
    let each =
        |list: &Bound<'_, PyList>| list.iter().map(|it| variable(&it, depth + 1)).collect::<Result<Vec<_>>>();
    if let Ok(list) = object.cast::<PyList>() {
        return each(list).map(Value::from);
    }
    if let Ok(dict) = object.cast::<PyDict>() {
        let keys = each(&dict.keys())?;
        let values = keys.iter().cloned().zip(each(&dict.values())?).collect();
        return Ok(Value::from_object(Dict { keys, values }));
    }
    Ok(match number::builtin(object)? {
        _ if object.is_none() => ().into(),
        _ if object.is_instance_of::<PyBool>() => object.is_truthy()?.into(),
        _ if object.is_instance_of::<PyString>() => object.extract::<&str>()?.into(),
        Some(Scalar::Integer(value)) => i64::try_from(value).map_or(value.into(), Value::from),
        Some(Scalar::Real(value)) => value.into(),
        _ => variable(&helpers(object.py())?.call_method1("template_value", (object,))?, depth + 1)?,
    })
}
