//! The `.ini` file that describes operators.

use std::collections::BTreeMap;

use kernsmith_runtime::Source;

use crate::{Error, Result};

/// An `[OpType]` and the keys under it.
#[derive(Clone, Debug)]
pub(super) struct Section {
    pub op_type: String,
    pub line: usize,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// In lower case, so that `Input1.name` is not passed over as some other key.
    key: String,
    pub value: String,
    pub line: usize,
}

pub(super) fn sections(ini: &Source) -> Result<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    for (text, line) in ini.text().lines().zip(1..) {
        let text = without_comment(text).trim();
        if text.is_empty() {
            continue;
        }
        if let Some(op_type) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push(Section { op_type: op_type.trim().to_owned(), line, entries: Vec::new() });
        } else if let Some((key, value)) = text.split_once('=') {
            let section = sections.last_mut();
            let section =
                section.ok_or_else(|| Error::at(ini, line, "this key has no `[OpType]` above it"))?;
            section.entries.push(Entry {
                key: key.trim().to_ascii_lowercase(),
                value: value.trim().to_owned(),
                line,
            });
        } else {
            return Err(Error::at(ini, line, "expected `[OpType]` or `key=value`"));
        }
    }
    if sections.is_empty() {
        return Err(Error::invalid("operator file", ini.name(), "it has no `[OpType]`"));
    }
    Ok(sections)
}

/// A comment starts with `#` or `;`, at the start of a line or after a space.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices(['#', ';']).map(|(start, _)| &line[..start]);
    marks.find(|before| before.is_empty() || before.ends_with(char::is_whitespace)).unwrap_or(line)
}

impl Section {
    pub fn get(&self, ini: &Source, key: &str) -> Result<Option<&Entry>> {
        let mut entries = self.entries.iter().filter(|entry| entry.key.eq_ignore_ascii_case(key));
        let Some(first) = entries.next() else { return Ok(None) };
        match entries.find(|later| later.value != first.value) {
            Some(later) => {
                Err(Error::at(ini, later.line, format!("`{key}` has another value on line {}", first.line)))
            }
            None => Ok(Some(first)),
        }
    }

    pub fn require(&self, ini: &Source, key: &str) -> Result<&Entry> {
        self.get(ini, key)?
            .ok_or_else(|| Error::at(ini, self.line, format!("`{}` has no `{key}`", self.op_type)))
    }

    /// How many tensors `<kind>0.name`, `<kind>1.name` and so on declare.
    pub fn count(&self, ini: &Source, kind: &str) -> Result<usize> {
        let index =
            |entry: &Entry| entry.key.strip_prefix(kind)?.strip_suffix(".name")?.parse::<usize>().ok();
        let tensors: BTreeMap<_, _> = self.entries.iter().filter_map(|it| Some((index(it)?, it))).collect();
        for (expected, (&index, entry)) in tensors.iter().enumerate() {
            if index != expected {
                let message = format!("`{kind}{expected}.name` is missing: tensors count from 0");
                return Err(Error::at(ini, entry.line, message));
            }
            self.get(ini, &entry.key)?;
        }
        Ok(tensors.len())
    }
}
