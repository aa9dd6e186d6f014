//! `kernsmith inspect`: the kernels of a source file and their parameter types, as the compiler sees them.

use anyhow::Result;
use kernsmith::{DeviceId, Signature};
use serde::Serialize;

use crate::kernel_file::KernelFile;
use crate::options::{DeviceChoice, Options};
use crate::output;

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
}

#[derive(Serialize)]
struct Report<'a> {
    kernels: Vec<KernelReport<'a>>,
}

#[derive(Serialize)]
struct KernelReport<'a> {
    name: &'a str,
    params: Vec<ParamReport<'a>>,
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
    let (signatures, warnings) = match &args.arch {
        Some(arch) => {
            device.compile_for(arch, source, &compile).map(|it| (it.signatures(), it.warnings()))?
        }
        None => device.compile_with(source, &compile).map(|it| (it.signatures(), it.warnings()))?,
    };
    warnings.iter().for_each(output::note);
    if signatures.is_empty() {
        output::note(
            "no kernels: a template has none until an instance is named, as in --export 'scale<double>'",
        );
    }
    if options.json {
        return output::print_json(&Report { kernels: signatures.iter().map(report).collect() });
    }
    output::print_with(|out| signatures.iter().try_for_each(|signature| writeln!(out, "{signature}")))
}

fn report(signature: &Signature) -> KernelReport<'_> {
    let params = signature.params().iter().map(|param| ParamReport { r#type: param.type_name() }).collect();
    KernelReport { name: signature.name(), params }
}
