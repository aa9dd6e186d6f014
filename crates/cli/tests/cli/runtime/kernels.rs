//! `inspect` and `run`.

use kernsmith::bytemuck::{NoUninit, cast_slice};
use serde_json::json;

use super::{Sandbox, assert_fails};

/// A .npy file as its specification describes it.
fn npy(descr: &str, fortran_order: &str, shape: &str, values: &[impl NoUninit]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), cast_slice(values)].concat()
}

/// The shape and values of a file that `run` wrote.
fn saved<T: npyz::Deserialize>(sandbox: &Sandbox, name: &str) -> (Vec<u64>, Vec<T>) {
    let file = npyz::NpyFile::new(std::fs::File::open(sandbox.path(name)).unwrap()).unwrap();
    assert_eq!(file.order(), npyz::Order::C);
    (file.shape().to_vec(), file.into_vec().unwrap())
}

#[test]
fn inspect_agrees_between_the_device_and_nvrtc() {
    let sandbox = Sandbox::new();
    let types = |names: &[&str]| names.iter().map(|name| json!({"type": name})).collect::<Vec<_>>();
    let expected = json!({"kernels": [
        {"name": "axpy", "params": types(&["const float*", "float*", "float", "int"]), "refused": null},
        {"name": "copy<double>", "params": types(&["const double*", "double*"]), "refused": null},
    ]});
    for arch in ["", "--arch sm_80"] {
        let mut report = sandbox.json(&format!("inspect kernels.cu --export copy<double> {arch}"));
        for kernel in report["kernels"].as_array_mut().unwrap() {
            let mut take = |field| kernel.as_object_mut().unwrap().remove(field).unwrap();
            assert!(take("registers").as_u64().unwrap() >= 4);
            assert_eq!((take("static_shared_bytes"), take("units")), (json!(0), json!("ordinary")));
        }
        assert_eq!(report["kernels"], expected["kernels"]);
    }
}

#[test]
fn inspect_takes_includes_and_defines_and_reports_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("include/fill.cuh", "__global__ void fill(VALUE* out) {}");
    sandbox.write("main.cu", "#include <fill.cuh>");
    assert_eq!(
        sandbox.json("inspect main.cu -I include -DVALUE=short")["kernels"][0]["params"][0]["type"],
        "short*"
    );
    assert_fails(
        &mut sandbox.command("inspect main.cu -I include"),
        1,
        &["include/fill.cuh:1", "fill(VALUE* out)"],
    );
    assert_fails(&mut sandbox.command("inspect lost.cu"), 1, &["cannot read lost.cu"]);
}

#[test]
fn nvrtc_reads_no_header_that_the_cache_has_not_seen() {
    let sandbox = Sandbox::new();
    sandbox.write("stray.h", "");
    sandbox.write("sub/direct.cu", "#include \"stray.h\"");
    sandbox.write("sub/nested.cu", "#include \"direct.cu\"");
    for file in ["direct", "nested"] {
        assert_fails(&mut sandbox.command(&format!("inspect sub/{file}.cu --arch sm_90")), 1, &["stray.h"]);
    }
}

#[test]
fn source_reads_the_same_as_editors_save_it() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u16> = "\u{feff}// é\r\n__global__ void k() {}".encode_utf16().collect();
    sandbox.write("k.cu", "__global__ void k() {}\n");
    let clean = sandbox.json("inspect k.cu --arch sm_90");
    assert_eq!((&clean["kernels"][0]["name"], &clean["kernels"][0]["params"]), (&json!("k"), &json!([])));
    for file in [cast_slice(&utf16), b"// Ren\xe9\r__global__ void k() {}"] {
        sandbox.write("k.cu", file);
        assert_eq!(sandbox.json("inspect k.cu --arch sm_90"), clean);
    }
    sandbox.write("k.cu", b"\n__device__ char letter = '\xe9';");
    assert_fails(&mut sandbox.command("inspect k.cu --arch sm_90"), 1, &["k.cu", "line 2 is not UTF-8"]);
}

#[test]
fn run_writes_only_the_arrays_that_the_kernel_may_write() {
    let sandbox = Sandbox::new();
    sandbox.write("x.npy", npy("<f4", "False", "(3,)", &[1.0f32, 2.0, 3.0]));
    let report = sandbox
        .json("run kernels.cu axpy x.npy zeros:float32:4 -2.5e-1 3 --grid 2 --block 2,1,1 --out out/new");
    assert_eq!(
        report["outputs"],
        json!([{"arg": 1, "path": "out/new/arg1.npy", "dtype": "float32", "shape": [4]}])
    );
    assert_eq!(saved(&sandbox, "out/new/arg1.npy"), (vec![4], vec![-0.25f32, -0.5, -0.75, 0.0]));
    assert_eq!(std::fs::read_dir(sandbox.path("out/new")).unwrap().count(), 1);
}

#[test]
fn a_kernel_sees_the_same_array_whatever_the_files_order() {
    let sandbox = Sandbox::new();
    for file in [
        npy("<i2", "False", "(2, 3)", &[1i16, 2, 3, 4, 5, 6]),
        npy("<i2", "True", "(2, 3)", &[1i16, 4, 2, 5, 3, 6]),
        npy(">i2", "True", "(2, 3)", &[1i16, 4, 2, 5, 3, 6].map(i16::to_be)),
    ] {
        sandbox.write("x.npy", file);
        sandbox.json("run kernels.cu copy<short> x.npy zeros:int16:2x3 --grid 1 --block 6 --out .");
        assert_eq!(saved(&sandbox, "arg1.npy"), (vec![2, 3], vec![1i16, 2, 3, 4, 5, 6]));
    }
}

#[test]
fn a_kernels_printf_stays_out_of_the_json() {
    let sandbox = Sandbox::new();
    sandbox
        .write("hello.cu", r#"__global__ void hello(bool b, double2 z) { printf("%d %g\n", int(b), z.y); }"#);
    let line = "run hello.cu hello true 1-2.5j --grid 1 --block 1 --out .";
    assert_eq!(sandbox.command(line).output().unwrap().stdout, b"1 -2.5\n");
    assert_eq!(sandbox.json(line)["outputs"], json!([]));
}

#[test]
fn bad_arguments_name_their_cause_and_write_nothing() {
    let sandbox = Sandbox::new();
    let whole = npy("<f4", "False", "(2,)", &[0.0f32; 2]);
    sandbox.write("f64.npy", npy("<f8", "False", "(1,)", &[0.0f64]));
    sandbox.write("short.npy", &whole[..whole.len() - 1]);
    sandbox.write("cut.npy", &whole[..40]);
    sandbox.write("huge.npy", npy("<f4", "False", "(1000000000000,)", &[0.0f32]));
    sandbox.write("text.npy", npy("<U1", "False", "(1,)", &[65u32]));
    sandbox.write("table.npy", "1,2,3");
    for (arguments, parts) in [
        ("f64.npy zeros:float32:1 1 1", &["`f64.npy`", "f64", "`const float*`", "kernels.cu:3"][..]),
        ("short.npy zeros:float32:1 1 1", &["short.npy", "promises 8 bytes", "has 7"]),
        ("cut.npy zeros:float32:1 1 1", &["cut.npy", "header"]),
        ("huge.npy zeros:float32:1 1 1", &["promises 4000000000000 bytes"]),
        ("text.npy zeros:float32:1 1 1", &["<U1"]),
        ("table.npy zeros:float32:1 1 1", &["not a .npy file"]),
        ("lost.npy zeros:float32:1 1 1", &["cannot read lost.npy"]),
        ("zeros:float32:1 zeros:single:1 1 1", &["`single`", "float32"]),
        ("zeros:float32:1 zeros:float32:-1 1 1", &["zeros:float32:-1"]),
        ("zeros:float32:1 zeros:float32:1 1 1.5", &["1.5", "`int`"]),
        ("zeros:float32:1 zeros:float32:1 1 3000000000", &["3000000000", "`int`"]),
        ("zeros:float32:1 zeros:float32:1 one 1", &["`one` is not"]),
        ("zeros:float32:1 zeros:float32:1", &["takes 4", "given 2"]),
    ] {
        assert_fails(
            &mut sandbox.command(&format!("run kernels.cu axpy {arguments} --grid 1 --block 1 --out .")),
            1,
            parts,
        );
    }
    assert_fails(&mut sandbox.command("run kernels.cu axpy --grid 0 --block 1 --out ."), 2, &["positive"]);
    assert!(!sandbox.path("arg1.npy").exists());
}

#[test]
fn a_kernel_that_crashes_on_the_cpu_is_an_error_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .write("bad.cu", "__global__ void bad(int* a, int* b, long at, int by) { b[at] = (*a + 7) / by; }");
    let mut cases = vec![
        ("64 1", "`bad` went past the end of argument 2, `zeros:int32:6`, which has 6 elements"),
        ("-100000 1", "before the start of argument 2"),
        ("1000000000000000 1", "memory that is not its own"),
    ];
    // Other processors do not trap on this.
    cases.extend(cfg!(target_arch = "x86_64").then_some(("0 0", "divided an integer by zero")));
    for (numbers, message) in cases {
        let line = format!("run bad.cu bad zeros:int32:1 zeros:int32:6 {numbers} --grid 1 --block 1");
        assert_fails(&mut sandbox.command(&format!("{line} --device cpu --out .")), 1, &[message]);
    }
    assert!(!sandbox.path("arg0.npy").exists());
}

#[test]
fn inspect_says_which_kernels_only_a_gpu_runs() {
    let sandbox = Sandbox::new();
    let texture = "__global__ void k(int* y, cudaTextureObject_t t) { *y = tex1Dfetch<int>(t, 0); }";
    sandbox.write("k.cu", format!("{texture}\n__global__ void other() {{}}"));
    let report = sandbox.json("inspect k.cu --device cpu");
    assert!(report["kernels"][0]["refused"].as_str().unwrap().starts_with("k.cu:1: texture"), "{report}");
    assert_eq!(
        (&report["kernels"][1]["name"], &report["kernels"][1]["refused"]),
        (&json!("other"), &json!(null))
    );
    let mut run = sandbox.command("run k.cu k zeros:int32:1 0 --grid 1 --block 1 --device cpu --out .");
    assert_fails(&mut run, 1, &["texture", "k.cu:1"]);
}

#[test]
fn run_launches_cooperatively() {
    let sandbox = Sandbox::new();
    let source = "#include <cooperative_groups.h>
        __global__ void k(int* y) { y[blockIdx.x] = 7; cooperative_groups::this_grid().sync(); atomicAdd(y + 3, y[2]); }";
    sandbox.write("k.cu", source);
    sandbox.json("run k.cu k zeros:int32:4 --grid 3 --block 1 --cooperative --out .");
    assert_eq!(saved::<i32>(&sandbox, "arg0.npy").1, [7, 7, 7, 21]);
}
