//! `Device`, and the `device=` argument.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use kernsmith::{DeviceId, DeviceOptions, toolchain};
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::error::{Failure, Result};
use crate::long_call::detached;
use crate::number::in_range;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Device>()
}

/// The handle, with a thread for each core, that everything on device `id` shares.
pub fn open(id: DeviceId) -> Result<kernsmith::Device> {
    static OPEN: Mutex<Vec<kernsmith::Device>> = Mutex::new(Vec::new());
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(device) = open.iter().find(|device| device.id() == id) {
        return Ok(device.clone());
    }
    let device = DeviceOptions::new().open(id)?;
    open.push(device.clone());
    Ok(device)
}

/// The device that a `device=` argument names, or `None` for `None` and `"auto"`, which leave the choice to us.
pub fn named(argument: Option<&Bound<'_, PyAny>>) -> Result<Option<kernsmith::Device>> {
    let Some(argument) = argument.filter(|it| !it.is_none()) else { return Ok(None) };
    if let Ok(device) = argument.cast::<Device>() {
        return Ok(Some(device.get().0.clone()));
    }
    let name = match argument.cast::<PyString>() {
        Ok(name) => name.to_str()?.to_owned(),
        Err(_) => {
            crate::exchange::libraries(argument.py())?.call_method1("device_name", (argument,))?.extract()?
        }
    };
    (name != "auto").then(|| open(name.parse()?)).transpose()
}

/// The device that a `device=` argument names, or else [`best`].
pub fn chosen(py: Python<'_>, argument: Option<&Bound<'_, PyAny>>) -> Result<kernsmith::Device> {
    named(argument)?.map_or_else(|| best(py), Ok)
}

/// The device that `KERNSMITH_DEVICE` names, or else the first GPU if it is ready, or else the CPU.
pub fn best(py: Python<'_>) -> Result<kernsmith::Device> {
    static FOUND: OnceLock<DeviceId> = OnceLock::new();
    if let Some(id) = DeviceId::from_env()? {
        return open(id);
    }
    if let Some(&id) = FOUND.get() {
        return open(id);
    }
    let (id, obstacle) = detached(py, || match toolchain::gpus() {
        // A forked child, where falling back to the CPU would hide the mistake.
        Err(error @ kernsmith::Error::Device { .. }) => Err(error.into()),
        _ => Ok(match kernsmith::internal::python::first_gpu() {
            Ok(gpu) => (gpu.map_or(DeviceId::Cpu, |gpu| gpu.id()), None),
            Err(obstacle) => (DeviceId::Cpu, Some(obstacle)),
        }),
    })?;
    if let Some(error) = obstacle {
        warn(py, &format!("using the CPU, because the GPU is not ready: {error}"))?;
    }
    open(*FOUND.get_or_init(|| id))
}

/// Warns, once, if a library that chooses its own device has found the GPU not ready.
pub fn warn_of_fallback(py: Python<'_>) -> PyResult<()> {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let warning = kernsmith::internal::python::gpu_warning();
    warning.filter(|_| !WARNED.swap(true, Ordering::Relaxed)).map_or(Ok(()), |message| warn(py, message))
}

fn warn(py: Python<'_>, message: &str) -> PyResult<()> {
    py.import("warnings")?.call_method1("warn", (message, py.get_type::<PyRuntimeWarning>())).map(drop)
}

/// A GPU or the CPU.
///
/// `name` is "cpu", "cuda", "cuda:N" or "auto": the device that KERNSMITH_DEVICE names, or else the first GPU
/// that is ready, or else the CPU. `threads` limits the CPU's worker threads. Wherever a device is asked for, its
/// name will do, and so will a device of PyTorch, CuPy or JAX.
#[pyclass(frozen, module = "kernsmith")]
pub struct Device(pub kernsmith::Device);

#[pymethods]
impl Device {
    #[new]
    #[pyo3(signature = (name = None, *, threads = None))]
    fn new(
        py: Python<'_>,
        name: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = in_range)] threads: Option<i64>,
    ) -> Result<Self> {
        let device = chosen(py, name)?;
        let Some(threads) = threads else { return Ok(Self(device)) };
        let count = usize::try_from(threads).ok().filter(|&count| count > 0);
        let count =
            count.ok_or_else(|| Failure::input(format_args!("`threads` must be positive, not {threads}")))?;
        Ok(Self(DeviceOptions::new().threads(count).open(device.id())?))
    }

    /// The number of GPUs, which is 0 without a working driver.
    #[staticmethod]
    fn gpu_count(py: Python<'_>) -> usize {
        py.detach(kernsmith::Device::gpu_count)
    }

    /// The product's name.
    #[getter]
    fn name(&self) -> &str {
        &self.0.info().name
    }

    /// Whether this is a GPU.
    #[getter]
    fn is_gpu(&self) -> bool {
        self.0.is_gpu()
    }

    /// A GPU's multiprocessors, or the CPU's worker threads.
    #[getter]
    fn multiprocessors(&self) -> usize {
        self.0.info().multiprocessors
    }

    /// The most shared memory that one block can have.
    #[getter]
    fn max_shared_bytes(&self) -> usize {
        self.0.info().max_shared_bytes
    }

    /// A GPU's memory, or None on the CPU.
    #[getter]
    fn memory_bytes(&self) -> Option<usize> {
        self.0.info().memory_bytes
    }

    /// A GPU's compute capability, such as (9, 0), or None on the CPU.
    #[getter]
    fn compute_capability(&self) -> Option<(u32, u32)> {
        self.0.info().compute_capability
    }

    /// Wait for the work on every stream, and raise a fault that it caused.
    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        detached(py, || Ok(self.0.synchronize()?))
    }

    /// Give the GPU memory that was freed but kept for reuse back to the driver, for other libraries.
    fn trim(&self, py: Python<'_>) -> Result<()> {
        detached(py, || Ok(self.0.trim()?))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.id() == other.0.id()
    }

    fn __hash__(&self) -> usize {
        if let DeviceId::Cuda(ordinal) = self.0.id() { ordinal + 1 } else { 0 }
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.__str__(),)
    }

    fn __str__(&self) -> String {
        self.0.id().to_string()
    }

    fn __repr__(&self) -> String {
        format!("Device('{}')", self.0.id())
    }
}
