//! The headers that stand in for CUDA's on the CPU.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::ptx;
use super::scratch::Scratch;
use super::toolkit::Toolkit;
use crate::Result;
use crate::compile::device_code::{CUB_H, CUDA_H};
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, tokenize};

/// The header that precedes all CUDA source.
pub(super) const PRELUDE: &str = "kernsmith/prelude.h";

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("include/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "assert.h",
    "math_constants.h",
    "kernsmith/abi.h",
    "kernsmith/atomics.h",
    "kernsmith/barriers.h",
    "kernsmith/entry.h",
    "kernsmith/floats.h",
    "kernsmith/integers.h",
    "kernsmith/language.h",
    "kernsmith/libm.h",
    "kernsmith/lockstep.h",
    "kernsmith/memory.h",
    "kernsmith/narrow_float.h",
    "kernsmith/narrow_type.h",
    "kernsmith/prelude.h",
    "kernsmith/ptx/all.h",
    "kernsmith/ptx/floats.h",
    "kernsmith/ptx/integers.h",
    "kernsmith/ptx/matrices.h",
    "kernsmith/ptx/meetings.h",
    "kernsmith/ptx/memory.h",
    "kernsmith/ptx/types.h",
    "kernsmith/shortcuts.h",
    "kernsmith/spaces.h",
    "kernsmith/special_functions.h",
    "kernsmith/thread.h",
    "kernsmith/toolkit_begin.h",
    "kernsmith/toolkit_end.h",
    "kernsmith/vector_types.h",
    "kernsmith/warp.h",
    "kernsmith/watched.h",
];

/// These hold code and are read after the user's macros, from which they must be shielded.
const SHIELDED: &[(&str, &str)] = embed![
    "cooperative_groups.h",
    "cooperative_groups/memcpy_async.h",
    "cooperative_groups/reduce.h",
    "cooperative_groups/scan.h",
    "cuComplex.h",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "mma.h",
];

/// The toolkit's headers that add nothing to the prelude.
const EMPTY: &[&str] = &[
    "builtin_types.h",
    "cuda_device_runtime_api.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_atomic_functions.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "device_types.h",
    "driver_functions.h",
    "driver_types.h",
    "math_functions.h",
    "vector_functions.h",
    "vector_types.h",
];

/// Writes every header into `scratch`, and gives the folder to search.
pub(super) fn write(scratch: &Scratch, unit: &Unit, toolkit: &Toolkit) -> Result<PathBuf> {
    let folder = Path::new("cuda");
    files(unit, toolkit)
        .iter()
        .try_for_each(|(name, text)| scratch.write(folder.join(name), text).map(drop))?;
    Ok(scratch.path(folder))
}

/// The path and text of every header, as `unit` needs them.
pub(super) fn files(unit: &Unit, toolkit: &Toolkit) -> Vec<(String, String)> {
    let mut files = Vec::new();
    // As system headers, they give no warnings.
    let mut add = |name: &str, text: &str| {
        files.push((name.to_owned(), format!("#pragma GCC system_header\n#line 1\n{text}")));
    };
    FILES.iter().for_each(|(name, text)| add(name, text));
    let macros = macro_names(unit);
    let hide: String =
        macros.iter().map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n")).collect();
    let show: String = macros.iter().map(|name| format!("#pragma pop_macro(\"{name}\")\n")).collect();
    SHIELDED.iter().for_each(|(name, text)| add(name, &format!("{hide}#line 1\n{text}{show}")));
    EMPTY.iter().for_each(|name| add(name, ""));
    add("cuda.h", CUDA_H);
    add(ptx::HEADER, "");
    toolkit.stand_ins().iter().for_each(|(name, text)| add(name, text));
    files
}

/// The macros that `unit` may define, apart from those that our headers define or need.
fn macro_names(unit: &Unit) -> BTreeSet<&str> {
    let mut names: BTreeSet<_> = unit.defines.iter().filter_map(|(name, _)| name.split('(').next()).collect();
    for file in unit.files() {
        let tokens = tokenize(&file.text);
        let definitions = tokens.windows(3).filter(|it| it[0].text == "#" && it[1].text == "define");
        names
            .extend(definitions.map(|it| it[2]).filter(|name| name.kind == Kind::Word).map(|name| name.text));
    }
    names.retain(|name| !["_", "CUDART_", "FE_", "defined"].iter().any(|prefix| name.starts_with(prefix)));
    names
}

/// Changes with the headers and with the code that decides what is compiled, so that no stale library is loaded.
pub(super) fn fingerprint() -> String {
    const CODE: &[&str] = &[
        CUB_H,
        CUDA_H,
        include_str!("architecture.rs"),
        include_str!("compiler.rs"),
        include_str!("guard/mod.rs"),
        include_str!("guard/stride.rs"),
        include_str!("headers.rs"),
        include_str!("limits.rs"),
        include_str!("link.rs"),
        include_str!("listing.rs"),
        include_str!("lockstep.rs"),
        include_str!("options.rs"),
        include_str!("origin.rs"),
        include_str!("ptx/emit.rs"),
        include_str!("ptx/mod.rs"),
        include_str!("ptx/parse.rs"),
        include_str!("ptx/table.rs"),
        include_str!("refuse.rs"),
        include_str!("rewrite.rs"),
        include_str!("toolkit.rs"),
        include_str!("translate.rs"),
        include_str!("unused.rs"),
        include_str!("waiting.rs"),
        include_str!("watch/assembly.rs"),
        include_str!("watch/locals.rs"),
        include_str!("watch/mod.rs"),
    ];
    let mut hasher = blake3::Hasher::new();
    for text in FILES.iter().chain(SHIELDED).map(|(_, text)| text).chain(CODE) {
        hasher.update(text.as_bytes());
    }
    hasher.finalize().to_string()
}
