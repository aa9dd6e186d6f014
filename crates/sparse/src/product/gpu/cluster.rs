//! How often the rows of a pattern fetch the same parts of x, and an order of the rows that fetches less.

use kernsmith_array::DynArray;
use kernsmith_runtime::{Arg, DType, Grid, Kernel};
use serde_json::json;

use super::{Kernels, Pattern, count};
use crate::Result;

/// The nodes in a cell of each level. The smallest suit a block of threads, and the largest the second-level cache.
const CELLS: [usize; 4] = [16, 128, 1024, 8192];
/// Cells grow by so many edges between two looks at whether they still do, and so many times at most.
const STEPS: usize = 8;
const MOST_LOOKS: usize = 12;
/// One for each bit of a word.
const WINDOWS: usize = 32;

/// A pattern as a graph, in which a node is `side` consecutive rows and as many columns, and has the edges of its first.
#[derive(Clone, Copy)]
pub(super) struct Graph<'a> {
    pub kernels: &'a Kernels,
    pub pattern: &'a Pattern,
    pub side: usize,
    /// A longer row has no edges.
    pub longest: usize,
}

impl Kernels {
    pub(super) fn of_schedules(&self, kernel: &str) -> Result<Kernel> {
        Ok(self.planning("schedule.cu", include_str!("kernels/schedule.cu"), json!({}))?.kernel(kernel)?)
    }
}

impl Graph<'_> {
    pub fn nodes(&self) -> usize {
        self.pattern.shape[0].div_ceil(self.side)
    }

    /// For each node in a sample of the runs of `window`: the nodes of x that its run fetches, in whole lines of `line`.
    ///
    /// # Safety
    /// `order` must list each node once, counting from 1. Without it, they rise.
    pub unsafe fn fetches(&self, order: Option<&DynArray>, window: usize, line: usize) -> Result<f64> {
        let (Self { kernels, pattern, side, longest }, nodes) = (*self, self.nodes());
        let stride = nodes.div_ceil(WINDOWS).max(window);
        let sampled: usize = (0..nodes).step_by(stride).map(|first| window.min(nodes - first)).sum();
        let mut seen = kernels.zeros(DType::U32, pattern.shape[1].div_ceil(side * line))?;
        let mut total = kernels.zeros(DType::U64, 1)?;
        let args = (
            &pattern.offsets,
            &pattern.columns,
            count(nodes),
            count(side),
            count(longest),
            order.map_or(Arg::null(), Arg::from),
            count(window),
            count(stride),
            count(line),
            &mut seen,
            &mut total,
        );
        // SAFETY: each line has a word, and the caller vouches for the order.
        unsafe { kernels.of_schedules("count_fetches")?.launch(Grid::covering(WINDOWS * window), args) }?;
        Ok((total.item::<u64>()? as usize * line) as f64 / sampled as f64)
    }

    /// The nodes of a square pattern by nested cells of neighbours, counting from 1.
    pub fn clustered(&self) -> Result<DynArray> {
        assert_eq!(self.pattern.shape[0], self.pattern.shape[1]);
        let (kernels, nodes) = (self.kernels, self.nodes());
        // SAFETY: a key is a node counted from 1, and each order comes from a sort.
        unsafe {
            let mut keys = self.nearest_seeds(CELLS[0])?;
            let mut order = kernels.sort(&keys, nodes, None)?;
            for cell in &CELLS[1..] {
                // A cell moves whole, with its seed.
                keys = kernels.pick(&self.nearest_seeds(*cell)?, &keys)?;
                order = kernels.sort(&keys, nodes, Some(order))?;
            }
            Ok(order)
        }
    }

    /// For each node, the nearest of the seeds, which are one node in `cell`, or itself if none is near. They count from 1.
    fn nearest_seeds(&self, cell: usize) -> Result<DynArray> {
        let (Self { kernels, pattern, side, longest }, nodes) = (*self, self.nodes());
        let (mut seeds, mut next) = (kernels.zeros(DType::U32, nodes)?, kernels.zeros(DType::U32, nodes)?);
        let (grid, sow, grow) =
            (Grid::covering(nodes), kernels.of_schedules("sow_seeds")?, kernels.of_schedules("grow_cells")?);
        // SAFETY: there is a word for each node, and the pattern is square, so each edge ends at one.
        unsafe {
            sow.launch(grid, (count(nodes), count(cell), &mut seeds))?;
            for _ in 0..MOST_LOOKS {
                let mut last_growth = kernels.zeros(DType::U32, 1)?;
                for step in 1..=STEPS {
                    let (offsets, columns) = (&pattern.offsets, &pattern.columns);
                    let (nodes, side, longest, step) =
                        (count(nodes), count(side), count(longest), count(step));
                    grow.launch(
                        grid,
                        (offsets, columns, nodes, side, longest, &seeds, &mut next, step, &mut last_growth),
                    )?;
                    std::mem::swap(&mut seeds, &mut next);
                }
                if (last_growth.item::<u32>()? as usize) < STEPS {
                    break;
                }
            }
            sow.launch(grid, (count(nodes), count(1), &mut seeds))?;
        }
        Ok(seeds)
    }
}
