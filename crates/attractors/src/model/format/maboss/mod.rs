//! A MaBoSS .bnd file as a Boolean model, where each node has plain logic and rates that only follow it.

mod grammar;

use std::collections::HashSet;

use super::draft::Draft;
use super::text::{Text, quoted};
use crate::error::Result;
use crate::model::Model;
use crate::model::expression::{Expression, Op};
use grammar::{Kind, Node, Term, is_name, tokens};

/// Whether the file starts with a node. The short form looks like a setting of a rules file, which has `=` but no `{`.
pub(super) fn fits(text: &Text) -> bool {
    match tokens(text.content).take(3).collect::<Vec<_>>()[..] {
        [node, _, "{"] => node.eq_ignore_ascii_case("node"),
        [name, ":", _]
            if is_name(name) && !["levels", "stepwise"].contains(&name.to_lowercase().as_str()) =>
        {
            text.lines().any(|line| line.contains('{')) || !tokens(text.content).any(|token| token == "=")
        }
        _ => false,
    }
}

pub(super) fn read(text: &Text) -> Result<Model> {
    let (nodes, mut draft) = (grammar::parse(text)?, Draft::new(text));
    let declared: HashSet<_> = nodes.iter().map(|node| node.name).collect();
    let mut has_parameters = false;
    for node in &nodes {
        let itself = [Term { kind: Kind::Node, token: node.name }];
        let logic = attribute(node, "logic").map(|(_, terms)| terms);
        let rates = ["rate_up", "rate_down"].map(|name| attribute(node, name));
        let is_still = rates.iter().all(|rate| rate.map_or(logic.is_none(), |(_, terms)| is_zero(terms)));
        for (rate, is_up) in rates.into_iter().zip([true, false]).filter(|_| !is_still) {
            let Some((name, terms)) = rate else { continue };
            let speed = speed(terms, is_up).filter(|_| logic.is_some()).ok_or_else(|| {
                let plain = if is_up { "@logic ? RATE : 0" } else { "@logic ? 0 : RATE" };
                text.error(
                    name,
                    format!("this rate is not `{plain}`, so the MaBoSS node has no plain logical rule"),
                )
            })?;
            has_parameters |= speed == Kind::Parameter;
        }
        let terms = logic.filter(|_| !is_still).unwrap_or(&itself);
        let rule = terms.iter().map(|&term| op(&mut draft, &declared, term)).collect::<Result<_>>()?;
        draft.define(node.name.into(), node.name, Expression(rule))?;
    }
    if has_parameters {
        text.note("only the logic is read, and every rate that is a `$parameter` is taken to be above 0");
    }
    draft.finish(2)
}

/// Its name in the file, and its last value.
fn attribute<'n, 'a>(node: &'n Node<'a>, name: &str) -> Option<(&'a str, &'n [Term<'a>])> {
    node.attributes
        .iter()
        .rfind(|(written, _)| *written == name)
        .map(|(written, terms)| (*written, &terms[..]))
}

fn is_zero(terms: &[Term]) -> bool {
    matches!(terms, [only] if only.kind == Kind::Number(0.0))
}

/// The number or parameter of a rate that leads towards the logic's value, and is otherwise 0.
fn speed(rate: &[Term], is_up: bool) -> Option<Kind> {
    let &[Term { token: "@logic", .. }, then, otherwise, Term { kind: Kind::Choice, .. }] = rate else {
        return None;
    };
    let (towards, away) = if is_up { (then, otherwise) } else { (otherwise, then) };
    let moves = matches!(towards.kind, Kind::Parameter | Kind::Number(_)) && !is_zero(&[towards]);
    (moves && is_zero(&[away])).then_some(towards.kind)
}

fn op<'a>(draft: &mut Draft<'a>, declared: &HashSet<&str>, Term { kind, token }: Term<'a>) -> Result<Op> {
    Ok(match kind {
        Kind::Number(number) => Op::Level((number != 0.0).into()),
        Kind::Node if declared.contains(token) => Op::Variable(draft.mention(token.into(), token)?),
        Kind::Node => return Err(draft.text.error(token, format!("no node has the name {}", quoted(token)))),
        Kind::Not => Op::Not,
        Kind::And => Op::Min,
        Kind::Or => Op::Max,
        Kind::Xor => Op::Xor,
        _ => {
            let cause =
                format!("{} is not plain logic, which has nodes, AND, OR, XOR and NOT", quoted(token));
            return Err(draft.text.error(token, cause));
        }
    })
}
