//! `kernsmith spmv`: a sparse matrix times a vector.

use std::path::PathBuf;

use anyhow::Result;
use kernsmith::{DeviceId, DynArray};

use super::MatrixArgs;
use super::vector::{Vector, save_or_print};
use crate::arrays::check_out;
use crate::interrupt::interruptible;
use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    matrix: MatrixArgs,

    /// The vector to multiply [default: all ones]
    #[arg(long, value_name = "x.npy|.mtx|.csv")]
    x: Option<PathBuf>,

    /// Multiply by the transpose, without conjugating it
    #[arg(long)]
    transpose: bool,

    /// Save the product here, in place of printing it
    #[arg(long, value_name = "y.npy|.mtx|.csv")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    check_out(args.out.as_deref(), [Some(&*args.matrix.matrix), args.x.as_deref()])?;
    let (plan, y) = interruptible(|_| -> Result<_> {
        let cpu = options.device_options().open(DeviceId::Cpu)?;
        let mut matrix = args.matrix.read(&cpu)?;
        if args.transpose {
            matrix = cpu.install(|| matrix.transpose())?;
        }
        let [rows, columns] = matrix.shape();
        let x = Vector::read(args.x.as_deref(), columns, 1.0, &cpu)?;
        // One product never repays starting a GPU, but whoever asks for the plan wants to see the GPU's.
        let plan = args.matrix.plan(matrix, &[&x], cpu, args.matrix.explain, options)?;
        let (device, dtype) = (plan.device(), plan.matrix().dtype());
        let (x, mut y) = (x.upload(device, dtype)?, DynArray::zeros(device, dtype, rows)?);
        plan.multiply(&x, &mut y)?;
        Ok((plan, y))
    })??;
    save_or_print(
        "y",
        &y,
        args.out.as_deref(),
        options.json,
        args.matrix.document(&plan),
        &args.matrix.heading(&plan),
    )
}
