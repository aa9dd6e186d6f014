//! The samples of an integral and their positions, from whichever files hold them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use kernsmith::{Array, Buffer, DType, Device, DynArray, Layout};

use super::Args;
use crate::arrays::{self, Content};
use crate::destination::extension;
use crate::output;
use crate::table::{self, Positions};
use crate::time_unit::TimeUnit;

pub struct Input {
    pub y: DynArray,
    pub x: Option<DynArray>,
    /// The unit of `x`, if it was made from dates or times.
    pub unit: Option<TimeUnit>,
}

pub fn read(args: &Args, device: &Device) -> Result<Input> {
    let input = read_files(args, device)?;
    ensure!(args.time_unit.is_none() || input.unit.is_some(), "--time-unit needs an --x of dates or times");
    Ok(input)
}

fn read_files(args: &Args, device: &Device) -> Result<Input> {
    let name = args.file.display();
    let unreadable = || format!("cannot read {name}");
    let stream = match arrays::open(&args.file, device).with_context(unreadable)? {
        Content::Table(stream) => stream,
        Content::Times(..) => bail!("{name} holds dates or times, which serve only as the positions of --x"),
        Content::Numbers(y) => {
            ensure!(args.y.is_none(), "--y picks a column of a table, but {name} is an array");
            ensure!(
                !args.format.bridge_gaps,
                "--bridge-gaps fills the cells of a table, but {name} is an array"
            );
            return with_file_of_positions(y, args, device);
        }
    };
    let is_file = |x: &str| matches!(extension(x.as_ref()).as_deref(), Some("npy" | "mtx"));
    let column = args.x.as_deref().filter(|x| !is_file(x));
    ensure!(
        !args.format.bridge_gaps || column.is_some() || args.x.is_none(),
        "--bridge-gaps needs the positions as a column of the table"
    );
    let samples = table::read(stream, &args.format, args.y.as_deref(), column).with_context(unreadable)?;
    samples.notes.iter().for_each(|note| output::note(format_args!("note: {note}")));
    let y = upload(samples.y, device)?;
    let unit = samples.unit.map(|unit| args.time_unit.unwrap_or(unit));
    let x = match samples.x {
        None => return with_file_of_positions(y, args, device),
        Some(Positions::Whole(x)) => upload(x, device)?,
        Some(Positions::Real(mut x)) => {
            unit.map_or(Ok(()), |unit| TimeUnit::SECONDS.convert(&mut x, unit))?;
            upload(x, device)?
        }
    };
    Ok(Input { y, x: Some(x), unit })
}

/// Takes `values`, so that only one column at a time is held twice.
fn upload<T: kernsmith::Element>(values: Vec<T>, device: &Device) -> Result<DynArray> {
    Ok(Array::from_slice(device, &values)?.into_dyn())
}

fn with_file_of_positions(y: DynArray, args: &Args, device: &Device) -> Result<Input> {
    let Some(path) = args.x.as_deref().map(Path::new) else { return Ok(Input { y, x: None, unit: None }) };
    let attempt = || -> Result<_> {
        let (ticks, count, own_unit) = match arrays::open(path, device)? {
            Content::Numbers(x) => return Ok((x, None)),
            Content::Table(stream) => return Ok((arrays::only_column(stream, device)?, None)),
            Content::Times(ticks, count, unit) => (ticks, count, unit),
        };
        let (shape, ticks) = (ticks.shape().to_vec(), ticks.view().typed::<i64>()?.to_vec()?);
        if let Some(index) = ticks.iter().position(|&tick| tick == i64::MIN) {
            bail!("element {index} is NaT, which is no position");
        }
        // Subtracting first keeps close timestamps apart.
        let since_first =
            |&tick: &i64| ((i128::from(tick) - i128::from(ticks[0])) * i128::from(count)) as f64;
        let (mut x, unit): (Vec<_>, _) =
            (ticks.iter().map(since_first).collect(), args.time_unit.unwrap_or(own_unit));
        own_unit.convert(&mut x, unit)?;
        let buffer = Buffer::from_slice(device, kernsmith::bytemuck::cast_slice::<_, u8>(&x))?;
        Ok((DynArray::from_buffer(buffer, DType::F64, Layout::row_major(shape)?)?, Some(unit)))
    };
    let (x, unit) = attempt().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Input { y, x: Some(x), unit })
}
