//! Devices, buffers and type-checked CUDA modules, on an NVIDIA GPU or the CPU.

mod cancel;

pub use cancel::CancelToken;
