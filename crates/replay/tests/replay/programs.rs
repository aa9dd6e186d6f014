//! Whole programs, built for the CPU and run in a child process. They are in `tests/programs`.

use kernsmith_replay::{ExecOptions, Execution, FindingKind, exec};
use kernsmith_runtime::{CompileOptions, Source};

use crate::assert_mentions;

fn files(names: &[&str]) -> Vec<Source> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
    names.iter().map(|name| Source::from_file(format!("{folder}/{name}")).unwrap()).collect()
}

/// How the program ended, and its standard output.
#[track_caller]
fn run(names: &[&str], options: ExecOptions) -> (Execution, String) {
    let execution = exec(&files(names), &options.capture_output(true)).unwrap();
    let printed = String::from_utf8(execution.stdout.clone()).unwrap();
    (execution, printed)
}

/// One test, so that the runtime is compiled once.
#[test]
fn programs_run_as_they_do_on_a_gpu() {
    several_files_use_every_kind_of_launch_and_call();
    bad_calls_and_failed_kernels_give_their_codes();
    a_crash_in_lock_step_is_an_error_of_the_launch();
    what_the_cpu_lacks_is_named();
    a_check_finds_each_fault_once();
}

fn several_files_use_every_kind_of_launch_and_call() {
    for threads in [1, 3] {
        let options = ExecOptions::new().compile(CompileOptions::new().define("ANSWER", 42));
        let options = options.args(["a b", "$(é)"]).threads(threads);
        let (execution, printed) = run(&["main.cpp", "launches.cu", "runtime.cu"], options);
        assert_eq!((execution.status, &*printed), (7, "[a b][$(é)] 42, 0 failures\n"));
    }
}

fn bad_calls_and_failed_kernels_give_their_codes() {
    let expected = include_str!("../programs/errors.txt");
    for (how, code, cause) in [
        ("write", "cudaErrorIllegalAddress", "an illegal memory access, in block (0, 0, 0)"),
        ("assert", "cudaErrorAssert", "errors.cu:15: failed assertion: how != 'a'"),
        ("trap", "cudaErrorLaunchFailure", "errors.cu:16: __trap()"),
    ] {
        let (execution, printed) = run(&["errors.cu"], ExecOptions::new().args([how]));
        assert_eq!((execution.status, printed), (3, expected.replace("cudaErrorIllegalAddress", code)));
        assert_mentions(String::from_utf8_lossy(&execution.stderr), &["kernel `fail` failed", cause]);
    }
}

fn a_crash_in_lock_step_is_an_error_of_the_launch() {
    let text = "__global__ void k(volatile int* nowhere) { *nowhere = 1; }
        int main() { k<<<1, 32>>>(nullptr); return cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 3 : 4; }";
    let options = ExecOptions::new().capture_output(true).threads(1);
    assert_eq!(exec(&[Source::new("step.cu", text)], &options).unwrap().status, 3);
}

fn what_the_cpu_lacks_is_named() {
    let error = |name, text| exec(&[Source::new(name, text)], &ExecOptions::new()).unwrap_err().to_string();
    let text = "#include <cuda_runtime.h>\n#include <cublas_v2.h>\ncublasHandle_t handle;\ncudaTextureObject_t image;\n\
                int main() { cublasCreate(&handle); cuInit(0); cudaMemRangeGetAttribute(0); }";
    let message = error("lacking.cpp", text);
    let parts = [
        "`cublasHandle_t` is part of cuBLAS",
        "lacking.cpp:3",
        "texture and surface memory",
        "`cuInit` is part of CUDA's driver interface",
        "`cudaMemRangeGetAttribute` is not in the part of CUDA's runtime",
    ];
    assert_mentions(&message, &parts);
    assert!(!message.contains("`cublasCreate`"), "{message}");
    assert_mentions(error("sort.cpp", "#include <thrust/sort.h>"), &["`thrust/sort.h` is part of Thrust"]);
    assert_mentions(
        error("half.c", "int other(void); int main(void) { return other(); }"),
        &["undefined", "other"],
    );
    let text = "__global__ void k() {\n asm(\"wgmma.fence.sync.aligned;\"); }\nint main() { k<<<1, 1>>>(); }";
    assert_mentions(error("hopper.cu", text), &["`wgmma.fence.sync.aligned`", "hopper.cu:2"]);
}

fn a_check_finds_each_fault_once() {
    use FindingKind::{MissingBarrier, OutOfBounds};
    let (execution, printed) = run(&["faults.cu"], ExecOptions::new().check(true));
    assert_eq!((execution.status, &*printed), (1, "cudaSuccess\n"));
    let mut found: Vec<_> =
        execution.findings.iter().map(|it| (&*it.kernel, it.kind, it.to_string())).collect();
    found.sort_by_key(|(kernel, ..)| *kernel);
    let kinds: Vec<_> = found.iter().map(|(kernel, kind, _)| (*kernel, *kind)).collect();
    assert_eq!(kinds, [("from_host", OutOfBounds), ("past_end", OutOfBounds), ("unordered", MissingBarrier)]);
    assert_mentions(&found[1].2, &["`on_device` (allocated at ", "faults.cu:34)", "faults.cu:17"]);
    assert_mentions(&found[2].2, &["`tile`", "faults.cu:14", "faults.cu:15"]);
}
