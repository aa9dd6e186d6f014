//! `Kernel` and its checked launch.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use kernsmith::{Arg, Dim3, Grid, Stream};
use kernsmith_support::draft::Draft;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyList, PyTuple};
use smallvec::SmallVec;

use super::argument::{Argument, advise};
use super::direct::DirectLaunch;
use super::module::Builds;
use crate::error::{Failure, Result};
use crate::long_call::detached;
use crate::number::in_range;
use crate::{device, exchange, stream};

/// Gets the kernel from the module of any device.
type Find = Arc<dyn Fn(&kernsmith::Module) -> Result<kernsmith::Kernel> + Send + Sync>;

/// A `__global__` function, from `Module.kernel`.
#[pyclass(frozen, module = "kernsmith")]
pub struct Kernel {
    builds: Arc<Builds>,
    find: Find,
    /// Whether it has modules of its own.
    is_specialized: bool,
    /// A method and the arguments with which it makes this kernel.
    recipe: Py<PyTuple>,
    first: kernsmith::Kernel,
    number_of_first: usize,
    /// On other devices, each with the number of its module.
    others: Mutex<Vec<(usize, kernsmith::Kernel)>>,
}

/// The arguments of a launch, read from Python.
struct Launch {
    kernel: kernsmith::Kernel,
    stream: Stream,
    grid: Grid,
    arguments: Vec<Argument>,
}

impl Launch {
    /// Runs `work` without the GIL and on the launch's stream, then lets go of the arrays.
    #[inline]
    fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&kernsmith::Kernel, Grid, &[Arg]) -> kernsmith::Result<T> + Send,
    ) -> Result<T> {
        let Self { kernel, stream, grid, mut arguments } = self;
        detached(py, move || {
            let args: SmallVec<[_; 8]> = arguments.iter_mut().map(Argument::arg).collect();
            let outcome = stream.scope(|| work(&kernel, grid, &args));
            drop(args);
            outcome.map_err(|mut error| {
                if let kernsmith::Error::Argument(misfit) = &mut error {
                    advise(misfit, arguments[misfit.index].array(), &kernel);
                }
                error.into()
            })
        })
    }
}

impl Kernel {
    pub(super) fn new(
        builds: Arc<Builds>,
        find: Find,
        is_specialized: bool,
        recipe: Py<PyTuple>,
    ) -> Result<Self> {
        let first = find(&builds.first)?;
        let number_of_first = if is_specialized { builds.adopt(first.module()) } else { 0 };
        Ok(Self { builds, find, is_specialized, recipe, first, number_of_first, others: Mutex::default() })
    }

    /// Reads the arguments of `launch`, and chooses the device and the stream.
    #[inline]
    fn prepare(
        &self,
        args: &Bound<'_, PyTuple>,
        grid: Grid,
        stream: Option<&Bound<'_, PyAny>>,
    ) -> Result<Launch> {
        let mut arguments = self.read(args)?;
        let leader = exchange::leader(arguments.iter().filter_map(Argument::array));
        let kernel = self.following(args.py(), leader.map(|it| it.array.device()))?;
        for argument in &mut arguments {
            if let Argument::Array(array) = argument {
                array.place_if_empty(kernel.device())?;
            }
        }
        let arrays = || arguments.iter().filter_map(Argument::array);
        stream::expect_recordable(kernel.device().id())?;
        let stream = match stream {
            Some(stream) => stream::named(stream, kernel.device())?,
            None => exchange::stream_for(kernel.device(), arrays()),
        };
        Ok(Launch { kernel, stream, grid, arguments })
    }

    #[inline]
    fn read(&self, args: &Bound<'_, PyTuple>) -> Result<Vec<Argument>> {
        let signature = self.first.signature();
        let (expected, given) = (signature.params().len(), args.len());
        if given != expected {
            let (kernel, signature) = (signature.name().to_owned(), signature.to_string());
            return Err(kernsmith::Error::ArgumentCount { kernel, signature, expected, given }.into());
        }
        let mut arguments = Vec::with_capacity(given);
        for (object, param) in args.iter_borrowed().zip(signature.params()) {
            let place = || format!("argument {} of `{}`", arguments.len() + 1, signature.name());
            arguments.push(Argument::read(&object, param).map_err(|cause| cause.about(args.py(), place()))?);
        }
        Ok(arguments)
    }

    /// The kernel for arrays on `device`. The launch refuses any that are elsewhere.
    #[inline]
    fn following(&self, py: Python<'_>, device: Option<&kernsmith::Device>) -> Result<kernsmith::Kernel> {
        let device = device.filter(|_| self.builds.follows_arrays);
        let (number, kernel) = match device.filter(|device| device.id() != self.first.device().id()) {
            None => (self.number_of_first, self.first.clone()),
            Some(device) => detached(py, || {
                let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
                if let Some(found) = others.iter().find(|(_, kernel)| kernel.device().id() == device.id()) {
                    return Ok(found.clone());
                }
                let (number, module) = self.builds.on(device)?;
                let kernel = (self.find)(&module)?;
                let number = if self.is_specialized { self.builds.adopt(kernel.module()) } else { number };
                others.push((number, kernel.clone()));
                Ok((number, kernel))
            })?,
        };
        self.builds.note_launch(number);
        Ok(kernel)
    }
}

#[inline]
fn tuple_of<'py>(args: &Bound<'py, PyAny>) -> Result<Bound<'py, PyTuple>> {
    args.cast::<PyTuple>().cloned().or_else(|_| args.cast::<PyList>().map(|it| it.to_tuple())).map_err(|_| {
        Failure::argument(format_args!("the arguments go in a tuple, not {}", exchange::describe(args)))
    })
}

#[inline]
fn grid_of(grid: &Bound<'_, PyAny>, block: &Bound<'_, PyAny>, shared: i64) -> Result<Grid> {
    let shared = usize::try_from(shared).map_err(|_| Failure::input("`shared` must not be negative"))?;
    Ok(Grid::new(extents("grid", grid)?, extents("block", block)?).shared(shared))
}

#[inline]
fn extents(name: &str, object: &Bound<'_, PyAny>) -> Result<Dim3> {
    let mut extents = [1; 3];
    let mut fill = |tuple: &Bound<'_, PyTuple>| {
        let given = extents.get_mut(..tuple.len()).filter(|given| !given.is_empty())?;
        given
            .iter_mut()
            .zip(tuple.iter_borrowed())
            .try_for_each(|(to, it)| it.extract().ok().map(|it| *to = it))
    };
    let read = match (object.cast::<PyTuple>(), object.cast::<PyList>()) {
        (Ok(tuple), _) => fill(tuple),
        (_, Ok(list)) => fill(&list.to_tuple()),
        _ => object.extract().ok().map(|x| extents[0] = x),
    };
    read.map(|()| extents.into()).ok_or_else(|| {
        Failure::argument(format_args!(
            "`{name}` must be one to three integers from 0 to 2**32 - 1, not {object:?}"
        ))
    })
}

#[pymethods]
impl Kernel {
    /// Check `args` against the kernel's signature, and queue it, like `<<<grid, block, shared, stream>>>`.
    ///
    /// A pointer takes a contiguous array of kernsmith, NumPy, PyTorch, CuPy or JAX, which is not copied, or None.
    /// A number converts to its parameter's type if it fits. `grid` and `block` are one to three integers.
    ///
    /// Without `stream`, it runs on that of a `with` block, or else on the current stream of the arrays' library.
    /// On a GPU it returns before the kernel has run. Only `check` can tell if its own indexing is right.
    ///
    /// With `cooperative`, all blocks run at once, so that they may wait for each other, as in `this_grid().sync()`.
    #[pyo3(signature = (args, grid, block, *, shared = 0, stream = None, cooperative = false))]
    fn launch(
        &self,
        args: &Bound<'_, PyAny>,
        grid: &Bound<'_, PyAny>,
        block: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = in_range)] shared: i64,
        stream: Option<&Bound<'_, PyAny>>,
        cooperative: bool,
    ) -> Result<()> {
        let (py, grid) = (args.py(), grid_of(grid, block, shared)?.cooperative(cooperative));
        let args = tuple_of(args)?;
        if stream.is_none()
            && !stream::is_any_entered()
            && let Some(direct) = DirectLaunch::read(&args, self.first.signature().params())
        {
            let kernel = self.following(py, Some(&device::open(direct.device)?))?;
            // SAFETY: Python has no `unsafe`, so its user must keep the kernel's indexing in bounds, as the docs say.
            if unsafe { direct.run(&kernel, grid) }? {
                return Ok(());
            }
        }
        // SAFETY: here too, the user must keep the kernel's indexing in bounds.
        self.prepare(&args, grid, stream)?.run(py, |kernel, grid, args| unsafe { kernel.launch(grid, args) })
    }

    /// Look for races, bad accesses and other faults in a launch, in place of making it. Gives a list of findings.
    ///
    /// The kernel runs only in a child process, on the CPU and on copies, so the arrays stay as they are, and a wild
    /// write or an endless loop is a finding. `blocks` names the only ones to run, and `timeout` is in seconds.
    #[pyo3(signature = (
        args, grid, block, *, shared = 0, stream = None, cooperative = false, blocks = None, timeout = None, progress = None
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn check<'py>(
        &self,
        args: &Bound<'py, PyAny>,
        grid: &Bound<'py, PyAny>,
        block: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = in_range)] shared: i64,
        stream: Option<&Bound<'py, PyAny>>,
        cooperative: bool,
        blocks: Option<&Bound<'py, PyAny>>,
        timeout: Option<&Bound<'py, PyAny>>,
        progress: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let (py, parent) = (args.py(), std::env::temp_dir());
        let refuse = |cause| {
            Failure::file(&cause, format_args!("cannot make a folder in {}: {cause}", parent.display()))
        };
        let folder = Draft::new_in(&parent).map_err(refuse)?;
        let (path, grid) = (folder.path(), grid_of(grid, block, shared)?.cooperative(cooperative));
        // SAFETY: Python has no `unsafe`, so its user must keep the memory behind bare addresses valid.
        let saved = self
            .prepare(&tuple_of(args)?, grid, stream)?
            .run(py, |kernel, grid, args| unsafe { kernel.save_launch(path, grid, args) })?;
        let keywords = [("blocks", blocks), ("timeout", timeout), ("progress", progress)].into_py_dict(py)?;
        let capture = py.import("kernsmith.replay")?.call_method1("Capture", (saved,))?;
        Ok(capture.call_method("check", (), Some(&keywords))?)
    }

    /// A copy in which some numbers or structs are compile-time constants, and which takes the other arguments.
    ///
    /// `fixed` maps positions, counted from 0, to values. The copy has its own globals, which start from the
    /// module's and which `write_global` also sets.
    fn specialize(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = in_range)] fixed: BTreeMap<i64, Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let (py, Self { first, find, builds, .. }) = (this.py(), this.get());
        let recipe = (this.getattr("specialize")?, (&fixed,)).into_pyobject(py)?.unbind();
        let (signature, mut values) = (first.signature(), Vec::new());
        for (position, object) in fixed {
            let index = usize::try_from(position).ok().filter(|&index| index < signature.params().len());
            let refusal = |why| Failure::argument(format_args!("position {position} of `{signature}` {why}"));
            let index = index.ok_or_else(|| refusal("does not exist"))?;
            match Argument::read(&object, &signature.params()[index])? {
                Argument::Value(value) => values.push((index, value)),
                _ => return Err(refusal("cannot be fixed to an array")),
            }
        }
        let general = find.clone();
        let find = move |module: &kernsmith::Module| {
            Ok(general(module)?.specialize(values.iter().map(|(index, value)| (*index, value.arg())))?)
        };
        detached(py, || Self::new(builds.clone(), Arc::new(find), true, recipe))
    }

    fn __reduce__(&self) -> &Py<PyTuple> {
        &self.recipe
    }

    /// How many blocks of `threads` threads and `shared` bytes one multiprocessor runs at once.
    #[pyo3(signature = (threads, *, shared = 0))]
    fn occupancy(
        &self,
        #[pyo3(from_py_with = in_range)] threads: i64,
        #[pyo3(from_py_with = in_range)] shared: i64,
    ) -> Result<u32> {
        match (threads.try_into(), shared.try_into()) {
            (Ok(threads), Ok(shared)) => Ok(self.first.occupancy(threads, shared)?),
            _ => {
                Err(Failure::input(format_args!("no block has {threads} threads and {shared} shared bytes")))
            }
        }
    }

    /// Its name.
    #[getter]
    fn name(&self) -> &str {
        self.first.signature().name()
    }

    /// Its name and parameter types, as the compiler reported them: "axpy(const float*, float*, float, int)".
    #[getter]
    fn signature(&self) -> String {
        self.first.signature().to_string()
    }

    /// The device that its module was first compiled for.
    #[getter]
    fn device(&self) -> device::Device {
        device::Device(self.first.device().clone())
    }

    /// Its "registers", "static_shared_bytes", "local_bytes" and "max_threads" on a GPU, or None on the CPU.
    #[getter]
    fn resources(&self) -> Option<BTreeMap<&str, usize>> {
        self.first.resources().map(|it| {
            BTreeMap::from([
                ("registers", it.registers as usize),
                ("static_shared_bytes", it.static_shared_bytes),
                ("local_bytes", it.local_bytes),
                ("max_threads", it.max_threads as usize),
            ])
        })
    }

    fn __repr__(&self) -> String {
        format!("<kernsmith.Kernel {} on {}>", self.first.signature(), self.first.device().id())
    }
}
