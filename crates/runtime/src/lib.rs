//! Devices, buffers and type-checked CUDA modules, on an NVIDIA GPU or the CPU.
//!
//! A [`Device`] compiles a [`Source`] to a [`Module`], whose [`Kernel`]s check their arguments at each launch.
//! Most programs depend on the `kernsmith` crate, which re-exports this one and adds arrays.

mod backend;
mod capture;
mod compile;
mod device;
mod dtype;
mod error;
mod grid;
#[doc(hidden)]
pub mod internal;
mod launch;
mod memory;
mod module;
mod stream;

pub use backend::{DeviceId, DeviceInfo, Resources, toolchain};
pub use bytemuck;
pub use capture::{CaptureOptions, Capturing};
pub use compile::artifact::{Units, Usage};
pub use compile::cache::{Cache, CacheUsage};
pub use compile::diagnostic::{CompileError, Diagnostic, Location, Severity};
pub use compile::signature::{Param, Signature};
pub use compile::source::{CompileOptions, Source, Template};
pub use device::{Device, DeviceOptions};
pub use dtype::{DType, Element};
pub use error::{ArgumentError, Error, Result};
pub use grid::{Dim3, Grid};
pub use half::{bf16, f16};
pub use kernsmith_support::CancelToken;
pub use launch::{Arg, Args, DevicePtr, Elements, Kernel};
pub use memory::{Buffer, Lender, Pinned};
pub use module::{Cubin, Global, HostLibrary, Module, compile_for};
pub use num_complex::Complex;
pub use stream::graph::Graph;
pub use stream::{Event, Stream};
