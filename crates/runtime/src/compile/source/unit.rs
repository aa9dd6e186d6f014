//! A source with every header that it includes: all that a compiler needs, and all that the cache key covers.
//!
//! Includes are resolved here and rewritten to name an in-memory copy, so the compiler sees exactly the bytes
//! that were hashed, even if a file is edited meanwhile.

use std::path::{Component, Path, PathBuf};

use super::include::{Place, Resolver, has_computed_include};
use super::scan::{self, Declarations};
use super::{CompileOptions, Source, normalize, read};
use crate::compile::artifact::Refusal;
use crate::compile::diagnostic::{CompileError, Diagnostic, Location, parse_log};
use crate::{Error, Result};

/// One file of a [`Unit`].
#[derive(Clone, Debug)]
pub(crate) struct File {
    /// The relative path by which other files of the unit include this one.
    pub key: String,
    /// What messages call it.
    pub name: String,
    /// The user's text, line for line, with resolved includes rewritten to keys.
    pub text: String,
}

impl File {
    fn new(key: String, name: &str, text: String) -> Self {
        // Compilers differ in how they read escapes in a `#line` directive and print them in messages.
        let name = name.replace(|it: char| it == '"' || it == '\\' || it.is_control(), "_");
        Self { key, name, text }
    }

    /// The line to put before `text`, so that the compiler reports the user's name and line numbers.
    pub fn line_directive(&self) -> String {
        format!("#line 1 \"{}\"\n", self.name)
    }
}

/// One request to a compiler.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub source: Source,
    pub main: File,
    pub headers: Vec<File>,
    pub defines: Vec<(String, String)>,
    pub options: Vec<String>,
    pub exports: Vec<String>,
    /// For the includes that were not resolved here.
    pub include_dirs: Vec<PathBuf>,
    /// False when the compiler may read a user's file that is not in `headers`, as for `#include MACRO`.
    pub cacheable: bool,
    /// Whether the CPU may optimise less, because the code is only being tested.
    pub is_for_testing: bool,
}

impl Unit {
    /// Reads every header that `source` might include, whatever `#if` says.
    pub fn new(source: Source, options: &CompileOptions) -> Result<Self> {
        let options = options.sorted();
        validate(&source, &options)?;
        let mut resolver = Resolver::new(&options.headers, &options.include_dirs);
        let text = resolver.rewrite(&source.text, source.folder.clone().map(Place::Disk));
        let main = File::new("kernsmith_main".into(), &source.name, text);
        let mut headers = Vec::new();
        let mut include_dirs = options.include_dirs.clone();
        if resolver.computed || options.headers.values().any(|text| has_computed_include(text)) {
            for name in options.headers.keys() {
                let key = resolver.key(Place::Memory(name.into()));
                headers.push(File::new(name.clone(), "<forward>", format!("#include \"{key}\"\n")));
            }
        }
        while let Some((key, place)) = resolver.pending.pop() {
            let (path, text) = match &place {
                Place::Memory(name) => (name, options.headers[&*name.to_string_lossy()].clone()),
                Place::Disk(path) => (path, read(path)?),
            };
            let text = resolver.rewrite(&normalize(text), place.parent());
            headers.push(File::new(key, &path.to_string_lossy(), text));
        }
        if resolver.computed {
            include_dirs.extend(source.folder.iter().map(|folder| Path::new(".").join(folder)));
        }
        let reads_files = |option: &String| {
            ["-include", "--pre-include", "-isystem", "-iquote", "@"].iter().any(|it| option.starts_with(it))
        };
        let cacheable = !resolver.computed && !options.options.iter().any(reads_files);
        let CompileOptions { options, defines, exports, .. } = options;
        Ok(Self {
            source,
            main,
            headers,
            defines,
            options,
            exports,
            include_dirs,
            cacheable,
            is_for_testing: false,
        })
    }

    /// The main file, then the headers.
    pub fn files(&self) -> impl Iterator<Item = &File> {
        std::iter::once(&self.main).chain(&self.headers)
    }

    /// Whether an option makes device code of the functions and variables that have no mark.
    pub fn has_default_device(&self) -> bool {
        let mut names = self.options.iter().map(|option| option.trim_start_matches('-'));
        names.any(|name| matches!(name, "default-device" | "device-as-default-execution-space"))
    }

    /// The kernels and globals that a scan of every file finds.
    pub fn declarations(&self) -> Declarations {
        let mut all = Declarations::default();
        for found in self.files().map(|file| scan::declarations(&file.text)) {
            all.kernels.extend(found.kernels);
            all.globals.extend(found.globals);
        }
        all
    }

    /// Where parameter `index` of `kernel` is declared.
    pub fn parameter_location(&self, kernel: &str, index: usize) -> Option<Location> {
        self.files().find_map(|file| {
            Some(Location::at(&file.name, &file.text, scan::parameter_offset(&file.text, kernel, index)?))
        })
    }

    /// The errors and warnings of a compiler's log, with the lines that they are about.
    pub fn diagnostics(&self, log: &str) -> Vec<Diagnostic> {
        let file = |name: &str| self.files().find(|file| file.name == name);
        let mut diagnostics = parse_log(log, |name| file(name).is_some());
        for place in diagnostics.iter_mut().filter_map(|it| it.location.as_mut()) {
            let line = file(&place.file).and_then(|file| file.text.lines().nth(place.line.checked_sub(1)?));
            place.text = line.map(str::to_owned);
        }
        self.trace_to_template(&mut diagnostics);
        diagnostics
    }

    /// The error for a failed compile.
    pub fn compile_error(&self, log: &str) -> Error {
        let (mut diagnostics, mut has_error) = (self.diagnostics(log), false);
        // Once the source has an error, the code that we add to it fails too, which says nothing new.
        diagnostics.retain(|it| {
            let is_ours =
                |place: &Location| ["<entry points>", "__nv_name_map"].contains(&place.file.as_str());
            let is_echo = has_error && it.location.as_ref().is_some_and(is_ours);
            has_error |= it.severity == crate::Severity::Error;
            !is_echo
        });
        self.error(diagnostics, log.to_owned())
    }

    /// The error for using a kernel that is refused.
    pub fn refusal_error(&self, refusal: &Refusal) -> Error {
        let Refusal { reason, file, line, column } = refusal;
        self.compile_error(&format!("{file}:{line}:{column}: error: {reason}"))
    }

    fn error(&self, diagnostics: Vec<Diagnostic>, log: String) -> Error {
        Error::Compile(Box::new(CompileError { name: self.main.name.clone(), diagnostics, log }))
    }

    fn trace_to_template(&self, diagnostics: &mut [Diagnostic]) {
        let Some(rendering) = &self.source.rendering else { return };
        for diagnostic in diagnostics {
            let place = diagnostic.location.as_ref().filter(|place| place.file == self.main.name);
            diagnostic.template = place.and_then(|place| rendering.origin(&self.source.text, place.line));
        }
    }
}

fn validate(source: &Source, options: &CompileOptions) -> Result<()> {
    let invalid = |what, value: &str, reason: &str| {
        Err(Error::InvalidOption { what, value: value.to_owned(), reason: reason.to_owned() })
    };
    if source.text.contains('\0') {
        return invalid("source", &source.name, "it holds a NUL byte; save it as UTF-8 text");
    }
    for (name, value) in &options.defines {
        if !name.starts_with(|it: char| it.is_alphabetic() || it == '_') || name.contains(['=', '\n']) {
            return invalid("macro name", name, "it must be a C identifier");
        }
        if value.contains('\n') {
            return invalid("define", name, "its value must be one line");
        }
    }
    let plain = |name: &&String| {
        !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
    };
    if let Some(name) = options.headers.keys().find(|name| !plain(name)) {
        return invalid("header name", name, "it must be a relative path without `.` or `..`");
    }
    match options.exports.iter().find(|it| it.trim().is_empty() || it.contains([';', '\n'])) {
        Some(export) => invalid("export", export, "it must be a C++ name such as `scale<double>`"),
        None => Ok(()),
    }
}
