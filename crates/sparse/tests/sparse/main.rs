//! Sparse matrices through their public API, on the test device, and on the CPU also through the CUDA kernels.

mod corpus;
mod dense;
mod elements;
mod files;
mod fuzz;
mod matrices;
mod methods;
mod multigrid;
mod on_device;
mod plans;
mod products;
mod reference;
mod solver;
mod structures;
