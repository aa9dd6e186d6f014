//! Kernels written the ways people write them, each checked against a plain reference on every back end.
//!
//! `KERNSMITH_TEST_DEVICE=cuda` runs them on a GPU.

use kernsmith_runtime::{compile_for, toolchain};
use testkit::conformance::case::Family;
use testkit::conformance::cases;

fn agrees_with_its_reference(family: &Family) {
    let cases = family.cases();
    let module = testkit::device().compile_with(family.source(), &family.options()).unwrap();
    let failures: Vec<_> =
        cases.iter().filter_map(|case| case.check(&case.run(&module).unwrap()).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Also shows that the two compilers agree on every signature, and that no kernel lacks a case.
fn compiles_with_nvrtc(family: &Family) {
    if family.file == "cub.cu" && toolchain::nvrtc().unwrap().version.starts_with("12.4") {
        return testkit::skip("the CUB of CUDA 12.4 does not support NVRTC");
    }
    let cubin = compile_for("sm_90", family.source(), &family.options()).unwrap();
    let module = testkit::device().compile_with(family.source(), &family.options()).unwrap();
    let sorted = |mut lines: Vec<String>| {
        lines.sort();
        lines.dedup();
        lines
    };
    let of_nvrtc = sorted(cubin.signatures().iter().map(ToString::to_string).collect());
    assert_eq!(of_nvrtc, sorted(module.signatures().iter().map(ToString::to_string).collect()));
    assert_eq!(of_nvrtc.len(), sorted(family.cases().iter().map(|case| case.kernel.into()).collect()).len());
}

macro_rules! tests {
    ($($family:ident),*) => {$(
        mod $family {
            #[test]
            fn agrees_with_its_reference() {
                super::agrees_with_its_reference(&super::cases::$family::FAMILY);
            }

            #[test]
            fn compiles_with_nvrtc() {
                super::compiles_with_nvrtc(&super::cases::$family::FAMILY);
            }
        }
    )*};
}
cases::with_each_family!(tests);

#[test]
fn no_case_passes_unless_its_kernel_runs() {
    for case in cases::FAMILIES.iter().flat_map(Family::cases) {
        let untouched: Vec<_> = case.arrays().map(|array| array.before.clone()).collect();
        assert!(case.check(&untouched).is_err(), "`{}` passes without running", case.kernel);
    }
}
