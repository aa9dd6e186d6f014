//! BoolNet's format: an optional `targets, factors` header, then `name, expression` lines.

use super::draft::Draft;
use super::infix::{self, Grammar};
use super::text::{Text, is_number, quoted};
use crate::error::Result;
use crate::expression::Op;
use crate::model::Model;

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

pub(super) fn read(text: &Text) -> Result<Model> {
    let mut draft = Draft::new(text);
    let mut lines = text.lines().peekable();
    if let Some(third) = lines.next_if(|line| is_header(line)).and_then(|header| header.split(',').nth(2)) {
        return Err(match third.trim() {
            third if third.eq_ignore_ascii_case("probabilities") => text.error(third, PROBABILISTIC),
            third => text.error(third, "expected only the columns `targets, factors`"),
        });
    }
    for line in lines {
        let (left, right) =
            line.split_once(',').ok_or_else(|| text.error(line, "expected `name, expression`"))?;
        if let Some(at) = right.find('[') {
            return Err(text.error(&right[at..=at], TEMPORAL));
        }
        if let Some((_, last)) = right.rsplit_once(',').filter(|(_, last)| last.trim().parse::<f64>().is_ok())
        {
            return Err(text.error(last.trim(), PROBABILISTIC));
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

fn is_header(line: &str) -> bool {
    let mut columns = line.split(',').map(|column| column.trim().to_ascii_lowercase());
    columns.next().is_some_and(|first| first == "targets")
        && columns.next().is_some_and(|second| second == "factors" || second == "functions")
}
