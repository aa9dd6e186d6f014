//! A condition: one named setting of some of a model's variables, usually its inputs.

use std::path::Path;

use crate::error::{Error, Result};
use crate::format;
use crate::model::Model;

/// Levels at which to pin some variables, under a name such as `hypoxia`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    name: String,
    levels: Vec<(String, u32)>,
}

impl Condition {
    /// A condition that pins nothing yet.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self { name: name.as_ref().replace(char::is_control, " "), levels: Vec::new() }
    }

    /// Pins a variable too.
    #[must_use]
    pub fn fix(mut self, variable: impl Into<String>, level: u32) -> Self {
        self.levels.push((variable.into(), level));
        self
    }

    /// Reads a CSV file that has a column for some of `model`'s variables and a row for each condition.
    ///
    /// One more column may hold the conditions' names. An empty cell leaves its variable free.
    pub fn read_all(model: &Model, path: impl AsRef<Path>) -> Result<Vec<Self>> {
        format::read_conditions(model, path.as_ref())
    }

    /// The condition's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The variables that it pins, each with its level.
    pub fn levels(&self) -> impl ExactSizeIterator<Item = (&str, u32)> {
        self.levels.iter().map(|(name, level)| (name.as_str(), *level))
    }

    /// The model under this condition. A variable that it already pins at another level is an error.
    pub fn apply(&self, model: &Model) -> Result<Model> {
        let mut model = model.clone();
        for (name, level) in &self.levels {
            model.check_unopposed(model.position(name)?, *level, || format!("condition `{}`", self.name))?;
            model.fix(name, *level)?;
        }
        Ok(model)
    }
}

impl Model {
    /// Fails if `source` wants `level` for a variable that is fixed at another.
    pub(crate) fn check_unopposed(
        &self,
        index: usize,
        level: u32,
        source: impl FnOnce() -> String,
    ) -> Result<()> {
        let variable = &self.variables[index];
        match variable.fixed.filter(|&fixed| u32::from(fixed) != level) {
            Some(fixed) => {
                Err(Error::Conflict { setting: source(), name: variable.label().to_owned(), level, fixed })
            }
            None => Ok(()),
        }
    }
}
