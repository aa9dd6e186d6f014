//! Products through the CUDA kernels: an encoded matrix on the device, as a list of launches.

mod source;

use std::sync::{Mutex, PoisonError};

use kernsmith_array::{DynView, DynViewMut};
use kernsmith_runtime::{Arg, Buffer, Complex, DType, Device, Elements, Grid, Kernel, Module};

use self::source::Generator;
pub(crate) use self::source::render;
use crate::layout::general::{self, General};
use crate::layout::{Encoded, LANES, Part};
use crate::matrix::scalar::{Number, with_scalar};
use crate::{Matrix, Result};

/// The compiled code of a design, which outlives any one set of values.
#[derive(Clone)]
pub(crate) struct Kernels {
    specialised: Option<Module>,
    general: Option<Module>,
}

impl Kernels {
    pub fn compile(device: &Device, matrix: &Matrix, encoded: &Encoded) -> Result<Self> {
        let generator = Generator { matrix, dictionary: encoded.dictionary.is_some() };
        let specialised = match &encoded.main {
            Part::General(_) => None,
            Part::Diagonal(part) => Some(generator.diagonal(part)?),
            Part::Sliced(part) => Some(generator.sliced(part)?),
            Part::Tiled(part) => Some(generator.tiled(part)?),
        };
        let general =
            (specialised.is_none() || encoded.rest.is_some()).then(|| generator.general()).transpose()?;
        let compile = |source: Option<_>| source.map(|source| device.compile(source)).transpose();
        Ok(Self { specialised: compile(specialised)?, general: compile(general)? })
    }
}

/// An argument that comes before a kernel's operands.
enum Parameter {
    Numbers(Buffer, DType),
    Structs(Buffer),
    Null,
    Count(usize),
    ByValue(Vec<u8>),
}

struct Launch {
    kernel: Kernel,
    grid: Grid,
    parameters: Vec<Parameter>,
    /// Whether the buffer of carries follows the parameters.
    takes_carries: bool,
    /// Whether it adds to what an earlier launch left in y.
    accumulates: bool,
}

pub(crate) struct Product {
    pub kernels: Kernels,
    launches: Vec<Launch>,
    dictionary: Parameter,
    /// Locked while a product is queued, so that those on other streams or threads take turns.
    carries: Mutex<Buffer>,
}

impl Product {
    pub fn upload(device: &Device, matrix: &Matrix, encoded: &Encoded, kernels: Kernels) -> Result<Self> {
        let dtype = matrix.dtype();
        let item = if encoded.dictionary.is_some() { DType::U8 } else { dtype };
        let mut uploader = Uploader { device, kernels: &kernels, item, launches: Vec::new(), tiles: 0 };
        uploader.main(matrix, &encoded.main)?;
        if let Some(rest) = &encoded.rest {
            uploader.general(rest)?;
        }
        let dictionary = match &encoded.dictionary {
            Some((table, _)) => uploader.numbers(table.cast(), dtype)?,
            None => Parameter::Null,
        };
        let carries = Mutex::new(Buffer::zeros(device, uploader.tiles * dtype.size())?);
        Ok(Self { launches: uploader.launches, dictionary, carries, kernels })
    }

    /// How many partial sums of `x* A x` a product writes.
    pub fn dots(&self) -> usize {
        self.launches.iter().map(|launch| launch.grid.blocks.x as usize).sum()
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
        beta: Complex<f64>,
        y: &mut DynViewMut,
        mut dots: Option<&mut Buffer>,
    ) -> Result<()> {
        let (dtype, mut dots_written) = (x.dtype(), 0);
        let scalar = |value| with_scalar!(dtype, T => Arg::from(T::narrow(value)));
        let mut carries = self.carries.lock().unwrap_or_else(PoisonError::into_inner);
        for launch in &self.launches {
            let mut args = Vec::with_capacity(launch.parameters.len() + 7);
            args.extend(launch.parameters.iter().map(Parameter::arg));
            if launch.takes_carries {
                args.push(Arg::elements_mut(&mut carries, Elements::new(dtype, 0)));
            }
            let beta = if launch.accumulates { Complex::ONE } else { beta };
            args.extend([self.dictionary.arg(), x.into(), (&mut *y).into(), scalar(alpha), scalar(beta)]);
            let share = Elements::new(DType::F64, dots_written * size_of::<f64>());
            args.push(dots.as_deref_mut().map_or(Arg::null(), |dots| Arg::elements_mut(dots, share)));
            // SAFETY: the encoding keeps the kernel inside its own arrays, and inside vectors of these lengths.
            unsafe { launch.kernel.launch(launch.grid, args) }?;
            dots_written += launch.grid.blocks.x as usize;
        }
        Ok(())
    }
}

impl Parameter {
    fn arg(&self) -> Arg<'_> {
        match self {
            Self::Numbers(buffer, dtype) => Arg::elements(buffer, Elements::new(*dtype, 0)),
            Self::Structs(buffer) => buffer.into(),
            Self::Null => Arg::null(),
            Self::Count(count) => Arg::integer(*count as i128),
            Self::ByValue(bytes) => Arg::bytes(bytes),
        }
    }
}

/// Copies the parts of a matrix to the device, in the order of their kernels' parameters.
struct Uploader<'a> {
    device: &'a Device,
    kernels: &'a Kernels,
    item: DType,
    launches: Vec<Launch>,
    tiles: usize,
}

impl Uploader<'_> {
    fn main(&mut self, matrix: &Matrix, part: &Part) -> Result<()> {
        let (rows, dtype) = (matrix.shape()[0], matrix.dtype());
        let (name, grid, parameters) = match part {
            Part::General(part) => return self.general(part),
            Part::Diagonal(part) => {
                let parameters = vec![
                    self.numbers(part.masks.cast(), DType::U8)?,
                    self.numbers(part.values.cast(), self.item)?,
                    Parameter::ByValue(part.constants.cast().to_vec()),
                ];
                ("multiply_diagonals", source::diagonal_grid(part, rows), parameters)
            }
            Part::Sliced(part) => {
                let parameters = vec![
                    self.structs(&part.slices)?,
                    self.structs(&part.windows)?,
                    self.numbers(bytemuck::cast_slice(&part.places), DType::U16)?,
                    self.numbers(
                        part.offsets.cast(),
                        if part.slicing.narrow { DType::U16 } else { DType::U32 },
                    )?,
                    self.numbers(part.values.cast(), self.item)?,
                    Parameter::Count(rows),
                ];
                ("multiply_slices", source::sliced_grid(part, dtype), parameters)
            }
            Part::Tiled(part) => {
                let parameters = vec![
                    self.structs(&part.panels)?,
                    self.numbers(part.sum_ends.cast(), DType::U16)?,
                    self.numbers(part.bases.cast(), DType::U32)?,
                    self.numbers(part.keys.cast(), DType::U32)?,
                    self.numbers(part.values.cast(), self.item)?,
                ];
                ("multiply_panels", source::tiled_grid(part, dtype), parameters)
            }
        };
        let kernel =
            self.kernels.specialised.as_ref().expect("it was compiled for this design").kernel(name)?;
        self.push(kernel, grid, parameters, false);
        Ok(())
    }

    fn general(&mut self, part: &General) -> Result<()> {
        let module = self.kernels.general.as_ref().expect("it was compiled for this design");
        let row_ids = part.row_ids.as_ref().map(|ids| self.numbers(bytemuck::cast_slice(ids), DType::U32));
        let parameters = vec![
            self.structs(&part.corners)?,
            self.numbers(bytemuck::cast_slice(&part.row_ends), DType::U16)?,
            row_ids.unwrap_or(Ok(Parameter::Null))?,
            self.numbers(part.columns.cast(), DType::U32)?,
            self.numbers(part.values.cast(), self.item)?,
        ];
        let grid = |blocks: usize| Grid::new(blocks as u32, general::THREADS as u32);
        self.tiles = part.tiles();
        self.push(module.kernel("multiply_tiles")?, grid(part.tiles()), parameters, true);
        if !part.spans.is_empty() {
            let parameters = vec![self.structs(&part.spans)?, Parameter::Count(part.spans.len())];
            let blocks = part.spans.len().div_ceil(general::THREADS / LANES);
            self.push(module.kernel("add_carries")?, grid(blocks), parameters, true);
        }
        Ok(())
    }

    fn push(&mut self, kernel: Kernel, grid: Grid, parameters: Vec<Parameter>, takes_carries: bool) {
        let accumulates = !self.launches.is_empty();
        self.launches.push(Launch { kernel, grid, parameters, takes_carries, accumulates });
    }

    fn numbers(&self, bytes: &[u8], dtype: DType) -> Result<Parameter> {
        Ok(Parameter::Numbers(Buffer::from_slice(self.device, bytes)?, dtype))
    }

    fn structs<T: bytemuck::Pod>(&self, structs: &[T]) -> Result<Parameter> {
        Ok(Parameter::Structs(Buffer::from_slice(self.device, structs)?))
    }
}
