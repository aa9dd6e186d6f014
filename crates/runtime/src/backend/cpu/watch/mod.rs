//! Compiles kernels so that a checker sees what they do. The checker itself is `replay`'s.
//!
//! The compilers' sanitizer options put a call before each access, and on a bad cast, shift, index or alignment. The
//! checker defines those calls in place of the sanitizers' libraries. `locals` tells it of local variables, `assembly`
//! puts gaps between the others, and `watched.h` has the rest.

mod assembly;
mod locals;

use std::process::Command;

use super::scratch::Scratch;
use super::toolkit::Toolkit;
use super::{HostCompiler, compiler, headers, lockstep};
use crate::compile::Compiled;
use crate::compile::artifact::Artifact;
use crate::compile::source::Unit;
use crate::compile::source::lexer::tokenize;
use crate::{Cache, CompileOptions, Error, Result, Source};

/// The macro that selects such a build. The preprocessor must have it before it reads the prelude.
pub(super) const SWITCH: &str = "KERNSMITH_CHECKED";

const FLAGS: &[&str] = &[
    "-fsanitize=thread,alignment,bounds,float-cast-overflow,shift-exponent,integer-divide-by-zero",
    // In the other order, these would describe every variable too.
    "-gdwarf-4",
    "-g1",
    "-fno-pic",
    "-fno-pie",
    "-fplt",
    "-ftls-model=local-exec",
    "-fdata-sections",
    "-fno-threadsafe-statics",
    "-fno-builtin-memcpy",
    "-fno-builtin-memmove",
    "-fno-builtin-memset",
    "-fno-builtin-malloc",
    "-fno-builtin-free",
];

const GCC_FLAGS: &[&str] = &[
    // The least that inlines. Unlike higher levels, it neither moves accesses nor invents any.
    "-Og",
    "--param=tsan-distinguish-volatile=1",
    "-Wno-tsan",
    // Code stays in the order of its source, and each barrier in one place.
    "-fno-reorder-blocks",
    "-fno-thread-jumps",
    "-fno-tree-ch",
    // A variable that is never read keeps its writes, and a loop runs as it was written even if it overruns an array.
    "-fno-ipa-reference-addressable",
    "-fno-aggressive-loop-optimizations",
    "-fstack-reuse=none",
    // With these, a local struct that stays in its function needs no hooks.
    "-ftree-sra",
    "-ftree-pta",
    // Which copies become calls of memcpy, and so which hooks run, must not depend on the processor.
    "-mtune=generic",
];

const CLANG_FLAGS: &[&str] = &[
    "-O0",
    // It would trap before the checker could name the variable.
    "-fno-sanitize=local-bounds",
    // Without this, only the write of `*sum += x` is reported.
    "-mllvm",
    "-tsan-instrument-read-before-write",
    "-mllvm",
    "-tsan-distinguish-volatile",
];

pub(super) fn is_asked_for(unit: &Unit) -> bool {
    unit.defines.iter().any(|(name, _)| name == SWITCH)
}

/// Whether a build for a checker leaves out this kernel. A source may launch dozens of instances of a template, so each
/// is compiled alone, as the value of [`SWITCH`] says. The other kernels are compiled together.
pub(super) fn leaves_out(unit: &Unit, kernel: &str) -> bool {
    let wanted = unit.defines.iter().find(|(name, _)| name == SWITCH).map(|(_, value)| value);
    wanted.is_some_and(|wanted| *wanted != group_of(kernel))
}

fn group_of(kernel: &str) -> String {
    let words: String = tokenize(kernel).iter().map(|token| token.text).collect();
    if kernel.split('(').next().is_some_and(|name| name.contains('<')) {
        format!("h{}", blake3::hash(words.as_bytes()))
    } else {
        "1".into()
    }
}

/// Compiles preprocessed C++ with `start`, which gives the compiler and the source's own flags. Gives the object and
/// what the compiler wrote to its standard error.
pub(super) fn compile(
    start: impl Fn() -> Command,
    is_gcc: bool,
    text: &str,
    in_step: bool,
    scratch: &Scratch,
    unit: &Unit,
) -> Result<(Vec<u8>, String)> {
    let (listing, object) = (scratch.path("watched.s"), scratch.path("watched.o"));
    let mut marks = locals::Marks::find(unit, text);
    let output = loop {
        let mut command = start();
        command.args(FLAGS).args(if is_gcc { GCC_FLAGS } else { CLANG_FLAGS });
        if in_step {
            command.args(lockstep::lockstep_options(is_gcc).iter().filter(|it| it.contains("coverage")));
        } else if is_gcc {
            command.arg("--param=tsan-instrument-func-entry-exit=0");
        }
        command.arg("-S").arg(scratch.write("watched.ii", marks.apply())?).arg("-o").arg(&listing);
        match compiler::run(&mut command, scratch, unit) {
            Err(Error::Compile(error)) if !marks.is_empty() => marks.drop_rejected(&error.log),
            outcome => break outcome?,
        }
    };
    let read = |path| std::fs::read(path).map_err(Error::io("read the compiler's output", path));
    scratch.write("watched.s", assembly::adapt(&String::from_utf8_lossy(&read(&listing)?)))?;
    compiler::run(start().args(["-w", "-c"]).arg(&listing).arg("-o").arg(&object), scratch, unit)?;
    Ok((read(&object)?, output))
}

/// The kernels of a source, compiled for a checker.
pub struct Watched(Compiled);

impl Watched {
    /// Compiles `kernel` of `source`, and perhaps others, or takes them from `cache`.
    pub fn new(cache: &Cache, source: Source, options: CompileOptions, kernel: &str) -> Result<Self> {
        let (unit, compiler) =
            (Unit::new(source, &options.define(SWITCH, group_of(kernel)))?, HostCompiler::find()?);
        let identity = format!("watched {} {:?}", compiler.identity(), Toolkit::of(&unit).arguments());
        Compiled::new(cache, unit, &identity, |unit| compiler.compile_cuda(unit)).map(Self)
    }

    /// The symbol of a kernel's `KernelEntry`, and the size of each of its parameters.
    pub fn kernel(&self, name: &str) -> Result<Option<(&str, Vec<usize>)>> {
        let words = |name| tokenize(name).into_iter().map(|token| token.text);
        let Some(info) = self.0.artifact.kernels.iter().find(|it| words(&it.name).eq(words(name))) else {
            return Ok(None);
        };
        match &info.refusal {
            Some(refusal) => Err(self.0.unit.refusal_error(refusal)),
            None => Ok(Some((&info.symbol, info.params.iter().map(|param| param.size()).collect()))),
        }
    }

    /// The symbol that holds a global's address, and the global's size.
    pub fn global(&self, name: &str) -> Option<(&str, usize)> {
        let info = self.0.artifact.globals.iter().find(|it| it.name == name)?;
        Some((&info.symbol, info.pointer.target_size))
    }

    /// The object of a checker, from its files. The first is compiled, and finds the prelude's headers in `include/`.
    pub fn checker(cache: &Cache, files: &[(&str, &str)], flags: &[&str]) -> Result<Vec<u8>> {
        let parts = files.iter().map(|(_, text)| text).chain(flags).map(|text| text.as_bytes());
        cached(cache, "checker", parts, |scratch, unit, command| {
            for (name, text) in headers::files(unit, &Toolkit::of(unit)) {
                scratch.write(format!("include/{name}"), text)?;
            }
            let paths = files.iter().map(|(name, text)| scratch.write(name, text));
            command.args(flags).arg("-c").args(paths.collect::<Result<Vec<_>>>()?.first());
            Ok(())
        })
    }

    /// An executable of these kernels and that object, in which `dlsym` finds their symbols.
    pub fn link(&self, cache: &Cache, checker: &[u8]) -> Result<Vec<u8>> {
        let kernels = &self.0.artifact.image[..];
        cached(cache, "checked program", [checker, kernels], |scratch, _, command| {
            command.args([scratch.write("checker.o", checker)?, scratch.write("kernels.o", kernels)?]);
            command.args(["-no-pie", "-rdynamic", "-pthread", "-Wl,--as-needed", "-ldl"]);
            Ok(())
        })
    }
}

/// The output of the compiler as `prepare` sets it up, which `inputs` alone must decide.
fn cached<'a>(
    cache: &Cache,
    name: &str,
    inputs: impl IntoIterator<Item = &'a [u8]>,
    prepare: impl FnOnce(&Scratch, &Unit, &mut Command) -> Result<()>,
) -> Result<Vec<u8>> {
    let hashes: String = inputs.into_iter().map(|bytes| format!("h{}\n", blake3::hash(bytes))).collect();
    let (unit, compiler) =
        (Unit::new(Source::new(name, hashes), &CompileOptions::new())?, HostCompiler::find()?);
    let compiled = Compiled::new(cache, unit, &compiler.identity(), |unit| {
        let (scratch, mut command) = (Scratch::new(unit)?, compiler.command());
        let path = scratch.path("output");
        prepare(&scratch, unit, &mut command)?;
        compiler::run(command.arg("-o").arg(&path), &scratch, unit)?;
        let image = std::fs::read(&path).map_err(Error::io("read the compiler's output", &path))?;
        Ok(Artifact { image, ..Artifact::default() })
    });
    Ok(compiled?.artifact.image)
}
