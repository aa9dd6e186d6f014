//! Compiling on the test device: names, options, messages and globals.

use kernsmith_array::Array;
use kernsmith_runtime::{
    Buffer, CompileOptions, DType, Device, DeviceOptions, Error, Event, Graph, Grid, HostLibrary, Kernel,
    Module, Pinned, Source, Stream, Template,
};
use serde_json::json;

use super::{SHARED, assert_error, device};

/// What `kernel(int* out)` stores.
pub fn stored_by(module: &Module, kernel: &str) -> i32 {
    let mut out = Array::from_slice(module.device(), &[-1]).unwrap();
    unsafe { module.kernel(kernel).unwrap().launch(Grid::new(1, 1), (&mut out,)) }.unwrap();
    out.to_vec().unwrap()[0]
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<(
        Device,
        Module,
        Kernel,
        Stream,
        Event,
        Graph,
        Buffer,
        Array<f32>,
        Pinned<u8>,
        HostLibrary,
        Error,
    )>();
    let source = "__global__ void k(int* out) { *out = 5; }";
    let module = std::thread::spawn(move || device().compile(source).unwrap()).join().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(stored_by(&module, "k"), 5));
        }
    });
}

#[test]
fn defines_headers_and_exports_reach_the_compiler() {
    let source = "#include <lib/scale.cuh>\n#include \"lib/../lib/scale.cuh\"\n";
    let options = CompileOptions::new()
        .header("lib/scale.cuh", "#pragma once\n#include \"base.cuh\"\nnamespace lib { template <class U, int K> __global__ void scale(int* out) { *out = sizeof(U) * K * N + BASE + (T)0.5; } }")
        .header("lib/base.cuh", "#define BASE 1000")
        .define("N", 3)
        .option("-DT=int")
        .export("lib::scale<double, 2>")
        .export("lib::scale<char, 5>");
    let module = device().compile_with(source, &options).unwrap();
    assert_eq!(
        [stored_by(&module, "lib::scale<double,2>"), stored_by(&module, "lib::scale< char, 5 >")],
        [1048, 1015]
    );
    assert_error(
        module.kernel("lib::scale<int, 1>"),
        &["no kernel named", "`lib::scale<char, 5>`", "exported"],
    );
}

#[test]
fn an_include_named_by_a_macro_is_found() {
    let options = CompileOptions::new().header("seven.h", "#define VALUE 7").define("HEADER", "\"seven.h\"");
    let module =
        device().compile_with("#include HEADER\n__global__ void k(int* out) { *out = VALUE; }", &options);
    assert_eq!(stored_by(&module.unwrap(), "k"), 7);
}

#[test]
fn macros_and_conditions_do_not_hide_or_invent_kernels() {
    let module = device().compile(include_str!("kernels/names.cu")).unwrap();
    let mut names: Vec<_> = module.signatures().iter().map(|signature| signature.name().to_owned()).collect();
    names.sort();
    assert_eq!(names, ["bounded", "f", "fill_short", "outer::hidden"]);
    for name in names {
        module.kernel(&name).unwrap();
    }
    assert_eq!(module.global("outer::v1::table").unwrap().size(), 24);
}

#[test]
fn a_compile_error_quotes_the_users_line() {
    let source = Source::new(
        "my kernel é.cu",
        "\u{feff}// é\r\n__global__ void k(int* out) {\r\n    *out = oops;\r\n}\r\n",
    );
    assert_error(device().compile(source), &["my kernel é.cu:3:12", "3 |     *out = oops;", "^"]);
    let options = CompileOptions::new().header("deep.h", "\n__device__ int f() { return nope; }");
    assert_error(device().compile_with("#include \"deep.h\"", &options), &["deep.h:2", "return nope;"]);
    assert_error(device().compile("#include \"lost.h\""), &["kernel.cu:1", "lost.h"]);
}

#[test]
fn an_error_in_generated_source_quotes_the_template() {
    let text =
        "__global__ void k(int* out) {\n{% for name in names %}\n    *out += {{ name }};\n{% endfor %}\n}";
    let source =
        Template::new("sum.cu.j2", text).unwrap().render(json!({"names": ["1", "2", "3", "four"]})).unwrap();
    assert_error(
        device().compile(source),
        &["sum.cu.j2:3", "*out += {{ name }};", "sum.cu:5", "*out += four;"],
    );
}

#[test]
fn bad_options_are_named() {
    let compile = |options| device().compile_with("__global__ void k() {}", &options);
    assert_error(compile(CompileOptions::new().export("missing<int>")), &["missing"]);
    assert_error(compile(CompileOptions::new().define("1x", 1)), &["macro name `1x`"]);
    assert_error(compile(CompileOptions::new().header("../up.h", "")), &["header name `../up.h`"]);
    assert_error(compile(CompileOptions::new().option("--no-such-option")), &["no-such-option"]);
    assert_error(SHARED.kernel("axpi"), &["`shared.cu` has no kernel named `axpi`", "`axpy`"]);
}

#[test]
fn globals_are_read_and_written_by_name() {
    let source = "
        __constant__ int weights[3];
        namespace stats { __device__ unsigned long long calls = 10; }
        __constant__ const float fixed = 1.5f;
        __global__ void k(int* out) { *out = weights[0] + weights[2]; ++stats::calls; }";
    let (module, other) = (device().compile(source).unwrap(), device().compile(source).unwrap());
    let (weights, calls) = (module.global("weights").unwrap(), module.global("stats::calls").unwrap());
    weights.write(&[1, 20, 300]).unwrap();
    assert_eq!((stored_by(&module, "k"), stored_by(&other, "k")), (301, 0));
    assert_eq!((calls.read::<u64>().unwrap(), calls.dtype()), (vec![11], Some(DType::U64)));
    assert_error(weights.write(&[0.0f32]), &["`int`", "f32"]);
    assert_error(weights.write(&[0; 4]), &["12 bytes", "16 bytes"]);
    assert_error(module.global("fixed").unwrap().write(&[0.0f32]), &["const"]);
    assert_error(module.global("weight"), &["no global named `weight`", "`weights`"]);
}

#[test]
fn saved_source_compiles_again_and_is_saved_even_if_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let device = testkit::device_with(DeviceOptions::new().emit_source(folder.path().join("out")));
    let options = CompileOptions::new().header("value.h", "#define VALUE 9");
    device
        .compile_with(
            Source::new("good.cu", "#include \"value.h\"\n__global__ void k(int* out) { *out = VALUE; }"),
            &options,
        )
        .unwrap();
    device.compile(Source::new("bad.cu", "wrong")).unwrap_err();
    let saved = std::fs::read_dir(folder.path().join("out")).unwrap().map(|entry| entry.unwrap().path());
    let mut saved: Vec<_> = saved.filter(|path| path.is_file()).collect();
    saved.sort();
    assert_eq!(std::fs::read_to_string(&saved[0]).unwrap(), "wrong");
    assert_eq!(stored_by(&device.compile(Source::from_file(&saved[1]).unwrap()).unwrap(), "k"), 9);
}

#[test]
fn host_code_is_compiled_and_called() {
    let source = Source::new("add.cpp", "extern \"C\" int add(int a) { return a + STEP; }");
    unsafe {
        let library = device().compile_host(source, &CompileOptions::new().define("STEP", 2)).unwrap();
        assert_eq!(library.function::<extern "C" fn(i32) -> i32>("add").unwrap()(40), 42);
        assert_error(library.function::<extern "C" fn()>("sub"), &["no function named `sub`"]);
    }
}
