//! Captures made through the runtime, and what can be done with them. `KERNSMITH_TEST_DEVICE=cuda` makes them on a GPU.

mod capturing;
mod changes;
mod conformance;
mod faults;
mod format;
mod fuzz;
mod headers;
mod programs;
mod searching;
mod specializing;
mod suite;
mod tuning;

use std::path::Path;
use std::process::{Command, Output};

use kernsmith_replay::{Capture, Replay, ReplayOptions};
use kernsmith_runtime::{Arg, Args, Buffer, CaptureOptions, DType, Element, Elements, Grid, Kernel};
use tempfile::TempDir;

fn folder() -> TempDir {
    tempfile::Builder::new().prefix("kernsmith é $(x) ").tempdir().unwrap()
}

fn buffer<T: Element>(values: &[T]) -> Buffer {
    Buffer::from_slice(&testkit::device(), values).unwrap()
}

/// The floats of `buffer` from element `first`.
fn floats(buffer: &mut Buffer, first: usize) -> Arg<'_> {
    Arg::elements_mut(buffer, Elements::new(DType::F32, 4 * first))
}

/// Runs one launch, and opens its capture.
fn capture<'a>(folder: &TempDir, kernel: &Kernel, grid: Grid, args: impl Args<'a>) -> Capture {
    let capturing = CaptureOptions::new(folder.path()).start();
    // SAFETY: the tests that call this stay within their arrays.
    unsafe { kernel.launch(grid, args) }.unwrap();
    Capture::open(&capturing.finish().unwrap()[0]).unwrap()
}

fn try_replay(capture: &Capture, options: ReplayOptions) -> kernsmith_replay::Result<Replay> {
    // SAFETY: the tests that call this stay within their arrays and the margins around them.
    unsafe { capture.replay(&testkit::device(), &options) }
}

#[track_caller]
fn assert_replays(capture: &Capture, options: ReplayOptions) -> Replay {
    let replay = try_replay(capture, options).unwrap();
    assert!(replay.passed() && replay.outputs().iter().any(|output| output.compared > 0), "{replay}");
    replay
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Exports `capture`, builds it with the compiler of the test device, and runs it from another folder.
fn run_export(capture: &Capture, options: &ReplayOptions, folder: &Path) -> Output {
    capture.export(folder, options).unwrap();
    let target = if testkit::device().is_gpu() { "cuda" } else { "cpu" };
    let build = Command::new("make").arg(target).current_dir(folder).output().unwrap();
    assert!(build.status.success(), "{}: {}", capture.kernel(), String::from_utf8_lossy(&build.stderr));
    Command::new(folder.join(format!("replay-{target}"))).output().unwrap()
}

#[track_caller]
fn assert_export_passes(capture: &Capture, options: &ReplayOptions) {
    let output = run_export(capture, options, &folder().path().join("export"));
    assert!(output.status.success() && output.stdout.ends_with(b"matches the capture\n"), "{output:?}");
}
