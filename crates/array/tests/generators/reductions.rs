//! Reductions over several axes, with several results, and with struct accumulators.
#![allow(clippy::undocumented_unsafe_blocks, reason = "the code of each kernel stands beside its call")]

use kernsmith_array::{Array, Axes, DynArray, Reduction, Scan};
use kernsmith_runtime::{DeviceOptions, Result, Source};

use crate::samples::{devices, integers, random_shape, scattered};

/// For each result, its terms in row-major order. Bit `axis` of `reduced` is set for each axis that is reduced.
fn groups(shape: &[usize], reduced: usize, values: &[i32]) -> Vec<Vec<i32>> {
    let is_kept = |axis: &usize| reduced >> axis & 1 == 0;
    let mut groups = vec![Vec::new(); (0..shape.len()).filter(is_kept).map(|axis| shape[axis]).product()];
    for (flat, &value) in values.iter().enumerate() {
        let index = |axis: usize| flat / shape[axis + 1..].iter().product::<usize>() % shape[axis];
        groups[(0..shape.len()).filter(is_kept).fold(0, |at, axis| at * shape[axis] + index(axis))]
            .push(value);
    }
    groups
}

/// Every subset of the axes of some shapes that take each path, and of seeded shapes and strides.
fn for_each_subset(
    seeded: usize,
    mut check: impl FnMut(&Array<i32>, &Axes, Vec<Vec<i32>>) -> Result<Vec<DynArray>>,
) -> Result<()> {
    let shapes: [&[usize]; 5] = [&[3, 0, 2], &[2, 3, 9000], &[700, 3, 8], &[3, 2, 300, 12], &[5, 1, 3]];
    for device in devices() {
        let (mut random, mut arrays) = (fastrand::Rng::with_seed(7), Vec::new());
        for shape in shapes {
            let values = integers(&mut random, shape.iter().product());
            arrays.push((Array::from_slice(device, &values)?.reshape(shape)?, values));
        }
        for _ in 0..seeded {
            let shape = random_shape(&mut random);
            let values = integers(&mut random, shape.iter().product());
            arrays.push((scattered(device, &mut random, &shape, &values, 1 << 30), values));
        }
        for (array, values) in arrays {
            let (shape, count) = (array.shape(), array.shape().len());
            for reduced in 0..1 << count {
                let is_reduced = |axis: &usize| reduced >> axis & 1 == 1;
                let mut listed: Vec<_> = (0..count).filter(is_reduced).map(|axis| axis as isize).collect();
                listed.iter_mut().for_each(|axis| *axis -= if random.bool() { count as isize } else { 0 });
                random.shuffle(&mut listed);
                let keep = random.bool();
                let left = |axis| if is_reduced(&axis) { keep.then_some(1) } else { Some(shape[axis]) };
                for result in
                    check(&array, &Axes::new(listed).keep_dims(keep), groups(shape, reduced, &values))?
                {
                    assert_eq!(result.shape(), Vec::from_iter((0..count).filter_map(left)));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn any_axes_are_reduced_with_their_own_index_and_count() -> Result<()> {
    let kernel = Reduction::new("int x", "int64 out", "x * (i + 1)", "a + b", "7")?.finish("out = a - n");
    for_each_subset(10, |array, axes, groups| {
        let moment =
            |terms: &Vec<i32>| 7 + terms.iter().zip(1..).map(|(&x, i)| i64::from(x) * i - 1).sum::<i64>();
        let found = unsafe { kernel.call_over(&[array.into()], axes) }?;
        let expected: Vec<_> = groups.iter().map(moment).collect();
        assert!(found[0].view().typed::<i64>()?.to_vec()? == expected, "{axes:?} of {:?}", array.layout());
        Ok(found)
    })
}

/// Its struct and function have the names of ours, and the struct has a constructor and padding.
fn peak() -> Result<Reduction> {
    let preamble = "
        struct Tile {
            T value = -5000;
            long long at = -1, count = 0;
        };
        __device__ Tile combine(Tile a, Tile b) {
            const Tile& best = a.value > b.value || (a.value == b.value && a.at < b.at) ? a : b;
            return {best.value, best.at, a.count + b.count};
        }";
    let kernel = Reduction::new("T x", "T top, int64 at, uint32 count", "{x, i, 1}", "combine(a, b)", "")?;
    Ok(kernel.accumulator("Tile")?.finish("top = a.value; at = a.at; count = a.count").preamble(preamble))
}

#[test]
fn a_struct_accumulator_gives_several_results() -> Result<()> {
    let kernel = peak()?;
    for_each_subset(0, |array, axes, groups| {
        let found = unsafe { kernel.call_over(&[array.into()], axes) }?;
        let tops = found[0].view().typed::<i32>()?.to_vec()?;
        let places = found[1].view().typed::<i64>()?.to_vec()?;
        let counts = found[2].view().typed::<u32>()?.to_vec()?;
        for (number, terms) in groups.iter().enumerate() {
            let top = terms.iter().copied().max().unwrap_or(-5000);
            let at = terms.iter().position(|&x| x == top).map_or(-1, |at| at as i64);
            let expected = (top, at, terms.len() as u32);
            assert_eq!((tops[number], places[number], counts[number]), expected, "{axes:?} of {array:?}");
        }
        Ok(found)
    })
}

#[test]
fn the_largest_struct_repeats_bit_for_bit_into_strided_results() -> Result<()> {
    let preamble = "
        struct Bins { float of[32]; };
        __device__ Bins bin(float x) { Bins bins = {}; bins.of[int(x) % 32] = x; return bins; }
        __device__ Bins add(Bins a, Bins b) { for (int k = 0; k < 32; k++) a.of[k] += b.of[k]; return a; }";
    let kernel = Reduction::new("float x", "float first, float last", "bin(x)", "add(a, b)", "Bins{}")?;
    let kernel = kernel.accumulator("Bins")?.finish("first = a.of[0]; last = a.of[31]").preamble(preamble);
    let mut random = fastrand::Rng::with_seed(8);
    let values: Vec<_> = (0..3 * 2 * 1000 * 8).map(|_| 32.0 * random.f32()).collect();
    let mut expected = [0.0; 32];
    for (at, &x) in values.iter().enumerate().filter(|(_, x)| !(1.0..31.0).contains(*x)) {
        expected[(at / 8000 % 2 * 8 + at % 8) * 2 + usize::from(x >= 31.0)] += f64::from(x);
    }
    for cuda_path in [false, true] {
        let run = |threads| {
            let device =
                testkit::device_with(DeviceOptions::new().threads(threads).cuda_path_on_cpu(cuda_path));
            let x = Array::from_slice(&device, &values)?.reshape([3, 2, 1000, 8])?;
            let mut first = Array::full(&device, [8, 2], f32::NAN)?.transpose();
            let mut last = Array::full(&device, [2, 8], f32::NAN)?;
            let outputs = &mut [first.as_output(), last.as_output()];
            unsafe { kernel.call_over_into(&[(&x).into()], &Axes::new([0, 2]), outputs) }?;
            Result::<Vec<_>>::Ok(
                first.to_vec()?.into_iter().zip(last.to_vec()?).flat_map(<[_; 2]>::from).collect(),
            )
        };
        let found = run(1)?;
        assert!(
            found.iter().zip(expected).all(|(&x, sum)| (f64::from(x) - sum).abs() < 1e-5 * sum),
            "{found:?}"
        );
        assert_eq!(found, run(5)?);
    }
    Ok(())
}

#[test]
fn nvrtc_compiles_structs_several_results_and_several_axes() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let device = crate::variants::recording(folder.path(), true);
    let x = Array::<f32>::zeros(&device, [3, 2, 300, 12])?;
    unsafe { peak()?.call_over(&[(&x).into()], &Axes::new([0, 2])) }?;
    let sources = crate::variants::sources(folder.path());
    assert_eq!(sources.len(), 1);
    for cubin in testkit::compile_for_cards(Source::from_file(&sources[0])?)? {
        assert!(cubin.warnings().is_empty(), "{:?}", cubin.warnings());
    }
    Ok(())
}

#[test]
fn mistakes_in_axes_results_and_accumulators_are_named() -> Result<()> {
    let x = Array::<i32>::zeros(&devices()[0], [2, 3])?;
    let sum = |outputs| Reduction::new("int x", outputs, "x", "a + b", "0");
    let over = |kernel: Reduction, axes| unsafe { kernel.call_over(&[(&x).into()], &axes) }.map(drop);
    let huge = Reduction::new("int x", "int out", "", "a", "")?.preamble("struct Huge { int of[33]; };");
    let window = Reduction::new("int x[-1..1]", "int out", "x[1]", "a + b", "0")?;
    for (outcome, cause) in [
        (over(sum("int out")?, Axes::new([1, -1])), "axis 1 twice"),
        (over(sum("int out")?, Axes::new([0, -3])), "axis -3"),
        (over(window, Axes::new([0, 1])), "only one"),
        (over(sum("int lo, int hi")?.finish("lo = a"), Axes::all()), "`hi = "),
        (over(sum("int a, int b")?, Axes::all()), "`a` is the total"),
        (over(sum("int out")?.accumulator("flaot")?, Axes::all()), "flaot"),
        (over(huge.accumulator("Huge")?.finish("a.of[0]"), Axes::all()), "up to 128 bytes"),
        (unsafe { sum("int lo, int hi")?.call(&[(&x).into()], None) }.map(drop), "`call_over`"),
        (Scan::new("int x", "int out", "x", "a + b", "0")?.accumulator("Pair").map(drop), "of a scan"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    Ok(())
}
