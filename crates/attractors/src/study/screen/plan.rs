//! Which perturbations a screen tries, and in what order.

use std::collections::HashSet;

use super::{Perturbation, Screen};
use crate::error::{Advice, Error, Result};
use crate::model::Model;
use crate::model::condition::Condition;
use crate::model::drug::Drug;
use crate::study::readout::Readout;
use crate::study::score::Score;

const MOST_ROWS: usize = 1_000_000;

/// What a [`Screen`] covers. By default, every single perturbation of the model as it is.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ScreenOptions {
    readout: Option<Readout>,
    conditions: Vec<Condition>,
    only: Option<Vec<String>>,
    pairs: bool,
    knock_outs: bool,
    drugs: Vec<Drug>,
    score: Option<Score>,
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
    /// The rows of a pair's two halves.
    pub(super) singles: Option<[usize; 2]>,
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

    /// Whether to try every two perturbations too, but for those that give one variable different levels.
    pub fn pairs(self, pairs: bool) -> Self {
        Self { pairs, ..self }
    }

    /// Whether to leave out over-expression.
    pub fn knock_outs(self, knock_outs: bool) -> Self {
        Self { knock_outs, ..self }
    }

    /// Tries these, and no single variables but those chosen with [`only`](Self::only). A drug overrides what the
    /// model or a condition pins.
    pub fn drugs(self, drugs: impl IntoIterator<Item = Drug>) -> Self {
        Self { drugs: drugs.into_iter().collect(), ..self }
    }

    /// Gives each row this score, and each pair its synergies. The score's variables join the readout, or are the
    /// readout if none is given.
    pub fn score(self, score: Score) -> Self {
        Self { score: Some(score), ..self }
    }

    pub(super) fn has_readout(&self) -> bool {
        self.readout.is_some() || self.score.is_some()
    }

    fn full_readout(&self, model: &Model) -> Result<Readout> {
        self.readout.iter().try_for_each(|readout| readout.check(&model.variables))?;
        let Some(score) = &self.score else {
            return Ok(self.readout.clone().unwrap_or_else(|| Readout::outputs(model)));
        };
        let given = self.readout.iter().flat_map(Readout::names);
        Readout::new(model, given.chain(score.terms().map(|(variable, _)| variable.name())))
    }

    /// The targets of each drug.
    fn drug_targets(&self, model: &Model) -> Result<Vec<Vec<Perturbation>>> {
        let mut names = HashSet::new();
        match self.drugs.iter().find(|drug| !names.insert(drug.name())) {
            Some(drug) => {
                Err(Error::Setting { reason: format!("two drugs have the name `{}`", drug.name()) })
            }
            None => self.drugs.iter().map(|drug| Perturbation::of_drug(model, drug)).collect(),
        }
    }

    /// Pickles and checkpoints hold this, so it depends on no type's inner form. Rows do not depend on the score.
    fn fingerprint(&self, model: &Model, readout: &Readout, targets: &[usize]) -> String {
        fn pins(one: &Condition) -> (&str, Vec<(&str, u32)>) {
            (one.name(), one.levels().collect())
        }
        let variables: Vec<_> = model.variables.iter().map(|v| (v.levels, v.stepwise, v.fixed)).collect();
        let conditions: Vec<_> = self.conditions.iter().map(pins).collect();
        let identity =
            (model.digest.to_string(), variables, &readout.indices, conditions, targets, self.pairs);
        let drugs: Vec<_> = self.drugs.iter().map(|drug| pins(&drug.0)).collect();
        let bytes = match self.knock_outs || !drugs.is_empty() {
            true => serde_json::to_vec(&(identity, self.knock_outs, drugs)),
            false => serde_json::to_vec(&identity),
        };
        blake3::hash(&bytes.expect("it is plain data")).to_string()
    }
}

impl Screen {
    /// Lists the rows. A variable that the model or a condition pins is not perturbed there; one that was
    /// chosen with [`only`](ScreenOptions::only) and is pinned everywhere is an error.
    pub fn new(model: &Model, options: ScreenOptions) -> Result<Self> {
        let readout = options.full_readout(model)?;
        let targets = match &options.only {
            Some(names) => model.choose(names, "a screen")?,
            None if options.drugs.is_empty() => (0..model.variables.len()).collect(),
            None => Vec::new(),
        };
        let fingerprint = options.fingerprint(model, &readout, &targets);
        let kinds = if options.knock_outs { 1 } else { 2 };
        let of_variables =
            targets.iter().flat_map(|&index| Perturbation::both(model, index).into_iter().take(kinds));
        let mut singles = options.drug_targets(model)?;
        singles.extend(of_variables.map(|one| vec![one]));

        let (mut settings, mut plans) = (Vec::new(), Vec::new());
        let mut never_free = if options.only.is_some() { targets } else { Vec::new() };
        let unconditioned = options.conditions.is_empty().then_some(None);
        for condition in options.conditions.into_iter().map(Some).chain(unconditioned) {
            let setting = Setting { condition, baseline: plans.len() };
            let variables = setting.model(model)?.variables;
            never_free.retain(|&index| variables[index].fixed.is_some());
            let is_tried = |one: &Perturbation| one.drug().is_some() || variables[one.index].fixed.is_none();
            let tried: Vec<_> = singles.iter().map(Vec::as_slice).filter(|it| is_tried(&it[0])).collect();
            add_rows(&mut plans, settings.len(), &tried, options.pairs)?;
            settings.push(setting);
        }
        if let Some(variable) = never_free.first().map(|&index| &model.variables[index]) {
            let cause = if variable.fixed.is_some() { "it is fixed" } else { "every condition pins it" };
            return Err(Error::Setting {
                reason: format!("the screen cannot perturb `{}`: {cause}", variable.label()),
            });
        }
        Ok(Self { model: model.clone(), readout, score: options.score, settings, plans, fingerprint })
    }
}

/// Adds the rows of one setting.
fn add_rows(plans: &mut Vec<RowPlan>, setting: usize, tried: &[&[Perturbation]], pairs: bool) -> Result<()> {
    let first_single = plans.len() + 1;
    let mut add = |perturbations, singles| {
        if plans.len() == MOST_ROWS {
            let excess = format!("the screen has more than {MOST_ROWS} rows, which is the limit");
            return Err(Error::too_large(excess, Advice::PerturbFewer));
        }
        plans.push(RowPlan { setting, perturbations, singles });
        Ok(())
    };
    add(Vec::new(), None)?;
    tried.iter().try_for_each(|single| add(single.to_vec(), None))?;
    for (a, &first) in tried.iter().enumerate().filter(|_| pairs) {
        let clashes =
            |one: &Perturbation| first.iter().any(|it| it.index == one.index && it.level() != one.level());
        for (b, &second) in tried.iter().enumerate().skip(a + 1).filter(|(_, it)| !it.iter().any(clashes)) {
            add([first, second].concat(), Some([first_single + a, first_single + b]))?;
        }
    }
    Ok(())
}

impl RowPlan {
    pub(super) fn label(&self) -> String {
        let singles = self.perturbations.chunk_by(|a, b| a.drug().is_some() && a.drug() == b.drug());
        let labels: Vec<_> = singles.map(|targets| targets[0].label()).collect();
        if labels.is_empty() { "unperturbed".to_owned() } else { labels.join(" + ") }
    }
}

impl Setting {
    pub(super) fn model(&self, model: &Model) -> Result<Model> {
        self.condition.as_ref().map_or_else(|| Ok(model.clone()), |condition| condition.apply(model))
    }
}
