//! What a plan chose, and why.

use std::fmt;

use serde::Serialize;

use crate::layout::diagonal::count_stored;
use crate::layout::{Encoded, Part};
use crate::{Layout, Matrix};

/// How a [`Plan`](crate::Plan) stores its matrix, and why. It prints as `kernsmith spmv --explain` does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The layout.
    pub layout: Layout,
    /// Its particulars, such as the number of diagonals.
    pub details: String,
    /// The bytes of the matrix that a product reads for each entry, padding included.
    pub bytes_per_entry: f64,
    /// The same for compressed rows with 32-bit indices.
    pub csr_bytes_per_entry: f64,
    /// The number of distinct values, if each entry stores a one-byte code for its own.
    pub dictionary: Option<usize>,
    /// The entries that do not fit the layout, and go to the general kernel.
    pub split_entries: usize,
    /// Why this layout was chosen.
    pub reason: String,
}

impl Explanation {
    pub(crate) fn new(matrix: &Matrix, layout: Layout, encoded: &Encoded, reason: String) -> Self {
        let per_entry =
            |bytes: usize| if matrix.nnz() == 0 { 0.0 } else { bytes as f64 / matrix.nnz() as f64 };
        Self {
            layout,
            details: details(&encoded.main),
            bytes_per_entry: per_entry(encoded.bytes()),
            csr_bytes_per_entry: per_entry(
                matrix.nnz() * (matrix.dtype().size() + 4) + matrix.offsets().len() * 4,
            ),
            dictionary: encoded.dictionary.as_ref().map(|&(_, used)| used),
            split_entries: encoded.split_entries(),
            reason,
        }
    }
}

fn details(part: &Part) -> String {
    let counted = |count: usize, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    match part {
        Part::General(part) => format!("{} of equal work", counted(part.tiles(), "tile")),
        Part::Diagonal(part) => {
            let all = part.diagonals.len();
            format!("{}, {} constant", counted(all, "diagonal"), all - count_stored(&part.diagonals))
        }
        Part::Sliced(part) => {
            let (side, bits) = (part.slicing.block, 8 * part.slicing.index_size());
            let blocks = if side > 1 { format!("{side} x {side}, ") } else { String::new() };
            let window = if part.slicing.windowed { ", x in shared memory" } else { "" };
            let sorted = if part.slicing.sorted { ", rows sorted by length" } else { "" };
            format!("{blocks}{bits}-bit column offsets{sorted}{window}")
        }
        Part::Tiled(part) => format!("{} sorted by column", counted(part.panels.len(), "panel")),
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "layout:  {} ({})", self.layout, self.details)?;
        if let Some(values) = self.dictionary {
            writeln!(f, "values:  one byte each, into a dictionary of {values}")?;
        }
        if self.split_entries > 0 {
            writeln!(f, "split:   the general kernel takes {} of the entries", self.split_entries)?;
        }
        writeln!(
            f,
            "bytes:   {:.2} per entry, against {:.2} in CSR",
            self.bytes_per_entry, self.csr_bytes_per_entry
        )?;
        write!(f, "reason:  {}", self.reason)
    }
}
