//! A network model: its variables, their rules, and which of them are stepwise or fixed.

use std::path::Path;

use num_bigint::BigUint;

use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::format::ReadOptions;

/// A discrete network in which all variables update together.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) origin: String,
    pub(crate) variables: Vec<Variable>,
    /// One for each variable; inputs have none.
    pub(crate) rules: Vec<Option<Expression>>,
}

/// One variable of a [`Model`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) levels: u8,
    pub(crate) input: bool,
    pub(crate) stepwise: bool,
    pub(crate) fixed: Option<u8>,
}

/// The variables that move one level towards their rule's value per step, instead of jumping to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stepwise {
    /// Every variable.
    All,
    /// No variable.
    None,
    /// The variables with these names.
    Only(Vec<String>),
}

impl From<&str> for Stepwise {
    /// Reads `all`, `none`, or names separated by commas or spaces.
    fn from(text: &str) -> Self {
        match text.trim() {
            word if word.eq_ignore_ascii_case("all") => Self::All,
            word if word.eq_ignore_ascii_case("none") => Self::None,
            list => Self::Only(names_in(list).map(str::to_owned).collect()),
        }
    }
}

pub(crate) fn names_in(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty())
}

impl Model {
    /// Reads a rules or BoolNet file, telling the two apart by their content.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        ReadOptions::new().read(path)
    }

    /// Reads a model from the text of a rules or BoolNet file.
    pub fn parse(text: &str) -> Result<Self> {
        ReadOptions::new().parse(text)
    }

    /// The variables in the order of their rules, then the inputs in the order of their first mention.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The number of states: the product of the levels of all variables that are not fixed.
    pub fn states(&self) -> BigUint {
        self.variables.iter().filter(|v| v.fixed.is_none()).map(|v| BigUint::from(v.levels)).product()
    }

    /// Pins a variable at a level, in the starting states and ever after, which shrinks the state space.
    pub fn fix(&mut self, name: &str, level: u32) -> Result<&mut Self> {
        let index = self.position(name)?;
        let variable = &mut self.variables[index];
        let top = variable.levels - 1;
        variable.fixed = Some(u8::try_from(level).ok().filter(|level| *level <= top).ok_or_else(|| {
            Error::LevelOutOfRange { model: self.origin.clone(), name: name.to_owned(), level, top }
        })?);
        Ok(self)
    }

    /// Chooses the stepwise variables, in place of those that the file names.
    pub fn set_stepwise(&mut self, stepwise: &Stepwise) -> Result<&mut Self> {
        let mut chosen = vec![*stepwise == Stepwise::All; self.variables.len()];
        if let Stepwise::Only(names) = stepwise {
            for name in names {
                chosen[self.position(name)?] = true;
            }
        }
        for (variable, stepwise) in self.variables.iter_mut().zip(chosen) {
            variable.stepwise = stepwise;
        }
        Ok(self)
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        self.variables.iter().position(|v| v.name == name).ok_or_else(|| Error::UnknownVariable {
            model: self.origin.clone(),
            name: name.to_owned(),
            nearest: self.nearest(name).map(str::to_owned),
        })
    }

    /// The most similar name. A name inside another counts as close, since collections add prefixes like `v_`.
    pub(crate) fn nearest(&self, name: &str) -> Option<&str> {
        let wanted: String = name.chars().take(100).flat_map(char::to_lowercase).collect();
        let names = self.variables.iter().map(|v| v.name.as_str());
        names.min_by_key(|candidate| {
            let candidate = candidate.to_lowercase();
            let distance = strsim::osa_distance(&candidate, &wanted);
            (if candidate.contains(&wanted) { distance.min(1) } else { distance }, distance)
        })
    }
}

impl Variable {
    /// The name in the model file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many levels the variable has. They count from 0.
    pub fn levels(&self) -> u8 {
        self.levels
    }

    /// Whether the variable has no rule, and so keeps its level.
    pub fn is_input(&self) -> bool {
        self.input
    }

    /// Whether the variable moves one level per step.
    pub fn is_stepwise(&self) -> bool {
        self.stepwise
    }

    /// The level at which the variable is pinned, if it is.
    pub fn fixed(&self) -> Option<u8> {
        self.fixed
    }
}
