//! Damaged signatures and CUDA sources give errors, never panics.

use kernsmith_runtime::internal::replay::Standalone;
use kernsmith_runtime::{CompileOptions, Error, Source};
use testkit::fuzz;

use super::SHARED;

#[test]
fn mutated_signatures_match_one_kernel_at_most() {
    let samples = [
        "const float *x, float* __restrict__ y, float alpha, std::int32_t n /* length */",
        "const float* a, double* b, half* c, uint8_t d, signed int e, int32_t f, int8_t g, char h, long long i, \
         unsigned j, const size_t k",
        "unsigned char, int64_t, float, double* const out",
        "void",
    ];
    fuzz(&samples, 2000, |text| {
        let text = String::from_utf8_lossy(text);
        let matches = |name: &&&str| match SHARED.kernel_with_signature(name, &text) {
            Ok(_) => true,
            Err(Error::Signature { .. }) => false,
            Err(other) => panic!("{other}"),
        };
        let count = ["axpy", "mxnet", "numbers", "nothing"].iter().filter(matches).count();
        assert!(count <= 1);
        count == 1
    });
}

/// This stops short of the compiler, which would take a second over each.
#[test]
fn mutated_sources_are_scanned_and_respelled() {
    let samples = [
        include_str!("kernels/names.cu"),
        include_str!("kernels/namesakes.cu"),
        include_str!("../cpu/declarations.cu"),
        "#include \"tile.h\"\n#define TILE(T) extern __shared__ alignas(16) T tile[], other[]\n\
         __global__ void k() { TILE(float); extern __shared__ int a[]; auto s = R\"x(text)x\"; }",
    ];
    // With no architecture given, the compiler would be asked which one suits the source.
    let options = CompileOptions::new()
        .define("__CUDA_ARCH__", 800)
        .header("tile.h", "#pragma once\n#include <stdint.h>\n");
    fuzz(&samples, 300, |text| {
        let text = String::from_utf8_lossy(text);
        let is_kept = Standalone::respell(&text) == text;
        assert!(is_kept || text.contains("__shared__"));
        Standalone::new(Source::new("mutant.cu", &*text), &options).is_ok() && text.contains("__global__")
    });
}
