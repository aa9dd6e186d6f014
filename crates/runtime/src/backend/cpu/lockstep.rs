//! Decides whether a source needs its warps to run in lock-step, and how to compile it so.
//!
//! Lanes that pass values through `volatile` memory rely on making each access together. Two of the compilers'
//! sanitizer options put a call before every access and every basic block, and `lockstep.h` defines those calls. A lane
//! stops at each volatile access and after each round of a loop, and the scheduler lets those go that are furthest
//! behind. Unoptimised code lies in the order of its source, so addresses tell which those are.

use crate::compile::source::lexer::{Kind, Token};

/// A source that defines this macro promises that no lane relies on lock-step, or spins on a `volatile` of its block.
pub(super) const SWITCH: &str = "KERNSMITH_NO_LOCKSTEP";

/// The header that defines the calls.
pub(super) const HOOKS: &str = "kernsmith/lockstep.h";

/// What marks a volatile load or store in the string of an `asm` statement.
pub(super) const PTX_VOLATILE: &str = ".volatile";

/// Whether `tokens[index]` makes something volatile.
pub(super) fn is_volatile(tokens: &[Token], index: usize) -> bool {
    if tokens[index].kind == Kind::Literal {
        return tokens[index].text.contains(PTX_VOLATILE);
    }
    matches!(tokens[index].text, "volatile" | "__volatile__" | "__volatile")
        && !tokens[..index].last().is_some_and(|it| matches!(it.text, "asm" | "__asm" | "__asm__"))
}

/// The options that compile a kernel for lock-step. They must not reach the linker, which would add a library.
pub fn lockstep_options(is_gcc: bool) -> &'static [&'static str] {
    if is_gcc {
        &[
            "-O0",
            "-fsanitize=thread",
            "-fsanitize-coverage=trace-pc",
            "--param=tsan-distinguish-volatile=1",
            "-Wno-tsan",
        ]
    } else {
        &[
            "-O0",
            "-fsanitize=thread",
            "-fsanitize-coverage=bb,no-prune,trace-pc",
            "-mllvm",
            "-tsan-distinguish-volatile",
        ]
    }
}
