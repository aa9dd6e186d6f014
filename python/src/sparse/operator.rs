//! Products on the arrays of any library.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kernsmith::sparse::{Plan, PlanOptions, Solver};
use kernsmith::{Complex, DType, Device, DeviceId, DynArray};
use pyo3::prelude::*;

use super::entries::SparseEntries;
use super::plans::{NewValues, Plans};
use super::vectors::{converted_on_host, moved_to, on_device, promoted};
use crate::array::alias;
use crate::error::{Failure, Result};
use crate::long_call::detached;
use crate::{device, exchange, stream};

/// Whether the matrix is transposed, and whether it is conjugated.
#[derive(Clone, Copy, FromPyObject)]
pub struct Form(bool, bool);

impl Form {
    /// `plan` is already conjugated, if it has to be.
    fn of(self, plan: &Plan) -> Result<&Plan> {
        Ok(if self.0 { plan.transposed()? } else { plan })
    }
}

#[pyclass(frozen, module = "kernsmith._core")]
pub struct SparseOperator {
    plans: Plans,
    shape: [usize; 2],
    #[pyo3(get)]
    nnz: usize,
    pub dtype: DType,
    /// Without one, the device follows the vectors.
    device: Option<Device>,
    /// A workspace, kept between the solves of a time loop.
    solver: Mutex<Solver>,
}

#[pymethods]
impl SparseOperator {
    #[new]
    fn new(
        entries: &SparseEntries,
        device: &Bound<'_, PyAny>,
        layout: Option<&str>,
        dictionary: Option<bool>,
    ) -> Result<Self> {
        let (py, matrix) = (device.py(), &entries.matrix);
        let plans = Plans::new(matrix.clone(), forced(layout, dictionary)?);
        let device = (!device.is_none()).then(|| device::chosen(py, Some(device))).transpose()?;
        let (shape, nnz, dtype) = (matrix.shape(), matrix.nnz(), matrix.dtype());
        let operator = Self { plans, shape, nnz, dtype, device, solver: Mutex::default() };
        // A choice that does not apply is an error now, and not at the first product.
        if operator.device.is_some() || layout.is_some() || dictionary.is_some() {
            operator.explain(py, Form(false, false))?;
        }
        Ok(operator)
    }

    /// From sorted compressed rows, which are planned on the device that holds them.
    #[staticmethod]
    fn in_place(
        py: Python<'_>,
        shape: [usize; 2],
        arrays: [Bound<'_, PyAny>; 3],
        layout: Option<&str>,
        dictionary: Option<bool>,
    ) -> Result<Self> {
        let (options, arrays) = (forced(layout, dictionary)?, import_all(&arrays)?);
        let [offsets, columns, values] = arrays.each_ref().map(|it| &it.array);
        let stream = exchange::stream_for(values.device(), &arrays);
        let plan =
            exchange::run(py, &stream, || Ok(Plan::from_csr(shape, offsets, columns, values, options)?))?;
        let (nnz, dtype, device) = (plan.nnz(), plan.dtype(), Some(plan.device().clone()));
        Ok(Self { plans: Plans::of_plan(plan, options), shape, nnz, dtype, device, solver: Mutex::default() })
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        self.shape.into()
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        self.dtype.numpy_name()
    }

    /// The matrix on the host, with its current values.
    fn entries(&self, py: Python<'_>) -> Result<SparseEntries> {
        stream::run(py, &self.default_device(py)?, || Ok(self.plans.matrix()?.into()))
    }

    #[getter]
    fn device(&self) -> Option<device::Device> {
        self.device.clone().map(device::Device)
    }

    fn explain(&self, py: Python<'_>, form: Form) -> Result<String> {
        let device = self.default_device(py)?;
        stream::run(py, &device, || {
            self.with_plan(
                &device,
                self.dtype,
                form,
                |plan| Ok(serde_json::json!(plan.explain()).to_string()),
            )
        })
    }

    /// New values in the order of the entries, from a contiguous vector of the matrix's type.
    fn replace_values(&self, values: &Bound<'_, PyAny>) -> Result<bool> {
        let (py, values) = (values.py(), exchange::import(values)?);
        let stream = exchange::stream_for(values.array.device(), [&values]);
        exchange::run(py, &stream, || self.plans.replace(NewValues::Flat(&values.array)))
    }

    /// New values from the compressed rows of a matrix that has some or all of the positions.
    fn replace_rows(&self, py: Python<'_>, shape: [usize; 2], arrays: [Bound<'_, PyAny>; 3]) -> Result<bool> {
        let arrays = import_all(&arrays)?;
        let stream = exchange::stream_for(arrays[2].array.device(), &arrays);
        exchange::run(py, &stream, || {
            self.plans.replace(NewValues::Rows(shape, arrays.each_ref().map(|it| &it.array)))
        })
    }

    /// `alpha A x` for a vector, or for each column of a matrix. With `by_rows`, for each row, giving rows.
    fn product<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        alpha: (f64, f64),
        form: Form,
        by_rows: bool,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, x, alpha) = (x.py(), exchange::import(x)?, Complex::new(alpha.0, alpha.1));
        let [rows, columns] = if form.0 { [self.shape[1], self.shape[0]] } else { self.shape };
        let as_columns = |array: DynArray| if by_rows { array.transpose() } else { array };
        let inputs = as_columns(alias(&x.array));
        if !matches!(inputs.shape(), [length] | [length, _] if *length == columns) {
            let shape = x.array.shape();
            return Err(Failure::input(format_args!(
                "x has the shape {shape:?}, but the matrix needs vectors of {columns} elements"
            )));
        }
        let dtype = promoted(
            [self.dtype, x.array.dtype()].into_iter().chain((alpha.im != 0.0).then_some(DType::C64)),
        );
        let (inputs, device) = (converted_on_host(py, inputs, dtype)?, self.device_for(&x.array));
        let y = exchange::run(py, &exchange::stream_for(device, [&x]), || {
            let inputs = on_device(inputs, dtype, device)?;
            // The result has the order of the vectors.
            let by_columns = !inputs.layout().is_contiguous();
            let mut shape: Vec<_> = [rows].iter().chain(&inputs.shape()[1..]).copied().collect();
            if by_columns {
                shape.reverse();
            }
            // SAFETY: a product with beta = 0 writes every element and reads none.
            let y = unsafe { DynArray::uninitialized(device, dtype, shape) }?;
            let mut y = if by_columns { y.transpose() } else { y };
            self.with_plan(device, dtype, form, |plan| Ok(plan.multiply_add(alpha, &inputs, 0.0, &mut y)?))?;
            moved_to(as_columns(y), x.array.device())
        })?;
        exchange::export(py, y, x.library)
    }

    /// `y = alpha A x + beta y`, in the type of `y`.
    fn accumulate(
        &self,
        x: &Bound<'_, PyAny>,
        y: &Bound<'_, PyAny>,
        alpha: (f64, f64),
        beta: (f64, f64),
        form: Form,
    ) -> Result<()> {
        let (py, x, mut y) = (x.py(), exchange::import(x)?, exchange::borrow(y)?);
        let dtype = promoted([self.dtype, x.array.dtype(), y.array.dtype()]);
        if dtype != y.array.dtype() {
            let (held, needed) = (y.array.dtype().numpy_name(), dtype.numpy_name());
            return Err(Failure::argument(format_args!("`out` holds {held}, but the product is {needed}")));
        }
        let device = self.device_for(&y.array).clone();
        stream::expect_recordable(device.id())?;
        y.place_if_empty(&device)?;
        let input = converted_on_host(py, alias(&x.array), dtype)?;
        let [alpha, beta] = [alpha, beta].map(|(re, im)| Complex::new(re, im));
        exchange::run(py, &exchange::stream_for(&device, [&y, &x]), || {
            let input = on_device(input, dtype, &device)?;
            self.with_plan(&device, dtype, form, |plan| {
                Ok(plan.multiply_add(alpha, &input, beta, &mut y.array)?)
            })
        })
    }
}

impl SparseOperator {
    pub fn solver(&self) -> MutexGuard<'_, Solver> {
        self.solver.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn device_for<'a>(&'a self, vector: &'a DynArray) -> &'a Device {
        self.device.as_ref().unwrap_or(vector.device())
    }

    /// The device for what involves no vector.
    fn default_device(&self, py: Python<'_>) -> Result<Device> {
        let known = detached(py, || Ok(self.device.clone().or_else(|| self.plans.first_device())))?;
        known.map_or_else(|| device::open(DeviceId::Cpu), Ok)
    }

    pub fn with_plan<T>(
        &self,
        device: &Device,
        dtype: DType,
        form: Form,
        work: impl FnOnce(&Plan) -> Result<T>,
    ) -> Result<T> {
        self.plans.with(device, dtype, form.1 && self.dtype.is_complex(), |plan| work(form.of(plan)?))
    }

    /// Like [`with_plan`](Self::with_plan), but `work` may use this matrix in any way that keeps its values.
    pub fn with_shared_plan<T>(
        &self,
        device: &Device,
        dtype: DType,
        form: Form,
        work: impl FnOnce(&Plan) -> Result<T>,
    ) -> Result<T> {
        let plan =
            self.plans.with(device, dtype, form.1 && self.dtype.is_complex(), |it| Ok(Arc::clone(it)))?;
        work(form.of(&plan)?)
    }
}

fn forced(layout: Option<&str>, dictionary: Option<bool>) -> Result<PlanOptions> {
    let mut options = PlanOptions::new();
    if let Some(layout) = layout {
        options = options.layout(layout.parse()?);
    }
    if let Some(dictionary) = dictionary {
        options = options.dictionary(dictionary);
    }
    Ok(options)
}

fn import_all([offsets, columns, values]: &[Bound<'_, PyAny>; 3]) -> Result<[exchange::Imported; 3]> {
    Ok([exchange::import(offsets)?, exchange::import(columns)?, exchange::import(values)?])
}
