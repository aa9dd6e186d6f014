//! The names that each format allows, and new ones in place of the others.

use std::collections::HashSet;

use super::Format;
use crate::model::Model;
use crate::model::format::text::{NAME_SIGNS, is_number, is_one_word, some_of, truth};

fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn allows(format: Format, name: &str) -> bool {
    let is_one_of = |words: &[&str]| words.iter().any(|word| name.eq_ignore_ascii_case(word));
    let starts_well = !name.starts_with(|c: char| c.is_ascii_digit());
    match format {
        Format::Sbml => is_plain(name) && starts_well,
        _ if truth(name).is_some() => false,
        Format::BoolNet => is_one_word(name, NAME_SIGNS) && !name.split('.').all(is_number),
        Format::Aeon => is_plain(name),
        Format::MaBoss => {
            is_plain(name) && starts_well && !is_one_of(&["node", "and", "or", "xor", "not", "log", "exp"])
        }
        Format::Rules => {
            // `f7 = ...` would be the rule of `x7`, and `stepwise: all` would not name one variable.
            let is_special = name.strip_prefix('f').is_some_and(is_number)
                || is_one_of(&["min", "max", "not", "all", "none"]);
            is_one_word(name, "") && starts_well && !is_special
        }
    }
}

/// Renames the variables that need it, and reports each of them and any labels that are lost.
pub(super) fn fit(model: &mut Model, format: Format, warnings: &mut Vec<String>) {
    let labels = some_of(model.variables.iter().filter_map(|variable| variable.label.as_deref()));
    if let Some(labels) = labels.filter(|_| format != Format::Sbml) {
        warnings.push(format!("this format has ids alone, so these names are left out: {labels}"));
    }
    let mut taken: HashSet<_> =
        model.variables.iter().flat_map(|v| [v.name.clone(), v.label().to_owned()]).collect();
    let mut changes = Vec::new();
    for variable in model.variables.iter_mut().filter(|variable| !allows(format, &variable.name)) {
        let mut name = variable.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !allows(format, &name) || name.starts_with('_') {
            name.insert_str(0, "v_");
        }
        let stem = name.clone();
        for number in 2.. {
            if taken.insert(name.clone()) {
                break;
            }
            name = format!("{stem}_{number}");
        }
        changes.push(format!("`{}` is `{name}`", variable.name));
        variable.label.get_or_insert(std::mem::replace(&mut variable.name, name));
    }
    if !changes.is_empty() {
        warnings.push(format!("this format cannot hold some names, so {}", changes.join(", ")));
    }
    let unusual =
        model.variables.iter().map(|variable| variable.name()).filter(|name| !allows(Format::Sbml, name));
    if let Some(names) = some_of(unusual).filter(|_| format == Format::BoolNet) {
        warnings.push(format!("other programs may not read these names: {names}"));
    }
}
