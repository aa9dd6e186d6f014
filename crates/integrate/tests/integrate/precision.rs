//! Long sums of f32, and the same bits from any number of threads.

use kernsmith_array::{Array, DynArray};
use kernsmith_integrate::{self as integrate, Options};
use kernsmith_runtime::{DType, DeviceOptions, Result};

use crate::{assert_close, numbers};

const SAMPLE: f32 = 0.1;

/// A GPU gets 2^28 samples. The CPU gets 2^22, where a running sum in f32 is already 4% off.
#[test]
fn equal_f32_samples_are_summed_to_one_part_in_a_million() -> Result<()> {
    let device = testkit::device();
    let len = if device.is_gpu() { 1 << 28 } else { 1 << 22 };
    let line = if device.is_gpu() {
        Array::full(&device, len, SAMPLE)
    } else {
        Array::from_slice(&device, &vec![SAMPLE; len])
    }?;
    let positions = Array::arange(&device, 0, len as u32, 1)?;
    for (shape, axis, uneven) in [([1, len], 1, false), ([len / 4, 4], 0, false), ([1, len], 1, true)] {
        let (y, options) = (line.view().reshape(shape)?, Options::new().axis(axis as isize));
        let options = if uneven { options.x(&positions) } else { options };
        let exact = |intervals: usize| vec![f64::from(SAMPLE) * intervals as f64; shape[1 - axis]];
        for total in [integrate::trapezoid(&y, &options)?, integrate::simpson(&y, &options)?] {
            assert_close(&numbers(&total), &exact(shape[axis] - 1), 1e-6, "total");
        }
        for running in
            [integrate::cumulative_trapezoid(&y, &options)?, integrate::cumulative_simpson(&y, &options)?]
        {
            for k in [shape[axis] / 3, shape[axis] - 2] {
                let value = running.view().slice(axis, k..=k)?.copy_to(&device)?;
                assert_close(&numbers(&value), &exact(k + 1), 1e-6, "running");
            }
        }
    }
    Ok(())
}

#[test]
fn results_repeat_bit_for_bit_whatever_the_threads() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    let values: Vec<_> = (0..300_000).map(|_| random.f64() - 0.4).collect();
    for cuda_path in [false, true] {
        let run = |threads| {
            let device =
                testkit::device_with(DeviceOptions::new().threads(threads).cuda_path_on_cpu(cuda_path));
            let (y, options) = (Array::from_slice(&device, &values)?, Options::new());
            Result::<_>::Ok([
                integrate::simpson(&y, &options)?.to_bytes()?,
                integrate::cumulative_trapezoid(&y, &options)?.to_bytes()?,
            ])
        };
        assert!(run(1)? == run(5)?);
    }
    Ok(())
}

#[test]
fn a_gpu_integrates_past_two_to_the_31() -> Result<()> {
    let Some(device) = testkit::gpu() else { return Ok(()) };
    let n = (1u32 << 31) + 1000;
    let (y, area) = (DynArray::arange(&device, DType::U32, 0, n, 1)?, f64::from(n - 1).powi(2) / 2.0);
    assert_close(&numbers(&integrate::simpson(&y, &Options::new().x(&y))?), &[area], 1e-13, "simpson");
    let running = integrate::cumulative_trapezoid(&y, &Options::new())?;
    assert_close(&numbers(&running.slice(0, n as usize - 2..)?), &[area], 1e-13, "running");
    Ok(())
}

#[test]
fn a_trapezoid_has_the_same_bits_in_place_as_from_copied_blocks() -> Result<()> {
    let (device, mut random) = (kernsmith_runtime::Device::cpu()?, fastrand::Rng::with_seed(4));
    for len in [1, 2, 8, 9, 512, 513, 514, 70_001] {
        let [y, x] = [(); 2].map(|()| (0..len).map(|_| random.f32() - 0.4).collect::<Vec<_>>());
        // Positions of another type are copied, and these convert without rounding.
        let wide = Array::from_slice(&device, &x.iter().map(|&x| f64::from(x)).collect::<Vec<_>>())?;
        let wide_y = Array::from_slice(&device, &y.iter().map(|&y| f64::from(y)).collect::<Vec<_>>())?;
        let (y, x) = (Array::from_slice(&device, &y)?, Array::from_slice(&device, &x)?);
        let copied = numbers(&integrate::trapezoid(&wide_y, &Options::new().x(&x))?);
        assert_eq!(numbers(&integrate::trapezoid(&wide_y, &Options::new().x(&wide))?), copied, "{len}");
        let narrow = numbers(&integrate::trapezoid(&y, &Options::new().x(&x))?);
        assert_eq!(narrow, [f64::from(copied[0] as f32)], "{len}");
    }
    Ok(())
}
