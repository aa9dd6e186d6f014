//! What a multigrid setup made, for people to read.

use std::fmt;

use serde::Serialize;

use crate::Layout;

/// The levels of algebraic multigrid. It prints as `kernsmith solve --explain` does.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Multigrid {
    /// From the finest to the coarsest. A complex unknown counts as two real ones.
    pub levels: Vec<MultigridLevel>,
    /// The entries of all levels, as a multiple of the finest one's.
    pub complexity: f64,
    /// The vectors of the near-null space, or 0 if there is only one level.
    pub near_null_vectors: usize,
    /// The bytes that the levels, the ways between them and their vectors take on the device.
    pub bytes: usize,
    /// Whether the last setup kept the prolongators of an earlier one, after new values.
    pub refreshed: bool,
}

/// One level of a [`Multigrid`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MultigridLevel {
    /// The rows of its matrix.
    pub rows: usize,
    /// The entries of its matrix.
    pub entries: usize,
    /// How its matrix is stored, unless the level is solved by a dense inverse.
    pub layout: Option<Layout>,
    /// Its smoother, or `dense inverse`.
    pub method: String,
}

impl fmt::Display for Multigrid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "level        rows      entries  layout    method")?;
        for (index, MultigridLevel { rows, entries, layout, method }) in self.levels.iter().enumerate() {
            writeln!(
                f,
                "{index:>5} {rows:>11} {entries:>12}  {:<8}  {method}",
                layout.map_or("dense", Layout::name)
            )?;
        }
        write!(
            f,
            "{:.2} times the matrix's entries, {} near-null vector(s), {:.1} MB",
            self.complexity,
            self.near_null_vectors,
            self.bytes as f64 / 1e6
        )
    }
}
