//! Seeded shapes, strides and axes, against the plain reference.

use kernsmith_array::{Array, DynArray, Layout};
use kernsmith_integrate::{self as integrate, Even, Options};
use kernsmith_runtime::{Buffer, DType, Device, Result};

use crate::{assert_close, devices, numbers, reference};

/// Row-major `values` (two for each complex number) with the axes in any order in memory, and perhaps one reversed.
fn shuffled(
    device: &Device,
    random: &mut fastrand::Rng,
    dtype: DType,
    shape: &[usize],
    values: &[f64],
    flip: bool,
) -> Result<DynArray> {
    let buffer = |device, values: &[f64]| match dtype.align() {
        4 => Buffer::from_slice(device, &Vec::from_iter(values.iter().map(|&it| it as f32))),
        _ => Buffer::from_slice(device, values),
    };
    let mut order: Vec<_> = (0..shape.len()).collect();
    random.shuffle(&mut order);
    let back: Vec<_> =
        (0..shape.len()).map(|axis| order.iter().position(|&it| it == axis).unwrap()).collect();
    let (reversed, step) = (random.usize(..shape.len()), if flip && random.bool() { -1 } else { 1 });
    let cpu = Device::cpu()?;
    let plain = DynArray::from_buffer(buffer(&cpu, values)?, dtype, Layout::row_major(shape)?)?;
    let moved = plain.map_layout(|it| it.step_by(reversed, step)?.permute(&order))?.copy_to(device)?;
    moved.map_layout(|it| it.permute(&back)?.step_by(reversed, step))
}

/// Checks one rule on several arrays. `initial` is given for a running integral.
fn check(dtype: DType, even: Option<Even>, uneven: bool, initial: Option<Option<f64>>) -> Result<()> {
    let parts = dtype.size() / dtype.align();
    let lengths = [1, 2, 3, 4, 31, 33, 64, 514, 1025, 4098, 9001, 70_000, 131_074];
    for (number, device) in devices().iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(dtype as u64 + 20 * u64::from(uneven));
        for n in lengths {
            let mut side =
                || if n > 10_000 { 1 } else { random.choice([1, 1, 2, 4, 5, 3 + 4096 / n / 8]).unwrap() };
            let (outer, inner) = (side(), side());
            let shape = [outer, n, inner];
            // Multiples of 1/8 are exact in every type.
            let y: Vec<_> =
                (0..outer * n * inner * parts).map(|_| f64::from(random.i32(-40..90)) / 8.0).collect();
            let mut x = vec![0.0; outer * n * inner];
            let shared = random.bool();
            for at in inner..x.len() {
                let width = if uneven { f64::from(random.i32(1..9)) / 8.0 } else { 0.25 };
                x[at] = match (at / inner % n, shared && (at % inner > 0 || at >= n * inner)) {
                    (0, _) => 0.0,
                    (k, true) => x[k * inner],
                    _ => x[at - inner] + width,
                };
            }
            // Each kind of stride is another kernel, and emulated ones are slow to compile.
            let samples = shuffled(device, &mut random, dtype, &shape, &y, number == 0)?;
            let positions = match shared {
                true => Array::from_slice(device, &Vec::from_iter((0..n).map(|k| x[k * inner])))?.into_dyn(),
                false => shuffled(device, &mut random, DType::F64, &shape, &x, number == 0)?,
            };
            let options =
                if uneven { Options::new().x(&positions) } else { Options::new().dx(0.25) }.axis(-2);
            let result = match (initial, even) {
                (None, None) => integrate::trapezoid(&samples, &options),
                (None, Some(even)) => integrate::simpson(&samples, &options.even(even)),
                (Some(initial), _) => {
                    let options = if let Some(value) = initial { options.initial(value) } else { options };
                    let rule = if even.is_some() {
                        integrate::cumulative_simpson
                    } else {
                        integrate::cumulative_trapezoid
                    };
                    rule(&samples, &options)
                }
            }?;

            let kept = initial.map_or(1, |initial| n - usize::from(initial.is_none()));
            let (width, mut expected) = (inner * parts, vec![f64::NAN; outer * kept * inner * parts]);
            for (plane, lane) in (0..outer * width).map(|line| (line / width, line % width)) {
                let y: Vec<_> = (0..n).map(|k| y[(plane * n + k) * width + lane]).collect();
                let x: Vec<_> = (0..n).map(|k| x[(plane * n + k) * inner + lane / parts]).collect();
                let mut sums = vec![initial.flatten().filter(|_| lane % parts == 0).unwrap_or(0.0)];
                reference::areas(&y, &x, even)
                    .into_iter()
                    .for_each(|area| sums.push(sums[sums.len() - 1] + area));
                (0..kept).for_each(|k| expected[(plane * kept + k) * width + lane] = sums[n - kept + k]);
            }
            assert_eq!(result.dtype(), dtype);
            let tolerance = if dtype.align() == 4 { 5e-6 } else { 1e-11 };
            assert_close(&numbers(&result), &expected, tolerance, &format!("{:?}", samples.layout()));
        }
    }
    Ok(())
}

#[test]
fn romberg_along_any_axis() -> Result<()> {
    for (number, device) in devices().iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(7);
        for n in [2, 5, 65, 1025, 8193] {
            let (outer, inner) = (random.usize(1..4), random.usize(1..6));
            let y: Vec<_> = (0..outer * n * inner).map(|_| random.f64()).collect();
            let samples = shuffled(device, &mut random, DType::F64, &[outer, n, inner], &y, number == 0)?;
            let line =
                |at: usize| Vec::from_iter((0..n).map(|k| y[(at / inner * n + k) * inner + at % inner]));
            let expected: Vec<_> = (0..outer * inner).map(|at| reference::romberg(&line(at))).collect();
            let result = integrate::romb(&samples, &Options::new().axis(1))?;
            assert_close(&numbers(&result), &expected, 1e-12, &format!("{:?}", samples.layout()));
        }
    }
    Ok(())
}

macro_rules! properties {
    ($($name:ident: $dtype:ident, $even:expr, $uneven:expr, $initial:expr;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            check(DType::$dtype, $even, $uneven, $initial)
        }
    )*};
}

properties! {
    trapezoid_with_dx: C64, None, false, None;
    trapezoid_with_x: F64, None, true, None;
    simpson_with_x: F32, Some(Even::Simpson), true, None;
    simpson_avg_with_dx: F64, Some(Even::Avg), false, None;
    simpson_avg_with_x: F32, Some(Even::Avg), true, None;
    simpson_first_with_dx: F64, Some(Even::First), false, None;
    simpson_last_with_x: C128, Some(Even::Last), true, None;
    cumulative_trapezoid_with_dx: F32, None, false, Some(None);
    cumulative_simpson_with_x: F64, Some(Even::Simpson), true, Some(None);
    cumulative_simpson_from_initial: C128, Some(Even::Simpson), false, Some(Some(2.5));
}
