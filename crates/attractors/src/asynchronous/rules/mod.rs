//! Rules as small decision diagrams whose leaves are levels. Equal remainders of a rule have equal numbers.

mod nodes;
mod translate;

use std::cell::Cell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use nodes::Node;
use nodes::{Children, Nodes};

use crate::model::Variable;

/// A set of levels, with a bit for each.
pub(super) type Levels = u64;
/// A variable at a level.
pub(super) type Setting = (u32, u8);
/// In place of a level, for a variable that has none yet.
pub(super) const FREE: u8 = u8::MAX;

pub(super) fn only(level: u8) -> Levels {
    1 << level
}

pub(super) fn at_least(level: u8) -> Levels {
    Levels::MAX << level
}

pub(super) fn at_most(level: u8) -> Levels {
    Levels::MAX >> (63 - level)
}

/// The lowest and the highest of some levels.
pub(super) fn bounds(levels: Levels) -> (u8, u8) {
    (levels.trailing_zeros() as u8, levels.ilog2() as u8)
}

/// A variable that a rule depends on, and whether raising it can raise the rule's value, and lower it.
#[derive(Clone, Copy)]
pub(super) struct Regulator {
    pub(super) variable: u32,
    pub(super) raises: bool,
    pub(super) lowers: bool,
}

struct Facts {
    values: Levels,
    regulators: Range<u32>,
    /// The last call of `can_give` that came here.
    visited: Cell<u64>,
}

pub(super) struct Rules {
    nodes: Nodes,
    facts: Vec<Facts>,
    regulators: Vec<Regulator>,
    levels: Vec<u8>,
    stepwise: Vec<bool>,
    /// Without this every regulator counts as both raising and lowering, which is quicker.
    signed: bool,
    restricted: FxHashMap<(Node, Setting), Node>,
    implied: FxHashMap<(Node, Levels), SmallVec<[Setting; 2]>>,
    exceeding: FxHashMap<(Node, Node), bool>,
    visits: Cell<u64>,
}

impl Rules {
    pub(super) fn new(variables: &[Variable], signed: bool) -> Self {
        let leaf = |level| Facts { values: only(level), regulators: 0..0, visited: Cell::new(0) };
        Self {
            nodes: Nodes::new(),
            facts: (0..Node::LEAVES).map(leaf).collect(),
            regulators: Vec::new(),
            levels: variables.iter().map(Variable::levels).collect(),
            stepwise: variables.iter().map(|variable| variable.stepwise && variable.levels > 2).collect(),
            signed,
            restricted: FxHashMap::default(),
            implied: FxHashMap::default(),
            exceeding: FxHashMap::default(),
            visits: Cell::new(0),
        }
    }

    pub(super) fn variables(&self) -> usize {
        self.levels.len()
    }

    pub(super) fn levels(&self, variable: u32) -> u8 {
        self.levels[variable as usize]
    }

    pub(super) fn is_stepwise(&self, variable: u32) -> bool {
        self.stepwise[variable as usize]
    }

    /// The level that follows `now` when the variable's rule gives `target`.
    pub(super) fn step(&self, variable: u32, now: u8, target: u8) -> u8 {
        if self.is_stepwise(variable) { target.clamp(now.saturating_sub(1), now + 1) } else { target }
    }

    /// Roughly the memory in use.
    pub(super) fn bytes(&self) -> usize {
        let memos =
            20 * (self.restricted.capacity() + self.exceeding.capacity()) + 48 * self.implied.capacity();
        self.nodes.bytes() + 32 * self.facts.len() + 8 * self.regulators.len() + memos
    }

    /// The variable that an inner node reads, and the node that follows each of its levels.
    pub(super) fn decision(&self, node: Node) -> (u32, &[Node]) {
        (self.nodes.test(node).variable, self.nodes.children(node))
    }

    /// The values that the rule takes.
    pub(super) fn values(&self, node: Node) -> Levels {
        self.facts[node.index()].values
    }

    /// In rising order.
    pub(super) fn regulators(&self, node: Node) -> &[Regulator] {
        let Range { start, end } = self.facts[node.index()].regulators;
        &self.regulators[start as usize..end as usize]
    }

    pub(super) fn value(&self, node: Node, state: &[u8]) -> u8 {
        self.nodes.value(node, state)
    }

    /// Whether the rule has a `wanted` value anywhere in `space`, which has the levels of each variable.
    pub(super) fn can_give(&self, node: Node, wanted: Levels, space: &[Levels]) -> bool {
        self.visits.set(self.visits.get() + 1);
        self.has_path(node, wanted, space)
    }

    fn has_path(&self, node: Node, wanted: Levels, space: &[Levels]) -> bool {
        let facts = &self.facts[node.index()];
        if facts.values & wanted == 0 || facts.visited.replace(self.visits.get()) == self.visits.get() {
            return false;
        }
        if facts.values & !wanted == 0 {
            return true;
        }
        let (variable, children) = self.decision(node);
        let open = (0..).zip(children).filter(|(level, _)| space[variable as usize] & only(*level) != 0);
        open.into_iter().any(|(_, &child)| self.has_path(child, wanted, space))
    }

    fn make(&mut self, test: nodes::Test, children: Children) -> Node {
        let node = self.nodes.make(test, &children);
        if node.index() < self.facts.len() {
            return node;
        }
        let mut any_exceeds = |upper: usize| {
            !self.signed || children.windows(2).any(|pair| self.exceeds(pair[upper], pair[1 - upper]))
        };
        let own = Regulator { variable: test.variable, raises: any_exceeds(1), lowers: any_exceeds(0) };
        let below = children.iter().flat_map(|&child| self.regulators(child));
        let mut all: SmallVec<[Regulator; 32]> = below.copied().chain([own]).collect();
        all.sort_by_key(|regulator| regulator.variable);
        let start = self.regulators.len() as u32;
        self.regulators.extend(all.chunk_by(|a, b| a.variable == b.variable).map(|same| Regulator {
            variable: same[0].variable,
            raises: same.iter().any(|one| one.raises),
            lowers: same.iter().any(|one| one.lowers),
        }));
        let values = children.iter().fold(0, |values, &child| values | self.values(child));
        self.facts.push(Facts {
            values,
            regulators: start..self.regulators.len() as u32,
            visited: Cell::new(0),
        });
        node
    }

    /// Whether `a` is above `b` in any state. Both are remainders of one rule.
    fn exceeds(&mut self, a: Node, b: Node) -> bool {
        if a == b || bounds(self.values(a)).1 <= bounds(self.values(b)).0 {
            return false;
        }
        if a.level().is_some() || b.level().is_some() {
            return true;
        }
        if let Some(&known) = self.exceeding.get(&(a, b)) {
            return known;
        }
        let test = self.nodes.test(a).min(self.nodes.test(b));
        let exceeds = (0..self.levels(test.variable))
            .any(|level| self.exceeds(self.nodes.after(a, test, level), self.nodes.after(b, test, level)));
        self.exceeding.insert((a, b), exceeds);
        exceeds
    }

    /// What remains of a rule with one variable at a level.
    pub(super) fn restrict(&mut self, node: Node, setting: Setting) -> Node {
        if self.regulators(node).binary_search_by_key(&setting.0, |regulator| regulator.variable).is_err() {
            return node;
        }
        let test = self.nodes.test(node);
        if test.variable == setting.0 {
            return self.nodes.children(node)[usize::from(setting.1)];
        }
        if let Some(&known) = self.restricted.get(&(node, setting)) {
            return known;
        }
        let mut children = Children::from_slice(self.nodes.children(node));
        children.iter_mut().for_each(|child| *child = self.restrict(*child, setting));
        let remainder = self.make(test, children);
        self.restricted.insert((node, setting), remainder);
        remainder
    }

    /// What remains of a rule with each variable that is not [`FREE`] in `state` at its level.
    pub(super) fn restrict_all(&mut self, mut node: Node, state: &[u8]) -> Node {
        while node.level().is_none() {
            let regulators = self.regulators(node).iter().map(|regulator| regulator.variable);
            let mut variables = [self.nodes.test(node).variable].into_iter().chain(regulators);
            let Some(variable) = variables.find(|&variable| state[variable as usize] != FREE) else { break };
            node = self.restrict(node, (variable, state[variable as usize]));
        }
        node
    }

    /// The settings that all states share in which the rule has an `allowed` value. There is such a state.
    pub(super) fn implied(&mut self, node: Node, allowed: Levels) -> SmallVec<[Setting; 2]> {
        if self.values(node) & !allowed == 0 {
            return SmallVec::new();
        }
        if let Some(known) = self.implied.get(&(node, allowed)) {
            return known.clone();
        }
        let (variable, children) = self.decision(node);
        let possible: SmallVec<[(u8, Node); 2]> = (0..)
            .zip(children.iter().copied())
            .filter(|(_, child)| self.values(*child) & allowed != 0)
            .collect();
        let mut shared = self.implied(possible[0].1, allowed);
        if let [(level, _)] = possible[..] {
            shared.push((variable, level));
        }
        for &(_, child) in &possible[1..] {
            if !shared.is_empty() {
                let others = self.implied(child, allowed);
                shared.retain(|setting| others.contains(setting));
            }
        }
        self.implied.insert((node, allowed), shared.clone());
        shared
    }
}
