//! Launching a kernel: arguments are described, checked against the signature, packed, and queued.

mod arg;
mod check;
#[cfg(feature = "cudarc")]
mod cudarc;
mod kernel;
mod number;
mod packed;

pub use arg::{Arg, Args, DevicePtr, Elements};
pub(crate) use kernel::Function;
pub use kernel::{Kernel, Resources};
pub(crate) use packed::Packed;
