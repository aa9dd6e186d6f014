//! NVRTC with no GPU. `scripts/test` runs these with NVRTC 12 and with NVRTC 13.

use kernsmith_runtime::{
    Arg, Buffer, CompileOptions, Cubin, DType, Device, Elements, Grid, Result, Severity, Template,
    compile_for,
};
use serde_json::json;

use super::assert_error;

fn compile(source: &str) -> Result<Cubin> {
    compile_for("sm_90", source, &CompileOptions::new())
}

fn signatures(cubin: &Cubin) -> Vec<String> {
    let mut signatures: Vec<_> = cubin.signatures().iter().map(ToString::to_string).collect();
    signatures.sort();
    signatures
}

#[test]
fn signatures_have_typedefs_resolved() {
    let cubin = compile(include_str!("kernels/shared.cu")).unwrap();
    assert!(cubin.bytes().starts_with(b"\x7fELF"));
    assert_eq!(cubin.warnings(), []);
    let signatures = signatures(&cubin);
    for expected in [
        "axpy(const float*, float*, float, int)",
        "affine(char, Affine, Mode, double*)",
        "is_null(const void*, bool*)",
        "nothing()",
        "mxnet(const float*, double*, __half*, unsigned char, int, int, signed char, char, long long, unsigned int, \
         unsigned long)",
    ] {
        assert!(signatures.iter().any(|it| it == expected), "{expected} is not in {signatures:#?}");
    }
}

#[test]
fn names_come_from_the_code_where_the_scan_fails() {
    let cubin = compile(include_str!("kernels/names.cu")).unwrap();
    let signatures = signatures(&cubin);
    assert_eq!(signatures[1..], ["f(int)", "fill_short(short*)", "outer::hidden(unsigned int*)"]);
    let bounded = cubin.signatures().into_iter().find(|it| it.name() == "bounded").unwrap();
    let facts: Vec<_> = bounded.params().iter().map(|param| (param.dtype(), param.is_output())).collect();
    assert_eq!(facts, [(Some(DType::I32), false), (None, true)]);
}

#[test]
fn overloads_and_explicit_instances_are_found() {
    let source = "
        __global__ void set(float* x) {}
        __global__ void set(const int* x, int y) {}
        template <int N> __global__ void tiled(char* x) {}
        template __global__ void tiled<4>(char*);";
    assert_eq!(
        signatures(&compile(source).unwrap()),
        ["set(const int*, int)", "set(float*)", "tiled<4>(char*)"]
    );
}

#[test]
fn kernels_that_share_a_name_are_the_same_on_the_cpu() {
    let source = include_str!("kernels/namesakes.cu");
    let expected = [
        "fill(const float*, int)",
        "fill(int*)",
        "gelu",
        "max",
        "norm",
        "plain",
        "relu",
        "space::norm",
        "step",
    ];
    let on_cpu = Device::cpu().unwrap().compile(source).unwrap().signatures();
    for found in [compile(source).unwrap().signatures(), on_cpu] {
        let mut names: Vec<_> = found.iter().map(|signature| signature.name()).collect();
        names.sort();
        assert_eq!(names, expected);
        assert!(found.iter().all(|signature| signature.params()[0].is_pointer()));
    }
    // With no overloaded kernel, the first guess at the names holds.
    let alone =
        "__device__ int f(int); extern \"C\" __global__ void f(char*) {} __global__ void norm(int*) {}";
    assert_eq!(signatures(&compile(alone).unwrap()), ["f(char*)", "norm(int*)"]);
}

#[test]
fn a_kernel_that_cannot_be_named_does_not_hide_the_others() {
    let source = r#"
        __global__ void fill(int* out) {}
        __device__ void step(float& x) {}
        extern "C" __global__ void step(float* x) {}"#;
    assert!(signatures(&compile(source).unwrap()).contains(&"fill(int*)".to_owned()));
}

#[test]
fn an_error_is_not_repeated_for_the_code_that_reads_signatures() {
    let source = "__global__ void f(unknown n) {}";
    for error in [compile(source).err(), Device::cpu().unwrap().compile(source).err()] {
        let text = error.unwrap().to_string();
        assert!(text.contains("kernel.cu:1") && !text.contains("kernsmith"), "{text}");
        assert!(!text.contains("entry points") && !text.contains("__nv_name_map"), "{text}");
    }
}

#[test]
fn exports_and_defines_with_everyday_names_work() {
    let source = "template <class U> __global__ void scale(U* x, T a) { x[N] *= a * size; }";
    let options =
        CompileOptions::new().define("T", "short").define("N", 1).define("size", 2).define("type", 3);
    let cubin = compile_for("sm_80", source, &options.export("scale<double>")).unwrap();
    assert_eq!(signatures(&cubin), ["scale<double>(double*, short)"]);
}

#[test]
fn headers_are_read_once_however_they_are_named() {
    let options = CompileOptions::new().header("a/once.h", "#pragma once\n__global__ void k() {}");
    let source = "#define NAME <a/once.h>\n#include NAME\n#include \"a/once.h\"\n#include <a/../a/once.h>";
    assert_eq!(signatures(&compile_for("sm_90", source, &options).unwrap()), ["k()"]);
}

#[test]
fn standard_and_toolkit_headers_work_together_in_either_order() {
    let standard = [
        "stdint.h",
        "cstdint",
        "cmath",
        "float.h",
        "climits",
        "type_traits",
        "limits",
        "stdio.h",
        "cassert",
        "cuda_runtime.h",
    ];
    let toolkit = [
        "cuda_bf16.h",
        "cuComplex.h",
        "cooperative_groups.h",
        "cooperative_groups/reduce.h",
        "cuda/std/complex",
    ];
    let body = r#"
        static_assert(std::is_same_v<std::conditional_t<std::is_integral<uint8_t>::value, int, float>, std::int32_t>, "");
        static_assert(std::is_same<std::remove_reference_t<int&>, int>::value && !std::is_signed_v<size_t>, "");
        __global__ void k(cuda::std::complex<float>* z, cuDoubleComplex* w, float* x) {
            x[0] = std::sqrt(x[1]) + M_PI + FLT_MAX + INFINITY + NAN + INT_MAX + UINT32_MAX + HUGE_VAL;
            x[1] = std::numeric_limits<float>::max();
            assert(x[2] > 0);
            printf("%f", x[0]);
        }"#;
    for headers in [[&standard[..], &toolkit].concat(), [&toolkit[..], &standard].concat()] {
        let includes: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
        let cubin = compile(&(includes + body)).unwrap();
        let dtypes: Vec<_> =
            cubin.signatures()[0].params().iter().map(|param| param.dtype().unwrap()).collect();
        assert_eq!(dtypes, [DType::C64, DType::C128, DType::F32]);
        assert_eq!(cubin.warnings(), []);
    }
}

#[test]
fn our_standard_headers_need_no_others() {
    let source = "#include <cstdint>\n#include <math.h>\n#include <float.h>\n#include <type_traits>\n#include <assert.h>
        __global__ void k(std::uint64_t* x, float* y) {
            constexpr float lowest = -INFINITY, unknown = NAN;
            assert(x != NULL);
            *y = std::is_floating_point<float>::value ? std::exp(*y) + FLT_MIN : y[1] > 0 ? lowest : unknown;
        }";
    assert_eq!(signatures(&compile(source).unwrap()), ["k(unsigned long long*, float*)"]);
}

#[test]
fn mathematical_functions_take_integers_and_mixed_precisions() {
    let source = r#"
        #include <cmath>
        #include <cuda_fp16.h>
        template <class T> __device__ constexpr T log2(T n) { return n < 2 ? 0 : 1 + log2(n / 2); }
        __global__ void mixed(double* out, int i, long long l, float f, double d) {
            static_assert(sizeof(sqrt(2)) == 8 && sizeof(sqrt(f)) == 4 && sizeof(pow(f, d)) == 8 && log2(8) == 3, "");
            static_assert(sizeof(ldexp(f, 2u)) == 4, "");
            int bits;
            double all[] = {sqrt(i), std::exp(l - 3), pow(i, 2), fmax(f, d), ldexp(3, i), fma(i, f, d), 1.0 * lround(l),
                            frexp(l, &bits), remquo(7, i + 1, &bits), scalbln(i, 2)};
            for (int k = 0; k < 10; k++) out[k] = all[k];
        }"#;
    assert_eq!(compile(source).unwrap().warnings(), []);
    let mut out = [0.0; 10];
    let device = testkit::device();
    let mut buffer = Buffer::from_slice(&device, &out).unwrap();
    let mixed = device.compile(source).unwrap().kernel("mixed").unwrap();
    let out_arg = Arg::elements_mut(&mut buffer, Elements::new(DType::F64, 0));
    // SAFETY: the kernel writes ten elements.
    unsafe { mixed.launch(Grid::new(1, 1), (out_arg, 2i32, 3i64, 0.5f32, 0.75f64)) }.unwrap();
    buffer.read(0, &mut out).unwrap();
    let expected = [2f64.sqrt(), 1.0, 4.0, 0.75, 12.0, 1.75, 3.0, 0.75, 1.0, 8.0];
    assert!(out.iter().zip(expected).all(|(found, wanted)| (found - wanted).abs() < 1e-14), "{out:?}");

    let other_error =
        compile("__global__ void k(double* x) { *x = sqrt(2) + oops; }").unwrap_err().to_string();
    assert!(
        other_error.contains("oops\" is undefined") && !other_error.contains("overloaded"),
        "{other_error}"
    );
}

#[test]
fn errors_and_warnings_point_at_their_lines() {
    let cubin = compile("__global__ void k() {\n    int unused;\n}").unwrap();
    let [warning] = &cubin.warnings()[..] else { panic!("{:?}", cubin.warnings()) };
    assert_eq!(
        (warning.severity, warning.location.as_ref().unwrap().to_string()),
        (Severity::Warning, "kernel.cu:2:9".into())
    );

    let template =
        Template::new("k.cu.j2", "{# a #}\n__global__ void k(int* x) {\n\t*x = {{ value }};\n}").unwrap();
    let outcome =
        compile_for("sm_90", template.render(json!({"value": "oops"})).unwrap(), &CompileOptions::new());
    assert_error(outcome, &["\"oops\" is undefined", "k.cu.j2:3", "k.cu:2:7"]);
    let text =
        "\n__global__ void k(int* x) { __shared__ int a[1 << 20]; a[*x] = 1; __syncthreads(); *x = a[1]; }";
    let refusal = compile(text).unwrap().refusal("k").unwrap();
    assert!(refusal.starts_with("kernel.cu:2") && refusal.contains("4194304 bytes"), "{refusal}");
}

#[test]
fn bad_architectures_and_exports_are_named() {
    let none = CompileOptions::new();
    assert_error(compile_for("hopper", "", &none), &["architecture `hopper`", "sm_90"]);
    assert_error(compile_for("sm_999", "", &none), &["architecture `sm_999`", "cannot compile for it"]);
    assert_error(compile_for("sm_90a", "", &none.export("lost<int>")), &["export `lost<int>`", "undefined"]);
}
