//! A network model: its variables, their rules, and which of them are stepwise or fixed.

pub(crate) mod condition;
pub(crate) mod drug;
pub(crate) mod expression;
pub(crate) mod format;
pub(crate) mod formula;
pub(crate) mod rates;
mod state;
pub(crate) mod stored;

use num_bigint::BigUint;

use crate::error::{Error, Result};
use expression::Expression;

/// A discrete network: variables with levels, and a rule for the next level of each.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) origin: String,
    /// Of the text that it was read from. Stored parts name their model by it, so it must never change.
    pub(crate) digest: blake3::Hash,
    pub(crate) variables: Vec<Variable>,
    /// One for each variable; inputs have none.
    pub(crate) rules: Vec<Option<Expression>>,
    pub(crate) remarks: Remarks,
}

/// What the reader had to say about a file that it could read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,
}

/// In place of a name, all the inputs that are not pinned by name.
pub(crate) const OTHER_INPUTS: &str = "*";

/// One variable of a [`Model`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub(crate) name: String,
    /// Differs from every other name and label in the model.
    pub(crate) label: Option<String>,
    pub(crate) levels: u8,
    pub(crate) input: bool,
    pub(crate) stepwise: bool,
    pub(crate) fixed: Option<u8>,
    pub(crate) background: Background,
}

/// How a variable came to be as it is. Stored results lack this, so it does not count when variables are compared.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub(crate) struct Background {
    /// Its rule is the variable itself.
    pub(crate) copies_itself: bool,
    /// It is pinned as one of the [`OTHER_INPUTS`], which gives way to a condition.
    pub(crate) pinned_by_default: bool,
    /// It is a MaBoSS node with no plain logic, so its rule only says which nodes it depends on.
    pub(crate) has_only_rates: bool,
}

impl PartialEq for Background {
    fn eq(&self, _: &Self) -> bool {
        true
    }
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
    /// The variables in the order of their rules, then the inputs in the order of their first mention.
    /// In SBML-qual they are in the order of the species.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The number of states: the product of the levels of all variables that are not fixed.
    pub fn states(&self) -> BigUint {
        count_states(&free_levels(&self.variables))
    }

    /// Pins a variable at a level, in the starting states and ever after, which shrinks the state space.
    ///
    /// The name `*` stands for every variable that [keeps its level](Variable::keeps_level) and is not pinned by
    /// name, before or afterwards, here or in a [`Condition`](crate::Condition).
    pub fn fix(&mut self, name: &str, level: u32) -> Result<&mut Self> {
        let by_default = name == OTHER_INPUTS;
        let is_other = |&index: &usize| {
            self.variables[index].keeps_level() && self.variables[index].pinned_by_name().is_none()
        };
        let indices = match by_default {
            true => (0..self.variables.len()).filter(is_other).collect(),
            false => vec![self.position(name)?],
        };
        indices.iter().try_for_each(|&index| self.checked_level(index, level).map(drop))?;
        for index in indices {
            self.variables[index].fixed = Some(level as u8);
            self.variables[index].background.pinned_by_default = by_default;
        }
        Ok(self)
    }

    /// Fails unless every variable that can change has a logical rule.
    pub(crate) fn check_rules(&self) -> Result<()> {
        let has_none = |it: &&Variable| it.background.has_only_rates && it.fixed.is_none();
        let Some(Variable { name, .. }) = self.variables.iter().find(has_none) else { return Ok(()) };
        let origin = &self.origin;
        let reason = format!(
            "`{name}` in {origin} has no plain logical rule; run it with `stochastic`, or in a `screen` with stochastic update"
        );
        Err(Error::Setting { reason })
    }

    /// Where the file may not mean what its author meant, such as `TNF-a` read as a subtraction.
    pub fn warnings(&self) -> &[String] {
        &self.remarks.warnings
    }

    /// Where other programs read the file differently, and what in it was passed over.
    pub fn notes(&self) -> &[String] {
        &self.remarks.notes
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

    /// Reads `all`, `none`, or a list as [`names_in`](Self::names_in) takes it.
    #[doc(hidden)]
    pub fn stepwise_in(&self, list: &str) -> Result<Stepwise> {
        Ok(match Stepwise::from(list) {
            Stepwise::Only(_) => Stepwise::Only(self.names_in(list)?),
            all_or_none => all_or_none,
        })
    }

    /// The [names](Variable::name) of the variables in a list as a person types it: names or labels,
    /// separated by commas or spaces. A label may hold commas and spaces itself.
    pub fn names_in(&self, list: &str) -> Result<Vec<String>> {
        let most_pieces = self.variables.iter().map(|v| v.label().split(',').count()).max().unwrap_or(1);
        let pieces: Vec<&str> = list.split(',').collect();
        let (mut rest, mut found) = (&pieces[..], Vec::new());
        while let Some(piece) = rest.first() {
            let whole = |count| Some((count, self.position(rest.get(..count)?.join(",").trim()).ok()?));
            let (count, indices) = match (1..=most_pieces).rev().find_map(whole) {
                Some((count, index)) => (count, vec![index]),
                None => (1, names_in(piece).map(|word| self.position(word)).collect::<Result<_>>()?),
            };
            found.extend(indices.into_iter().map(|index| self.variables[index].name.clone()));
            rest = &rest[count..];
        }
        Ok(found)
    }

    /// The index of the variable with this name or label.
    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        if let Some(index) = self.variables.iter().position(|v| v.name == name || v.label() == name) {
            return Ok(index);
        }
        let sharing = self.variables.iter().filter(|v| v.label() == format!("{name} ({})", v.name));
        let ids: Vec<String> = sharing.map(|v| v.name.clone()).collect();
        let (model, nearest) = (self.origin.clone(), self.nearest(name).map(str::to_owned));
        Err(match ids.len() {
            0 | 1 => Error::UnknownVariable { model, name: name.to_owned(), nearest },
            _ => Error::AmbiguousName { model, name: name.to_owned(), ids },
        })
    }

    /// The indices of some variables, each once, in the order given. `purpose` needs at least one.
    pub(crate) fn choose(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        purpose: &'static str,
    ) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for name in names {
            let index = self.position(name.as_ref())?;
            if !indices.contains(&index) {
                indices.push(index);
            }
        }
        if indices.is_empty() { Err(Error::NoVariables { purpose }) } else { Ok(indices) }
    }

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

    /// The same for a condition, which may replace the level of the other inputs.
    pub(crate) fn check_condition(
        &self,
        index: usize,
        level: u32,
        source: impl FnOnce() -> String,
    ) -> Result<()> {
        match self.variables[index].pinned_by_name() {
            Some(_) => self.check_unopposed(index, level, source),
            None => Ok(()),
        }
    }

    /// `level`, if the variable at `index` has it.
    pub(crate) fn checked_level(&self, index: usize, level: u32) -> Result<u8> {
        let variable = &self.variables[index];
        let top = variable.levels - 1;
        u8::try_from(level).ok().filter(|level| *level <= top).ok_or_else(|| Error::LevelOutOfRange {
            model: self.origin.clone(),
            name: variable.label().to_owned(),
            level,
            top,
        })
    }

    /// The most similar name, if any is close. A name inside another counts as close, since collections add prefixes like `v_`.
    pub(crate) fn nearest(&self, name: &str) -> Option<&str> {
        let wanted: String = name.chars().take(100).flat_map(char::to_lowercase).collect();
        let names = self.variables.iter().flat_map(|v| [v.label(), v.name()]);
        let distances = |candidate: &str| {
            let candidate = candidate.to_lowercase();
            let distance = strsim::osa_distance(&candidate, &wanted);
            (if candidate.contains(&wanted) { distance.min(1) } else { distance }, distance)
        };
        names
            .min_by_key(|candidate| distances(candidate))
            .filter(|it| distances(it).0 <= 1 + wanted.len() / 3)
    }
}

impl Variable {
    /// A free variable with no label, which jumps to its rule's value.
    pub(crate) fn new(name: &str, levels: u8, input: bool) -> Self {
        let (name, background) = (name.to_owned(), Background::default());
        Self { name, label: None, levels, input, stepwise: false, fixed: None, background }
    }

    pub(crate) fn pinned_by_name(&self) -> Option<u8> {
        self.fixed.filter(|_| !self.background.pinned_by_default)
    }

    /// The name in the model file; in SBML-qual, the id. JSON documents use it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What people call the variable: its `qual:name` in SBML-qual or its `name` in GINML, and otherwise its name.
    /// One that is not unique is followed by the id. A label is accepted wherever a name is.
    pub fn label(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// How many levels the variable has. They count from 0.
    pub fn levels(&self) -> u8 {
        self.levels
    }

    /// Whether the variable has no rule, and so keeps its level.
    pub fn is_input(&self) -> bool {
        self.input
    }

    /// Whether the variable is an input, or has itself as its rule, which is how many files write an input.
    pub fn keeps_level(&self) -> bool {
        self.input || self.background.copies_itself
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

/// The number of states of variables with these levels.
pub(crate) fn count_states(levels: &[u8]) -> BigUint {
    levels.iter().map(|&levels| BigUint::from(levels)).product()
}

/// The number of levels of each variable that is not fixed.
pub(crate) fn free_levels(variables: &[Variable]) -> Vec<u8> {
    variables.iter().filter(|variable| variable.fixed.is_none()).map(|variable| variable.levels).collect()
}
