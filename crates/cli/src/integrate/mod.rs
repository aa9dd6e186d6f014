//! `kernsmith integrate`: the integral of the samples in a .npy file or a table.

mod input;
mod listing;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::error::ErrorKind;
use kernsmith::DeviceId;
use kernsmith::integrate::{self, Even};

use self::input::Input;
use crate::arrays::{self, check_out};
use crate::options::{DeviceChoice, Options};
use crate::time_unit::TimeUnit;
use crate::{output, table};

#[derive(clap::Args)]
pub struct Args {
    /// The samples: a .npy or Matrix Market file, or a table, plain or gzipped
    file: PathBuf,

    /// How to join the samples
    #[arg(long, value_enum, default_value_t = Rule::Trapezoid)]
    rule: Rule,

    /// The distance between samples
    #[arg(long, value_name = "H", default_value_t = 1.0, allow_hyphen_values = true, conflicts_with = "x")]
    dx: f64,

    /// The positions of the samples, which may be dates or times: a .npy or .mtx file, or a column of the table
    #[arg(long, value_name = "FILE.npy|COLUMN")]
    x: Option<String>,

    /// The unit of positions that are dates or times [default: seconds, days for dates, or the array's own]
    #[arg(long, value_name = "UNIT", requires = "x", value_parser = TimeUnit::parse)]
    time_unit: Option<TimeUnit>,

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
    #[arg(long, value_name = "FILE.npy|.csv|.mtx")]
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
    let Input { y, x, unit } = input::read(&args, &device)?;
    if let Some(out) = &args.out {
        arrays::check_axes(out, y.shape().len().saturating_sub(usize::from(!args.cumulative)))?;
    }

    let mut how = integrate::Options::new().dx(args.dx).axis(args.axis).even(args.even.unwrap_or_default());
    if let Some(x) = &x {
        how = how.x(x);
    }
    if let Some(initial) = args.initial {
        how = how.initial(initial);
    }
    let result = rule(&y, &how)?;
    if let Some(path) = &args.out {
        arrays::write(path, &result)?;
    }
    if let (Some(unit), false) = (unit, options.json) {
        output::note(format_args!("note: the result is in the samples' unit times {}", unit.name));
    }
    match (options.json, args.out) {
        (true, _) => listing::print_json(&result, unit.map(|unit| unit.name)),
        (false, None) => listing::print_text(&result),
        (false, Some(_)) => Ok(()),
    }
}
