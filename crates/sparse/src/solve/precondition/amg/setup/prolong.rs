//! Prolongators: the near-null space cut into aggregates, and smoothed by one step of Jacobi's method.

use rayon::prelude::*;

use super::aggregate::{Aggregates, NONE};
use super::blocks::{Blocks, running_sums};
use super::galerkin::add;
use super::strength::Links;
use super::sums::Sums;
use crate::matrix::memory::split;

/// A prolongator's entries below this go to the node's own aggregate. They would widen the coarse matrix for little.
const SMALLEST: f64 = 0.03;
/// So do those past this many, in the row of a node that is tied to a large part of the graph.
const LONGEST_ROW: usize = 32;

/// Vectors that the matrix nearly annihilates, with a row of `count` values for each unknown.
#[derive(Clone, Debug, PartialEq)]
pub struct Modes {
    pub count: usize,
    pub values: Vec<f64>,
}

/// The prolongator of constants. Weak couplings are moved to the diagonal first, so it spreads only along strong ones.
pub fn of_constants(matrix: &Blocks, links: &Links, aggregates: &Aggregates, damping: f64) -> Blocks {
    let (view, symmetric, links) = (matrix.view::<f64>(), links.symmetric, links.all());
    Blocks::build::<f32>([matrix.nodes(), aggregates.count], [1, 1], &|nodes, rows| {
        let (view, mut entries) = (view.with_sides(1, 1), Vec::<(u32, f64)>::new());
        for node in nodes {
            entries.clear();
            let own = aggregates.of_node[node];
            if own != NONE {
                entries.push((own, 0.0));
                let (mut diagonal, mut lumped, mut others) = (0.0, 0.0, 0.0);
                for ((column, value), link) in view.entries(node).zip(&links[view.row(node).first..]) {
                    if !link.is_smoothed(symmetric) {
                        diagonal = if column == node { value } else { diagonal };
                        lumped += value;
                        continue;
                    }
                    others += value.abs();
                    let aggregate = aggregates.of_node[column];
                    match entries.iter().position(|entry| entry.0 == aggregate) {
                        Some(index) => entries[index].1 += value,
                        None if aggregate == NONE => {}
                        None if entries.len() < LONGEST_ROW => entries.push((aggregate, value)),
                        None => entries[0].1 += value,
                    }
                }
                let norm = lumped.abs().max(others) + others;
                let step = if norm > 0.0 { -damping / norm.copysign(diagonal) } else { 0.0 };
                entries.iter_mut().for_each(|entry| entry.1 *= step);
                let dropped: f64 =
                    entries[1..].iter().map(|entry| entry.1).filter(|it| it.abs() < SMALLEST).sum();
                entries[0].1 += 1.0 + step * lumped + dropped;
                entries.retain(|entry| entry.0 == own || entry.1.abs() >= SMALLEST);
                entries.sort_unstable_by_key(|entry| entry.0);
            }
            rows.push(&entries);
        }
    })
}

/// An orthonormal basis of the modes on each aggregate.
pub struct Bases<'a> {
    aggregates: &'a Aggregates,
    side: usize,
    count: usize,
    /// A block of `side` by `count` values for each node that has an aggregate, in the order of the aggregates.
    blocks: Vec<f64>,
    places: Vec<u32>,
}

impl<'a> Bases<'a> {
    /// The bases for nodes of `side` unknowns, and the modes in terms of them, which are those of the next level.
    pub fn new(aggregates: &'a Aggregates, side: usize, modes: &Modes) -> (Self, Modes) {
        let (count, area) = (modes.count, side * modes.count);
        let members = || {
            aggregates.of_node.iter().enumerate().filter(|it| *it.1 != NONE).map(|it| (it.0, *it.1 as usize))
        };
        let mut sizes = vec![0; aggregates.count];
        members().for_each(|(_, aggregate)| sizes[aggregate] += 1);
        let mut next = running_sums(sizes.len(), sizes.iter().copied());
        let (mut blocks, mut places) =
            (vec![0.0; next[sizes.len()] * area], vec![0; aggregates.of_node.len()]);
        for (node, aggregate) in members() {
            places[node] = next[aggregate] as u32;
            blocks[next[aggregate] * area..][..area].copy_from_slice(&modes.values[node * area..][..area]);
            next[aggregate] += 1;
        }
        let mut values = vec![0.0; aggregates.count * count * count];
        let parts = split(&mut blocks, sizes.iter().map(|size| size * area)).into_par_iter();
        parts
            .zip(values.par_chunks_mut(count * count))
            .for_each(|(part, factor)| orthonormalise(part, count, factor));
        (Self { aggregates, side, count, blocks, places }, Modes { count, values })
    }

    /// `(I - damping W A)` times the bases, where `W` holds the weights.
    pub fn smoothed(&self, matrix: &Blocks, weights: &[f64], damping: f64) -> Blocks {
        let (Self { aggregates, side, count, .. }, view) = (self, matrix.view::<f64>());
        let (side, count, area) = (*side, *count, side * count);
        let basis = |node: usize| &self.blocks[self.places[node] as usize * area..][..area];
        Blocks::build::<f32>([matrix.nodes(), aggregates.count], [side, count], &|nodes, rows| {
            let mut sums = Sums::new(area);
            for node in nodes {
                let (row, own) = (view.row(node), aggregates.of_node[node]);
                if own != NONE {
                    sums.block(own as usize, area).copy_from_slice(basis(node));
                }
                for (block, column) in row.nodes().enumerate().filter(|_| own != NONE && damping > 0.0) {
                    if aggregates.of_node[column] == NONE {
                        continue;
                    }
                    let sum = sums.block(aggregates.of_node[column] as usize, area);
                    for i in 0..side {
                        let (sum, step) =
                            (&mut sum[i * count..][..count], -damping * weights[node * side + i]);
                        for (k, value) in row.line(block, i).iter().enumerate() {
                            add(sum, step * value, &basis(column)[k * count..][..count]);
                        }
                    }
                }
                rows.finish(&mut sums);
            }
        })
    }
}

/// Modified Gram-Schmidt on the `count` columns of `rows`, with the triangular factor left in `factor`.
///
/// A column that depends on earlier ones becomes zero, as a rotation about the line through two nodes does.
fn orthonormalise(rows: &mut [f64], count: usize, factor: &mut [f64]) {
    let dot = |rows: &[f64], i: usize, j: usize| rows.chunks(count).map(|row| row[i] * row[j]).sum::<f64>();
    for j in 0..count {
        let before = dot(rows, j, j).sqrt();
        for i in 0..j {
            let share = dot(rows, i, j);
            rows.chunks_mut(count).for_each(|row| row[j] -= share * row[i]);
            factor[i * count + j] = share;
        }
        let norm = dot(rows, j, j).sqrt();
        let (norm, inverse) = if norm > 1e-9 * before { (norm, norm.recip()) } else { (0.0, 0.0) };
        rows.chunks_mut(count).for_each(|row| row[j] *= inverse);
        factor[j * count + j] = norm;
    }
}
