//! Reading model files, and tables of conditions and drugs.

mod aeon;
mod boolnet;
mod bytes;
mod conditions;
mod counting;
mod draft;
mod drugs;
mod ginml;
mod infix;
mod maboss;
mod overlap;
mod rules;
mod sbml;
pub(crate) mod text;
mod unsupported;
mod words;
mod xml;

use std::path::Path;

use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::condition::Condition;
use crate::model::drug::Drug;
use crate::model::rates::{Config, Rates};
pub(crate) use bytes::load_model;
pub(crate) use maboss::unread::describe_unread;
use text::Text;
use xml::Element;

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

    /// Reads a model file, and tells its format by its content.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Model> {
        let path = path.as_ref();
        self.parse_named(&path.display().to_string(), &bytes::load_model(path)?)
    }

    /// Reads a model from the text of a file.
    pub fn parse(&self, text: &str) -> Result<Model> {
        self.parse_named("<model>", text.as_bytes())
    }

    /// Reads a model from the bytes of a file that messages and reports call `name`.
    pub fn parse_named(&self, name: &str, content: &[u8]) -> Result<Model> {
        let content = bytes::unpack(name, content)?;
        let decoded = bytes::decode(name, &content)?;
        let text = Text::new(name, &decoded);
        match self.parse_text(&text) {
            Ok(model) => Ok(Model { remarks: text.remarks.take(), ..model }),
            Err(mistake @ Error::Syntax(_)) => Err(unsupported::name(&text, &content).unwrap_or(mistake)),
            Err(other) => Err(other),
        }
    }

    /// Reads a model with its rates. Only a .bnd file writes any.
    pub(crate) fn parse_with_rates(&self, name: &str, content: &[u8]) -> Result<(Model, Rates)> {
        let decoded = bytes::decode(name, &bytes::unpack(name, content)?)?;
        let text = Text::new(name, &decoded);
        let is_aeon = text.lines().next().is_some_and(aeon::starts_with);
        if !is_aeon && maboss::fits(&text) && matches!(self.levels, None | Some(2)) {
            let (model, rates) = maboss::read_with_rates(&text)?;
            return Ok((Model { remarks: text.remarks.take(), ..model }, rates));
        }
        let model = self.parse_named(name, content)?;
        let rates = Rates::towards_rules(&model);
        Ok((model, rates))
    }

    fn parse_text(&self, text: &Text) -> Result<Model> {
        let Some(first) = text.lines().next() else {
            return Err(text.error(&text.content[..0], "the file is empty: it has no rules"));
        };
        let refuse = |levels, reason| Err(Error::Levels { model: text.origin.to_owned(), levels, reason });
        let boolean = |format: &str, read: &dyn Fn(&Text) -> Result<Model>| match self.levels {
            None | Some(2) => read(text),
            Some(levels) => refuse(levels, format!("{format} has 2")),
        };
        if first.starts_with('<') {
            let document = xml::parse(text)?;
            let root = Element::root(&document, text);
            return match (root.name(), self.levels) {
                ("sbml", None) => sbml::read(text, root),
                ("gxl", None) => ginml::read(text, root),
                ("sbml", Some(levels)) => {
                    refuse(levels, "in SBML-qual each species has its own `maxLevel`".into())
                }
                ("gxl", Some(levels)) => refuse(levels, "in GINML each node has its own `maxvalue`".into()),
                _ => Err(root.error("this XML is not SBML or GINML; export the model as SBML-qual")),
            };
        }
        if aeon::starts_with(first) {
            return boolean("an AEON model", &aeon::read);
        }
        if maboss::fits(text) {
            return boolean("a MaBoSS model", &maboss::read);
        }
        if let Some(separator) = boolnet::separator(first) {
            return boolean("a BoolNet model", &|text| boolnet::read(text, separator));
        }
        if !first.contains(['=', ':']) {
            return Err(text.error(first, "expected `name = expression` or `name, expression`"));
        }
        if let Some(levels) = self.levels.filter(|levels| !(2..=limits::LEVELS).contains(levels)) {
            return refuse(levels, format!("the number must be from 2 to {}", limits::LEVELS));
        }
        // A file that is both is a rules file, in which `and` may be a name. Only `True` and `False` outweigh that.
        if self.levels.is_none()
            && words::has_truth_and_no_arithmetic(text)
            && let Ok(model) = words::read(text)
        {
            return Ok(model);
        }
        match rules::read(text, self.levels.map(|levels| levels as u8)) {
            Err(_) if words::fits(text) => boolean("a model with `and`, `or` and `not`", &words::read),
            outcome => outcome,
        }
    }
}

impl Model {
    /// Reads a model file: rules, BoolNet, BooleanNet, word operators, AEON, MaBoSS, SBML-qual, GINML or .zginml.
    /// The content tells them apart.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().read(path)
    }

    /// Reads a model from the text of such a file.
    pub fn parse(text: &str) -> Result<Self> {
        ReadOptions::new().parse(text)
    }
}

impl Config {
    /// Adds the statements of a .cfg file for `model`. Gives the digest of its text.
    pub(crate) fn add(&mut self, model: &Model, name: &str, content: &[u8]) -> Result<blake3::Hash> {
        let decoded = bytes::decode(name, &bytes::unpack(name, content)?)?;
        let text = Text::new(name, &decoded);
        maboss::config::read(&text, model, self).map(|()| text.digest())
    }
}

impl Condition {
    /// Reads a CSV file that has a column for some of `model`'s variables and a row for each condition.
    ///
    /// One more column may hold the conditions' names. An empty cell leaves its variable free.
    pub fn read_all(model: &Model, path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        conditions::read(
            model,
            &Text::new(&path.display().to_string(), &bytes::load_text(path)?),
            "condition",
        )
    }
}

impl Drug {
    /// Reads a CSV file with the columns `drug`, `target` and `level`, in which a drug may have several rows and a
    /// row several targets. A missing level is 0. A table like that of [conditions](Condition::read_all) serves too.
    pub fn read_all(model: &Model, path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        drugs::read(model, &Text::new(&path.display().to_string(), &bytes::load_text(path)?))
    }

    /// Reads the text of such a file.
    pub fn parse_all(model: &Model, text: &str) -> Result<Vec<Self>> {
        drugs::read(model, &Text::new("<drugs>", &bytes::decode("<drugs>", text.as_bytes())?))
    }
}
