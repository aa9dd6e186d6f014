//! The generators and the basics, on the test device and with the GPU's kernels, against plain loops.

mod basics;
mod elementwise;
mod folds;
mod reductions;
mod samples;
mod variants;
