//! The rules format: `setting: value` and `name = expression` lines, with arithmetic modulo the levels.

use std::borrow::Cow;
use std::collections::HashSet;

use super::draft::Draft;
use super::infix::{self, Function, Grammar, Infix};
use super::text::{Text, is_number, is_word, quoted, tokens, tokens_with, truth};
use crate::error::{Result, suggestion};
use crate::limits;
use crate::model::expression::Op;
use crate::model::{Model, Stepwise, names_in};

const DEFAULT_LEVELS: u8 = 3;

struct Modular {
    levels: u8,
    /// Whether `true` and `false` are constants. A file may give them rules instead.
    has_truth: bool,
}

impl Grammar for Modular {
    const OPERATORS: &'static str = "`+`, `-`, `*` or `^`";
    const POWERS: bool = true;

    fn prefix(token: &str) -> Option<Op> {
        (token == "-").then_some(Op::Negate)
    }

    fn infix(token: &str) -> Option<Infix> {
        match token {
            "+" => Some(Infix::Plain(Op::Add, 1)),
            "-" => Some(Infix::Plain(Op::Subtract, 1)),
            "*" => Some(Infix::Plain(Op::Multiply, 2)),
            _ => None,
        }
    }

    fn function(name: &str) -> std::result::Result<Function, String> {
        match name.to_ascii_lowercase().as_str() {
            "min" => Ok(Function::Fold(Op::Min)),
            "max" => Ok(Function::Fold(Op::Max)),
            "not" => Ok(Function::Not),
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
            Ok(truth(word).filter(|_| self.has_truth).map(|holds| holds * (self.levels - 1)))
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
    let has_truth = !sides(text).any(|(left, _)| truth(left.trim()).is_some());
    let grammar = Modular { levels: levels.map_or_else(|| settings.levels(text), Ok)?, has_truth };
    let f_is_rule_of_x = f_is_rule_of_x(text)?;

    let mut draft = Draft::new(text);
    for (left, right) in sides(text) {
        let written = draft.target(left, "")?;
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
    if levels.is_none() && settings.levels.is_none() {
        warn_of_default_levels(text);
    }
    warn_of_hyphen(text, &model);
    warn_of_wrapping(text, grammar.levels);
    Ok(model)
}

/// The left and right side of each rule.
pub(super) fn sides<'a>(text: &Text<'a>) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    text.lines().filter_map(|line| line.split_once('='))
}

/// Rules that hold no number above 1 may well have been meant as Boolean.
fn warn_of_default_levels(text: &Text) {
    if !sides(text).flat_map(|(_, right)| tokens(right)).any(|word| is_number(word) && truth(word).is_none())
    {
        text.warn("three levels were assumed; add the line `levels: 2` if the model is Boolean, or else `levels: 3`");
    }
}

/// `TNF-a` is suspect where one of its parts has no rule.
fn warn_of_hyphen(text: &Text, model: &Model) {
    let inputs: HashSet<_> = model.variables.iter().filter(|v| v.input).map(|v| v.name()).collect();
    let is_suspect = |word: &&str| {
        let is_name = word.contains('-') && word.split('-').all(is_word);
        is_name && word.split('-').any(|part| inputs.contains(part))
    };
    if let Some(word) = sides(text).flat_map(|(_, right)| tokens_with(right, "-")).find(is_suspect) {
        text.warn(format!(
            "{} in line {} is a subtraction; write a name with `_`, or put spaces around the `-`",
            quoted(word),
            text.line_of(word)
        ));
    }
}

/// Large numbers are usual in polynomials, but one that is compared was meant as a level.
fn warn_of_wrapping(text: &Text, levels: u8) {
    let is_large = |word: &str| is_number(word) && !word.parse().is_ok_and(|number: u8| number < levels);
    for (_, right) in sides(text).filter(|(_, right)| right.contains('(')) {
        let (mut open, mut before) = (Vec::new(), ["", ""]);
        for token in tokens(right) {
            let is_argument = matches!((before[0], token), ("(" | ",", ")" | ",")) && is_large(before[1]);
            if let Some(function) =
                open.last().filter(|name: &&&str| is_argument && Modular::function(name).is_ok())
            {
                let level =
                    Modular { levels, has_truth: false }.constant(before[1]).ok().flatten().unwrap_or(0);
                return text.warn(format!(
                    "{} in line {} is {level} inside `{function}`, since the levels are 0 to {}",
                    quoted(before[1]),
                    text.line_of(token),
                    levels - 1
                ));
            }
            match token {
                "(" => open.push(before[1]),
                ")" => drop(open.pop()),
                _ => {}
            }
            before = [before[1], token];
        }
    }
}

fn numbered(name: &str, letter: char) -> Option<&str> {
    name.strip_prefix(letter).filter(|number| is_number(number))
}

/// `f7 = ...` is the rule of `x7`, unless the right sides use `f7` and its like as variables.
fn f_is_rule_of_x(text: &Text) -> Result<bool> {
    let rules = || sides(text);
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
