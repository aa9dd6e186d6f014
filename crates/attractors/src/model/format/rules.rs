//! The rules format: `setting: value` and `name = expression` lines, with arithmetic modulo the levels.

use std::borrow::Cow;

use super::draft::Draft;
use super::infix::{self, Grammar};
use super::text::{Text, is_number, quoted, tokens};
use crate::error::{Result, suggestion};
use crate::limits;
use crate::model::expression::Op;
use crate::model::{Model, Stepwise, names_in};

const DEFAULT_LEVELS: u8 = 3;

struct Modular {
    levels: u8,
}

impl Grammar for Modular {
    const OPERATORS: &'static str = "`+`, `-`, `*` or `^`";
    const POWERS: bool = true;

    fn prefix(token: &str) -> Option<Op> {
        (token == "-").then_some(Op::Negate)
    }

    fn infix(token: &str) -> Option<(Op, u8)> {
        match token {
            "+" => Some((Op::Add, 1)),
            "-" => Some((Op::Subtract, 1)),
            "*" => Some((Op::Multiply, 2)),
            _ => None,
        }
    }

    fn function(name: &str) -> std::result::Result<Op, String> {
        match name.to_ascii_lowercase().as_str() {
            "min" => Ok(Op::Min),
            "max" => Ok(Op::Max),
            "not" => Ok(Op::Not),
            _ => Err(format!("unknown function {}: the functions are `min`, `max` and `not`", quoted(name))),
        }
    }

    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String> {
        if is_number(word) {
            let modulus = u32::from(self.levels);
            Ok(Some(
                word.bytes().fold(0, |value, digit| (value * 10 + u32::from(digit - b'0')) % modulus) as u8
            ))
        } else if word.starts_with(|c: char| c.is_ascii_digit()) {
            Err(format!("{} is neither a whole number nor a name; a product needs its `*`", quoted(word)))
        } else if Self::function(word).is_ok() {
            Err(format!("{} is a function, and needs its arguments in parentheses", quoted(word)))
        } else {
            Ok(None)
        }
    }
}

/// The value of each `setting: value` line.
#[derive(Default)]
struct Settings<'a> {
    levels: Option<&'a str>,
    variables: Option<&'a str>,
    stepwise: Option<&'a str>,
}

impl<'a> Settings<'a> {
    fn set(&mut self, text: &Text, name: &str, value: &'a str) -> Result<()> {
        let slot = match name.split_whitespace().collect::<Vec<_>>().join(" ").to_ascii_lowercase().as_str() {
            "levels" | "number of states" => &mut self.levels,
            "number of variables" => &mut self.variables,
            "stepwise" => &mut self.stepwise,
            _ => {
                let known = "`levels`, `stepwise`, `NUMBER OF STATES` and `NUMBER OF VARIABLES`";
                return Err(text.error(name, format!("unknown setting {}: there are {known}", quoted(name))));
            }
        };
        match slot.replace(value) {
            Some(first) if first != value => Err(text.clash(
                value,
                format!("a second value for {}", quoted(name)),
                first,
                "its first value",
            )),
            _ => Ok(()),
        }
    }

    fn levels(&self, text: &Text) -> Result<u8> {
        let Some(value) = self.levels else { return Ok(DEFAULT_LEVELS) };
        value.parse().ok().filter(|levels| (2..=limits::LEVELS).contains(&u32::from(*levels))).ok_or_else(
            || {
                let range = format!("the number of levels must be in the range 2 to {}", limits::LEVELS);
                text.error(value, format!("{range}, found {}", quoted(value)))
            },
        )
    }

    fn check_variables(&self, text: &Text, model: &Model) -> Result<()> {
        let count = model.variables.len();
        let Some(value) = self.variables.filter(|value| value.parse() != Ok(count)) else { return Ok(()) };
        let input = model.variables.iter().find(|variable| variable.input);
        let note = input.map(|input| format!(", counting {}, which has no rule", quoted(&input.name)));
        let cause = format!("NUMBER OF VARIABLES is {}, but the model has {count}", quoted(value));
        Err(text.error(value, cause + &note.unwrap_or_default()))
    }

    fn apply_stepwise(&self, text: &Text, model: &mut Model) -> Result<()> {
        let Some(list) = self.stepwise else { return Ok(()) };
        let stepwise = Stepwise::from(list);
        if matches!(stepwise, Stepwise::Only(_))
            && let Some(name) = names_in(list).find(|name| model.position(name).is_err())
        {
            let cause =
                format!("the model has no variable {}{}", quoted(name), suggestion(model.nearest(name)));
            return Err(text.error(name, cause));
        }
        model.set_stepwise(&stepwise).map(drop)
    }
}

pub(super) fn read(text: &Text, levels: Option<u8>) -> Result<Model> {
    let mut settings = Settings::default();
    for line in text.lines().filter(|line| !line.contains('=')) {
        let (name, value) =
            line.split_once(':').ok_or_else(|| text.error(line, "expected `name = expression`"))?;
        settings.set(text, name.trim(), value.trim())?;
    }
    let grammar = Modular { levels: levels.map_or_else(|| settings.levels(text), Ok)? };
    let f_is_rule_of_x = f_is_rule_of_x(text)?;

    let mut draft = Draft::new(text);
    for (left, right) in text.lines().filter_map(|line| line.split_once('=')) {
        let written = draft.target(left)?;
        if grammar.constant(written) != Ok(None) {
            return Err(text.error(written, format!("{} cannot be a variable's name", quoted(written))));
        }
        let name = match numbered(written, 'f') {
            Some(number) if f_is_rule_of_x => Cow::Owned(format!("x{number}")),
            _ => Cow::Borrowed(written),
        };
        let rule = infix::parse(&grammar, &mut draft, right)?;
        draft.define(name, written, rule)?;
    }
    let mut model = draft.finish(grammar.levels)?;
    settings.check_variables(text, &model)?;
    settings.apply_stepwise(text, &mut model)?;
    Ok(model)
}

fn numbered(name: &str, letter: char) -> Option<&str> {
    name.strip_prefix(letter).filter(|number| is_number(number))
}

/// `f7 = ...` is the rule of `x7`, unless the right sides use `f7` and its like as variables.
fn f_is_rule_of_x(text: &Text) -> Result<bool> {
    let rules = || text.lines().filter_map(|line| line.split_once('='));
    if !rules().any(|(left, _)| numbered(left.trim(), 'f').is_some()) {
        return Ok(true);
    }
    let used =
        |letter| rules().flat_map(|(_, right)| tokens(right)).find(|word| numbered(word, letter).is_some());
    match (used('f'), used('x')) {
        (Some(f), Some(_)) => {
            let cause =
                format!("{} names the rule of `x{}`, so it cannot be a variable too", quoted(f), &f[1..]);
            Err(text.error(f, cause))
        }
        (f, _) => Ok(f.is_none()),
    }
}
