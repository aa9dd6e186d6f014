//! What the other crates and the Python package share with the runtime. Not part of the supported interface.

pub mod python;
pub mod replay;

/// The format of a capture, which the runtime writes and `replay` reads.
pub mod capture {
    pub use crate::capture::{manifest, program};
}

/// Whether this thread's work on `device` is being recorded as a graph.
pub fn is_capturing(device: &crate::Device) -> bool {
    device.with_stream(|stream| stream.recorder().is_some())
}
