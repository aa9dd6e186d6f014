//! Launching a kernel: arguments are described, checked against the signature, packed, and queued.

mod arg;
mod check;
#[cfg(feature = "cudarc")]
mod cudarc;
mod entry;
mod kernel;
mod list;
mod number;
mod packed;

pub use arg::{Arg, DevicePtr, Elements};
pub use entry::kernel_expression;
pub use kernel::Kernel;
pub use list::Args;
pub(crate) use number::Number;
pub(crate) use packed::Packed;
