//! Kernels written the ways people write them, each with a plain reference.
//!
//! A [`Case`](case::Case) is only data, so tests can put the same launches through any path.

pub mod case;
pub mod cases;
mod random;
