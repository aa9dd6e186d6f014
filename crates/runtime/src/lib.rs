//! Devices, buffers and type-checked CUDA modules, on an NVIDIA GPU or the CPU.
#![allow(dead_code, unused_imports)]

mod artifact;
mod cancel;
mod cpu;
mod diagnostic;
mod dtype;
mod error;
mod grid;
mod signature;
mod source;

pub use cancel::CancelToken;
pub use diagnostic::{CompileError, Diagnostic, Location, Severity};
pub use dtype::{DType, Element};
pub use error::{ArgumentError, Error, Result};
pub use grid::{Dim3, Grid};
pub use half::{bf16, f16};
pub use num_complex::Complex;
pub use signature::Param;
pub use source::{CompileOptions, Source, Template};
