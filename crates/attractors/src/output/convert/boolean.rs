//! Writing the formats of BoolNet, AEON and MaBoSS. An input gets itself as its rule, which means the same in all.

use super::logic::{Logic, Spelling};
use super::{Refusal, check_size};
use crate::model::Model;
use crate::model::format::text::some_of;

pub(super) fn boolnet(model: &Model) -> Result<String, Refusal> {
    write(model, "targets, factors\n", ["0", "1"], |name, formula, _| format!("{name}, {formula}\n"))
}

/// `-??` claims neither a sign nor an effect, so AEON's checks of regulations always pass.
pub(super) fn aeon(model: &Model) -> Result<String, Refusal> {
    write(model, "", ["false", "true"], |name, formula, logic| {
        let regulations =
            logic.regulators().map(|source| format!("{} -?? {name}\n", model.variables[source].name));
        format!("{}${name}: {formula}\n", regulations.collect::<String>())
    })
}

pub(super) fn maboss(model: &Model) -> Result<String, Refusal> {
    const RATES: &str = "  rate_up = @logic ? 1 : 0;\n  rate_down = @logic ? 0 : 1;\n";
    write(model, "", ["0", "1"], |name, formula, _| {
        format!("node {name} {{\n  logic = {formula};\n{RATES}}}\n\n")
    })
}

/// `entry` gives a variable's text from its name and its formula.
fn write(
    model: &Model,
    header: &str,
    constants: [&str; 2],
    entry: impl Fn(&str, &str, &Logic) -> String,
) -> Result<String, Refusal> {
    if let Some(names) = some_of(model.variables.iter().filter(|v| v.levels > 2).map(|v| v.name())) {
        return Err(format!(
            "this format is Boolean, but these have more than two levels: {names}; .sbml holds them"
        ));
    }
    let threshold =
        |index: usize, _, holds| format!("{}{}", if holds { "" } else { "!" }, model.variables[index].name);
    let spelling =
        Spelling { and: ["(", " & ", ")"], or: ["(", " | ", ")"], constants, threshold: &threshold };
    let mut out = header.to_owned();
    for (index, variable) in model.variables.iter().enumerate() {
        let (logic, mut formula) = (Logic::of(model, index)?, String::new());
        logic.write(&[logic.at_least(1)], &spelling, &mut formula)?;
        // A formula that starts with a parenthesis is all inside it.
        let bare = formula.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')).unwrap_or(&formula);
        out += &entry(&variable.name, bare, &logic);
        check_size(out.len())?;
    }
    Ok(out)
}
