//! Arrays of other libraries, in and out, without a copy.
//!
//! Every array comes in as a [`DynArray`] over borrowed memory that knows its lender's stream, so the runtime orders
//! our work after the lender's, and the lender's later work after ours.

mod contiguous;
mod cupy;
pub mod dlpack;
pub mod dtype;
mod input;
pub mod interface;
mod library;
mod loan;
pub mod torch;

pub use contiguous::Contiguous;
pub use input::Input;
use kernsmith::{DType, Device, DynArray, Lender, Stream};
pub use library::{Library, libraries};
use pyo3::intern;
use pyo3::prelude::*;

use crate::array::{Array, alias};
use crate::error::{Failure, Result};
use crate::long_call::detached;
use crate::stream;

/// An array that a caller passed.
pub struct Imported {
    /// The caller's memory, with its strides. It keeps the caller's object alive.
    pub array: DynArray,
    /// Whose array it was, and so what a result should be.
    pub library: Library,
    /// The current stream of that library, if it has such a thing.
    pub stream: Option<Stream>,
}

impl Imported {
    /// Whether this is an empty array of a kind that may not say which GPU it is on.
    #[inline]
    fn suits_any_gpu(&self) -> bool {
        matches!(self.library, Library::CudaInterface | Library::CuPy) && self.array.is_empty()
    }

    /// Puts an empty array of no known GPU on `device`, the one of the work.
    #[inline]
    pub fn place_if_empty(&mut self, device: &Device) -> Result<()> {
        if self.suits_any_gpu() && device.is_gpu() && device.id() != self.array.device().id() {
            self.array = DynArray::zeros(device, self.array.dtype(), self.array.shape())?;
            self.stream = None;
        }
        Ok(())
    }
}

/// Borrows an array that may be written to. Whatever would need a copy, such as a list, is an error.
pub fn borrow(object: &Bound<'_, PyAny>) -> Result<Imported> {
    let imported = view(object)?;
    note_write(object, &imported).map(|()| imported)
}

/// Tells the library that `object` changes, as its own operations in place do.
#[inline]
pub fn note_write(object: &Bound<'_, PyAny>, imported: &Imported) -> Result<()> {
    if imported.library == Library::Torch {
        torch::note_writes(object.py(), &[object.as_borrowed()])
    } else {
        Ok(())
    }
}

fn view(object: &Bound<'_, PyAny>) -> Result<Imported> {
    try_borrow(object)?.ok_or_else(|| {
        Failure::argument(format_args!(
            "expected an array, found {}\n  = help: pass an array of kernsmith, NumPy, PyTorch, CuPy or JAX",
            describe(object)
        ))
    })
}

/// Borrows an array that will only be read. Lists, numbers and NumPy arrays that kernels cannot address are copied.
pub fn import(object: &Bound<'_, PyAny>) -> Result<Imported> {
    match Library::of(object)? {
        None | Some(Library::NumPy) => import_through_numpy(object, None),
        Some(_) => view(object),
    }
}

/// As [`import`], for what is on the host, and as `dtype` if one is given. A graph refuses what needs a copy.
pub fn import_through_numpy(object: &Bound<'_, PyAny>, dtype: Option<DType>) -> Result<Imported> {
    let arguments = (object, dtype.map(DType::numpy_name), stream::is_recording());
    view(&libraries(object.py())?.call_method1(intern!(object.py(), "readable"), arguments)?)
}

/// `None` for what is no array.
#[inline]
pub fn try_borrow(object: &Bound<'_, PyAny>) -> Result<Option<Imported>> {
    let Some(library) = Library::of(object)? else { return Ok(None) };
    let (array, stream) = match library {
        Library::Kernsmith => match object.cast::<Array>()?.get() {
            Array { array, lender_stream: None, .. } => (alias(array), None),
            Array { array, lender_stream: Some(stream), .. } => {
                (lend_again(array, stream)?, Some(stream.clone()))
            }
        },
        Library::NumPy => (interface::borrow_host(object)?, None),
        Library::Torch => torch::borrow(object)?,
        Library::CuPy => cupy::borrow(object)?,
        // Its arrays are immutable, but its capsules do not say so.
        Library::Jax => (dlpack::borrow(object, true).map_err(|cause| jax_refusal(object, cause))?, None),
        Library::Dlpack => (dlpack::borrow(object, false)?, None),
        Library::CudaInterface => interface::borrow_device(object)?,
    };
    Ok(Some(Imported { array, library, stream }))
}

#[cold]
fn jax_refusal(object: &Bound<'_, PyAny>, cause: Failure) -> Failure {
    Failure::argument(format_args!(
        "cannot use the JAX array: {}\n  = help: call kernsmith outside `jit`, `grad` and `vmap`, on an array that \
         is on one device and has not been donated or deleted",
        PyErr::from(cause).value(object.py())
    ))
}

/// A loan of `array` for one call, before and after which it is ordered with `stream`.
pub fn lend_again(array: &DynArray, stream: &Stream) -> Result<DynArray> {
    // A graph that is being recorded orders its arrays when it is launched.
    if !stream::is_recording() {
        array.buffer().lend_to(stream)?;
    }
    let (shape, strides) = (array.shape().into(), Some(array.layout().strides().into()));
    let loan = loan::Loan { address: array.address(), dtype: array.dtype(), shape, strides };
    let lender = Lender::new().owner(alias(array)).stream(stream).read_only(array.buffer().is_read_only());
    // SAFETY: these are the elements of the owner.
    unsafe { loan.take(array.device(), lender) }
}

/// The array that decides the device and the kind of a result: the first on a GPU, or else not of NumPy, or else any.
#[inline]
pub fn leader<'a>(arrays: impl IntoIterator<Item = &'a Imported>) -> Option<&'a Imported> {
    arrays
        .into_iter()
        .min_by_key(|it| (!it.array.device().is_gpu(), it.suits_any_gpu(), it.library == Library::NumPy))
}

/// The stream for work on `arrays`: that of a `with` block, or the current one of their library, or the default.
pub fn stream_for<'a>(device: &Device, arrays: impl IntoIterator<Item = &'a Imported>) -> Stream {
    stream::choose(device, arrays.into_iter().filter_map(|it| it.stream.as_ref()))
}

/// Runs `work` without the GIL and on `stream`, which [`stream_for`] gives.
pub fn run<T: Send>(py: Python<'_>, stream: &Stream, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    detached(py, || stream.scope(work))
}

/// Hands `array` to `library`, ordered with its current stream. NumPy gets a scalar for an array of no axes, and a
/// download for one on a GPU.
pub fn export<'py>(py: Python<'py>, array: DynArray, library: Library) -> Result<Bound<'py, PyAny>> {
    if stream::is_recording() && library != Library::Kernsmith {
        return Err(Failure::input(
            "a graph that is being recorded has no results yet\n  = help: pass `out`",
        ));
    }
    stream::expect_recordable(array.device().id())?;
    let consumer = match library {
        Library::Dlpack if !array.device().is_gpu() => "to_numpy",
        Library::Kernsmith | Library::Dlpack | Library::CudaInterface => {
            return Ok(Bound::new(py, Array::from(array))?.into_any());
        }
        Library::NumPy => "to_numpy",
        Library::Torch => "to_torch",
        Library::CuPy => "to_cupy",
        Library::Jax => "to_jax",
    };
    let array = if library == Library::Jax { Array::for_waiting_consumer(array) } else { array.into() };
    Ok(libraries(py)?.call_method1(consumer, (array,))?)
}

/// Such as "a `list`".
pub fn describe(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map_or("an object".into(), |name| format!("a `{name}`"))
}
