//! Links a shared library, against no more of the system's libraries than it needs.
//!
//! Reading the symbols of the C++ and C libraries is most of the time of a link.

use std::process::Command;

use super::scratch::Scratch;
use super::{compiler, elf};
use crate::Result;
use crate::compile::source::Unit;

/// Loading does not pull in an unused C++ library, and a library calls its own functions even where the C library has
/// one of the same name.
const LINKER: &str = "-Wl,--as-needed,-Bsymbolic";

/// Makes a missing function a compile error.
const NO_UNDEFINED: &str = "-Wl,--no-undefined";

/// The linker and the loader define these.
const ALWAYS_THERE: [&str; 2] = ["_GLOBAL_OFFSET_TABLE_", "__tls_get_addr"];

/// Which of the system's libraries to link against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Libraries {
    None,
    C,
    All,
}

impl Libraries {
    /// Those that an object file needs.
    pub fn of(object: &[u8]) -> Self {
        elf::undefined_names(object).map_or(Self::All, Self::defining)
    }

    fn defining(mut names: Vec<&str>) -> Self {
        names.retain(|name| !ALWAYS_THERE.contains(name));
        // What the C++ library and the compilers' own libraries define starts with an underscore or a capital.
        let is_c = |name: &&str| name.starts_with(char::is_lowercase) || *name == "__stack_chk_fail";
        match names.iter().all(is_c) {
            true if names.is_empty() => Self::None,
            true => Self::C,
            false => Self::All,
        }
    }

    fn options(self) -> &'static [&'static str] {
        match self {
            Self::None => &["-nostdlib"],
            Self::C => &[NO_UNDEFINED, "-nodefaultlibs", "-lm", "-lc"],
            Self::All => &[NO_UNDEFINED],
        }
    }
}

/// Runs `command` with the output set to a shared library, and gives that library and what [`compiler::run`] does.
pub(super) fn run(
    command: &mut Command,
    libraries: Libraries,
    last: &[String],
    scratch: &Scratch,
    unit: &Unit,
) -> Result<(Vec<u8>, String)> {
    if cfg!(target_os = "linux") {
        command.arg(LINKER).args(libraries.options());
    }
    let log = compiler::run(
        command.args(["-shared", "-o"]).arg(scratch.path("module.so")).args(last),
        scratch,
        unit,
    )?;
    Ok((scratch.read("module.so")?, log))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_that_an_object_lacks_choose_its_libraries() {
        assert_eq!(Libraries::defining(vec!["__tls_get_addr"]), Libraries::None);
        assert_eq!(Libraries::defining(vec!["__tls_get_addr", "expf"]), Libraries::C);
        for name in ["_Znwm", "__divti3", "__dso_handle", "GOMP_parallel"] {
            assert_eq!(Libraries::defining(vec!["expf", name]), Libraries::All);
        }
        assert_eq!(Libraries::of(b"not an object"), Libraries::All);
    }
}
