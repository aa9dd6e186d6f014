//! `kernsmith spmv`: a sparse matrix times a vector, or times each column of a dense matrix.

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

    /// The vector to multiply, or a matrix with one in each column [default: all ones]
    #[arg(long, value_name = "x.npy|.mtx|.csv")]
    x: Option<PathBuf>,

    /// Multiply by the transpose, without conjugating it
    #[arg(long)]
    transpose: bool,

    /// Multiply the product by this
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true)]
    alpha: f64,

    /// Add this to the product, times --beta
    #[arg(long, value_name = "y.npy|.mtx|.csv")]
    y: Option<PathBuf>,

    /// The factor of --y
    #[arg(long, default_value_t = 1.0, allow_negative_numbers = true, requires = "y")]
    beta: f64,

    /// Save the product here, in place of printing it
    #[arg(long, value_name = "y.npy|.mtx|.csv")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    check_out(args.out.as_deref(), [Some(&*args.matrix.matrix), args.x.as_deref(), args.y.as_deref()])?;
    let (plan, y) = interruptible(|_| -> Result<_> {
        let cpu = options.device_options().open(DeviceId::Cpu)?;
        let mut matrix = args.matrix.read(&cpu)?;
        if args.transpose {
            matrix = cpu.install(|| matrix.transpose())?;
        }
        let [rows, columns] = matrix.shape();
        let x = match &args.x {
            Some(path) => Vector::read_columns(path, columns, &cpu)?,
            None => Vector::read(None, columns, 1.0, &cpu)?,
        };
        let added = args.y.as_deref().map(|path| Vector::read_columns(path, rows, &cpu)).transpose()?;
        let shape: Vec<_> = [rows].into_iter().chain(x.vectors).collect();
        // One product never repays starting a GPU, but whoever asks for the plan wants to see the GPU's.
        let inputs: Vec<_> = [&x].into_iter().chain(&added).collect();
        let plan = args.matrix.plan(matrix, &inputs, cpu, args.matrix.explain, options)?;
        let (device, dtype) = (plan.device(), plan.dtype());
        let (beta, mut y) = match added {
            Some(added) => (args.beta, added.upload(device, dtype)?),
            None => (0.0, DynArray::zeros(device, dtype, shape)?),
        };
        plan.multiply_add(args.alpha, &x.upload(device, dtype)?, beta, &mut y)?;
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
