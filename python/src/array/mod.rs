//! `Array`, and the functions that make one.

mod index;

use std::sync::OnceLock;

use kernsmith::{DType, DeviceId, DynArray, Layout};
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyComplex, PyDict, PyInt, PyTuple};

use crate::error::{Failure, Result};
use crate::exchange::{self, dlpack, dtype, interface, libraries};
use crate::{device, stream};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Array>()?;
    module.add_function(wrap_pyfunction!(asarray, module)?)?;
    module.add_function(wrap_pyfunction!(zeros, module)?)
}

/// A second handle to the elements of `array`.
#[inline]
pub fn alias(array: &DynArray) -> DynArray {
    relaid(array, array.layout().clone()).expect("an array's layout fits its memory")
}

fn relaid(array: &DynArray, layout: Layout) -> kernsmith::Result<DynArray> {
    // SAFETY: Python has no borrow rules, so races on an array are its user's, as in NumPy.
    DynArray::from_buffer(unsafe { array.buffer().alias() }, array.dtype(), layout)
}

/// Reads a length or a sequence of lengths.
pub fn shape_of(shape: &Bound<'_, PyAny>) -> Result<Vec<usize>> {
    const MAX_AXES: usize = 64;
    let listed =
        || shape.try_iter()?.take(MAX_AXES + 1).map(|length| length?.extract()).collect::<PyResult<Vec<_>>>();
    let extents = shape.extract().map(|length| vec![length]).or_else(|_: PyErr| listed());
    extents.ok().filter(|extents| extents.len() <= MAX_AXES).ok_or_else(|| {
        Failure::input(format_args!("a shape is up to {MAX_AXES} lengths, which {shape:?} is not"))
    })
}

/// An `Array` of the elements of `source`, which shares its memory if it can.
///
/// `source` is an array of any library, or anything that `numpy.asarray` takes. It is copied only to reach another
/// `dtype` or `device`.
#[pyfunction]
#[pyo3(signature = (source, /, dtype = None, *, device = None))]
fn asarray(
    source: &Bound<'_, PyAny>,
    dtype: Option<&Bound<'_, PyAny>>,
    device: Option<&Bound<'_, PyAny>>,
) -> Result<Array> {
    let device = device.map(|device| device::chosen(source.py(), Some(device))).transpose()?;
    convert(source, dtype.map(dtype::named).transpose()?, device)
}

fn convert(
    source: &Bound<'_, PyAny>,
    dtype: Option<DType>,
    device: Option<kernsmith::Device>,
) -> Result<Array> {
    let py = source.py();
    // NumPy converts what is on the host, which needs no compiler.
    let source = match (dtype, exchange::Library::of(source)?) {
        (Some(dtype), None | Some(exchange::Library::NumPy)) if dtype != DType::BF16 => {
            exchange::import_through_numpy(source, Some(dtype))?
        }
        // A second tensor keeps the memory even if the first is given other memory.
        (_, Some(exchange::Library::Torch)) => {
            exchange::import(source).and_then(|_| exchange::import(&source.call_method0("detach")?))?
        }
        _ => exchange::import(source)?,
    };
    let home = source.array.device().clone();
    let device = device.unwrap_or_else(|| home.clone());
    let (reading, writing) =
        (exchange::stream_for(&home, [&source]), exchange::stream_for(&device, [&source]));
    exchange::run(py, &reading, || {
        writing.scope(|| {
            let array =
                if device.id() == home.id() { source.array } else { source.array.copy_to(&device)? };
            Ok(match dtype.filter(|&dtype| dtype != array.dtype()) {
                Some(dtype) => array.cast(dtype)?.into(),
                None => Array {
                    lender_stream: source.stream.filter(|_| device.id() == home.id()),
                    ..array.into()
                },
            })
        })
    })
}

/// A row-major `Array` of zeros, of float64 unless `dtype` says otherwise, on `device` or else the best one.
#[pyfunction]
#[pyo3(signature = (shape, dtype = None, *, device = None))]
fn zeros(
    shape: &Bound<'_, PyAny>,
    dtype: Option<&Bound<'_, PyAny>>,
    device: Option<&Bound<'_, PyAny>>,
) -> Result<Array> {
    let (py, shape, dtype) = (shape.py(), shape_of(shape)?, dtype.map_or(Ok(DType::F64), dtype::named)?);
    let device = device::chosen(py, device)?;
    stream::run(py, &device, || Ok(DynArray::zeros(&device, dtype, shape)?.into()))
}

/// Memory on a device, with an element type, a shape and strides. `asarray` and `zeros` make one.
///
/// It holds data for kernels, and has no arithmetic of its own: `from_dlpack` of NumPy, PyTorch, CuPy or JAX gives
/// their view of the same memory. Indexing with integers and slices gives a view, and `a[...] = x` writes to
/// one, as in NumPy.
#[pyclass(frozen, module = "kernsmith")]
pub struct Array {
    /// Set once the CUDA array interface is read. It comes first, to be dropped before the memory is.
    unseen_work: OnceLock<UnseenWork>,
    pub array: DynArray,
    /// Whether it is on its way to a library that keeps memory until its own work on it is done.
    pub consumer_waits: bool,
    /// For memory of another library, the stream that it had then. Work on the array goes there by default.
    pub lender_stream: Option<kernsmith::Stream>,
}

/// That interface does not tell us its consumer's stream, so letting go of the memory waits for all of them.
struct UnseenWork(kernsmith::Device);

impl Drop for UnseenWork {
    fn drop(&mut self) {
        // An error means that the context has faulted, and then no work is running.
        drop(self.0.synchronize());
    }
}

impl From<DynArray> for Array {
    fn from(array: DynArray) -> Self {
        Self { array, consumer_waits: false, lender_stream: None, unseen_work: OnceLock::new() }
    }
}

impl Array {
    /// For a library that keeps memory until its own work on it is done.
    pub fn for_waiting_consumer(array: DynArray) -> Self {
        Self { consumer_waits: true, ..array.into() }
    }

    fn view(&self, array: DynArray) -> Self {
        Self { lender_stream: self.lender_stream.clone(), ..array.into() }
    }

    /// Runs `work` on the elements without the GIL, and on the right stream.
    fn read<T: Send>(this: &Bound<'_, Self>, work: impl FnOnce(DynArray) -> Result<T> + Send) -> Result<T> {
        let imported = exchange::import(this)?;
        let stream = exchange::stream_for(imported.array.device(), [&imported]);
        exchange::run(this.py(), &stream, || work(imported.array))
    }
}

fn download(array: DynArray) -> Result<DynArray> {
    let (dtype, cpu) = (array.dtype(), device::open(DeviceId::Cpu)?);
    let packed = if array.layout().is_contiguous() { array } else { array.copy_to(array.device())? };
    let mut host = DynArray::zeros(&cpu, dtype, packed.shape())?.into_buffer();
    packed.buffer().read(packed.layout().offset() * dtype.size(), host.as_host_mut()?)?;
    Ok(DynArray::from_buffer(host, dtype, Layout::row_major(packed.shape())?)?)
}

#[pymethods]
impl Array {
    /// The extent along each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.shape())
    }

    /// The step between neighbours along each axis, in bytes.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let size = self.array.dtype().size() as isize;
        PyTuple::new(py, self.array.layout().strides().iter().map(|stride| stride * size))
    }

    /// The element type, as NumPy's. For bfloat16 that needs the package `ml_dtypes`.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        dtype::to_numpy(py, self.array.dtype())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.array.shape().len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.array.len()
    }

    /// The device that holds the elements.
    #[getter]
    fn device(&self) -> device::Device {
        device::Device(self.array.device().clone())
    }

    /// The address of the first element on its device.
    #[getter]
    fn address(&self) -> u64 {
        self.array.address()
    }

    /// A view with the axes reversed.
    #[getter(T)]
    fn transpose(&self) -> Self {
        self.view(alias(&self.array).transpose())
    }

    /// A view of a contiguous array with another shape of the same size. One length may be -1.
    #[pyo3(signature = (*shape))]
    fn reshape(&self, shape: &Bound<'_, PyTuple>) -> Result<Self> {
        let shape = libraries(shape.py())?.call_method1("reshaped", (self.size(), shape))?;
        Ok(self.view(alias(&self.array).reshape(shape_of(&shape)?)?))
    }

    /// A contiguous, writable copy on the same device.
    fn copy(this: &Bound<'_, Self>) -> Result<Self> {
        Self::read(this, |array| Ok(array.copy_to(array.device())?.into()))
    }

    /// The elements as a NumPy array: the same memory on the CPU, and a download from a GPU.
    fn numpy<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        let (py, array) = (this.py(), &this.get().array);
        let host = if array.device().is_gpu() { Self::read(this, download)? } else { alias(array) };
        let arguments = (interface::of(py, &host)?, host.dtype().numpy_name(), Self::from(host));
        Ok(libraries(py)?.call_method1("numpy_view", arguments)?)
    }

    /// The only element, as a Python number.
    fn item<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        match this.get().size() {
            1 => Ok(Self::numpy(this)?.call_method0("item")?),
            size => Err(Failure::argument(format_args!("an array of {size} elements is not one number"))),
        }
    }

    fn __float__(this: &Bound<'_, Self>) -> Result<f64> {
        Ok(Self::item(this)?.extract()?)
    }

    fn __int__<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        Ok(this.py().get_type::<PyInt>().call1((Self::item(this)?,))?)
    }

    fn __complex__<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        Ok(this.py().get_type::<PyComplex>().call1((Self::item(this)?,))?)
    }

    fn __copy__(this: &Bound<'_, Self>) -> Result<Self> {
        Self::copy(this)
    }

    fn __bool__(this: &Bound<'_, Self>) -> Result<bool> {
        Ok(Self::item(this)?.is_truthy()?)
    }

    fn __len__(&self) -> PyResult<usize> {
        self.array.shape().first().copied().ok_or_else(|| PyTypeError::new_err("the array has no axes"))
    }

    fn __getitem__(&self, key: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(self.view(relaid(&self.array, index::select(self.array.layout(), key)?)?))
    }

    fn __setitem__(&self, key: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> Result<()> {
        index::assign(&Bound::new(key.py(), self.__getitem__(key)?)?, value)
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> Result<Bound<'py, PyAny>> {
        if this.get().array.device().is_gpu() {
            return Err(Failure::argument("the array is on a GPU\n  = help: download it with `.numpy()`"));
        }
        Ok(libraries(this.py())?.call_method1("converted", (Self::numpy(this)?, dtype, copy))?)
    }

    #[getter]
    fn __cuda_array_interface__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyDict>> {
        if !self.array.device().is_gpu() {
            return Err(PyAttributeError::new_err("an array on the CPU has no CUDA array interface").into());
        }
        self.unseen_work.get_or_init(|| UnseenWork(self.array.device().clone()));
        interface::of(py, &self.array)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> Result<Bound<'py, PyCapsule>> {
        dlpack::capsule(py, self, dlpack::Request { stream, max_version, device: dl_device, copy })
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::device_numbers(self.array.device().id())
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<Bound<'py, PyTuple>> {
        let (py, arguments) = (this.py(), (Self::numpy(this)?, this.get().array.device().id().to_string()));
        Ok((libraries(py)?.getattr("unpickle")?, arguments).into_pyobject(py)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (dtype, device) = (self.array.dtype().numpy_name(), self.array.device().id());
        Ok(format!("<kernsmith.Array of {dtype}, shape {}, on {device}>", self.shape(py)?))
    }
}
