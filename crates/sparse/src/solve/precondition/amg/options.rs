//! What a user can tell multigrid about a matrix.

use std::fmt;
use std::sync::Arc;

use super::setup::Modes;
use crate::{Error, Result};

const MOST_VECTORS: usize = 32;

/// What algebraic multigrid should know beyond the matrix: the vectors that the matrix nearly takes to zero.
///
/// By default they are the constants, or a constant for each unknown of a node if the matrix is made of dense blocks.
/// That suits diffusion. Elasticity needs the rotations as well.
#[derive(Clone, Default, PartialEq)]
#[must_use]
pub struct AmgOptions {
    given: Given,
}

#[derive(Clone, Default, PartialEq)]
enum Given {
    #[default]
    Nothing,
    Vectors(usize, Table),
    Coordinates(usize, Table),
}

/// Bits, so that two tables compare at once if they are the same one.
type Table = Arc<Vec<u64>>;

impl AmgOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The near-null space, as a row of `vectors` values for each row of the matrix. It replaces any coordinates.
    pub fn near_null_space(self, vectors: usize, values: &[f64]) -> Self {
        Self { given: Given::Vectors(vectors, bytemuck::cast_slice(values).to_vec().into()) }
    }

    /// The positions of the nodes, as a row of 2 or 3 `dimensions` for each, whose rigid motions are the near-null space.
    ///
    /// The unknowns must be displacements, with those of a node next to each other. It replaces any near-null space.
    pub fn coordinates(self, dimensions: usize, values: &[f64]) -> Self {
        Self { given: Given::Coordinates(dimensions, bytemuck::cast_slice(values).to_vec().into()) }
    }

    pub(super) fn check(&self, rows: usize) -> Result<()> {
        let reason = match self.given {
            Given::Vectors(count, _) if !(1..=MOST_VECTORS).contains(&count) => {
                format!(
                    "the near-null space must have 1 to {MOST_VECTORS} vectors, as its columns, but it has {count}"
                )
            }
            Given::Vectors(count, ref values) if values.len() != rows * count => format!(
                "the near-null space needs {count} value(s) for each of the {rows} rows, but it has {} in all",
                values.len()
            ),
            Given::Vectors(_, ref values)
                if rows > 0 && numbers(values).iter().all(|&value| value == 0.0) =>
            {
                "the near-null space is all zeros".into()
            }
            Given::Coordinates(dimensions, _) if !(2..=3).contains(&dimensions) => {
                format!("the coordinates must be a row of 2 or 3 for each node, but a row has {dimensions}")
            }
            Given::Coordinates(dimensions, ref values)
                if values.len() != rows || !rows.is_multiple_of(dimensions) =>
            {
                format!(
                    "coordinates need {dimensions} unknowns for each node, but there are {} nodes and {rows} rows; \
                 leave out the fixed nodes, or give a near-null space",
                    values.len() as f64 / dimensions as f64
                )
            }
            Given::Vectors(_, ref values) | Given::Coordinates(_, ref values)
                if !numbers(values).iter().all(|it| it.is_finite()) =>
            {
                "the near-null space or the coordinates hold an infinity or a NaN".into()
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid { operation: "set up multigrid", reason })
    }

    pub(super) fn dimensions(&self) -> Option<usize> {
        if let Given::Coordinates(dimensions, _) = self.given { Some(dimensions) } else { None }
    }

    pub(super) fn vectors(&self) -> Option<usize> {
        if let Given::Vectors(count, _) = self.given { Some(count) } else { None }
    }

    /// The options must have passed their check.
    pub(super) fn modes(&self) -> Option<Modes> {
        match self.given {
            Given::Nothing => None,
            Given::Vectors(count, ref values) => Some(Modes { count, values: numbers(values).to_vec() }),
            Given::Coordinates(dimensions, ref values) => Some(rigid_motions(dimensions, numbers(values))),
        }
    }
}

impl fmt::Debug for AmgOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AmgOptions")
            .field("vectors", &self.vectors())
            .field("dimensions", &self.dimensions())
            .finish()
    }
}

fn numbers(table: &Table) -> &[f64] {
    bytemuck::cast_slice(table)
}

/// A translation along each axis, and a rotation in each plane about the first node.
fn rigid_motions(dimensions: usize, coordinates: &[f64]) -> Modes {
    let planes = &[[0, 1], [1, 2], [2, 0]][..2 * dimensions - 3];
    let count = dimensions + planes.len();
    let mut values = vec![0.0; coordinates.len() * count];
    for (point, rows) in coordinates.chunks(dimensions).zip(values.chunks_mut(dimensions * count)) {
        (0..dimensions).for_each(|axis| rows[axis * count + axis] = 1.0);
        for (mode, &[from, to]) in (dimensions..).zip(planes) {
            rows[from * count + mode] = coordinates[to] - point[to];
            rows[to * count + mode] = point[from] - coordinates[from];
        }
    }
    Modes { count, values }
}
