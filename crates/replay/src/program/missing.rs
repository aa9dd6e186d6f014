//! Turns a compiler's complaint about an unknown name into the part of CUDA that the CPU lacks.

use kernsmith_runtime::{Diagnostic, Error, Severity};

/// The headers of libraries that the CPU lacks. They are supplied empty, since a program may include one and not use it.
pub(super) const EMPTY_HEADERS: [&str; 14] = [
    "cublas.h",
    "cublasLt.h",
    "cublas_v2.h",
    "cuda_gl_interop.h",
    "cudnn.h",
    "cufft.h",
    "curand.h",
    "cusolverDn.h",
    "cusparse.h",
    "cusparse_v2.h",
    "nccl.h",
    "npp.h",
    "nvml.h",
    "nvrtc.h",
];

/// What a name belongs to, by how it starts in lower case. The first that fits counts.
const OWNERS: [(&str, &[&str]); 16] = [
    ("cuBLAS", &["cublas"]),
    ("cuDNN", &["cudnn"]),
    ("cuFFT", &["cufft"]),
    ("cuRAND's host interface", &["curand"]),
    ("cuSOLVER", &["cusolver"]),
    ("cuSPARSE", &["cusparse"]),
    ("NCCL", &["nccl"]),
    ("NPP", &["npp"]),
    ("nvJPEG", &["nvjpeg"]),
    ("NVML", &["nvml"]),
    ("NVRTC", &["nvrtc", "nvjitlink"]),
    ("Thrust", &["thrust"]),
    ("CUB's device-wide algorithms", &["cub::device", "cub/device/"]),
    ("CUDA's graphics interoperability", &["cudagraphics", "cudagl"]),
    ("CUDA's sharing between processes", &["cudaipc"]),
    (
        "texture and surface memory",
        &[
            "cudatexture",
            "cudasurface",
            "cudaarray",
            "cudachannel",
            "cudaresource",
            "cudabindtexture",
            "tex1d",
            "tex2d",
            "tex3d",
        ],
    ),
];

/// How g++, clang++ and the linker say that they know nothing of the first name that they quote.
const COMPLAINTS: [&str; 9] = [
    "was not declared",
    "has not been declared",
    "does not name a type",
    "there are no arguments to",
    "undeclared identifier",
    "unknown type name",
    "undefined reference",
    "file not found",
    "No such file",
];

/// If a build failed for want of a part of CUDA, says which, and leaves out the errors that follow from that.
pub(super) fn explain(mut error: Error) -> Error {
    let Error::Compile(failure) = &mut error else { return error };
    let (mut explained, mut seen) = (Vec::new(), Vec::new());
    for diagnostic in failure.diagnostics.iter().filter(|it| it.severity == Severity::Error) {
        let Some(name) = unknown_name(diagnostic) else { continue };
        let owner = owner_of(name);
        let message = match owner {
            Some(owner) => format!("`{name}` is part of {owner}, which the CPU does not have"),
            None if is_followed_by_capital(name, "cuda") => {
                format!("`{name}` is not in the part of CUDA's runtime that the CPU has")
            }
            None => continue,
        };
        if !seen.contains(&owner.unwrap_or(name)) {
            seen.push(owner.unwrap_or(name));
            let mut diagnostic = diagnostic.clone();
            diagnostic.message = message;
            explained.push(diagnostic);
        }
    }
    if !explained.is_empty() {
        failure.diagnostics = explained;
    }
    error
}

fn unknown_name(diagnostic: &Diagnostic) -> Option<&str> {
    let message = &diagnostic.message;
    COMPLAINTS.iter().find(|complaint| message.contains(*complaint))?;
    message.split(['\'', '`']).nth(1).or_else(|| message.split(": ").next())
}

fn owner_of(name: &str) -> Option<&'static str> {
    let lower = name.to_lowercase();
    let listed = OWNERS.iter().find(|(_, starts)| starts.iter().any(|start| lower.starts_with(start)));
    let is_drivers = is_followed_by_capital(name, "cu")
        || name
            .strip_prefix("CU")
            .is_some_and(|rest| rest.starts_with(|it: char| it == '_' || it.is_lowercase()));
    listed.map(|(owner, _)| *owner).or(is_drivers.then_some("CUDA's driver interface"))
}

fn is_followed_by_capital(name: &str, start: &str) -> bool {
    name.strip_prefix(start).is_some_and(|rest| rest.starts_with(char::is_uppercase))
}
