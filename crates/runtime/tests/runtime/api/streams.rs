//! Streams, events and graphs.

use std::time::Duration;

use kernsmith_array::Array;
use kernsmith_runtime::{Grid, Stream};

use super::{assert_error, device, kernel};

fn filled(value: u32) -> Array<u32> {
    Array::from_slice(device(), &[value; 32]).unwrap()
}

/// A copy that takes tens of milliseconds on a GPU.
fn slow_copy(stream: &Stream, from: &Array<u32>, to: &mut Array<u32>) {
    let rounds = if device().is_gpu() { 5_000_000 } else { 1000 };
    unsafe { kernel("slow_copy").launch_on(stream, Grid::new(1, 32), (from, to, rounds)) }.unwrap();
}

#[test]
fn a_read_on_another_stream_waits_for_the_write() {
    let (x, mut y, mut z) = (filled(7), filled(0), filled(0));
    slow_copy(&Stream::new(device()).unwrap(), &x, &mut y);
    Stream::new(device()).unwrap().scope(|| z.copy_from(&y)).unwrap();
    assert_eq!(z.to_vec().unwrap(), [7; 32]);
}

#[test]
fn a_write_waits_for_reads_on_every_stream() {
    let mut x = filled(7);
    let mut copies = [filled(0), filled(0), filled(0)];
    for copy in &mut copies {
        slow_copy(&Stream::new(device()).unwrap(), &x, copy);
    }
    x.fill_zero().unwrap();
    for copy in copies {
        assert_eq!(copy.to_vec().unwrap(), [7; 32]);
    }
}

#[test]
fn memory_dropped_under_a_running_kernel_is_not_reused_early() {
    let (x, mut y) = (filled(7), filled(0));
    slow_copy(&Stream::new(device()).unwrap(), &x, &mut y);
    drop(x);
    let _reusers: Vec<_> = (0..64).map(|_| Array::<u32>::zeros(device(), 32).unwrap()).collect();
    assert_eq!(y.to_vec().unwrap(), [7; 32]);
}

#[test]
fn a_scope_sets_the_current_stream_and_restores_it() {
    let (outer, stream) = (device().stream().as_raw(), Stream::new(device()).unwrap());
    assert_eq!(stream.scope(|| device().stream().as_raw()), stream.as_raw());
    assert_eq!(device().stream().as_raw(), outer);
}

#[test]
fn events_order_streams_and_time_work() {
    let [first, second] = [(); 2].map(|()| Stream::new(device()).unwrap());
    let (x, mut y) = (filled(7), filled(0));
    let start = first.record().unwrap();
    slow_copy(&first, &x, &mut y);
    let end = first.record().unwrap();
    second.wait(&end).unwrap();
    second.synchronize().unwrap();
    assert!(end.is_complete().unwrap());
    assert!(end.elapsed_since(&start).unwrap() > Duration::ZERO);
    assert_eq!(start.elapsed_since(&end).unwrap(), Duration::ZERO);
}

#[test]
fn a_graph_runs_nothing_until_launched_and_keeps_what_it_needs() {
    let mut y = Array::<f32>::zeros(device(), 3).unwrap();
    let graph = device().capture(|| {
        let mut twice = Array::<f32>::zeros(device(), 3)?;
        // SAFETY: three elements each.
        unsafe { kernel("axpy").launch(Grid::covering(3), (&y, &mut twice, 2.0f32, 3)) }?;
        y.copy_from(&twice)
    });
    let graph = graph.unwrap();
    y.upload(&[1.0, 2.0, 3.0]).unwrap();
    let _reusers: Vec<_> = (0..8).map(|_| Array::from_slice(device(), &[9.0f32; 3]).unwrap()).collect();
    assert_eq!(y.to_vec().unwrap(), [1.0, 2.0, 3.0]);
    for stream in [device().stream(), Stream::new(device()).unwrap(), device().stream()] {
        stream.scope(|| unsafe { graph.launch() }).unwrap();
    }
    drop(graph);
    assert_eq!(y.to_vec().unwrap(), [8.0, 16.0, 24.0]);
}

#[test]
fn a_capture_refuses_what_needs_a_result() {
    let x = filled(1);
    assert_error(device().capture(|| x.to_vec().map(drop)), &["cannot download", "being captured"]);
    assert_error(device().capture(|| device().synchronize()), &["being captured"]);
    assert_error(device().capture(|| device().capture(|| Ok(())).map(drop)), &["being captured"]);
    unsafe { device().capture(|| Ok(())).unwrap().launch() }.unwrap();
    assert_eq!(x.to_vec().unwrap(), [1; 32]);
}
