//! What running CUDA source on one CPU core costs: against a plain loop, at a barrier, and to compile.
//!
//! `benches/runtime.py` reads the lines of JSON, whose times are seconds. `--quick` does the least.

use std::time::Instant;

use kernsmith_runtime::{
    Arg, Buffer, Cache, CompileOptions, DType, Device, DeviceId, DeviceOptions, Elements, Grid, Module,
    Result,
};
use serde_json::json;

const PLAIN_LOOP: &str = r#"extern "C" void saxpy(const float* x, float* y, float a, int n) {
    for (int i = 0; i < n; ++i) y[i] = a * x[i] + y[i];
}"#;

const SMALL_KERNEL: &str = "__global__ void saxpy(const float* x, float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}";

fn main() -> Result<()> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let device = DeviceOptions::new().threads(1).cache(Cache::at(folder.path())).open(DeviceId::Cpu)?;
    let module = device.compile(include_str!("kernels.cu"))?;
    let quick = std::env::args().any(|argument| argument == "--quick");
    let runs = |usual: usize| if quick { 1 } else { usual };
    for &n in &[1 << 15, 1 << 20, 1 << 25][..runs(3)] {
        saxpy(&module, n, runs((1 << 28) / n))?;
    }
    for (kernel, threads, rounds) in [
        ("barriers", 64, 64),
        ("barriers", 256, 64),
        ("barriers", 1024, 64),
        ("barriers", 256, 1),
        ("shuffles", 256, 64),
    ] {
        waiting(&module, kernel, threads, rounds, runs(200))?;
    }
    for header in ["", "math.h", "cuda_fp16.h", "cooperative_groups.h"] {
        compiling(&device, header, runs(5))?;
    }
    Ok(())
}

/// The fastest and the median of `runs` runs, in seconds. They differ most on a shared machine.
fn time(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<[f64; 2]> {
    let once = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64())
    };
    let mut times: Vec<_> = (0..runs).map(once).collect::<Result<_>>()?;
    times.sort_by(f64::total_cmp);
    Ok([times[0], times[runs / 2]])
}

fn saxpy(module: &Module, n: usize, runs: usize) -> Result<()> {
    let device = module.device();
    // SAFETY: the source has no initialisers, and the type is that of its function.
    let library = unsafe { device.compile_host(PLAIN_LOOP, &CompileOptions::new().option("-O3")) }?;
    // SAFETY: as above.
    let plain: unsafe extern "C" fn(*const f32, *mut f32, f32, i32) = unsafe { library.function("saxpy") }?;
    let values: Vec<_> = (0..n).map(|i| (i % 1000) as f32).collect();
    let expected: Vec<_> = values.iter().map(|value| 1.5 * value).collect();
    let (x, mut y) = (Buffer::from_slice(device, &values)?, Buffer::zeros(device, 4 * n)?);

    let mut fastest = |work: &dyn Fn(&mut Buffer) -> Result<()>| {
        y.write(0, &values)?;
        work(&mut y)?;
        assert!(y.to_vec::<f32>()? == expected, "wrong result");
        time(runs, || work(&mut y)).map(|[fastest, _]| fastest)
    };
    let baseline = fastest(&|y| {
        // SAFETY: both buffers hold `n` floats, in host memory.
        unsafe { plain(x.address() as _, y.address() as _, 0.5, n as i32) };
        Ok(())
    })?;
    let (covering, few) = (Grid::covering(n), Grid::new(32, 256));
    for (index, grid, form) in [
        ("int", covering, "`int` index"),
        ("unsigned", covering, "`unsigned` index"),
        ("size_t", covering, "`size_t` index"),
        ("strided", covering, "grid-stride loop, one element a thread"),
        ("strided", few, "grid-stride loop, 32 blocks"),
    ] {
        let kernel = module.kernel(&format!("saxpy_{index}"))?;
        let ours = fastest(&|y| {
            let floats = Elements::new(DType::F32, 0);
            let args = (Arg::elements(&x, floats), Arg::elements_mut(y, floats), 0.5f32, n as i32);
            // SAFETY: both buffers hold `n` floats.
            unsafe { kernel.launch(grid, args) }
        })?;
        println!("{}", json!({"work": "saxpy", "form": form, "n": n, "ours": ours, "plain": baseline}));
    }
    Ok(())
}

fn waiting(module: &Module, name: &str, threads: u32, rounds: i32, runs: usize) -> Result<()> {
    let (kernel, count) = (module.kernel(name)?, 1 << 12);
    let mut out = vec![0; count];
    // SAFETY: there is an element for each thread.
    let [_, median] =
        time(runs, || unsafe { kernel.launch(Grid::covering_with(count, threads), (&mut out, rounds)) })?;
    let expected = |at: usize| ((at as i32 % threads as i32) ^ (rounds & 1)) + rounds;
    assert!(out.iter().enumerate().all(|(at, &value)| value == expected(at)), "wrong result");
    let each = median / (count as f64 * f64::from(rounds));
    println!("{}", json!({"work": name, "threads": threads, "rounds": rounds, "ours": each}));
    Ok(())
}

fn compiling(device: &Device, header: &str, runs: usize) -> Result<()> {
    let include = if header.is_empty() { String::new() } else { format!("#include <{header}>") };
    let mut run = 0;
    let [_, median] = time(runs, || {
        run += 1;
        let module = device.compile(format!("// {run}\n{include}\n{SMALL_KERNEL}"))?;
        assert!(!module.was_cached());
        Ok(())
    })?;
    println!("{}", json!({"work": "compile", "header": header, "ours": median}));
    Ok(())
}
