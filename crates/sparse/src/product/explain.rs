//! What a plan chose, and why.

use std::fmt;

use kernsmith_runtime::DType;
use kernsmith_support::text::counted;
use serde::Serialize;

use crate::Layout;
use crate::layout::diagonal::{Diagonal, count_stored};
use crate::layout::sliced::Slicing;
use crate::layout::{Design, Encoded, Part};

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

/// How a matrix was encoded, by the host or by the device.
pub(crate) struct Summary {
    pub layout: Layout,
    pub details: String,
    pub bytes: usize,
    pub dictionary: Option<usize>,
    pub split_entries: usize,
}

impl Summary {
    pub fn of(design: &Design, encoded: &Encoded) -> Self {
        Self {
            layout: design.layout(),
            details: details(&encoded.main),
            bytes: encoded.bytes(),
            dictionary: encoded.dictionary.as_ref().map(|&(_, used)| used),
            split_entries: encoded.split_entries(),
        }
    }

    /// The explanation for a matrix of so many rows and entries.
    pub fn explained(self, rows: usize, entries: usize, dtype: DType, reason: String) -> Explanation {
        let Self { layout, details, bytes, dictionary, split_entries } = self;
        let per_entry = |bytes: usize| if entries == 0 { 0.0 } else { bytes as f64 / entries as f64 };
        let csr_bytes_per_entry = per_entry(entries * (dtype.size() + 4) + (rows + 1) * 4);
        Explanation {
            layout,
            details,
            bytes_per_entry: per_entry(bytes),
            csr_bytes_per_entry,
            dictionary,
            split_entries,
            reason,
        }
    }
}

pub(super) fn of_tiles(count: usize) -> String {
    format!("{} of equal work", counted(count, "tile"))
}

pub(super) fn of_diagonals(all: &[Diagonal]) -> String {
    format!("{}, {} constant", counted(all.len(), "diagonal"), all.len() - count_stored(all))
}

pub(super) fn of_panels(count: usize) -> String {
    format!("{} sorted by column", counted(count, "panel"))
}

pub(super) fn of_slices(slicing: Slicing) -> String {
    let (side, bits) = (slicing.block, 8 * slicing.index_size());
    let blocks = if side > 1 { format!("{side} x {side}, ") } else { String::new() };
    let window = if slicing.windowed { ", x in shared memory" } else { "" };
    let sorted = if slicing.sorted { ", rows sorted by length" } else { "" };
    format!("{blocks}{bits}-bit column offsets{sorted}{window}")
}

fn details(part: &Part) -> String {
    match part {
        Part::General(part) => of_tiles(part.tiles()),
        Part::Diagonal(part) => of_diagonals(&part.diagonals),
        Part::Sliced(part) => of_slices(part.outline.slicing),
        Part::Tiled(part) => of_panels(part.panels.len()),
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
