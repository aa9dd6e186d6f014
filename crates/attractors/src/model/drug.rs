//! A drug: a named perturbation of one or more variables.

use super::condition::Condition;

/// Levels at which a drug pins its targets. A [`Screen`](crate::Screen) tries it as one perturbation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drug(pub(crate) Condition);

impl Drug {
    /// A drug that has no target yet.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self(Condition::new(name))
    }

    /// Pins this variable too. An inhibitor's level is usually 0.
    #[must_use]
    pub fn target(self, variable: impl Into<String>, level: u32) -> Self {
        Self(self.0.fix(variable, level))
    }

    /// The drug's name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The variables that it pins, each with its level.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = (&str, u32)> {
        self.0.levels()
    }
}
