//! Runs the threads of a block: as a plain loop until one of them waits, and from then on as coroutines.

use std::ptr::NonNull;

use super::fiber::{Context, Fiber, Stop, Task};
use super::index_in;
use super::report::Failure;
use super::stack::{STACK_BYTES, ThreadStack};
use super::warp::{LANES, Warp, lanes};
use crate::backend::cpu::abi::{Position, Request};
use crate::{CancelToken, Dim3};

/// A warp keeps the processor while its lanes meet only each other, which is kind to the cache. After this many
/// meetings it stands aside, in case it is waiting for another warp.
const MEETINGS_PER_TURN: usize = 64;

#[derive(Default)]
pub(super) struct Scheduler {
    /// One for each thread, by its rank in the block. All are idle between blocks.
    fibers: Vec<Fiber>,
    warps: Vec<Warp>,
    /// Each thread's `threadIdx`, and the block extent that they were worked out for.
    indices: (Option<Dim3>, Vec<Dim3>),
}

impl Scheduler {
    /// Runs at least one and at most `count` blocks along x from `first`, and gives their number.
    ///
    /// # Safety
    /// `context` must be a sound launch.
    pub unsafe fn run_row(
        &mut self,
        context: &Context,
        first: Dim3,
        count: u32,
        abandoned: &CancelToken,
    ) -> Result<u32, Failure> {
        self.provide_fibers(1)?;
        // SAFETY: fibers are idle between blocks.
        let Some(request) = (unsafe { self.fibers[0].start(context, Task::Blocks { first, count }) }) else {
            return Ok(count);
        };
        // SAFETY: the request lies on the stack of a fiber that has stopped.
        let block = Dim3 { x: unsafe { request.as_ref() }.block_x, ..first };
        // SAFETY: fiber 0 made the request.
        let outcome = unsafe { self.finish_block(context, block, request, abandoned) };
        if !matches!(outcome, Ok(Ending::Finished)) {
            self.fibers.clear();
        }
        outcome.map(|_| block.x - first.x + 1)
    }

    fn provide_fibers(&mut self, count: usize) -> Result<(), Failure> {
        for number in self.fibers.len()..count {
            let stack = ThreadStack::new(number).ok_or(Failure::OutOfMemory(count * STACK_BYTES))?;
            self.fibers.push(Fiber::new(stack));
        }
        Ok(())
    }

    /// Takes over a block at its first request.
    ///
    /// # Safety
    /// Fiber 0 must have stopped with `request` while running `block` of `context`.
    unsafe fn finish_block(
        &mut self,
        context: &Context,
        block: Dim3,
        request: NonNull<Request>,
        abandoned: &CancelToken,
    ) -> Result<Ending, Failure> {
        let extent = context.block_extent();
        // SAFETY: the fiber has not moved on.
        let thread = unsafe { request.as_ref() }.thread;
        let rank = ((thread.z * extent.y + thread.y) * extent.x + thread.x) as usize;
        self.begin(extent, rank)?;
        // SAFETY: the request is that thread's.
        unsafe { record(&mut self.warps[rank / LANES], rank % LANES, Some(request), block) }?;
        loop {
            for warp in 0..self.warps.len() {
                // SAFETY: the warps describe the fibers of this block.
                unsafe { self.take_turn(warp, context, block) }?;
            }
            if self.warps.iter().all(|warp| warp.live == 0) {
                return Ok(Ending::Finished);
            } else if self.warps.iter().all(|warp| warp.at_barrier == warp.live) {
                self.release_barrier(context);
            } else if self.warps.iter().all(|warp| warp.ready | warp.paused == 0) {
                // SAFETY: the module is loaded.
                return Err(unsafe { Failure::deadlock(block, &self.warps) });
            } else {
                self.warps.iter_mut().for_each(|warp| warp.ready |= std::mem::take(&mut warp.paused));
            }
            // This block may be waiting for the one that failed.
            if abandoned.is_cancelled() {
                return Ok(Ending::Abandoned);
            }
        }
    }

    /// Sets up the warps of a block whose threads before `rank` have returned, and gives fiber 0 to thread `rank`.
    fn begin(&mut self, extent: Dim3, rank: usize) -> Result<(), Failure> {
        let threads = extent.count() as usize;
        self.provide_fibers(threads)?;
        self.fibers.swap(0, rank);
        if self.indices.0 != Some(extent) {
            self.indices = (Some(extent), (0..extent.count()).map(|rank| index_in(extent, rank)).collect());
        }
        let below = |end: usize, first: usize| ((1u64 << end.saturating_sub(first).min(LANES)) - 1) as u32;
        self.warps.clear();
        self.warps
            .extend((0..threads).step_by(LANES).map(|it| Warp::new(below(threads, it) & !below(rank, it))));
        let (warp, bit) = (&mut self.warps[rank / LANES], 1 << (rank % LANES));
        (warp.unstarted, warp.ready) = (warp.unstarted & !bit, warp.ready & !bit);
        Ok(())
    }

    /// Runs the lanes of one warp until all are waiting for something outside it.
    ///
    /// # Safety
    /// The warps must describe the fibers, and these must belong to `block` of `context`.
    #[inline(never)]
    unsafe fn take_turn(&mut self, number: usize, context: &Context, block: Dim3) -> Result<(), Failure> {
        let (warp, first) = (&mut self.warps[number], number * LANES);
        let (fibers, indices) = (&mut self.fibers[first..], &self.indices.1[first..]);
        for _ in 0..MEETINGS_PER_TURN {
            let (ready, unstarted) = (std::mem::take(&mut warp.ready), std::mem::take(&mut warp.unstarted));
            // SAFETY: the fiber of an unstarted lane is idle, and that of any other awaits its answer.
            unsafe {
                for lane in lanes(ready & !unstarted) {
                    prefetch(fibers, lane);
                    let stop = fibers[lane].resume(warp.answers[lane]);
                    record(warp, lane, stop, block)?;
                }
                for lane in lanes(unstarted) {
                    prefetch(fibers, lane);
                    let stop =
                        fibers[lane].start(context, Task::Thread(Position { block, thread: indices[lane] }));
                    record(warp, lane, stop, block)?;
                }
            }
            warp.release_met();
            if warp.ready == 0 {
                break;
            }
        }
        Ok(())
    }

    fn release_barrier(&mut self, context: &Context) {
        if let Some(barrier) = context.barrier.filter(|_| self.warps.iter().any(|warp| warp.awaits_grid)) {
            self.warps.iter_mut().for_each(|warp| warp.awaits_grid = false);
            barrier.wait();
        }
        let votes = self.warps.iter_mut().map(|warp| std::mem::take(&mut warp.votes)).sum();
        for warp in &mut self.warps {
            warp.ready = std::mem::take(&mut warp.at_barrier);
            warp.answers = [votes; LANES];
        }
    }
}

/// A block's stacks do not fit the first-level cache, so fetch one that will soon be needed.
#[inline(always)]
fn prefetch(fibers: &[Fiber], running: usize) {
    fibers.get(running + 2).inspect(|fiber| fiber.prefetch());
}

/// # Safety
/// The fiber of `lane` must have just stopped with `stop`.
#[inline(always)]
unsafe fn record(warp: &mut Warp, lane: usize, stop: Stop, block: Dim3) -> Result<(), Failure> {
    let Some(request) = stop else {
        warp.live &= !(1 << lane);
        return Ok(());
    };
    // SAFETY: the request stays on the fiber's stack until the lane is resumed, and the module is loaded.
    unsafe {
        if warp.suspend(lane, request) {
            Ok(())
        } else {
            Err(Failure::of_thread(block, lane, request.as_ref()))
        }
    }
}

enum Ending {
    Finished,
    /// Another block failed, and this one's threads were left where they stood.
    Abandoned,
}
