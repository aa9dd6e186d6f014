//! Single-precision matrices that the library multiplies by for itself. Unlike a plan, they keep no compressed rows.

use kernsmith_array::Array;

use super::gpu::{Kernels, Rows};
use super::{Stored, cpu};
use crate::{Layout, Matrix, Plan, PlanOptions, Result};

/// With fewer entries, a GPU's product takes the time of its launch in any layout.
const WORTH_CHOOSING_ON_GPU: usize = 1 << 18;
/// With fewer, choosing a layout on the CPU takes longer than the products of a solve.
const WORTH_CHOOSING_ON_CPU: usize = 1 << 15;

/// A matrix on its device, in the layout that suits it.
pub(crate) struct Factor {
    shape: [usize; 2],
    stored: Stored,
    pub layout: Layout,
    pub bytes: usize,
}

impl Factor {
    /// The kernels and the matrix must be for `f32`.
    pub fn new(kernels: &Kernels, matrix: Matrix) -> Result<Self> {
        assert!(matrix.values::<f32>().is_ok() && kernels.dtype == matrix.dtype());
        let (options, on_gpu) = (PlanOptions::new(), kernels.device.takes_cuda_path());
        let plan = if matrix.nnz() < if on_gpu { WORTH_CHOOSING_ON_GPU } else { WORTH_CHOOSING_ON_CPU } {
            Plan::of_matrix(kernels, &matrix, options.layout(Layout::General))?
        } else if on_gpu {
            Plan::of_rows(kernels, &Rows::upload(kernels, &matrix)?, options)?
        } else {
            Plan::of_matrix(kernels, &matrix, options)?
        };
        let (layout, bytes) = (plan.explanation.layout, plan.explanation.bytes_per_entry * plan.nnz as f64);
        Ok(Self { shape: plan.shape, stored: plan.stored, layout, bytes: bytes.round() as usize })
    }

    /// `y = alpha A x + beta y`.
    pub fn multiply(&self, alpha: f64, x: &Array<f32>, beta: f64, y: &mut Array<f32>) -> Result<()> {
        assert_eq!([y.len(), x.len()], self.shape);
        let (alpha, beta, x, mut y) =
            (alpha.into(), beta.into(), x.view().into_dyn(), y.view_mut().into_dyn());
        match &self.stored {
            Stored::Cpu(encoded) => cpu::multiply(x.device(), encoded, alpha, &x, beta, &mut y),
            // SAFETY: the lengths were just checked, and the borrows keep the vectors apart.
            Stored::Gpu(product) => unsafe { product.launch(alpha, &x, beta, &mut y, None) },
        }
    }
}
