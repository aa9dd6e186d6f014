//! A matrix stored on a device for products.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use kernsmith_runtime::internal::outside_capture;
use kernsmith_runtime::{Complex, DType, Device};
use rayon::prelude::*;

use super::backend::{Stored, target_of};
use super::explain::Summary;
use super::gpu::{self, Kernels, Rows, Schedules};
use super::replace::Orders;
use crate::layout::{Choice, Design, Encoded, Sources, choose};
use crate::matrix::scalar::{DTYPES, decode};
use crate::{Error, Explanation, Matrix, PlanOptions, Result};

/// A matrix stored on a device in the layout that suits it, with the kernels for that layout.
///
/// Products run on the device's current stream, so `Stream::scope` moves them to another, and take their vectors
/// without copying. They repeat bit for bit for a given matrix, options and kind of device.
pub struct Plan {
    pub(super) kernels: Kernels,
    pub(super) shape: [usize; 2],
    pub(super) nnz: usize,
    pub(super) options: PlanOptions,
    pub(super) explanation: Explanation,
    pub(crate) stored: Stored,
    pub(super) recipe: Recipe,
    /// The compressed rows with the current values. At least one is there, and the other is copied when it is needed.
    pub(super) on_host: OnceLock<Matrix>,
    pub(super) on_device: OnceLock<Rows>,
    pub(super) schedules: Schedules,
    /// No other plan has had it, and it changes with the values.
    pub(crate) version: u64,
    pub(super) transposed: OnceLock<Box<Plan>>,
    /// No other plan has it, and new values keep it.
    pub(crate) origin: u64,
    pub(super) orders: Orders,
}

/// How a matrix was encoded.
pub(super) struct Recipe {
    pub design: Design,
    pub by_host: bool,
    /// The entries that were split off when the design was chosen.
    pub planned_split: usize,
    /// Found for the CPU's first new values.
    pub sources: Option<Sources>,
}

impl Plan {
    /// Looks at `matrix`, chooses its layout, and stores it on `device`.
    pub fn new(device: &Device, matrix: &Matrix) -> Result<Self> {
        Self::with_options(device, matrix, PlanOptions::new())
    }

    /// Like [`new`](Self::new), with a forced layout or dictionary.
    pub fn with_options(device: &Device, matrix: &Matrix, options: PlanOptions) -> Result<Self> {
        Self::of_matrix(&Kernels::new(device, matrix.dtype()), matrix, options)
    }

    pub(super) fn of_matrix(kernels: &Kernels, matrix: &Matrix, options: PlanOptions) -> Result<Self> {
        let device = &kernels.device;
        let (choice, encoded) = device.install(|| encode(device, matrix, options))?;
        let stored =
            outside_capture(device, || Stored::new(kernels, matrix.shape(), &choice.design, encoded))?;
        let mut plan = Self::assemble(kernels, (matrix.shape(), matrix.nnz()), options, choice, stored);
        (plan.recipe.by_host, plan.on_host) = (true, matrix.clone().into());
        Ok(plan)
    }

    pub(super) fn of_rows(kernels: &Kernels, rows: &Rows, options: PlanOptions) -> Result<Self> {
        let plan = match gpu::plan(kernels, rows, target_of(&kernels.device), options)? {
            Some((choice, product, summary)) => {
                let size = (rows.pattern.shape, rows.pattern.nnz());
                Self::assemble(kernels, size, options, choice, (Stored::Gpu(Box::new(product)), summary))
            }
            None => Self::of_matrix(kernels, &rows.download()?, options)?,
        };
        Ok(Self { on_device: rows.share()?.into(), ..plan })
    }

    fn assemble(
        kernels: &Kernels,
        (shape, nnz): ([usize; 2], usize),
        options: PlanOptions,
        Choice { design, reason, .. }: Choice,
        (stored, summary): (Stored, Summary),
    ) -> Self {
        Self {
            kernels: kernels.clone(),
            shape,
            nnz,
            options,
            stored,
            recipe: Recipe { design, by_host: false, planned_split: summary.split_entries, sources: None },
            explanation: summary.explained(shape[0], nnz, kernels.dtype, reason),
            on_host: OnceLock::new(),
            on_device: OnceLock::new(),
            schedules: Schedules::default(),
            version: next_version(),
            transposed: OnceLock::new(),
            origin: next_version(),
            orders: Orders::default(),
        }
    }

    /// The device that holds the matrix, and must hold the vectors.
    pub fn device(&self) -> &Device {
        &self.kernels.device
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.nnz
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.kernels.dtype
    }

    /// The matrix on the host, with its current values.
    ///
    /// # Panics
    /// If the values came from a GPU's arrays and cannot be downloaded. [`try_matrix`](Self::try_matrix) does not.
    pub fn matrix(&self) -> &Matrix {
        self.try_matrix().expect("the matrix is downloaded")
    }

    /// The matrix on the host, with its current values. If they came from a GPU's arrays, the first call downloads it.
    pub fn try_matrix(&self) -> Result<&Matrix> {
        self.kernels.lazily(&self.on_host, || self.on_device.get().expect("one copy is there").download())
    }

    /// The layout, the bytes per entry and the reason.
    pub fn explain(&self) -> &Explanation {
        &self.explanation
    }

    /// The plan of the transpose, which is not conjugated. It is made on first use, and takes memory of its own.
    ///
    /// A forced layout holds for it too, if that applies to the transpose.
    pub fn transposed(&self) -> Result<&Self> {
        let plan = self.kernels.lazily(&self.transposed, || {
            let Some(rows) =
                self.on_device.get().filter(|it| !self.belongs_to_host() && it.pattern.is_countable())
            else {
                let matrix = self.try_matrix()?;
                let matrix = self.device().install(|| matrix.transpose())?;
                return self
                    .replanned(|options| Self::of_matrix(&self.kernels, &matrix, options))
                    .map(Box::new);
            };
            let (pattern, order) = rows.pattern.transpose(&self.kernels)?;
            // SAFETY: the order lists entries.
            let values = unsafe { rows.pick(&self.kernels, &order) }?;
            let rows = Rows { pattern: Arc::new(pattern), values };
            self.orders.on_device.get_or_init(|| order);
            self.replanned(|options| Self::of_rows(&self.kernels, &rows, options)).map(Box::new)
        });
        plan.map(|plan| &**plan)
    }

    /// A plan of the same matrix in another element type, as [`Matrix::cast`] gives it.
    ///
    /// A matrix that came from a GPU's arrays is widened there.
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        let (kernels, own) = (Kernels::new(self.device(), dtype), self.dtype());
        let widens = DTYPES.contains(&dtype)
            && dtype.align() >= own.align()
            && (dtype.is_complex() || !own.is_complex());
        outside_capture(self.device(), || {
            match self.on_device.get().filter(|_| widens && !self.belongs_to_host()) {
                Some(rows) => {
                    let rows = Rows { pattern: rows.pattern.clone(), values: rows.values.cast(dtype)? };
                    Self::of_rows(&kernels, &rows, self.options)
                }
                None => {
                    let matrix = self.try_matrix()?;
                    Self::of_matrix(&kernels, &self.device().install(|| matrix.cast(dtype))?, self.options)
                }
            }
        })
    }

    /// Whether the host encoded the matrix, and has its current values.
    pub(super) fn belongs_to_host(&self) -> bool {
        self.recipe.by_host && self.on_host.get().is_some()
    }

    pub(super) fn rows(&self) -> Result<&Rows> {
        self.kernels.lazily(&self.on_device, || {
            Rows::upload(&self.kernels, self.on_host.get().expect("one copy is there"))
        })
    }

    /// The main diagonal of a square matrix.
    pub(crate) fn diagonal(&self) -> Result<Vec<Complex<f64>>> {
        if let Some(matrix) = self.on_host.get() {
            let rows = (0..self.shape[0]).into_par_iter();
            return Ok(self.device().install(|| rows.map(|row| matrix.at(row, row)).collect()));
        }
        let bytes = self.rows()?.diagonal(&self.kernels)?.to_bytes()?;
        Ok(bytes.chunks(self.dtype().size()).map(|value| decode(self.dtype(), value)).collect())
    }

    /// Plans with as much of this plan's options as applies, and remembers all of them for the next time.
    pub(super) fn replanned(&self, make: impl Fn(PlanOptions) -> Result<Self>) -> Result<Self> {
        let options = self.options;
        let fewer = [PlanOptions { dictionary: None, ..options }, PlanOptions { layout: None, ..options }];
        let mut plan = make(options);
        for fewer in fewer.into_iter().chain([PlanOptions::new()]) {
            if let Err(Error::DoesNotApply { .. }) = plan {
                plan = make(fewer);
            }
        }
        Ok(Self { options, ..plan? })
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([rows, columns], nnz, dtype) = (self.shape, self.nnz, self.dtype());
        let (layout, device) = (self.explanation.layout, self.device().id());
        write!(f, "Plan(Matrix({rows} x {columns}, {nnz} entries of {dtype}), {layout} on {device})")
    }
}

pub(super) fn next_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn encode(device: &Device, matrix: &Matrix, options: PlanOptions) -> Result<(Choice, Encoded)> {
    let target = target_of(device);
    let choice = choose(matrix, target, options)?;
    match Encoded::new(matrix, &choice.design, choice.dictionary, target)? {
        Some(encoded) => Ok((choice, encoded)),
        None if options.dictionary.is_none() => encode(device, matrix, options.dictionary(false)),
        None => Err(Error::DoesNotApply {
            what: "a dictionary".into(),
            reason: "it needs at most 256 distinct values, of which one is finite".into(),
        }),
    }
}
