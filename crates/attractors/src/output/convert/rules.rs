//! Writing the rules format, in which all variables have the same levels.

use super::Refusal;
use super::logic::{Logic, Spelling};
use crate::model::Model;
use crate::model::expression::Op;

pub(super) fn write(model: &Model) -> Result<String, Refusal> {
    let first = &model.variables[0];
    if let Some(other) = model.variables.iter().find(|other| other.levels != first.levels) {
        return Err(format!(
            "in this format all variables have the same levels, but `{}` has {} and `{}` has {}; .sbml holds them",
            first.name, first.levels, other.name, other.levels
        ));
    }
    let mut out = format!("levels: {}\n", first.levels);
    let stepwise: Vec<_> = model.variables.iter().filter(|v| v.stepwise).map(|v| v.name()).collect();
    match stepwise.len() {
        0 => {}
        count if count == model.variables.len() => out += "stepwise: all\n",
        _ => out += &format!("stepwise: {}\n", stepwise.join(" ")),
    }
    for (index, variable) in model.variables.iter().enumerate() {
        out += &format!("\n{} = ", variable.name);
        match model.rules[index].as_ref().and_then(|rule| as_written(model, &rule.0)) {
            Some(expression) => out += &expression,
            None => write_thresholds(model, index, &mut out)?,
        }
    }
    Ok(out + "\n")
}

/// The expression, if this format has all its operators.
fn as_written(model: &Model, ops: &[Op]) -> Option<String> {
    // Each operation has the text that goes before and after its own. The stack has each operand's first operation,
    // and how tightly its last one binds.
    let (mut before, mut after) = (vec![Vec::<&str>::new(); ops.len()], vec![String::new(); ops.len()]);
    let mut stack: Vec<(usize, u8)> = Vec::new();
    for (place, &op) in ops.iter().enumerate() {
        // What opens, separates and closes the operands; how tightly each must bind; and how tightly this does.
        let (open, separator, close, needs, binding): (_, _, String, &[u8], _) = match op {
            Op::Level(level) => ("", "", level.to_string(), &[], 5),
            Op::Variable(index) => ("", "", model.variables[index as usize].name.clone(), &[], 5),
            Op::Not => ("not(", "", ")".into(), &[0], 5),
            Op::Min => ("min(", ", ", ")".into(), &[0, 0], 5),
            Op::Max => ("max(", ", ", ")".into(), &[0, 0], 5),
            Op::Power(exponent) => ("", "", format!("^{exponent}"), &[5], 4),
            Op::Negate => ("-", "", String::new(), &[4], 3),
            Op::Multiply => ("", "*", String::new(), &[2, 3], 2),
            Op::Add => ("", " + ", String::new(), &[1, 2], 1),
            Op::Subtract => ("", " - ", String::new(), &[1, 2], 1),
            Op::AtLeast(..) | Op::Xor | Op::Override(_) => return None,
        };
        let operands = stack.split_off(stack.len() - needs.len());
        for (number, (&(start, has), &needed)) in operands.iter().zip(needs).enumerate() {
            let next = operands.get(number + 1);
            let end = next.map_or(place, |next| next.0) - 1;
            if has < needed {
                before[start].push("(");
                after[end].push(')');
            }
            after[end].extend(next.map(|_| separator));
        }
        let start = operands.first().map_or(place, |first| first.0);
        before[start].push(open);
        after[place] = close;
        stack.push((start, binding));
    }
    Some(
        before
            .iter()
            .zip(&after)
            .flat_map(|(before, after)| before.iter().rev().copied().chain([&**after]))
            .collect(),
    )
}

/// The highest level whose condition holds. A condition is the top level or 0.
fn write_thresholds(model: &Model, index: usize, out: &mut String) -> Result<(), Refusal> {
    if model.rules[index].is_none() {
        *out += &model.variables[index].name;
        return Ok(());
    }
    let (logic, top) = (Logic::of(model, index)?, model.variables[index].levels - 1);
    let threshold = |index: usize, level: u8, holds| {
        let name = &model.variables[index].name;
        // The difference is -1, which is the top level, where the variable has reached `level`.
        let reached = if top == 1 {
            name.clone()
        } else {
            format!("min({name}, {}) - min({name}, {level})", level - 1)
        };
        if holds { reached } else { format!("not({reached})") }
    };
    let constants = ["0", &top.to_string()];
    let spelling =
        Spelling { and: ["min(", ", ", ")"], or: ["max(", ", ", ")"], constants, threshold: &threshold };
    if top == 1 {
        return logic.write(&[logic.at_least(1)], &spelling, out);
    }
    for level in 1..=top {
        *out += &format!("{}min({level}, ", if level == 1 { "max(" } else { "), " });
        logic.write(&[logic.at_least(level)], &spelling, out)?;
    }
    *out += "))";
    Ok(())
}
