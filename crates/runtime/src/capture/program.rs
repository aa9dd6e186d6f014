//! A capture's source: how a unit is stored, and how it is compiled again.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use super::manifest::{Header, SourceFiles, StoredFile};
use crate::backend::cpu::Standalone;
use crate::compile::Compiled;
use crate::compile::device_code::DeviceCode;
use crate::compile::inputs::Inputs;
use crate::compile::source::include::{KEY_PREFIX, has_computed_include, includes, redirect};
use crate::compile::source::lexer::{Kind, tokenize};
use crate::compile::source::{File, Unit, scan};
use crate::{CompileOptions, Result, Source};

/// The file that `option` has the compiler read first.
fn pre_include(option: &str) -> Option<&str> {
    let (name, value) = option.trim_start_matches('-').split_once(['=', ' '])?;
    matches!(name, "include" | "pre-include").then_some(value)
}

/// Whether `option` could make a compiler read a file or a folder.
pub fn names_a_file(option: &str) -> bool {
    let starts = ["I", "include", "pre-include", "isystem", "iquote", "options-file", "optf"];
    option.contains(['/', '\\', '@', '\n', '"'])
        || starts.iter().any(|it| option.trim_start_matches(['-', ' ']).starts_with(it))
}

/// Stores each file of a compile through `write`, with includes that name the stored copies.
pub(super) fn store(
    compiled: &Compiled,
    mut write: impl FnMut(String, &str) -> Result<StoredFile>,
) -> Result<SourceFiles> {
    let unit = &compiled.unit;
    let unresolved = unresolved_headers(unit, &compiled.artifact.inputs)?;
    let mut headers: Vec<(&Unit, &File, String)> = Vec::new();
    for owner in [unit, &unresolved] {
        for file in owner.headers.iter().filter(|file| file.key.starts_with(KEY_PREFIX)) {
            if !headers.iter().any(|(_, known, _)| known.name == file.name) {
                // The number keeps two `util.h` apart, and a user's `math.h` from hiding the system's.
                headers.push((owner, file, format!("{}-{}", headers.len() + 1, plain_name(&file.name))));
            }
        }
    }
    let stored_name = |owner: &Unit, key: &str| {
        let file = owner.headers.iter().find(|file| file.key == key && key.starts_with(KEY_PREFIX))?;
        headers.iter().find(|(_, known, _)| known.name == file.name).map(|(.., name)| name.clone())
    };

    let mut spellings = BTreeMap::new();
    for owner in [unit, &unresolved] {
        let written = includes(owner.source.text()).into_iter().zip(includes(&owner.main.text));
        let forwarded = owner.headers.iter().filter(|file| !file.key.starts_with(KEY_PREFIX));
        let forwarded = forwarded.filter_map(|file| Some((file.key.clone(), includes(&file.text).pop()?)));
        for (spelling, key) in written.chain(forwarded).filter(|(it, _)| !it.starts_with(KEY_PREFIX)) {
            if let Some(name) = stored_name(owner, &key) {
                spellings.entry(spelling).or_insert(name);
            }
        }
    }
    let found_by_compiler =
        |name: &str| spellings.get(name).filter(|_| compiled.artifact.inputs.names.contains(name));
    let text_of = |owner: &Unit, file: &File| {
        redirect(&file.text, |key, _| stored_name(owner, key).or_else(|| found_by_compiler(key).cloned()))
    };
    let first = unit.options.iter().filter_map(|option| pre_include(option));
    let first: String = first
        .map(|path| format!("#include \"{}\"\n", spellings.get(&as_found(path)).map_or(path, String::as_str)))
        .collect();
    let main = first + &text_of(unit, &unit.main);
    let header = |(owner, file, name): &(&Unit, &File, String)| {
        let included_as = spellings.iter().filter(|(_, it)| *it == name).map(|(it, _)| it.clone()).collect();
        Ok(Header { file: write(format!("source/{name}"), &text_of(owner, file))?, included_as })
    };
    Ok(SourceFiles {
        headers: headers.iter().map(header).collect::<Result<_>>()?,
        file: write(
            format!(
                "source/{}",
                plain_name(&unit.main.name).trim_start_matches(|it: char| it.is_ascii_digit() || it == '-')
            ),
            &main,
        )?,
        name: unit.main.name.clone(),
        defines: unit.defines.clone(),
        options: unit.options.iter().filter(|option| !names_a_file(option)).cloned().collect(),
        exports: unit.exports.clone(),
    })
}

/// The headers that only the preprocessor would have found: pre-included ones, any that a macro may name, and those
/// in the compiler's own folders.
fn unresolved_headers(unit: &Unit, inputs: &Inputs) -> Result<Unit> {
    let mut names: Vec<_> =
        unit.options.iter().filter_map(|option| pre_include(option)).map(as_found).collect();
    names.extend(inputs.names.iter().cloned());
    if unit.files().any(|file| has_computed_include(&file.text)) {
        let directives =
            unit.files().flat_map(|file| file.text.lines()).filter(|it| it.trim_start().starts_with('#'));
        for line in directives.chain(unit.defines.iter().map(|(_, value)| value.as_str())) {
            let words = line.split(|it: char| it.is_whitespace() || "\"<>(),".contains(it));
            names.extend(words.filter(|word| word.contains('.')).map(String::from));
        }
    }
    let text: String = names.iter().map(|name| format!("#include \"{name}\"\n")).collect();
    let options = unit
        .include_dirs
        .iter()
        .chain(&inputs.folders)
        .fold(CompileOptions::new(), CompileOptions::include_dir);
    Unit::new(unit.source.with_text(text), &options)
}

/// A pre-included file is looked for in the working folder first.
fn as_found(path: &str) -> String {
    std::path::absolute(path)
        .ok()
        .filter(|it| it.is_file())
        .map_or(path.into(), |it| it.display().to_string())
}

/// The last part of `name`, in characters that need no quoting anywhere, and with an extension.
fn plain_name(name: &str) -> String {
    let last = Path::new(name).file_name().unwrap_or_default().to_string_lossy();
    let plain = |it: char| if it.is_ascii_alphanumeric() || "._-".contains(it) { it } else { '_' };
    let name: String = last.chars().map(plain).take(100).collect();
    if Path::new(&name).extension().is_some() { name } else { format!("{name}_.cu") }
}

/// A source with all its headers in memory, each under the name by which the others include it.
#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub text: String,
    pub headers: BTreeMap<String, String>,
    pub defines: Vec<(String, String)>,
    pub options: Vec<String>,
    pub exports: Vec<String>,
}

impl Program {
    /// What a capture holds, through `read`. With `edited`, that source, whose headers are those beside it or else the capture's.
    pub fn load<E: From<crate::Error>>(
        stored: &SourceFiles,
        edited: Option<&Source>,
        read: impl Fn(&StoredFile) -> Result<String, E>,
    ) -> Result<Self, E> {
        let last = |file: &StoredFile| file.path.rsplit('/').next().unwrap_or_default().to_owned();
        let mut program = Self {
            name: last(&stored.file),
            text: read(&stored.file)?,
            headers: stored
                .headers
                .iter()
                .map(|it| Ok((last(&it.file), read(&it.file)?)))
                .collect::<Result<_, E>>()?,
            defines: stored.defines.clone(),
            options: stored.options.clone(),
            exports: stored.exports.clone(),
        };
        let spellings = stored
            .headers
            .iter()
            .flat_map(|header| header.included_as.iter().map(|it| (it.as_str(), last(&header.file))));
        let spellings: BTreeMap<_, _> = spellings.collect();
        if let Some(source) = edited {
            let unit = Unit::new(source.clone(), &CompileOptions::new())?;
            let name_of = |key: &str| {
                let index = unit.headers.iter().position(|file| file.key == key)?;
                Some(format!("edited-{index}-{}", plain_name(&unit.headers[index].name)))
            };
            let text_of = |file: &File| {
                redirect(&file.text, |name, _| name_of(name).or_else(|| spellings.get(name).cloned()))
            };
            program
                .headers
                .extend(unit.headers.iter().filter_map(|file| Some((name_of(&file.key)?, text_of(file)))));
            (program.name, program.text) = (plain_name(source.name()), text_of(&unit.main));
        }
        if program.texts().any(has_computed_include) {
            let is_plain =
                |name: &str| Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
            for (spelling, name) in spellings.into_iter().filter(|(it, _)| !it.is_empty() && is_plain(it)) {
                program.headers.entry(spelling.into()).or_insert(format!("#include \"{name}\"\n"));
            }
        }
        Ok(program)
    }

    /// The text of every file.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.text).chain(self.headers.values()).map(String::as_str)
    }

    /// Whether `word` occurs in the code.
    pub fn mentions(&self, word: &str) -> bool {
        let others = self.defines.iter().map(|(_, value)| value).chain(&self.exports).map(String::as_str);
        self.texts()
            .chain(others)
            .any(|text| tokenize(text).iter().any(|it| it.kind == Kind::Word && it.text == word))
    }

    /// Defines a macro, and blanks the source's own definitions of it, which would otherwise win.
    pub fn define(&mut self, name: &str, value: &str) {
        self.defines.retain(|(earlier, _)| earlier != name);
        self.defines.push((name.into(), value.into()));
        for text in std::iter::once(&mut self.text).chain(self.headers.values_mut()) {
            for span in scan::macro_definitions(text, name).into_iter().rev() {
                let blank = "\n".repeat(text[span.clone()].matches('\n').count());
                text.replace_range(span, &blank);
            }
        }
    }

    /// The program without its host code, for a build that has a `main` of its own.
    pub fn without_host_code(&self) -> Result<Self> {
        let (source, options) = self.request();
        let Some(DeviceCode { unit, preamble }) = Standalone::device_code(&Unit::new(source, &options)?)
        else {
            return Ok(self.clone());
        };
        let headers = || unit.headers.iter().filter(|file| file.key.starts_with(KEY_PREFIX));
        let text_of = |file: &File| {
            redirect(&file.text, |key, _| Some(headers().find(|it| it.key == key)?.name.clone()))
        };
        let mut program = Self { text: text_of(&unit.main), ..self.clone() };
        program.headers.extend(headers().map(|file| (file.name.clone(), text_of(file))));
        if !preamble.is_empty() {
            let (definitions, includes) =
                preamble.split_at(preamble.find("#include").unwrap_or(preamble.len()));
            program.text =
                format!("#ifndef __NVCC__\n{definitions}#endif\n{includes}#line 1\n{}", program.text);
        }
        Ok(program)
    }

    /// What to give a compiler.
    pub fn request(&self) -> (Source, CompileOptions) {
        let options = self.options.iter().fold(CompileOptions::new(), CompileOptions::option);
        let options = self.defines.iter().fold(options, |all, (name, value)| all.define(name, value));
        let options = self.headers.iter().fold(options, |all, (name, text)| all.header(name, text));
        (Source::new(&self.name, &self.text), self.exports.iter().fold(options, CompileOptions::export))
    }
}
