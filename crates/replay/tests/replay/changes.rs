//! Replays that differ from their capture: chosen blocks, other scalars, another source, other tolerances.

use kernsmith_replay::{Capture, Comparison, ReplayOptions};
use kernsmith_runtime::Grid;
use tempfile::TempDir;

use crate::{
    assert_export_passes, assert_mentions, assert_replays, buffer, capture, floats, folder, run_export,
    try_replay,
};

const AXPY: &str = "
    __global__ void __launch_bounds__(64) axpy(const float* x, float* y, float a, int n) {
        const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }";

/// `y[i] = 1 + 2 * (i + 1)` for 50 elements, in 3 by 2 blocks of 10.
fn axpy(folder: &TempDir) -> Capture {
    let kernel = testkit::device().compile(AXPY).unwrap().kernel("axpy").unwrap();
    let (mut x, mut y) = (buffer(&(1..=60u8).map(f32::from).collect::<Vec<_>>()), buffer(&[1.0f32; 53]));
    capture(folder, &kernel, Grid::new((3, 2), 10), (floats(&mut x, 0), floats(&mut y, 3), 2.0f32, 50i32))
}

#[test]
fn chosen_blocks_keep_their_indices_and_the_others_do_nothing() {
    let folder = folder();
    let (capture, options) = (axpy(&folder), ReplayOptions::new().blocks([1..=1, 3..=4]));
    let replay = assert_replays(&capture, options.clone());
    let expected =
        (0..50u8).map(|i| if matches!(i / 10, 1 | 3 | 4) { 3.0 + 2.0 * f32::from(i) } else { 1.0 });
    assert_eq!(replay.outputs()[0].bytes, expected.flat_map(f32::to_ne_bytes).collect::<Vec<_>>());
    assert!(!try_replay(&capture, options.clone().set("a", 3)).unwrap().passed());
    assert_export_passes(&capture, &options);
    assert_mentions(try_replay(&capture, ReplayOptions::new().blocks([6..=6])).unwrap_err(), &["6 blocks"]);
}

#[test]
fn a_changed_scalar_gives_the_first_difference_here_and_in_the_export() {
    let folder = folder();
    let (capture, fewer) = (axpy(&folder), ReplayOptions::new().set(3, 48));
    let difference = "argument `y` (arg1): element 48 is 1";
    assert_mentions(
        try_replay(&capture, fewer.clone()).unwrap(),
        &[difference, "99.0 was recorded; 2 of 53 differ"],
    );
    let output = run_export(&capture, &fewer, &folder.path().join("export"));
    assert_eq!(output.status.code(), Some(1));
    assert_mentions(String::from_utf8_lossy(&output.stdout), &[difference]);

    assert_mentions(
        try_replay(&capture, ReplayOptions::new().set("n", 51)).unwrap(),
        &["out of bounds", "differs"],
    );
    for (name, value, reason) in
        [("n", "1.5", "`int`"), ("x", "1", "only scalars"), ("alpha", "1", "2: float a")]
    {
        assert_mentions(try_replay(&capture, ReplayOptions::new().set(name, value)).unwrap_err(), &[reason]);
    }
}

#[test]
fn tolerances_decide_and_nan_passes_none() {
    let folder = folder();
    let capture = axpy(&folder);
    let passes =
        |a: &str, options: ReplayOptions| try_replay(&capture, options.set("a", a)).unwrap().passed();
    let options = ReplayOptions::new;
    assert!(passes("2.00001", options()) && !passes("2.00001", options().relative_tolerance(0.0)));
    assert!(!passes("2.01", options()) && passes("2.01", options().absolute_tolerance(0.6)));
    assert!(
        !passes("nan", options().absolute_tolerance(1e300))
            && !passes("inf", options().relative_tolerance(1e300))
    );
    assert!(passes("9", options().compare("y", Comparison::Ignore)));
    assert!(!passes("9", options().compare("y", Comparison::Unordered)));
    assert!(!passes("2.00001", options().compare("y", "int32".parse().unwrap())));
}

#[test]
fn an_edited_source_must_keep_the_parameters() {
    let folder = folder();
    let (capture, path) = (axpy(&folder), folder.path().join("edited.cu"));
    let with = |old, new| {
        std::fs::write(&path, AXPY.replace(old, new)).unwrap();
        try_replay(&capture, ReplayOptions::new().source(&path))
    };
    assert!(with("a * x[i]", "x[i] + x[i]").unwrap().passed());
    assert!(!with("+=", "-=").unwrap().passed());
    assert_mentions(with("float a", "int a").unwrap_err(), &["f32", "`int`"]);
    assert_mentions(with("int n", "int n, int m").unwrap_err(), &["captured with 4 arguments"]);
}

#[test]
fn every_repeat_starts_from_the_inputs() {
    let source = "__device__ int calls;
                  __global__ void once(float* y) { if (*y != 1 || calls != 0) __trap(); *y = 2, calls = 1; }";
    let (kernel, folder) = (testkit::device().compile(source).unwrap().kernel("once").unwrap(), folder());
    let capture = capture(&folder, &kernel, Grid::new(1, 1), (floats(&mut buffer(&[1.0f32]), 0),));
    assert_eq!(assert_replays(&capture, ReplayOptions::new().repeat(3)).times().len(), 3);
}
