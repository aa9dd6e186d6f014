//! Attractors and basins when all variables update together.

pub(crate) mod method;
pub(crate) mod plan;
pub(crate) mod result;
pub(crate) mod search;
pub(crate) mod shard;
pub(crate) mod simulation;
