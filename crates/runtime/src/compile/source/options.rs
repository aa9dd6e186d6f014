//! What a user can ask of a compile.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// Options, defines, include folders, in-memory headers and exports.
///
/// ```
/// # use kernsmith_runtime::CompileOptions;
/// let options = CompileOptions::new()
///     .define("TILE", 16)
///     .header("scale.cuh", "#define SCALE 2")
///     .export("scale<double>")
///     .option("--use_fast_math");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CompileOptions {
    pub(super) options: Vec<String>,
    pub(super) defines: Vec<(String, String)>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) exports: Vec<String>,
}

impl CompileOptions {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one compiler argument: NVRTC's spelling for CUDA source, the host compiler's for host code.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Defines a macro, like `-DNAME=VALUE`. A later value replaces an earlier one.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        let name = name.into();
        self.defines.retain(|(earlier, _)| *earlier != name);
        self.defines.push((name, value.to_string()));
        self
    }

    /// Adds a folder to search for headers, like `-I`.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(folder.into());
        self
    }

    /// Supplies the header `name` from memory. It is found before any file of that name.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.headers.insert(name.into(), text.into());
        self
    }

    /// Instantiates a kernel template, such as `scale<double>`, and makes it available under that name.
    pub fn export(mut self, expression: impl Into<String>) -> Self {
        let expression = expression.into();
        if !self.exports.contains(&expression) {
            self.exports.push(expression);
        }
        self
    }

    /// Moves `-I` and `-D` from the raw options to their own lists, so that the cache sees those headers.
    pub(super) fn sorted(&self) -> Self {
        let mut sorted = Self { options: Vec::new(), ..self.clone() };
        let mut options = self.options.iter();
        while let Some(option) = options.next() {
            let mut value = |short: &str, long: &str| match option.strip_prefix(short) {
                Some("") => options.next().map(String::as_str),
                joined => joined.map(str::trim_start).or_else(|| option.strip_prefix(long)),
            };
            if let Some(folder) = value("-I", "--include-path=") {
                sorted = sorted.include_dir(folder);
            } else if let Some(define) = value("-D", "--define-macro=") {
                let (name, value) = define.split_once('=').unwrap_or((define, "1"));
                sorted = sorted.define(name, value);
            } else {
                sorted = sorted.option(option);
            }
        }
        sorted
    }
}
