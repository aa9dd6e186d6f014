//! The distribution of starting states.

use std::str::FromStr;

use super::random;
use crate::error::{Error, Result};
use crate::model::{Model, OTHER_INPUTS};

/// How one variable starts. Unlike a pin, this leaves it free to change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Start {
    /// At this level.
    Level(u32),
    /// At the levels from 0 up, in proportion to these weights.
    Weights(Vec<f64>),
}

impl Start {
    /// At level 1 with this probability, and otherwise at 0.
    pub fn on_with(probability: f64) -> Self {
        Self::Weights(vec![1.0 - probability, probability])
    }
}

/// Reads a level as `2`, the probability of level 1 as `0.3` or `30%`, or a weight for each level as `1:2:1`.
impl FromStr for Start {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse::<f64>().ok();
        let probability = text.trim().strip_suffix('%').map_or(number(text), |it| Some(number(it)? / 100.0));
        let start = match text.trim().parse() {
            Ok(level) => Some(Self::Level(level)),
            _ if text.contains(':') => text.split(':').map(number).collect::<Option<_>>().map(Self::Weights),
            _ => probability.filter(|it| (0.0..=1.0).contains(it)).map(Self::on_with),
        };
        let reason = format!("`{text}` is not a level, a probability such as 0.3, or weights such as 1:2:1");
        start.ok_or(Error::Setting { reason })
    }
}

/// Each variable that `chosen` covers, by name or by `*`, with its start.
fn starts_by_variable<'a>(model: &Model, chosen: &'a [(String, Start)]) -> Result<Vec<(usize, &'a Start)>> {
    let (mut named, mut others) = (vec![None; model.variables.len()], None);
    for (name, start) in chosen {
        let slot = if name == OTHER_INPUTS {
            &mut others
        } else {
            let variable = model.position(name)?;
            if let Start::Level(level) = start {
                model.check_condition(variable, *level, || "the start".into())?;
            }
            &mut named[variable]
        };
        if slot.replace(start).is_some_and(|earlier| earlier != start) {
            return Err(Error::Setting { reason: format!("`{name}` is given two different starts") });
        }
    }
    Ok(named
        .into_iter()
        .enumerate()
        .filter_map(|(variable, start)| Some((variable, start.or(others)?)))
        .collect())
}

/// Variables that are drawn together, and the levels that they may get, each with a weight above 0.
pub(super) struct Group {
    pub(super) variables: Vec<usize>,
    choices: Vec<(f64, Vec<u8>)>,
}

impl Group {
    pub(super) fn uniform(model: &Model, variable: usize) -> Self {
        let choices = (0..model.variables[variable].levels).map(|level| (1.0, vec![level])).collect();
        Self { variables: vec![variable], choices }
    }

    /// As in MaBoSS, a Boolean variable is on at any level but 0.
    pub(super) fn new(
        model: &Model,
        variables: Vec<usize>,
        written: Vec<(f64, Vec<f64>)>,
    ) -> Result<Self, String> {
        let level = |(&index, &level): (&usize, &f64)| match &model.variables[index] {
            variable if variable.levels == 2 && !level.is_nan() => Ok(u8::from(level != 0.0)),
            variable if (0..variable.levels).any(|it| f64::from(it) == level) => Ok(level as u8),
            variable => Err(format!(
                "`{}` has the levels 0 to {}, and not {level}",
                variable.name,
                variable.levels - 1
            )),
        };
        let mut choices = Vec::new();
        for (weight, levels) in written {
            if !(0.0..f64::INFINITY).contains(&weight) {
                return Err(format!("a starting weight is {weight}, but it must be finite and not negative"));
            }
            let levels = variables.iter().zip(&levels).map(level).collect::<Result<_, _>>()?;
            choices.extend((weight > 0.0).then_some((weight, levels)));
        }
        if choices.is_empty() {
            Err("all the starting weights are 0".into())
        } else {
            Ok(Self { variables, choices })
        }
    }

    fn of_start(model: &Model, variable: usize, start: &Start) -> Result<Self> {
        let choices = match start {
            Start::Level(level) => vec![(1.0, vec![model.checked_level(variable, *level)?.into()])],
            Start::Weights(weights) => {
                model.checked_level(variable, weights.len().saturating_sub(1) as u32)?;
                (0u8..).zip(weights).map(|(level, &weight)| (weight, vec![level.into()])).collect()
            }
        };
        let name = model.variables[variable].label();
        Self::new(model, vec![variable], choices)
            .map_err(|cause| Error::Setting { reason: format!("`{name}`: {cause}") })
    }
}

/// How one variable is drawn: the random number with this `source` picks one of some [`Choice`]s.
#[derive(Clone, Copy, Default)]
pub(super) struct Draw {
    pub(super) source: u32,
    pub(super) first: u32,
    pub(super) last: u32,
}

/// The level for random numbers up to `most`, above those of the choice before it.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::NoUninit)]
pub(super) struct Choice {
    most: u64,
    level: u64,
}

/// Each variable's starting level as a function of the run. Those of a group share their random number.
pub(super) struct Starts {
    pub(super) draws: Vec<Draw>,
    pub(super) choices: Vec<Choice>,
}

impl Starts {
    /// `chosen` overrides the files' `groups`. The rest of a group that loses a variable is drawn as before.
    pub(super) fn new(model: &Model, groups: &[Group], chosen: &[(String, Start)]) -> Result<Self> {
        let count = model.variables.len();
        let mut starts = Self { draws: vec![Draw::default(); count], choices: Vec::new() };
        (0..count).for_each(|variable| starts.set(&Group::uniform(model, variable), variable));
        (count..).zip(groups).for_each(|(source, group)| starts.set(group, source));
        for (variable, start) in starts_by_variable(model, chosen)? {
            starts.set(&Group::of_start(model, variable, start)?, variable);
        }
        Ok(starts)
    }

    fn set(&mut self, group: &Group, source: usize) {
        // Weights near the largest number would overflow their sum.
        let largest = group.choices.iter().map(|choice| choice.0).fold(0.0, f64::max);
        let total: f64 = group.choices.iter().map(|choice| choice.0 / largest).sum();
        for (place, &variable) in group.variables.iter().enumerate() {
            let (first, mut sum) = (self.choices.len() as u32, 0.0);
            for (weight, levels) in &group.choices {
                sum += weight / largest;
                self.choices.push(Choice {
                    most: (sum / total * u64::MAX as f64) as u64,
                    level: levels[place].into(),
                });
            }
            self.draws[variable] = Draw { source: source as u32, first, last: self.choices.len() as u32 - 1 };
        }
    }

    #[inline(always)]
    pub(super) fn level(&self, variable: usize, stream: u64) -> u8 {
        let Draw { source, first, last } = self.draws[variable];
        let bits = random::for_start(stream, source);
        let passed = match &self.choices[first as usize..last as usize] {
            [only] => usize::from(only.most < bits),
            earlier => earlier.partition_point(|choice| choice.most < bits),
        };
        self.choices[first as usize + passed].level as u8
    }
}
