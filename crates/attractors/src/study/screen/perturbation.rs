//! One pinned variable of a screen's row.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::model::drug::Drug;
use crate::model::{Model, Variable};

/// One variable pinned at level 0, a knock-out; at its top level, an over-expression; or as a drug's target.
#[derive(Clone, Debug)]
pub struct Perturbation {
    pub(crate) index: usize,
    variable: Arc<Variable>,
    level: u8,
    drug: Option<Arc<str>>,
}

impl Perturbation {
    pub(super) fn both(model: &Model, index: usize) -> [Self; 2] {
        let variable = Arc::new(model.variables[index].clone());
        [0, variable.levels - 1].map(|level| Self { index, variable: variable.clone(), level, drug: None })
    }

    /// One for each target, of which there is at least one.
    pub(super) fn of_drug(model: &Model, drug: &Drug) -> Result<Vec<Self>> {
        let mistake =
            |cause: String| Error::Setting { reason: format!("the drug `{}` {cause}", drug.name()) };
        let (name, mut targets) = (Arc::<str>::from(drug.name()), Vec::<Self>::new());
        for (target, level) in drug.targets() {
            let index = model.position(target)?;
            if targets.iter().any(|earlier| earlier.index == index) {
                return Err(mistake(format!("has the target `{target}` twice")));
            }
            let (variable, level) =
                (model.variables[index].clone().into(), model.checked_level(index, level)?);
            targets.push(Self { index, variable, level, drug: Some(name.clone()) });
        }
        if targets.is_empty() { Err(mistake("has no target".to_owned())) } else { Ok(targets) }
    }

    /// The variable.
    pub fn variable(&self) -> &Variable {
        &self.variable
    }

    /// The level at which it is pinned.
    pub fn level(&self) -> u8 {
        self.level
    }

    /// `knock-out` or `over-expression`, or `partial` for a drug's level between them.
    pub fn kind(&self) -> &'static str {
        match self.level {
            0 => "knock-out",
            level if level == self.variable.levels - 1 => "over-expression",
            _ => "partial",
        }
    }

    /// The drug whose target it is, if it is one.
    pub fn drug(&self) -> Option<&str> {
        self.drug.as_deref()
    }

    pub(super) fn label(&self) -> String {
        self.drug().map_or_else(|| format!("{} {}", self.variable.label(), self.kind()), str::to_owned)
    }
}
