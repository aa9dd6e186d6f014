//! `kernsmith integrate`: the integral of the samples in a .npy file or a table.

mod listing;
mod rows;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind;
use kernsmith::integrate::{self, Even};
use kernsmith::{Array, Device, DeviceId, DynArray};

use crate::destination::check_out;
use crate::npy;
use crate::options::{DeviceChoice, Options};

#[derive(clap::Args)]
pub struct Args {
    /// The samples: a .npy file, or a table with commas, semicolons or tabs
    file: PathBuf,

    /// How to join the samples
    #[arg(long, value_enum, default_value_t = Rule::Trapezoid)]
    rule: Rule,

    /// The distance between samples
    #[arg(long, value_name = "H", default_value_t = 1.0, allow_hyphen_values = true, conflicts_with = "x")]
    dx: f64,

    /// The positions of the samples: a .npy file, or a column of the table
    #[arg(long, value_name = "FILE.npy|COLUMN")]
    x: Option<String>,

    /// The column of samples, by name or by number from 1
    #[arg(long, value_name = "COLUMN")]
    y: Option<String>,

    /// The axis to integrate along, from 0, or from the end if negative
    #[arg(long, value_name = "N", default_value_t = -1, allow_negative_numbers = true)]
    axis: isize,

    /// An older Simpson rule for an even number of samples
    #[arg(long, value_name = "avg|first|last", value_parser = str::parse::<Even>)]
    even: Option<Even>,

    /// Give the running integral, with one value for each interval
    #[arg(long)]
    cumulative: bool,

    /// Start the running integral with this value, which must be 0 for the trapezoid rule
    #[arg(long, value_name = "VALUE", requires = "cumulative", allow_hyphen_values = true)]
    initial: Option<f64>,

    /// Save the result, in place of printing it as text
    #[arg(long, value_name = "FILE.npy")]
    out: Option<PathBuf>,

    #[command(flatten)]
    format: table::Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Rule {
    Trapezoid,
    Simpson,
    #[value(alias = "romb")]
    Romberg,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let misuse = |message: &str| Err(clap::Error::raw(ErrorKind::ArgumentConflict, message).into());
    let rule = match (args.rule, args.cumulative) {
        (Rule::Simpson, false) => integrate::simpson,
        _ if args.even.is_some() => return misuse("--even needs --rule simpson, without --cumulative"),
        (Rule::Simpson, true) => integrate::cumulative_simpson,
        (Rule::Trapezoid, false) => integrate::trapezoid,
        (Rule::Trapezoid, true) => integrate::cumulative_trapezoid,
        (Rule::Romberg, false) if args.x.is_none() => integrate::romb,
        (Rule::Romberg, _) => return misuse("--rule romberg takes neither --x nor --cumulative"),
    };
    if !args.dx.is_finite() {
        return misuse("--dx must be a finite number");
    }
    check_out(args.out.as_deref(), [Some(&*args.file), args.x.as_deref().map(Path::new)])?;
    let device = match options.device {
        // Integrating a file on the CPU takes less time than copying it to a GPU.
        DeviceChoice::Auto => options.device_options().open(DeviceId::Cpu),
        DeviceChoice::Named(_) => options.open_device(),
    }?;
    let (y, x) = read(&args, &device)?;

    let mut how = integrate::Options::new().dx(args.dx).axis(args.axis).even(args.even.unwrap_or_default());
    if let Some(x) = &x {
        how = how.x(x);
    }
    if let Some(initial) = args.initial {
        how = how.initial(initial);
    }
    let result = rule(&y, &how)?;
    if let Some(path) = &args.out {
        npy::write(path, &result)?;
    }
    match (options.json, args.out) {
        (true, _) => listing::print_json(&result),
        (false, None) => listing::print_text(&result),
        (false, Some(_)) => Ok(()),
    }
}

/// The samples, and their positions if given.
fn read(args: &Args, device: &Device) -> Result<(DynArray, Option<DynArray>)> {
    let is_npy = |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("npy"));
    let unreadable = || format!("cannot read {}", args.file.display());
    let bytes = std::fs::read(&args.file).with_context(unreadable)?;
    let x = args.x.as_deref();
    let x_from_file = |x: Option<&str>| x.map(|path| npy::read(path.as_ref(), device)).transpose();
    if is_npy(&args.file) || bytes.starts_with(npy::MAGIC) {
        ensure!(args.y.is_none(), "--y picks a column of a table, but {} is an array", args.file.display());
        return Ok((npy::parse(bytes, device).with_context(unreadable)?, x_from_file(x)?));
    }
    let x_column = x.filter(|x| !is_npy(x.as_ref()));
    let columns = table::read(&bytes, &args.format, args.y.as_deref(), x_column).with_context(unreadable)?;
    let x = match (x_column, columns.whole_x) {
        (None, _) => x_from_file(x)?,
        (_, Some(whole_x)) => Some(Array::from_slice(device, &whole_x)?.into_dyn()),
        (_, None) => Some(Array::from_slice(device, &columns.x)?.into_dyn()),
    };
    Ok((Array::from_slice(device, &columns.y)?.into_dyn(), x))
}
