//! The headers that stand in for CUDA's on the CPU.

use std::path::{Path, PathBuf};

use super::scratch::Scratch;
use crate::Result;

/// The header that precedes all CUDA source.
pub(super) const PRELUDE: &str = "kernsmith/prelude.h";

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("include/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "assert.h",
    "cooperative_groups.h",
    "cooperative_groups/reduce.h",
    "cooperative_groups/scan.h",
    "cuComplex.h",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "math_constants.h",
    "kernsmith/abi.h",
    "kernsmith/atomics.h",
    "kernsmith/barriers.h",
    "kernsmith/entry.h",
    "kernsmith/floats.h",
    "kernsmith/integers.h",
    "kernsmith/language.h",
    "kernsmith/libm.h",
    "kernsmith/memory.h",
    "kernsmith/narrow_float.h",
    "kernsmith/narrow_type.h",
    "kernsmith/prelude.h",
    "kernsmith/special_functions.h",
    "kernsmith/thread.h",
    "kernsmith/vector_types.h",
    "kernsmith/warp.h",
];

/// The toolkit's headers that add nothing to the prelude. What `mma.h` declares is refused where it is used.
const EMPTY: &[&str] = &[
    "builtin_types.h",
    "cuda.h",
    "cuda_device_runtime_api.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_atomic_functions.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "device_types.h",
    "driver_types.h",
    "math_functions.h",
    "mma.h",
    "vector_functions.h",
    "vector_types.h",
];

/// Writes every header into `scratch`, and gives the folder to search.
pub(super) fn write(scratch: &Scratch) -> Result<PathBuf> {
    let folder = Path::new("cuda");
    for (name, text) in FILES.iter().copied().chain(EMPTY.iter().map(|&name| (name, ""))) {
        // As system headers, they give no warnings.
        scratch.write(folder.join(name), format!("#pragma GCC system_header\n#line 1\n{text}"))?;
    }
    Ok(scratch.path(folder))
}

/// Changes with the headers and with the code that decides what is compiled, so that no stale library is loaded.
pub(super) fn fingerprint() -> String {
    const CODE: [&str; 5] = [
        include_str!("compiler.rs"),
        include_str!("options.rs"),
        include_str!("refuse.rs"),
        include_str!("rewrite.rs"),
        include_str!("translate.rs"),
    ];
    let mut hasher = blake3::Hasher::new();
    for text in FILES.iter().map(|(_, text)| text).chain(&CODE) {
        hasher.update(text.as_bytes());
    }
    hasher.finalize().to_string()
}
