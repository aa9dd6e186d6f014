//! The `symbolic` method: sets of states as decision diagrams, so that the cost follows the network's
//! structure rather than the number of states.

mod basins;
mod diagrams;
mod funnel;
mod order;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;

use crate::census::Basin;
use crate::error::{Error, FIX_SOME, Result};
use crate::limits;
use crate::network::Network;
use crate::reduce::Reduction;
use basins::Ordered;
use diagrams::{Diagrams, Halt};

const MOST_WORKERS: usize = 8;
/// The nodes of a worker's first store. Each later one is four times as large.
const FIRST_NODES: usize = 1 << 18;
/// What a node costs in all, with its share of the tables and caches.
const BYTES_PER_NODE: usize = 48;
/// Operations recurse once per variable.
const STACK_BYTES: usize = 64 << 20;

/// The basins of one piece of a reduction, after its index.
pub(crate) type Solved = Result<(usize, Vec<Basin<BigUint>>)>;

/// Workers that solve the pieces of a reduction. Dropping this stops them.
///
/// They are not joined, since an operation cannot be interrupted: each ends after its current one.
pub(crate) struct Workers {
    stop: CancelToken,
    pub(crate) count: usize,
}

impl Workers {
    /// Each piece's basins, or an error, are handed to `deliver`.
    pub(crate) fn start(
        reduction: &Arc<Reduction>,
        threads: usize,
        deliver: impl Fn(Solved) + Clone + Send + 'static,
    ) -> Self {
        let workers =
            Self { stop: CancelToken::new(), count: threads.min(reduction.pieces.len()).min(MOST_WORKERS) };
        let most_nodes = affordable_nodes(workers.count) / workers.count;
        let claimed = Arc::new(AtomicUsize::new(0));
        for _ in 0..workers.count {
            let (reduction, claimed, stop, send) =
                (reduction.clone(), claimed.clone(), workers.stop.clone(), deliver.clone());
            let work = move || {
                let positions =
                    reduction.pieces.iter().map(|piece| piece.network.step.inputs).max().unwrap_or(0);
                let mut solver = Solver { diagrams: None, positions, most_nodes, stop: &stop };
                loop {
                    let index = claimed.fetch_add(1, Ordering::Relaxed);
                    let Some(piece) = reduction.pieces.get(index).filter(|_| !stop.is_cancelled()) else {
                        return;
                    };
                    // oxidd panics when the system refuses it a thread or its stack.
                    let solved = catch_unwind(AssertUnwindSafe(|| solver.solve(&piece.network)));
                    send(solved.unwrap_or_else(|_| Err(no_resources())).map(|basins| (index, basins)));
                }
            };
            if std::thread::Builder::new()
                .name("kernsmith-symbolic".into())
                .stack_size(STACK_BYTES)
                .spawn(work)
                .is_err()
            {
                deliver(Err(no_resources()));
            }
        }
        workers
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

/// The limit on nodes, or less if the process may not have that much memory.
fn affordable_nodes(workers: usize) -> usize {
    let fits = |nodes: &usize| Vec::<u8>::new().try_reserve_exact(2 * nodes * BYTES_PER_NODE).is_ok();
    let halvings = std::iter::successors(Some(limits::NODES), |nodes| Some(nodes / 2));
    halvings.take_while(|nodes| *nodes > workers * FIRST_NODES).find(fits).unwrap_or(workers * FIRST_NODES)
}

fn no_resources() -> Error {
    Error::TooLarge {
        excess: "the system has no memory or threads for decision diagrams".into(),
        help: FIX_SOME,
    }
}

/// One worker's store, which is kept from piece to piece.
struct Solver<'a> {
    diagrams: Option<Diagrams>,
    positions: usize,
    most_nodes: usize,
    stop: &'a CancelToken,
}

impl Solver<'_> {
    /// Sizes depend wildly on the variable order, so a store that fills up gets another order and more room.
    fn solve(&mut self, network: &Network) -> Result<Vec<Basin<BigUint>>> {
        let mut nodes = self.diagrams.as_ref().map_or(FIRST_NODES, |diagrams| diagrams.nodes);
        for seed in 0.. {
            let diagrams =
                self.diagrams.get_or_insert_with(|| Diagrams::new(nodes, self.positions, self.stop));
            match (Ordered { network, positions: order::plane_positions(network, 1 << (2 * seed)), diagrams })
                .basins()
            {
                Ok(basins) => return Ok(basins),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::OutOfNodes) if nodes == self.most_nodes => break,
                Err(Halt::OutOfNodes) => {
                    self.diagrams = None;
                    nodes = (4 * nodes).min(self.most_nodes);
                }
            }
        }
        let excess = format!("the decision diagrams outgrew {nodes} nodes, which is the limit");
        Err(Error::TooLarge {
            excess,
            help: "pin some variables with `--fix NAME=LEVEL`, or use `--method sample`",
        })
    }
}
