//! The integrals, on the test device and with the GPU's kernels.

mod corpus;
mod precision;
mod properties;
mod reference;
mod rules;

use std::sync::LazyLock;

use kernsmith_array::DynArray;
use kernsmith_runtime::bytemuck::pod_collect_to_vec;
use kernsmith_runtime::{DType, Device, DeviceOptions};

/// The GPU, or else the CPU with its own loops and with the GPU's kernels.
fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let emulated = testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true));
        if emulated.is_gpu() { vec![emulated] } else { vec![testkit::device(), emulated] }
    });
    &DEVICES
}

/// The numbers of a result in row-major order, with two for each complex one.
fn numbers(array: &DynArray) -> Vec<f64> {
    let bytes = array.to_bytes().unwrap();
    match array.dtype() {
        DType::F32 | DType::C64 => pod_collect_to_vec::<u8, f32>(&bytes).into_iter().map(f64::from).collect(),
        _ => pod_collect_to_vec(&bytes),
    }
}

/// NaN passes only where NaN is expected.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64, case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let same = found == expected || (found.is_nan() && expected.is_nan());
        let near = expected.is_finite() && (found - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(same || near, "{case}: number {index} is {found}, not {expected}");
    }
}
