//! Devices, buffers and type-checked CUDA modules, on an NVIDIA GPU or the CPU.
//!
//! A [`Device`] compiles a [`Source`] to a [`Module`], whose [`Kernel`]s check their arguments at each launch.
//! Most programs depend on the `kernsmith` crate, which re-exports this one and adds arrays.

mod artifact;
mod cache;
mod capture;
mod compile;
mod cpu;
mod cuda;
mod device;
mod diagnostic;
mod dtype;
mod error;
mod fork;
mod graph;
mod grid;
mod host;
#[doc(hidden)]
pub mod internal;
mod launch;
mod memory;
mod module;
mod signature;
mod source;
mod stream;
pub mod toolchain;

pub use bytemuck;
pub use cache::{Cache, CacheUsage};
pub use capture::{CaptureOptions, Capturing};
pub use compile::{Cubin, compile_for};
pub use cuda::{Units, Usage};
pub use device::{Device, DeviceId, DeviceInfo, DeviceOptions};
pub use diagnostic::{CompileError, Diagnostic, Location, Severity};
pub use dtype::{DType, Element};
pub use error::{ArgumentError, Error, Result};
pub use graph::Graph;
pub use grid::{Dim3, Grid};
pub use half::{bf16, f16};
pub use host::HostLibrary;
pub use kernsmith_support::CancelToken;
pub use launch::{Arg, Args, DevicePtr, Elements, Kernel, Resources};
pub use memory::{Buffer, Lender, Pinned};
pub use module::{Global, Module};
pub use num_complex::Complex;
pub use signature::{Param, Signature};
pub use source::{CompileOptions, Source, Template};
pub use stream::{Event, Stream};
