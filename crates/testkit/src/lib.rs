//! What the tests of every crate share: the test device, skipping, snapshots, the conformance suite and fuzzing.

#[allow(missing_docs, reason = "a table of test cases")]
pub mod conformance;
mod device;
mod mutation;
mod skip;
pub mod snapshot;

pub use device::{device, device_with};
pub use mutation::fuzz;
pub use skip::{corpus, gpu, skip};
