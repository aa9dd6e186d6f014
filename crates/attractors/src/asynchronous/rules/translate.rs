//! From a rule's expression to its diagram, with the variables in the order of their first mention.

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use super::Rules;
use super::nodes::{Children, Node, Nodes, Test};
use crate::error::{Advice, Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::expression::{Expression, Op};

impl Rules {
    /// The rule of a variable, with the fixed variables at their levels. An input's rule is its own level.
    pub(in crate::asynchronous) fn add(
        &mut self,
        model: &Model,
        index: usize,
        stop: &CancelToken,
    ) -> Result<Node> {
        let own_level = Expression(vec![Op::Variable(index as u32)]);
        let mut draft = Draft { model, index, stop, nodes: Nodes::new(), combined: FxHashMap::default() };
        let root = draft.translate(model.rules[index].as_ref().unwrap_or(&own_level))?;
        self.copy(&draft, root, &mut FxHashMap::default())
    }

    fn copy(&mut self, draft: &Draft, node: Node, copies: &mut FxHashMap<Node, Node>) -> Result<Node> {
        if let Some(copy) = node.level().map(Node::leaf).or_else(|| copies.get(&node).copied()) {
            return Ok(copy);
        }
        draft.check(self.bytes())?;
        let children = draft.nodes.children(node).iter().map(|&child| self.copy(draft, child, copies));
        let children = children.collect::<Result<_>>()?;
        let copy = self.make(draft.nodes.test(node), children);
        copies.insert(node, copy);
        Ok(copy)
    }
}

/// One rule on its way, with the nodes of all its parts.
struct Draft<'a> {
    model: &'a Model,
    index: usize,
    stop: &'a CancelToken,
    nodes: Nodes,
    combined: FxHashMap<(Op, Node, Node), Node>,
}

impl Draft<'_> {
    fn top(&self) -> u8 {
        self.model.variables[self.index].levels - 1
    }

    fn translate(&mut self, rule: &Expression) -> Result<Node> {
        let (mut ranks, mut stack, top) = (FxHashMap::default(), Vec::new(), self.top());
        for &op in &rule.0 {
            let mut pop = || stack.pop().unwrap_or(Node::leaf(0));
            let node = match op {
                Op::Level(level) => Node::leaf(level.min(top)),
                Op::Variable(variable) | Op::AtLeast(variable, _) => {
                    let leaf = |level| match op {
                        Op::AtLeast(_, least) => Node::leaf(if level >= least { top } else { 0 }),
                        _ => Node::leaf(level),
                    };
                    let (read, next_rank) = (&self.model.variables[variable as usize], ranks.len() as u32);
                    let test = Test { rank: *ranks.entry(variable).or_insert(next_rank), variable };
                    match read.fixed {
                        Some(level) => leaf(level),
                        None => self.nodes.make(test, &(0..read.levels).map(leaf).collect()),
                    }
                }
                Op::Not | Op::Negate | Op::Power(_) => self.combine(op, Node::leaf(0), pop())?,
                Op::Min | Op::Max | Op::Add | Op::Subtract | Op::Multiply | Op::Xor | Op::Override(_) => {
                    let (second, first) = (pop(), pop());
                    self.combine(op, first, second)?
                }
            };
            stack.push(node);
        }
        Ok(stack[0])
    }

    /// An operation with one operand takes `b`.
    fn combine(&mut self, op: Op, a: Node, b: Node) -> Result<Node> {
        let (bottom, top) = (Node::leaf(0), Node::leaf(self.top()));
        if let Op::Min | Op::Max = op {
            let (absorbing, neutral) = if op == Op::Min { (bottom, top) } else { (top, bottom) };
            if a == absorbing || b == neutral || a == b {
                return Ok(a);
            } else if b == absorbing || a == neutral {
                return Ok(b);
            }
        }
        if let Some(&known) = self.combined.get(&(op, a, b)) {
            return Ok(known);
        }
        self.check(self.nodes.bytes() + 32 * self.combined.capacity())?;
        let node = if let (Some(a), Some(b)) = (a.level(), b.level()) {
            let operation = Expression(vec![Op::Variable(0), Op::Variable(1), op]);
            Node::leaf(operation.evaluate(self.top() + 1, &[a, b], &mut Vec::new()))
        } else {
            let test = self.nodes.test(a).min(self.nodes.test(b));
            let mut children = Children::new();
            for level in 0..self.model.variables[test.variable as usize].levels {
                let (a, b) = (self.nodes.after(a, test, level), self.nodes.after(b, test, level));
                children.push(self.combine(op, a, b)?);
            }
            self.nodes.make(test, &children)
        };
        self.combined.insert((op, a, b), node);
        Ok(node)
    }

    fn check(&self, bytes: usize) -> Result<()> {
        self.stop.check()?;
        if bytes <= limits::RULE_BYTES {
            return Ok(());
        }
        let (name, most) = (self.model.variables[self.index].label(), limits::RULE_BYTES >> 20);
        let excess =
            format!("the rules up to `{name}` need more than {most} MiB as diagrams, which is the limit");
        Err(Error::too_large(excess, Advice::FixSome))
    }
}
