//! The nodes of rules' diagrams, each stored once.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::limits;

/// A rule, or what remains of one. The first numbers are the leaves, one for each level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::asynchronous) struct Node(u32);

impl Node {
    pub(super) const LEAVES: u8 = limits::LEVELS as u8;

    pub(super) fn leaf(level: u8) -> Self {
        Self(level.into())
    }

    /// The value of a constant rule.
    pub(in crate::asynchronous) fn level(self) -> Option<u8> {
        (self.0 < limits::LEVELS).then_some(self.0 as u8)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) type Children = SmallVec<[Node; 4]>;

/// What a node reads. Each rule has an order of its own, in which this variable has this rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Test {
    pub(super) rank: u32,
    pub(super) variable: u32,
}

pub(super) struct Nodes {
    /// Each with the start and the end of its children.
    nodes: Vec<(Test, u32, u32)>,
    children: Vec<Node>,
    known: FxHashMap<(Test, Children), Node>,
}

impl Nodes {
    pub(super) fn new() -> Self {
        let leaf = (Test { rank: u32::MAX, variable: u32::MAX }, 0, 0);
        Self { nodes: vec![leaf; Node::LEAVES.into()], children: Vec::new(), known: FxHashMap::default() }
    }

    pub(super) fn bytes(&self) -> usize {
        16 * self.nodes.len() + 8 * self.children.len() + 48 * self.known.capacity()
    }

    pub(super) fn make(&mut self, test: Test, children: &Children) -> Node {
        if children.iter().all(|&child| child == children[0]) {
            return children[0];
        }
        *self.known.entry((test, children.clone())).or_insert_with(|| {
            let start = self.children.len() as u32;
            self.children.extend_from_slice(children);
            self.nodes.push((test, start, self.children.len() as u32));
            Node(self.nodes.len() as u32 - 1)
        })
    }

    /// A leaf's test comes after every other.
    pub(super) fn test(&self, node: Node) -> Test {
        self.nodes[node.index()].0
    }

    pub(super) fn children(&self, node: Node) -> &[Node] {
        let (_, start, end) = self.nodes[node.index()];
        &self.children[start as usize..end as usize]
    }

    /// What is left of `node` when `test`, which is not past its own, finds `level`.
    pub(super) fn after(&self, node: Node, test: Test, level: u8) -> Node {
        if self.test(node) == test { self.children(node)[usize::from(level)] } else { node }
    }

    pub(super) fn value(&self, mut node: Node, state: &[u8]) -> u8 {
        while node.level().is_none() {
            let (test, start, _) = self.nodes[node.index()];
            node = self.children[start as usize + usize::from(state[test.variable as usize])];
        }
        node.0 as u8
    }
}
