//! Plans and new values from compressed rows in arrays, which are used on the device that holds them.

use std::sync::Arc;

use kernsmith_array::{DynArray, DynView, Storage};
use kernsmith_runtime::internal::is_capturing;
use kernsmith_runtime::{DType, DeviceId};

use super::Stored;
use super::backend::target_of;
use super::gpu::{Kernels, Pattern, Rows};
use crate::layout::Backend;
use crate::matrix::scalar::{DTYPES, with_scalar};
use crate::matrix::{check_shape, no_such_position, other_shape};
use crate::{Error, Matrix, Plan, PlanOptions, Replacement, Result};

impl Plan {
    /// Plans a matrix of `[rows, columns]` on the device that holds its compressed rows, which are copied there.
    ///
    /// The arrays are contiguous vectors, and `offsets` and `columns` hold `i32` or `i64`. The columns of each row must
    /// rise, with none twice; [`Matrix::from_csr`] takes any order.
    pub fn from_csr(
        shape: [usize; 2],
        offsets: &DynArray<impl Storage>,
        columns: &DynArray<impl Storage>,
        values: &DynArray<impl Storage>,
        options: PlanOptions,
    ) -> Result<Self> {
        let given = Csr { shape, offsets: offsets.view(), columns: columns.view(), values: values.view() };
        given.plan(options)
    }

    /// Like [`replace_entries`](Self::replace_entries), from compressed rows in arrays, all on the plan's device or all
    /// on the CPU. On a GPU they stay there if the columns of each row rise, with none twice.
    pub fn replace_csr(
        &mut self,
        shape: [usize; 2],
        offsets: &DynArray<impl Storage>,
        columns: &DynArray<impl Storage>,
        values: &DynArray<impl Storage>,
    ) -> Result<Replacement> {
        let given = Csr { shape, offsets: offsets.view(), columns: columns.view(), values: values.view() };
        given.replace_in(self)
    }
}

struct Csr<'a> {
    shape: [usize; 2],
    offsets: DynView<'a>,
    columns: DynView<'a>,
    values: DynView<'a>,
}

/// Evaluates `$body` with each named array of indices, which is on the CPU, as a slice of its own type.
macro_rules! with_indices {
    ($body:expr;) => { $body };
    ($body:expr; $name:ident = $array:expr $(, $names:ident = $arrays:expr)*) => {
        if $array.dtype() == DType::I32 {
            let $name = $array.view().typed::<i32>()?;
            let $name = $name.as_host()?;
            with_indices!($body; $($names = $arrays),*)
        } else {
            let $name = $array.view().typed::<i64>()?;
            let $name = $name.as_host()?;
            with_indices!($body; $($names = $arrays),*)
        }
    };
}

impl Csr<'_> {
    fn plan(&self, options: PlanOptions) -> Result<Plan> {
        let (operation, device) = ("build the matrix", self.values.device());
        self.check(operation)?;
        let kernels = Kernels::new(device, self.values.dtype());
        if target_of(device).backend == Backend::Gpu {
            if let Some(rows) = self.copy(&kernels)? {
                return Plan::of_rows(&kernels, &rows, options);
            }
            // The host names an index that is out of range.
            self.download()?;
        } else {
            let matrix = self.download()?;
            if self.has_positions_of(&matrix)? {
                return Plan::of_matrix(&kernels, &matrix, options);
            }
        }
        Err(Error::Invalid { operation, reason: "the columns of each row must rise, with none twice".into() })
    }

    fn replace_in(&self, plan: &mut Plan) -> Result<Replacement> {
        let (operation, device) = ("replace the values", self.values.device());
        self.check(operation)?;
        plan.expect_values(self.values.dtype(), plan.nnz())?;
        if self.shape != plan.shape() {
            return Err(other_shape(self.shape, plan.shape()));
        }
        if device.id() == plan.device().id() && matches!(plan.stored, Stored::Gpu(_)) {
            if let Some(rows) = self.copy(&plan.kernels)? {
                let values =
                    rows.spread_over(&plan.kernels, &plan.rows()?.pattern)?.map_err(no_such_position)?;
                return plan.replace_on_device(values);
            }
        } else if device.id() != DeviceId::Cpu {
            let reason = format!("they are on {}, but the plan is on {}", device.id(), plan.device().id());
            return Err(Error::Invalid { operation, reason });
        } else if self.has_positions_of(plan.try_matrix()?)? {
            return with_scalar!(plan.dtype(), T => plan.replace_values(self.values.view().typed::<T>()?.as_host()?));
        }
        plan.replace_entries(&self.download()?)
    }

    fn check(&self, operation: &'static str) -> Result<()> {
        let (refuse, device) = (|reason| Err(Error::Invalid { operation, reason }), self.values.device());
        check_shape(self.shape).or_else(refuse)?;
        let indices = (&[DType::I32, DType::I64][..], "i32 or i64");
        for (name, array, (dtypes, expected)) in [
            ("offsets", &self.offsets, indices),
            ("columns", &self.columns, indices),
            ("values", &self.values, (&DTYPES[..], "f32, f64 or complex")),
        ] {
            if array.shape().len() != 1 || !array.layout().is_contiguous() {
                return refuse(format!("the {name} must be a contiguous vector, but they are {array:?}"));
            } else if !dtypes.contains(&array.dtype()) {
                return refuse(format!("the {name} must be {expected}, but they are {}", array.dtype()));
            } else if array.device().id() != device.id() {
                return refuse(format!(
                    "the {name} are on {}, but the values are on {}",
                    array.device().id(),
                    device.id()
                ));
            }
        }
        if self.columns.len() != self.values.len() {
            return refuse(format!(
                "there are {} columns for {} values",
                self.columns.len(),
                self.values.len()
            ));
        } else if is_capturing(device) {
            return refuse("a graph is being recorded, so the arrays may not hold their numbers yet".into());
        }
        Ok(())
    }

    /// A copy on the device, if the indices are in range and in order.
    fn copy(&self, kernels: &Kernels) -> Result<Option<Rows>> {
        let Some(pattern) = Pattern::copy_of(kernels, self.shape, &self.offsets, &self.columns)? else {
            return Ok(None);
        };
        Ok(Some(Rows { pattern: Arc::new(pattern), values: self.values.copy_to(&kernels.device)? }))
    }

    fn has_positions_of(&self, matrix: &Matrix) -> Result<bool> {
        let device = self.values.device();
        Ok(
            with_indices!(device.install(|| matrix.has_positions(offsets, columns)); offsets = self.offsets, columns = self.columns),
        )
    }

    fn download(&self) -> Result<Matrix> {
        let wide = |array: &DynView| -> Result<Vec<i64>> {
            Ok(match array.dtype() {
                DType::I32 => array.view().typed::<i32>()?.to_vec()?.into_iter().map(i64::from).collect(),
                _ => array.view().typed()?.to_vec()?,
            })
        };
        let (device, offsets) = (self.values.device(), wide(&self.offsets)?);
        with_scalar!(self.values.dtype(), T => {
            let values = self.values.view().typed::<T>()?;
            if device.is_gpu() {
                let (columns, values) = (wide(&self.columns)?, values.to_vec()?);
                return device.install(|| Matrix::from_csr(self.shape, &offsets, &columns, &values));
            }
            let values = values.as_host()?;
            with_indices!(device.install(|| Matrix::from_csr(self.shape, &offsets, columns, values)); columns = self.columns)
        })
    }
}
