//! A plan's products: their checks, and the way to the code of each back end.

use kernsmith_array::{DynArray, DynView, DynViewMut, Storage};
use kernsmith_runtime::Complex;
use kernsmith_runtime::internal::{is_capturing, record_call};

use super::gpu::Dense;
use super::operand::Expected;
use super::{Stored, cpu};
use crate::{Error, Output, Plan, Result};

impl Plan {
    /// `y = A x`. What `y` held is never read.
    ///
    /// Both are contiguous vectors, or both are matrices of vectors as columns, each row-major or column-major. They
    /// must be of the matrix's element type on the plan's device, and must not overlap.
    pub fn multiply(&self, x: &DynArray<impl Storage>, y: &mut impl Output) -> Result<()> {
        self.multiply_add(1.0, x, 0.0, y)
    }

    /// `y = alpha A x + beta y`. `y` is not read when `beta` is 0.
    ///
    /// The factors are `f64` or `Complex<f64>`, and are rounded to the matrix's element type.
    pub fn multiply_add(
        &self,
        alpha: impl Into<Complex<f64>>,
        x: &DynArray<impl Storage>,
        beta: impl Into<Complex<f64>>,
        y: &mut impl Output,
    ) -> Result<()> {
        self.checked_product(alpha.into(), &x.view(), beta.into(), &mut y.as_view_mut())
    }

    pub(crate) fn expected(&self, operation: &'static str) -> Expected<'_> {
        Expected { operation, device: self.device(), dtype: self.dtype() }
    }

    pub(crate) fn checked_product(
        &self,
        alpha: Complex<f64>,
        x: &DynView,
        beta: Complex<f64>,
        y: &mut DynViewMut,
    ) -> Result<()> {
        let (operation, [rows, columns], dtype) = ("multiply", self.shape(), self.dtype());
        let vectors = if let &[_, vectors] = x.shape() { vectors } else { 1 };
        self.expected(operation).check_columns(vectors, ("x", x, columns), ("y", &y.view(), rows))?;
        if !dtype.is_complex() && (alpha.im != 0.0 || beta.im != 0.0) {
            let reason = format!("alpha or beta is complex, but the matrix holds {dtype}");
            return Err(Error::Invalid { operation, reason });
        }
        let device = self.device();
        match (&self.stored, vectors) {
            _ if y.is_empty() => Ok(()),
            (Stored::Cpu(encoded), 1) if !is_capturing(device) => {
                cpu::multiply(device, encoded, alpha, x, beta, y)
            }
            (Stored::Cpu(encoded), 1) => {
                let (device, encoded) = (device.clone(), encoded.clone());
                run_or_record(x, y, move |x, y| cpu::multiply(&device, &encoded, alpha, x, beta, y))
            }
            (Stored::Cpu(_), _) => {
                let (device, matrix) = (device.clone(), self.try_matrix()?.clone());
                run_or_record(x, y, move |x, y| cpu::dense::multiply(&device, &matrix, [alpha, beta], x, y))
            }
            // SAFETY: the vectors were just checked.
            (Stored::Gpu(product), 1) => unsafe { product.launch(alpha, x, beta, y, None) },
            (Stored::Gpu(_), _) => {
                let (kernels, schedules, block) =
                    (&self.kernels, &self.schedules, self.recipe.design.block());
                // SAFETY: the matrices were just checked, and the schedules are of this pattern.
                unsafe {
                    Dense { kernels, matrix: self.rows()?, schedules, block }.multiply([alpha, beta], x, y)
                }
            }
        }
    }
}

/// Runs a product on the CPU, or adds it to the graph that is being recorded.
fn run_or_record(
    x: &DynView,
    y: &mut DynViewMut,
    product: impl Fn(&DynView, &mut DynViewMut) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    if !is_capturing(x.device()) {
        return product(x, y);
    }
    let alias = |array: DynView| {
        // SAFETY: whoever launches the graph promises that nothing else uses its arrays meanwhile.
        let buffer = unsafe { array.buffer().alias() };
        DynArray::from_buffer(buffer, array.dtype(), array.layout().clone())
    };
    let (input, output) = (alias(x.view())?, alias(y.view())?);
    let call = move || match product(&input.view(), &mut alias(output.view())?.view_mut()) {
        Ok(()) => Ok(()),
        Err(Error::Runtime(cause)) => Err(cause),
        Err(other) => unreachable!("the operands were checked when they were recorded: {other}"),
    };
    Ok(record_call(x.buffer(), y.buffer(), call)?)
}
