//! Devices, and seeded arrays with awkward strides.

use std::sync::LazyLock;

use kernsmith_array::{Array, Layout};
use kernsmith_runtime::{Device, DeviceOptions, Element};

/// The GPU, or else the CPU with its own loops and with the GPU's kernels.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let mut devices = vec![testkit::device()];
        if !devices[0].is_gpu() {
            devices.push(testkit::device_with(DeviceOptions::new().cuda_path_on_cpu(true)));
        }
        devices
    });
    &DEVICES
}

/// Lengths around a pack, a warp, a tile and several tiles.
pub const LENGTHS: [usize; 12] = [0, 1, 3, 31, 33, 64, 257, 2049, 4096, 8193, 40_000, 150_001];

/// Up to four axes, with at most one long one.
pub fn random_shape(random: &mut fastrand::Rng) -> Vec<usize> {
    let mut shape: Vec<_> =
        (0..random.usize(1..=4)).map(|_| random.choice([1, 2, 3, 4, 5, 8, 12]).unwrap()).collect();
    let long = random.usize(..shape.len());
    shape[long] = 1;
    shape[long] = random
        .usize(1..=random.clone().choice([70, 3000, 60_000]).unwrap() / shape.iter().product::<usize>() + 1);
    shape
}

/// Row-major `values` laid out with permuted, padded and perhaps reversed or stepped axes, in memory that is
/// otherwise `poison`.
pub fn scattered<T: Element>(
    device: &Device,
    random: &mut fastrand::Rng,
    shape: &[usize],
    values: &[T],
    poison: T,
) -> Array<T> {
    let mut order: Vec<_> = (0..shape.len()).collect();
    random.shuffle(&mut order);
    let (mut strides, mut offset, mut next) = (vec![0; shape.len()], random.choice([0, 0, 1, 4]).unwrap(), 1);
    for axis in order {
        let step: isize = random.choice([1, 1, 1, 1, 2, -1]).unwrap();
        strides[axis] = step * next as isize;
        offset += if step < 0 { next * (shape[axis] - 1) } else { 0 };
        next *= shape[axis] * step.unsigned_abs() + random.choice([0, 0, 1, 4]).unwrap();
    }
    let mut memory = vec![poison; next + 4];
    for (mut flat, &value) in values.iter().enumerate() {
        let mut position = offset as isize;
        for (extent, stride) in shape.iter().zip(&strides).rev() {
            position += (flat % extent) as isize * stride;
            flat /= extent;
        }
        memory[position as usize] = value;
    }
    Array::from_slice(device, &memory)
        .unwrap()
        .map_layout(|_| Layout::strided(shape, &strides, offset))
        .unwrap()
}

/// The row-major indices of each line along `axis`, in the order of the result.
pub fn lines(shape: &[usize], axis: usize) -> impl Iterator<Item = impl Iterator<Item = usize>> {
    let (outer, n, inner) =
        (shape[..axis].iter().product::<usize>(), shape[axis], shape[axis + 1..].iter().product::<usize>());
    (0..outer * inner).map(move |line| (0..n).map(move |k| (line / inner * n + k) * inner + line % inner))
}

pub fn integers(random: &mut fastrand::Rng, len: usize) -> Vec<i32> {
    (0..len).map(|_| random.i32(-1000..1000)).collect()
}
