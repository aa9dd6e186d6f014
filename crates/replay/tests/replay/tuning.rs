//! Tuning in this process. The command's tests cover the worker.

use kernsmith_replay::{ReplayOptions, TuneOptions};
use kernsmith_runtime::Grid;

use crate::{assert_mentions, assert_replays, buffer, capture, floats, folder};

#[test]
fn the_shape_follows_the_parameters_and_wrong_variants_are_dropped() {
    // Right only for tiles that are a power of two.
    let source = "
        #define TILE 8
        __global__ void double_all(float* y, int n) {
            const int i = blockIdx.x * TILE + (threadIdx.x & (TILE - 1));
            if (i < n && (threadIdx.x & (TILE - 1)) == threadIdx.x) y[i] *= 2;
        }";
    let (device, folder) = (testkit::device(), folder());
    let kernel = device.compile(source).unwrap().kernel("double_all").unwrap();
    let capture = capture(&folder, &kernel, Grid::new(7, 8), (floats(&mut buffer(&[1.0f32; 50]), 0), 50i32));
    // SAFETY: every variant checks its index.
    let tune = |options: TuneOptions| unsafe { capture.tune(&device, &options, |_| ()) };

    let tuning =
        tune(TuneOptions::new().param("TILE", [12, 16, 2048]).block("TILE").grid("n / TILE")).unwrap();
    let best = tuning.best.unwrap();
    assert_eq!((&*best.params["TILE"], best.grid, best.block), ("16", [4, 1, 1], [16, 1, 1]));
    assert!(tuning.baseline.seconds.is_some() && tuning.variants[0] == best);
    assert_mentions(tuning.variants[1].dropped.as_ref().unwrap(), &["wrong output", "element 4 is 1.0"]);
    assert_mentions(tuning.variants[2].dropped.as_ref().unwrap(), &["2048 threads"]);
    assert_replays(&capture, best.apply(ReplayOptions::new()));

    assert_mentions(
        tune(TuneOptions::new().param("TILE", [8]).grid("m / TILE")).unwrap_err(),
        &["[TILE, n]"],
    );
    assert_mentions(tune(TuneOptions::new().param("block", ["wide"])).unwrap_err(), &["`wide`"]);
}

#[test]
fn a_launch_that_shows_nothing_is_never_taken_for_a_match() {
    let source = "__global__ void fill(float* y, int n) { if (threadIdx.x < n) y[threadIdx.x] = 1; }";
    let (device, folder) = (testkit::device(), folder());
    let kernel = device.compile(source).unwrap().kernel("fill").unwrap();
    let stale = capture(&folder, &kernel, Grid::new(1, 8), (floats(&mut buffer(&[1.0f32; 8]), 0), 8i32));
    // SAFETY: the kernel checks its index.
    let refusal = unsafe { stale.tune(&device, &TuneOptions::new().param("block", [4, 8]), |_| ()) };
    assert_mentions(refusal.err().unwrap(), &["changed no memory"]);
    let first_block = crate::try_replay(&stale, ReplayOptions::new().blocks([0..=0])).unwrap();
    assert_mentions(first_block, &["no outputs to compare"]);
}
