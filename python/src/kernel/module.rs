//! `Module`: a source, compiled for each device that its kernels are launched on.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kernsmith::{Buffer, CompileOptions, DType, DeviceId, DynArray, Layout};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use super::launch::Kernel;
use super::recipe;
use super::source::{self, Words};
use crate::device;
use crate::error::{Failure, Result};
use crate::exchange::{self, Library};
use crate::long_call::{detached, interruptible};
use crate::number::{self, helpers};

/// One source on several devices.
pub(super) struct Builds {
    options: CompileOptions,
    /// Whether no device was named, so that launches go to that of their arrays.
    pub follows_arrays: bool,
    pub first: kernsmith::Module,
    /// Which of the modules was launched last, and so has the globals that count.
    latest: AtomicUsize,
    state: Mutex<State>,
}

struct State {
    modules: Vec<kernsmith::Module>,
    /// What was written to each global, for the devices to come.
    written: BTreeMap<String, Vec<u8>>,
}

impl Builds {
    /// The module on `device`, and its number for [`note_launch`](Self::note_launch). Call it without the GIL.
    pub fn on(&self, device: &kernsmith::Device) -> Result<(usize, kernsmith::Module)> {
        let mut state = self.lock();
        if let Some(found) =
            state.modules.iter().cloned().enumerate().find(|it| it.1.device().id() == device.id())
        {
            return Ok(found);
        }
        let module = device.compile_with(self.first.source(), &self.options)?;
        for (name, bytes) in &state.written {
            module.global(name)?.write_bytes(bytes)?;
        }
        state.modules.push(module.clone());
        Ok((state.modules.len() - 1, module))
    }

    /// Lets writes to globals reach the module of a specialised kernel too, and gives its number.
    pub fn adopt(&self, module: &kernsmith::Module) -> usize {
        let mut state = self.lock();
        state.modules.push(module.clone());
        state.modules.len() - 1
    }

    #[inline]
    pub fn note_launch(&self, number: usize) {
        self.latest.store(number, Ordering::Relaxed);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// CUDA C++, compiled now, or taken from the disk cache.
///
/// `source` is text, bytes, a `pathlib.Path`, or what `Template.render` gave. `options` are NVRTC's, `-I` and `-D`
/// among them. `exports` are instances of kernel templates, such as "scale<double>". `headers` maps the names that
/// `#include` may use to their text. `name` is what messages call a source that is given as text.
///
/// With a `device`, its kernels run only there. Without, it is compiled for the best device, and again for any other
/// that the arrays of a launch are on.
#[pyclass(frozen, module = "kernsmith")]
pub struct Module(Arc<Builds>, Py<PyTuple>);

#[pymethods]
impl Module {
    #[new]
    #[pyo3(
        signature = (
            source, options = Words::default(), exports = Words::default(), *,
            device = None, defines = None, include_dirs = Vec::new(), headers = None, name = None,
        ),
        text_signature = "(source, options=(), exports=(), *, device=None, defines=None, include_dirs=(), \
                          headers=None, name=None)"
    )]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        source: &Bound<'_, PyAny>,
        options: Words,
        exports: Words,
        device: Option<&Bound<'_, PyAny>>,
        defines: Option<BTreeMap<String, Bound<'_, PyAny>>>,
        include_dirs: Vec<PathBuf>,
        headers: Option<BTreeMap<String, String>>,
        name: Option<&str>,
    ) -> Result<Self> {
        let (py, given, source) = (source.py(), source, source::read(source, name, "kernel.cu")?);
        let named = device::named(device)?;
        let recipe = {
            let device = named.as_ref().map(|device| device.id().to_string());
            // A file stays a path, so that its includes are found. What a template wrote becomes text.
            let is_rendered = given.is_instance_of::<source::Source>();
            let (text, name) = if is_rendered {
                (given.str()?.into_any(), Some(source.name()))
            } else {
                (given.clone(), name)
            };
            recipe!(py, (text,), options, exports, device, defines, include_dirs, headers, name)
        };
        let options = source::options(options, exports, defines, include_dirs, headers)?;
        let (follows_arrays, device) = (named.is_none(), named.map_or_else(|| device::best(py), Ok)?);
        let first = interruptible(py, None, |_| Ok(device.compile_with(source, &options)?))?;
        let state = Mutex::new(State { modules: vec![first.clone()], written: BTreeMap::new() });
        Ok(Self(Arc::new(Builds { options, follows_arrays, first, latest: 0.into(), state }), recipe))
    }

    fn __getnewargs_ex__(&self) -> &Py<PyTuple> {
        &self.1
    }

    /// The kernel that the source calls `name`: "axpy", "blas::axpy", or an export such as "scale<double>".
    ///
    /// Its parameter types come from the compiler. A `signature` in MXNet's form, such as
    /// "const float *x, float *y, float alpha", must agree with them.
    #[pyo3(signature = (name, signature = None))]
    fn kernel(this: &Bound<'_, Self>, name: String, signature: Option<String>) -> Result<Kernel> {
        let (py, builds) = (this.py(), this.get().0.clone());
        let recipe = (this.getattr("kernel")?, (&name,)).into_pyobject(py)?.unbind();
        let find = move |module: &kernsmith::Module| match &signature {
            Some(signature) => Ok(module.kernel_with_signature(&name, signature)?),
            None => Ok(module.kernel(&name)?),
        };
        detached(py, || Kernel::new(builds, Arc::new(find), false, recipe))
    }

    /// The signature of each kernel, such as "axpy(const float*, float*, float, int)".
    #[getter]
    fn signatures(&self) -> Vec<String> {
        self.0.first.signatures().iter().map(ToString::to_string).collect()
    }

    /// For each kernel by name, why the module's first device cannot run it, or None if it can.
    #[getter]
    fn refused(&self) -> BTreeMap<String, Option<String>> {
        let module = &self.0.first;
        module.signatures().iter().map(|it| (it.name().to_owned(), module.refusal(it.name()))).collect()
    }

    /// The compiler's warnings, each with its line.
    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.first.warnings().iter().map(ToString::to_string).collect()
    }

    /// The text that was compiled.
    #[getter]
    fn source(&self) -> &str {
        self.0.first.source().text()
    }

    /// The PTX on the GPU of its latest launch, to read. For the CPU there is none: use `compile_for`.
    ///
    /// If it came from the disk cache, this compiles it again.
    fn ptx(&self, py: Python<'_>) -> Result<String> {
        detached(py, || {
            let module = self.0.lock().modules[self.0.latest.load(Ordering::Relaxed)].clone();
            Ok(module.ptx()?)
        })
    }

    /// Whether it came from the disk cache.
    #[getter]
    fn was_cached(&self) -> bool {
        self.0.first.was_cached()
    }

    /// The device that it was first compiled for.
    #[getter]
    fn device(&self) -> device::Device {
        device::Device(self.0.first.device().clone())
    }

    /// The `__device__` or `__constant__` variable `name`, as the latest launch left it, in a flat NumPy array.
    ///
    /// A struct comes as uint8. This waits for the device.
    fn read_global<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyAny>> {
        let array = detached(py, || {
            let global = self.0.lock().modules[self.0.latest.load(Ordering::Relaxed)].global(name)?;
            let (dtype, bytes) = (global.dtype().unwrap_or(DType::U8), global.read_bytes()?);
            let buffer = Buffer::from_slice(&device::open(DeviceId::Cpu)?, &bytes)?;
            Ok(DynArray::from_buffer(buffer, dtype, Layout::row_major(bytes.len() / dtype.size())?)?)
        })?;
        exchange::export(py, array, Library::NumPy)
    }

    /// Set the variable `name`, or the start of it if it is a longer array, on every device. This waits for them.
    ///
    /// Numbers convert as a kernel's arguments do. A struct takes bytes or a structured NumPy array.
    fn write_global(&self, name: &str, values: &Bound<'_, PyAny>) -> Result<()> {
        let py = values.py();
        let bytes = match self.0.first.global(name)?.dtype() {
            Some(dtype) => {
                let convert = |number: PyResult<Bound<'_, PyAny>>| {
                    let number = number?;
                    let bytes = number::any(&number)?.and_then(|it| super::argument::bytes_of(it, dtype));
                    let dtype = dtype.numpy_name();
                    bytes.ok_or_else(|| {
                        Failure::argument(format_args!("`{name}` holds {dtype}, which {number} is not"))
                    })
                };
                let numbers = helpers(py)?.call_method1("flat_numbers", (values,))?;
                numbers.try_iter()?.map(convert).collect::<Result<Vec<_>>>()?.concat()
            }
            None => match helpers(py)?.call_method1("struct_bytes", (values, true))?.cast::<PyBytes>() {
                Ok(bytes) => bytes.as_bytes().to_vec(),
                Err(_) => {
                    return Err(Failure::argument(format_args!("`{name}` is a struct, so it takes bytes")));
                }
            },
        };
        detached(py, || {
            let mut state = self.0.lock();
            state.modules.iter().try_for_each(|module| module.global(name)?.write_bytes(&bytes))?;
            let written = state.written.entry(name.to_owned()).or_default();
            written.splice(..bytes.len().min(written.len()), bytes);
            Ok(())
        })
    }

    fn __repr__(&self) -> String {
        format!("<kernsmith.Module {} on {}>", self.0.first.source().name(), self.0.first.device().id())
    }
}
