//! The command, run as a user runs it.

mod ascend;
mod attractors;
mod integrate;
mod libraries;
mod runtime;
mod sparse;
mod stochastic;
mod workflow;
