//! What each of NVRTC's options means to the host compiler.

use crate::{Error, Result};

/// These tune a GPU's code or permit less exact results, so the CPU may ignore them.
const IGNORED: &[&str] = &[
    "arch",
    "gpu-architecture",
    "use_fast_math",
    "ftz",
    "prec-div",
    "prec-sqrt",
    "maxrregcount",
    "dopt",
    "Ofc",
    "Ofast-compile",
    "extra-device-vectorization",
    "restrict",
    "default-device",
    "device-as-default-execution-space",
    "device-int128",
    "builtin-move-forward",
    "builtin-initializer-list",
    "diag-suppress",
    "diag-warn",
    "diag-error",
    "err-no",
    "display-error-number",
    "no-err-no",
    "no-display-error-number",
    "Wno-deprecated-gpu-targets",
    "Xptxas",
    "ptxas-options",
    "split-compile",
    "minimal",
    "pch",
];

/// The host compiler's arguments.
#[derive(Debug)]
pub(super) struct HostOptions {
    pub always: Vec<String>,
    /// These are out of place once the source is preprocessed.
    pub preprocessor: Vec<String>,
}

/// The host compiler's arguments for NVRTC's `options`.
pub(super) fn translate(options: &[String]) -> Result<HostOptions> {
    let (mut always, mut preprocessor) = (Vec::new(), Vec::new());
    for option in options {
        let bare = option.trim_start_matches('-');
        let (name, value) = bare.split_once(['=', ' ']).unwrap_or((bare, ""));
        match (name, value) {
            // Our headers need C++17, in which older device code also compiles.
            ("std", "c++03" | "c++11" | "c++14" | "c++17") | ("fmad", "true") => {}
            ("std", "c++20") => always.push("-std=c++20".into()),
            ("fmad", "false") => always.push("-ffp-contract=off".into()),
            ("G" | "device-debug", _) => always.extend(["-g".into(), "-O0".into()]),
            ("lineinfo" | "generate-line-info", _) => always.push("-g1".into()),
            ("w" | "disable-warnings", _) => always.push("-w".into()),
            ("U" | "undefine-macro", _) => preprocessor.extend(["-U".into(), value.into()]),
            ("include" | "pre-include", _) => preprocessor.extend(["-include".into(), value.into()]),
            _ if option.starts_with("-U") => preprocessor.push(option.clone()),
            _ if IGNORED.contains(&name) && option.starts_with('-') => {}
            _ => {
                let reason = "CUDA source takes NVRTC's options, and the CPU does not know this one".into();
                return Err(Error::InvalidOption { what: "option", value: option.clone(), reason });
            }
        }
    }
    Ok(HostOptions { always, preprocessor })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_mapped_ignored_or_refused() {
        let given =
            ["--use_fast_math", "-arch=sm_90", "--fmad=false", "--std=c++20", "-UNAME"].map(String::from);
        let host = translate(&given).unwrap();
        assert_eq!(host.always, ["-ffp-contract=off", "-std=c++20"]);
        assert_eq!(host.preprocessor, ["-UNAME"]);
        assert!(translate(&["--fast".into()]).unwrap_err().to_string().contains("`--fast`"));
    }
}
