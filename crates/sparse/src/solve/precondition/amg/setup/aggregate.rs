//! Grouping nodes into aggregates, each of which becomes one node of the next level.

use rayon::prelude::*;

use super::blocks::Blocks;
use super::strength::Links;

/// The aggregate of a node that has none, because the smoother alone deals with it.
pub const NONE: u32 = u32::MAX;
/// The nodes that one thread sweeps. It is fixed, so that the number of threads does not change the aggregates.
const SWEEP: usize = 1 << 16;

pub struct Aggregates {
    pub count: usize,
    pub of_node: Vec<u32>,
}

impl Aggregates {
    /// A root takes all its strong neighbours if all are free, and the other nodes then join their strongest neighbour.
    ///
    /// Sweeping in order packs the roots more closely than a parallel independent set would.
    pub fn new(matrix: &Blocks, links: &Links) -> Self {
        let (view, links) = (matrix.view::<f64>(), links.all());
        let neighbours = |node: usize| {
            let row = view.row(node);
            row.nodes().zip(links[row.first..].iter().copied())
        };
        let strong = |node| neighbours(node).filter(|(_, link)| link.is_mutual()).map(|(other, _)| other);
        // `roots` starts at node `first`. The result is false if the node has a neighbour outside it.
        let try_root = |node: usize, roots: &mut [u32], first: usize| {
            if roots[node - first] != NONE {
                return true;
            }
            for other in strong(node) {
                match roots.get(other.wrapping_sub(first)) {
                    Some(&NONE) => {}
                    taken => return taken.is_some(),
                }
            }
            for other in strong(node) {
                (roots[other - first], roots[node - first]) = (node as u32, node as u32);
            }
            true
        };

        let mut roots: Vec<_> = rayon::iter::repeat_n(NONE, matrix.nodes()).collect();
        let sweep = |(index, roots): (usize, &mut [u32])| {
            let first = index * SWEEP;
            (first..first + roots.len()).filter(|&node| !try_root(node, roots, first)).collect::<Vec<_>>()
        };
        let put_off: Vec<_> = roots.par_chunks_mut(SWEEP).enumerate().map(sweep).collect();
        for &node in put_off.iter().flatten() {
            try_root(node, &mut roots, 0);
        }

        // The second round is for nodes whose strongest neighbour was itself left over.
        for is_last in [false, true] {
            let join = |(node, &root): (usize, &u32)| {
                if root != NONE {
                    return root;
                }
                let linked = || neighbours(node).filter(|&(_, link)| link.is_strong());
                match linked().filter(|&(other, _)| roots[other] != NONE).max_by_key(|&(_, link)| link) {
                    Some((other, _)) => roots[other],
                    None if is_last && linked().next().is_some() => node as u32,
                    None => NONE,
                }
            };
            roots = roots.par_iter().enumerate().with_min_len(1024).map(join).collect();
        }

        let ordered: Vec<_> =
            (0..roots.len() as u32).into_par_iter().filter(|&node| roots[node as usize] == node).collect();
        let mut numbers = vec![0; roots.len()];
        for (number, &root) in ordered.iter().enumerate() {
            numbers[root as usize] = number as u32;
        }
        roots
            .par_iter_mut()
            .with_min_len(1024)
            .for_each(|root| *root = *numbers.get(*root as usize).unwrap_or(&NONE));
        Self { count: ordered.len(), of_node: roots }
    }
}
