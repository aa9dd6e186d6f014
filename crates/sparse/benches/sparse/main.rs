//! Our side of `benches/sparse.py`, as JSON lines. `products` also times cuSPARSE or MKL.
//!
//! ```text
//! sparse products DEVICE [--scale=S] [--threads=N] [--layouts] [MATRIX]...
//! sparse iterations DEVICE SIDE
//! sparse time-loops DEVICE SIDE
//! sparse read FILE
//! ```

mod cusparse;
mod matrices;
mod mkl;
mod peer;
mod solver;

use std::time::Instant;

use anyhow::{Result, bail};
use kernsmith_array::{Array, DynArray};
use kernsmith_runtime::{Buffer, DType, Device, DeviceOptions};
use kernsmith_sparse::{Error, Layout, Matrix, Plan, PlanOptions};
use serde_json::{Value, json};

use crate::peer::{Operands, Product};

fn main() -> Result<()> {
    let all: Vec<_> = std::env::args().skip(1).collect();
    let (flags, words): (Vec<_>, Vec<_>) =
        all.iter().map(String::as_str).partition(|it| it.starts_with("--"));
    let flag = |name| flags.iter().find_map(|flag| flag.strip_prefix(name));
    let options = DeviceOptions::new().threads(flag("--threads=").unwrap_or("0").parse()?);
    match words[..] {
        ["products", device, ref names @ ..] => {
            let names = if names.is_empty() { &matrices::NAMES } else { names };
            let scale = flag("--scale=").unwrap_or("1").parse()?;
            products(&options.open(device.parse()?)?, names, scale, flag("--layouts").is_some())
        }
        ["iterations", device, side] => solver::iterations(&options.open(device.parse()?)?, side.parse()?),
        ["time-loops", device, side] => solver::time_loops(&options.open(device.parse()?)?, side.parse()?),
        ["read", file] => read(file),
        [] => products(&options.open_best()?, &matrices::NAMES, 1.0, false),
        _ => bail!("expected `products`, `iterations`, `time-loops` or `read`, with its arguments"),
    }
}

type Peer = Box<dyn Fn(Product, &Matrix, &mut Operands) -> Result<[f64; 3]>>;

fn products(device: &Device, names: &[&str], scale: f64, every_layout: bool) -> Result<()> {
    let peer: Peer = if device.is_gpu() {
        let cusparse = cusparse::Cusparse::load(device)?;
        Box::new(move |ours, matrix, operands| {
            let (ours, [plain, best]) = (operands.time(ours)?, cusparse.times(matrix, operands)?);
            Ok([ours, plain, best])
        })
    } else {
        let mkl = mkl::Mkl::load(device.info().multiprocessors)?;
        Box::new(move |ours, matrix, operands| mkl.times(ours, matrix, operands))
    };
    for name in names {
        let double = matrices::generate(name, scale)?;
        for dtype in [DType::F64, DType::F32] {
            let (matrix, mut operands) = (double.cast(dtype)?, Operands::new(device, &double, dtype)?);
            let start = Instant::now();
            let plan = Plan::new(device, &matrix)?;
            let planning = start.elapsed().as_secs_f64();
            let [ours, plain, best] = peer(&|x, y| Ok(plan.multiply(x, y)?), &matrix, &mut operands)?;
            let forced = every_layout.then(|| other_layouts(&plan, &mut operands)).transpose()?;
            let on_gpu = device.is_gpu().then(|| planned_on_gpu(&matrix, &mut operands)).transpose()?;
            let line = json!({
                "matrix": name, "dtype": dtype.to_string(), "plan": plan.explain(), "planning": planning,
                "ours": ours, "plain": plain, "best": best, "forced": forced, "on_gpu": on_gpu,
            });
            println!("{line}");
        }
    }
    Ok(())
}

/// The same matrix from arrays that are on the GPU. Its products were compiled for the host's plan.
fn planned_on_gpu(matrix: &Matrix, operands: &mut Operands) -> Result<Value> {
    let device = &operands.device;
    let offsets = Array::from_slice(device, &peer::narrow_offsets(matrix)?)?;
    let columns = Array::<i32>::from_slice(device, bytemuck::cast_slice(matrix.columns()))?;
    let values = Buffer::from_slice(device, peer::value_bytes(matrix)?)?;
    let values = DynArray::from_buffer(values, matrix.dtype(), columns.layout().clone())?;
    let plan = || Plan::from_csr(matrix.shape(), &offsets, &columns, &values, PlanOptions::new());
    drop(plan()?);
    device.synchronize()?;
    let (start, plan) = (Instant::now(), plan()?);
    device.synchronize()?;
    let planning = start.elapsed().as_secs_f64();
    let ours = operands.time(|x, y| Ok(plan.multiply(x, y)?))?;
    Ok(json!({"plan": plan.explain(), "planning": planning, "ours": ours}))
}

/// What the choice was worth.
fn other_layouts(chosen: &Plan, operands: &mut Operands) -> Result<Value> {
    let others = Layout::ALL.iter().filter(|&&layout| layout != chosen.explain().layout);
    let others = others.map(|&layout| (layout.name(), PlanOptions::new().layout(layout)));
    let plain = chosen.explain().dictionary.map(|_| ("no dictionary", PlanOptions::new().dictionary(false)));
    let mut times = json!({});
    for (name, options) in others.chain(plain) {
        match Plan::with_options(chosen.device(), chosen.matrix(), options) {
            Err(Error::DoesNotApply { .. }) => {}
            plan => {
                let plan = plan?;
                times[name] = operands.time(|x, y| Ok(plan.multiply(x, y)?))?.into();
            }
        }
    }
    Ok(times)
}

fn read(file: &str) -> Result<()> {
    let start = Instant::now();
    let matrix = Matrix::read(file)?;
    let seconds = start.elapsed().as_secs_f64();
    let bytes = size_of_val(matrix.offsets()) + matrix.nnz() * (size_of::<u32>() + matrix.dtype().size());
    let sum: f64 = matrix.values::<f64>()?.iter().sum();
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse::<usize>().ok());
    let peak = peak.map(|kibibytes| kibibytes * 1024);
    println!(
        "{}",
        json!({"seconds": seconds, "nnz": matrix.nnz(), "sum": sum, "bytes": bytes, "peak": peak})
    );
    Ok(())
}
