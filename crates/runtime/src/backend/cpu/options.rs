//! What each of NVRTC's options means to the host compiler.

use std::fmt::Write;

use super::toolkit::Toolkit;
use super::watch;
use crate::compile::source::Unit;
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

/// Options in a form that the host compiler takes.
#[derive(Debug)]
pub(super) struct HostOptions {
    pub arguments: Vec<String>,
    /// Lines to put before the source.
    pub directives: String,
    /// Whether to leave warnings out of the result.
    pub quiet: bool,
}

/// A unit's own options, with those that NVIDIA's headers and a checked build need.
pub(super) fn of_unit(unit: &Unit, toolkit: &Toolkit) -> Result<HostOptions> {
    let mut options = translate(&unit.options)?;
    options.arguments.extend(toolkit.arguments());
    options.arguments.extend(watch::is_asked_for(unit).then(|| format!("-D{}", watch::SWITCH)));
    Ok(options)
}

/// The user's macros, as lines of source. They follow the prelude, where one named `T` would do harm.
pub(super) fn defines(unit: &Unit) -> String {
    let mut lines = "#line 1 \"<options>\"\n".to_owned();
    for (name, value) in &unit.defines {
        let _ = writeln!(lines, "#undef {}\n#define {name} {value}", name.split('(').next().unwrap_or(name));
    }
    lines
}

/// The host compiler's arguments for NVRTC's `options`.
pub(super) fn translate(options: &[String]) -> Result<HostOptions> {
    let (mut arguments, mut directives, mut quiet) = (Vec::new(), String::new(), false);
    for option in options {
        let bare = option.trim_start_matches('-');
        let (name, value) = bare.split_once(['=', ' ']).unwrap_or((bare, ""));
        match (name, value) {
            // Our headers need C++17, in which older device code also compiles.
            ("std", "c++03" | "c++11" | "c++14" | "c++17") | ("fmad", "true") => {}
            ("std", "c++20") => arguments.push("-std=c++20".into()),
            ("fmad", "false") => arguments.push("-ffp-contract=off".into()),
            ("G" | "device-debug", _) => arguments.extend(["-g".into(), "-O0".into()]),
            ("lineinfo" | "generate-line-info", _) => arguments.push("-g1".into()),
            ("w" | "disable-warnings", _) => quiet = true,
            ("U" | "undefine-macro", _) => directives += &format!("#undef {value}\n"),
            ("include" | "pre-include", _) => {
                let path =
                    std::path::absolute(value).ok().filter(|path| path.is_file()).unwrap_or(value.into());
                directives += &format!("#include \"{}\"\n", path.display());
            }
            _ if option.starts_with("-U") => directives += &format!("#undef {}\n", &option[2..]),
            _ if IGNORED.contains(&name) && option.starts_with('-') => {}
            _ => {
                let reason = "CUDA source takes NVRTC's options, and the CPU does not know this one".into();
                return Err(Error::InvalidOption { what: "option", value: option.clone(), reason });
            }
        }
    }
    Ok(HostOptions { arguments, directives, quiet })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_mapped_ignored_or_refused() {
        let given =
            ["--use_fast_math", "-arch=sm_90", "--fmad=false", "--std=c++20", "-UNAME"].map(String::from);
        let host = translate(&given).unwrap();
        assert_eq!(host.arguments, ["-ffp-contract=off", "-std=c++20"]);
        assert_eq!(host.directives, "#undef NAME\n");
        assert!(translate(&["--fast".into()]).unwrap_err().to_string().contains("`--fast`"));
    }
}
