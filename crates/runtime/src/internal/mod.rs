//! What the other crates and the Python package share with the runtime. Not part of the supported interface.

pub mod python;
pub mod replay;

use crate::stream::graph::Step;
use crate::{Buffer, Device, DeviceId, Result};

/// The format of a capture, which the runtime writes and `replay` reads.
pub mod capture {
    pub use crate::capture::{manifest, program};
}

/// Whether this thread's work on `device` is being recorded as a graph.
pub fn is_capturing(device: &Device) -> bool {
    device.with_stream(|stream| stream.recorder().is_some())
}

/// Runs `work` now, even if a graph is being recorded. It must not depend on the work that was recorded.
pub fn outside_capture<R>(device: &Device, work: impl FnOnce() -> R) -> R {
    device.stream().with_recorder(None).scope(work)
}

/// Adds a library's own CPU code, which reads `input` and writes `output`, to the graph that is being recorded.
pub fn record_call(
    input: &Buffer,
    output: &Buffer,
    work: impl Fn() -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let stream = output.device().stream();
    stream.expect_device("record a call", DeviceId::Cpu)?;
    let accesses = [(input.memory(), false), (output.memory(), true)];
    stream.recorder().expect("a graph is being recorded").push(Step::Call(Box::new(work)), &accesses)
}
