//! Phenotypes: attractors grouped by what a few chosen variables do in them.

use std::collections::BTreeMap;
use std::fmt;

use num_bigint::BigUint;
use serde::{Serialize, Serializer};

use crate::error::{Error, Result};
use crate::model::{Model, Variable};
use crate::share;
use crate::synchronous::result::{Attractor, Landscape};

/// The variables by which attractors are told apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readout {
    pub(crate) indices: Vec<usize>,
    variables: Vec<Variable>,
}

/// What one variable does in an attractor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Behaviour {
    /// It stays at this level.
    Steady(u8),
    /// It takes more than one level.
    Oscillating,
}

/// The attractors that show one pattern of the readout, taken together.
#[derive(Clone, Debug, PartialEq)]
pub struct Phenotype {
    pub(crate) pattern: Vec<Behaviour>,
    pub(crate) attractors: usize,
    /// States, or samples if there is an interval.
    pub(crate) count: BigUint,
    fraction: f64,
    interval: Option<(f64, f64)>,
}

impl Readout {
    /// The readout of these variables, in this order.
    pub fn new(model: &Model, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Ok(Self::of_indices(model, model.choose(names, "a readout")?))
    }

    /// The variables that have a rule and regulate no other. If there are none, all that have a rule.
    pub fn outputs(model: &Model) -> Self {
        let mut regulates = vec![false; model.variables.len()];
        for (target, rule) in model.rules.iter().enumerate() {
            let regulators = rule.iter().flat_map(|rule| rule.regulators());
            regulators.filter(|&source| source != target).for_each(|source| regulates[source] = true);
        }
        let all = 0..model.variables.len();
        let ruled: Vec<usize> = all.clone().filter(|&index| !model.variables[index].input).collect();
        let outputs: Vec<usize> = ruled.iter().copied().filter(|&index| !regulates[index]).collect();
        Self::of_indices(
            model,
            [outputs, ruled].into_iter().find(|some| !some.is_empty()).unwrap_or(all.collect()),
        )
    }

    fn of_indices(model: &Model, indices: Vec<usize>) -> Self {
        Self::among(&model.variables, indices)
    }

    pub(crate) fn among(variables: &[Variable], indices: Vec<usize>) -> Self {
        Self { variables: indices.iter().map(|&index| variables[index].clone()).collect(), indices }
    }

    /// The variables, in the order of each pattern.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The phenotypes of a landscape of the readout's model, by falling share and then by pattern.
    pub fn phenotypes(&self, landscape: &Landscape) -> Result<Vec<Phenotype>> {
        self.check(landscape.variables())?;
        let mut groups = BTreeMap::<Vec<Behaviour>, (usize, BigUint)>::new();
        for attractor in landscape.attractors() {
            let (attractors, count) = groups.entry(self.pattern(attractor)).or_default();
            *attractors += 1;
            *count += attractor.count();
        }
        let phenotype = |(pattern, (attractors, count))| {
            Phenotype::new(
                pattern,
                attractors,
                count,
                landscape.states(),
                landscape.sampling().map(|sampling| sampling.samples),
            )
        };
        let mut phenotypes: Vec<_> = groups.into_iter().map(phenotype).collect();
        phenotypes.sort_by(|a, b| b.count.cmp(&a.count));
        Ok(phenotypes)
    }

    /// Fails unless `variables` are those of the model that the readout was made for.
    pub(crate) fn check(&self, variables: &[Variable]) -> Result<()> {
        let is_there =
            |(&index, own): (&usize, &Variable)| variables.get(index).is_some_and(|v| v.name == own.name);
        match self.indices.iter().zip(&self.variables).all(is_there) {
            true => Ok(()),
            false => Err(Error::OtherModel { what: "the readout" }),
        }
    }

    pub(crate) fn pattern(&self, attractor: Attractor) -> Vec<Behaviour> {
        let mut pattern = Vec::new();
        for state in attractor.states() {
            let levels = self.indices.iter().map(|&index| Behaviour::Steady(state[index]));
            if pattern.is_empty() {
                pattern.extend(levels);
            } else {
                let changed = pattern.iter_mut().zip(levels).filter(|(so_far, now)| *so_far != now);
                changed.for_each(|(behaviour, _)| *behaviour = Behaviour::Oscillating);
            }
        }
        pattern
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.variables.iter().map(Variable::name).collect()
    }
}

impl Phenotype {
    /// `count` is out of `samples` if there are any, and otherwise out of `states`.
    pub(crate) fn new(
        pattern: Vec<Behaviour>,
        attractors: usize,
        count: BigUint,
        states: &BigUint,
        samples: Option<u64>,
    ) -> Self {
        let fraction = share::ratio(&count, &samples.map_or_else(|| states.clone(), BigUint::from));
        let interval = samples.map(|samples| share::interval(&count, samples));
        Self { pattern, attractors, count, fraction, interval }
    }

    /// What each variable of the readout does.
    pub fn pattern(&self) -> &[Behaviour] {
        &self.pattern
    }

    /// How many attractors show the pattern.
    pub fn attractor_count(&self) -> usize {
        self.attractors
    }

    /// The number of states that end in those attractors, unless the search sampled.
    pub fn basin(&self) -> Option<&BigUint> {
        self.interval.is_none().then_some(&self.count)
    }

    /// Their share of all states, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        self.fraction
    }

    /// The 95% interval of that share, if the search sampled.
    pub fn interval(&self) -> Option<(f64, f64)> {
        self.interval
    }
}

impl Behaviour {
    /// Stored results write oscillation as no level.
    pub(crate) fn of_level(level: Option<u8>) -> Self {
        level.map_or(Self::Oscillating, Self::Steady)
    }

    pub(crate) fn level(self) -> Option<u8> {
        if let Self::Steady(level) = self { Some(level) } else { None }
    }
}

/// The level, or `~`.
impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Steady(level) => level.fmt(f),
            Self::Oscillating => '~'.fmt(f),
        }
    }
}

/// The level, or `"oscillating"`.
impl Serialize for Behaviour {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Steady(level) => level.serialize(serializer),
            Self::Oscillating => "oscillating".serialize(serializer),
        }
    }
}
