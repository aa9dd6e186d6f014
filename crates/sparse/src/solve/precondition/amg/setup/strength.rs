//! Which couplings between nodes are strong enough that smooth errors vary little along them.

use rayon::prelude::*;

use super::blocks::{Blocks, per_task};
use crate::matrix::memory::{Bytes, split};

/// A row whose other entries add up to less than this share of its diagonal is left to the smoother.
const DOMINANT: f64 = 0.2;
/// The least share of its row's strongest coupling that a strong one has.
const STRONG: f32 = 0.25;
/// The same for the norms of blocks. Their weak couplings are smoothed along too, so small aggregates cost more.
const STRONG_BLOCK: f32 = 0.1;
/// The least share along which the prolongator of a nonsymmetric matrix spreads.
const STRONG_ACROSS: f32 = 0.1;

/// A coupling's share of the strongest in its row, in seven bits, below a bit that says whether it is mutual.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Link(u8);

impl Link {
    const MUTUAL: u8 = 128;

    /// Whether it is strong for both of its nodes, so that they may start an aggregate.
    pub fn is_mutual(self) -> bool {
        self.0 >= Self::MUTUAL
    }

    /// Whether it is strong for its row's node.
    pub fn is_strong(self) -> bool {
        self.0 >= (STRONG * f32::from(Self::MUTUAL)) as u8
    }

    /// Whether a prolongator spreads along it. Convection needs some spreading across the wind.
    pub fn is_smoothed(self, symmetric: bool) -> bool {
        self.0 >= (if symmetric { STRONG } else { STRONG_ACROSS } * f32::from(Self::MUTUAL)) as u8
    }
}

/// A link for each block of a matrix.
pub struct Links {
    all: Bytes,
    /// Whether the couplings were taken as they are, not averaged with their mirror images.
    pub symmetric: bool,
}

impl Links {
    /// For a matrix that nearly annihilates constants. Only entries of the other sign than the diagonal tie two nodes
    /// together: on stretched elements, the large ones of the same sign lie across the direction of smoothness.
    ///
    /// A matrix that is not symmetric is averaged with its [`mirrored`](Blocks::mirrored) form.
    pub fn of_signs(matrix: &Blocks, weights: &[f64], mirrored: Option<&Blocks>) -> Self {
        let views = [matrix, mirrored.unwrap_or(matrix)].map(Blocks::view::<f64>);
        let couplings = |node: usize| {
            let sign = -weights[node].signum();
            let pairs = views[0].entries(node).zip(views[1].entries(node));
            pairs.map(move |((column, value), (_, image))| (column, sign * (0.5 * value + 0.5 * image)))
        };
        Self { symmetric: mirrored.is_none(), ..Self::new(matrix, STRONG, couplings) }
    }

    /// For any near-null space: by the norm of each block, with the unknowns scaled alike.
    pub fn of_norms(matrix: &Blocks, weights: &[f64]) -> Self {
        let (view, side) = (matrix.view::<f64>(), matrix.height);
        let scales: Vec<_> = weights.par_iter().map(|weight| weight.abs()).collect();
        let scales = &scales;
        let couplings = |node: usize| {
            let row = view.row(node);
            row.nodes().enumerate().map(move |(block, column)| {
                let line = |i| {
                    row.line(block, i)
                        .iter()
                        .zip(&scales[column * side..])
                        .map(|(a, scale)| a * scale * a)
                        .sum::<f64>()
                };
                (column, (0..side).map(|i| scales[node * side + i] * line(i)).sum::<f64>().sqrt())
            })
        };
        Self::new(matrix, STRONG_BLOCK, couplings)
    }

    /// `couplings` gives the column and the size of each block of a node.
    fn new<I: Iterator<Item = (usize, f64)>>(
        matrix: &Blocks,
        threshold: f32,
        couplings: impl Fn(usize) -> I + Sync,
    ) -> Self {
        let (view, nodes, side) = (matrix.view::<f64>(), matrix.nodes(), matrix.height);
        let is_dominant = |row: usize| {
            let margin = |(column, a): (usize, f64)| a.abs() * if column == row { DOMINANT } else { -1.0 };
            view.entries(row).map(margin).sum::<f64>() >= 0.0
        };
        // Beside infinity every coupling is weak.
        let strongest = |node: usize| match (node * side..(node + 1) * side).all(is_dominant) {
            true => f64::INFINITY,
            false => couplings(node)
                .fold(0.0, |most, (column, size)| if column != node && size > most { size } else { most }),
        };
        let strongest: Vec<_> = (0..nodes).into_par_iter().with_min_len(256).map(strongest).collect();

        let (mut links, per_task) = (Bytes::zeros(matrix.matrix.nnz() / (side * side)), per_task(nodes));
        let first_block = |node: usize| matrix.matrix.offsets()[nodes.min(node) * side] / (side * side);
        let lengths =
            (0..nodes).step_by(per_task).map(|node| first_block(node + per_task) - first_block(node));
        split(links.cast_mut::<Link>(), lengths).into_par_iter().enumerate().for_each(|(task, links)| {
            let mut links = links.iter_mut();
            for node in task * per_task..nodes.min((task + 1) * per_task) {
                let inverse = if strongest[node] > 0.0 { strongest[node].recip() } else { 0.0 };
                for ((column, size), link) in couplings(node).zip(&mut links) {
                    let share = if column == node { 0.0 } else { (size * inverse) as f32 };
                    let is_mutual = (share >= threshold) & (size >= f64::from(threshold) * strongest[column]);
                    *link = Link(
                        (share * f32::from(Link::MUTUAL - 1)) as u8 | (u8::from(is_mutual) * Link::MUTUAL),
                    );
                }
            }
        });
        Self { all: links, symmetric: true }
    }

    pub fn all(&self) -> &[Link] {
        self.all.cast()
    }
}
