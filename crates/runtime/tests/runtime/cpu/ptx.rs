//! What is particular to PTX and NVIDIA's headers on the CPU. The conformance suite has the instructions.

use kernsmith_runtime::{CompileOptions, Grid};

use super::{assert_contains, device, run};

#[test]
fn the_architecture_is_the_newest_whose_branch_can_run() {
    let claimed = |statement: &str, options: &CompileOptions| {
        let text = format!(
            "__global__ void f(int* x) {{\n#if __CUDA_ARCH__ >= 800\n{statement}\n#endif\n*x = __CUDA_ARCH__; }}"
        );
        run(&device().compile_with(text, options).unwrap(), "f", Grid::new(1, 1), 1).unwrap()[0]
    };
    let plain = CompileOptions::new();
    assert_eq!(claimed(r#"asm("cp.async.wait_all;");"#, &plain), 800);
    assert_eq!(claimed(r#"asm("discard.global.L2 [%0], 128;" :: "l"(x));"#, &plain), 750);
    assert_eq!(claimed("__nv_associate_access_property(x, 0);", &plain), 750);
    assert_eq!(claimed("", &plain.define("__CUDA_ARCH__", 900)), 900);
}

#[test]
fn an_error_after_a_statement_keeps_its_line() {
    let text =
        "__global__ void f(int* x) {\n asm(\"mov.u32 %0,\"\n \" %1;\"\n : \"=r\"(*x)\n : \"r\"(unknown)); }";
    assert_contains(device().compile(text).err().unwrap(), &["unknown", "kernel.cu:5"]);
}

#[test]
fn a_matrix_operation_of_part_of_a_warp_fails() {
    let text = r#"__global__ void f(int* x) {
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%0}, {%1}, {%0,%1};" : "+r"(x[0]), "+r"(x[1]));
    }"#;
    let error = run(&device().compile(text).unwrap(), "f", Grid::new(1, 16), 2).unwrap_err();
    assert_contains(error, &["every lane", "kernel.cu:2"]);
}

#[test]
fn a_named_barrier_forgets_the_arrivals_of_an_earlier_launch() {
    let text = r#"__global__ void f(int* x) {
        if (threadIdx.x == 32) *x = 7;
        asm volatile("bar.sync 1, 64;" ::: "memory");
        if (threadIdx.x == 0) x[1] = *x;
        if (threadIdx.x < 32) asm volatile("bar.arrive 1, 64;");
    }"#;
    let module = device().compile(text).unwrap();
    (0..8).for_each(|_| assert_eq!(run(&module, "f", Grid::new(1, 64), 2).unwrap(), [7, 7]));
}

#[test]
fn a_header_that_is_not_installed_names_its_package() {
    let text = "#include <cub/block/block_nothing.cuh>\n__global__ void f() { cub::BlockNothing(); }";
    assert_contains(device().compile(text).err().unwrap(), &["block_nothing.cuh", "nvidia-cuda-cccl"]);
}
