//! Switching stacks with plain jumps.
//!
//! `corosensei` enters with a call and leaves with a return. Kernel code is a call deep when it waits, so there both
//! returns of a switch are mispredicted, which takes half the time of a barrier. With jumps, each thread returns to
//! the address that the thread before it pushed, which is nearly always the same one.

use std::arch::asm;
use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use corosensei::stack::Stack;

use crate::backend::cpu::executor::stack::ThreadStack;

/// Where the code on one stack stopped.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Parent {
    stack: usize,
    next_instruction: usize,
}

impl Parent {
    /// Goes on from this place, with `value` and the place just left in the registers of a call's arguments.
    ///
    /// # Safety
    /// This must be the latest parent given to the running coroutine, or the latest place of a stopped one.
    #[inline(always)]
    pub unsafe fn suspend(self, value: u64) -> (u64, Self) {
        let (answer, stack, next_instruction);
        // SAFETY: rbx and rbp are restored, and every other register is declared as changed.
        unsafe {
            asm!(
                "push rbp",
                "push rbx",
                "lea rdx, [rip + 2f]",
                "mov rsi, rsp",
                "mov rsp, rcx",
                "jmp rax",
                "2:",
                "pop rbx",
                "pop rbp",
                inout("rdi") value => answer,
                out("rsi") stack,
                out("rdx") next_instruction,
                in("rcx") self.stack,
                in("rax") self.next_instruction,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("C"),
            );
        }
        (answer, Self { stack, next_instruction })
    }
}

pub struct Coroutine {
    place: Parent,
    _stack: ThreadStack,
}

impl Coroutine {
    pub fn new(stack: ThreadStack, body: unsafe extern "C" fn(u64, Parent) -> !) -> Self {
        // Leave the stack as a call would. A return address of zero ends backtraces.
        let top = stack.base().get() - size_of::<usize>();
        // SAFETY: this is the last word of the stack, which nothing else uses.
        unsafe { (top as *mut usize).write(0) };
        Self { place: Parent { stack: top, next_instruction: body as usize }, _stack: stack }
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        for line in 0..3 {
            // SAFETY: a prefetch reads nothing that the program can see, at any address.
            unsafe { _mm_prefetch((self.place.stack + 64 * line) as *const i8, _MM_HINT_T0) };
        }
    }

    /// # Safety
    /// `value` must be what the body expects at this point.
    #[inline(always)]
    pub unsafe fn resume(&mut self, value: u64) -> u64 {
        let answer;
        // SAFETY: the place is replaced each time that it is used.
        (answer, self.place) = unsafe { self.place.suspend(value) };
        answer
    }
}
