//! Known answers, weights, grids and refusals.

use kernsmith_array::Array;
use kernsmith_integrate::{self as integrate, Even, Options};
use kernsmith_runtime::{Complex, DType, DeviceOptions, Result, Source};

use crate::{assert_close, devices, numbers, reference};

const EVENS: [Even; 4] = [Even::Simpson, Even::Avg, Even::First, Even::Last];

#[test]
fn the_cubes_of_0_to_9() -> Result<()> {
    for device in devices() {
        let cubes = Array::from_slice(device, &Vec::from_iter((0..10).map(|k| f64::from(k).powi(3))))?;
        for (even, area) in EVENS.into_iter().zip([1640.5, 1642.5, 1644.5, 1640.5]) {
            assert_close(
                &numbers(&integrate::simpson(&cubes, &Options::new().even(even))?),
                &[area],
                1e-15,
                "cubes",
            );
        }
    }
    Ok(())
}

#[test]
fn romberg_matches_the_table() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for (device, n) in devices().iter().flat_map(|it| [2, 3, 33, 4097, 131_073].map(|n| (it, n))) {
        let y: Vec<_> = (0..n).map(|_| random.f64()).collect();
        let samples = Array::from_slice(device, &y)?;
        let area = integrate::romb(&samples, &Options::new().dx(0.5))?;
        assert_close(&numbers(&area), &[0.5 * reference::romberg(&y)], 1e-12, "romb");
    }
    Ok(())
}

#[test]
fn weights_and_grids_give_the_integral() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(2);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for (device, shape) in
        devices().iter().flat_map(|it| [[1, 2], [3, 4], [6, 5], [2, 600]].map(|shape| (it, shape)))
    {
        let n = shape[0] * shape[1];
        let y: Vec<_> = (0..n).map(|_| random.f64()).collect();
        let x: Vec<_> = (0..n).map(|k| k as f64 + random.f64() / 2.0).collect();
        let (grid, positions) =
            (Array::from_slice(device, &y)?.reshape(shape)?, Array::from_slice(device, &x)?);
        for even in [None].into_iter().chain(EVENS.map(Some)) {
            let options = Options::new().x(&positions).even(even.unwrap_or_default());
            let (line, plane, volume) = match even {
                None => (
                    integrate::trapezoid_weights(device, DType::F64, n, &options)?,
                    integrate::trapezoid_weights_2d(device, DType::F64, shape, 0.5, 3.0)?,
                    integrate::trapezoid_2d(&grid, 0.5, 3.0)?,
                ),
                Some(even) => (
                    integrate::simpson_weights(device, DType::F64, n, &options)?,
                    integrate::simpson_weights_2d(device, DType::F64, shape, 0.5, 3.0, even)?,
                    integrate::simpson_2d(&grid, 0.5, 3.0, even)?,
                ),
            };
            let area = |y: &[f64], x: &[f64]| reference::areas(y, x, even).iter().sum::<f64>();
            let steps: Vec<_> = (0..n).map(|k| k as f64).collect();
            let rows: Vec<_> = y.chunks(shape[1]).map(|row| area(row, &steps)).collect();
            let found = [dot(&numbers(&line), &y), dot(&numbers(&plane), &y), volume.item()?];
            let expected = [area(&y, &x), 1.5 * area(&rows, &steps), 1.5 * area(&rows, &steps)];
            assert_close(&found, &expected, 1e-12, &format!("{even:?} on {shape:?}"));
        }
    }
    let weights = integrate::simpson_weights(&devices()[0], DType::C64, 3, &Options::new().dx(3))?;
    assert_eq!(numbers(&weights), [1.0, 0.0, 4.0, 0.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn many_short_lines_along_either_axis() -> Result<()> {
    let (mut random, lines, n) = (fastrand::Rng::with_seed(4), 17_500, 60);
    let y: Vec<_> = (0..lines * n).map(|_| random.f64()).collect();
    let x: Vec<_> = (0..n).map(|k| k as f64 + random.f64() / 2.0).collect();
    let steps: Vec<_> = (0..n).map(|k| -0.5 * k as f64).collect();
    let expected =
        |x, even| Vec::from_iter(y.chunks(n).map(|y| reference::areas(y, x, even).iter().sum::<f64>()));
    for device in devices() {
        let (rows, positions) =
            (Array::from_slice(device, &y)?.reshape([lines, n])?, Array::from_slice(device, &x)?);
        let areas = integrate::simpson(&rows, &Options::new().x(&positions))?;
        assert_close(&numbers(&areas), &expected(&x, Some(Even::Simpson)), 1e-12, "rows");
        let areas = integrate::trapezoid(&rows.transpose(), &Options::new().dx(-0.5).axis(0))?;
        assert_close(&numbers(&areas), &expected(&steps, None), 1e-12, "columns");
    }
    Ok(())
}

#[test]
fn timestamps_and_values_for_each_line() -> Result<()> {
    for device in devices() {
        let y = Array::from_slice(device, &[1u8, 1, 1, 2, 2, 2])?.reshape([2, 3])?;
        let times = Array::from_slice(device, &[0, 1, 4].map(|it| (1i64 << 60) + it))?;
        assert_eq!(numbers(&integrate::trapezoid(&y, &Options::new().x(&times))?), [4.0, 8.0]);
        let each = Array::from_slice(device, &[1.0, 10.0])?.reshape([2, 1])?;
        let sums = integrate::cumulative_simpson(&y, &Options::new().dx(&each).initial(&each))?;
        assert_close(
            &numbers(&sums),
            &[1.0, 2.0, 3.0, 10.0, 30.0, 50.0],
            1e-15,
            "dx and initial for each line",
        );
    }
    Ok(())
}

#[test]
fn widths_of_any_size_keep_their_precision() -> Result<()> {
    for device in devices() {
        let y = Array::from_slice(device, &[0.0, 1.0, 4.0, 9.0])?;
        let tiny = Array::from_slice(device, &[0.0, 1e-170, 2e-170, 3e-170])?;
        let areas = numbers(&integrate::cumulative_simpson(&y, &Options::new().x(&tiny))?);
        assert_close(&[areas[2] * 1e170], &[9.0], 1e-13, "tiny widths");
        let y = Array::from_slice(device, &[0.0, 0.0, 4.0])?;
        let far = Array::from_slice(device, &[-1i64 << 62, 0, 1])?;
        assert_eq!(numbers(&integrate::trapezoid(&y, &Options::new().x(&far))?), [2.0]);
    }
    Ok(())
}

#[test]
fn an_infinite_end_gives_infinity() -> Result<()> {
    for (device, n) in devices().iter().flat_map(|it| [2, 3, 4, 5, 8].map(|n| (it, n))) {
        let x = Array::from_slice(device, &Vec::from_iter((0..n).map(|k| k as f64)))?;
        for (end, options) in
            [0, n - 1].into_iter().flat_map(|end| [(end, Options::new()), (end, Options::new().x(&x))])
        {
            let y = Array::from_slice(
                device,
                &Vec::from_iter((0..n).map(|k| if k == end { f64::INFINITY } else { 1.0 })),
            )?;
            assert_eq!(integrate::trapezoid(&y, &options)?.item::<f64>()?, f64::INFINITY);
            assert_eq!(integrate::simpson(&y, &options)?.item::<f64>()?, f64::INFINITY);
        }
    }
    Ok(())
}

#[test]
fn bad_arguments_are_named() -> Result<()> {
    for device in devices() {
        let y = Array::from_slice(device, &[1.0, 2.0, 3.0, 3.0])?;
        let (short, complex) = (Array::<f64>::zeros(device, 1)?, Array::<Complex<f64>>::zeros(device, 4)?);
        for (outcome, cause) in [
            (integrate::trapezoid(&y, &Options::new().x(&short)), "an x of 4 positions"),
            (integrate::trapezoid(&y, &Options::new().x(&complex)), "x must be real"),
            (integrate::simpson(&complex, &Options::new().dx(Complex::new(0.0, 1.0))), "dx must be real"),
            (integrate::trapezoid(&y, &Options::new().dx(&y)), "an array of shape [1]"),
            (integrate::trapezoid(&y, &Options::new().axis(1)), "axis 1"),
            (integrate::trapezoid(&y, &Options::new().even(Even::Avg)), "`even`"),
            (integrate::romb(&y, &Options::new()), "a power of two plus one"),
            (integrate::cumulative_simpson(&y, &Options::new().x(&y)), "strictly increasing"),
            (integrate::trapezoid_2d(&y, 1.0, 1.0), "two axes"),
        ] {
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
    Ok(())
}

#[test]
fn nvrtc_compiles_each_rule() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let device = testkit::device_with(DeviceOptions::new().emit_source(folder.path()).cuda_path_on_cpu(true));
    let x = Array::from_slice(&device, &[0.0, 1.0, 3.0])?;
    let y = Array::<Complex<f32>>::zeros(&device, [3, 3])?;
    integrate::trapezoid(&y, &Options::new())?;
    integrate::romb(&x, &Options::new())?;
    for even in EVENS {
        integrate::simpson(&x, &Options::new().x(&x).even(even))?;
    }
    integrate::cumulative_trapezoid(&x, &Options::new())?;
    integrate::cumulative_simpson(&y, &Options::new().x(&x).axis(0).initial(1))?;
    let paths =
        folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let compile = |path| testkit::compile_for_cards(Source::from_file(path)?);
    assert_eq!(paths.map(compile).collect::<Result<Vec<_>>>()?.len(), 8);
    Ok(())
}
