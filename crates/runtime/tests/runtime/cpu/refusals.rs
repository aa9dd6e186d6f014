//! What the CPU cannot run is refused by name, at its line.

use kernsmith_runtime::{CompileOptions, Error, Grid, Source};

use super::{assert_contains, device, run};

#[test]
fn each_feature_is_named() {
    let groups = "#include <cooperative_groups.h>";
    for (first_line, statement, feature) in [
        ("", r#"int lane; asm volatile("mov.u32 %0, %%clusterid.x;" : "=r"(lane));"#, "`%clusterid.x`"),
        (r#"#define FENCE __asm__("" "wgmma.fence.sync.aligned;")"#, "FENCE;", "`wgmma.fence.sync.aligned`"),
        ("", "float x = tex2D<float>(0, 1.0f, 2.0f);", "texture"),
        ("", "cudaSurfaceObject_t surface;", "surface"),
        ("__global__ void child() {}", "child<<<1, 32>>>();", "dynamic parallelism"),
        (groups, "auto grid = cooperative_groups::this_grid(); grid.sync();", "grid-wide sync"),
        (groups, "sync(cooperative_groups::this_grid());", "grid-wide sync"),
        (groups, "cooperative_groups::this_cluster().sync();", "clusters"),
    ] {
        let text = format!("{first_line}\n__global__ void f() {{\n  {statement}\n}}");
        let error = device().compile(Source::new("ünï code.cu", text)).err().unwrap();
        assert!(matches!(error, Error::Compile(_)));
        assert_contains(error, &[feature, "cannot run on the CPU", "ünï code.cu:3:", statement]);
    }
}

#[test]
fn a_refusal_in_a_header_points_there() {
    let options = CompileOptions::new().header("ptx.cuh", "\n__device__ void f() { asm(\"exit;\"); }");
    let error = device().compile_with("#include \"ptx.cuh\"", &options).err().unwrap();
    assert_contains(error, &["PTX instruction `exit`", "ptx.cuh:2:23"]);
}

#[test]
fn comments_strings_and_inactive_branches_are_not_refused() {
    let module = device().compile(include_str!("not_refused.cu")).unwrap();
    assert_eq!(run(&module, "portable", Grid::new(1, 3), 3).unwrap(), [14, 15, 16]);
}

#[test]
fn a_launch_from_host_code_is_not_called_dynamic_parallelism() {
    let (kernel, host) = ("__global__ void f() {}\n", "int main() { f<<<1, 1>>>(); }\n");
    let error = device().compile([kernel, host].concat()).err().unwrap();
    assert_contains(error, &["host code", "kernel.cu:2", "#ifndef __CUDACC_RTC__"]);
    device().compile([kernel, "#ifndef __CUDACC_RTC__\n", host, "#endif"].concat()).unwrap();
}
