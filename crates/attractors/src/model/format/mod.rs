//! Reading model files, and tables of conditions.

mod boolnet;
mod conditions;
mod draft;
mod infix;
mod rules;
mod sbml;
mod text;

use std::fs::File;
use std::path::Path;

use kernsmith_support::foreign;
use kernsmith_support::table::Unpacked;

use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::condition::Condition;
use text::Text;

/// Settings for reading a model, beyond what its file says.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    levels: Option<u32>,
}

impl ReadOptions {
    /// Takes everything from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives every variable of a rules file this many levels, 2 to 64, whatever the file says.
    #[must_use]
    pub fn levels(mut self, levels: u32) -> Self {
        self.levels = Some(levels);
        self
    }

    /// Reads a rules, BoolNet or SBML-qual file, telling them apart by their content.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Model> {
        let path = path.as_ref();
        self.parse_text(&path.display().to_string(), &load(path)?)
    }

    /// Reads a model from the text of a rules, BoolNet or SBML-qual file.
    pub fn parse(&self, text: &str) -> Result<Model> {
        self.parse_named("<model>", text.as_bytes())
    }

    /// Reads a model from the bytes of a file that messages and reports call `name`.
    pub fn parse_named(&self, name: &str, content: &[u8]) -> Result<Model> {
        self.parse_text(name, &decode(name, content)?)
    }

    fn parse_text(&self, origin: &str, content: &str) -> Result<Model> {
        let text = Text::new(origin, content);
        let Some(first) = text.lines().next() else {
            return Err(text.error(&content[..0], "the file is empty: it has no rules"));
        };
        let refuse = |levels, reason| Err(Error::Levels { model: origin.to_owned(), levels, reason });
        if first.starts_with('<') {
            return match self.levels {
                Some(levels) => refuse(levels, "in SBML-qual each species has its own `maxLevel`".to_owned()),
                None => sbml::read(&text),
            };
        }
        match (boolnet::separator(first), self.levels) {
            (Some(separator), None | Some(2)) => boolnet::read(&text, separator),
            (Some(_), Some(levels)) => refuse(levels, "a BoolNet model has 2".to_owned()),
            (None, _) if !first.contains(['=', ':']) => {
                Err(text.error(first, "expected `name = expression` or `name, expression`"))
            }
            (None, Some(levels)) if !(2..=limits::LEVELS).contains(&levels) => {
                refuse(levels, format!("the number must be from 2 to {}", limits::LEVELS))
            }
            (None, levels) => rules::read(&text, levels.map(|levels| levels as u8)),
        }
    }
}

impl Model {
    /// Reads a rules, BoolNet or SBML-qual file, telling them apart by their content.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().read(path)
    }

    /// Reads a model from the text of a rules, BoolNet or SBML-qual file.
    pub fn parse(text: &str) -> Result<Self> {
        ReadOptions::new().parse(text)
    }
}

impl Condition {
    /// Reads a CSV file that has a column for some of `model`'s variables and a row for each condition.
    ///
    /// One more column may hold the conditions' names. An empty cell leaves its variable free.
    pub fn read_all(model: &Model, path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        conditions::read(model, &Text::new(&path.display().to_string(), &load(path)?))
    }
}

fn load(path: &Path) -> Result<String> {
    let bytes = File::open(path)
        .and_then(Unpacked::new)
        .and_then(|file| foreign::read_text(file.stream, limits::FILE_BYTES + 1))
        .map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    decode(&path.display().to_string(), &bytes)
}

fn decode(origin: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(Error::TooLarge {
            excess: format!("{origin} is larger than {} MiB, which is the limit", limits::FILE_BYTES >> 20),
            help: "check that this is the right file",
            advice: None,
        });
    }
    // Bytes that are not UTF-8 become U+FFFD, which is harmless in a comment and an error elsewhere.
    Ok(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}
