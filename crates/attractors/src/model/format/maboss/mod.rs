//! A MaBoSS .bnd file: as a Boolean model where its rates only follow plain logic, or with any rates.

pub(super) mod config;
mod grammar;
mod rates;
pub(super) mod unread;

use std::collections::HashSet;

use super::draft::Draft;
use super::text::{Text, quoted};
use crate::error::Result;
use crate::model::Model;
use crate::model::expression::{Expression, Op};
use crate::model::rates::Rates;
use grammar::{Kind, Node, Term, is_name, tokens};
use unread::describe_unread;

/// The attributes that say how a node moves. Any other counts only where one of these names it.
const READ_ATTRIBUTES: [&str; 3] = ["logic", "rate_up", "rate_down"];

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
    let (nodes, mut draft) = (parse(text)?, Draft::new(text));
    let declared: HashSet<_> = nodes.iter().map(|node| node.name).collect();
    let mut speeds = Vec::new();
    for node in &nodes {
        let logic = plain_logic(node, &mut speeds).map_err(|(rate, plain)| {
            text.error(
                rate,
                format!("this rate is not `{plain}`, so the MaBoSS node has no plain logical rule; run it with `stochastic`, or in a `screen` with stochastic update"),
            )
        })?;
        let rule = logic.into_iter().map(|term| op(&mut draft, &declared, term)).collect::<Result<_>>()?;
        draft.define(node.name.into(), node.name, Expression(rule))?;
    }
    if speeds.contains(&Kind::Parameter) {
        text.note("only the logic is read, and every rate that is a `$parameter` is taken to be above 0");
    } else if speeds.iter().any(|&speed| speed != Kind::Number(1.0)) {
        text.note("only the logic is read, and not the rates");
    }
    draft.finish(2)
}

/// Takes any rates. A node with no plain logic gets a rule that only says which nodes it depends on.
pub(super) fn read_with_rates(text: &Text) -> Result<(Model, Rates)> {
    let (nodes, mut draft) = (parse(text)?, Draft::new(text));
    let declared: HashSet<_> = nodes.iter().map(|node| node.name).collect();
    nodes.iter().try_for_each(|node| draft.mention(node.name.into(), node.name).map(drop))?;
    let rates = rates::read(text, &nodes)?;
    let is_plain = |term: &Term| {
        matches!(term.kind, Kind::Number(_) | Kind::Node | Kind::Not | Kind::And | Kind::Or | Kind::Xor)
    };
    let mut without_rule = Vec::new();
    for (index, (node, formulas)) in nodes.iter().zip(&rates.of_variables).enumerate() {
        let rule = match plain_logic(node, &mut Vec::new()).ok().filter(|logic| logic.iter().all(is_plain)) {
            Some(logic) => {
                logic.into_iter().map(|term| op(&mut draft, &declared, term)).collect::<Result<_>>()?
            }
            None => {
                without_rule.push(index);
                let regulators = rates.formulas.variables(formulas).into_iter();
                let joined = regulators.flat_map(|index| [Op::Variable(index as u32), Op::Xor]);
                [Op::Level(1)].into_iter().chain(joined).collect()
            }
        };
        draft.define(node.name.into(), node.name, Expression(rule))?;
    }
    let mut model = draft.finish(2)?;
    for index in without_rule {
        model.variables[index].background.has_only_rates = true;
    }
    Ok((model, rates))
}

fn parse<'a>(text: &'a Text<'a>) -> Result<Vec<Node<'a>>> {
    let nodes = grammar::parse(text)?;
    let (mut unread, mut seen) = (Vec::new(), HashSet::new());
    for node in &nodes {
        let terms = node.attributes.iter().flat_map(|(_, terms)| terms);
        let named = terms.filter(|term| term.kind == Kind::Attribute).map(|term| &term.token[1..]);
        let read: HashSet<_> = named.chain(READ_ATTRIBUTES).collect();
        // Text, such as a description, is for people.
        let numbers = node.attributes.iter().filter(|it| it.1.iter().all(|term| term.kind != Kind::Quote));
        unread.extend(numbers.map(|it| it.0).filter(|&name| !read.contains(name) && seen.insert(name)));
    }
    if let Some(warning) = describe_unread(&unread, &READ_ATTRIBUTES, |place| text.line_of(unread[place])) {
        text.warn(warning);
    }
    Ok(nodes)
}

/// The logic that a node's rates follow, or else a rate that does not and the form that it would need.
fn plain_logic<'a>(
    node: &Node<'a>,
    speeds: &mut Vec<Kind>,
) -> Result<Vec<Term<'a>>, (&'a str, &'static str)> {
    let logic = node.attribute("logic").map(|(_, terms)| terms);
    let rates = ["rate_up", "rate_down"].map(|name| node.attribute(name));
    if rates.iter().all(|rate| rate.map_or(logic.is_none(), |(_, terms)| is_zero(terms))) {
        return Ok(vec![Term { kind: Kind::Node, token: node.name }]);
    }
    for (rate, is_up) in rates.into_iter().zip([true, false]) {
        let Some((name, terms)) = rate else { continue };
        let plain = if is_up { "@logic ? RATE : 0" } else { "@logic ? 0 : RATE" };
        speeds.push(speed(terms, is_up).filter(|_| logic.is_some()).ok_or((name, plain))?);
    }
    Ok(logic.unwrap_or_default().to_vec())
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
