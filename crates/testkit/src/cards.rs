//! Compiling a library's kernels for cards that the tests cannot run on.

use std::sync::atomic::{AtomicUsize, Ordering};

use kernsmith_runtime::{CompileOptions, Cubin, Result, Source, compile_for, toolchain};

/// Compiles `source` for the oldest and the newest architecture of the NVRTC under test.
///
/// With NVRTC 13, each call also takes the next of those between. `KERNSMITH_TEST_EVERY_CARD=1` takes them all.
pub fn compile_for_cards(source: impl Into<Source>) -> Result<Vec<Cubin>> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let is_12 = toolchain::nvrtc()?.version.starts_with("12.");
    let (ends, between) =
        if is_12 { ([50, 90], [60, 61, 70, 75, 80]) } else { ([75, 120], [90, 80, 100, 86, 89]) };
    let between = match std::env::var("KERNSMITH_TEST_EVERY_CARD").as_deref() {
        Ok("1") => &between[..],
        _ if is_12 => &[],
        _ => &between[CALLS.fetch_add(1, Ordering::Relaxed) % between.len()..][..1],
    };
    let source = source.into();
    let compile = |capability| compile_for(&format!("sm_{capability}"), &source, &CompileOptions::new());
    ends.iter().chain(between).map(compile).collect()
}
