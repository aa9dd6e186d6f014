//! Switching between stacks. Each implementation offers the same things:
//!
//! - `Coroutine::new(stack, body)`, whose first `resume` calls `body` with that value;
//! - `Coroutine::resume(value)`, which gives the value of the next `suspend`;
//! - `Coroutine::prefetch()`, a hint that `resume` will follow soon;
//! - `Parent::suspend(value)`, which gives the value of the next `resume`, and the way back after it.
//!
//! Dropping a coroutine frees its stack without unwinding it, as a GPU runs no destructors after a trap either.

#[cfg(any(test, not(target_arch = "x86_64")))]
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(not(target_arch = "x86_64"))]
pub(super) use self::portable::{Coroutine, Parent};
#[cfg(target_arch = "x86_64")]
pub(super) use self::x86_64::{Coroutine, Parent};

#[cfg(test)]
mod tests {
    use crate::backend::cpu::executor::stack::ThreadStack;

    macro_rules! keeps_its_state {
        ($implementation:ident) => {
            #[test]
            fn $implementation() {
                use super::$implementation::{Coroutine, Parent};

                unsafe extern "C" fn running_sum(mut value: u64, mut parent: Parent) -> ! {
                    let mut sum = 0;
                    loop {
                        sum += value;
                        // SAFETY: `parent` is the latest one given to this coroutine.
                        (value, parent) = unsafe { parent.suspend(sum) };
                    }
                }
                let mut pair =
                    [0, 1].map(|number| Coroutine::new(ThreadStack::new(number).unwrap(), running_sum));
                pair[0].prefetch();
                for (which, value, sum) in [(0, 1, 1), (1, 10, 10), (0, 2, 3), (1, 20, 30), (0, 3, 6)] {
                    // SAFETY: the body accepts any value.
                    let answer = unsafe { pair[which].resume(value) };
                    assert_eq!(answer, sum);
                }
            }
        };
    }
    keeps_its_state!(portable);
    #[cfg(target_arch = "x86_64")]
    keeps_its_state!(x86_64);
}
