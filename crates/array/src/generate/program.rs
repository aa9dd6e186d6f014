//! What the three generators share: the user's text, its compiled variants, and the launch of one call.

use std::sync::{Arc, Mutex, PoisonError};

use kernsmith_runtime::{Arg, Buffer, CompileOptions, DType, Device, Error, Grid, Kernel, Result, bytemuck};
use smallvec::SmallVec;

use super::axes::Direction;
use super::binding::{Binding, expect_shape, mismatch, refuse};
use super::fold::Fold;
use super::operand::Operand;
use super::parameter::{Access, Parameter, invalid, is_identifier};
use super::plan::{Kind, Tiles, Tuning};
use super::source::Variant;
use crate::{DynArray, DynViewMut};

/// The most variants that stay loaded. Each holds its device open; the others reload from the disk cache.
const LOADED_VARIANTS: usize = 64;

/// The kernels of one variant.
#[derive(Debug)]
struct Loaded {
    kernels: Vec<Kernel>,
    /// The bytes of a partial result.
    sum_size: usize,
}

#[derive(Debug)]
pub(super) struct Program {
    pub kind: Kind,
    pub name: String,
    pub inputs: Vec<Parameter>,
    pub outputs: Vec<Parameter>,
    pub code: String,
    pub preamble: String,
    pub options: CompileOptions,
    pub fold: Fold,
    /// The most recently loaded last.
    loaded: Mutex<Vec<(Variant, Arc<Loaded>)>>,
}

impl Program {
    pub fn new(kind: Kind, inputs: &str, outputs: &str, code: &str) -> Result<Self> {
        let name = match kind {
            Kind::Elementwise => "elementwise",
            Kind::Reduction => "reduction",
            Kind::Scan => "scan",
        };
        let program = Self {
            kind,
            name: name.to_owned(),
            inputs: Parameter::parse_list(inputs)?,
            outputs: Parameter::parse_list(outputs)?,
            code: code.to_owned(),
            preamble: String::new(),
            options: CompileOptions::new(),
            fold: Fold::default(),
            loaded: Mutex::default(),
        };
        for (index, parameter) in program.parameters().enumerate() {
            if program.parameters().take(index).any(|earlier| earlier.name == parameter.name) {
                return Err(invalid("parameter", &parameter.name, "two parameters have this name"));
            }
            let may_have_window = kind != Kind::Elementwise && index < program.inputs.len();
            if matches!(parameter.access, Access::Window { .. }) && !may_have_window {
                return Err(invalid(
                    "parameter",
                    &parameter.name,
                    "only inputs of reductions and scans have windows",
                ));
            }
        }
        let raw = |parameter: &Parameter| parameter.access == Access::Raw;
        match (kind, program.outputs.split_first()) {
            (Kind::Elementwise, Some(_)) => Ok(program),
            (Kind::Reduction, Some((result, _))) if !raw(result) => Ok(program),
            (_, Some((result, rest))) if !raw(result) && rest.iter().all(raw) => Ok(program),
            (Kind::Elementwise, None) => Err(invalid("outputs", outputs, "there must be at least one")),
            (Kind::Reduction, _) => {
                Err(invalid("outputs", outputs, "the first must be a result, and not raw"))
            }
            _ => Err(invalid("outputs", outputs, "there must be one result, and any others must be raw")),
        }
    }

    /// Gives the text for changing, and forgets what was compiled from it.
    pub fn edit(&mut self) -> &mut Self {
        self.loaded = Mutex::default();
        self
    }

    pub fn set_name(&mut self, name: &str) -> Result<()> {
        if !is_identifier(name) {
            return Err(invalid("kernel name", name, "it must be an identifier of C"));
        }
        self.edit().name = name.to_owned();
        Ok(())
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.inputs.iter().chain(&self.outputs)
    }

    pub fn raw_parameters(&self) -> Vec<bool> {
        self.parameters().map(|parameter| parameter.access == Access::Raw).collect()
    }

    pub fn has_windows(&self) -> bool {
        self.inputs.iter().any(|parameter| matches!(parameter.access, Access::Window { .. }))
    }

    /// The outputs that are not raw, each after its parameter.
    pub fn shaped<'a, T>(&'a self, outputs: &'a [T]) -> impl Iterator<Item = (&'a Parameter, &'a T)> {
        self.outputs.iter().zip(outputs).filter(|(parameter, _)| parameter.access != Access::Raw)
    }

    /// Queues one call, into new row-major outputs of `shape`.
    ///
    /// # Safety
    /// The user's text must be sound for these operands, and write every element of the outputs that are not raw.
    pub unsafe fn run_new(
        &self,
        binding: &Binding,
        inputs: &[Operand],
        shape: &[usize],
        direction: Direction,
    ) -> Result<Vec<DynArray>> {
        let allocate = |parameter: &Parameter| match parameter.access {
            Access::Raw if binding.is_sized => {
                DynArray::zeros(&binding.device, binding.dtype(&parameter.ty)?, shape)
            }
            Access::Raw => {
                Err(refuse(format!("the raw output `{}` has no shape; pass the outputs", parameter.name)))
            }
            // SAFETY: the caller promises that every element is written.
            _ => unsafe { DynArray::uninitialized(&binding.device, binding.dtype(&parameter.ty)?, shape) },
        };
        let mut outputs = self.outputs.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let mut views: SmallVec<[_; 2]> = outputs.iter_mut().map(DynArray::view_mut).collect();
        // SAFETY: the caller promises that the text is sound, and the outputs have the right shape.
        unsafe { self.run(binding, inputs, &mut views, direction) }?;
        drop(views);
        Ok(outputs)
    }

    /// Queues one call, into outputs that must have `shape` unless they are raw.
    ///
    /// # Safety
    /// The user's text must be sound for these operands.
    pub unsafe fn run_into(
        &self,
        binding: &Binding,
        inputs: &[Operand],
        outputs: &mut [DynViewMut],
        shape: &[usize],
        direction: Direction,
    ) -> Result<()> {
        self.shaped(outputs).try_for_each(|(parameter, it)| expect_shape(parameter, it.layout(), shape))?;
        // SAFETY: the caller promises that the text is sound, and the shapes are checked above.
        unsafe { self.run(binding, inputs, outputs, direction) }
    }

    /// # Safety
    /// The user's text must be sound for these operands, and their shapes checked.
    unsafe fn run(
        &self,
        binding: &Binding,
        inputs: &[Operand],
        outputs: &mut [DynViewMut],
        direction: Direction,
    ) -> Result<()> {
        let Some((variant, plan)) = self.plan(binding, inputs, outputs, direction)? else { return Ok(()) };
        let (device, loops) = (&binding.device, variant.tuning == Tuning::LOOPS);
        let Loaded { ref kernels, sum_size } = *self.load(device, &variant)?;
        let Tiles { line_shift, strips, segments, .. } = plan.tiles;
        let mut scratch = match plan.partials {
            0 => None,
            _ if self.kind == Kind::Scan && !loops => {
                // The ticket and the posts of `lookback.cuh`.
                let posts = 1 + ((plan.planes.count() * strips * (segments + segments / 7)) << line_shift);
                Some(Buffer::zeros(device, posts * sum_size.div_ceil(4) * 8)?)
            }
            // SAFETY: the first kernel writes every partial result.
            partials => Some(unsafe { Buffer::uninitialized(device, plan.results * partials * sum_size) }?),
        };

        let words = plan.words();
        let mut args = vec![Arg::bytes(bytemuck::cast_slice(&words))];
        args.extend(inputs.iter().map(|operand| match operand {
            Operand::Array(array) => array.strided_arg(),
            Operand::Scalar(scalar) => scalar.arg(),
        }));
        args.extend(outputs.iter_mut().map(DynArray::strided_arg_mut));
        args.push(scratch.as_mut().map_or_else(Arg::null, Arg::from));
        let threads = variant.tuning.threads;
        let launch = |kernel: &Kernel, blocks: usize| {
            let grid = Grid::new(u32::try_from(blocks).unwrap_or(u32::MAX), threads as u32);
            // SAFETY: the plan keeps our indexing inside the operands, and the caller vouches for the rest.
            unsafe { kernel.launch(grid, &args[..]) }.map_err(|error| self.explain(error))
        };
        match (self.kind, &kernels[..]) {
            (Kind::Reduction, [reduce, join]) if plan.partials > 0 => {
                let results_in_block = threads / plan.partials.div_ceil(4).next_power_of_two().min(threads);
                launch(reduce, plan.blocks())?;
                launch(join, plan.results.div_ceil(results_in_block))
            }
            (Kind::Scan, [totals, scan]) => {
                launch(totals, if segments > 1 { plan.blocks() } else { 0 })?;
                launch(scan, plan.blocks())
            }
            _ => launch(&kernels[0], plan.blocks()),
        }
    }

    fn load(&self, device: &Device, variant: &Variant) -> Result<Arc<Loaded>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        // Two handles to one device may differ in their threads and options, so each gets its own kernels.
        let is_ours = |kernel: &Kernel| std::ptr::eq(kernel.device().info(), device.info());
        if let Some((_, found)) =
            loaded.iter().rfind(|(known, it)| is_ours(&it.kernels[0]) && known == variant)
        {
            return Ok(found.clone());
        }
        let (source, options) = variant.render(self)?;
        let module = device.compile_with(source, &options)?;
        let entries = variant.entries(self.kind).1.iter();
        let kernels =
            entries.map(|entry| module.kernel(&format!("{}_{entry}", self.name))).collect::<Result<_>>()?;
        let sum_size = match self.struct_accumulator() {
            Some(_) => module.global(&format!("{}_accumulator_bytes", self.name))?.size(),
            None => variant.sum.map_or(0, DType::size),
        };
        let found = Arc::new(Loaded { kernels, sum_size });
        if loaded.len() == LOADED_VARIANTS {
            loaded.remove(0);
        }
        loaded.push((variant.clone(), found.clone()));
        Ok(found)
    }

    /// Names the user's parameter in place of the generated kernel's.
    fn explain(&self, error: Error) -> Error {
        let Error::Argument(argument) = &error else { return error };
        match argument.index.checked_sub(1).and_then(|index| self.parameters().nth(index)) {
            Some(parameter) => {
                mismatch(format!("{} for `{}`", argument.expected, parameter.name), argument.given.clone())
            }
            None => error,
        }
    }
}
