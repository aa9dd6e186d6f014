//! What a simulation accepts, as MaBoSS does, although it is probably a mistake.

use std::collections::HashSet;

use super::model::StochasticModel;
use super::settings::{Configured, StochasticSettings};
use super::start::Start;
use crate::error::Result;
use crate::model::Model;
use crate::model::format::describe_unread;
use crate::model::format::text::some_of;
use crate::model::rates::{Place, Statement};

/// pyMaBoSS writes this into every .cfg file, and reads it only in a mutant's rates.
const MUTANT_COUNT: &str = "nb_mutable";

pub(super) fn list(model: &StochasticModel, settings: &StochasticSettings) -> Result<Vec<String>> {
    let configured = Configured::new(model, &settings.parameters)?;
    let read = read_parameters(model, &configured);
    let mut warnings = unread_in_files(model, &read);
    let set =
        configured.parameters.iter().filter(|(name, (_, place))| place.is_none() && !read.contains(*name));
    let mut set: Vec<_> = set.map(|(&name, _)| name).collect();
    set.sort_unstable();
    warnings
        .extend(some_of(set).map(|names| format!("setting {names} has no effect, since nothing reads it")));
    warnings.extend(fractional_starts(&model.model, &configured));
    warnings.extend(pinned_starts(&model.model, &settings.start));
    Ok(warnings)
}

/// The parameters on which a rate, a setting or a start depends, also by way of other parameters.
fn read_parameters<'a>(model: &'a StochasticModel, configured: &Configured) -> HashSet<&'a str> {
    let rates = &model.rates;
    let mut read: HashSet<_> = rates.formulas.parameters_in(rates.of_variables.as_flattened()).collect();
    let is_set_by_caller = |name: &str| matches!(configured.parameters.get(name), Some((_, None)));
    // A statement reads only what is above it, so one pass upwards finds all.
    for (_, statement) in model.config.statements.iter().rev() {
        let roots = match statement {
            Statement::Parameter(name, _) if !read.contains(name.as_str()) || is_set_by_caller(name) => {
                continue;
            }
            Statement::Parameter(_, formula)
            | Statement::Setting(_, formula)
            | Statement::Internal(_, formula)
            | Statement::Start(_, formula) => vec![*formula],
            Statement::JointStart(_, choices) => {
                choices.iter().flat_map(|(weight, levels)| levels.iter().chain([weight])).copied().collect()
            }
        };
        read.extend(model.config.formulas.parameters_in(&roots));
    }
    read
}

/// A warning for each .cfg file that assigns parameters to no purpose.
fn unread_in_files(model: &StochasticModel, read: &HashSet<&str>) -> Vec<String> {
    // One that only gives way to the caller's value is no mistake of the file's.
    let used: HashSet<_> = model.config.formulas.parameters.iter().map(String::as_str).collect();
    let of_file = |statements: &[(Place, Statement)]| {
        let (mut assigned, mut unread, mut places) = (HashSet::new(), Vec::new(), Vec::new());
        for (place, statement) in statements {
            if let Statement::Parameter(name, _) = statement
                && assigned.insert(name.as_str())
                && !(read.contains(name.as_str()) || used.contains(name.as_str()) || name == MUTANT_COUNT)
            {
                unread.push(format!("${name}"));
                places.push(place);
            }
        }
        let unassigned: Vec<_> = read.difference(&assigned).map(|name| format!("${name}")).collect();
        let [unread, unassigned] =
            [&unread, &unassigned].map(|it| Vec::from_iter(it.iter().map(String::as_str)));
        let warning = describe_unread(&unread, &unassigned, |place| places[place].line())?;
        Some(format!("{}: {warning}", places[0].origin()))
    };
    model
        .config
        .statements
        .chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.0.file, &b.0.file))
        .filter_map(of_file)
        .collect()
}

fn fractional_starts(model: &Model, configured: &Configured) -> Option<String> {
    let (&(place, variable, level), rest) = configured.fractional_starts.split_first()?;
    let (origin, line, name) = (place.origin(), place.line(), &model.variables[variable].name);
    let others = some_of(rest.iter().map(|it| model.variables[it.1].name.as_str()));
    let others = others.map(|others| format!(" (and so do those of {others})")).unwrap_or_default();
    Some(format!(
        "{origin}: `{name}.istate = {level}` in line {line} means on in every run, here and in MaBoSS{others}; \
         for a probability write `[{name}].istate = 1 - {level} [0], {level} [1];`"
    ))
}

fn pinned_starts(model: &Model, starts: &[(String, Start)]) -> Option<String> {
    let is_overridden = |(name, start): &&(String, Start)| {
        let Ok(variable) = model.position(name).map(|index| &model.variables[index]) else { return false };
        match start {
            // Against a pin by name, another level is an error.
            Start::Level(_) if variable.pinned_by_name().is_some() => false,
            _ => variable.fixed.is_some_and(|level| *start != Start::Level(level.into())),
        }
    };
    let names = some_of(starts.iter().filter(is_overridden).map(|(name, _)| name.as_str()))?;
    Some(format!("the start of {names} has no effect, since a fixed variable starts at its fixed level"))
}
