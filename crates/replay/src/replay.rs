//! Runs a captured launch in this process, compares its outputs, and times it.

use std::fmt;
use std::time::Duration;

use kernsmith_runtime::internal::capture::manifest::Value;
use kernsmith_runtime::internal::replay::{kernel_expression, only_blocks, pointer, scalar};
use kernsmith_runtime::{Arg, DType, Device, Dim3, Grid, Kernel};
use serde::Serialize;

use crate::compare::{Differences, Rule};
use crate::setup::{ArgumentValue, Setup};
use crate::stage::Stage;
use crate::{Capture, Difference, Error, ReplayOptions, Result};

/// What a replay gave. It displays as a line for each output, and serialises as the command's JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Replay {
    kernel: String,
    device: String,
    passed: bool,
    /// Whether the capture had outputs to compare with.
    compared: bool,
    outputs: Vec<Output>,
    seconds: Vec<f64>,
}

/// An array or global that the kernel may write, or did.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The name of the parameter or global that leads to it, if that has one.
    pub name: Option<String>,
    /// What messages call it.
    pub label: String,
    /// The position, counted from 0, of the argument that leads to it.
    pub arg: Option<usize>,
    /// The type that it was compared as, which is `u8` for structs.
    pub dtype: DType,
    /// How many elements were compared.
    pub compared: usize,
    /// How many of those are out of tolerance.
    pub differing: usize,
    /// The first of those.
    pub first_difference: Option<Difference>,
    /// Whether the kernel wrote just outside it.
    pub overrun: bool,
    /// A value passes if it is within `absolute_tolerance + relative_tolerance * |recorded|` of the recorded one.
    pub relative_tolerance: f64,
    /// See `relative_tolerance`.
    pub absolute_tolerance: f64,
    /// What the replay left in it, from where the argument points to the end of the allocation.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Capture {
    /// Compiles the capture for `device`, runs it from its inputs, and compares with its recorded outputs.
    ///
    /// Outputs that differ are no error: see [`Replay::passed`].
    ///
    /// # Safety
    /// This launches the capture's code in this process, so the duties of [`Kernel::launch`] hold for it, with the
    /// changes in `options`. [`check`](Self::check) runs a doubtful capture in a process of its own.
    pub unsafe fn replay(&self, device: &Device, options: &ReplayOptions) -> Result<Replay> {
        let setup = Setup::new(self, options)?;
        if self.manifest.cooperative && options.blocks.is_some() {
            return Err(Error::option(
                "replay some blocks",
                "the outputs of a cooperative launch need them all",
            ));
        }
        let kernel = compile(&setup, device)?;
        let mut stage = Stage::new(self, kernel.module())?;
        let open = || setup.values.iter().filter(|value| !value.is_specialized);
        let bytes: Vec<_> = open().map(|it| stage.with_pointers(it.bytes.clone(), &it.pointers)).collect();
        let args: Vec<_> = open().zip(&bytes).map(|(value, bytes)| as_arg(value, bytes, device)).collect();
        let grid = Grid::new(setup.grid, setup.block).shared(setup.shared_bytes);
        let (grid, stream) = (grid.cooperative(self.manifest.cooperative), device.stream());
        // SAFETY: the caller vouches for the kernel, and the stage holds all that the arguments point to.
        let launch = || unsafe { kernel.launch(grid, &args[..]) };
        launch().and_then(|()| stream.synchronize())?;

        let (mut outputs, mut written) = (Vec::new(), Vec::new());
        for number in 0..self.manifest.allocations.len() {
            if let Some(output) = output(&setup, &stage, number)? {
                outputs.push(output);
                written.push(number);
            }
        }
        let mut seconds = Vec::new();
        for _ in 0..options.repeat {
            if options.cancel.is_cancelled() {
                return Err(Error::Cancelled);
            }
            stage.restore(&written)?;
            seconds.push(stream.time(launch)?.as_secs_f64());
        }
        let passed = outputs.iter().all(Output::passed);
        let (kernel, device) = (self.kernel().into(), device.id().to_string());
        let compared =
            self.has_outputs() && (options.blocks.is_none() || outputs.iter().any(|it| it.compared > 0));
        Ok(Replay { kernel, device, passed, compared, outputs, seconds })
    }

    /// The shape of the launch with some parts changed, for [`ReplayOptions::grid`].
    ///
    /// With other `threads` alone, each axis has at least as many as it had, and dynamic shared memory grows with the block.
    #[doc(hidden)]
    pub fn reshaped(&self, blocks: Option<Dim3>, threads: Option<Dim3>, shared_bytes: Option<usize>) -> Grid {
        reshaped(self.grid(), blocks, threads, shared_bytes)
    }
}

pub(crate) fn reshaped(
    old: Grid,
    blocks: Option<Dim3>,
    threads: Option<Dim3>,
    shared_bytes: Option<usize>,
) -> Grid {
    let threads = threads.unwrap_or(old.threads);
    let [count, before, after] =
        [old.blocks, old.threads, threads].map(|it| [it.x, it.y, it.z].map(u64::from));
    let covering = |axis: usize| {
        u32::try_from((count[axis] * before[axis]).div_ceil(after[axis].max(1))).unwrap_or(u32::MAX)
    };
    let [before, after] = [old.threads, threads].map(|it| it.count().min(1 << 20) as usize);
    let grown = (old.shared_bytes * after).div_ceil(before).max(old.shared_bytes);
    let blocks = blocks.unwrap_or([0, 1, 2].map(covering).into());
    Grid::new(blocks, threads).shared(shared_bytes.unwrap_or(grown)).cooperative(old.is_cooperative)
}

fn compile(setup: &Setup, device: &Device) -> Result<Kernel> {
    let (source, mut options) = setup.program.request();
    // NVRTC lists overloads and the instances that a source makes itself. The CPU needs them exported.
    let mut name = setup.capture.kernel().to_owned();
    if !device.is_gpu() && name.contains(['<', '(']) {
        name = kernel_expression(&name);
        options = options.export(&name);
    } else if name.contains('<') {
        options = options.export(&name);
    }
    let mut kernel = device.compile_with(source, &options)?.kernel(&name)?;
    let (params, arguments) = (kernel.signature().params(), &setup.capture.manifest.arguments);
    if params.len() != arguments.len() {
        let reason = format!("it was captured with {} arguments", arguments.len());
        return Err(Error::option(format!("replay `{}`", kernel.signature()), reason));
    }
    let fixed = setup.values.iter().enumerate().filter(|(_, value)| value.is_specialized);
    if let Some((index, _)) = fixed.clone().find(|(_, value)| value.is_pointer || !value.pointers.is_empty())
    {
        return Err(Error::option(
            format!("specialize {}", setup.capture.argument_name(index)),
            "it is or holds a pointer",
        ));
    }
    if fixed.clone().next().is_some() {
        kernel =
            kernel.specialize(fixed.map(|(index, value)| (index, as_arg(value, &value.bytes, device))))?;
    }
    Ok(match &setup.options.blocks {
        Some(blocks) => only_blocks(&kernel, blocks)?,
        None => kernel,
    })
}

/// With its captured type, so that the launch notices an edited source whose parameters have changed.
fn as_arg<'a>(value: &ArgumentValue, bytes: &'a [u8], device: &Device) -> Arg<'a> {
    match value.dtype {
        dtype if value.is_pointer => {
            pointer(device, kernsmith_runtime::bytemuck::pod_read_unaligned(bytes), dtype)
        }
        Some(dtype) => scalar(dtype, bytes),
        None => Arg::bytes(bytes),
    }
}

/// `None` for an input that stayed as it was.
fn output(setup: &Setup, stage: &Stage, number: usize) -> Result<Option<Output>> {
    let (capture, allocation) = (setup.capture, &setup.capture.manifest.allocations[number]);
    let ((mut found, overrun), input) = (stage.read(number)?, stage.contents(&allocation.before)?);
    let changed = allocation.after.as_ref().filter(|after| **after != allocation.before);
    let is_writable = capture.manifest.arguments.iter().any(|argument| {
        matches!(argument.value, Value::Pointer { allocation, writable: true, .. } if allocation == number)
    });
    if !is_writable && !overrun && changed.is_none() && found == input {
        return Ok(None);
    }
    let changed = changed.map(|after| stage.contents(after)).transpose()?;
    let recorded = changed.as_ref().unwrap_or(&input);
    let rule = Rule::new(setup, number, &input, recorded);
    let tally = if capture.has_outputs() && !setup.ignores(number) {
        rule.compare(&found, recorded, setup.options.blocks.as_ref().map(|_| &input[..]))
    } else {
        Differences::default()
    };
    let owner = capture.writer(number);
    let first_difference = tally.first.map(|(at, found, recorded)| Difference {
        index: (at as i64 - owner.origin as i64).div_euclid(rule.element.size() as i64),
        found,
        recorded,
    });
    found.drain(..owner.origin as usize);
    Ok(Some(Output {
        name: owner.name,
        label: owner.label,
        arg: owner.arg,
        dtype: rule.element,
        compared: tally.compared,
        differing: tally.differing,
        first_difference,
        overrun,
        relative_tolerance: rule.relative,
        absolute_tolerance: rule.absolute,
        bytes: found,
    }))
}

impl Replay {
    /// Whether every output is as recorded, and nothing was written just outside an array.
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// The arrays and globals that the kernel may write, or did.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The device's time for each of the [repeats](ReplayOptions::repeat).
    pub fn times(&self) -> Vec<Duration> {
        self.seconds.iter().copied().map(Duration::from_secs_f64).collect()
    }

    /// The median of [`times`](Self::times).
    pub fn median_time(&self) -> Option<Duration> {
        let mut times = self.times();
        times.sort();
        times.get(times.len() / 2).copied()
    }
}

impl Output {
    /// Whether it is as recorded, and was not overrun.
    pub fn passed(&self) -> bool {
        self.differing == 0 && !self.overrun
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outputs.iter().try_for_each(|output| writeln!(f, "{output}"))?;
        let verdict = match (self.passed, self.compared) {
            (false, _) => "differs from the capture",
            (true, true) => "matches the capture",
            (true, false) => "ran to its end, with no outputs to compare",
        };
        write!(f, "`{}` on {} {verdict}", self.kernel, self.device)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            label,
            compared,
            differing,
            relative_tolerance: relative,
            absolute_tolerance: absolute,
            ..
        } = self;
        let tolerance = if relative + absolute > 0.0 {
            format!("rtol {relative:.1e}, atol {absolute:.1e}")
        } else {
            "exact".into()
        };
        match &self.first_difference {
            Some(Difference { index, found, recorded }) => write!(
                f,
                "{label}: element {index} is {found}, but {recorded} was recorded; {differing} of {compared} differ ({tolerance})"
            )?,
            None if *compared == 0 => write!(f, "{label}: nothing compared")?,
            None => write!(f, "{label}: {compared} {} match ({tolerance})", self.dtype.numpy_name())?,
        }
        if self.overrun { write!(f, "; the kernel wrote out of bounds beside it") } else { Ok(()) }
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Output({self})")
    }
}
