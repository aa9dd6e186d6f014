//! Giving a plan new values: a scatter where its layout does not depend on them, and otherwise encoding again.

use std::sync::{Arc, OnceLock};

use kernsmith_array::{DynArray, Storage};
use kernsmith_runtime::internal::is_capturing;
use kernsmith_runtime::{DType, Device};
use rayon::prelude::*;

use super::backend::{Stored, target_of};
use super::explain::Summary;
use super::gpu::{self, Misfit, Rows};
use super::plan::next_version;
use crate::layout::{Encoded, Sources};
use crate::matrix::memory::Bytes;
use crate::matrix::scalar::with_scalar;
use crate::{Error, Matrix, Plan, Result, Scalar};

const OPERATION: &str = "replace the values";
const OUTGROWN: &str = "the values no longer fit a dictionary of 256";
const VARYING: &str = "a diagonal that was constant no longer is";

/// What [`Plan::replace_values`] had to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replacement {
    /// The layout still fits. No product was compiled.
    Kept,
    /// The layout no longer fitted, and the matrix was planned again.
    #[non_exhaustive]
    Replanned {
        /// Why it did not fit.
        reason: String,
    },
}

/// For each entry of the transpose, the same entry of the matrix. The device's count from 1.
#[derive(Default)]
pub(super) struct Orders {
    on_host: OnceLock<Vec<usize>>,
    pub on_device: OnceLock<DynArray>,
}

impl Plan {
    /// Gives the entries new values, in the order of [`Matrix::values`], and the transposed plan too.
    ///
    /// While the layout still fits, no product is compiled. Otherwise the matrix is planned again, giving up a forced
    /// choice only if it no longer applies. Graphs that were captured earlier keep the old values.
    pub fn replace_values<T: Scalar>(&mut self, values: &[T]) -> Result<Replacement> {
        self.expect_values(T::DTYPE, values.len())?;
        self.replace_bytes(bytemuck::cast_slice(values))
    }

    /// Like [`replace_values`](Self::replace_values), from a contiguous vector on the plan's device.
    pub fn replace_values_from(&mut self, values: &DynArray<impl Storage>) -> Result<Replacement> {
        self.expect_values(values.dtype(), values.len())?;
        if let Some(reason) = self.expected(OPERATION).mismatch(1, ("the array", &values.view(), self.nnz()))
        {
            return Err(Error::Invalid { operation: OPERATION, reason });
        }
        match self.stored {
            Stored::Cpu(_) => {
                with_scalar!(self.dtype(), T => self.replace_values(values.view().typed::<T>()?.as_host()?))
            }
            Stored::Gpu(_) => self.replace_on_device(values.copy_to(self.device())?),
        }
    }

    /// Like [`replace_values`](Self::replace_values), from a matrix that has entries at some or all of this one's
    /// positions. The other values become zero.
    pub fn replace_entries(&mut self, matrix: &Matrix) -> Result<Replacement> {
        self.expect_values(matrix.dtype(), self.nnz())?;
        let whole = self.try_matrix()?;
        let values = self.device().install(|| matrix.spread_over(whole))?;
        self.replace_bytes(values.cast())
    }

    pub(super) fn expect_values(&self, dtype: DType, count: usize) -> Result<()> {
        let reason = if dtype != self.dtype() {
            format!("the matrix holds {}, but they are {dtype}", self.dtype())
        } else if count != self.nnz() {
            format!("the matrix has {} entries, but {count} were given", self.nnz())
        } else if is_capturing(self.device()) {
            "a graph cannot record that; replace them first, and then record the products".into()
        } else {
            return Ok(());
        };
        Err(Error::Invalid { operation: OPERATION, reason })
    }

    fn replace_bytes(&mut self, values: &[u8]) -> Result<Replacement> {
        if !self.belongs_to_host() {
            return self.replace_on_device(self.kernels.upload(self.dtype(), values)?);
        }
        // Taken out first, so that a failure cannot leave it with other values than this plan's.
        let (transposed, device) = (self.transposed.take(), self.device().clone());
        let outcome = match self.scatter_from_host(&device, values)? {
            true => Replacement::Kept,
            false => {
                self.encode_again(self.try_matrix()?.with_bytes(device.install(|| Bytes::copy_of(values))))?
            }
        };
        self.version = next_version();
        let Some(mut plan) = transposed else { return Ok(outcome) };
        let (matrix, mut ordered) = (self.try_matrix()?, Bytes::scratch(values.len()));
        let order = self.orders.on_host.get_or_init(|| matrix.transposed_order());
        with_scalar!(self.dtype(), T => {
            let (slots, given) = (ordered.cast_mut::<T>().par_iter_mut(), matrix.values::<T>()?);
            device.install(|| slots.zip(order).for_each(|(slot, &entry)| *slot = given[entry]));
        });
        let its_outcome = plan.replace_bytes(ordered.cast())?;
        self.transposed = plan.into();
        Ok(outcome.or(its_outcome))
    }

    /// `values` has one for each entry, and nothing else may write it.
    pub(super) fn replace_on_device(&mut self, values: DynArray) -> Result<Replacement> {
        let (transposed, kernels) = (self.transposed.take(), self.kernels.clone());
        let rows = Rows { pattern: self.rows()?.pattern.clone(), values };
        let outcome = if self.scatter_on_device(&rows.values)? {
            (self.on_host, self.on_device, self.version) =
                (OnceLock::new(), rows.share()?.into(), next_version());
            Replacement::Kept
        } else {
            self.encode_on_device(&rows)?
        };
        let Some(mut plan) = transposed.filter(|_| rows.pattern.is_countable()) else { return Ok(outcome) };
        let order =
            self.kernels.lazily(&self.orders.on_device, || Ok(rows.pattern.transpose(&kernels)?.1))?;
        // SAFETY: the order lists entries.
        let its_outcome = plan.replace_on_device(unsafe { rows.pick(&kernels, order) }?)?;
        self.transposed = plan.into();
        Ok(outcome.or(its_outcome))
    }

    /// Whether the layout would be the same for any values.
    fn can_scatter(&self) -> bool {
        !self.recipe.design.has_constants() && self.explanation.dictionary.is_none()
    }

    /// False if that is not possible, and then nothing has changed.
    fn scatter_from_host(&mut self, device: &Device, values: &[u8]) -> Result<bool> {
        if !self.can_scatter() {
            return Ok(false);
        }
        if let (Stored::Cpu(encoded), Some(matrix)) = (&mut self.stored, self.on_host.get_mut()) {
            let recipe = &mut self.recipe;
            if recipe.sources.is_none() {
                recipe.sources =
                    device.install(|| Sources::find(matrix, &recipe.design, target_of(device)))?;
            }
            let Some((encoded, sources)) = Arc::get_mut(encoded).zip(recipe.sources.as_ref()) else {
                return Ok(false);
            };
            device.install(|| encoded.scatter(matrix, sources, values));
            return Ok(true);
        }
        let uploaded = self.kernels.upload(self.dtype(), values)?;
        if !self.scatter_on_device(&uploaded)? {
            return Ok(false);
        }
        if let Some(matrix) = self.on_host.get_mut() {
            *matrix = matrix.with_bytes(device.install(|| Bytes::copy_of(values)));
        }
        if let Some(rows) = self.on_device.get_mut() {
            rows.values = uploaded;
        }
        Ok(true)
    }

    fn scatter_on_device(&mut self, values: &DynArray) -> Result<bool> {
        let (can_scatter, device) = (self.can_scatter(), &self.kernels.device);
        let (true, Stored::Gpu(product)) = (can_scatter, &mut self.stored) else { return Ok(false) };
        if !product.knows_sources() {
            let design = &self.recipe.design;
            let find = |matrix| device.install(|| Sources::find(matrix, design, target_of(device)));
            let Some(sources) = self.on_host.get().map(find).transpose()?.flatten() else { return Ok(false) };
            product.learn_sources(&self.kernels, &sources)?;
        }
        // SAFETY: the product knows its sources, and the number of values was checked.
        unsafe { product.scatter(values) }.map(|()| true)
    }

    /// Encodes on the host with the same design, or with a new one if that no longer fits.
    fn encode_again(&mut self, matrix: Matrix) -> Result<Replacement> {
        let (design, device) = (&self.recipe.design, self.device());
        let coded = self.explanation.dictionary.is_some();
        let reason = match device.install(|| Encoded::new(&matrix, design, coded, target_of(device)))? {
            None => OUTGROWN,
            Some(encoded) if encoded.split_entries() > self.allowed_split() => VARYING,
            Some(encoded) => {
                self.store(Stored::new(&self.kernels, self.shape(), design, encoded)?);
                (self.on_host, self.on_device) = (matrix.into(), OnceLock::new());
                return Ok(Replacement::Kept);
            }
        };
        self.become_plan(self.replanned(|options| Self::of_matrix(&self.kernels, &matrix, options))?);
        Ok(Replacement::Replanned { reason: reason.into() })
    }

    /// The same on the device.
    fn encode_on_device(&mut self, rows: &Rows) -> Result<Replacement> {
        let coded = self.explanation.dictionary.is_some();
        let reason = match gpu::encode(&self.kernels, rows, &self.recipe.design, coded)? {
            Err(Misfit::Dictionary) => OUTGROWN,
            Err(Misfit::Layout) => "only the host can encode the matrix in its layout",
            Ok((_, summary)) if summary.split_entries > self.allowed_split() => VARYING,
            Ok((product, summary)) => {
                self.store((Stored::Gpu(Box::new(product)), summary));
                (self.on_host, self.on_device) = (OnceLock::new(), rows.share()?.into());
                (self.recipe.by_host, self.version) = (false, next_version());
                return Ok(Replacement::Kept);
            }
        };
        self.become_plan(self.replanned(|options| Self::of_rows(&self.kernels, rows, options))?);
        Ok(Replacement::Replanned { reason: reason.into() })
    }

    /// A plan that had no second kernel does not get one.
    fn allowed_split(&self) -> usize {
        let planned = self.recipe.planned_split;
        if planned == 0 { 0 } else { planned.max(self.nnz() / 32) }
    }

    fn store(&mut self, (stored, summary): (Stored, Summary)) {
        let reason = std::mem::take(&mut self.explanation.reason);
        (self.stored, self.explanation) =
            (stored, summary.explained(self.shape()[0], self.nnz(), self.dtype(), reason));
    }

    /// `plan` has the same positions.
    fn become_plan(&mut self, plan: Self) {
        *self = Self { orders: std::mem::take(&mut self.orders), origin: self.origin, ..plan };
    }
}

impl Replacement {
    fn or(self, other: Self) -> Self {
        if self == Self::Kept { other } else { self }
    }
}
