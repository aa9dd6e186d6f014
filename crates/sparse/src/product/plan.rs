//! A matrix stored on a device for products.

use std::fmt;
use std::sync::OnceLock;

use kernsmith_array::{DynArray, DynView, DynViewMut, Storage};
use kernsmith_runtime::internal::is_capturing;
use kernsmith_runtime::{Complex, Device};

use super::backend::{Stored, target_of};
use super::cpu;
use super::operand::Expected;
use crate::layout::{Choice, Design, Encoded, choose};
use crate::{Error, Explanation, Matrix, Output, PlanOptions, Result, Scalar};

/// A matrix stored on a device in the layout that suits it, with the kernels for that layout.
///
/// Products run on the device's current stream, so `Stream::scope` moves them to another, and take their vectors
/// without copying. They repeat bit for bit for a given matrix, options and kind of device.
pub struct Plan {
    device: Device,
    matrix: Matrix,
    options: PlanOptions,
    design: Design,
    /// The entries that were split off when the design was chosen.
    planned_split: usize,
    explanation: Explanation,
    pub(crate) stored: Stored,
    transposed: OnceLock<Box<Plan>>,
}

/// What [`Plan::replace_values`] had to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replacement {
    /// The layout still fits. Nothing was compiled.
    Kept,
    /// The layout no longer fitted, and the matrix was planned again.
    #[non_exhaustive]
    Replanned {
        /// Why it did not fit.
        reason: String,
    },
}

impl Plan {
    /// Looks at `matrix`, chooses its layout, and stores it on `device`.
    pub fn new(device: &Device, matrix: &Matrix) -> Result<Self> {
        Self::with_options(device, matrix, PlanOptions::new())
    }

    /// Like [`new`](Self::new), with a forced layout or dictionary.
    pub fn with_options(device: &Device, matrix: &Matrix, options: PlanOptions) -> Result<Self> {
        let (Choice { design, reason, .. }, encoded) = device.install(|| encode(device, matrix, options))?;
        let explanation = Explanation::new(matrix, design.layout(), &encoded, reason);
        let stored = Stored::new(device, matrix, encoded, None)?;
        let (device, matrix, planned_split) = (device.clone(), matrix.clone(), explanation.split_entries);
        Ok(Self {
            device,
            matrix,
            options,
            design,
            planned_split,
            explanation,
            stored,
            transposed: OnceLock::new(),
        })
    }

    /// The device that holds the matrix, and must hold the vectors.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The matrix on the host, with its current values.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// The layout, the bytes per entry and the reason.
    pub fn explain(&self) -> &Explanation {
        &self.explanation
    }

    /// `y = A x`. What `y` held is never read.
    ///
    /// Both must be contiguous vectors of the matrix's element type on the plan's device, and must not overlap.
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

    /// The plan of the transpose, which is not conjugated. It is made on first use, and takes memory of its own.
    ///
    /// A forced layout holds for it too, if that applies to the transpose.
    pub fn transposed(&self) -> Result<&Self> {
        if let Some(plan) = self.transposed.get() {
            return Ok(plan);
        }
        let matrix = self.device.install(|| self.matrix.transpose())?;
        let plan = Self::with_options_that_apply(&self.device, &matrix, self.options)?;
        Ok(self.transposed.get_or_init(|| Box::new(plan)))
    }

    /// Gives the entries new values, in the order of [`Matrix::values`], and the transposed plan too.
    ///
    /// While the layout still fits, nothing is compiled. Otherwise the matrix is planned again, giving up a forced
    /// choice only if it no longer applies. Graphs that were captured earlier keep the old values.
    pub fn replace_values<T: Scalar>(&mut self, values: &[T]) -> Result<Replacement> {
        if T::DTYPE != self.matrix.dtype() {
            let reason = format!("the matrix holds {}, but they are {}", self.matrix.dtype(), T::DTYPE);
            return Err(Error::Invalid { operation: "replace the values", reason });
        }
        self.replace(self.device.install(|| self.matrix.with_values(values))?)
    }

    fn replace(&mut self, matrix: Matrix) -> Result<Replacement> {
        // Taken out first, so that a failure cannot leave it with other values than this plan's.
        let transposed = self.transposed.take();
        let mut outcome = match self.device.install(|| self.encode_as_before(&matrix)) {
            Ok(encoded) => {
                let reason = self.explanation.reason.clone();
                let explanation = Explanation::new(&matrix, self.design.layout(), &encoded, reason);
                self.stored = Stored::new(&self.device, &matrix, encoded, Some(&self.stored))?;
                (self.matrix, self.explanation) = (matrix, explanation);
                Replacement::Kept
            }
            Err(reason) => {
                *self = Self::with_options_that_apply(&self.device, &matrix, self.options)?;
                Replacement::Replanned { reason: reason.into() }
            }
        };
        if let Some(mut plan) = transposed {
            let its_outcome = plan.replace(self.device.install(|| self.matrix.transpose())?)?;
            self.transposed = plan.into();
            if outcome == Replacement::Kept {
                outcome = its_outcome;
            }
        }
        Ok(outcome)
    }

    fn encode_as_before(&self, matrix: &Matrix) -> Result<Encoded, &'static str> {
        let encoded = Encoded::new(
            matrix,
            &self.design,
            self.explanation.dictionary.is_some(),
            target_of(&self.device),
        )
        .ok_or("the values no longer fit a dictionary of 256")?;
        let before = self.planned_split;
        let allowed = if before == 0 { 0 } else { before.max(matrix.nnz() / 32) };
        if encoded.split_entries() > allowed {
            return Err("a diagonal that was constant no longer is");
        }
        Ok(encoded)
    }

    /// Plans with as much of `options` as applies, and remembers all of them for the next time.
    fn with_options_that_apply(device: &Device, matrix: &Matrix, options: PlanOptions) -> Result<Self> {
        let fewer = [PlanOptions { dictionary: None, ..options }, PlanOptions { layout: None, ..options }];
        let mut plan = Self::with_options(device, matrix, options);
        for fewer in fewer.into_iter().chain([PlanOptions::new()]) {
            if let Err(Error::DoesNotApply { .. }) = plan {
                plan = Self::with_options(device, matrix, fewer);
            }
        }
        Ok(Self { options, ..plan? })
    }

    pub(crate) fn expected(&self, operation: &'static str) -> Expected<'_> {
        Expected { operation, device: &self.device, dtype: self.matrix.dtype() }
    }

    pub(crate) fn checked_product(
        &self,
        alpha: Complex<f64>,
        x: &DynView,
        beta: Complex<f64>,
        y: &mut DynViewMut,
    ) -> Result<()> {
        let (operation, [rows, columns], dtype) = ("multiply", self.matrix.shape(), self.matrix.dtype());
        self.expected(operation).check(("x", x, columns), ("y", &y.view(), rows))?;
        if !dtype.is_complex() && (alpha.im != 0.0 || beta.im != 0.0) {
            let reason = format!("alpha or beta is complex, but the matrix holds {dtype}");
            return Err(Error::Invalid { operation, reason });
        }
        match &self.stored {
            Stored::Cpu(_) if is_capturing(&self.device) => Err(Error::Invalid {
                operation: "record a sparse product in a graph",
                reason: "on the CPU it is not a kernel; multiply outside the graph".into(),
            }),
            Stored::Cpu(encoded) => cpu::multiply(&self.device, encoded, alpha, x, beta, y),
            // SAFETY: the vectors were just checked.
            Stored::Gpu(product) => unsafe { product.launch(alpha, x, beta, y, None) },
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plan({:?}, {} on {})", self.matrix, self.explanation.layout, self.device.id())
    }
}

fn encode(device: &Device, matrix: &Matrix, options: PlanOptions) -> Result<(Choice, Encoded)> {
    let target = target_of(device);
    let choice = choose(matrix, target, options)?;
    match Encoded::new(matrix, &choice.design, choice.dictionary, target) {
        Some(encoded) => Ok((choice, encoded)),
        None if options.dictionary.is_none() => encode(device, matrix, options.dictionary(false)),
        None => Err(Error::DoesNotApply {
            what: "a dictionary".into(),
            reason: "it needs at most 256 distinct values, of which one is finite".into(),
        }),
    }
}
