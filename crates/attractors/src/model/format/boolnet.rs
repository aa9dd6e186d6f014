//! BoolNet's format: an optional `targets, factors` header, then `name, expression` lines.

use super::draft::Draft;
use super::infix::{self, Grammar};
use super::text::{Text, is_number, quoted};
use crate::error::Result;
use crate::model::Model;
use crate::model::expression::Op;

const PROBABILISTIC: &str = "probabilistic BoolNet networks are not supported: each variable needs one rule";
const TEMPORAL: &str = "temporal BoolNet networks are not supported: rules may use the current state only";

struct Boolean;

impl Grammar for Boolean {
    const OPERATORS: &'static str = "`&` or `|`";
    const POWERS: bool = false;

    fn prefix(token: &str) -> Option<Op> {
        (token == "!").then_some(Op::Not)
    }

    fn infix(token: &str) -> Option<(Op, u8)> {
        match token {
            "|" => Some((Op::Max, 1)),
            "&" => Some((Op::Min, 2)),
            _ => None,
        }
    }

    fn function(name: &str) -> std::result::Result<Op, String> {
        Err(match name.to_ascii_lowercase().as_str() {
            "timeis" | "timelt" | "timegt" => TEMPORAL.to_owned(),
            _ => {
                format!("unknown function {}: BoolNet rules are written with `!`, `&` and `|`", quoted(name))
            }
        })
    }

    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String> {
        match word {
            _ if word == "0" || word.eq_ignore_ascii_case("false") => Ok(Some(0)),
            _ if word == "1" || word.eq_ignore_ascii_case("true") => Ok(Some(1)),
            _ if word.split('.').all(is_number) => {
                Err(format!("level {} is out of range: a BoolNet model has the levels 0 and 1", quoted(word)))
            }
            _ => Ok(None),
        }
    }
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
    if let Some(third) = rows.next_if(|row| is_header(cells(row))).and_then(|header| cells(header).nth(2)) {
        return Err(match third.eq_ignore_ascii_case("probabilities") {
            true => text.error(third, PROBABILISTIC),
            false => text.error(third, "expected only the columns `targets, factors`"),
        });
    }
    for row in rows {
        let (left, right) =
            row.split_once(separator).ok_or_else(|| text.error(row, "expected `name, expression`"))?;
        let (left, right) = (left.trim_matches(is_padding), right.trim_matches(is_padding));
        if let Some(at) = right.find('[') {
            return Err(text.error(&right[at..=at], TEMPORAL));
        }
        if let Some(last) = cells(right).skip(1).last().filter(|last| last.parse::<f64>().is_ok()) {
            return Err(text.error(last, PROBABILISTIC));
        }
        let name = draft.target(left)?;
        if Boolean.constant(name) != Ok(None) {
            return Err(text.error(name, format!("{} is a constant, so it cannot have a rule", quoted(name))));
        }
        let rule = infix::parse(&Boolean, &mut draft, right)?;
        draft.define(name.into(), name, rule)?;
    }
    draft.finish(2)
}

fn is_padding(c: char) -> bool {
    c == '"' || c.is_whitespace()
}

fn is_header<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let mut names = cells.map(str::to_ascii_lowercase);
    names.next().is_some_and(|first| first == "targets")
        && names.next().is_some_and(|second| second == "factors" || second == "functions")
}
