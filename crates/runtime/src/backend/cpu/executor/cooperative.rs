//! Runs a cooperative launch. Each block gets an OS thread, since its shared memory is that thread's.

use std::sync::{Condvar, Mutex, PoisonError};

use super::{Failure, KernelCall, run_range};
use crate::CancelToken;

/// The most blocks and threads of a cooperative launch, which are as many as an H100 holds at once.
const MOST_BLOCKS: u64 = 132 * 32;
const MOST_THREADS: u64 = 132 * 2048;

/// Kernel code runs on stacks of its own.
const SCHEDULER_STACK_BYTES: usize = 256 << 10;

/// How many blocks of this many threads a cooperative launch may have.
pub(in crate::backend::cpu) fn most_blocks(threads: u64) -> u64 {
    MOST_BLOCKS.min(MOST_THREADS / threads.max(1))
}

/// Where the blocks of a grid meet. One that has ended counts as having arrived.
pub(super) struct GridBarrier {
    state: Mutex<Meeting>,
    released: Condvar,
}

struct Meeting {
    running: u64,
    arrived: u64,
    number: u64,
}

impl GridBarrier {
    pub fn wait(&self) {
        let number = self.update(|meeting| meeting.arrived += 1);
        let meeting = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.released.wait_while(meeting, |meeting| meeting.number == number));
    }

    /// Makes a change that may complete the current meeting, and gives that meeting's number.
    fn update(&self, change: impl FnOnce(&mut Meeting)) -> u64 {
        let mut meeting = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let number = meeting.number;
        change(&mut meeting);
        if meeting.arrived == meeting.running {
            (meeting.arrived, meeting.number) = (0, number + 1);
            self.released.notify_all();
        }
        number
    }
}

/// Runs all blocks of `call` at once, and stops at the first failure.
///
/// # Safety
/// As for [`run`](super::run).
pub(in crate::backend::cpu) unsafe fn run(call: &KernelCall) -> Result<(), Failure> {
    let blocks = call.grid.count();
    let meeting = Meeting { running: blocks, arrived: 0, number: 0 };
    let barrier = GridBarrier { state: Mutex::new(meeting), released: Condvar::new() };
    let (abandoned, first_failure) = (CancelToken::new(), Mutex::new(None));
    let end = |outcome: Result<(), Failure>, blocks: u64| {
        if let Err(failure) = outcome {
            first_failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(failure);
            abandoned.cancel();
        }
        barrier.update(|meeting| meeting.running -= blocks);
    };
    // SAFETY: `run_range` has this function's safety conditions, and the block is inside the grid.
    let work = |block| end(unsafe { run_range(call, block..block + 1, &abandoned, Some(&barrier)) }, 1);
    std::thread::scope(|scope| {
        for block in 0..blocks {
            let builder = std::thread::Builder::new().stack_size(SCHEDULER_STACK_BYTES);
            if let Err(cause) = builder.spawn_scoped(scope, move || work(block)) {
                let reason =
                    format!("a thread for block {block} of a cooperative launch did not start: {cause}");
                return end(Err(Failure::Thread(reason)), blocks - block);
            }
        }
    });
    first_failure.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(Ok(()), Err)
}
