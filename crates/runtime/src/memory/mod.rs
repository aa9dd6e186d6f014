//! Buffers on a device, and pinned memory on the host.

mod buffer;
pub(crate) mod exposed;
mod pinned;

use std::ops::Range;

pub use buffer::{Buffer, Lender};
pub use pinned::Pinned;

use crate::DType;

/// Memory that a launch is known to have been given.
pub(crate) struct Extent {
    pub addresses: Range<u64>,
    /// The part that the argument was said to be.
    pub passed: Option<Range<u64>>,
    pub dtype: Option<DType>,
}
