//! Files as they are written for nvcc: with host code, and with the names that it gives for free.

use kernsmith_array::Array;
use kernsmith_runtime::{Arg, CompileOptions, Grid, Module, Signature, Source, compile_for};

use super::{assert_error, device};

fn names(signatures: Vec<Signature>) -> Vec<String> {
    let mut names: Vec<_> = signatures.iter().map(|it| it.name().to_owned()).collect();
    names.sort();
    names
}

/// Compiles for the test device, and checks that NVRTC finds the same kernels.
fn compile(text: &str) -> Module {
    let options = CompileOptions::new().header("checks.h", include_str!("kernels/checks.h"));
    let module = device().compile_with(text, &options).unwrap();
    assert_eq!(names(compile_for("sm_90", text, &options).unwrap().signatures()), names(module.signatures()));
    module
}

/// What one thread writes through the first parameter. Any others are null.
fn result(module: &Module, kernel: &str) -> i32 {
    let (kernel, mut y) = (module.kernel(kernel).unwrap(), Array::from_slice(device(), &[-1]).unwrap());
    let nulls = kernel.signature().params()[1..].iter().map(|_| Arg::null());
    let args: Vec<_> = [Arg::from(&mut y)].into_iter().chain(nulls).collect();
    unsafe { kernel.launch(Grid::new(1, 1), args) }.unwrap();
    y.to_vec().unwrap()[0]
}

#[track_caller]
fn assert_both_fail(text: &str, parts: &[&str]) {
    let source = Source::new("broken.cu", text);
    assert_error(device().compile(&source), parts);
    assert_error(compile_for("sm_90", source, &CompileOptions::new()), parts);
}

#[test]
fn a_program_compiles_to_the_kernels_that_it_launches() {
    let module = compile(include_str!("kernels/program.cu"));
    let expected = [
        ("coded<char, 4>", 5),
        ("coded<float>", 2),
        ("fill_seven", 7),
        ("plain", 72),
        ("tiles::tiled<1, false>", 1),
        ("tiles::tiled<10, true>", 100),
        ("tiles::tiled<6, false>", 6),
    ];
    assert_eq!(names(module.signatures()), expected.map(|(name, _)| name));
    assert_eq!(expected.map(|(name, _)| (name, result(&module, name))), expected);
    assert_eq!(module.warnings(), []);
}

#[test]
fn template_arguments_are_deduced_from_members_casts_and_temporaries() {
    let module = compile(
        "#include <type_traits>
         struct Model { short* weights; };
         template <class T, bool Flag> __global__ void f(T* x, std::bool_constant<Flag>, cudaExtent size) {}
         void run(Model* model, void* raw, Tensor tensor) {
             f<<<1, 1>>>(model->weights + 1, std::bool_constant<true>{}, {});
             f<<<1, 1>>>((const char*)raw, std::bool_constant<false>(), {});
             AT_DISPATCH_FLOATING_TYPES(tensor.type(), \"f\", [&] {
                 f<<<1, 1>>>(tensor.data_ptr<scalar_t>(), std::bool_constant<true>{}, {});
             });
         }",
    );
    let expected = ["f<const char, false>", "f<double, true>", "f<float, true>", "f<short, true>"];
    assert_eq!(names(module.signatures()), expected);
}

#[test]
fn a_floating_constant_may_be_made_of_another() {
    let constants =
        "typedef float real;\nconst real PI = 3.25f;\nstatic const real TAU = 2 * PI, FOUR = 2 * TAU;
        __global__ void f(int* y) { *y = FOUR; }\n";
    for host in ["", "const float root = read();\nint main() { f<<<1, 1>>>(0); }"] {
        assert_eq!(result(&compile(&format!("{constants}{host}")), "f"), 13);
    }
}

#[test]
fn a_template_argument_may_use_what_a_host_header_brought_along() {
    let module = compile(
        "#include <iostream>
         #include <driver_functions.h>
         __device__ __const__ int one = 1;
         template <int N> __global__ void f(int* y) { *y = N + one; }
         int main() { constexpr int n = std::max(2, 3); f<n><<<1, 1>>>(0); }",
    );
    assert_eq!(result(&module, &names(module.signatures())[0]), 4);
}

#[test]
fn traits_may_be_used_before_their_header_and_host_code_may_have_a_block_index() {
    let module = compile(
        "#include <string>
         template <class T> using Bits = typename std::make_unsigned<T>::type;
         #include <type_traits>
         static_assert(std::is_same_v<std::make_signed_t<const unsigned char>, const signed char>);
         __global__ void f(int* y) { *y = Bits<short>(-1) + alignof(std::aligned_storage_t<3, 8>); }
         int count(const std::string& text) { int blockIdx = text.size(); f<<<1, 1>>>(0); return blockIdx; }",
    );
    assert_eq!(result(&module, "f"), 65_535 + 8);
}

#[test]
fn a_kernel_of_a_program_can_be_specialized() {
    let text = "template <int N> __global__ void f(int* y, uint a) { *y = N * a; }\nint main() { f<3><<<1, 1>>>(0, 0); }";
    let fixed = compile(text).kernel("f<3>").unwrap().specialize([(1, 5u32.into())]).unwrap();
    assert_eq!(result(fixed.module(), "f_specialized"), 15);
}

#[test]
fn errors_keep_their_lines_and_say_what_was_left_out() {
    let host = "#include <iostream>\nint helper() {\n  return 1; }\nint main() { std::cout << 1; }";
    let line = "int other(); __global__ void f(int* y) { *y = oops; }";
    assert_both_fail(&format!("{host}\n{line}"), &["oops", "broken.cu:5:47", line]);
    let calling =
        format!("{host}\n__global__ void f(int* y) {{ *y = helper(); }}\nvoid g() {{ f<<<1, 1>>>(0); }}");
    assert_both_fail(&calling, &["`helper` is host code", "broken.cu:5:"]);
    let needing = format!("{host}\n#include \"absent.cuh\"\n__global__ void f(Vector* y) {{}}");
    assert_both_fail(&needing, &["Vector", "`absent.cuh` (not found)", "broken.cu:6:"]);
    let in_type = format!("{host}\nstruct Pair {{ flaot a; }};\n__global__ void f(Pair* y) {{}}");
    assert_both_fail(&in_type, &["flaot", "broken.cu:5:"]);
}

#[test]
fn mistakes_are_not_taken_for_host_code() {
    let kernel = "__global__ void f(int* y) {}\n";
    for (mistake, part) in [
        ("this is not code;", "broken.cu:2"),
        ("__global__ void g(int* y) { } *y = 1; } int main() {}", "broken.cu:2"),
        ("__global void g(int* y) { y[threadIdx.x] = 1; } int main() {}", "__global"),
        ("constexpr int N = 3; static_assert(N == 4, \"four\"); __device__ int a[N]; int main() {}", "four"),
    ] {
        assert_both_fail(&format!("{kernel}{mistake}"), &[part]);
    }
}

#[test]
fn what_could_not_be_supplied_is_a_warning() {
    let module = compile(
        "#include \"absent.h\"
         template <int N> __global__ void sized(int* y) { *y = N; }
         template <class T> __global__ void typed(int* y) { *y = sizeof(T); }
         int main() { each_size([](auto n) { sized<n><<<1, 1>>>(0); }); sized<2><<<1, 1>>>(0); typed<Lost><<<1, 1>>>(0); }",
    );
    assert_eq!(names(module.signatures()), ["sized<2>"]);
    let warnings: Vec<_> = module.warnings().into_iter().map(|it| it.message).collect();
    for (warning, part) in warnings.iter().zip(["`absent.h` was not found", "`sized`", "`typed`"]) {
        assert!(warning.contains(part), "{warnings:?}");
    }
    assert_eq!(warnings.len(), 3);
}

#[test]
fn a_missing_header_in_angle_brackets_is_a_warning_too() {
    let module = compile("#include <project/absent.h>\n__global__ void k(int* y) { *y = 1; }");
    let warnings: Vec<_> = module.warnings().into_iter().map(|it| it.message).collect();
    assert!(warnings.iter().any(|it| it.contains("`project/absent.h` was not found")), "{warnings:?}");
}

#[test]
fn the_names_that_nvcc_gives_for_free_give_way_to_the_users() {
    let free = "constexpr float lowest = -INFINITY;
        __global__ void f(int* y) {
            clock_t start = clock();
            uint right = (lowest < -FLT_MAX) + isnan(NAN) + (uint8_t(257) == 1) + (INT64_MAX > UINT_MAX) + (M_PI > 3);
            *y = right + sizeof(uint64_t) + sizeof(ushort) + (start == -1);
        }";
    assert_eq!(result(&compile(free), "f"), 15);
    let own = "typedef short uint64_t;\n#define INFINITY 4\nconstexpr int M_PI = 3;
        __global__ void f(int* y) { *y = sizeof(uint64_t) + INFINITY + M_PI + sizeof(uint32_t); }";
    assert_eq!(result(&compile(own), "f"), 13);
}

const MAIN: &str = "\nint main() { f<<<1, 1>>>(0); }";

#[test]
fn host_members_and_overloads_still_decide_layouts_and_types() {
    let text = "#include <string>
        typedef double real;
        struct A { A() {} int a; char b; };
        struct Named { Named(std::string name) : a(name.size()) {} int a; char b; };
        struct Owner { ~Owner() { release(a); } int a; char b; };
        template <class T> struct Derived : T { char c; };
        struct Sized { Unknown lost(); int size() const { return host(); } };
        template <class T> __device__ auto has_size(T* it) -> decltype(it->size());
        __device__ char has_size(...);
        static inline real g(real x) { return host(x); }
        void g(std::string name, cublasHandle_t handle);
        __device__ float g(float x) { return x; }
        __constant__ A constant;
        static_assert(sizeof(Derived<A>) == 8 && sizeof(Derived<Named>) == 8 && sizeof(Derived<Owner>) == 8);
        __global__ void f(int* y) {
            static_assert(sizeof(g(1.0)) == 8 && sizeof(has_size((Sized*)0)) == 4);
            *y = g(1.0f) + sizeof(Derived<A>) + sizeof(Derived<Named>) + sizeof(Derived<Owner>);
        }";
    assert_eq!(result(&compile(&format!("{text}{MAIN}")), "f"), 25);
}

#[test]
fn a_call_to_a_host_overload_is_an_error() {
    let free = "static int twice(int x) { return 2 * x; }
        __device__ float twice(float x) { return 2 * x; }
        __global__ void f(int* y) { *y = twice(5); }";
    let member =
        "struct S { int twice(int x) { return 2 * x; } __device__ float twice(float x) { return x; } };
        __global__ void f(int* y) { *y = S().twice(5); }";
    for text in [free, member] {
        assert_both_fail(&format!("{text}{MAIN}"), &["`twice` is host code"]);
    }
}

#[test]
fn a_kernel_takes_by_value_a_class_that_only_the_host_can_copy() {
    let text = "struct View { View(const View& it) { host(); }
            ~View() { host(); }
            int n; };
        __global__ void f(int* y, View view) { *y = view.n; }";
    let (kernel, mut y) =
        (compile(&format!("{text}{MAIN}")).kernel("f").unwrap(), Array::from_slice(device(), &[0]).unwrap());
    unsafe { kernel.launch(Grid::new(1, 1), vec![Arg::from(&mut y), Arg::bytes(&7i32.to_ne_bytes())]) }
        .unwrap();
    assert_eq!(y.to_vec().unwrap(), [7]);
}

#[test]
fn int64_t_is_long_unless_libcudacxx_declares_it() {
    let text = "template <class T> struct W { static const int n = 1; };
        template <> struct W<long> { static const int n = 2; };
        __global__ void f(int* y) { static_assert(W<int64_t>::n == 2); *y = sizeof(uint64_t); }";
    for include in ["", "#include <stdint.h>\n"] {
        assert_eq!(result(&compile(&format!("{include}{text}{MAIN}")), "f"), 8);
    }
    let text = "#include <cuda/std/cstdint>\n__global__ void f(int64_t* y) { *y = 1; }";
    compile_for("sm_90", format!("{text}{MAIN}").as_str(), &CompileOptions::new()).unwrap();
}

#[test]
fn cuda_h_gives_the_version() {
    let text = "#include <cuda.h>\n#if CUDA_VERSION >= 12000\n__global__ void f(int* y) { *y = 1; }\n#endif";
    assert_eq!(result(&compile(text), "f"), 1);
}

#[test]
fn a_call_that_may_choose_an_overload_without_a_signature_is_an_error() {
    // Each is a host function, and the argument with which nvcc would call it.
    let cases = [
        ("std::vector<int> a(int x) { return {x}; }", "a(1)"),
        ("int b(int x, const std::string& label = \"\") { return x; }", "b(1)"),
        ("int c(index_t x) { return x; }", "c(1)"),
        ("Log d(int x) { return {}; }", "d(1)"),
        ("int e(Log x) { return 1; } __device__ int e(...);", "e(1)"),
        ("struct S { cublasStatus_t g(int) const; __device__ int g(float) const; };", "S().g(1)"),
        ("struct V {}; __device__ int operator*(V, float); int operator*(V, index_t);", "V() * 1"),
    ];
    let mut text =
        "#include <vector>\n#include <project/absent.h>\nstruct Log { Log(int = 0); std::string text; };"
            .to_owned();
    text += "\n__device__ int a(float); __device__ int b(float); __device__ int c(float); __device__ int d(float);";
    cases.iter().for_each(|(host, _)| text += &format!("\n{host}"));
    text += "\n__global__ void f(int* y) {";
    cases.iter().for_each(|(_, call)| text += &format!("\n{call};"));
    let lines: Vec<_> = (0..cases.len()).map(|at| format!("broken.cu:{}:", cases.len() + 6 + at)).collect();
    let parts: Vec<_> = lines.iter().map(String::as_str).chain(["an overload that is host code"]).collect();
    assert_both_fail(&format!("{text} }}{MAIN}"), &parts);
}

#[test]
fn a_host_overload_of_a_built_in_is_an_error_only_where_a_call_chooses_it() {
    let host = "#include <string>
        #include <project/absent.h>
        inline int log2(int n) { return 31 - __builtin_clz(n); }
        inline int min(int a, int b) { return a < b ? a : b; }
        template <class T> T max(T a, T b) { return a < b ? b : a; }
        inline float rsqrtf(float x) { return 1 / sqrtf(x); }
        int twice(std::string text);
        int twice(index_t x);
        __device__ float twice(float x) { return 2 * x; }
        __global__ void f(int* y) {";
    let right = "*y = log2(8.0f) + min(*y, 4) + max(*y, 10) + twice(rsqrtf(0.25f) + 0.1f); }";
    assert_eq!(result(&compile(&format!("{host}{right}{MAIN}")), "f"), 16);
    let wrong = "*y = log2(*y);\n*y = max('a', 'b'); }";
    assert_both_fail(&format!("{host}{wrong}{MAIN}"), &["is host code", "broken.cu:10:", "broken.cu:11:"]);
}

#[test]
fn a_gpu_refuses_by_kernel_too() {
    let text = "__global__ void f(int* y) { *y = 7; }
        __device__ int spawn(int* y) { f<<<1, 1>>>(y); return 1; }
        __global__ void parent(int* y) { *y = spawn(y); }
        __global__ void steering(cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, 1); }
        __global__ void allocating(int** y) { cudaMalloc((void**)y, 4); }
        template <int N> __global__ void tiled(int* y) { __shared__ int a[N]; a[*y & 1] = 5; __syncthreads(); *y = a[1]; }
        int main() { tiled<2><<<1, 1>>>(0); tiled<100000><<<1, 1>>>(0); }";
    let (module, cubin) = (compile(text), compile_for("sm_90", text, &CompileOptions::new()).unwrap());
    for (kernel, line, part) in [
        ("parent", 2, "dynamic parallelism"),
        ("steering", 4, "from a kernel"),
        ("allocating", 5, "`cudaMalloc`"),
        ("tiled<100000>", 6, "400000 bytes"),
    ] {
        let (place, refusal) = (format!("kernel.cu:{line}"), cubin.refusal(kernel).unwrap());
        assert!(refusal.contains(&place) && refusal.contains(part), "{refusal}");
        assert_error(module.kernel(kernel), &[&place, part]);
    }
    assert_eq!(
        ["f", "tiled<2>"].map(|name| (result(&module, name), cubin.refusal(name))),
        [(7, None), (5, None)]
    );

    let alone =
        "__global__ void f(int* y) { __shared__ int a[100000]; a[*y] = 5; __syncthreads(); *y = a[1]; }";
    let cubin = compile_for("sm_90", alone, &CompileOptions::new()).unwrap();
    assert!(cubin.refusal("f").is_some() && names(cubin.signatures()) == ["f"]);
}
