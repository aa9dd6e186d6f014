//! Long use leaves no memory, mapping, file or thread behind, on the host or the device.

use std::ffi::c_int;
use std::fs;

use kernsmith_array::Array;
use kernsmith_runtime::{Cache, Device, DeviceOptions, Grid, Pinned, Stream};

const SOURCE: &str = "
    __device__ int ballast[1024];
    __global__ void count(int* total) {
        __syncthreads();
        if (threadIdx.x == 0) atomicAdd(total, 1 + ballast[*total % 1024]);
    }";

/// What allocators may settle by. A leak of 3 bytes a launch, or 210 a module, is more.
const SLACK_BYTES: u64 = 2 << 20;

#[derive(Debug)]
struct Holdings {
    resident_bytes: u64,
    device_bytes: u64,
    mappings: usize,
    descriptors: usize,
    threads: usize,
}

impl Holdings {
    fn now(device: &Device) -> Self {
        device.trim().unwrap();
        let status = fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        let entries = |folder| fs::read_dir(folder).unwrap().count();
        Self {
            resident_bytes: resident.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10,
            device_bytes: if device.is_gpu() { used_on_the_gpu() } else { 0 },
            mappings: fs::read_to_string("/proc/self/maps").unwrap().lines().count(),
            descriptors: entries("/proc/self/fd"),
            threads: entries("/proc/self/task"),
        }
    }
}

/// Asks the driver itself, in the context that the device has left current.
fn used_on_the_gpu() -> u64 {
    type GetInfo = unsafe extern "C" fn(*mut usize, *mut usize) -> c_int;
    let (mut free, mut total) = (0, 0);
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        assert_eq!(driver.get::<GetInfo>(b"cuMemGetInfo_v2").unwrap()(&mut free, &mut total), 0);
    }
    (total - free) as u64
}

/// Runs `step` a tenth as many `times` to warm up, and then that many.
fn assert_steady(device: &Device, what: &str, times: usize, mut step: impl FnMut()) {
    (0..times / 10).for_each(|_| step());
    let before = Holdings::now(device);
    (0..times).for_each(|_| step());
    let after = Holdings::now(device);
    println!("{times} {what}\n  before: {before:?}\n  after:  {after:?}");
    assert!(after.resident_bytes <= before.resident_bytes + SLACK_BYTES, "{what} leak host memory");
    assert!(after.device_bytes <= before.device_bytes + SLACK_BYTES, "{what} leak device memory");
    assert!(after.mappings <= before.mappings + 16, "{what} leak mappings");
    assert!(after.descriptors <= before.descriptors, "{what} leak files");
    assert!(after.threads <= before.threads, "{what} leak threads");
}

#[test]
#[ignore = "slow, and measures the whole process: run it alone"]
fn a_million_launches_and_ten_thousand_modules_leak_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let device = testkit::device_with(DeviceOptions::new().cache(Cache::at(folder.path())));
    let load = || device.compile(SOURCE).unwrap().kernel("count").unwrap();
    let (count, grid) = (load(), Grid::new(1, 2));
    let mut total = Array::<i32>::zeros(&device, 1).unwrap();

    assert_steady(&device, "launches", 1_000_000, || unsafe { count.launch(grid, (&mut total,)) }.unwrap());
    assert_steady(&device, "modules", 10_000, || unsafe { load().launch(grid, (&mut total,)) }.unwrap());
    assert_steady(&device, "streams, events and arrays", 10_000, || {
        let stream = Stream::new(&device).unwrap();
        let _array = stream.scope(|| {
            unsafe { count.launch(grid, (&mut total,)) }.unwrap();
            Array::from_slice(&device, &[1u8; 4096]).unwrap()
        });
        stream.record().unwrap().synchronize().unwrap();
    });
    assert_steady(&device, "pinned buffers", 1000, || drop(Pinned::<u8>::zeros(&device, 1 << 16).unwrap()));
    assert_eq!(total.to_vec().unwrap(), [1_122_000]);
}
