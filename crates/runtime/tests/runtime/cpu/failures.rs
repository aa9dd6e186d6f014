//! Deadlocks, assertions and traps are errors that leave the device usable. `printf` reaches standard output.

use std::process::Command;

use kernsmith_runtime::{CompileOptions, Error, Grid, Module, Source};

use super::{assert_contains, device, run};

fn source() -> Source {
    Source::new("failures.cu", include_str!("failures.cu"))
}

fn module() -> Module {
    device().compile(source()).unwrap()
}

fn failure(kernel: &str, grid: Grid) -> Error {
    let module = module();
    let error = run(&module, kernel, grid, 1).unwrap_err();
    assert_eq!(run(&module, "sound", Grid::new(9, 70), 9).unwrap(), [70; 9]);
    error
}

#[test]
fn a_deadlock_names_its_block_threads_and_lines() {
    let error = failure("barrier_against_shuffle", Grid::new(9, 64));
    assert!(matches!(error, Error::Deadlock { block: [5, 0, 0], .. }));
    let at_barrier = "threads 0-15, 32-63 wait in __syncthreads at failures.cu:7";
    assert_contains(
        error,
        &[at_barrier, "threads 16-31 wait in a warp shuffle (mask 0xffffffff) at failures.cu:8"],
    );
}

#[test]
fn lanes_with_different_masks_never_meet() {
    let parts = [
        "thread 0 waits in __syncwarp (mask 0x00000003)",
        "threads 1-2 wait in __syncwarp (mask 0x00000007)",
    ];
    assert_contains(failure("different_masks", Grid::new(9, 3)), &parts);
}

#[test]
fn a_lane_must_be_in_its_own_mask() {
    let error = failure("outside_own_mask", Grid::new(9, 32));
    assert_contains(error, &["lane 16 is missing from its own mask", "failures.cu:16"]);
}

#[test]
fn a_failed_assertion_names_its_condition_line_and_thread() {
    let error = failure("asserts", Grid::new(9, (4, 3)));
    assert!(matches!(error, Error::KernelFailed { .. }));
    let place = "at failures.cu:21, in block (5, 0, 0), thread (0, 2, 0)";
    assert_contains(error, &["`blockIdx.x != 5 || threadIdx.y < 2`", place]);
}

#[test]
fn ndebug_turns_assertions_off() {
    let module = device().compile_with(source(), &CompileOptions::new().define("NDEBUG", 1)).unwrap();
    assert!(run(&module, "asserts", Grid::new(9, (4, 3)), 1).is_ok());
}

#[test]
fn a_trap_is_an_error() {
    assert_contains(failure("traps", Grid::new(9, 32)), &["__trap", "failures.cu:25", "thread (7, 0, 0)"]);
}

#[test]
fn a_failure_ends_the_blocks_that_wait_for_it() {
    assert_contains(failure("strands_other_blocks", Grid::new(3, 1)), &["__trap", "block (0, 0, 0)"]);
}

#[test]
fn printf_is_flushed_when_the_launch_returns() {
    if std::env::var_os("KERNSMITH_TEST_CHILD").is_some() {
        run(&module(), "prints", Grid::new(1, 2), 1).unwrap();
        return println!("returned");
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output =
        child.args(["printf_is_flushed", "--nocapture"]).env("KERNSMITH_TEST_CHILD", "1").output().unwrap();
    let expected = "thread 0 says 2.5 and hello\nthread 1 says 2.5 and hello\nreturned\n";
    assert_contains(String::from_utf8_lossy(&output.stdout), &[expected]);
}
