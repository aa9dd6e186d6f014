//! What kernsmith's crates share that is not about kernels.
//!
//! Only [`CancelToken`] is a supported interface, as `kernsmith::CancelToken`. The rest may change in any release.

mod cancel;
pub mod child;
pub mod draft;
pub mod file;
pub mod foreign;
pub mod fork;
#[cfg(feature = "table")]
pub mod table;
pub mod text;

pub use cancel::{CancelToken, Cancelled};
