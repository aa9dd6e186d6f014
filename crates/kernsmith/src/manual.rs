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
    arrays: "docs/arrays.md",
    ascend: "docs/ascend.md",
    asynchronous: "docs/asynchronous.md",
    attractors: "docs/attractors.md",
    drugs: "docs/drugs.md",
    check: "docs/check.md",
    exec: "docs/exec.md",
    integration: "docs/integration.md",
    kernels: "docs/kernels.md",
    replay: "docs/replay.md",
    screens: "docs/screens.md",
    solvers: "docs/solvers.md",
    sparse: "docs/sparse.md",
    stochastic: "docs/stochastic.md",
}
