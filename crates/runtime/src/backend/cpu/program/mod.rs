//! Compiles the files of a whole CUDA program to objects, and links them. The runtime that they call is not ours.

mod declarator;
mod kernels;
mod sides;
mod translate;

use std::path::PathBuf;
use std::process::Command;

use self::sides::Parsed;
use self::translate::Translation;
use super::listing::Listing;
use super::options::{self, HostOptions};
use super::scratch::Scratch;
use super::toolkit::Toolkit;
use super::translate::{FLAGS, switch_mark, switch_marks};
use super::{HostCompiler, compiler, headers, lockstep, ptx, watch};
use crate::compile::Compiled;
use crate::compile::artifact::Artifact;
use crate::compile::inputs::Inputs;
use crate::compile::source::Unit;
use crate::{Cache, CompileOptions, Diagnostic, Error, Result, Source};

/// The header that precedes a `.cu` file. It must declare what `kernels` and `sides` write calls of.
const PRELUDE: &str = "kernsmith/program/prelude.h";
/// Gives a C++ file those built-ins that the headers below rest on.
const HOST_PRELUDE: &str = "kernsmith/program/without_nvcc.h";
const FOR_BOTH: [&str; 3] = ["cuComplex.h", "cuda_bf16.h", "cuda_fp16.h"];

const CODE: [&str; 5] = [
    include_str!("declarator.rs"),
    include_str!("kernels.rs"),
    include_str!("mod.rs"),
    include_str!("sides.rs"),
    include_str!("translate.rs"),
];

/// A compiled file.
pub struct Object {
    bytes: Vec<u8>,
    /// What the compiler said.
    pub warnings: Vec<Diagnostic>,
    /// The name and text of the source, and of each of the user's headers.
    pub files: Vec<(String, String)>,
}

/// What the files of one program have in common.
pub struct ProgramCompiler {
    compiler: HostCompiler,
    cache: Cache,
    headers: Vec<(String, String)>,
    /// All that the result depends on, besides a file and its flags.
    identity: String,
}

impl ProgramCompiler {
    /// `headers` add to the back end's own, or replace them.
    pub fn new(cache: Cache, headers: Vec<(String, String)>) -> Result<Self> {
        let (compiler, mut hasher) = (HostCompiler::find()?, blake3::Hasher::new());
        for text in headers.iter().flat_map(|(name, text)| [name.as_str(), text]).chain(CODE) {
            hasher.update(text.as_bytes());
        }
        let identity = format!("{} {}", compiler.identity(), hasher.finalize());
        Ok(Self { compiler, cache, headers, identity })
    }

    /// Compiles a `.cu` file, with a checker's hooks if `options` define `KERNSMITH_CHECKED`.
    ///
    /// A file that `is_alone` in having device code keeps `threadIdx` to itself, which lets its kernels vectorise.
    pub fn cuda(&self, source: Source, options: &CompileOptions, is_alone: bool) -> Result<Object> {
        self.cached(Unit::new(source, options)?, &format!("cuda {is_alone}"), |unit| {
            let build = Build::new(self, unit, |_, text| {
                if is_alone { text } else { text.replace("\nstatic thread_local ", "\ninline thread_local ") }
            })?;
            let (text, inputs) = build.preprocess_both_sides()?;
            let (translation, is_gcc) = (Translation::new(unit, &text), self.compiler.is_gcc());
            let compile = |with_shortcuts| {
                let (text, in_step) = (translation.finish(with_shortcuts), translation.in_step);
                if watch::is_asked_for(unit) {
                    return watch::compile(|| build.command(), is_gcc, &text, in_step, &build.scratch, unit);
                }
                let stepping = if in_step { lockstep::lockstep_options(is_gcc) } else { &[] };
                build.compile(build.command().args(stepping).arg(build.scratch.write("host.ii", text)?))
            };
            let outcome = match compile(translation.has_shortcuts) {
                Err(Error::Compile(_)) if translation.has_shortcuts => compile(false),
                outcome => outcome,
            };
            let (image, output) = outcome.map_err(without_columns)?;
            Ok(Artifact {
                image,
                log: compiler::messages(&output, &build.scratch),
                inputs,
                ..Artifact::default()
            })
        })
    }

    /// Compiles a file of C++, or of whatever `flags` say.
    pub fn host(&self, source: Source, options: &CompileOptions, flags: &[&str]) -> Result<Object> {
        self.cached(Unit::new(source, options)?, &format!("host {flags:?}"), |unit| {
            let build = Build::new(self, unit, |name, text| {
                if FOR_BOTH.contains(&name) { format!("#include <{HOST_PRELUDE}>\n{text}") } else { text }
            })?;
            let mut command = build.on_source(flags, "", "")?;
            let listing = Listing::ask(&mut command, &build.scratch);
            let (image, output) = build.compile(&mut command)?;
            let (log, inputs) =
                (compiler::messages(&output, &build.scratch), listing.inputs(&output, &build.scratch));
            Ok(Artifact { image, log, inputs, ..Artifact::default() })
        })
    }

    /// The executable that is called `name` in messages. Of an inline function, the first object's copy is taken.
    pub fn link(&self, name: &str, objects: &[Object]) -> Result<Vec<u8>> {
        let hashes: String = objects.iter().map(|it| blake3::hash(&it.bytes).to_string()).collect();
        let unit = Unit::new(Source::new(name, hashes), &CompileOptions::new())?;
        let linked = self.cached(unit, "link", |unit| {
            let (scratch, mut command) = (Scratch::new(unit)?, self.compiler.command());
            for (index, object) in objects.iter().enumerate() {
                command.arg(scratch.write(format!("{index}.o"), &object.bytes)?);
            }
            let path = scratch.path("program");
            match compiler::run(command.args(["-no-pie", "-pthread"]).arg("-o").arg(&path), &scratch, unit) {
                Ok(_) => Ok(Artifact { image: scratch.read("program")?, ..Artifact::default() }),
                Err(Error::Compile(error)) => Err(unit.compile_error(
                    &error.log.replace(": multiple definition", ": error: multiple definition"),
                )),
                Err(other) => Err(other),
            }
        });
        Ok(linked?.bytes)
    }

    fn cached(
        &self,
        unit: Unit,
        step: &str,
        compile: impl FnOnce(&Unit) -> Result<Artifact>,
    ) -> Result<Object> {
        let identity = format!("{} {step} {:?}", self.identity, Toolkit::of(&unit).arguments());
        let compiled = Compiled::new(&self.cache, unit, &identity, compile)?;
        let files = compiled.unit.files().map(|file| (file.name.clone(), file.text.clone())).collect();
        Ok(Object { files, warnings: compiled.warnings(), bytes: compiled.artifact.image })
    }
}

/// The files and options of one compile.
struct Build<'a> {
    compiler: &'a HostCompiler,
    unit: &'a Unit,
    options: HostOptions,
    scratch: Scratch,
    built_in: PathBuf,
}

impl<'a> Build<'a> {
    /// `adapt` is given the name and text of each of the back end's headers.
    fn new(
        program: &'a ProgramCompiler,
        unit: &'a Unit,
        adapt: impl Fn(&str, String) -> String,
    ) -> Result<Self> {
        let toolkit = Toolkit::of(unit);
        let (options, scratch) = (options::of_unit(unit, &toolkit)?, Scratch::new(unit)?);
        let built_in = scratch.path("cuda");
        for (name, text) in headers::files(unit, &toolkit) {
            scratch.write(built_in.join(&name), adapt(&name, text))?;
        }
        for (name, text) in &program.headers {
            scratch.write(built_in.join(name), format!("#pragma GCC system_header\n#line 1\n{text}"))?;
        }
        Ok(Self { compiler: &program.compiler, unit, options, scratch, built_in })
    }

    fn command(&self) -> Command {
        let mut command = self.compiler.native_command();
        command
            .args(FLAGS)
            .args(["-fno-pie", "-ftls-model=local-exec", "-pthread"])
            .args(&self.options.arguments);
        command
    }

    /// A command that reads the source, with these lines before the user's macros and after the source.
    fn on_source(&self, flags: &[&str], before: &str, after: &str) -> Result<Command> {
        let (unit, mut main) = (self.unit, format!("{before}\n{}", options::defines(self.unit)));
        main += if before.is_empty() { "" } else { "#include <assert.h>\n" };
        main.extend([&*self.options.directives, &unit.main.line_directive(), &unit.main.text, "\n\n", after]);
        let mut command = self.command();
        command.args(self.scratch.include_options(unit, Some(self.built_in.clone()))).args(flags);
        command.arg(self.scratch.write("main.cpp", main)?);
        Ok(command)
    }

    fn preprocess(&self, before: &str) -> Result<(String, Inputs)> {
        let mut command = self.on_source(&[], &format!("#include <{PRELUDE}>\n{before}"), &switch_marks())?;
        let (listing, path) = (Listing::ask(&mut command, &self.scratch), self.scratch.path("main.ii"));
        let output = compiler::run(command.args(["-E", "-o"]).arg(&path), &self.scratch, self.unit)?;
        Ok((
            String::from_utf8_lossy(&self.scratch.read("main.ii")?).into_owned(),
            listing.inputs(&output, &self.scratch),
        ))
    }

    /// The text to translate, which defines the functions for its PTX, and what the compiler read.
    fn preprocess_both_sides(&self) -> Result<(String, Inputs)> {
        let (mut text, mut inputs) = self.preprocess("")?;
        if let Some(definitions) = ptx::definitions(&text) {
            self.scratch.write(self.built_in.join(ptx::HEADER), definitions)?;
            (text, inputs) = self.preprocess("")?;
        }
        if self.unit.files().any(|file| file.text.contains("__CUDA_ARCH__")) {
            let (host, _) = self.preprocess("#undef __CUDA_ARCH__")?;
            text = sides::merge(&Parsed::new(self.unit, &text), &Parsed::new(self.unit, &host));
        }
        Ok((text, inputs))
    }

    /// The object, and what the compiler wrote to its standard error.
    fn compile(&self, command: &mut Command) -> Result<(Vec<u8>, String)> {
        let path = self.scratch.path("main.o");
        let output = compiler::run(command.args(["-c", "-o"]).arg(&path), &self.scratch, self.unit)?;
        Ok((self.scratch.read("main.o")?, output))
    }
}

/// Translating moves tokens within their lines.
fn without_columns(mut error: Error) -> Error {
    if let Error::Compile(error) = &mut error {
        error
            .diagnostics
            .iter_mut()
            .filter_map(|it| it.location.as_mut())
            .for_each(|place| place.column = None);
    }
    error
}
