//! Products through the CUDA kernels: a matrix in its layout on the device, as a list of launches.

mod cluster;
mod dense;
mod diagonal;
mod general;
mod planner;
mod rest;
mod rows;
mod schedule;
mod sliced;
mod source;
mod survey;
mod tiled;
mod transpose;
mod upload;

use std::sync::{Mutex, OnceLock, PoisonError};

use kernsmith_array::{DynArray, DynView, DynViewMut};
use kernsmith_runtime::{Arg, Buffer, Complex, DType, Elements, Grid, Kernel, Module};

pub(crate) use self::dense::Dense;
pub(crate) use self::planner::{Misfit, encode, plan};
pub(crate) use self::rows::{Pattern, Rows};
pub(crate) use self::schedule::Schedules;
pub(crate) use self::source::{Kernels, render};
use crate::Result;
use crate::layout::Sources;
use crate::matrix::scalar::{Number, with_scalar};

/// An argument that comes before a kernel's operands.
enum Parameter {
    Numbers(DynArray),
    Structs(Buffer),
    Null,
    Count(usize),
    ByValue(Vec<u8>),
    /// The values of the launch's part.
    Values,
}

struct Launch {
    kernel: Kernel,
    grid: Grid,
    parameters: Vec<Parameter>,
}

/// The entries in one layout. The first launch stores their product, and any other adds to it.
struct Part {
    module: Module,
    launches: Vec<Launch>,
    values: DynArray,
    /// The entry of the matrix that each value comes from, counting from 1. Without it, they come in order.
    sources: Option<DynArray>,
    /// The tiles of the general layout, whose kernels take the buffer of carries, and arrange the values further.
    tiles: Option<usize>,
    /// The bytes that a product reads.
    bytes: usize,
    /// The kernels that place new values. Finding one takes longer than running it on a small matrix.
    gather: OnceLock<Kernel>,
    arrange: OnceLock<Kernel>,
}

pub(crate) struct Product {
    /// The main part, and then the entries that were split off, if there are any.
    parts: Vec<Part>,
    dictionary: Parameter,
    /// Locked while a product is queued, so that those on other streams or threads take turns.
    carries: Mutex<Buffer>,
}

impl Product {
    fn new(kernels: &Kernels, parts: Vec<Part>, dictionary: Option<DynArray>) -> Result<Self> {
        let tiles = parts.iter().filter_map(|part| part.tiles).max().unwrap_or(0);
        let carries = Mutex::new(Buffer::zeros(&kernels.device, tiles * kernels.dtype.size())?);
        Ok(Self { parts, dictionary: dictionary.map_or(Parameter::Null, Parameter::Numbers), carries })
    }

    /// The bytes of the matrix that a product reads.
    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.bytes).sum()
    }

    /// The number of tiles, if the layout is the general one.
    pub fn tiles(&self) -> Option<usize> {
        self.parts[0].tiles
    }

    /// How many partial sums of `x* A x` a product writes.
    pub fn dots(&self) -> usize {
        self.parts.iter().flat_map(|part| &part.launches).map(|launch| launch.grid.blocks.x as usize).sum()
    }

    /// Whether each part knows the entries that its values come from.
    pub fn knows_sources(&self) -> bool {
        self.parts[0].tiles.is_some() || self.parts[0].sources.is_some()
    }

    pub fn learn_sources(&mut self, kernels: &Kernels, sources: &Sources) -> Result<()> {
        for (part, sources) in self.parts.iter_mut().zip([&sources.main, &sources.rest]).rev() {
            part.sources =
                sources.as_ref().map(|it| kernels.upload::<u32>(DType::U32, it.cast())).transpose()?;
        }
        Ok(())
    }

    /// Gives the entries new values. They go to new memory, so that a graph keeps the old.
    ///
    /// # Safety
    /// The product must know its sources, and `given` must have a value for each entry.
    pub unsafe fn scatter(&mut self, given: &DynArray) -> Result<()> {
        // SAFETY: the caller gives a value for each entry.
        let placed = self.parts.iter().map(|part| unsafe { part.placed(given) });
        for (values, part) in placed.collect::<Result<Vec<_>>>()?.into_iter().zip(&mut self.parts) {
            part.values = values;
        }
        Ok(())
    }

    /// Queues `y = alpha A x + beta y`.
    ///
    /// # Safety
    /// `x` and `y` must be separate, and as long as the matrix has columns and rows. With `dots`, the matrix must be
    /// square, and the buffer must hold [`dots`](Self::dots) doubles.
    pub unsafe fn launch(
        &self,
        alpha: Complex<f64>,
        x: &DynView,
        mut beta: Complex<f64>,
        y: &mut DynViewMut,
        mut dots: Option<&mut Buffer>,
    ) -> Result<()> {
        let (dtype, mut dots_written) = (x.dtype(), 0);
        let mut carries = self.carries.lock().unwrap_or_else(PoisonError::into_inner);
        for (part, launch) in
            self.parts.iter().flat_map(|part| part.launches.iter().map(move |it| (part, it)))
        {
            let mut args = Vec::with_capacity(launch.parameters.len() + 7);
            args.extend(launch.parameters.iter().map(|parameter| parameter.arg(&part.values)));
            if part.tiles.is_some() {
                args.push(Arg::elements_mut(&mut carries, Elements::new(dtype, 0)));
            }
            args.extend([self.dictionary.arg(&part.values), x.into(), (&mut *y).into()]);
            args.extend([scalar(dtype, alpha), scalar(dtype, beta)]);
            let share = Elements::new(DType::F64, dots_written * size_of::<f64>());
            args.push(dots.as_deref_mut().map_or(Arg::null(), |dots| Arg::elements_mut(dots, share)));
            // SAFETY: the encoding keeps the kernel inside its own arrays, and inside vectors of these lengths.
            unsafe { launch.kernel.launch(launch.grid, args) }?;
            dots_written += launch.grid.blocks.x as usize;
            beta = Complex::ONE;
        }
        Ok(())
    }
}

impl Part {
    /// A part of one launch, which reads all of its arrays.
    fn new(
        module: Module,
        kernel: &str,
        grid: Grid,
        parameters: Vec<Parameter>,
        values: DynArray,
    ) -> Result<Self> {
        let bytes = parameters.iter().map(Parameter::bytes).sum::<usize>() + values.buffer().len();
        let launches = vec![Launch { kernel: module.kernel(kernel)?, grid, parameters }];
        let (gather, arrange) = Default::default();
        Ok(Self { module, launches, values, sources: None, tiles: None, bytes, gather, arrange })
    }

    /// The module's kernel `name`, which `kept` holds from its first use on.
    fn kernel<'a>(&self, kept: &'a OnceLock<Kernel>, name: &str) -> Result<&'a Kernel> {
        if let Some(kernel) = kept.get() {
            return Ok(kernel);
        }
        let kernel = self.module.kernel(name)?;
        Ok(kept.get_or_init(|| kernel))
    }

    /// The part with the `items` that `sources` names. Only the general layout can do without.
    ///
    /// # Safety
    /// There must be an item for each entry of the matrix, and a source for each slot of the part.
    unsafe fn filled(self, sources: Option<DynArray>, items: &DynArray) -> Result<Self> {
        let part = Self { sources, ..self };
        // SAFETY: the caller gives the items and the sources.
        Ok(Self { values: unsafe { part.placed(items) }?, ..part })
    }

    /// `given` in the order of this part's values.
    ///
    /// # Safety
    /// `given` must have a value for each entry of the matrix, and the part must have sources or tiles.
    unsafe fn placed(&self, given: &DynArray) -> Result<DynArray> {
        // SAFETY: each kernel writes the whole of its array, and reads only values of entries.
        unsafe {
            let gather = |sources: &DynArray| -> Result<_> {
                let mut values = DynArray::uninitialized(given.device(), given.dtype(), sources.len())?;
                let args = (sources, sources.len(), given, &mut values);
                self.kernel(&self.gather, "gather_values")?.launch(Grid::covering(sources.len()), args)?;
                Ok(values)
            };
            match (self.sources.as_ref().map(gather).transpose()?, self.tiles) {
                (Some(gathered), None) => Ok(gathered),
                (gathered, _) => general::arranged(self, gathered.as_ref().unwrap_or(given)),
            }
        }
    }
}

impl Parameter {
    fn arg<'a>(&'a self, values: &'a DynArray) -> Arg<'a> {
        match self {
            Self::Numbers(numbers) => numbers.into(),
            Self::Structs(buffer) => buffer.into(),
            Self::Null => Arg::null(),
            Self::Count(number) => count(*number),
            Self::ByValue(bytes) => Arg::bytes(bytes),
            Self::Values => values.into(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.buffer().len(),
            Self::Structs(buffer) => buffer.len(),
            _ => 0,
        }
    }
}

/// A number that takes its parameter's type, and is an error if it does not fit.
fn count<'a>(number: usize) -> Arg<'a> {
    Arg::integer(number as i128)
}

fn scalar<'a>(dtype: DType, value: Complex<f64>) -> Arg<'a> {
    with_scalar!(dtype, T => Arg::from(T::narrow(value)))
}

/// A second handle to an array of the plan's, which nothing writes again.
fn shared(array: &DynArray) -> Result<DynArray> {
    // SAFETY: both handles only read.
    Ok(DynArray::from_buffer(unsafe { array.buffer().alias() }, array.dtype(), array.layout().clone())?)
}
