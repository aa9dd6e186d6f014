//! Diagrams copied into an array, which is many times quicker to walk than the store.

use rustc_hash::FxHashMap;

use super::diagrams::{Bdd, Diagrams};

pub(super) const FALSE: u32 = 0;
pub(super) const TRUE: u32 = 1;

#[derive(Clone, Copy)]
pub(super) struct Decision {
    /// The constants read the position after the last.
    pub(super) position: usize,
    /// The nodes that follow when it is on, and off.
    pub(super) branches: [u32; 2],
}

pub(super) struct Plain {
    /// The two constants, and then each node after its branches.
    pub(super) nodes: Vec<Decision>,
    pub(super) roots: Vec<u32>,
}

#[allow(clippy::mutable_key_type, reason = "a diagram hashes by its node's number, which never changes")]
impl Plain {
    /// The `roots` read only present values.
    pub(super) fn of<'a>(roots: impl IntoIterator<Item = &'a Bdd>, diagrams: &Diagrams) -> Self {
        let constant = |node| Decision { position: diagrams.positions, branches: [node; 2] };
        let mut plain = Self { nodes: [FALSE, TRUE].map(constant).into(), roots: Vec::new() };
        let mut copied = FxHashMap::default();
        plain.roots = roots.into_iter().map(|root| plain.add(root, &mut copied)).collect();
        plain
    }

    fn add(&mut self, f: &Bdd, copied: &mut FxHashMap<Bdd, u32>) -> u32 {
        if let Some(&node) = copied.get(f) {
            return node;
        }
        let (position, branches) = match Diagrams::decision(f) {
            Ok(decision) => decision,
            Err(value) => return value.into(),
        };
        let branches = branches.map(|branch| self.add(&branch, copied));
        let node = self.nodes.len() as u32;
        self.nodes.push(Decision { position, branches });
        copied.insert(f.clone(), node);
        node
    }

    pub(super) fn position(&self, node: u32) -> usize {
        self.nodes[node as usize].position
    }

    /// What is left of `node` when `position`, which is not past its own, is on and off.
    pub(super) fn branches(&self, node: u32, position: usize) -> [u32; 2] {
        let decision = self.nodes[node as usize];
        if decision.position == position { decision.branches } else { [node; 2] }
    }
}
