//! N-dimensional arrays on a GPU or the CPU.
//!
//! A [`DynArray`] is a buffer with an element type, a shape, strides and an offset. An [`Array`] is one whose
//! element type is known at compile time. Either owns its memory, or is a view that borrows it as a slice would.

mod dynamic;
mod layout;
mod storage;
mod typed;

pub use dynamic::{DynArray, DynView, DynViewMut};
pub use layout::{Layout, Shape};
pub use storage::{Exclusive, Shared, Storage, StorageMut};
pub use typed::{Array, ArrayView, ArrayViewMut};
