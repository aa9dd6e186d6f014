//! What the tests of every crate share: the test device, the conformance suite and the fuzzers' mutator.

#[allow(missing_docs, reason = "a table of test cases")]
pub mod conformance;
mod device;
mod mutation;

pub use device::{device, device_with};
pub use mutation::fuzz;
