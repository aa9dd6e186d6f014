//! What the tests of every crate share: the test device, skipping, snapshots, the conformance suite and fuzzing.

mod cards;
#[allow(missing_docs, reason = "a table of test cases")]
pub mod conformance;
mod device;
mod mutation;
mod skip;
pub mod snapshot;

pub use cards::{compile_for_cards, compile_for_one_card};
pub use device::{device, device_with};
pub use mutation::fuzz;
pub use skip::{corpus, gpu, skip};
