//! Which threads of a dense product take which rows, and in which order. None of it changes a sum.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use kernsmith_array::DynArray;
use kernsmith_runtime::{Arg, Buffer, DType, Grid};

use super::cluster::Graph;
use super::{Kernels, Pattern, count};
use crate::Result;

/// Marks the target of a piece as one of the parts of the long rows' sums.
const IS_PART: u32 = 1 << 31;
/// For each multiprocessor, the rows of x of [`CACHED_ROW`] bytes that stay in the second-level cache.
const CACHED_ROWS: usize = 512;
const CACHED_ROW: usize = 256;

/// Consecutive entries, and the row or the part that gets their sum.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Piece {
    start: u64,
    length: u32,
    target: u32,
}

pub(super) struct Schedule {
    /// The rows of a node, which share their columns, so that one group of threads fetches x for all.
    pub side: usize,
    /// A longer row is cut into segments.
    pub longest: usize,
    /// A piece for each node, in the order in which they are taken. Without it they are single rows, which rise.
    pub nodes: Option<Buffer>,
    /// The segments, and the rows of nodes whose columns differ.
    pub loose: Buffer,
    pub segments: usize,
    /// For each long row: the row, its first segment and its number of segments.
    pub long_rows: Buffer,
}

/// What is known of one pattern. Each part is found when a product first needs it.
#[derive(Default)]
pub(crate) struct Schedules {
    by_rows: OnceLock<Schedule>,
    by_nodes: OnceLock<Schedule>,
    /// `None` if clustering gains too little.
    by_clusters: OnceLock<Option<Schedule>>,
    /// How often each row of x comes from memory when the nodes rise.
    fetches: OnceLock<f64>,
    is_local: OnceLock<bool>,
}

impl Schedules {
    /// Single rows, which rise.
    pub(super) fn by_rows(&self, kernels: &Kernels, pattern: &Pattern) -> Result<&Schedule> {
        // SAFETY: there is no order.
        kernels.lazily(&self.by_rows, || unsafe { Schedule::new(graph(kernels, pattern, 1), None) })
    }

    /// The fastest for rows of x of so many bytes. Most entries lie in dense blocks whose side is `block`.
    pub(super) fn best(
        &self,
        kernels: &Kernels,
        pattern: &Pattern,
        block: usize,
        row_bytes: usize,
    ) -> Result<&Schedule> {
        // The sums of more rows would not fit a thread's registers.
        let side = [4, 3, 5, 2].into_iter().find(|&side| block.is_multiple_of(side)).unwrap_or(1);
        let (graph, [rows, width]) = (graph(kernels, pattern, side), pattern.shape);
        let cached = CACHED_ROWS * kernels.device.info().multiprocessors;
        // With fewer entries, clustering would take more memory than the matrix, and x could not be fetched often.
        let may_cluster =
            rows == width && pattern.nnz() >= 4 * rows && width * row_bytes > cached * CACHED_ROW;
        // SAFETY: an order comes from clustering this graph.
        unsafe {
            if may_cluster {
                let fetches = *kernels.lazily(&self.fetches, || graph.fetches(None, cached / side, 1))?;
                // Short rows of y are slow to write out of order.
                if fetches > if row_bytes >= CACHED_ROW / 2 { 1.5 } else { 4.0 } {
                    let clustered = kernels.lazily(&self.by_clusters, || {
                        let order = graph.clustered()?;
                        let pays = 1.25 * graph.fetches(Some(&order), cached / side, 1)? < fetches;
                        pays.then(|| Schedule::new(graph, Some(&order))).transpose()
                    })?;
                    if let Some(schedule) = clustered {
                        return Ok(schedule);
                    }
                }
            }
            match side {
                1 => self.by_rows(kernels, pattern),
                _ => kernels.lazily(&self.by_nodes, || Schedule::new(graph, None)),
            }
        }
    }

    /// Whether the rows are short, and neighbours use neighbouring columns, so that a column-major x is read in place.
    pub(super) fn is_local(&self, kernels: &Kernels, pattern: &Pattern) -> Result<bool> {
        let graph = graph(kernels, pattern, 1);
        if pattern.longest_row > graph.longest || pattern.nnz() > 8 * pattern.shape[0] {
            return Ok(false);
        }
        // SAFETY: there is no order.
        kernels.lazily(&self.is_local, || Ok(unsafe { graph.fetches(None, 256, 8) }? <= 6.0)).copied()
    }
}

fn graph<'a>(kernels: &'a Kernels, pattern: &'a Pattern, side: usize) -> Graph<'a> {
    // In a small matrix, even a modest row would keep the rest of the GPU waiting.
    Graph { kernels, pattern, side, longest: (pattern.nnz() >> 14).clamp(64, 256) }
}

impl Schedule {
    /// # Safety
    /// `order` must list each node once, counting from 1. Without it, they rise.
    unsafe fn new(graph: Graph, order: Option<&DynArray>) -> Result<Self> {
        let (Graph { kernels, pattern, side, longest }, device) = (graph, &graph.kernels.device);
        let room = |pieces: usize| Buffer::zeros(device, pieces * size_of::<Piece>());
        let cut = |pieces: Option<&mut Buffer>, loose: Option<&mut Buffer>| -> Result<usize> {
            let mut loose_count = kernels.zeros(DType::U32, 1)?;
            let args = (
                &pattern.offsets,
                &pattern.columns,
                count(pattern.shape[0]),
                count(side),
                count(longest),
                order.map_or(Arg::null(), Arg::from),
                pieces.map_or(Arg::null(), Arg::from),
                loose.map_or(Arg::null(), Arg::from),
                &mut loose_count,
            );
            // SAFETY: there is a piece for each node, and one for each loose row that was counted before.
            unsafe { kernels.of_schedules("cut_pieces")?.launch(Grid::covering(graph.nodes()), args) }?;
            Ok(loose_count.item::<u32>()? as usize)
        };
        let mut nodes = (side > 1 || order.is_some()).then(|| room(graph.nodes())).transpose()?;
        let is_plain = nodes.is_none() && pattern.longest_row <= longest;
        let mut listed = room(if is_plain { 0 } else { cut(nodes.as_mut(), None)? })?;
        if !listed.is_empty() {
            cut(None, Some(&mut listed))?;
        }
        let mut rows = listed.to_vec::<Piece>()?;
        rows.sort_unstable_by_key(|row| row.target);

        // The segments come first, since they take longest.
        let (long, short): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.length as usize > longest);
        let (mut loose, mut long_rows) = (Vec::new(), Vec::new());
        for Piece { start, length, target } in long {
            long_rows.push([target, loose.len() as u32, length.div_ceil(longest as u32)]);
            for done in (0..length).step_by(longest) {
                let (length, target) = ((length - done).min(longest as u32), IS_PART | loose.len() as u32);
                loose.push(Piece { start: start + u64::from(done), length, target });
            }
        }
        let segments = loose.len();
        loose.extend(short);
        let (loose, long_rows) =
            (Buffer::from_slice(device, &loose)?, Buffer::from_slice(device, &long_rows)?);
        Ok(Self { side, longest, nodes, loose, segments, long_rows })
    }
}
