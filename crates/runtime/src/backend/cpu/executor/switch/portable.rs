//! Switching stacks with `corosensei`.

use corosensei::{CoroutineResult, Yielder};

use crate::backend::cpu::executor::stack::ThreadStack;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Parent(*const Yielder<u64, u64>);

impl Parent {
    /// # Safety
    /// This must be the latest parent given to the running coroutine.
    #[inline(always)]
    pub unsafe fn suspend(self, value: u64) -> (u64, Self) {
        // SAFETY: the yielder lives on the running coroutine's stack.
        (unsafe { &*self.0 }.suspend(value), self)
    }
}

pub struct Coroutine(corosensei::Coroutine<u64, u64, (), ThreadStack>);

impl Coroutine {
    pub fn new(stack: ThreadStack, body: unsafe extern "C" fn(u64, Parent) -> !) -> Self {
        // SAFETY: the caller of `resume` vouches for the value.
        Self(corosensei::Coroutine::with_stack(stack, move |yielder, value| unsafe {
            body(value, Parent(yielder))
        }))
    }

    /// `corosensei` does not tell where the stack stands.
    pub fn prefetch(&self) {}

    /// # Safety
    /// `value` must be what the body expects at this point.
    #[inline(always)]
    pub unsafe fn resume(&mut self, value: u64) -> u64 {
        match self.0.resume(value) {
            CoroutineResult::Yield(value) => value,
            CoroutineResult::Return(()) => unreachable!("the body never returns"),
        }
    }
}

impl Drop for Coroutine {
    fn drop(&mut self) {
        // SAFETY: nothing outside the stack refers to it, and its frames own nothing.
        unsafe { self.0.force_reset() }
    }
}
