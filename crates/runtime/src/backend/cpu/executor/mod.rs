//! Runs a launch: hands its blocks to the threads of a pool, each of which runs one block at a time.

mod block;
pub(super) mod cooperative;
mod fiber;
mod report;
mod stack;
mod switch;
mod warp;

use std::cell::RefCell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use self::block::Scheduler;
use self::cooperative::GridBarrier;
use self::fiber::Context;
pub(super) use self::report::Failure;
use super::abi::KernelEntry;
use crate::{CancelToken, Dim3};

/// The most `extern __shared__` memory that a block can have.
pub(super) const DYNAMIC_SHARED_BYTES: usize = 256 << 10;

/// Blocks may differ in cost, so each worker's share is handed out in this many pieces.
const CHUNKS_PER_WORKER: u64 = 32;

/// A kernel with its shape and arguments.
pub(super) struct KernelCall<'a> {
    pub entry: KernelEntry,
    pub grid: Dim3,
    pub block: Dim3,
    pub args: &'a [*mut c_void],
}

// SAFETY: the arguments are only read, and sharing what they point to between blocks is what a launch means.
unsafe impl Sync for KernelCall<'_> {}

#[derive(Clone, Copy)]
#[repr(C, align(1024))]
struct SharedKibibyte([u8; 1024]);

/// What an OS thread keeps from one launch to the next.
struct Worker {
    scheduler: Scheduler,
    /// Never moves, because modules keep thread-local references to it.
    dynamic_shared: Box<[SharedKibibyte]>,
}

thread_local! {
    static WORKER: RefCell<Worker> = RefCell::new(Worker {
        scheduler: Scheduler::default(),
        dynamic_shared: vec![SharedKibibyte([0; 1024]); DYNAMIC_SHARED_BYTES >> 10].into(),
    });
}

/// Runs every block of `call` on the calling thread and on `pool`, and stops at the first failure.
///
/// Blocks start in order, so a block may wait for an earlier one, as in a single-pass scan.
///
/// # Safety
/// As for [`Function::launch`](super::Function::launch).
pub(super) unsafe fn run(call: &KernelCall, pool: &rayon::ThreadPool) -> Result<(), Failure> {
    let blocks = call.grid.count();
    let workers = blocks.clamp(1, pool.current_num_threads() as u64);
    let chunk = if workers == 1 { blocks } else { blocks.div_ceil(workers * CHUNKS_PER_WORKER) };
    let (next, abandoned, first_failure) = (AtomicU64::new(0), CancelToken::new(), Mutex::new(None));
    let work = || loop {
        let start = next.fetch_add(chunk, Ordering::Relaxed);
        if start >= blocks || abandoned.is_cancelled() {
            break;
        }
        // SAFETY: `run_range` has this function's safety conditions, and the blocks are inside the grid.
        if let Err(failure) = unsafe { run_range(call, start..blocks.min(start + chunk), &abandoned, None) } {
            first_failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(failure);
            abandoned.cancel();
        }
    };
    pool.in_place_scope(|scope| {
        (1..workers).for_each(|_| scope.spawn(|_| work()));
        work();
    });
    first_failure.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), Err)
}

/// Runs the blocks whose numbers are in `blocks`, counting along x first, on this thread.
///
/// # Safety
/// As for [`run`].
unsafe fn run_range(
    call: &KernelCall,
    mut blocks: Range<u64>,
    abandoned: &CancelToken,
    barrier: Option<&GridBarrier>,
) -> Result<(), Failure> {
    WORKER.with_borrow_mut(|worker| {
        let context = Context::new(call, worker.dynamic_shared.as_mut_ptr().cast(), barrier);
        while !blocks.is_empty() && !abandoned.is_cancelled() {
            let first = index_in(call.grid, blocks.start);
            let count = (blocks.end - blocks.start).min((call.grid.x - first.x).into()) as u32;
            // SAFETY: the caller meets the conditions of `run`, and these blocks are inside the grid.
            blocks.start +=
                u64::from(unsafe { worker.scheduler.run_row(&context, first, count, abandoned) }?);
        }
        Ok(())
    })
}

/// The coordinates of item `number` of `extent`.
fn index_in(extent: Dim3, number: u64) -> Dim3 {
    let row = number / u64::from(extent.x);
    let (y, z) = (row % u64::from(extent.y), row / u64::from(extent.y));
    Dim3 { x: (number % u64::from(extent.x)) as u32, y: y as u32, z: z as u32 }
}
