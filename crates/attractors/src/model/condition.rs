//! A condition: one named setting of some of a model's variables, usually its inputs.

use super::{Model, OTHER_INPUTS};
use crate::error::Result;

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

    /// Pins a variable too, or with the name `*` the other inputs, as [`Model::fix`] does.
    #[must_use]
    pub fn fix(mut self, variable: impl Into<String>, level: u32) -> Self {
        self.levels.push((variable.into(), level));
        self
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
            if name != OTHER_INPUTS {
                model.check_condition(model.position(name)?, *level, || {
                    format!("condition `{}`", self.name)
                })?;
            }
            model.fix(name, *level)?;
        }
        Ok(model)
    }
}
