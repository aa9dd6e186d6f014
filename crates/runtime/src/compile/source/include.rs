//! Finds the header that each `#include` means, as a compiler would, and rewrites the line to name it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};

use super::lexer::{Token, tokenize};

/// How the key of every resolved header starts.
pub(crate) const KEY_PREFIX: &str = "kernsmith_header_";

/// A header or a folder of headers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Memory(PathBuf),
    Disk(PathBuf),
}

impl Place {
    pub fn parent(&self) -> Option<Self> {
        Some(match self {
            Self::Memory(path) => Self::Memory(path.parent()?.into()),
            Self::Disk(path) => Self::Disk(path.parent()?.into()),
        })
    }
}

/// Finds the headers of one unit, and gives each a key.
pub(super) struct Resolver<'a> {
    memory: &'a BTreeMap<String, String>,
    folders: Vec<&'a PathBuf>,
    keys: HashMap<Place, String>,
    /// Headers that have a key but have not been read yet.
    pub pending: Vec<(String, Place)>,
    pub computed: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(memory: &'a BTreeMap<String, String>, folders: &'a [PathBuf]) -> Self {
        // Each back end brings its own version of the toolkit's headers.
        let folders = folders.iter().filter(|folder| !folder.join("vector_types.h").exists()).collect();
        Self { memory, folders, keys: HashMap::new(), pending: Vec::new(), computed: false }
    }

    /// Points each include of `text` that can be found at its key, and queues that header.
    pub fn rewrite(&mut self, text: &str, folder: Option<Place>) -> String {
        self.computed |= has_computed_include(text);
        redirect(text, |name, quoted| {
            let place = self.find(name, folder.as_ref().filter(|_| quoted))?;
            Some(self.key(place))
        })
    }

    fn find(&self, name: &str, beside: Option<&Place>) -> Option<Place> {
        let in_memory = |folder: &Path| {
            let wanted = without_dots(&folder.join(name));
            self.memory.keys().find(|name| Path::new(name) == wanted).map(|name| Place::Memory(name.into()))
        };
        let on_disk = |folder: &Path| Some(folder.join(name)).filter(|path| path.is_file()).map(Place::Disk);
        match beside {
            Some(Place::Memory(folder)) => in_memory(folder).or_else(|| in_memory(Path::new(""))),
            Some(Place::Disk(folder)) => in_memory(Path::new("")).or_else(|| on_disk(folder)),
            None => in_memory(Path::new("")),
        }
        .or_else(|| self.folders.iter().find_map(|folder| on_disk(folder)))
        .or_else(|| on_disk(Path::new("")).filter(|_| Path::new(name).is_absolute()))
    }

    /// One key for each file however it is reached, so that `#pragma once` holds and cycles end.
    pub fn key(&mut self, place: Place) -> String {
        let identity = match &place {
            Place::Disk(path) => Place::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            Place::Memory(_) => place.clone(),
        };
        let fresh = format!("{KEY_PREFIX}{}.h", self.keys.len());
        let queue = || {
            self.pending.push((fresh.clone(), place));
            fresh
        };
        self.keys.entry(identity).or_insert_with(queue).clone()
    }
}

/// Changes each `#include` to the name that `target` gives, if any. It is told whether the name was in quotes.
pub(crate) fn redirect(text: &str, mut target: impl FnMut(&str, bool) -> Option<String>) -> String {
    let (mut rewritten, mut copied) = (String::new(), 0);
    for operand in include_operands(&tokens_if_including(text)) {
        let rest = text[operand.offset..].lines().next().unwrap_or_default();
        let close = match rest.bytes().next() {
            Some(b'"') => '"',
            Some(b'<') => '>',
            _ => continue,
        };
        if let Some((name, _)) = rest[1..].split_once(close)
            && let Some(target) = target(name, close == '"')
        {
            rewritten += &format!("{}\"{target}\"", &text[copied..operand.offset]);
            copied = operand.offset + name.len() + 2;
        }
    }
    rewritten + &text[copied..]
}

/// The name in each `#include` of `text`.
pub(crate) fn includes(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    redirect(text, |name, _| {
        names.push(name.to_owned());
        None
    });
    names
}

/// Generated sources can be long, and most include nothing.
fn tokens_if_including(text: &str) -> Vec<Token<'_>> {
    if text.contains("include") || text.contains("import") { tokenize(text) } else { Vec::new() }
}

/// The first token after each `#include`.
fn include_operands<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t Token<'a>> {
    let is_include = |it: &&[Token]| it[0].starts_line && it[0].text == "#" && it[1].text == "include";
    tokens.windows(3).filter(is_include).map(|it| &it[2]).filter(|operand| !operand.starts_line)
}

/// Whether only the preprocessor can tell which files `text` needs.
pub(crate) fn has_computed_include(text: &str) -> bool {
    let joined = text.replace("\\\n", "");
    let tokens = tokens_if_including(&joined);
    // A digraph or a trigraph may stand for `#`.
    let is_unusual = |it: &[Token]| match (it[0].text, it[1].text) {
        ("#", "include_next" | "import") | ("%", ":") | ("?", "?") => it[0].starts_line,
        _ => false,
    };
    include_operands(&tokens).any(|operand| !operand.text.starts_with(['"', '<']))
        || tokens.iter().any(|token| token.text.starts_with("__has_include"))
        || tokens.windows(2).any(is_unusual)
        || (joined.len() != text.len() && includes(&joined) != includes(text))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => plain.push(part),
        }
    }
    plain
}
