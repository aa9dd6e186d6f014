//! Reductions and scans. Integers make the answers exact.
#![allow(clippy::undocumented_unsafe_blocks, reason = "the code of each kernel stands beside its call")]

use kernsmith_array::{Array, Reduction, Scan};
use kernsmith_runtime::{DeviceOptions, Result};

use crate::samples::{LENGTHS, devices, integers, lines, random_shape, scattered};

/// Each length on its own, rows and columns of several tiles, and then seeded shapes and strides.
fn for_each_array(mut check: impl FnMut(&Array<i32>, &[i32]) -> Result<()>) -> Result<()> {
    let planes = [[0, 5], [300, 64], [64, 1100], [20_000, 4], [2, 9000], [2500, 36], [11, 1500], [40, 301]];
    for device in devices() {
        let mut random = fastrand::Rng::with_seed(3);
        for shape in LENGTHS.map(|len| vec![len]).into_iter().chain(planes.map(Vec::from)) {
            let values = integers(&mut random, shape.iter().product());
            check(&Array::from_slice(device, &values)?.reshape(shape)?, &values)?;
        }
        for _ in 0..30 {
            let shape = random_shape(&mut random);
            let values = integers(&mut random, shape.iter().product());
            check(&scattered(device, &mut random, &shape, &values, 1 << 30), &values)?;
        }
    }
    Ok(())
}

#[test]
fn reductions_of_everything_and_of_each_axis() -> Result<()> {
    let kernel = Reduction::new("int x", "int64 out", "x * (i + 1)", "a + b", "0")?.finish("a - n");
    for_each_array(|array, values| {
        let moment = |line: &mut dyn Iterator<Item = usize>| {
            line.zip(1..).map(|(at, i)| i64::from(values[at]) * i - 1).sum()
        };
        let all: i64 = unsafe { kernel.call(&[array.into()], None) }?.item()?;
        assert_eq!(all, moment(&mut (0..values.len())), "{:?}", array.layout());
        for axis in 0..array.shape().len() {
            let found = unsafe { kernel.call(&[array.into()], Some(axis)) }?.typed::<i64>()?.to_vec()?;
            let expected: Vec<i64> = lines(array.shape(), axis).map(|mut line| moment(&mut line)).collect();
            assert!(found == expected, "axis {axis} of {:?}", array.layout());
        }
        Ok(())
    })
}

#[test]
fn inclusive_scans_of_windows() -> Result<()> {
    let kernel = Scan::new("int x[-1..1]", "int out", "x[-1] + 2 * x[0] - 5 * x[1]", "a + b", "0")?;
    for_each_array(|array, values| {
        for axis in 0..array.shape().len() {
            let mut expected = vec![0; values.len()];
            for line in lines(array.shape(), axis).map(Vec::from_iter) {
                let (x, mut sum) = (|k: usize| values[line[k.min(line.len() - 1)]], 0);
                for k in 0..line.len() {
                    sum += x(k.saturating_sub(1)) + 2 * x(k) - 5 * x(k + 1);
                    expected[line[k]] = sum;
                }
            }
            let found = unsafe { kernel.call(&[array.into()], axis) }?.typed::<i32>()?.to_vec()?;
            assert!(found == expected, "axis {axis} of {:?}", array.layout());
        }
        Ok(())
    })
}

/// Composes maps `t -> high * t + low` of 16-bit numbers, which is associative but not commutative.
#[test]
fn exclusive_scans_keep_the_order_across_three_levels_of_tiles() -> Result<()> {
    let compose = "(a >> 16) * (b >> 16) << 16 | ((a & 65535) * (b >> 16) + b & 65535)";
    let kernel = Scan::new("uint32 x", "uint32 out", "x", compose, "1 << 16")?.exclusive(true);
    let mut random = fastrand::Rng::with_seed(4);
    for (device, shape) in devices().iter().flat_map(|it| [(it, [2_300_000, 1]), (it, [19_000, 32])]) {
        let values: Vec<_> = (0..shape[0] * shape[1]).map(|_| random.u32(..) | 1 << 16).collect();
        let mut expected = vec![1u32 << 16; values.len()];
        for at in shape[1]..values.len() {
            let (a, b) = (expected[at - shape[1]], values[at - shape[1]]);
            expected[at] = ((a >> 16) * (b >> 16)) << 16 | ((a & 65535) * (b >> 16)).wrapping_add(b) & 65535;
        }
        let array = Array::from_slice(device, &values)?.reshape(shape)?;
        assert!(
            unsafe { kernel.call(&[(&array).into()], 0) }?.typed::<u32>()?.to_vec()? == expected,
            "{shape:?}"
        );
    }
    Ok(())
}

#[test]
fn float_sums_repeat_bit_for_bit_whatever_the_threads() -> Result<()> {
    let sum = Reduction::new("T x", "T out", "x", "a + b", "0")?;
    let scan = Scan::new("T x", "T out", "x", "a + b", "0")?;
    let mut random = fastrand::Rng::with_seed(5);
    let values: Vec<_> = (0..400_000).map(|_| random.f32() - 0.4).collect();
    for cuda_path in [false, true] {
        let run = |threads| {
            let device =
                testkit::device_with(DeviceOptions::new().threads(threads).cuda_path_on_cpu(cuda_path));
            let array = Array::from_slice(&device, &values)?;
            let inputs = [(&array).into()];
            Result::<_>::Ok(unsafe {
                [sum.call(&inputs, None)?.to_bytes()?, scan.call(&inputs, 0)?.to_bytes()?]
            })
        };
        assert!(run(1)? == run(5)?);
    }
    Ok(())
}

#[test]
fn a_start_value_that_is_not_neutral_counts_once() -> Result<()> {
    let sum = Reduction::new("int x", "int out", "x", "a + b", "1000")?;
    let sums = Scan::new("int x", "int out", "x", "a + b", "1000")?;
    // The last multiple of 64 so far. Its start value is not neutral, though combining it with itself changes nothing.
    let last = Scan::new("int x", "int out", "x % 64 ? 0 : x", "b ? b : a", "7")?.exclusive(true);
    let shapes = [[0, 3], [1, 1], [3, 33], [300, 64], [2, 70_000], [20_000, 4], [1, 2_300_000]];
    let mut random = fastrand::Rng::with_seed(6);
    for (device, shape) in devices().iter().flat_map(|device| shapes.map(|shape| (device, shape))) {
        let values: Vec<_> = (0..shape[0] * shape[1]).map(|_| random.i32(-200..200)).collect();
        let array = Array::from_slice(device, &values)?.reshape(shape)?;
        let inputs = [(&array).into()];
        assert_eq!(unsafe { sum.call(&inputs, None) }?.item::<i32>()?, 1000 + values.iter().sum::<i32>());
        for axis in usize::from(shape[0] == 1)..2 {
            let (mut totals, mut running, mut latest) = (Vec::new(), values.clone(), values.clone());
            for line in lines(&shape, axis) {
                let (mut total, mut seen) = (1000, 7);
                for at in line {
                    total += values[at];
                    (running[at], latest[at]) = (total, seen);
                    if values[at] != 0 && values[at] % 64 == 0 {
                        seen = values[at];
                    }
                }
                totals.push(total);
            }
            let found = unsafe {
                [sum.call(&inputs, Some(axis))?, sums.call(&inputs, axis)?, last.call(&inputs, axis)?]
            };
            for (found, expected) in found.into_iter().zip([totals, running, latest]) {
                assert!(found.typed::<i32>()?.to_vec()? == expected, "axis {axis} of {shape:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_scan_repeats_no_start_value_that_only_looks_neutral() -> Result<()> {
    // The latest of the highest band of eight. -1 gives way to 0 and 1, but would take the place of -3.
    let highest = Scan::new("int x", "int out", "x", "b >> 3 >= a >> 3 ? b : a", "-1")?;
    let mut values = vec![-20; 2_300_000];
    values[0] = -3;
    for device in devices().iter() {
        let array = Array::from_slice(device, &values)?;
        let found = unsafe { highest.call(&[(&array).into()], 0) }?.typed::<i32>()?.to_vec()?;
        assert!(found.iter().all(|&value| value == -3));
    }
    Ok(())
}

#[test]
fn every_snippet_may_end_in_a_comment() -> Result<()> {
    let twice =
        Reduction::new("T x // a, b", "T /* one */ out", "x // map", "a + b // combine", "0 // start")?
            .accumulator("wide T // sum")?
            .finish("2 * a // finish")
            .preamble("// preamble");
    let x = Array::from_slice(&testkit::device(), &[1, 2])?;
    assert_eq!(unsafe { twice.call(&[(&x).into()], None) }?.item::<i32>()?, 6);
    Ok(())
}
