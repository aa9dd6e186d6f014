//! What gets compiled: nothing new for a new length, and nothing that NVRTC refuses.

use std::path::Path;

use kernsmith_array::{Array, DynArray, Elementwise, Scan};
use kernsmith_runtime::{CompileOptions, DType, Device, DeviceOptions, Result, Source};

use crate::samples::{LENGTHS, devices};

pub fn recording(folder: &Path, cuda_path: bool) -> Device {
    testkit::device_with(DeviceOptions::new().emit_source(folder).cuda_path_on_cpu(cuda_path))
}

pub fn sources(folder: &Path) -> Vec<std::path::PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

#[test]
fn a_new_length_never_recompiles() -> Result<()> {
    for cuda_path in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let device = recording(folder.path(), cuda_path);
        for len in LENGTHS {
            for shape in [vec![len], vec![3, len]] {
                let (x, last) = (Array::full(&device, &shape[..], 1i16)?, shape.len() - 1);
                assert_eq!(x.sum_over(Some(last))?.to_vec()?[0], len as i64);
                x.cumsum(last)?;
            }
        }
        assert_eq!(sources(folder.path()).len(), 3);
    }
    Ok(())
}

/// Along an earlier axis, threads lie across the lines unless the planes are too small for that.
#[test]
fn other_axes_have_three_kernels_for_all_lengths() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let device = recording(folder.path(), false);
    for len in [2, 3, 100, 200, 4097] {
        for (shape, axis) in [(vec![len, 1], 0), (vec![len, 2], 0), (vec![9, len], 0), (vec![7, len, 8], 1)] {
            let x = Array::from_slice(&device, &vec![1i16; shape.iter().product()])?.reshape(&shape[..])?;
            assert_eq!(x.sum_over(Some(axis))?.to_vec()?[0], shape[axis] as i64);
        }
    }
    // The one for small planes is compiled for consecutive and for other strides.
    assert_eq!(sources(folder.path()).len(), 3);
    Ok(())
}

#[test]
fn macros_may_have_the_names_of_our_constants() -> Result<()> {
    let options = CompileOptions::new().define("BEFORE", "4").define("PACK", "5");
    let scan = Scan::new("int x", "int out", "x * THREADS + RUN + BEFORE", "a + b", "0")?
        .preamble("#define THREADS 100\n#define RUN 20\n#define WIDEST")
        .finish("a * PACK")
        .options(options);
    for device in devices() {
        let x = Array::from_slice(device, &[1, 2])?;
        // SAFETY: the code indexes nothing.
        assert_eq!(unsafe { scan.call(&[(&x).into()], 0) }?.typed::<i32>()?.to_vec()?, [620, 1740]);
    }
    Ok(())
}

#[test]
fn nvrtc_compiles_each_kind_of_kernel() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let device = recording(folder.path(), true);
    for (dtype, axis) in [(DType::F16, 0), (DType::C128, 1), (DType::U8, 0)] {
        let x = DynArray::full(&device, dtype, [40, 40], 1)?;
        x.sum_over(Some(axis))?;
        x.cumsum(axis)?;
    }
    assert_eq!(sources(folder.path()).len(), 9);
    for path in sources(folder.path()) {
        for cubin in testkit::compile_for_cards(Source::from_file(&path)?)? {
            assert!(cubin.warnings().is_empty(), "{:?}", cubin.warnings());
        }
    }
    Ok(())
}

#[test]
fn nvrtc_compiles_the_complex_functions_and_a_kernel_of_raw_arrays() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let device = recording(folder.path(), true);
    let code = "
        const T z = x[i];
        const complex<double> w = z;
        y[i] = sqrt(z) + log10(z) + sin(z) + cos(z) + tan(z) + asinh(z) + acosh(z) + atan(z) + pow(z, 2) + norm(z);
        y[i] += T(pow(2, w) + sqrt(w))";
    let x = DynArray::zeros(&device, DType::C64, 3)?;
    // SAFETY: both arrays have 3 elements.
    unsafe { Elementwise::new("raw T x", "raw T y", code)?.call_sized(&[(&x).into()], 3) }?;
    for cubin in testkit::compile_for_cards(Source::from_file(&sources(folder.path())[0])?)? {
        assert!(cubin.warnings().is_empty(), "{:?}", cubin.warnings());
    }
    Ok(())
}

#[test]
fn a_gpu_indexes_past_two_to_the_31() -> Result<()> {
    let Some(device) = &testkit::gpu() else { return Ok(()) };
    let len = (1u64 << 31) + 12_345;
    let x = Array::arange(device, 0u32, len as u32, 1)?;
    assert_eq!((x.max()?, x.sum()?), (len as u32 - 1, len * (len - 1) / 2));
    assert_eq!(x.cumsum(0)?.slice(0, len as usize - 1..)?.item::<u64>()?, len * (len - 1) / 2);
    let pairs = x.slice(0, 1..)?.reshape([len as usize / 2, 2])?.max_over(Some(0))?;
    assert_eq!(pairs.to_vec()?, [len as u32 - 2, len as u32 - 1]);
    Ok(())
}

#[test]
fn a_sum_matches_its_snapshot() {
    testkit::assert_snapshot!("snapshots/sum.cu", |device| {
        assert_eq!(Array::from_slice(device, &[1.0f32; 100]).unwrap().sum().unwrap(), 100.0);
    });
}
