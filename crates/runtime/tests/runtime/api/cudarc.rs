//! Launching on cudarc's memory and streams.

use cudarc::driver::CudaContext;
use kernsmith_array::Array;
use kernsmith_runtime::{DeviceId, Grid, Stream};

use super::{assert_error, device, kernel};

#[test]
fn slices_are_checked_and_ordered_on_their_stream_or_ours() {
    let Some(gpu) = testkit::gpu() else { return };
    let DeviceId::Cuda(ordinal) = gpu.id() else { unreachable!() };
    let context = CudaContext::new(ordinal).unwrap();
    let (copy, grid) = (kernel("slow_copy"), Grid::new(1, 32));
    for theirs in [context.default_stream(), context.per_thread_stream(), context.new_stream().unwrap()] {
        for stream in [Stream::from_cudarc(device(), &theirs).unwrap(), Stream::new(device()).unwrap()] {
            let values: Vec<u32> = (0..40).collect();
            let (x, mut y) = (theirs.clone_htod(&values).unwrap(), theirs.alloc_zeros::<u32>(32).unwrap());
            let floats = theirs.alloc_zeros::<f32>(32).unwrap();
            unsafe {
                assert_error(copy.launch_on(&stream, grid, (&floats, &mut y, 0)), &["argument 1", "f32"]);
                assert_error(copy.launch_on(&stream, grid, (&x, &y, 0)), &["argument 2", "only be read"]);
                copy.launch_on(&stream, grid, (&x.slice(8..), &mut y, 5_000_000)).unwrap();
            }
            drop(x);
            assert_eq!(theirs.clone_dtoh(&y).unwrap(), values[8..]);
        }
    }
}

#[test]
fn work_on_one_threads_default_stream_is_seen_from_another_thread() {
    let Some(gpu) = testkit::gpu() else { return };
    let DeviceId::Cuda(ordinal) = gpu.id() else { unreachable!() };
    let stream =
        Stream::from_cudarc(device(), &CudaContext::new(ordinal).unwrap().per_thread_stream()).unwrap();
    let (x, mut y) =
        (Array::from_slice(device(), &[7u32; 32]).unwrap(), Array::<u32>::zeros(device(), 32).unwrap());
    let reader = Stream::new(device()).unwrap();
    unsafe { kernel("slow_copy").launch_on(&stream, Grid::new(1, 32), (&x, &mut y, 5_000_000)) }.unwrap();
    assert_eq!(std::thread::spawn(move || reader.scope(|| y.to_vec())).join().unwrap().unwrap(), [7; 32]);
}
