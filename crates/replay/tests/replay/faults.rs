//! The check, on planted faults.

use kernsmith_replay::FindingKind::{self, *};
use kernsmith_replay::{Error, Finding, ReplayOptions, check};
use kernsmith_runtime::{Grid, Source};

use crate::{assert_mentions, buffer, floats};

fn findings(kernel: &str) -> Vec<Finding> {
    let module = testkit::device().compile(Source::new("faults.cu", include_str!("faults.cu"))).unwrap();
    let ramp: Vec<_> = (0..128u8).map(f32::from).collect();
    let (mut input, mut output) = (buffer(&ramp), buffer(&[0.0f32; 128]));
    let args = (floats(&mut input, 0), floats(&mut output, 0));
    // SAFETY: the arguments are arrays.
    let outcome = unsafe { check(&module.kernel(kernel).unwrap(), Grid::new(2, 64).shared(256), args) };
    assert_eq!(output.to_vec::<f32>().unwrap(), [0.0; 128]);
    match outcome {
        Ok(()) => Vec::new(),
        Err(Error::Findings { findings, .. }) => findings,
        Err(other) => panic!("{other}"),
    }
}

#[track_caller]
fn assert_finds(kernel: &str, kind: FindingKind, parts: &[&str]) -> Finding {
    let found = findings(kernel);
    assert!(!found.is_empty() && found.iter().all(|finding| finding.kind == kind), "{kernel}: {found:#?}");
    assert_mentions(&found[0], parts);
    found[0].clone()
}

#[test]
fn an_overrun_is_named_with_its_argument_block_and_thread() {
    let parts = ["writes element 128 of argument `out` (number 2), which has 128 elements", "faults.cu:5"];
    let finding = assert_finds("overrun", OutOfBounds, &parts);
    assert_eq!((finding.arg, finding.block, finding.thread), (Some(1), Some([1, 0, 0]), Some([63, 0, 0])));
    assert_finds("underrun", OutOfBounds, &["reads element -1 of argument `in`", "faults.cu:7"]);
    assert_finds("null_pointer", OutOfBounds, &["writes address 0x0", "faults.cu:19"]);
}

#[test]
fn shared_memory_has_bounds_too() {
    assert_finds(
        "shared_overrun",
        OutOfBounds,
        &["thread (63, 0, 0) writes byte 256 of shared variable `tile`"],
    );
    assert_finds(
        "dynamic_overrun",
        OutOfBounds,
        &["thread (32, 0, 0) writes byte 256 of dynamic shared memory"],
    );
}

#[test]
fn uninitialised_reads_are_found() {
    assert_finds("unwritten", UninitializedRead, &["thread (63, 0, 0) reads byte 256", "faults.cu:25"]);
    assert_finds("unset_local", UninitializedRead, &["local variable"]);
}

#[test]
fn missing_barriers_are_found() {
    assert_finds("reads_early", MissingBarrier, &["`tile`", "wrote it at faults.cu:36", "faults.cu:37"]);
    assert_finds("overwrites_early", MissingBarrier, &["wrote it at faults.cu:44", "faults.cu:46"]);
    assert_finds("through_global", MissingBarrier, &["reads element 40 of argument 2"]);
    assert_finds("plain_sum", LostUpdate, &["element 0"]);
}

#[test]
fn assertions_and_deadlocks_are_findings() {
    assert_finds("asserts", Failure, &["!= 70", "block (1, 0, 0), thread (6, 0, 0)"]);
    assert_finds("deadlocks", Failure, &["deadlock"]);
}

#[test]
fn what_cannot_change_the_outputs_is_no_fault() {
    assert_eq!(findings("discards_what_is_unwritten"), []);
    assert_eq!(findings("all_raise_one_flag"), []);
}

#[test]
fn a_variable_named_clock_hides_no_race() {
    let source = "
        __global__ void swap(float* y, int clock) {
            __shared__ float held[8];
            held[threadIdx.x] = y[threadIdx.x] + clock;
            y[threadIdx.x] = held[7 - threadIdx.x];
        }";
    let folder = crate::folder();
    let kernel = testkit::device().compile(source).unwrap().kernel("swap").unwrap();
    let mut y = buffer(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
    let capture = crate::capture(&folder, &kernel, Grid::new(1, 8), (floats(&mut y, 0), 1i32));
    assert!(!capture.check(&ReplayOptions::new()).unwrap().is_empty());
}
