//! Our side of the conjugate gradient benchmarks, as JSON for `benches/sparse.py`, which poses CuPy the same problems.

use std::time::Instant;

use anyhow::{Result, bail};
use kernsmith_array::Array;
use kernsmith_runtime::Device;
use kernsmith_sparse::{Error, Plan, Preconditioner, SolveOptions, Solver};
use serde_json::{Value, json};

use crate::matrices::poisson;

const ITERATIONS: usize = 200;
const TIME_STEPS: usize = 200;

/// Only the first of the two loops has kernels to compile or load.
pub fn time_loops(device: &Device, side: usize) -> Result<()> {
    println!("{}\n{}", time_loop(device, side)?, time_loop(device, side)?);
    Ok(())
}

fn pattern(device: &Device, rows: usize) -> Result<Array<f64>> {
    Ok(Array::from_slice(device, &(0..rows).map(|row| 1.0 + (row % 7) as f64 / 8.0).collect::<Vec<_>>())?)
}

fn options() -> SolveOptions {
    SolveOptions::new().preconditioner(Preconditioner::None)
}

pub fn iterations(device: &Device, side: usize) -> Result<()> {
    let (plan, mut solver) = (Plan::new(device, &poisson(side)?)?, Solver::new());
    let b = pattern(device, plan.matrix().shape()[0])?;
    let mut times = Vec::new();
    loop {
        let (mut x, start) = (Array::<f64>::zeros(device, b.len())?, Instant::now());
        let outcome = solver.solve(&plan, &b, &mut x, &options().max_iterations(ITERATIONS));
        let Err(Error::Unsolved(unsolved)) = outcome else {
            bail!("expected the limit, but got {outcome:?}")
        };
        times.push(start.elapsed().as_secs_f64() / ITERATIONS as f64);
        if times.len() == 3 {
            times.sort_by(f64::total_cmp);
            println!("{}", json!({"seconds": times[1], "best_residual": unsolved.report.relative_residual}));
            return Ok(());
        }
    }
}

/// Implicit steps of the heat equation, `(I + L) u' = u`, each started from `u`.
fn time_loop(device: &Device, side: usize) -> Result<Value> {
    let laplacian = poisson(side)?;
    let values: Vec<f64> =
        laplacian.values::<f64>()?.iter().map(|&it| if it > 0.0 { it + 1.0 } else { it }).collect();
    let (matrix, mut b) = (laplacian.with_values(&values)?, pattern(device, side.pow(3))?);
    let (mut x, mut solver, mut iterations) = (b.copy_to(device)?, Solver::new(), 0);
    let start = Instant::now();
    let plan = Plan::new(device, &matrix)?;
    for _ in 0..TIME_STEPS {
        iterations += solver.solve(&plan, &b, &mut x, &options())?.iterations;
        b.copy_from(&x)?;
    }
    let seconds = start.elapsed().as_secs_f64();
    Ok(json!({"seconds": seconds, "iterations": iterations, "sum": x.to_vec()?.iter().sum::<f64>()}))
}
