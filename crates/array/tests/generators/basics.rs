//! Filling, counting, casting, arithmetic and totals.

use kernsmith_array::{Arithmetic, Array, DynArray};
use kernsmith_runtime::{Complex, DType, Result, Stream, bf16, f16};

use crate::samples::devices;

#[test]
fn ranges_and_fills() -> Result<()> {
    for device in devices() {
        assert_eq!(Array::arange(device, 5i8, -4, -3)?.to_vec()?, [5, 2, -1]);
        assert_eq!(Array::arange(device, 5i8, 5, 1)?.len(), 0);
        assert_eq!(Array::arange(device, 0.0f32, 1.0, 0.25)?.to_vec()?, [0.0, 0.25, 0.5, 0.75]);
        assert_eq!(Array::arange(device, 0.0f32, 0.3, 0.1)?.to_vec()?, [0.0, 0.1, 0.2]);
        assert_eq!(Array::arange(device, 16_777_216.0f32, 16_777_220.0, 1.0)?.len(), 4);
        let too_large = DynArray::full(device, DType::F16, 3, 1e10).unwrap_err().to_string();
        assert!(too_large.contains("fits f16"), "{too_large}");
        assert!(Array::arange(device, 0.0f32, 1.0, 0.0).is_err());
        assert!(DynArray::arange(device, DType::I8, 0, 200, 1).is_err());
        let mut grid = Array::full(device, [2, 3], 7i16)?;
        grid.view_mut().slice(1, 1..)?.fill(-1)?;
        assert_eq!(grid.to_vec()?, [7, -1, -1, 7, -1, -1]);
        assert_eq!(grid.transpose().to_contiguous()?.to_vec()?, [7, 7, -1, -1, -1, -1]);
    }
    Ok(())
}

#[test]
fn casts_are_those_of_rust() -> Result<()> {
    // The last lies just above a tie of f16, onto which rounding to f32 first would move it.
    let values = [-1e30, -2.7, 0.0, 300.9, 1e30, f64::NAN, 1.0 + 2f64.powi(-11) + 2f64.powi(-40)];
    for device in devices() {
        let array = Array::from_slice(device, &values)?;
        assert_eq!(array.cast::<i64>()?.to_vec()?, values.map(|it| it as i64));
        assert_eq!(array.cast::<u8>()?.to_vec()?, values.map(|it| it as u8));
        assert_eq!(array.cast::<bool>()?.to_vec()?, values.map(|it| it != 0.0));
        assert_eq!(array.cast::<f16>()?.to_vec()?[6], f16::from_f32(1.0 + 2f32.powi(-10)));
        assert_eq!(array.cast::<bf16>()?.to_vec()?[..5], values.map(bf16::from_f64)[..5]);
        let complex = array.cast::<Complex<f32>>()?;
        assert_eq!(complex.to_vec()?[1], Complex::new(-2.7, 0.0));
        assert!(complex.cast::<f32>().is_err());
    }
    Ok(())
}

#[test]
fn arithmetic_is_defined_for_every_value() -> Result<()> {
    for device in devices() {
        let a = Array::from_slice(device, &[i32::MIN, 7, -7])?;
        let b = Array::from_slice(device, &[-1, 0, 2])?;
        assert_eq!((&a + &b)?.to_vec()?, [i32::MAX, 7, -5]);
        assert_eq!((&a / &b)?.to_vec()?, [i32::MIN, 0, -3]);
        assert_eq!((&b * 3)?.to_vec()?, [-3, 0, 6]);
        assert_eq!((-&a)?.to_vec()?, [i32::MIN, -7, 7]);
        assert_eq!(Arithmetic::Sub.apply(1, &b)?.typed::<i32>()?.to_vec()?, [2, 1, -1]);
        let z = Array::from_slice(device, &[Complex::new(3e200, 1e200)])?;
        let quotient: Complex<f64> = (&z / Complex::new(1e200, 2e200))?.item()?;
        assert!((quotient - Complex::new(1.0, -1.0)).norm() < 1e-15);
    }
    Ok(())
}

#[test]
fn totals_are_wide_and_keep_nan() -> Result<()> {
    for device in devices() {
        let bytes = Array::from_slice(device, &[[100i8, -128, 127]; 1000].concat())?;
        assert_eq!((bytes.sum()?, bytes.min()?, bytes.max()?), (99_000, -128, 127));
        assert_eq!(bytes.dot(&bytes)?, 42_513_000);
        assert_eq!(bytes.cumsum(0)?.to_vec()?[2997..], [99_001, 98_873, 99_000]);

        let floats =
            Array::from_slice(device, &[1e8f32, 1.0, -1e8, -3.0, f32::NAN, -2.0])?.reshape([2, 3])?;
        assert_eq!(floats.view().slice(0, ..1)?.sum()?, 1.0);
        let highest = floats.max_over(Some(1))?.to_vec()?;
        assert!(highest[0] == 1e8 && highest[1].is_nan());
        assert!(floats.view().slice(0, ..0)?.min().is_err() && floats.sum_over(Some(2)).is_err());

        let complex = Array::from_slice(device, &[Complex::new(3e30f32, 0.0), Complex::new(0.0, 4e30)])?;
        assert!((complex.norm()? / 5e30 - 1.0).abs() < 1e-6);
    }
    Ok(())
}

#[test]
fn work_follows_the_current_stream_and_enters_graphs() -> Result<()> {
    let device = &devices()[0];
    let mut x = Array::full(device, 100_000, 1i16)?;
    let (mut sums, stream) = (None, Stream::new(device)?);
    assert_eq!(stream.scope(|| x.cumsum(0))?.slice(0, 99_999..)?.item::<i64>()?, 100_000);
    let graph = device.capture(|| x.cumsum(0).map(|it| sums = Some(it)))?;
    for value in [2, 3] {
        x.fill(value)?;
        // SAFETY: nothing else uses the arrays meanwhile.
        unsafe { graph.launch() }?;
        let last = sums.as_ref().unwrap().view().slice(0, 99_999..)?;
        assert_eq!(last.item::<i64>()?, 100_000 * i64::from(value));
    }
    Ok(())
}
