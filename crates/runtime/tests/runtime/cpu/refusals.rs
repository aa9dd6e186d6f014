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
        (groups, "cooperative_groups::this_cluster().sync();", "clusters"),
        (
            groups,
            "cooperative_groups::tiled_partition<64>(cooperative_groups::this_thread_block());",
            "32 threads",
        ),
    ] {
        let text = format!("{first_line}\n__global__ void f() {{\n  {statement}\n}}");
        let error = device().compile(Source::new("ünï code.cu", text)).unwrap().kernel("f").unwrap_err();
        assert!(matches!(error, Error::Compile(_)));
        assert_contains(error, &[feature, "cannot run on the CPU", "ünï code.cu:3:", statement]);
    }
}

#[test]
fn a_refusal_in_a_header_points_there() {
    let options = CompileOptions::new().header("ptx.cuh", "\n__device__ void f() { asm(\"exit;\"); }");
    let module = device().compile_with("#include \"ptx.cuh\"\n__global__ void k() { f(); }", &options);
    let error = module.unwrap().kernel("k").unwrap_err();
    assert_contains(error, &["PTX instruction `exit`", "ptx.cuh:2:23"]);
}

#[test]
fn comments_strings_and_inactive_branches_are_not_refused() {
    let module = device().compile(include_str!("not_refused.cu")).unwrap();
    assert_eq!(run(&module, "portable", Grid::new(1, 3), 3).unwrap(), [14, 15, 16]);
}

#[test]
fn only_the_kernels_that_reach_a_feature_are_refused() {
    let text = "__device__ auto fetch(cudaTextureObject_t image) { return tex1Dfetch<int>(image, 0); }
        template <class T> __device__ T through(T x) { return fetch(x); }
        struct Reader { __device__ Reader() { fetch(0); } };
        namespace a { __global__ void f(int* y) { *y = through(1); } }
        namespace b { __global__ void f(int* y) { int fetch = 5; *y = fetch; } }
        __global__ void built(int* y) { _Pragma(\"unroll\") for (int i = 0; i < 2; ++i) Reader reader; }
        __global__ void __cluster_dims__(2) clustered(int* y) {}
        int main() { b::f<<<1, 1>>>(0); }";
    let module = device().compile(text).unwrap();
    assert_contains(module.refusal("a::f").unwrap(), &["kernel.cu:1", "texture"]);
    assert_contains(module.refusal("built").unwrap(), &["texture"]);
    assert_contains(module.refusal("clustered").unwrap(), &["kernel.cu:7", "clusters"]);
    assert_eq!(module.refusal("b::f"), None);
    assert_eq!(run(&module, "b::f", Grid::new(1, 1), 1).unwrap(), [5]);
}

#[test]
fn a_wide_tile_of_a_named_size_refuses_only_its_kernels() {
    let text = "#include <cooperative_groups/reduce.h>
        namespace cg = cooperative_groups;
        constexpr int WIDE = 64, NARROW = 4;
        __device__ int total(const cg::thread_block_tile<WIDE>& tile) { return cg::reduce(tile, 1, cg::plus<int>()); }
        __global__ void wide(int* y) {
            __shared__ cg::block_tile_memory<256> memory;
            *y = total(cg::tiled_partition<WIDE>(cg::this_thread_block(memory))); }
        template <int N> __device__ int count() { return cg::tiled_partition<2 * N>(cg::this_thread_block()).size(); }
        __global__ void wider(int* y) { *y = count<WIDE>(); }
        __global__ void narrow(int* y) { *y = cg::tiled_partition<NARROW>(cg::this_thread_block()).size(); }";
    let module = device().compile(text).unwrap();
    assert_contains(module.refusal("wide").unwrap(), &["kernel.cu:7", "more than 32 threads"]);
    assert_contains(module.refusal("wider").unwrap(), &["kernel.cu:8", "more than 32 threads"]);
    assert_eq!(run(&module, "narrow", Grid::new(1, 4), 1).unwrap(), [4]);
}

#[test]
fn static_shared_memory_ends_at_48_kilobytes() {
    let text = "#define USE(array) array[threadIdx.x] = *y; __syncthreads(); *y += array[1] + 1;
        __shared__ int outer[4096];
        __device__ void helper(int* y) { __shared__ int inner[4096]; USE(inner) }
        template <int N> __global__ void own(int* y) { __shared__ int a[N]; extern __shared__ int b[]; USE(a) USE(b) }
        template <int N> __global__ void sum(int* y) { __shared__ int a[N]; USE(a) USE(outer) helper(y); }";
    let fitting = [("own<12288>", true), ("own<12289>", false), ("sum<4096>", true), ("sum<4097>", false)];
    let options = fitting.iter().fold(CompileOptions::new(), |options, (name, _)| options.export(*name));
    let module = device().compile_with(text, &options).unwrap();
    assert_eq!(fitting.map(|(name, _)| (name, module.refusal(name).is_none())), fitting);
    assert_contains(
        module.kernel("sum<4097>").unwrap_err(),
        &["49156 bytes of static shared", "kernel.cu:5:"],
    );
}

#[test]
fn small_shared_variables_count_too() {
    let text = "#define USE a[threadIdx.x] = n = *y; __syncthreads(); *y += a[1] + n;
        __global__ void fits(int* y) { __shared__ int a[12287], n; extern __shared__ int b[]; USE *y += *b; }
        __global__ void past(int* y) { __shared__ int a[12288], n; USE }";
    let module = device().compile(text).unwrap();
    assert_eq!(module.refusal("fits"), None);
    assert_contains(module.refusal("past").unwrap(), &["49156 bytes"]);
}

#[test]
fn grid_wide_sync_fails_in_a_plain_launch_and_when_a_block_does() {
    let text = "#include <cooperative_groups.h>
        __global__ void f(int* y) { assert(blockIdx.x != 5); cooperative_groups::this_grid().sync(); *y = 1; }";
    let module = device().compile(text).unwrap();
    assert_contains(
        run(&module, "f", Grid::new(2, 4), 1).unwrap_err(),
        &["needs a cooperative launch", "kernel.cu:2"],
    );
    assert_contains(
        run(&module, "f", Grid::new(9, 4).cooperative(true), 1).unwrap_err(),
        &["blockIdx.x != 5"],
    );
}
