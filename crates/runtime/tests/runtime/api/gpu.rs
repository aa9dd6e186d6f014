//! What only a GPU shows.

use std::process::Command;

use kernsmith_array::Array;
use kernsmith_runtime::{Buffer, Device, Error, Grid, Pinned, Stream};

use super::{assert_error, device, kernel};

#[test]
fn a_gpu_that_is_not_there_is_an_error() {
    let count = Device::gpu_count();
    assert_error(Device::cuda(count), &[if count == 0 { "driver" } else { "numbered from 0" }]);
}

#[test]
fn resources_and_occupancy_follow_the_kernel() {
    if testkit::gpu().is_none() {
        return;
    }
    let source = "__global__ void __launch_bounds__(128) k(float* x) {
        __shared__ float tile[8192];
        tile[threadIdx.x] = *x;
        __syncthreads();
        *x = tile[(int)x[1]];
    }";
    let bounded = device().compile(source).unwrap().kernel("k").unwrap();
    let resources = bounded.resources().unwrap();
    assert_eq!((resources.static_shared_bytes, resources.max_threads), (32768, 128));
    assert!((1..=255).contains(&resources.registers));
    assert!(bounded.occupancy(128, 0).unwrap() < kernel("nothing").occupancy(128, 0).unwrap());
    assert_error(bounded.occupancy(256, 0), &["limit of 128", "launch bounds"]);
    let host = Stream::new(&Device::cpu().unwrap()).unwrap();
    assert_error(
        unsafe { kernel("nothing").launch_on(&host, Grid::new(1, 1), ()) },
        &["stream of cuda:", "cpu"],
    );
}

/// Runs the calling test in a process of its own, where this returns true.
fn is_isolated() -> bool {
    const MARK: &str = "KERNSMITH_TEST_ISOLATED";
    if std::env::var_os(MARK).is_none() && testkit::gpu().is_some() {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--exact", &name, "--nocapture"]).env(MARK, "1").output().unwrap();
        let ran = String::from_utf8_lossy(&output.stdout).contains("1 passed");
        assert!(ran && output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    std::env::var_os(MARK).is_some()
}

#[test]
fn filling_the_card_is_an_error_and_freeing_recovers() {
    if !is_isolated() {
        return;
    }
    let bytes = device().info().memory_bytes.unwrap() / 5 * 3;
    let first = Buffer::zeros(device(), bytes).unwrap();
    assert_error(Buffer::zeros(device(), bytes), &["cuda:", "out of memory"]);
    drop(first);
    Stream::new(device()).unwrap().scope(|| Buffer::zeros(device(), bytes)).unwrap();
    device().trim().unwrap();
}

#[test]
fn after_a_fault_calls_are_errors_and_drops_are_quiet() {
    if !is_isolated() {
        return;
    }
    let module = device().compile("__global__ void k(int* x) { x[1LL << 40] = 1; }").unwrap();
    let (mut x, stream) = (Array::<i32>::zeros(device(), 1).unwrap(), Stream::new(device()).unwrap());
    let held = (
        Pinned::<u8>::zeros(device(), 8).unwrap(),
        stream.record().unwrap(),
        device().capture(|| x.fill_zero()).unwrap(),
    );
    // The fault is the point: the address is far outside anything mapped.
    unsafe { module.kernel("k").unwrap().launch_on(&stream, Grid::new(1, 1), (&mut x,)) }.unwrap();
    assert_error(x.to_vec(), &["faulted", "illegal memory access", "compute-sanitizer"]);
    assert!(matches!(Buffer::zeros(device(), 4), Err(Error::Faulted { .. })));
    drop((held, x, stream, module));
}
