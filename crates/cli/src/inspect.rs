//! `kernsmith inspect`: the kernels of a source file with their parameter types and what they use of a GPU.

use anyhow::Result;
use kernsmith::{DeviceId, Error, Signature, Units, Usage};
use serde::Serialize;

use crate::kernel_file::KernelFile;
use crate::options::{DeviceChoice, Options};
use crate::output;

/// What figures are given for where there is no GPU.
const DEFAULT_ARCH: &str = "sm_90";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: KernelFile,

    /// Instantiate a kernel template, such as 'scale<double>'
    #[arg(long = "export", value_name = "EXPR")]
    exports: Vec<String>,

    /// Compile with NVRTC for this architecture, such as sm_90; needs no GPU
    #[arg(long)]
    arch: Option<String>,

    /// Print the PTX in place of the kernels: for --arch, or the GPU, or else sm_90
    #[arg(long)]
    ptx: bool,
}

struct Description {
    signature: Signature,
    usage: Option<Usage>,
    refusal: Option<String>,
}

#[derive(Serialize)]
struct Report<'a> {
    kernels: Vec<KernelReport<'a>>,
    /// What the registers, shared memory and units are for.
    #[serde(skip_serializing_if = "Option::is_none")]
    arch: Option<String>,
}

#[derive(Serialize)]
struct KernelReport<'a> {
    name: &'a str,
    params: Vec<ParamReport<'a>>,
    /// Why the device cannot run it.
    refused: Option<&'a str>,
    #[serde(flatten)]
    usage: Option<Usage>,
}

#[derive(Serialize)]
struct ParamReport<'a> {
    r#type: &'a str,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let source = args.file.source()?;
    let compile = args.exports.iter().fold(args.file.options(), |options, export| options.export(export));
    let device = match (&args.arch, options.device) {
        (Some(_), DeviceChoice::Auto) => options.device_options().open(DeviceId::Cpu)?,
        _ => options.open_device()?,
    };
    if args.ptx {
        let ptx = match args.arch.as_deref() {
            None if device.is_gpu() => device.compile_with(source, &compile)?.ptx()?,
            arch => device.compile_for(arch.unwrap_or(DEFAULT_ARCH), source, &compile)?.ptx()?,
        };
        if options.json {
            return output::print_json(&serde_json::json!({ "ptx": ptx }));
        }
        return output::print_with(|out| out.write_all(ptx.as_bytes()));
    }
    let (kernels, warnings, arch) = match &args.arch {
        Some(arch) => {
            let cubin = device.compile_for(arch, source, &compile)?;
            let mut kernels = describe(cubin.signatures(), |name| cubin.usage(name));
            kernels.iter_mut().for_each(|it| it.refusal = cubin.refusal(it.signature.name()));
            (kernels, cubin.warnings(), Some(arch.clone()))
        }
        None => match device.compile_with(&source, &compile) {
            Ok(module) => {
                let arch =
                    device.info().compute_capability.map(|(major, minor)| format!("sm_{major}{minor}"));
                // The CPU has no such figures, but NVRTC needs no GPU to give them.
                let cubin = arch.is_none().then(|| device.compile_for(DEFAULT_ARCH, source, &compile));
                let cubin = cubin.and_then(|outcome| outcome.inspect_err(note_no_figures).ok());
                let usage = |name: &str| module.usage(name).or_else(|| cubin.as_ref()?.usage(name));
                let mut kernels = describe(module.signatures(), usage);
                kernels.iter_mut().for_each(|it| it.refusal = module.refusal(it.signature.name()));
                (kernels, module.warnings(), arch.or(cubin.map(|_| DEFAULT_ARCH.into())))
            }
            // Code that only a GPU's compiler takes can still be described.
            Err(refusal) if options.device == DeviceChoice::Auto && !device.is_gpu() => {
                let lacks_compiler = matches!(refusal, Error::Missing { .. });
                let reason = first_error(&refusal);
                let cubin = device.compile_for(DEFAULT_ARCH, source, &compile).map_err(|_| refusal)?;
                if !lacks_compiler {
                    output::note(format_args!(
                        "note: this compiles for {DEFAULT_ARCH} but not for the CPU; `--device cpu` says why"
                    ));
                }
                let mut kernels = describe(cubin.signatures(), |name| cubin.usage(name));
                kernels.iter_mut().for_each(|it| it.refusal = Some(reason.clone()));
                (kernels, cubin.warnings(), Some(DEFAULT_ARCH.into()))
            }
            Err(error) => return Err(error.into()),
        },
    };
    warnings.iter().for_each(output::note);
    if kernels.is_empty() {
        output::note(
            "no kernels: a template has none until an instance is named, as in --export 'scale<double>'",
        );
    }
    if options.json {
        return output::print_json(&Report { kernels: kernels.iter().map(report).collect(), arch });
    }
    output::print_with(|out| {
        kernels.iter().try_for_each(|Description { signature, usage, refusal }| {
            writeln!(out, "{signature}")?;
            if let Some(refusal) = refusal {
                writeln!(out, "    refused: {refusal}")?;
            }
            let Some((usage, arch)) = usage.zip(arch.as_ref()) else { return Ok(()) };
            let units = match usage.units {
                Units::Tensor => "tensor cores",
                Units::Both => "tensor cores and ordinary units",
                _ => "ordinary units",
            };
            let (registers, shared) = (usage.registers, usage.static_shared_bytes);
            writeln!(
                out,
                "    {arch}: {registers} registers, {shared} bytes of static shared memory, {units}"
            )
        })
    })
}

fn describe(signatures: Vec<Signature>, usage: impl Fn(&str) -> Option<Usage>) -> Vec<Description> {
    let describe =
        |signature: Signature| Description { usage: usage(signature.name()), signature, refusal: None };
    signatures.into_iter().map(describe).collect()
}

/// Why a source is of no use on the CPU, in one line.
fn first_error(error: &Error) -> String {
    let text = error.to_string();
    let line = text.lines().find_map(|line| line.strip_prefix("error: ")).or(text.lines().next());
    format!("the source does not compile for the CPU: {}", line.unwrap_or_default())
}

fn note_no_figures(error: &Error) {
    let reason = error.to_string();
    let reason = reason.lines().next().unwrap_or_default();
    output::note(format_args!(
        "note: registers and shared memory are not shown; for {DEFAULT_ARCH}: {reason}"
    ));
}

fn report(Description { signature, usage, refusal }: &Description) -> KernelReport<'_> {
    let params = signature.params().iter().map(|param| ParamReport { r#type: param.type_name() }).collect();
    KernelReport { name: signature.name(), params, refused: refusal.as_deref(), usage: *usage }
}
