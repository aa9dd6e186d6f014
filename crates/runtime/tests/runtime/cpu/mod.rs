//! What is particular to running CUDA source on the CPU. The conformance suite covers what a GPU shares.

mod failures;
mod headers;
mod lockstep;
mod ptx;
mod refusals;
mod scheduling;
mod shortcuts;
mod source;
mod startup;
mod strides;

use kernsmith_runtime::{Device, DeviceId, DeviceOptions, Grid, Module, Result};

/// Several workers even on a small machine, so that blocks really run side by side.
fn device() -> Device {
    DeviceOptions::new().threads(3).open(DeviceId::Cpu).unwrap()
}

/// Runs a kernel that takes one `int*`, on `count` zeros.
fn run(module: &Module, kernel: &str, grid: Grid, count: usize) -> Result<Vec<i32>> {
    let mut values = vec![0; count];
    // SAFETY: each test gives a count that covers what its kernel indexes.
    unsafe { module.kernel(kernel)?.launch(grid, (&mut values,)) }?;
    Ok(values)
}

#[track_caller]
fn assert_contains(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}
