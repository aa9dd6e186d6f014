//! A better variable order for diagrams that exist already, by Rudell's sifting on a copy of them.
//!
//! oxidd would have to move every diagram in its store, and only a few of them are the trouble.

use rustc_hash::FxHashMap;

use super::flat::{Decision, FALSE, FlatDiagrams, TRUE};
use super::{Attempt, Bdd, Diagrams};

/// The two constants come first among the nodes.
const CONSTANTS: usize = 2;

pub(crate) struct Sifted {
    /// The new place of each position.
    pub(crate) places: Vec<usize>,
    /// How many times smaller the diagrams are there.
    pub(crate) gain: f64,
}

/// An order that makes `roots` smaller. They read only present values.
pub(crate) fn sifted<'a>(roots: impl IntoIterator<Item = &'a Bdd>, diagrams: &Diagrams) -> Attempt<Sifted> {
    let mut copy = Replica {
        nodes: vec![Node { position: u32::MAX, children: [0; 2], uses: 0 }; CONSTANTS],
        unused: Vec::new(),
        tables: vec![FxHashMap::default(); diagrams.positions],
        order: (0..diagrams.positions as u32).collect(),
    };
    copy.add(&FlatDiagrams::of(roots, diagrams));
    let before = copy.size();
    let mut widest = copy.order.clone();
    widest.retain(|&position| !copy.tables[position as usize].is_empty());
    widest.sort_by_key(|&position| std::cmp::Reverse(copy.tables[position as usize].len()));
    for position in widest {
        copy.settle(position, diagrams)?;
    }
    let mut places = vec![0; diagrams.positions];
    copy.order.iter().enumerate().for_each(|(place, &position)| places[position as usize] = place);
    Ok(Sifted { places, gain: before as f64 / copy.size() as f64 })
}

#[derive(Clone, Copy)]
struct Node {
    position: u32,
    children: [u32; 2],
    uses: u32,
}

struct Replica {
    nodes: Vec<Node>,
    unused: Vec<u32>,
    /// The nodes of each position, by their children.
    tables: Vec<FxHashMap<[u32; 2], u32>>,
    /// The positions from the top down.
    order: Vec<u32>,
}

impl Replica {
    fn size(&self) -> usize {
        self.nodes.len() - self.unused.len()
    }

    /// Only the roots are left with a use from outside.
    fn add(&mut self, flat: &FlatDiagrams) {
        let mut copies = vec![FALSE, TRUE];
        for Decision { position, branches } in &flat.nodes[CONSTANTS..] {
            copies.push(self.node(*position as u32, branches.map(|branch| copies[branch as usize])));
        }
        flat.roots.iter().for_each(|&root| _ = self.used(copies[root as usize]));
        copies[CONSTANTS..].iter().for_each(|&copy| self.release(copy));
    }

    fn used(&mut self, node: u32) -> u32 {
        self.nodes[node as usize].uses += 1;
        node
    }

    /// The node with these children, with one more use.
    fn node(&mut self, position: u32, children: [u32; 2]) -> u32 {
        if children[0] == children[1] {
            return self.used(children[0]);
        }
        let node = *self.tables[position as usize].entry(children).or_insert_with(|| {
            children.iter().for_each(|&child| self.nodes[child as usize].uses += 1);
            let node = Node { position, children, uses: 0 };
            let slot = self.unused.pop().unwrap_or_else(|| {
                self.nodes.push(node);
                self.nodes.len() as u32 - 1
            });
            self.nodes[slot as usize] = node;
            slot
        });
        self.used(node)
    }

    fn release(&mut self, node: u32) {
        self.nodes[node as usize].uses -= 1;
        let Node { position, children, uses } = self.nodes[node as usize];
        if uses == 0 && node as usize >= CONSTANTS {
            self.tables[position as usize].remove(&children);
            self.unused.push(node);
            children.into_iter().for_each(|child| self.release(child));
        }
    }

    /// Exchanges the positions at `place` and below it. Every node keeps its meaning.
    fn swap(&mut self, place: usize) {
        let (upper, lower) = (self.order[place], self.order[place + 1]);
        self.order.swap(place, place + 1);
        if self.tables[lower as usize].is_empty() {
            return;
        }
        let nodes = &self.nodes;
        let reads_lower = |children: &[u32; 2]| children.iter().any(|&c| nodes[c as usize].position == lower);
        let crossed: Vec<_> =
            self.tables[upper as usize].extract_if(|children, _| reads_lower(children)).collect();
        for (before, node) in crossed {
            let [high, low] = before.map(|child| match self.nodes[child as usize] {
                Node { position, children, .. } if position == lower => children,
                _ => [child; 2],
            });
            let children = [0, 1].map(|branch| self.node(upper, [high[branch], low[branch]]));
            before.into_iter().for_each(|child| self.release(child));
            let changed = &mut self.nodes[node as usize];
            (changed.position, changed.children) = (lower, children);
            self.tables[lower as usize].insert(children, node);
        }
    }

    /// Moves one position to where the diagrams are smallest. It goes no further once they have grown a fifth.
    fn settle(&mut self, position: u32, diagrams: &Diagrams) -> Attempt<()> {
        let start = self.order.iter().position(|&other| other == position).unwrap_or(0);
        let (mut place, mut best) = (start, (self.size(), start));
        for end in [0, self.order.len() - 1] {
            self.shift(&mut place, start);
            while place != end && self.size() <= best.0 + best.0 / 5 {
                diagrams.check_cancelled()?;
                let next = if end < place { place - 1 } else { place + 1 };
                self.shift(&mut place, next);
                // Only a real gain moves it, so it never ends among the positions that the store has to spare.
                if self.size() < best.0 {
                    best = (self.size(), place);
                }
            }
        }
        self.shift(&mut place, best.1);
        Ok(())
    }

    fn shift(&mut self, place: &mut usize, to: usize) {
        (to..*place).rev().chain(*place..to).for_each(|above| self.swap(above));
        *place = to;
    }
}

#[cfg(test)]
mod tests {
    use kernsmith_runtime::CancelToken;
    use oxidd::Function;

    use super::*;

    const PAIRS: usize = 10;

    /// Whether the two halves of a state are equal, with each position moved to its place.
    fn halves_agree(places: &[usize], diagrams: &Diagrams) -> Attempt<Bdd> {
        (0..PAIRS).try_fold(diagrams.constant(true), |set, pair| {
            let (left, right) = (diagrams.now(places[pair])?, diagrams.now(places[PAIRS + pair])?);
            diagrams.and_not(&set, &diagrams.xor(&left, &right)?)
        })
    }

    #[test]
    fn the_halves_of_a_comparison_are_interleaved() -> Attempt<()> {
        let diagrams = &Diagrams::new(1 << 16, 2 * PAIRS, &CancelToken::new());
        let apart: Vec<usize> = (0..2 * PAIRS).collect();
        let set = halves_agree(&apart, diagrams)?;
        let Sifted { mut places, gain } = sifted([&set], diagrams)?;
        assert!(set.node_count() > 1 << PAIRS && gain > 50.0);
        assert_eq!(halves_agree(&places, diagrams)?.node_count(), 3 * PAIRS);
        places.sort_unstable();
        assert_eq!(places, apart);
        Ok(())
    }
}
