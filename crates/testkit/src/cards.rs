//! Compiling a library's kernels for cards that the tests cannot run on.

use std::sync::atomic::{AtomicUsize, Ordering};

use kernsmith_runtime::{CompileOptions, Cubin, Result, Source, compile_for, toolchain};

/// Compiles `source` for sm_75 and sm_120. Every third call also takes the next of the architectures between.
///
/// NVRTC 12 compiles it for sm_50. `KERNSMITH_TEST_EVERY_CARD=1` takes every architecture with either.
pub fn compile_for_cards(source: impl Into<Source>) -> Result<Vec<Cubin>> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let (call, is_12) =
        (CALLS.fetch_add(1, Ordering::Relaxed), toolchain::nvrtc()?.version.starts_with("12."));
    let (always, others): (&[u32], _) =
        if is_12 { (&[50], [60, 61, 70, 75, 90]) } else { (&[75, 120], [90, 80, 100, 86, 89]) };
    let others = if wants_every_card() {
        &others[..]
    } else if is_12 || !call.is_multiple_of(3) {
        &[]
    } else {
        &others[call / 3 % others.len()..][..1]
    };
    let source = source.into();
    let compile = |capability| compile_for(&format!("sm_{capability}"), &source, &CompileOptions::new());
    always.iter().chain(others).map(compile).collect()
}

/// Compiles for sm_75 alone, unless `KERNSMITH_TEST_EVERY_CARD=1`. It is for another element type of a kernel that
/// [`compile_for_cards`] is also given.
pub fn compile_for_one_card(source: Source) -> Result<Vec<Cubin>> {
    if wants_every_card() {
        return compile_for_cards(source);
    }
    Ok(vec![compile_for("sm_75", &source, &CompileOptions::new())?])
}

fn wants_every_card() -> bool {
    std::env::var("KERNSMITH_TEST_EVERY_CARD").as_deref() == Ok("1")
}
