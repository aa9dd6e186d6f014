//! Which perturbations a screen tries, and in what order.

use std::sync::Arc;

use super::Screen;
use crate::error::{Advice, Error, Result};
use crate::model::condition::Condition;
use crate::model::{Model, Variable};
use crate::study::readout::Readout;

const MOST_ROWS: usize = 1_000_000;

/// What a [`Screen`] covers. By default, every single perturbation of the model as it is.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ScreenOptions {
    readout: Option<Readout>,
    conditions: Vec<Condition>,
    only: Option<Vec<String>>,
    pairs: bool,
}

/// One variable pinned at level 0, a knock-out, or at its top level, an over-expression.
#[derive(Clone, Debug)]
pub struct Perturbation {
    pub(crate) index: usize,
    variable: Arc<Variable>,
    level: u8,
}

/// A condition, or the lack of one, and the row of its unperturbed model.
#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub(super) condition: Option<Condition>,
    pub(super) baseline: usize,
}

/// What one row pins: a condition, by its index, and some perturbations.
#[derive(Clone, Debug)]
pub(super) struct RowPlan {
    pub(super) setting: usize,
    pub(super) perturbations: Vec<Perturbation>,
}

impl ScreenOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tells phenotypes apart by these variables, not by the model's [outputs](Readout::outputs).
    pub fn readout(self, readout: Readout) -> Self {
        Self { readout: Some(readout), ..self }
    }

    /// Repeats the screen under each of these.
    pub fn conditions(self, conditions: impl IntoIterator<Item = Condition>) -> Self {
        Self { conditions: conditions.into_iter().collect(), ..self }
    }

    /// Perturbs only these variables, in this order, not all that are free.
    pub fn only(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { only: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Whether to try every two perturbations of different variables too.
    pub fn pairs(self, pairs: bool) -> Self {
        Self { pairs, ..self }
    }
}

impl Screen {
    /// Lists the rows. A variable that the model or a condition pins is not perturbed there; one that was
    /// chosen with [`only`](ScreenOptions::only) and is pinned everywhere is an error.
    pub fn new(model: &Model, options: ScreenOptions) -> Result<Self> {
        let readout = options.readout.unwrap_or_else(|| Readout::outputs(model));
        readout.check(&model.variables)?;
        let targets = match &options.only {
            Some(names) => model.choose(names, "a screen")?,
            None => (0..model.variables.len()).collect(),
        };
        let fingerprint = fingerprint(model, &readout, &options.conditions, &targets, options.pairs);
        let singles: Vec<_> = targets.iter().flat_map(|&index| Perturbation::both(model, index)).collect();

        let (mut settings, mut plans) = (Vec::new(), Vec::new());
        let mut never_free = if options.only.is_some() { targets } else { Vec::new() };
        let unconditioned = options.conditions.is_empty().then_some(None);
        for condition in options.conditions.into_iter().map(Some).chain(unconditioned) {
            let setting = Setting { condition, baseline: plans.len() };
            let variables = setting.model(model)?.variables;
            never_free.retain(|&index| variables[index].fixed.is_some());
            let free: Vec<_> =
                singles.iter().filter(|single| variables[single.index].fixed.is_none()).collect();
            let pairs = if options.pairs { free.len() * free.len().saturating_sub(2) / 2 } else { 0 };
            if plans.len() + 1 + free.len() + pairs > MOST_ROWS {
                return Err(Error::too_large(
                    format!("the screen has more than {MOST_ROWS} rows, which is the limit"),
                    Advice::PerturbFewer,
                ));
            }
            let mut add = |chosen: &[&Perturbation]| {
                plans.push(RowPlan {
                    setting: settings.len(),
                    perturbations: chosen.iter().copied().cloned().collect(),
                });
            };
            add(&[]);
            free.iter().for_each(|single| add(&[single]));
            for (place, first) in free.iter().enumerate().filter(|_| options.pairs) {
                free[place..]
                    .iter()
                    .filter(|second| second.index != first.index)
                    .for_each(|second| add(&[first, second]));
            }
            settings.push(setting);
        }
        if let Some(variable) = never_free.first().map(|&index| &model.variables[index]) {
            let cause = if variable.fixed.is_some() { "it is fixed" } else { "every condition pins it" };
            return Err(Error::Setting {
                reason: format!("the screen cannot perturb `{}`: {cause}", variable.label()),
            });
        }
        Ok(Self { model: model.clone(), readout, settings, plans, fingerprint })
    }
}

/// Pickles and checkpoints hold this, so it depends on no type's inner form.
fn fingerprint(
    model: &Model,
    readout: &Readout,
    conditions: &[Condition],
    targets: &[usize],
    pairs: bool,
) -> String {
    let variables: Vec<_> = model.variables.iter().map(|v| (v.levels, v.stepwise, v.fixed)).collect();
    let conditions: Vec<_> =
        conditions.iter().map(|one| (one.name(), Vec::from_iter(one.levels()))).collect();
    let identity = (model.digest.to_string(), variables, &readout.indices, conditions, targets, pairs);
    blake3::hash(&serde_json::to_vec(&identity).expect("it is plain data")).to_string()
}

impl RowPlan {
    pub(super) fn label(&self) -> String {
        match &self.perturbations[..] {
            [] => "unperturbed".to_owned(),
            some => some.iter().map(Perturbation::label).collect::<Vec<_>>().join(" + "),
        }
    }
}

impl Setting {
    pub(super) fn model(&self, model: &Model) -> Result<Model> {
        self.condition.as_ref().map_or_else(|| Ok(model.clone()), |condition| condition.apply(model))
    }
}

impl Perturbation {
    fn both(model: &Model, index: usize) -> [Self; 2] {
        let variable = Arc::new(model.variables[index].clone());
        [0, variable.levels - 1].map(|level| Self { index, variable: variable.clone(), level })
    }

    /// The variable.
    pub fn variable(&self) -> &Variable {
        &self.variable
    }

    /// The level at which it is pinned.
    pub fn level(&self) -> u8 {
        self.level
    }

    /// `knock-out` or `over-expression`.
    pub fn kind(&self) -> &'static str {
        if self.level == 0 { "knock-out" } else { "over-expression" }
    }

    pub(crate) fn label(&self) -> String {
        format!("{} {}", self.variable.label(), self.kind())
    }
}
