//! Finding kernels, rewriting their source, and reporting its errors.

use kernsmith_runtime::{CompileOptions, Error, Grid, Source};

use super::{assert_contains, device, run};

#[test]
fn every_form_of_declaration_works() {
    let overload = "(void (*)(int*))overloaded";
    let options = CompileOptions::new().define("REAL", "double");
    let options = options.export("reverse<int>").export("reverse<REAL>").export(overload);
    let module = device().compile_with(include_str!("declarations.cu"), &options).unwrap();
    let result =
        |kernel, threads, count| run(&module, kernel, Grid::new(1, threads).shared(64), count).unwrap();

    assert_eq!(result("reverse<int>", 3, 3), [4, 2, 0]);
    assert_eq!(result("reverse<REAL>", 3, 3), [5, 3, 1]);
    assert_eq!(result("aliases", 1, 4), [9, 9, 9, 0]);
    let kernels = ["declared_first", "outer::hidden", "in_c_block", overload];
    let namesakes = ["norm", "outer::max", "first::twin", "second::twin"];
    assert_eq!(namesakes.map(|kernel| result(kernel, 1, 1)[0]), [6, 7, 8, 9]);
    assert_eq!(kernels.map(|kernel| result(kernel, 1, 1)[0]), [1, 2, 3, 4]);
    assert_eq!(result("overloaded(int*)", 1, 1), [4]);
    assert!(module.kernel("no_parameters").is_ok() && module.kernel("compiled_out").is_err());
    assert_eq!(module.warnings(), []);
}

#[test]
fn an_error_has_the_column_of_the_source_as_written() {
    let line = "__global__ void __launch_bounds__(32) f() {   __shared__ int s[2];   s[0] = missing; }";
    let Err(Error::Compile(error)) = device().compile(Source::new("a.cu", format!("\n{line}"))) else {
        panic!("it compiled");
    };
    let place = error.diagnostics[0].location.as_ref().unwrap();
    assert_eq!((place.line, place.column), (2, line.find("missing").map(|at| at + 1)));
}

#[test]
fn a_function_without_a_body_is_a_compile_error() {
    let error =
        device().compile("__device__ int absent();\n__global__ void f(int* x) { *x = absent(); }").err();
    assert!(matches!(error, Some(Error::Compile(_))));
    assert_contains(error.unwrap(), &["absent"]);
}

#[test]
fn an_unknown_export_is_named() {
    let error = device().compile_with("", &CompileOptions::new().export("absent<int>")).err().unwrap();
    assert_contains(error, &["absent"]);
}

#[test]
fn multiplying_and_adding_stay_apart_on_request() {
    let text = "__device__ float x = 1.000244140625f;\n\
                __global__ void f(int* out) { *out = (x * x - 1.00048828125f) * 0x1p24f; }";
    let module = device().compile_with(text, &CompileOptions::new().option("--fmad=false")).unwrap();
    assert_eq!(run(&module, "f", Grid::new(1, 1), 1).unwrap(), [0]);
}

#[test]
fn a_debug_build_runs_the_same() {
    let options = CompileOptions::new().option("-G").export("reverse<int>");
    let module = device().compile_with(include_str!("declarations.cu"), &options).unwrap();
    assert_eq!(run(&module, "reverse<int>", Grid::new(1, 3).shared(12), 3).unwrap(), [4, 2, 0]);
}

#[test]
fn turning_warnings_off_hides_them_but_no_refusal() {
    let (quiet, unused) = (CompileOptions::new().option("-w"), "__global__ void f() { int unused; }");
    assert_eq!(device().compile(unused).unwrap().warnings().len(), 1);
    assert_eq!(device().compile_with(unused, &quiet).unwrap().warnings(), []);
    let text = "__global__ void f() { tex1Dfetch<int>(0, 0); }";
    assert_contains(device().compile_with(text, &quiet).unwrap().refusal("f").unwrap(), &["texture"]);
}

#[test]
fn host_libraries_do_not_share_inline_variables() {
    let text = r#"inline int table[] = {VALUE}; extern "C" int first() { return table[0]; }"#;
    // SAFETY: the source has no initialisers that run, and `first` has the type given to it.
    let values = unsafe {
        let libraries =
            [1, 2].map(|it| device().compile_host(text, &CompileOptions::new().define("VALUE", it)).unwrap());
        libraries
            .each_ref()
            .map(|library| library.function::<unsafe extern "C" fn() -> i32>("first").unwrap()())
    };
    assert_eq!(values, [1, 2]);
}
