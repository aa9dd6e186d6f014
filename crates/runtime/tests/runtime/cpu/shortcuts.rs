//! The shortcuts for bounds checks and grid-stride loops change no result, however a kernel disguises itself.

use kernsmith_runtime::{CompileOptions, Grid, Module};

use super::device;

const INDEX: &str = "blockIdx.x * blockDim.x + threadIdx.x";
const STRIDE: &str = "gridDim.x * blockDim.x";

/// What a kernel's namespace may declare.
const SURROUNDINGS: [&str; 5] = [
    "",
    "typedef unsigned char uint;",
    "const uint3 blockIdx = {0, 0, 0};",
    "namespace std { typedef unsigned char size_t; }",
    "__device__ float fmaxf(float, float) { return ::blockIdx.x; }",
];
const TYPES: [&str; 8] = ["int", "unsigned", "long long", "size_t", "auto", "uint", "short", "std::size_t"];
const LIMITS: [&str; 4] = ["int n", "const int n", "int n = LIMIT", "volatile int n"];
const BEFORE_CHECK: [&str; 5] = ["", "n -= 3;", "i += 2;", "int& k = m; k = 5;", "const int LIMIT = 9;"];
const CHECKS: [&str; 4] = ["if (i < n)", "if (i >= n) return;", "if (i < n && m)", "if (i < LIMIT)"];
const BODIES: [&str; 11] = [
    "atomicAdd(y + i, 1);",
    "y[i] += m + 1;",
    "{ int v = y[i]; v += i; y[i] = v + (i & 1); }",
    "y[i] += fmaxf(i, 3);",
    "y[i] += m++;",
    "{ y[i] += 1; --(n); }",
    "{ { int s = 1; y[i] += s; } s *= 2; }",
    "{ { int m = 0; y[i] += m; } m += 1; y[i] += m; }",
    "{ y[i] += 1; i += s; }",
    "{ y[i] += m; (int&)m += 1; }",
    "{ if (i > 70) break; y[i] += 1; }",
];

/// The result of `order` tells whether its threads took each step together.
const START: &str = "const int LIMIT = 37; typedef unsigned uint; namespace std { using ::size_t; }
__global__ void order(int* y, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[0] = 10 * y[0] + i;
}";

fn kernel(number: usize, random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&'static str]| {
        if random.u8(..3) == 0 { choices[0] } else { choices[random.usize(..choices.len())] }
    };
    let (around, kind, body) = (pick(&SURROUNDINGS), pick(&TYPES), BODIES[number / 2 % BODIES.len()]);
    let limit = if body.contains("(n)") { LIMITS[0] } else { pick(&LIMITS) };
    let code = if number % 2 == 1 {
        format!("int s = {STRIDE}; for ({kind} i = {INDEX}; i < n; i += s) {body}")
    } else {
        let before = if limit.starts_with("const") { "" } else { pick(&BEFORE_CHECK) };
        format!("{kind} i = {INDEX}; {before} {} y[i] += m + 1;", pick(&CHECKS))
    };
    format!(
        "namespace n{number} {{ {around}\n__global__ void k{number}(int* y, int m, {limit}) {{ {code} }} }}\n"
    )
}

#[test]
fn generated_kernels_give_the_same_with_and_without() {
    let mut random = fastrand::Rng::with_seed(15);
    let kernels: Vec<_> = (0..66).map(|number| kernel(number, &mut random)).collect();
    let source = format!("{START}\n{}", kernels.concat());
    // One worker, since the blocks of some kernels race. Optimising would take time, and decides nothing.
    let device = kernsmith_runtime::DeviceOptions::new().threads(1).open(device().id()).unwrap();
    let options = CompileOptions::new().option("-G").define("KERNSMITH_NO_LOCKSTEP", 1);
    let modules = [options.clone(), options.define("KERNSMITH_NO_SHORTCUTS", 1)]
        .map(|options| device.compile_with(&source, &options).unwrap());

    let order = |module: &Module| {
        let mut y = vec![0];
        // SAFETY: the kernel touches one element.
        unsafe { module.kernel("order").unwrap().launch(Grid::new(1, 2), (&mut y, 4)) }.unwrap();
        y[0]
    };
    assert_eq!(modules.each_ref().map(order), [123, 213]);

    for (number, text) in kernels.iter().enumerate() {
        for (blocks, threads, n) in [(1, 32, 150), (3, 16, 97), (2, 33, 40), (9, 2, 128), (2, 8, 3)] {
            let [with, without] = modules.each_ref().map(|module| {
                let (kernel, mut y) =
                    (module.kernel(&format!("n{number}::k{number}")).unwrap(), vec![0; 512]);
                // SAFETY: no index reaches 512.
                unsafe { kernel.launch(Grid::new(blocks, threads), (&mut y, 2, n)) }.unwrap();
                y
            });
            assert_eq!(with, without, "{blocks} blocks of {threads}, n = {n}:\n{text}");
        }
    }
}
