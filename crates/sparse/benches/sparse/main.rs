//! Sparse benchmarks. `products` times its peers itself; `benches/sparse.py` runs the other two beside theirs.
//!
//! ```text
//! sparse products DEVICE [--scale=S] [--threads=N] [--layouts] [MATRIX]...
//! sparse solver DEVICE
//! sparse read FILE
//! ```

mod cusparse;
mod matrices;
mod mkl;
mod peer;
mod solver;

use std::time::Instant;

use anyhow::{Result, bail};
use kernsmith_runtime::{DType, Device, DeviceOptions};
use kernsmith_sparse::{Error, Layout, Matrix, Plan, PlanOptions};

use crate::peer::Operands;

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
        ["solver", device] => solver::run(&options.open(device.parse()?)?),
        ["read", file] => read(file),
        [] => products(&options.open_best()?, &matrices::NAMES, 1.0, false),
        _ => bail!("expected `products DEVICE`, `solver DEVICE` or `read FILE`"),
    }
}

type Peer = Box<dyn Fn(&Matrix, &mut Operands) -> Result<[f64; 2]>>;

fn products(device: &Device, names: &[&str], scale: f64, every_layout: bool) -> Result<()> {
    let (peer, title): (Peer, _) = if device.is_gpu() {
        let cusparse = cusparse::Cusparse::load(device)?;
        (
            Box::new(move |matrix, operands| cusparse.times(matrix, operands)),
            "cuSPARSE CSR/COO | with sliced ELL",
        )
    } else {
        let mkl = mkl::Mkl::load(device.info().multiprocessors)?;
        (Box::new(move |matrix, operands| mkl.times(matrix, operands)), "MKL | optimised")
    };
    println!(
        "{device}\nmatrix | type | layout | bytes/entry | ms | {title} | planning s | products to repay"
    );
    let mut speedups = Vec::new();
    for name in names {
        let double = matrices::generate(name, scale)?;
        for dtype in [DType::F64, DType::F32] {
            let (matrix, mut operands) = (double.cast(dtype)?, Operands::new(device, &double, dtype)?);
            let start = Instant::now();
            let plan = Plan::new(device, &matrix)?;
            let planning = start.elapsed().as_secs_f64();
            let ours = operands.time(|x, y| Ok(plan.multiply(x, y)?))?;
            let [plain, best] = peer(&matrix, &mut operands)?;
            let (layout, bytes) = (plan.explain().layout, plan.explain().bytes_per_entry);
            let repaid =
                if ours < plain { format!("{:.0}", planning * 1e3 / (plain - ours)) } else { "never".into() };
            println!(
                "{name} | {dtype} | {layout} | {bytes:.2} | {ours:.3} | {plain:.3} ({:.2}x) | {best:.3} ({:.2}x) | \
                 {planning:.2} | {repaid}",
                plain / ours,
                best / ours
            );
            if matrices::NAMES[..6].contains(name) {
                speedups.push([plain / ours, best / ours]);
            }
            if every_layout {
                other_layouts(&plan, &mut operands)?;
            }
        }
    }
    let mean =
        |peer: usize| (speedups.iter().map(|it| it[peer].ln()).sum::<f64>() / speedups.len() as f64).exp();
    if !speedups.is_empty() {
        println!("geometric mean of {}: {:.2}x | {:.2}x", speedups.len(), mean(0), mean(1));
    }
    Ok(())
}

/// Shows what the choice was worth.
fn other_layouts(chosen: &Plan, operands: &mut Operands) -> Result<()> {
    let others = Layout::ALL.iter().filter(|&&layout| layout != chosen.explain().layout);
    let others = others.map(|&layout| (layout.name(), PlanOptions::new().layout(layout)));
    let plain = chosen.explain().dictionary.map(|_| ("no dictionary", PlanOptions::new().dictionary(false)));
    let mut times = Vec::new();
    for (name, options) in others.chain(plain) {
        match Plan::with_options(chosen.device(), chosen.matrix(), options) {
            Err(Error::DoesNotApply { .. }) => {}
            plan => {
                let plan = plan?;
                times.push(format!("{name} {:.3}", operands.time(|x, y| Ok(plan.multiply(x, y)?))?));
            }
        }
    }
    println!("    forced: {}", times.join(", "));
    Ok(())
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
        serde_json::json!({"seconds": seconds, "nnz": matrix.nnz(), "sum": sum, "bytes": bytes, "peak": peak})
    );
    Ok(())
}
