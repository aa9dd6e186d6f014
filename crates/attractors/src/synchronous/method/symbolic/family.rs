//! Pieces that become the same network once their constants have spread, and so share their attractors.
//!
//! A variable with a constant rule has its level after one step. From then on the network is a smaller one,
//! in which more rules may be constant. What is left in the end is the core. Hundreds of input settings often
//! have a dozen cores between them, and each core needs searching only once.

use std::sync::Arc;

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use crate::network::circuit::Circuit;
use crate::network::reduction::{Piece, Reduction};

/// Past this many nodes in all the networks on the way, the remaining constants are left to the funnel.
const MOST_NODES: usize = 8 << 20;

/// A network on the way from a piece to its core.
pub(super) struct Link {
    pub(super) piece: Piece,
    /// The variables of the whole whose rule is constant here, with their levels. The core has none.
    pub(super) constants: Vec<(usize, u8)>,
}

pub(super) struct Member {
    /// Its index in the reduction.
    pub(super) piece: usize,
    /// From the core to the piece itself. A step in one network ends in the network before it.
    pub(super) chain: Vec<Arc<Link>>,
}

/// Pieces with one core. Those whose chains begin alike are neighbours.
pub(super) struct Family {
    pub(super) members: Vec<Member>,
}

impl Family {
    /// Groups the pieces, in families small enough for each of `workers` to have one.
    pub(super) fn all(reduction: &Reduction, workers: usize, stop: &CancelToken) -> Vec<Self> {
        let mut tree = Tree::default();
        let mut paths: Vec<(Vec<usize>, usize)> =
            reduction.pieces.iter().map(|piece| tree.path_from_core(piece, stop)).zip(0..).collect();
        paths.sort();
        let member = |(path, piece): &(Vec<usize>, usize)| Member {
            piece: *piece,
            chain: path.iter().map(|&link| tree.links[link].0.clone()).collect(),
        };
        let mut families: Vec<Self> = paths
            .chunk_by(|a, b| a.0[0] == b.0[0])
            .flat_map(|same_core| same_core.chunks(paths.len().div_ceil(workers)))
            .map(|paths| Self { members: paths.iter().map(member).collect() })
            .collect();
        // With the large ones first, the workers finish together.
        families.sort_by_key(|family| std::cmp::Reverse(family.core().kept.len()));
        families
    }

    pub(super) fn core(&self) -> &Piece {
        &self.members[0].chain[0].piece
    }
}

impl Member {
    pub(super) fn whole_piece(&self) -> &Piece {
        &self.chain[self.chain.len() - 1].piece
    }
}

/// Every distinct network met so far, with the one that it becomes.
#[derive(Default)]
struct Tree {
    links: Vec<(Arc<Link>, Option<usize>)>,
    known: FxHashMap<(Vec<usize>, Circuit), usize>,
    nodes: usize,
}

impl Tree {
    fn path_from_core(&mut self, piece: &Piece, stop: &CancelToken) -> Vec<usize> {
        let first = Piece { network: piece.network.clone(), kept: piece.kept.clone(), settings: Vec::new() };
        let (mut next, mut path) = (Some(first), Vec::<usize>::new());
        while let Some(piece) = next.take() {
            let count = self.links.len();
            let index = *self.known.entry((piece.kept.clone(), piece.network.step.clone())).or_insert(count);
            if let Some(&before) = path.last() {
                self.links[before].1 = Some(index);
            }
            if index < count {
                path.extend(std::iter::successors(Some(index), |&link| self.links[link].1));
                break;
            }
            self.nodes += piece.network.step.nodes();
            let constants =
                if self.nodes < MOST_NODES && !stop.is_cancelled() { piece.constants() } else { Vec::new() };
            next = (!constants.is_empty()).then(|| piece.reduced(&constants, &[]));
            self.links.push((Arc::new(Link { piece, constants }), None));
            path.push(index);
        }
        path.reverse();
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;
    use crate::network::Network;

    #[test]
    fn settings_that_differ_only_for_a_while_share_a_core() {
        // `c` ends up on whatever `u` is, but a step later without it.
        let model = Model::parse("a, b & c\nb, a\nc, u | d\nd, 1").unwrap();
        let stop = &CancelToken::new();
        let reduction = Reduction::split(&Network::of(&model, stop).unwrap(), stop).unwrap();
        let families = Family::all(&reduction, 1, stop);
        assert_eq!(families.len(), 1);
        assert_eq!(families[0].core().kept, [0, 1]);
        let mut steps: Vec<_> = families[0].members.iter().map(|member| member.chain.len() - 1).collect();
        steps.sort();
        assert_eq!(steps, [1, 2]);
        assert_eq!(Family::all(&reduction, 2, stop).len(), 2);
    }
}
