//! The one place that chooses between the CPU and the GPU code.

use std::sync::Arc;

use kernsmith_runtime::Device;

use super::explain::{self, Summary};
use super::gpu::{Kernels, Product};
use crate::Result;
use crate::layout::{Backend, Design, Encoded, Target};

pub(super) fn target_of(device: &Device) -> Target {
    let backend = if device.takes_cuda_path() { Backend::Gpu } else { Backend::Cpu };
    // On the CPU the number of threads must not change the plan, and with it the rounding.
    let multiprocessors = if device.is_gpu() { device.info().multiprocessors } else { 64 };
    Target { backend, multiprocessors, shared_bytes: device.info().max_shared_bytes }
}

/// An encoded matrix, in the form that its back end multiplies by.
pub(crate) enum Stored {
    /// Graphs share it.
    Cpu(Arc<Encoded>),
    Gpu(Box<Product>),
}

impl Stored {
    pub fn new(
        kernels: &Kernels,
        shape: [usize; 2],
        design: &Design,
        encoded: Encoded,
    ) -> Result<(Self, Summary)> {
        let summary = Summary::of(design, &encoded);
        if target_of(&kernels.device).backend == Backend::Cpu {
            return Ok((Self::Cpu(Arc::new(encoded)), summary));
        }
        let product = Product::upload(kernels, shape, &encoded)?;
        let details = product.tiles().map_or(summary.details, explain::of_tiles);
        let summary = Summary { details, bytes: product.bytes(), ..summary };
        Ok((Self::Gpu(Box::new(product)), summary))
    }
}
