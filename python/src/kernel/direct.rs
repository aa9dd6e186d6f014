//! The short path of the usual launch on PyTorch's or CuPy's arrays.
//!
//! When the arrays are contiguous, and of one library and device, the kernel goes on that library's current stream.
//! Nothing then has to be ordered with another stream or kept after the call, so no array is wrapped in a buffer.
//! Every other launch takes the general path, which also explains any argument that does not fit.

use kernsmith::{Arg, DType, DeviceId, Grid, Param, internal};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use super::argument::{Argument, Value};
use crate::error::Result;
use crate::exchange::{Contiguous, Library};
use crate::long_call::detached;

enum DirectArgument {
    Array(Contiguous),
    Value(Value),
}

/// The arguments of such a launch. Their tuple keeps the arrays alive.
pub struct DirectLaunch<'a, 'py> {
    objects: &'a Bound<'py, PyTuple>,
    library: Library,
    pub device: DeviceId,
    arguments: SmallVec<[DirectArgument; 8]>,
}

impl<'a, 'py> DirectLaunch<'a, 'py> {
    /// `None` if the launch must take the general path.
    #[inline]
    pub fn read(objects: &'a Bound<'py, PyTuple>, params: &[Param]) -> Option<Self> {
        let pairs = || objects.iter_borrowed().zip(params);
        let library =
            pairs().find_map(|(object, param)| param.is_pointer().then(|| Library::seen(&object))?);
        let library = library.filter(|it| matches!(it, Library::Torch | Library::CuPy))?;
        let (mut arguments, mut device) = (SmallVec::new(), None);
        for (object, param) in pairs() {
            if !param.is_pointer() || object.is_none() {
                let Ok(Argument::Value(value)) = Argument::read(&object, param) else { return None };
                arguments.push(DirectArgument::Value(value));
                continue;
            }
            let array = Contiguous::read(&object, library)?;
            let holds_structs = array.dtype == DType::U8 && internal::python::struct_size(param).is_some();
            if *device.get_or_insert(array.device) != array.device || holds_structs {
                return None;
            }
            arguments.push(DirectArgument::Array(array));
        }
        (objects.len() == params.len()).then_some(Self { objects, library, device: device?, arguments })
    }

    /// Queues `kernel` with every check of a launch, or gives `false` if the arguments do not fit it.
    ///
    /// # Safety
    /// The kernel must be safe to run on these arguments.
    #[inline]
    pub unsafe fn run(&self, kernel: &kernsmith::Kernel, grid: Grid) -> Result<bool> {
        if kernel.device().id() != self.device {
            return Ok(false);
        }
        let (py, arguments) = (self.objects.py(), &self.arguments);
        if self.library == Library::Torch {
            let pairs = self.objects.iter_borrowed().zip(kernel.signature().params());
            let written = pairs.filter(|(object, param)| param.is_output() && !object.is_none());
            crate::exchange::torch::note_writes(py, &written.map(|it| it.0).collect::<SmallVec<[_; 8]>>())?;
        }
        let stream = self.library.current_stream(py, kernel.device())?;
        detached(py, || {
            let args: SmallVec<[_; 8]> = arguments.iter().map(DirectArgument::arg).collect();
            // SAFETY: the caller vouches for the kernel, and the library uses and frees the arrays on this stream.
            match unsafe { kernel.launch_on(&stream, grid, &args[..]) } {
                Err(kernsmith::Error::Argument(_)) => Ok(false),
                outcome => Ok(outcome.map(|()| true)?),
            }
        })
    }
}

impl DirectArgument {
    #[inline]
    fn arg(&self) -> Arg<'_> {
        match self {
            Self::Array(it) => internal::python::ordered_array(it.device, it.address, it.dtype, it.len),
            Self::Value(value) => value.arg(),
        }
    }
}
