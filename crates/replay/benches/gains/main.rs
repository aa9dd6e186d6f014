//! What specialising and tuning gain on a stencil and a tiled matrix product, on the device that `KERNSMITH_DEVICE` names.
//!
//! `benches/tuning.py` reads the lines of JSON, whose times are seconds. `--quick` takes small sizes.

use kernsmith_replay::{Capture, ReplayOptions, Result, TuneOptions};
use kernsmith_runtime::{Arg, Buffer, CaptureOptions, DType, Device, Elements, Grid, Source};
use serde_json::json;

fn main() -> Result<()> {
    let (device, folder) = (Device::best()?, tempfile::tempdir().expect("a temporary folder"));
    let module = device.compile(Source::new("kernels.cu", include_str!("kernels.cu")))?;
    let (side, order): (u32, u32) = match device.is_gpu() {
        _ if std::env::args().any(|argument| argument == "--quick") => (256, 128),
        true => (4096, 2048),
        false => (1024, 256),
    };
    let mut random = fastrand::Rng::with_seed(1);
    let mut values = |count: u32| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    let floats = Elements::new(DType::F32, 0);
    let capturing = CaptureOptions::new(folder.path()).start();

    let (image, weights) = (values(side * side), values(49));
    let (input, mut output) =
        (Buffer::from_slice(&device, &image)?, Buffer::zeros(&device, 4 * image.len())?);
    let (width, bytes) = (side as i32, kernsmith_runtime::bytemuck::cast_slice(&weights));
    let args = (
        Arg::elements(&input, floats),
        Arg::elements_mut(&mut output, floats),
        width,
        width,
        2i32,
        Arg::bytes(bytes),
    );
    // SAFETY: both arrays are `side` squared.
    unsafe { module.kernel("stencil")?.launch(Grid::new((side / 16, side / 16), (16, 16)), args) }?;
    let (at, row) = (100 * side as usize + 200, side as usize);
    let term =
        |tap: usize| weights[tap / 5 * 7 + tap % 5] * image[at + tap / 5 * row + tap % 5 - 2 * row - 2];
    assert!((output.to_vec::<f32>()?[at] - (0..25).map(term).sum::<f32>()).abs() < 1e-4);

    let (left, right, n) = (values(order * order), values(order * order), order as usize);
    let (a, b) = (Buffer::from_slice(&device, &left)?, Buffer::from_slice(&device, &right)?);
    let (mut c, size) = (Buffer::zeros(&device, a.len())?, order as i32);
    let args = (
        Arg::elements(&a, floats),
        Arg::elements(&b, floats),
        Arg::elements_mut(&mut c, floats),
        size,
        size,
        size,
    );
    // SAFETY: all three are `order` squared.
    unsafe { module.kernel("matmul")?.launch(Grid::new((order / 16, order / 16), (16, 16)), args) }?;
    assert!(
        (c.to_vec::<f32>()?[37 * n + 99] - (0..n).map(|k| left[37 * n + k] * right[k * n + 99]).sum::<f32>())
            .abs()
            < 1e-3
    );

    let captures = capturing.finish()?;
    let blocks = TuneOptions::new()
        .param("block", ["8x8", "16x16", "32x4", "32x8", "32x16", "64x4", "128x1", "128x2", "256x1"]);
    report(
        &device,
        &format!("5 x 5 stencil on {side} x {side}"),
        &Capture::open(&captures[0])?,
        &["width", "height", "radius", "weights"],
        &blocks,
    )?;
    let tiles = TuneOptions::new().param("TILE", [16, 32, 64]).param("ROWS", [1, 2, 4, 8, 16]);
    report(
        &device,
        &format!("Tiled product of order {order}"),
        &Capture::open(&captures[1])?,
        &["m", "n", "k"],
        &tiles.block("TILE, TILE / ROWS").grid("n / TILE, m / TILE"),
    )
}

fn report(
    device: &Device,
    work: &str,
    capture: &Capture,
    fixed: &[&str],
    search: &TuneOptions,
) -> Result<()> {
    let plain = ReplayOptions::new().repeat(if device.is_gpu() { 31 } else { 5 });
    let specialized = fixed.iter().fold(plain.clone(), ReplayOptions::specialize);
    for (names, options) in [(["as written", "tuned"], plain), (["specialised", "both"], specialized)] {
        // SAFETY: both kernels check every index.
        let tuning = unsafe { capture.tune(device, &search.clone().replay(options).check(false), |_| ()) }?;
        for (name, variant) in
            names.iter().zip([tuning.baseline, tuning.best.expect("some variant is right")])
        {
            let seconds = variant.seconds.expect("the kernel as written is right");
            println!("{}", json!({"work": work, "form": name, "ours": seconds, "params": variant.params}));
        }
    }
    Ok(())
}
