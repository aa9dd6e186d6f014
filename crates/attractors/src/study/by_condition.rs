//! A model's landscapes under its conditions, each with its phenotypes.

use std::collections::HashMap;

use super::readout::{Phenotype, Readout};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::model::condition::Condition;
use crate::synchronous::result::Landscape;

/// What `kernsmith attractors` finds: one landscape, or one for each condition.
///
/// ```
/// use kernsmith_attractors::{Condition, Model, Readout, Search, Survey};
///
/// let model = Model::parse("growth, food & !stress")?;
/// let conditions = [Condition::new("fed").fix("food", 1), Condition::new("starved").fix("food", 0)];
/// let readout = Readout::new(&model, ["growth"])?;
/// let survey = Survey::run(&model, &conditions, Some(readout), |model| Search::new(model).run())?;
/// let counts: Vec<_> = survey.findings().iter().map(|finding| finding.phenotypes().len()).collect();
/// assert_eq!(counts, [2, 1]);
/// # Ok::<(), kernsmith_attractors::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Survey {
    pub(crate) model: Model,
    readout: Option<Readout>,
    findings: Vec<Finding>,
}

/// The part of a [`Survey`] for one condition.
#[derive(Clone, Debug)]
pub struct Finding {
    condition: Option<String>,
    landscape: Landscape,
    phenotypes: Vec<Phenotype>,
    /// The phenotype of each attractor.
    pub(crate) memberships: Vec<usize>,
}

impl Survey {
    /// Calls `search` on the model under each condition in turn, or on the model itself if there are none.
    pub fn run(
        model: &Model,
        conditions: &[Condition],
        readout: Option<Readout>,
        mut search: impl FnMut(&Model) -> Result<Landscape>,
    ) -> Result<Self> {
        if let Some(readout) = &readout {
            readout.check(&model.variables)?;
        }
        conditions.iter().try_for_each(|condition| condition.apply(model).map(drop))?;
        let mut find = |condition: Option<&Condition>, model: &Model| {
            let landscape = search(model).map_err(|cause| cause.under(condition))?;
            Finding::new(condition, model, landscape, readout.as_ref())
        };
        let findings = match conditions {
            [] => vec![find(None, model)?],
            _ => conditions.iter().map(|one| find(Some(one), &one.apply(model)?)).collect::<Result<_>>()?,
        };
        Ok(Self { model: model.clone(), readout, findings })
    }

    /// The readout, if one was given.
    pub fn readout(&self) -> Option<&Readout> {
        self.readout.as_ref()
    }

    /// One for each condition, in their order, or a single one.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }
}

impl Error {
    /// Names the condition that made a search too large.
    pub(crate) fn under(mut self, condition: Option<&Condition>) -> Self {
        if let (Self::TooLarge { excess, .. } | Self::TooManyAttractors { excess }, Some(condition)) =
            (&mut self, condition)
        {
            *excess = format!("under condition `{}`, {excess}", condition.name());
        }
        self
    }
}

impl Finding {
    fn new(
        condition: Option<&Condition>,
        model: &Model,
        landscape: Landscape,
        readout: Option<&Readout>,
    ) -> Result<Self> {
        if landscape.variables() != model.variables() {
            return Err(Error::OtherModel { what: "the landscape" });
        }
        let (mut phenotypes, mut memberships) = (Vec::new(), Vec::new());
        if let Some(readout) = readout {
            phenotypes = readout.phenotypes(&landscape)?;
            let places: HashMap<_, _> = phenotypes.iter().map(Phenotype::pattern).zip(0..).collect();
            memberships = landscape.attractors().map(|found| places[&readout.pattern(found)[..]]).collect();
        }
        Ok(Self { condition: condition.map(|one| one.name().to_owned()), landscape, phenotypes, memberships })
    }

    /// The condition's name, if the survey has conditions.
    pub fn condition(&self) -> Option<&str> {
        self.condition.as_deref()
    }

    /// The attractors under this condition.
    pub fn landscape(&self) -> &Landscape {
        &self.landscape
    }

    /// The phenotypes by falling share. There are none without a readout.
    pub fn phenotypes(&self) -> &[Phenotype] {
        &self.phenotypes
    }

    /// The place in [`phenotypes`](Self::phenotypes) of the landscape's attractor at this place.
    pub fn phenotype_of(&self, attractor: usize) -> Option<usize> {
        self.memberships.get(attractor).copied()
    }
}
