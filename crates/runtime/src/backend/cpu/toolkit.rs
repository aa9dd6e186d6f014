//! NVIDIA's own headers that run over our built-ins: CUB, libcu++, cuRAND, the small floats and the pipelines.
//!
//! They are used as installed. Each one that a source names gets a stand-in of ours, which includes the real one
//! between `toolkit_begin.h` and `toolkit_end.h`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::backend::cuda;
use crate::compile::device_code::CUB_H;
use crate::compile::source::Unit;
use crate::compile::source::include::includes;

/// How the names of the headers start, and the pip package that has them.
const PACKAGES: &[(&str, &str)] = &[
    ("cub/", "nvidia-cuda-cccl"),
    ("cuda/", "nvidia-cuda-cccl"),
    ("nv/", "nvidia-cuda-cccl"),
    ("curand_kernel.h", "nvidia-curand"),
    ("curand_normal.h", "nvidia-curand"),
    ("curand_philox4x32_x.h", "nvidia-curand"),
    ("curand_uniform.h", "nvidia-curand"),
    ("cuda_awbarrier", "nvidia-cuda-runtime"),
    ("cuda_fp4.h", "nvidia-cuda-runtime"),
    ("cuda_fp6.h", "nvidia-cuda-runtime"),
    ("cuda_fp8.h", "nvidia-cuda-runtime"),
    ("cuda_pipeline", "nvidia-cuda-runtime"),
];

/// The parts of libcu++ that are the standard library under another name. Alone, they need nothing installed.
const STANDARD: &[&str] = &[
    "array",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "complex",
    "cstddef",
    "cstdint",
    "functional",
    "limits",
    "tuple",
    "type_traits",
    "utility",
];

/// What one source needs of NVIDIA's headers.
pub(super) struct Toolkit {
    names: BTreeSet<String>,
    /// Where they are installed. Empty if the source names none.
    folders: Vec<PathBuf>,
}

impl Toolkit {
    pub fn of(unit: &Unit) -> Self {
        let is_plain = |name: &str| !name.contains("..") && !name.ends_with('/');
        let mut names: BTreeSet<_> = unit.files().flat_map(|file| includes(&file.text)).collect();
        names.retain(|name| package(name).is_some() && is_plain(name));
        let is_needed = names.iter().any(|name| !is_standard(name));
        Self { folders: if is_needed { cuda::header_folders() } else { Vec::new() }, names }
    }

    /// The host compiler's arguments.
    pub fn arguments(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|folder| format!("-idirafter{}", folder.display()));
        // CUB gives members the names of their own types, which g++ otherwise rejects.
        let has_cub = self.names.iter().any(|name| name.starts_with("cub/"));
        folders.chain(has_cub.then(|| "-fpermissive".into())).collect()
    }

    /// The path and text of each stand-in.
    pub fn stand_ins(&self) -> Vec<(String, String)> {
        let has_library = self.folders.iter().any(|folder| folder.join("cuda/std/version").is_file());
        let alias = |name: &&str| {
            let text = format!(
                "#include <{name}>\nnamespace std {{}}\nnamespace cuda {{ namespace std = ::std; }}\n"
            );
            (format!("cuda/std/{name}"), text)
        };
        let aliases = STANDARD.iter().filter(|_| !has_library).map(alias);
        let installed = self.names.iter().filter(|name| has_library || !is_standard(name));
        aliases.chain(installed.map(|name| (name.clone(), stand_in(name)))).collect()
    }
}

fn is_standard(name: &str) -> bool {
    name.strip_prefix("cuda/std/").is_some_and(|rest| STANDARD.contains(&rest))
}

fn package(name: &str) -> Option<&'static str> {
    PACKAGES.iter().find(|(start, _)| name.starts_with(start)).map(|(_, package)| *package)
}

fn stand_in(name: &str) -> String {
    let contents = match name {
        "cub/cub.cuh" => CUB_H.to_owned(),
        _ => format!("#include_next <{name}>\n"),
    };
    let package = package(name).unwrap_or_default();
    format!(
        "#if __has_include_next(<{name}>)\n#include <kernsmith/toolkit_begin.h>\n{contents}\
         #include <kernsmith/toolkit_end.h>\n#else\n\
         #error {name} is not installed. It is in {package}, which `pip install kernsmith[cuda13]` adds beside NVRTC\n#endif\n"
    )
}
