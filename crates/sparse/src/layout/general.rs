//! The general layout: compressed rows, cut along the merge path of row ends and entries into equal tiles.
//!
//! These are the CPU's tiles. A GPU makes its own of the same rows.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::{Stray, Values};
use crate::Matrix;
use crate::matrix::memory::{Bytes, split};

/// The most row ends plus entries in one tile.
pub(crate) const TILE: usize = 1792;
/// A tile gives up this many entries to end where a row does, which spares most matrices any carries.
const SLACK: usize = TILE / 16;

/// Where a tile starts. Only these are absolute, so the number of entries is limited by nothing narrower.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Corner {
    pub row: u64,
    pub entry: u64,
}

/// A row that consecutive tiles leave unfinished. Their carries are added to it afterwards, in a fixed order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub row: u32,
    pub first_tile: u32,
    pub tiles: u32,
}

pub(crate) struct General {
    /// One for each tile, and the end.
    pub corners: Vec<Corner>,
    /// Where each row ends, counted from the first entry of the tile in which it does.
    pub row_ends: Vec<u16>,
    pub spans: Vec<Span>,
    /// The matrix's row for each row here, if this holds only some.
    pub row_ids: Option<Vec<u32>>,
    pub columns: Arc<Bytes>,
    pub values: Arc<Bytes>,
}

impl General {
    pub(super) fn whole(matrix: &Matrix, values: &Values) -> Self {
        Self::cut(matrix.offsets(), None, matrix.columns.clone(), values.items.clone())
    }

    /// `strays` must be in the order of their rows.
    pub(super) fn of_strays(matrix: &Matrix, values: &Values, strays: &[Stray]) -> Self {
        let (mut offsets, mut row_ids) = (vec![0], Vec::new());
        for row in strays.chunk_by(|a, b| a.row == b.row) {
            offsets.push(offsets[row_ids.len()] + row.len());
            row_ids.push(row[0].row);
        }
        let mut columns = Bytes::zeros(strays.len() * size_of::<u32>());
        let mut items = Bytes::zeros(strays.len() * values.size);
        for (slot, (stray, column)) in strays.iter().zip(columns.cast_mut()).enumerate() {
            *column = matrix.columns()[stray.entry];
            values.copy(stray.entry, items.cast_mut(), slot);
        }
        Self::cut(&offsets, Some(row_ids), Arc::new(columns), Arc::new(items))
    }

    fn cut(offsets: &[usize], row_ids: Option<Vec<u32>>, columns: Arc<Bytes>, values: Arc<Bytes>) -> Self {
        let (corners, mut spans) = merge_path(offsets);
        if let Some(ids) = &row_ids {
            spans.iter_mut().for_each(|span| span.row = ids[span.row as usize]);
        }
        let mut row_ends = vec![0; offsets.len() - 1];
        let of_tiles =
            split(&mut row_ends, corners.windows(2).map(|tile| (tile[1].row - tile[0].row) as usize));
        of_tiles.into_par_iter().zip(&corners).for_each(|(ends, corner)| {
            for (end, offset) in ends.iter_mut().zip(&offsets[corner.row as usize + 1..]) {
                *end = (offset - corner.entry as usize) as u16;
            }
        });
        Self { corners, row_ends, spans, row_ids, columns, values }
    }

    pub fn tiles(&self) -> usize {
        self.corners.len() - 1
    }

    /// Where each row's entries start, and then where the last row's end.
    pub fn offsets(&self) -> Vec<usize> {
        let mut offsets = vec![0];
        for tile in self.corners.windows(2) {
            let ends = &self.row_ends[tile[0].row as usize..tile[1].row as usize];
            offsets.extend(ends.iter().map(|&end| tile[0].entry as usize + usize::from(end)));
        }
        offsets
    }

    pub fn entries(&self) -> usize {
        self.columns.len() / size_of::<u32>()
    }

    pub fn bytes(&self) -> usize {
        let ids = self.row_ids.as_deref().map_or(0, size_of_val);
        size_of_val(&*self.corners)
            + size_of_val(&*self.row_ends)
            + ids
            + self.columns.len()
            + self.values.len()
    }
}

fn merge_path(offsets: &[usize]) -> (Vec<Corner>, Vec<Span>) {
    let rows = offsets.len() - 1;
    let (mut corners, mut spans) = (vec![Corner::zeroed()], Vec::<Span>::new());
    let (mut row, mut entry) = (0, 0);
    while row < rows {
        // Row `r` is finished once the path has taken `r + 1` row ends and `offsets[r + 1]` entries.
        let reach = row + entry + TILE;
        let mut beyond = rows.min(row + TILE);
        while row < beyond {
            let middle = row.midpoint(beyond);
            if middle + 1 + offsets[middle + 1] <= reach { row = middle + 1 } else { beyond = middle }
        }
        entry = reach - row;
        if row == rows || entry - offsets[row] <= SLACK {
            entry = offsets[row];
        } else if let Some(span) = spans.last_mut().filter(|span| span.row as usize == row) {
            span.tiles += 1;
        } else {
            spans.push(Span { row: row as u32, first_tile: corners.len() as u32 - 1, tiles: 1 });
        }
        corners.push(Corner { row: row as u64, entry: entry as u64 });
    }
    (corners, spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_past_32_bits_do_not_wrap() {
        let offsets = [0, 5, (1 << 31) - 1, 1 << 31, 3 << 30, (1 << 32) + 7, (1 << 32) + 7, (1 << 32) + 9];
        let nothing = Arc::new(Bytes::zeros(0));
        let part = General::cut(&offsets, None, nothing.clone(), nothing);
        for tile in part.corners.windows(2) {
            assert!(tile[1].row - tile[0].row + tile[1].entry - tile[0].entry <= TILE as u64);
        }
        assert_eq!(part.offsets(), offsets);
        assert_eq!(part.spans.iter().map(|span| span.row).collect::<Vec<_>>(), [1, 3, 4]);
    }
}
