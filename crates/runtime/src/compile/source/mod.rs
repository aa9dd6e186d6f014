//! Source text on its way to a compiler.

pub(crate) mod include;
pub(crate) mod lexer;
mod options;
pub(crate) mod outline;
pub(crate) mod scan;
mod template;
mod unit;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use options::CompileOptions;
pub use template::Template;
pub(crate) use unit::{File, Unit};

use crate::{Error, Location, Result};

/// The largest file that is taken for source text.
const FILE_BYTES: u64 = 64 << 20;

/// C++ text with the name that messages call it. A plain string converts to one named `kernel.cu`.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
    /// Where `#include "..."` looks first.
    folder: Option<PathBuf>,
    rendering: Option<Arc<template::Rendering>>,
}

impl Source {
    /// `text`, called `name` in messages and in saved sources.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: normalize(text.into()), folder: None, rendering: None }
    }

    /// Reads a file of UTF-8, or of UTF-16 with a byte-order mark. Its quoted includes are looked for beside it first.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().map(Path::to_owned);
        Ok(Self { folder, ..Self::new(path.to_string_lossy(), read(path)?) })
    }

    /// The content of a file, read as [`from_file`](Self::from_file) reads it, and called `name` in messages.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Result<Self> {
        let name = name.into();
        match decode(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(cause) => {
                Err(Error::InvalidOption { what: "source", value: name, reason: cause.to_string() })
            }
        }
    }

    /// Other text under the same name, whose includes are looked for in the same place.
    pub(crate) fn with_text(&self, text: String) -> Self {
        Self { folder: self.folder.clone(), ..Self::new(&self.name, text) }
    }

    /// The name used in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Source {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        Self::new("kernel.cu", text)
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

fn read(path: &Path) -> Result<String> {
    std::fs::File::open(path).and_then(decode).map_err(Error::io("read", path))
}

/// Comments are often in some other encoding, which compilers ignore. Anywhere else it would change the meaning.
fn decode(reader: impl std::io::Read) -> std::io::Result<String> {
    let bytes = kernsmith_support::foreign::read_text(reader, FILE_BYTES + 1)?;
    if bytes.len() as u64 > FILE_BYTES {
        let reason = format!("it is larger than {} MiB, which is the limit for a source", FILE_BYTES >> 20);
        return Err(std::io::Error::other(reason));
    }
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    let text = normalize(text.into_owned());
    let tokens = if is_damaged { lexer::tokenize(&text) } else { Vec::new() };
    match tokens.iter().find(|token| token.text.contains(char::REPLACEMENT_CHARACTER)) {
        Some(token) => {
            let line = Location::at("", &text, token.offset).line;
            Err(std::io::Error::other(format!("line {line} is not UTF-8")))
        }
        None => Ok(text),
    }
}

/// Drops a byte-order mark, which compilers accept only at the very start, and makes every line end in LF.
fn normalize(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
