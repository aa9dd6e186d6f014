//! Boolean rules with word operators: `A = B AND NOT C`, and BooleanNet's `A* = B and not C`.

use super::boolnet::{boolean_constant, define};
use super::draft::Draft;
use super::infix::{Grammar, Infix, and_or};
use super::rules::sides;
use super::text::{NAME_SIGNS, Text, is_number, is_one_word, quoted, tokens, tokens_with, truth};
use crate::error::Result;
use crate::model::Model;
use crate::model::expression::Op;

struct Words {
    is_booleannet: bool,
}

impl Grammar for Words {
    const OPERATORS: &'static str = "`and` or `or`";
    const NAME_SIGNS: &'static str = NAME_SIGNS;

    fn prefix(token: &str) -> Option<Op> {
        (matches!(token, "!" | "~") || token.eq_ignore_ascii_case("not")).then_some(Op::Not)
    }

    fn infix(token: &str) -> Option<Infix> {
        match token {
            _ if token.eq_ignore_ascii_case("and") => and_or("&"),
            _ if token.eq_ignore_ascii_case("or") => and_or("|"),
            _ => and_or(token),
        }
    }

    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String> {
        match word {
            "Random" if self.is_booleannet => {
                Err("`Random` is not supported in a rule, which needs one value".into())
            }
            _ => boolean_constant(word),
        }
    }
}

fn is_starred(left: &str) -> bool {
    left.trim_end().ends_with('*')
}

/// Whether the file has a mark of this format, and no setting of a rules file.
pub(super) fn fits(text: &Text) -> bool {
    let has_operator = |right| {
        let mut words = tokens_with(right, NAME_SIGNS).peekable();
        while let Some(word) = words.next() {
            let is_call = word.eq_ignore_ascii_case("not") && words.peek() == Some(&"(");
            if Words::infix(word).is_some() || Words::prefix(word).is_some() && !is_call {
                return true;
            }
        }
        false
    };
    !text.lines().any(|line| line.contains(':') && !line.contains('='))
        && sides(text).any(|(left, right)| is_starred(left) || has_operator(right))
}

/// Whether `True` or `False` is all that tells the file from a rules file.
pub(super) fn has_truth_and_no_arithmetic(text: &Text) -> bool {
    let words = || sides(text).flat_map(|(_, right)| tokens(right));
    words().any(|word| truth(word).is_some() && !is_number(word))
        && !words().any(|word| matches!(word, "+" | "-"))
}

pub(super) fn read(text: &Text) -> Result<Model> {
    let grammar = Words { is_booleannet: sides(text).any(|(left, _)| is_starred(left)) };
    let (mut draft, mut ranks, mut started) = (Draft::new(text), Vec::new(), Vec::new());
    for line in text.lines() {
        let (mut left, right) =
            line.split_once('=').ok_or_else(|| text.error(line, "expected `name = expression`"))?;
        if grammar.is_booleannet && !is_starred(left) {
            started.extend(starting_levels(text, line)?);
            continue;
        }
        if let Some((rank, name)) =
            left.split_once(':').filter(|(rank, _)| grammar.is_booleannet && is_number(rank.trim()))
        {
            ranks.push(rank.trim());
            left = name;
        }
        define(&grammar, &mut draft, left.trim_end().strip_suffix('*').unwrap_or(left), right)?;
    }
    for name in &started {
        draft.mention((*name).into(), name)?;
    }
    let model = draft.finish(2)?;
    if !started.is_empty() {
        text.note("lines without `*` give BooleanNet's starting state, and pin nothing here");
    }
    if ranks.iter().any(|rank| *rank != ranks[0]) {
        text.warn("the rules have different ranks, which are ignored");
    }
    Ok(model)
}

/// The names in a line such as `A = B = True`.
fn starting_levels<'a>(text: &Text, line: &'a str) -> Result<Vec<&'a str>> {
    let mut parts: Vec<_> = line.split('=').map(str::trim).collect();
    let value = parts.pop().unwrap_or(line);
    // A triple is the start of a piecewise linear simulation.
    let is_triple = value.starts_with('(') && value.matches(',').count() == 2;
    if truth(value).is_none() && value != "Random" && !is_triple {
        return Err(text.error(line, "in BooleanNet a rule has a `*` after its name, as in `A* = B`"));
    }
    match parts.iter().find(|name| !is_one_word(name, NAME_SIGNS) || boolean_constant(name) != Ok(None)) {
        Some(other) => Err(text.error(other, format!("expected one name, found {}", quoted(other)))),
        None => Ok(parts),
    }
}
