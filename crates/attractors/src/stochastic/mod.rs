//! Stochastic simulation: many asynchronous runs in continuous or discrete time, and their statistics.

mod cpu;
mod engine;
mod gpu;
mod job;
mod layout;
pub(crate) mod model;
mod moves;
mod random;
pub(crate) mod result;
pub(crate) mod rows;
pub(crate) mod settings;
pub(crate) mod simulation;
pub(crate) mod start;
mod stored;
mod summary;
mod totals;
mod warnings;
