//! A coroutine that runs kernel code until it ends or asks for something.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use super::KernelCall;
use super::cooperative::GridBarrier;
use super::stack::ThreadStack;
use super::switch::{Coroutine, Parent};
use crate::Dim3;
use crate::backend::cpu::abi::{KernelEntry, Launch, Position, Request};

/// What a fiber stopped for, on its own stack, or `None` if its task has ended.
pub(super) type Stop = Option<NonNull<Request>>;

/// A launch as one OS thread sees it. Kernel code holds a pointer to the first field.
#[repr(C)]
pub(super) struct Context<'a> {
    launch: Launch,
    entry: KernelEntry,
    /// The way out of the fiber that is running.
    parent: Cell<MaybeUninit<Parent>>,
    /// That of a cooperative launch.
    pub barrier: Option<&'a GridBarrier>,
}

impl<'a> Context<'a> {
    pub fn new(call: &KernelCall, dynamic_shared: *mut u8, barrier: Option<&'a GridBarrier>) -> Self {
        let (args, is_cooperative) = (call.args.as_ptr(), barrier.is_some());
        let launch =
            Launch { args, dynamic_shared, grid: call.grid, block: call.block, wait, is_cooperative };
        Self { launch, entry: call.entry, parent: Cell::new(MaybeUninit::uninit()), barrier }
    }

    pub fn block_extent(&self) -> Dim3 {
        self.launch.block
    }
}

/// Called by kernel code at each barrier or warp operation.
unsafe extern "C" fn wait(launch: *const Launch, request: *const Request) -> u64 {
    // SAFETY: `launch` is the start of a live `Context`, whose parent the fiber that makes this call has set.
    unsafe {
        let context = &*launch.cast::<Context>();
        let (answer, parent) = context.parent.get().assume_init().suspend(request as u64);
        context.parent.set(MaybeUninit::new(parent));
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
unsafe extern "C" fn serve(mut order: u64, mut parent: Parent) -> ! {
    loop {
        // SAFETY: an idle fiber is resumed only by `start`, which passes the address of this pair and whose caller
        // vouches for the context.
        unsafe {
            let &(context, ref task) = &*(order as *const (&Context, Task));
            context.parent.set(MaybeUninit::new(parent));
            let launch = ptr::from_ref(context).cast();
            match task {
                Task::Blocks { first, count } => (context.entry.run_blocks)(launch, first, *count),
                Task::Thread(position) => (context.entry.run_thread)(launch, position),
            }
            (order, parent) = context.parent.get().assume_init().suspend(0);
        }
    }
}

pub(super) struct Fiber(Coroutine);

impl Fiber {
    pub fn new(stack: ThreadStack) -> Self {
        Self(Coroutine::new(stack, serve))
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        self.0.prefetch();
    }

    /// # Safety
    /// The fiber must be idle, and `context` a sound launch that outlives the task.
    #[inline(always)]
    pub unsafe fn start(&mut self, context: &Context, task: Task) -> Stop {
        let order = (context, task);
        // SAFETY: an idle fiber reads its answer as the address of such a pair.
        unsafe { self.resume(ptr::from_ref(&order) as u64) }
    }

    /// # Safety
    /// The fiber must have stopped with a request, in a launch that is still going on.
    #[inline(always)]
    pub unsafe fn resume(&mut self, answer: u64) -> Stop {
        // SAFETY: `wait` accepts any answer.
        NonNull::new(unsafe { self.0.resume(answer) } as *mut Request)
    }
}
