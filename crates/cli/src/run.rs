//! `kernsmith run`: launch one kernel on .npy files and numbers, and save the arrays that it may have written, or check it.

use std::convert::Infallible;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kernsmith::replay::{Capture, ReplayOptions};
use kernsmith::{Arg, Complex, DType, Device, DeviceId, Dim3, DynArray, Error, Grid, Kernel};
use kernsmith_support::draft::Draft;
use serde_json::json;

use crate::crash::{CrashMessage, Explanations, Watch};
use crate::kernel_file::KernelFile;
use crate::options::{Options, parse_seconds};
use crate::{arrays, check, destination, margins, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: KernelFile,

    /// The kernel's name, or an instance of a template such as 'scale<double>'
    kernel: String,

    /// One for each parameter: a .npy file, a number, or zeros:float32:1024 (zeros:float32:4x8 for a shape)
    #[arg(value_name = "ARG", value_parser = unshield)]
    args: Vec<String>,

    /// The number of blocks
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_extent)]
    grid: Dim3,

    /// The number of threads in a block
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_extent)]
    block: Dim3,

    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: usize,

    /// Run all blocks at once, so that they may wait for each other, as in this_grid().sync()
    #[arg(long)]
    cooperative: bool,

    /// Where to write argN.npy for each array passed to a non-const pointer, counting arguments from 0
    #[arg(long, value_name = "DIR", required_unless_present = "check")]
    out: Option<PathBuf>,

    /// Look for races, bad accesses and other faults on the CPU, in place of running it; writes no arrays
    #[arg(long)]
    check: bool,

    /// Check only these blocks, numbered from 0 along x, then y, then z: 0,5,10-12
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = check::parse_range, requires = "check")]
    blocks: Vec<RangeInclusive<u64>>,

    /// How long the check may take [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, requires = "check")]
    timeout: Option<Duration>,
}

/// Puts a space before each negative number after `run`, since clap takes `-1e-3` and `-inf` for options.
pub fn shield_negative_numbers(words: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let (mut is_run, mut is_exec) = (false, false);
    words.map(move |word| {
        // What follows `exec` may be a program's own arguments.
        is_exec |= !is_run && word == "exec";
        is_run |= !is_exec && word == "run";
        let number =
            word.to_str().filter(|text| is_run && text.starts_with('-') && Value::number(text).is_some());
        number.map(|text| format!(" {text}").into()).unwrap_or(word)
    })
}

fn unshield(word: &str) -> Result<String, Infallible> {
    Ok(word.strip_prefix(' ').filter(|rest| rest.starts_with('-')).unwrap_or(word).to_owned())
}

pub fn parse_extent(text: &str) -> Result<Dim3, &'static str> {
    let extents = text.split(',').map(|part| part.trim().parse().ok().filter(|&extent: &u32| extent > 0));
    match extents.collect::<Option<Vec<_>>>().as_deref() {
        Some(&[x]) => Ok(x.into()),
        Some(&[x, y]) => Ok((x, y).into()),
        Some(&[x, y, z]) => Ok((x, y, z).into()),
        _ => Err("expected one to three positive integers, such as 16,16"),
    }
}

enum Value {
    Integer(i128),
    Real(f64),
    Complex(Complex<f64>),
    Array(Box<DynArray>),
}

impl Value {
    fn parse(text: &str, device: &Device) -> Result<Self> {
        let array = if let Some(description) = text.strip_prefix("zeros:") {
            zeros(description, device).with_context(|| format!("cannot make `{text}`"))?
        } else if let Some(number) = Self::number(text) {
            return Ok(number);
        } else if text.ends_with(".npy") || Path::new(text).exists() {
            arrays::read(Path::new(text), device)?
        } else {
            bail!("`{text}` is not a .npy file, a number, or zeros:TYPE:LENGTH");
        };
        Ok(Self::Array(Box::new(if device.is_gpu() { array } else { margins::with_margins(&array)? })))
    }

    fn number(text: &str) -> Option<Self> {
        let integer = text.parse().ok().or_else(|| text.parse::<bool>().ok().map(i128::from));
        let real = || text.parse().ok().map(Self::Real);
        let complex = || text.parse().ok().filter(|_| text.ends_with('j')).map(Self::Complex);
        integer.map(Self::Integer).or_else(real).or_else(complex)
    }

    fn as_arg(&mut self) -> Arg<'_> {
        match self {
            Self::Integer(value) => Arg::integer(*value),
            Self::Real(value) => Arg::real(*value),
            Self::Complex(value) => Arg::complex(value.re, value.im),
            Self::Array(array) => (&mut **array).into(),
        }
    }
}

fn zeros(description: &str, device: &Device) -> Result<DynArray> {
    let (dtype, shape) = description.split_once(':').context("expected zeros:TYPE:LENGTH")?;
    let shape: Option<Vec<usize>> = shape.split(['x', ',']).map(|extent| extent.parse().ok()).collect();
    let shape = shape.context("expected a length such as 1024, or a shape such as 4x8")?;
    Ok(DynArray::zeros(device, dtype.parse::<DType>()?, shape)?)
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let out = args.out.as_deref().filter(|_| !args.check);
    out.map_or(Ok(()), |out| destination::check_name(out, "a folder of arrays"))?;
    let (source, mut compile) = (args.file.source()?, args.file.options());
    if args.kernel.contains('<') {
        compile = compile.export(&args.kernel);
    }
    let device = if args.check {
        check::warn_of_named_gpu(options)?;
        // This compile gives only the signature, so the less optimised one will do.
        options.device_options().cuda_path_on_cpu(true).open(DeviceId::Cpu)?
    } else {
        options.open_device()?
    };
    let module = device.compile_with(source, &compile)?;
    module.warnings().iter().for_each(output::note);
    let kernel = module.kernel(&args.kernel)?;
    let mut values = args.args.iter().map(|text| Value::parse(text, &device)).collect::<Result<Vec<_>>>()?;
    let grid = Grid::new(args.grid, args.block).shared(args.shared).cooperative(args.cooperative);
    let Some(out) = out else { return check_launch(&kernel, grid, &mut values, &args, options) };
    std::fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;

    let watch = (!device.is_gpu()).then(|| Watch::start(&device, explanations(&args, &values)));
    let arguments: Vec<_> = values.iter_mut().map(Value::as_arg).collect();
    // SAFETY: running this kernel on these arguments is what the user asked for, and the process holds nothing
    // else that a wrong index could harm.
    let launch = || unsafe { kernel.launch(grid, arguments) }.and_then(|()| device.synchronize());
    let outcome = if options.json { output::with_stdout_on_stderr(launch)? } else { launch() };
    drop(watch);
    outcome.map_err(|error| name_the_argument(error, &args.args))?;

    let mut written = Vec::new();
    for (index, (value, param)) in values.iter().zip(kernel.signature().params()).enumerate() {
        if let (Value::Array(array), true) = (value, param.is_output()) {
            let path = out.join(format!("arg{index}.npy"));
            arrays::npy::write(&path, array)?;
            written.push((index, path.display().to_string(), array));
        }
    }
    if options.json {
        let outputs = written.iter().map(|(index, path, array)| {
            json!({"arg": index, "path": path, "dtype": array.dtype().numpy_name(), "shape": array.shape()})
        });
        let outputs: Vec<_> = outputs.collect();
        return output::print_json(
            &json!({"kernel": args.kernel, "device": device.id().to_string(), "outputs": outputs}),
        );
    }
    output::print_with(|out| {
        written.iter().try_for_each(|(_, path, array)| {
            writeln!(out, "{path}: {} {:?}", array.dtype().numpy_name(), array.shape())
        })
    })
}

fn check_launch(
    kernel: &Kernel,
    grid: Grid,
    values: &mut [Value],
    args: &Args,
    options: &Options,
) -> Result<()> {
    let parent = std::env::temp_dir();
    let folder =
        Draft::new_in(&parent).with_context(|| format!("cannot make a folder in {}", parent.display()))?;
    let arguments: Vec<_> = values.iter_mut().map(Value::as_arg).collect();
    // SAFETY: the arguments are arrays and numbers.
    let saved = unsafe { kernel.save_launch(folder.path(), grid, arguments) };
    let capture = Capture::open(saved.map_err(|error| name_the_argument(error, &args.args))?)?;
    let mut changes = ReplayOptions::new();
    if !args.blocks.is_empty() {
        changes = changes.blocks(args.blocks.iter().cloned());
    }
    if let Some(timeout) = args.timeout {
        changes = changes.timeout(timeout);
    }
    check::run(&capture, changes, options)
}

/// What to say if the kernel crashes on the CPU.
fn explanations(args: &Args, values: &[Value]) -> Explanations {
    let kernel_did = |what: &str| CrashMessage::new(format_args!("`{}` {what}", args.kernel));
    let mut accesses = Vec::new();
    for ((number, word), value) in (1..).zip(&args.args).zip(values) {
        let Value::Array(array) = value else { continue };
        for (range, side) in margins::around(array) {
            let what =
                format!("went {side} of argument {number}, `{word}`, which has {} elements", array.len());
            accesses.push((range, kernel_did(&what)));
        }
    }
    Explanations {
        accesses,
        division: Some(kernel_did("divided an integer by zero, or its least value by -1")),
        otherwise: kernel_did(
            "accessed memory that is not its own, ran an illegal instruction, or overflowed its stack",
        ),
    }
}

/// Says which word of the command line is meant, and gives advice that can be followed there.
fn name_the_argument(error: Error, words: &[String]) -> Error {
    let Error::Argument(mut argument) = error else { return error };
    argument.given = format!("`{}`, {}", words[argument.index], argument.given);
    if argument.help.contains("struct") {
        argument.help = "a struct can be passed only from a program".into();
    }
    Error::Argument(argument)
}
