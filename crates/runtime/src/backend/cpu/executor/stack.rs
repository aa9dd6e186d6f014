//! The stack of one CUDA thread.

use std::sync::atomic::{AtomicUsize, Ordering};

use corosensei::stack::{DefaultStack, STACK_ALIGNMENT, Stack, StackPointer};

/// CUDA's limit on a thread's local memory, and room for the C library. Only the pages in use take memory.
pub(super) const STACK_BYTES: usize = (512 + 64) << 10;

/// A guard page costs two of the 65,530 mappings that Linux allows a process, and 64 cores running blocks of 1,024
/// threads would need twice that. Stacks past this number go without.
const MOST_GUARDED: usize = 16_384;

static GUARDED: AtomicUsize = AtomicUsize::new(0);

#[expect(dead_code, reason = "the fields are held to be dropped")]
enum Memory {
    Guarded(DefaultStack),
    Plain(Vec<u8>),
}

pub(super) struct ThreadStack {
    memory: Memory,
    base: StackPointer,
    limit: StackPointer,
}

impl ThreadStack {
    /// The stack for thread `number` of a block, or `None` if memory is short.
    pub fn new(number: usize) -> Option<Self> {
        let reserve = |count| (count < MOST_GUARDED).then_some(count + 1);
        let guarded = GUARDED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve).is_ok();
        let stack = Self::allocate(number, guarded);
        if guarded && stack.is_none() {
            GUARDED.fetch_sub(1, Ordering::Relaxed);
        }
        stack
    }

    fn allocate(number: usize, guarded: bool) -> Option<Self> {
        let (top, limit, memory) = if guarded {
            let stack = DefaultStack::new(STACK_BYTES).ok()?;
            (stack.base().get(), stack.limit().get(), Memory::Guarded(stack))
        } else {
            let mut bytes = Vec::<u8>::new();
            bytes.try_reserve_exact(STACK_BYTES).ok()?;
            let start = bytes.as_mut_ptr() as usize;
            (start + STACK_BYTES, start.next_multiple_of(STACK_ALIGNMENT), Memory::Plain(bytes))
        };
        // Tops at the same offset in their pages would compete for the same few cache sets, which triples the
        // cost of a switch.
        let stagger = number * 7 % 64 * 64;
        let base = (top - stagger) & !(STACK_ALIGNMENT - 1);
        Some(Self { memory, base: StackPointer::new(base)?, limit: StackPointer::new(limit)? })
    }
}

impl Drop for ThreadStack {
    fn drop(&mut self) {
        if let Memory::Guarded(_) = self.memory {
            GUARDED.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

// SAFETY: `limit..base` is aligned memory that this value owns. A kernel that overruns an unguarded stack uses more
// local memory than CUDA allows, which whoever launches it promises that it does not.
unsafe impl Stack for ThreadStack {
    #[inline]
    fn base(&self) -> StackPointer {
        self.base
    }

    #[inline]
    fn limit(&self) -> StackPointer {
        self.limit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_hold_a_frame_of_cudas_largest_size() {
        for guarded in [true, false] {
            GUARDED.fetch_add(guarded.into(), Ordering::Relaxed);
            let stack = ThreadStack::allocate(9, guarded).unwrap();
            let sum = corosensei::on_stack(stack, || {
                let mut frame = [1u8; 512 << 10];
                std::hint::black_box(&mut frame).iter().map(|&byte| usize::from(byte)).sum::<usize>()
            });
            assert_eq!(sum, 512 << 10);
        }
    }
}
