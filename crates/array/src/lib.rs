//! N-dimensional arrays on a GPU or the CPU.
//!
//! A [`DynArray`] is a buffer with an element type, a shape, strides and an offset. An [`Array`] is one whose
//! element type is known at compile time. Either owns its memory, or is a view that borrows it as a slice would.
//!
//! [`Elementwise`], [`Reduction`] and [`Scan`] turn a line of C into a tuned kernel over such arrays.

mod basics;
mod dynamic;
mod generate;
mod layout;
mod storage;
mod typed;

pub use basics::{Arithmetic, Number};
pub use dynamic::{DynArray, DynView, DynViewMut};
pub use generate::{Axes, Elementwise, Operand, Reduction, Scalar, Scan};
pub use layout::{Layout, Shape};
pub use storage::{Exclusive, Shared, Storage, StorageMut};
pub use typed::{Array, ArrayView, ArrayViewMut};
