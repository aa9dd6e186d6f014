//! The one place that chooses between the CPU and the GPU code.

use kernsmith_runtime::Device;
use kernsmith_runtime::internal::is_capturing;

use super::gpu;
use crate::layout::{Backend, Encoded, Target};
use crate::{Error, Matrix, Result};

pub(super) fn target_of(device: &Device) -> Target {
    let backend = if device.takes_cuda_path() { Backend::Gpu } else { Backend::Cpu };
    // On the CPU the number of threads must not change the plan, and with it the rounding.
    let multiprocessors = if device.is_gpu() { device.info().multiprocessors } else { 64 };
    Target { backend, multiprocessors, shared_bytes: device.info().max_shared_bytes }
}

/// An encoded matrix, in the form that its back end multiplies by.
pub(crate) enum Stored {
    Cpu(Box<Encoded>),
    Gpu(Box<gpu::Product>),
}

impl Stored {
    /// `earlier` has the same design, so its kernels are reused.
    pub fn new(device: &Device, matrix: &Matrix, encoded: Encoded, earlier: Option<&Self>) -> Result<Self> {
        let kernels = match (target_of(device).backend, earlier) {
            (Backend::Cpu, _) => return Ok(Self::Cpu(Box::new(encoded))),
            (Backend::Gpu, _) if is_capturing(device) => {
                return Err(Error::Invalid {
                    operation: "plan a sparse product while a graph is recorded",
                    reason: "the matrix has to be uploaded; run the product once before recording".into(),
                });
            }
            (Backend::Gpu, Some(Self::Gpu(product))) => product.kernels.clone(),
            (Backend::Gpu, _) => gpu::Kernels::compile(device, matrix, &encoded)?,
        };
        Ok(Self::Gpu(Box::new(gpu::Product::upload(device, matrix, &encoded, kernels)?)))
    }
}
