//! BoolNet's format: an optional `targets, factors` header, then `name, expression` lines.

use super::counting::Count;
use super::draft::Draft;
use super::infix::{self, Function, Grammar};
use super::text::{NAME_SIGNS, Text, is_number, quoted, tokens_with, truth};
use crate::error::Result;
use crate::model::Model;
use crate::model::expression::Op;

const PROBABILISTIC: &str =
    "probabilistic BoolNet networks are not supported: each variable needs one rule, of probability 1";
const TEMPORAL: &str = "temporal BoolNet networks are not supported: rules may use the current state only";

struct Boolean;

impl Grammar for Boolean {
    const NAME_SIGNS: &'static str = NAME_SIGNS;

    fn function(name: &str) -> std::result::Result<Function, String> {
        match name.to_ascii_lowercase().as_str() {
            "all" => Ok(Function::Fold(Op::Min)),
            "any" => Ok(Function::Fold(Op::Max)),
            "maj" => Ok(Function::Count(Count::Majority)),
            "sumis" => Ok(Function::Count(Count::Exactly)),
            "sumgt" => Ok(Function::Count(Count::MoreThan)),
            "sumlt" => Ok(Function::Count(Count::FewerThan)),
            "timeis" | "timelt" | "timegt" => Err(TEMPORAL.to_owned()),
            _ => Err(format!(
                "unknown function {}: BoolNet has `all`, `any`, `maj`, `sumis`, `sumgt` and `sumlt`",
                quoted(name)
            )),
        }
    }

    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String> {
        boolean_constant(word)
    }
}

/// [`Grammar::constant`] for a Boolean format.
pub(super) fn boolean_constant(word: &str) -> std::result::Result<Option<u8>, String> {
    match truth(word) {
        None if word.split('.').all(is_number) => {
            Err(format!("level {} is out of range: a Boolean model has the levels 0 and 1", quoted(word)))
        }
        level => Ok(level),
    }
}

/// Reads the rule `right` of the name `left` into `draft`.
pub(super) fn define<'a, G: Grammar>(
    grammar: &G,
    draft: &mut Draft<'a>,
    left: &'a str,
    right: &'a str,
) -> Result<()> {
    let name = draft.target(left, G::NAME_SIGNS)?;
    if grammar.constant(name) != Ok(None) || G::prefix(name).is_some() || G::infix(name).is_some() {
        let cause = format!("{} is a constant or an operator, so it cannot have a rule", quoted(name));
        return Err(draft.text.error(name, cause));
    }
    let rule = infix::parse(grammar, draft, right)?;
    draft.define(name.into(), name, rule)
}

/// What separates the two columns, if `line` can be a BoolNet file's first. The format is a table, and
/// spreadsheets save it with semicolons or tabs too.
pub(super) fn separator(line: &str) -> Option<char> {
    match line.chars().find(|c| matches!(c, '=' | ':' | ',' | ';')) {
        Some('=' | ':') => None,
        found => found.or(line.contains('\t').then_some('\t')),
    }
}

pub(super) fn read(text: &Text, separator: char) -> Result<Model> {
    let mut draft = Draft::new(text);
    let rows = text.lines().map(|line| line.trim_end_matches(|c| c == separator || is_padding(c)));
    let mut rows = rows.filter(|row| !row.is_empty()).peekable();
    let cells = |row| str::split(row, separator).map(|cell| cell.trim_matches(is_padding));
    let headings = |row| cells(row).skip_while(|cell| cell.is_empty());
    let header = rows.next_if(|row| is_header(text, headings(row)));
    if let Some(header) = header {
        let is_known = |&(place, cell): &(usize, &str)| {
            place < 2 || place == 2 && cell.eq_ignore_ascii_case("probabilities")
        };
        if let Some((_, other)) = headings(header).enumerate().find(|column| !is_known(column)) {
            return Err(text.error(other, "expected only the columns `targets, factors, probabilities`"));
        }
    }
    for mut row in rows {
        // R and pandas number the rows in a first column that has no heading.
        if let Some((first, rest)) = row.split_once(separator)
            && header.is_some_and(|header| cells(row).count() > headings(header).count())
            && first.trim_matches(is_padding).bytes().all(|byte| byte.is_ascii_digit())
        {
            row = rest;
        }
        let expected = "expected `name, expression`; an input needs no line, or has its own name as its rule";
        let (left, right) = row.split_once(separator).ok_or_else(|| text.error(row, expected))?;
        let (left, mut right) = (left.trim_matches(is_padding), right.trim_matches(is_padding));
        if let Some(at) = right.find('[') {
            return Err(text.error(&right[at..=at], TEMPORAL));
        }
        if let Some((rule, last)) = right.rsplit_once(separator)
            && let last = last.trim_matches(is_padding)
            && let Ok(probability) = last.replace(',', ".").parse::<f64>()
        {
            if probability != 1.0 {
                return Err(text.error(last, PROBABILISTIC));
            }
            right = rule.trim_matches(is_padding);
        }
        define(&Boolean, &mut draft, left, right)?;
    }
    draft.finish(2)
}

fn is_padding(c: char) -> bool {
    c == '"' || c.is_whitespace()
}

/// BoolNet's own headings, or other words for them that the file does not also use as names.
fn is_header<'a>(text: &Text, mut cells: impl Iterator<Item = &'a str>) -> bool {
    let (Some(first), Some(second)) = (cells.next(), cells.next()) else { return false };
    let (left, right) = (first.to_ascii_lowercase(), second.to_ascii_lowercase());
    if left == "targets" && (right == "factors" || right == "functions") {
        return true;
    }
    let uses = || {
        text.lines().flat_map(|line| tokens_with(line, NAME_SIGNS)).filter(|&it| it == first || it == second)
    };
    matches!(left.trim_end_matches('s'), "target" | "node" | "gene" | "name" | "variable" | "component")
        && matches!(
            right.trim_end_matches('s'),
            "factor" | "function" | "rule" | "formula" | "expression" | "logic"
        )
        && uses().count() == 2
}
