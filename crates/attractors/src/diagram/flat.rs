//! Diagrams copied into an array, which is many times quicker to walk than the store.

use rustc_hash::FxHashMap;

use super::{Bdd, Diagrams};

pub(crate) const FALSE: u32 = 0;
pub(crate) const TRUE: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Decision {
    /// The constants read the position after the last.
    pub(crate) position: usize,
    /// The nodes that follow when it is on, and off.
    pub(crate) branches: [u32; 2],
}

pub(crate) struct FlatDiagrams {
    /// The two constants, and then each node after its branches.
    pub(crate) nodes: Vec<Decision>,
    pub(crate) roots: Vec<u32>,
}

#[allow(clippy::mutable_key_type, reason = "a diagram hashes by its node's number, which never changes")]
impl FlatDiagrams {
    /// The `roots` read only present values.
    pub(crate) fn of<'a>(roots: impl IntoIterator<Item = &'a Bdd>, diagrams: &Diagrams) -> Self {
        let constant = |node| Decision { position: diagrams.positions, branches: [node; 2] };
        let mut flat = Self { nodes: [FALSE, TRUE].map(constant).into(), roots: Vec::new() };
        let mut copied = FxHashMap::default();
        flat.roots = roots.into_iter().map(|root| flat.add(root, &mut copied)).collect();
        flat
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

    pub(crate) fn position(&self, node: u32) -> usize {
        self.nodes[node as usize].position
    }

    /// What is left of `node` when `position`, which is not past its own, is on and off.
    pub(crate) fn branches(&self, node: u32, position: usize) -> [u32; 2] {
        let decision = self.nodes[node as usize];
        if decision.position == position { decision.branches } else { [node; 2] }
    }
}
