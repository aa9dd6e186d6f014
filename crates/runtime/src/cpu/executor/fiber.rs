//! A coroutine that runs kernel code until it ends or asks for something.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::Job;
use super::stack::ThreadStack;
use crate::Dim3;
use crate::cpu::abi::{KernelEntry, Launch, Position, Request};

/// What a fiber stopped for, on its own stack, or `None` if its task has ended.
pub(super) type Stop = Option<NonNull<Request>>;

/// A launch as one OS thread sees it. Kernel code holds a pointer to the first field.
#[repr(C)]
pub(super) struct Context {
    launch: Launch,
    entry: KernelEntry,
    /// The way out of the fiber that is running.
    yielder: Cell<*const Yielder<u64, Stop>>,
}

impl Context {
    pub fn new(job: &Job, dynamic_shared: *mut u8) -> Self {
        let launch =
            Launch { args: job.args.as_ptr(), dynamic_shared, grid: job.grid, block: job.block, wait };
        Self { launch, entry: job.entry, yielder: Cell::new(ptr::null()) }
    }

    pub fn block_extent(&self) -> Dim3 {
        self.launch.block
    }
}

/// Called by kernel code at each barrier or warp operation.
unsafe extern "C" fn wait(launch: *const Launch, request: *const Request) -> u64 {
    // SAFETY: `launch` is the start of a live `Context`, whose yielder belongs to the fiber that made this call.
    unsafe {
        let context = &*launch.cast::<Context>();
        let yielder = context.yielder.get();
        let answer = (*yielder).suspend(NonNull::new(request.cast_mut()));
        context.yielder.set(yielder);
        answer
    }
}

/// Kernel code to run.
#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Whole blocks along x, for as long as no thread waits.
    Blocks {
        first: Dim3,
        count: u32,
    },
    Thread(Position),
}

/// Runs one task after another, so that starting a thread costs no more than a switch.
pub(super) struct Fiber(Coroutine<u64, Stop, (), ThreadStack>);

impl Fiber {
    pub fn new(stack: ThreadStack) -> Self {
        Self(Coroutine::with_stack(stack, |yielder: &Yielder<u64, Stop>, mut order: u64| {
            loop {
                // SAFETY: an idle fiber is resumed only by `start`, which passes the address of this pair and whose
                // caller vouches for the context.
                unsafe {
                    let (context, task) = *(order as *const (&Context, Task));
                    context.yielder.set(yielder);
                    let launch = ptr::from_ref(context).cast();
                    match task {
                        Task::Blocks { first, count } => (context.entry.run_blocks)(launch, &first, count),
                        Task::Thread(position) => (context.entry.run_thread)(launch, &position),
                    }
                }
                order = yielder.suspend(None);
            }
        }))
    }

    /// # Safety
    /// The fiber must be idle, and `context` a sound launch that outlives the task.
    #[inline]
    pub unsafe fn start(&mut self, context: &Context, task: Task) -> Stop {
        let order = (context, task);
        // SAFETY: an idle fiber reads its answer as the address of such a pair.
        unsafe { self.resume(ptr::from_ref(&order) as u64) }
    }

    /// # Safety
    /// The fiber must have stopped with a request, in a launch that is still going on.
    #[inline]
    pub unsafe fn resume(&mut self, answer: u64) -> Stop {
        match self.0.resume(answer) {
            CoroutineResult::Yield(stop) => stop,
            CoroutineResult::Return(()) => unreachable!("a fiber's loop has no end"),
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: the Rust frames on the stack own nothing, and a GPU runs no destructors after a trap either.
        unsafe { self.0.force_reset() }
    }
}
