//! The manual's Rust blocks, as doctests. `python/tests/test_manual.py` runs its other blocks.

macro_rules! pages {
    ($($name:ident: $file:literal,)*) => {
        $(
            #[doc = include_str!(concat!("../", $file))]
            mod $name {}
        )*
    };
}

pages! {
    readme: "README.md",
    arrays: "docs/reference/arrays.md",
    ascend: "docs/reference/ascend.md",
    asynchronous: "docs/reference/asynchronous.md",
    attractors: "docs/reference/attractors.md",
    drugs: "docs/reference/drugs.md",
    check: "docs/reference/check.md",
    exec: "docs/reference/exec.md",
    integration: "docs/reference/integration.md",
    kernels: "docs/reference/kernels.md",
    replay: "docs/reference/replay.md",
    screens: "docs/reference/screens.md",
    solvers: "docs/reference/solvers.md",
    sparse: "docs/reference/sparse.md",
    stochastic: "docs/reference/stochastic.md",
}
