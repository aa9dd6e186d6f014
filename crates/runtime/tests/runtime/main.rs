//! The runtime's tests: its public API, the conformance suite, and what is particular to the CPU.

mod api;
mod conformance;
mod cpu;
