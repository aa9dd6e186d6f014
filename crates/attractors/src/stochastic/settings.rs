//! Every option of a stochastic simulation, and what the .cfg files give for those that are not set.

use std::collections::{HashMap, HashSet};

use kernsmith_runtime::{Device, DeviceOptions};

use super::model::StochasticModel;
use super::start::{Group, Start};
use crate::error::{Error, Result, suggestion};
use crate::model::Model;
use crate::model::formula::{Formula, Formulas};
use crate::model::rates::{Config, Place, Setting, Statement};
use crate::study::readout::Readout;

/// The methods of `Stochastic` with the same names describe these. `None` leaves a value to the .cfg files.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct StochasticSettings {
    pub runs: Option<u64>,
    pub time: Option<f64>,
    pub tick: Option<f64>,
    pub seed: Option<u64>,
    pub discrete: Option<bool>,
    pub start: Vec<(String, Start)>,
    pub parameters: Vec<(String, f64)>,
    pub watch: Vec<String>,
    /// Lowers the limits on listed patterns and fixed points, so that tests can reach them.
    pub most_listed: Option<usize>,
    /// Without one, the simulation takes the device that should be fastest.
    pub device: Option<Device>,
    pub device_options: DeviceOptions,
}

/// MaBoSS's defaults.
impl StochasticSettings {
    pub const RUNS: u64 = 10_000;
    pub const TIME: f64 = 1000.0;
    pub const TICK: f64 = 0.5;
}

/// A value, and the statement that gave it unless the caller did.
pub(super) type Given<'a> = (f64, Option<&'a Place>);

pub(super) fn mistake(place: Option<&Place>, reason: String) -> Error {
    match place {
        Some(place) => place.error(reason),
        None => Error::Setting { reason },
    }
}

/// What a model's .cfg files come to.
pub(super) struct Configured<'a> {
    pub(super) parameters: HashMap<&'a str, Given<'a>>,
    settings: [Option<Given<'a>>; 5],
    internal: Vec<bool>,
    pub(super) starts: Vec<Group>,
    /// Each `istate` that gives a Boolean variable a level between 0 and 1, which is on.
    pub(super) fractional_starts: Vec<(&'a Place, usize, f64)>,
}

impl<'a> Configured<'a> {
    /// Carries out the statements in order. A parameter in `set` has that value throughout.
    pub(super) fn new(model: &'a StochasticModel, set: &'a [(String, f64)]) -> Result<Self> {
        Self::of_statements(model, set, &model.config.statements)
    }

    /// Only what `is_internal` needs, since the other statements may read parameters that are not set yet.
    pub(super) fn for_readout(model: &'a StochasticModel) -> Result<Self> {
        let Config { formulas, statements } = &model.config;
        let (mut needed, mut kept) = (HashSet::new(), Vec::new());
        for entry @ (_, statement) in statements.iter().rev() {
            let formula = match statement {
                Statement::Internal(_, formula) => formula,
                Statement::Parameter(name, formula) if needed.contains(name.as_str()) => formula,
                _ => continue,
            };
            needed.extend(formulas.parameters_in(&[*formula]));
            kept.push(entry);
        }
        Self::of_statements(model, &[], kept.into_iter().rev())
    }

    fn of_statements(
        model: &'a StochasticModel,
        set: &'a [(String, f64)],
        statements: impl IntoIterator<Item = &'a (Place, Statement)>,
    ) -> Result<Self> {
        let (config, variables) = (&model.config, &model.model.variables);
        let parameters = given_parameters(model, set)?;
        let internal = vec![false; variables.len()];
        let mut done =
            Self { parameters, settings: [None; 5], internal, starts: vec![], fractional_starts: vec![] };
        let (mut values, mut has_start) =
            (vec![0.0; config.formulas.all().len()], vec![false; variables.len()]);
        for (place, statement) in statements {
            let mut value = |formula| done.evaluate(&config.formulas, formula, place, &mut values);
            let start = match *statement {
                Statement::Parameter(ref name, formula) => {
                    if !matches!(done.parameters.get(name.as_str()), Some((_, None))) {
                        let given = (value(formula)?, Some(place));
                        done.parameters.insert(name, given);
                    }
                    continue;
                }
                Statement::Setting(setting, formula) => {
                    done.settings[setting as usize] = Some((value(formula)?, Some(place)));
                    continue;
                }
                Statement::Internal(variable, formula) => {
                    done.internal[variable] = value(formula)? != 0.0;
                    continue;
                }
                Statement::Start(variable, formula) => match value(formula)? {
                    ..0.0 => Ok(Group::uniform(&model.model, variable)),
                    level => {
                        if level > 0.0 && level < 1.0 {
                            done.fractional_starts.push((place, variable, level));
                        }
                        Group::new(&model.model, vec![variable], vec![(1.0, vec![level])])
                    }
                },
                Statement::JointStart(ref variables, ref choices) => {
                    let choice = |(weight, levels): &(Formula, Vec<Formula>)| {
                        Ok((
                            value(*weight)?,
                            levels.iter().map(|&level| value(level)).collect::<Result<_>>()?,
                        ))
                    };
                    Group::new(
                        &model.model,
                        variables.clone(),
                        choices.iter().map(choice).collect::<Result<_>>()?,
                    )
                }
            };
            let start = start.map_err(|cause| place.error(cause))?;
            if let Some(&twice) =
                start.variables.iter().find(|&&it| std::mem::replace(&mut has_start[it], true))
            {
                return Err(place.error(format!("a second `istate` for `{}`", variables[twice].name)));
            }
            done.starts.push(start);
        }
        Ok(done)
    }

    fn evaluate(
        &self,
        formulas: &Formulas,
        formula: Formula,
        place: &Place,
        values: &mut [f64],
    ) -> Result<f64> {
        if let Some(name) = formulas.parameters_in(&[formula]).find(|it| !self.parameters.contains_key(it)) {
            return Err(place.error(format!("`${name}` has no value yet")));
        }
        let known = |number: usize| self.parameters[formulas.parameters[number].as_str()].0;
        formulas.evaluate(formulas.parts(&[formula], |_| true), known, |_| 0, values);
        Ok(values[formula.index()])
    }

    /// `chosen` by the caller, or else the files' value, or else `default`.
    pub(super) fn setting(&self, setting: Setting, chosen: Option<f64>, default: f64) -> Given<'a> {
        chosen.map(|value| (value, None)).or(self.settings[setting as usize]).unwrap_or((default, None))
    }

    pub(super) fn readout(&self, model: &Model) -> Readout {
        Readout::among(
            &model.variables,
            (0..self.internal.len()).filter(|&index| !self.internal[index]).collect(),
        )
    }
}

/// The caller's parameters, each of which the model or a .cfg file must name.
fn given_parameters<'a>(
    model: &StochasticModel,
    set: &'a [(String, f64)],
) -> Result<HashMap<&'a str, Given<'a>>> {
    let assigned = model.config.statements.iter().filter_map(|(_, statement)| match statement {
        Statement::Parameter(name, _) => Some(name),
        _ => None,
    });
    let known =
        model.rates.formulas.parameters.iter().chain(&model.config.formulas.parameters).chain(assigned);
    let check = |(name, value): &'a (String, f64)| {
        let name = name.strip_prefix('$').unwrap_or(name);
        if known.clone().any(|known| known == name) {
            return Ok((name, (*value, None)));
        }
        let short: String = name.chars().take(100).collect();
        let nearest = known.clone().min_by_key(|known| strsim::osa_distance(known, &short));
        let (origin, hint) = (&model.model.origin, suggestion(nearest.map(String::as_str)));
        Err(Error::Setting { reason: format!("{origin} has no parameter `{name}`{hint}") })
    };
    let mut parameters = HashMap::new();
    for entry in set {
        let (name, given): (_, Given) = check(entry)?;
        if parameters.insert(name, given).is_some_and(|(earlier, _)| earlier != given.0) {
            return Err(Error::Setting { reason: format!("the parameter `{name}` is set to two values") });
        }
    }
    Ok(parameters)
}
