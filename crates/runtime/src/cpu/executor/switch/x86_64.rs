//! Switching stacks with plain jumps.
//!
//! `corosensei` enters with a call and leaves with a return. Kernel code is a call deep when it waits, so there both
//! returns of a switch are mispredicted, which takes half the time of a barrier. With jumps, each thread returns to
//! the address that the thread before it pushed, which is nearly always the same one.

use std::arch::asm;

use corosensei::stack::Stack;

use crate::cpu::executor::stack::ThreadStack;

/// Jumps to the address on top of `stack`, with `value` and the stack just left as its two arguments.
/// Gives the same two things when something jumps back.
///
/// # Safety
/// `stack` must have been left by this function or prepared by [`Coroutine::new`], and not been used since.
#[inline(always)]
unsafe fn switch(value: u64, stack: usize) -> (u64, usize) {
    let (answer, left);
    // SAFETY: rbx and rbp are restored, and every other register is declared as changed.
    unsafe {
        asm!(
            "push rbp",
            "push rbx",
            "lea rax, [rip + 2f]",
            "push rax",
            "xchg rsi, rsp",
            "pop rax",
            "jmp rax",
            "2:",
            "pop rbx",
            "pop rbp",
            inout("rdi") value => answer,
            inout("rsi") stack => left,
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("C"),
        );
    }
    (answer, left)
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Parent(usize);

impl Parent {
    /// # Safety
    /// This must be the latest parent given to the running coroutine.
    #[inline(always)]
    pub unsafe fn suspend(self, value: u64) -> (u64, Self) {
        // SAFETY: the latest parent is the stack that `resume` left.
        let (value, parent) = unsafe { switch(value, self.0) };
        (value, Self(parent))
    }
}

pub struct Coroutine {
    top: usize,
    _stack: ThreadStack,
}

impl Coroutine {
    pub fn new(stack: ThreadStack, body: unsafe extern "C" fn(u64, Parent) -> !) -> Self {
        // Once `body` is popped, the stack is as a call leaves it. A return address of zero ends backtraces.
        let frame = [body as usize, 0];
        let top = stack.base().get() - size_of_val(&frame);
        // SAFETY: these are the last two words of the stack, which nothing else uses.
        unsafe { (top as *mut [usize; 2]).write(frame) };
        Self { top, _stack: stack }
    }

    /// # Safety
    /// `value` must be what the body expects at this point.
    #[inline(always)]
    pub unsafe fn resume(&mut self, value: u64) -> u64 {
        let answer;
        // SAFETY: `top` is replaced each time that it is used.
        (answer, self.top) = unsafe { switch(value, self.top) };
        answer
    }
}
