//! The `symbolic` method: sets of states as decision diagrams, so that the cost follows the network's
//! structure rather than the number of states.

mod attractors;
mod basins;
mod family;
mod funnel;
mod listing;
mod markers;
mod step;

use std::iter::zip;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use kernsmith_runtime::CancelToken;
use num_bigint::BigUint;

use crate::diagram::memory::{FIRST_NODES, SECOND_NODES, STACK_BYTES, affordable_nodes};
use crate::diagram::{Diagrams, Halt, order};
use crate::error::{Advice, Error, Result};
use crate::network::reduction::Reduction;
use crate::synchronous::method::basins::Basin;
use attractors::CoreSearch;
use family::{Family, Member};

const MOST_WORKERS: usize = 8;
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
        let workers = Self {
            stop: CancelToken::new(),
            count: threads.min(2 * reduction.pieces.len()).min(MOST_WORKERS),
        };
        let most_nodes = affordable_nodes(workers.count) / workers.count;
        let (plan, count) = (Arc::new(OnceLock::new()), workers.count);
        for _ in 0..count {
            let (reduction, plan, stop, send) =
                (reduction.clone(), plan.clone(), workers.stop.clone(), deliver.clone());
            let work = move || {
                let (families, queue) = plan.get_or_init(|| {
                    let families = Family::all(&reduction, count, &stop);
                    let queue = Queue { attempts: vec![Attempts::default(); families.len()] };
                    (families, Mutex::new(queue))
                });
                let mut solver = Solver { diagrams: None, most_nodes, stop: &stop };
                let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
                loop {
                    let Some((index, variant)) = queue().begin().filter(|_| !stop.is_cancelled()) else {
                        return;
                    };
                    let family = &families[index];
                    // oxidd panics when the system refuses it a thread or its stack.
                    let solved = catch_unwind(AssertUnwindSafe(|| solver.solve(family, variant)));
                    let solved = solved.unwrap_or_else(|_| Err(no_resources()));
                    if queue().end(index, !matches!(solved, Err(Error::TooLarge { .. }))) {
                        match solved {
                            Ok(basins) => zip(&family.members, basins)
                                .for_each(|(member, basins)| send(Ok((member.piece, basins)))),
                            Err(error) => send(Err(error)),
                        }
                    }
                }
            };
            let thread =
                std::thread::Builder::new().name("kernsmith-symbolic".into()).stack_size(STACK_BYTES);
            if thread.spawn(work).is_err() {
                deliver(Err(no_resources()));
            }
        }
        workers
    }
}

/// Hands out each family once. Workers with nothing left to do then try an open one in another variable
/// order, which is often many times quicker.
struct Queue {
    attempts: Vec<Attempts>,
}

#[derive(Clone, Default)]
struct Attempts {
    begun: u64,
    ended: u64,
    settled: bool,
}

impl Queue {
    /// A family, and how many attempts it had before.
    fn begin(&mut self) -> Option<(usize, u64)> {
        let open =
            self.attempts.iter_mut().enumerate().filter(|(_, family)| !family.settled && family.begun < 2);
        let (index, family) = open.min_by_key(|(_, family)| family.begun)?;
        family.begun += 1;
        Some((index, family.begun - 1))
    }

    /// Whether this outcome is the family's: the first that is `decisive`, or else the last.
    fn end(&mut self, index: usize, decisive: bool) -> bool {
        let family = &mut self.attempts[index];
        family.ended += 1;
        (decisive || family.ended == family.begun) && !std::mem::replace(&mut family.settled, true)
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

fn no_resources() -> Error {
    Error::too_large("the system has no memory or threads for decision diagrams", Advice::FixSome)
}

/// One worker's store, which is kept from family to family.
struct Solver<'a> {
    diagrams: Option<Diagrams>,
    most_nodes: usize,
    stop: &'a CancelToken,
}

impl Solver<'_> {
    /// A store that fills up makes way for a larger one. Sizes depend wildly on the variable order, so that also
    /// gets a new order, unless this attempt has fitted one.
    fn solve(&mut self, family: &Family, variant: u64) -> Result<Vec<Vec<Basin<BigUint>>>> {
        let mut nodes = self.diagrams.as_ref().map_or(FIRST_NODES, |diagrams| diagrams.nodes);
        let pieces: Vec<_> = family.members.iter().map(Member::whole_piece).collect();
        let mut fitted = None;
        for round in 0.. {
            let choose =
                || order::choose(&pieces, 1 << (2 * round + variant), 2 * round + variant, self.stop);
            let first = fitted.take().map_or_else(choose, Ok)?;
            let positions = first.iter().map(Vec::len).sum();
            self.diagrams.take_if(|diagrams| diagrams.positions < positions);
            let diagrams = self.diagrams.get_or_insert_with(|| Diagrams::new(nodes, positions, self.stop));
            let mut order = first.clone();
            let solved = CoreSearch::search(family, &mut order, nodes < self.most_nodes, diagrams).and_then(
                |(search, attractors)| basins::basins(family, &search.funnel, &attractors, diagrams),
            );
            match solved {
                Ok(basins) => return Ok(basins),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::OutOfNodes) if nodes == self.most_nodes => break,
                Err(Halt::OutOfNodes) => {
                    fitted = (order != first).then_some(order);
                    self.diagrams = None;
                    nodes = (4 * nodes).max(SECOND_NODES).min(self.most_nodes);
                }
            }
        }
        let excess = format!("the decision diagrams outgrew {nodes} nodes, which is the limit");
        Err(Error::too_large(excess, Advice::FixOrSample))
    }
}
