//! Our headers get along with the system's and with users' definitions, and are right in their corners.

use kernsmith_runtime::{CompileOptions, Grid};

use super::{device, run};

#[test]
fn standard_headers_and_own_overloads_do_not_clash() {
    let module = device().compile(include_str!("standard_headers.cu")).unwrap();
    assert_eq!(run(&module, "mixed", Grid::new(1, 1), 4).unwrap(), [42, 17, 16, 2]);
    assert_eq!(module.warnings(), []);
}

#[test]
fn rounding_and_special_functions_are_right() {
    let module = device().compile(include_str!("without_headers.cu")).unwrap();
    assert_eq!(run(&module, "facts", Grid::new(1, 1), 19).unwrap(), [1; 19]);
}

#[test]
fn macros_with_short_names_leave_our_headers_alone() {
    let options = CompileOptions::new().define("T", "float").define("C", 3).define("A", 7);
    let module = device().compile_with(include_str!("short_macros.cu"), &options).unwrap();
    assert_eq!(run(&module, "scaled", Grid::new(1, 1), 2).unwrap(), [8, 7]);
}
