//! Which GPU the CPU claims to be.
//!
//! It claims 8.0, whose instructions it mostly has, so that a source takes the branches that it takes on today's GPUs.
//! A source whose branch for 8.0 the CPU cannot run gets 7.5, if it has a branch for that which the CPU can.

use super::compiler::HostCompiler;
use super::translate;
use crate::compile::artifact::Artifact;
use crate::compile::device_code::{self, DeviceCode};
use crate::compile::source::Unit;
use crate::{Error, Result};

const MACRO: &str = "__CUDA_ARCH__";
const OLDER: &str = "750";

/// What `#if` may ask about, of the macros that `language.h` and the compiler define.
pub(super) const MACROS: &str =
    "__KERNSMITH_CPU__ 1\n__CUDA_ARCH__ 800\n__CUDACC_VER_MAJOR__ 12\n__CUDACC_VER_MINOR__ 4\n__GNUC__ 4";

/// Compiles `unit` for the newest architecture that works. If it has host code, this also gives what was left.
pub(super) fn compile(compiler: &HostCompiler, unit: &Unit) -> Result<(Artifact, Option<DeviceCode>)> {
    device_code::compile(unit, || MACROS.into(), |unit| compile_as_it_is(compiler, unit))
}

fn compile_as_it_is(compiler: &HostCompiler, unit: &Unit) -> Result<Artifact> {
    let first = translate::compile(compiler, unit);
    fall_back(compiler, unit, &first).map_or(first, |(_, artifact)| Ok(artifact))
}

/// `unit` with the older architecture defined, if [`compile`] would take that one.
pub(super) fn as_older(compiler: &HostCompiler, unit: &Unit) -> Option<Unit> {
    let first = asks(unit).then(|| translate::compile(compiler, unit))?;
    fall_back(compiler, unit, &first).map(|(unit, _)| unit)
}

/// The lines that tell a standalone build of the older architecture.
pub(super) fn older_directives() -> String {
    format!("#ifdef __KERNSMITH_CPU__\n#undef {MACRO}\n#define {MACRO} {OLDER}\n#endif\n")
}

fn asks(unit: &Unit) -> bool {
    unit.files().any(|file| file.text.contains(MACRO)) && unit.defines.iter().all(|(name, _)| name != MACRO)
}

fn fall_back(compiler: &HostCompiler, unit: &Unit, first: &Result<Artifact>) -> Option<(Unit, Artifact)> {
    let refusals = |artifact: &Artifact| artifact.kernels.iter().filter(|it| it.refusal.is_some()).count();
    let known = match first {
        Ok(artifact) => refusals(artifact),
        Err(Error::Compile(_)) => usize::MAX,
        Err(_) => 0,
    };
    if known == 0 || !asks(unit) {
        return None;
    }
    let mut older = unit.clone();
    older.defines.push((MACRO.into(), OLDER.into()));
    let artifact = translate::compile(compiler, &older).ok()?;
    (refusals(&artifact) < known).then_some((older, artifact))
}
