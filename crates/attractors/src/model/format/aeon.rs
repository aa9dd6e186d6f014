//! AEON's format: regulations such as `B -> A`, and rules such as `$A: B & !C`. Every function must be given.

use std::collections::HashSet;

use super::boolnet::define;
use super::draft::Draft;
use super::infix::{Function, Grammar, Infix, and_or};
use super::text::{Text, is_one_word, is_word, quoted, tokens, truth};
use crate::error::Result;
use crate::model::Model;
use crate::model::expression::Op;

const PARTIAL: &str = "only fully specified AEON models are supported";

struct Aeon;

impl Grammar for Aeon {
    const OPERATORS: &'static str = "`&`, `|`, `^`, `=>` or `<=>`";

    fn infix(token: &str) -> Option<Infix> {
        match token {
            "<=>" => Some(Infix::AfterNot(Op::Xor, 1)),
            "=>" => Some(Infix::AfterNot(Op::Max, 2)),
            "^" => Some(Infix::Plain(Op::Xor, 5)),
            _ => and_or(token),
        }
    }

    fn function(name: &str) -> std::result::Result<Function, String> {
        Err(format!("{} is an unknown function; {PARTIAL}", quoted(name)))
    }

    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String> {
        Ok(truth(word))
    }
}

/// Whether `line` can be an AEON file's first.
pub(super) fn starts_with(line: &str) -> bool {
    rule(line).is_some_and(|(left, _)| is_one_word(left, "")) || regulation(line).is_some()
}

fn rule(line: &str) -> Option<(&str, &str)> {
    let (left, right) = line.strip_prefix('$')?.split_once(':')?;
    Some((left.trim(), right))
}

/// The regulator and its target.
pub(super) fn regulation(line: &str) -> Option<[&str; 2]> {
    let (source, rest) = line.split_once('-')?;
    let rest = rest.strip_prefix(['>', '|', '?'])?;
    let names = [source.trim(), rest.strip_prefix('?').unwrap_or(rest).trim()];
    names.iter().all(|name| is_one_word(name, "") && truth(name).is_none()).then_some(names)
}

pub(super) fn read(text: &Text) -> Result<Model> {
    let (mut draft, mut regulations, mut ruled) = (Draft::new(text), Vec::new(), HashSet::new());
    for line in text.lines() {
        if let Some((left, right)) = rule(line) {
            define(&Aeon, &mut draft, left, right)?;
            ruled.insert(left);
        } else {
            let expected = "expected a regulation such as `B -> A`, or a rule such as `$A: B`";
            regulations.push(regulation(line).ok_or_else(|| text.error(line, expected))?);
        }
    }
    let mut declared = ruled.clone();
    for [source, target] in regulations {
        if !ruled.contains(target) {
            return Err(
                text.error(target, format!("{} has regulators but no function; {PARTIAL}", quoted(target)))
            );
        }
        draft.mention(source.into(), source)?;
        declared.insert(source);
    }
    let mut words = text.lines().filter_map(rule).flat_map(|(_, right)| tokens(right));
    match words.find(|word| is_word(word) && truth(word).is_none() && !declared.contains(word)) {
        Some(name) => {
            let cause =
                format!("{} is in no regulation, so it is an unknown function; {PARTIAL}", quoted(name));
            Err(text.error(name, cause))
        }
        None => draft.finish(2),
    }
}
