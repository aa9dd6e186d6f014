//! How large each worker's store of diagrams may be.

use super::BYTES_PER_NODE;
use crate::limits;

/// The nodes of a worker's first store, which is quick to make and to give up.
pub(crate) const FIRST_NODES: usize = 1 << 17;
/// Those of its second, which few searches outgrow. Each later one is four times as large.
pub(crate) const SECOND_NODES: usize = 1 << 22;
/// Operations recurse once per variable.
pub(crate) const STACK_BYTES: usize = 64 << 20;
/// The address space of a worker's stack, and of the heaps that the C library sets aside for it and oxidd's threads.
const WORKER_BYTES: usize = STACK_BYTES + 4 * (64 << 20);

/// The limit on nodes, or less if the process may not have that much memory.
pub(crate) fn affordable_nodes(workers: usize) -> usize {
    let bytes = |nodes: usize| 2 * nodes * BYTES_PER_NODE + workers * WORKER_BYTES;
    let fits = |nodes: &usize| Vec::<u8>::new().try_reserve_exact(bytes(*nodes)).is_ok();
    let halvings = std::iter::successors(Some(limits::NODES), |nodes| Some(nodes / 2));
    halvings.take_while(|nodes| *nodes > workers * FIRST_NODES).find(fits).unwrap_or(workers * FIRST_NODES)
}
