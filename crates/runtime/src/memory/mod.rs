//! Buffers on a device, and pinned memory on the host.

mod buffer;
pub(crate) mod exposed;
mod pinned;

pub use buffer::{Buffer, Lender};
pub use pinned::Pinned;
