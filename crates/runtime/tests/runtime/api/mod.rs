//! The runtime through its public API. `KERNSMITH_TEST_DEVICE=cuda` runs these on a GPU.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each kernel is beside its launch, with sizes that match"
)]

mod arguments;
mod cache;
mod cooperative;
#[cfg(feature = "cudarc")]
mod cudarc;
mod fuzz;
mod gpu;
mod host_code;
mod leaks;
mod memory;
mod modules;
mod nvrtc;
mod streams;

use std::fmt::Debug;
use std::sync::LazyLock;

use kernsmith_runtime::{Device, Kernel, Module, Result, Source};

/// The test device, with kernels that several files use.
static SHARED: LazyLock<Module> = LazyLock::new(|| {
    testkit::device().compile(Source::new("shared.cu", include_str!("kernels/shared.cu"))).unwrap()
});

fn device() -> &'static Device {
    SHARED.device()
}

fn kernel(name: &str) -> Kernel {
    SHARED.kernel(name).unwrap()
}

/// Asserts that `outcome` is an error whose message has all of `parts`.
#[track_caller]
fn assert_error<T: Debug>(outcome: Result<T>, parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in:\n{message}");
    }
}
