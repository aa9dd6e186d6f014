//! Elementwise kernels.
#![allow(clippy::undocumented_unsafe_blocks, reason = "the code of each kernel stands beside its call")]

use kernsmith_array::{Array, Elementwise, Operand};
use kernsmith_runtime::{Complex, Result, f16};

use crate::samples::{LENGTHS, devices, integers, random_shape, scattered};

#[test]
fn every_length_and_alignment_touches_only_its_elements() -> Result<()> {
    let kernel = Elementwise::new("T a, T x", "T y", "y += a * x + i")?;
    let mut random = fastrand::Rng::with_seed(1);
    for device in devices() {
        for (len, skip) in LENGTHS.into_iter().flat_map(|len| [(len, 0), (len, 1)]) {
            let (x, mut y) = (integers(&mut random, len), integers(&mut random, len + 9));
            let mut output = Array::from_slice(device, &y)?;
            let inputs = Array::from_slice(device, &x)?;
            let part = output.as_output().slice(0, skip..skip + len)?;
            unsafe { kernel.call_into(&[3.into(), (&inputs).into()], &mut [part]) }?;
            (0..len).for_each(|i| y[skip + i] += 3 * x[i] + i as i32);
            assert!(output.to_vec()? == y, "{len} elements from {skip}");
        }
    }
    Ok(())
}

#[test]
fn strided_views_and_the_index_follow_row_major_order() -> Result<()> {
    let kernel = Elementwise::new("int x", "int y", "y = 7 * x + i - n")?;
    for device in devices() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..40 {
            let shape = random_shape(&mut random);
            let x = integers(&mut random, shape.iter().product());
            let input = scattered(device, &mut random, &shape, &x, i32::MIN);
            let mut output = scattered(device, &mut random, &shape, &x, i32::MIN);
            unsafe { kernel.call_into(&[(&input).into()], &mut [output.as_output()]) }?;
            let expected: Vec<_> =
                x.iter().zip(0..).map(|(value, i)| 7 * value + i - x.len() as i32).collect();
            assert!(output.to_vec()? == expected, "{:?} to {:?}", input.layout(), output.layout());
            let untouched = output.buffer().to_vec::<i32>()?.into_iter().filter(|&it| it == i32::MIN).count();
            assert_eq!(untouched + x.len(), output.buffer().len() / 4);
        }
    }
    Ok(())
}

#[test]
fn broadcasting_with_two_outputs_a_raw_table_and_a_preamble() -> Result<()> {
    let code = "sum = twice(row) + table[column]; turned = complex<float>(0, sum) * w";
    let kernel =
        Elementwise::new("T row, uint8 column, raw T table, complex64 w", "T sum, complex64 turned", code)?
            .preamble("__device__ T twice(T x) { return 2 * x; }");
    for device in devices() {
        let row = Array::from_slice(device, &[0.5, 1.5].map(f16::from_f32))?.reshape([2, 1])?;
        let column = Array::from_slice(device, &[2u8, 0, 1])?;
        let table = Array::from_slice(device, &[10.0, 20.0, 30.0].map(f16::from_f32))?;
        let w = Complex::new(0.0f32, 2.0);
        let mut outputs =
            unsafe { kernel.call(&[(&row).into(), (&column).into(), (&table).into(), w.into()]) }?;
        let sums = [31.0, 11.0, 21.0, 33.0, 13.0, 23.0];
        assert_eq!(outputs[0].shape(), [2, 3]);
        assert_eq!(outputs.remove(0).typed::<f16>()?.to_vec()?, sums.map(f16::from_f32));
        assert_eq!(
            outputs.remove(0).typed::<Complex<f32>>()?.to_vec()?,
            sums.map(|it| Complex::new(-2.0 * it, 0.0))
        );
    }
    Ok(())
}

#[test]
fn a_stated_size_lets_every_array_be_raw() -> Result<()> {
    let mirror = Elementwise::new("raw T x, T a", "raw T z", "z[i] += a * x[n - 1 - i]")?;
    let mut random = fastrand::Rng::with_seed(9);
    for (device, len) in devices().iter().flat_map(|device| LENGTHS.map(|len| (device, len))) {
        let values = integers(&mut random, len);
        let (x, mut z) = (Array::from_slice(device, &values)?, Array::from_slice(device, &vec![0; len + 9])?);
        let inputs = [(&x).into(), 2.into()];
        let mut expected: Vec<_> = values.iter().rev().map(|x| 2 * x).collect();
        assert!(unsafe { mirror.call_sized(&inputs, len) }?.remove(0).typed::<i32>()?.to_vec()? == expected);
        unsafe { mirror.call_sized_into(&inputs, len, &mut [z.as_output()]) }?;
        expected.extend([0; 9]);
        assert!(z.to_vec()? == expected, "{len} elements");
    }
    let three = Array::<i32>::zeros(&devices()[0], 3)?;
    let error = unsafe { mirror.call_sized(&[(&three).into(), (&three).into()], 2) }.unwrap_err();
    assert!(error.to_string().contains("the size 2"), "{error}");
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    for (inputs, cause) in [
        ("float* x", "raw float x"),
        ("x", "a type and then a name"),
        ("flaot x", "`flaot`"),
        ("T y", "two parameters"),
        ("T x[-1..1]", "only inputs of reductions"),
        ("T x[1..2]", "holds 0"),
    ] {
        let message = Elementwise::new(inputs, "T y", "y = x").unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }

    let device = &devices()[0];
    let add = Elementwise::new("T x, T y", "T z", "z = x + y")?;
    let (three, four) = (Array::<i32>::zeros(device, 3)?, Array::<i32>::zeros(device, 4)?);
    let floats = Array::<f32>::zeros(device, 3)?;
    let cases: [(&[Operand], &str); 5] = [
        (&[(&three).into()], "2 input(s)"),
        (&[(&three).into(), (&four).into()], "broadcasts with [3]"),
        (&[(&three).into(), (&floats).into()], "an array of i32 for `y`"),
        (&[(&three).into(), 0.5.into()], "`int` for `y`"),
        (&[1.into(), 2.into()], "no array"),
    ];
    for (inputs, cause) in cases {
        let message = unsafe { add.call(inputs) }.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let mut repeated = Array::<i32>::zeros(device, 1)?.map_layout(|one| one.broadcast(3))?;
    assert!(repeated.assign(&three).unwrap_err().to_string().contains("share memory"));
    assert!(
        Array::<i32>::zeros(device, 1)?.assign(&three).unwrap_err().to_string().contains("the shape [3]")
    );
    assert!(add.name("two words").unwrap_err().to_string().contains("identifier"));
    let typo = Elementwise::new("T x", "T z", "z = x + missing")?;
    assert!(unsafe { typo.call(&[(&three).into()]) }.unwrap_err().to_string().contains("z = x + missing"));
    Ok(())
}
