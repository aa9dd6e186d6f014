//! The rates of a .bnd file as formulas.

use std::collections::HashMap;
use std::sync::Arc;

use super::READ_ATTRIBUTES;
use super::grammar::{Kind, Node, Term};
use crate::error::Result;
use crate::model::format::text::{Text, quoted};
use crate::model::formula::{Formula, Formulas, Operator};
use crate::model::rates::{Place, Rates, Written};

/// Turns the expressions of one file into formulas.
pub(super) struct Translator<'a> {
    pub(super) text: &'a Text<'a>,
    file: Arc<(String, String)>,
    pub(super) formulas: &'a mut Formulas,
    /// The first use of each parameter.
    uses: Vec<Place>,
}

impl<'a> Translator<'a> {
    pub(super) fn new(text: &'a Text<'a>, formulas: &'a mut Formulas) -> Self {
        Self {
            text,
            file: Arc::new((text.origin.to_owned(), text.content.to_owned())),
            formulas,
            uses: Vec::new(),
        }
    }

    pub(super) fn place(&self, token: &str) -> Place {
        Place { file: self.file.clone(), span: self.text.span(token) }
    }

    /// `named` gives the formula of a node or an `@attribute`.
    pub(super) fn translate(
        &mut self,
        terms: &[Term],
        named: impl Fn(&mut Formulas, Term) -> Result<Formula>,
    ) -> Result<Formula> {
        let mut stack = Vec::new();
        for &term in terms {
            let operands = stack.split_off(stack.len() - term.kind.operands());
            stack.push(match term.kind {
                Kind::Number(value) => self.formulas.number(value),
                Kind::Node | Kind::Attribute => named(self.formulas, term)?,
                Kind::Quote => return Err(self.text.error(term.token, "expected a number, found text")),
                Kind::Parameter => {
                    let parameter = self.formulas.parameter(&term.token[1..]);
                    let place = self.place(term.token);
                    self.uses.resize(self.formulas.parameters.len(), place);
                    parameter
                }
                _ => operation(self.formulas, term, &operands),
            });
        }
        Ok(stack[0])
    }

    /// The formula of each attribute that is not text. One may name another, above or below it.
    fn attributes<'n>(
        &mut self,
        node: &Node<'n>,
        nodes: &HashMap<&str, usize>,
    ) -> Result<HashMap<&'n str, Formula>> {
        let written: HashMap<&str, &[Term]> =
            node.attributes.iter().map(|(name, terms)| (*name, &terms[..])).collect();
        let is_number = |name: &&str| {
            READ_ATTRIBUTES.contains(name) || written[name].iter().all(|term| term.kind != Kind::Quote)
        };
        // An attribute is open, as `None`, while those that it names are translated.
        let (mut found, text) = (HashMap::<&str, Option<Formula>>::new(), self.text);
        let mut pending: Vec<&str> = node.attributes.iter().rev().map(|it| it.0).filter(is_number).collect();
        while let Some(name) = pending.pop() {
            if !found.contains_key(name) {
                found.insert(name, None);
                pending.push(name);
                for term in written[name].iter().filter(|term| term.kind == Kind::Attribute) {
                    let Some((&other, _)) = written.get_key_value(&term.token[1..]) else {
                        let cause = format!("{} has no attribute {}", quoted(node.name), quoted(term.token));
                        return Err(text.error(term.token, cause));
                    };
                    if found.get(other) == Some(&None) {
                        return Err(
                            text.error(term.token, format!("{} depends on itself", quoted(term.token)))
                        );
                    }
                    pending.push(other);
                }
            } else if found[name].is_none() {
                let formula = self.translate(written[name], |formulas, Term { kind, token }| {
                    let formula = match kind {
                        Kind::Node => nodes.get(token).map(|&index| formulas.variable(index)),
                        _ => found[&token[1..]],
                    };
                    formula
                        .ok_or_else(|| text.error(token, format!("no node has the name {}", quoted(token))))
                })?;
                found.insert(name, Some(formula));
            }
        }
        Ok(found.into_iter().filter_map(|(name, formula)| Some((name, formula?))).collect())
    }
}

fn operation(formulas: &mut Formulas, Term { kind, token }: Term, operands: &[Formula]) -> Formula {
    use Operator::*;
    let (first, last) = (operands[0], operands[operands.len() - 1]);
    let (operator, operands) = match (kind, token) {
        (Kind::Sign, "+") => return first,
        (Kind::Sign, _) => (Subtract, &[Formula::ZERO, first][..]),
        (Kind::LogWithBase, _) => (Divide, &[first, last].map(|it| formulas.apply(Log, &[it]))[..]),
        (_, "!=") => (Not, &[formulas.apply(Equal, operands)][..]),
        (_, ">") => (Less, &[last, first][..]),
        (_, ">=") => (LessOrEqual, &[last, first][..]),
        (_, "==") => (Equal, operands),
        (_, "<") => (Less, operands),
        (_, "<=") => (LessOrEqual, operands),
        (_, "+") => (Add, operands),
        (_, "-") => (Subtract, operands),
        (_, "*") => (Multiply, operands),
        (_, "/") => (Divide, operands),
        (_, "exp") => (Exp, operands),
        (_, "log") => (Log, operands),
        (Kind::Not, _) => (Not, operands),
        (Kind::And, _) => (And, operands),
        (Kind::Or, _) => (Or, operands),
        (Kind::Xor, _) => (Xor, operands),
        _ => (Choice, operands),
    };
    formulas.apply(operator, operands)
}

pub(super) fn read(text: &Text, nodes: &[Node]) -> Result<Rates> {
    let mut indices = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        if let Some(first) = indices.insert(node.name, index) {
            let cause = format!("a second node has the name {}", quoted(node.name));
            return Err(text.clash(node.name, cause, nodes[first].name, "the first"));
        }
    }
    let mut formulas = Formulas::default();
    let mut translator = Translator::new(text, &mut formulas);
    let (mut of_variables, mut rates) = (Vec::new(), Vec::new());
    for node in nodes {
        let attributes = translator.attributes(node, &indices)?;
        let (off, on) = (Formula::ZERO, Formula::ONE);
        of_variables.push([("rate_up", on, off), ("rate_down", off, on)].map(
            |(name, then, otherwise)| match (attributes.get(name), attributes.get("logic")) {
                (Some(&rate), _) => rate,
                (None, Some(&logic)) => {
                    translator.formulas.apply(Operator::Choice, &[logic, then, otherwise])
                }
                (None, None) => Formula::ZERO,
            },
        ));
        let written = |name| node.attribute(name).map_or(node.name, |(written, _)| written);
        rates.push(["rate_up", "rate_down"].map(|name| translator.place(written(name))));
    }
    let parameters = translator.uses;
    let mentions = nodes.iter().flat_map(|node| {
        let terms = node.attributes.iter().flat_map(|(_, terms)| terms);
        terms.filter(|term| term.kind == Kind::Node).map(|term| term.token).chain([node.name])
    });
    let order = mentions.filter_map(|name| indices.remove(name)).collect();
    Ok(Rates { formulas, of_variables, written: Some(Written { rates, parameters, order }) })
}
