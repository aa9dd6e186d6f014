//! Compiles CUDA source for the CPU: preprocess, refuse, rewrite, add the entry points, compile.
//!
//! Preprocessing comes first so that the other steps see kernels that macros write, and not those that `#if` hides.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::compiler::{self, HostCompiler};
use super::guard::Guard;
use super::limits::{self, Limits};
use super::link::{self, Libraries};
use super::listing::Listing;
use super::options::HostOptions;
use super::origin::Origins;
use super::scratch::Scratch;
use super::toolkit::Toolkit;
use super::{guard, headers, lockstep, options, ptx, refuse, rewrite, unused, waiting, watch};
use crate::compile::artifact::{Artifact, GlobalInfo, KernelInfo, Refusal};
use crate::compile::inputs::Inputs;
use crate::compile::signature::{Param, bare_name, name_overloads, probe};
use crate::compile::source::lexer::{Token, closing, tokenize};
use crate::compile::source::{Unit, scan};
use crate::{CompileError, Error, Result, Severity};

pub(super) const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O3",
    // Kernels read floats as float4 and shared bytes as anything.
    "-fno-strict-aliasing",
    // A GPU has neither errno nor floating-point exceptions. Without the second, g++ vectorises few guarded loads.
    "-fno-math-errno",
    "-fno-trapping-math",
    // NVRTC's default, --fmad=true.
    "-ffp-contract=fast",
    // Kernels can be inlined only if no other library could replace them.
    "-fvisibility=hidden",
    // A large local array must hit the guard page of its stack, not the next stack.
    "-fstack-clash-protection",
    // Each use of a thread-local variable is a call into the loader.
    "-fno-plt",
    "-ftls-model=local-dynamic",
    // The link depends on the symbols of the object file.
    "-fno-lto",
    // Warn and forgive as NVRTC does.
    "-Wunused-variable",
    "-Wno-narrowing",
    "-Wno-register",
];

const EXPORT: &str = r#"extern "C" __attribute__((visibility("default")))"#;

pub(super) fn compile(compiler: &HostCompiler, unit: &Unit) -> Result<Artifact> {
    let build = Build::prepare(compiler, unit)?;
    let (text, log, inputs) = build.preprocess()?;
    let (text, refused) = refuse::cut_out(unit, text)?;
    let mut tokens = tokenize(&text);
    let origins = Origins::new(unit, &text, &tokens);
    tokens.retain(|token| !token.directive);
    limits::hide_bounds(&mut tokens);

    let is_set = |switch| text.contains(&switch_mark(switch));
    let is_users = |token| match origins.file(token) {
        // Compilers take what they find through `CPLUS_INCLUDE_PATH` or `-isystem` for system headers.
        (file, true) => inputs.is_own(Path::new(file)),
        (file, false) => Path::new(file) != build.main,
    };
    let in_step = !is_set(lockstep::SWITCH)
        && (0..tokens.len()).any(|at| lockstep::is_volatile(&tokens, at) && is_users(&tokens[at]));

    let found = scan::declarations(&text);
    let mut kernels = unit.exports.clone();
    let mut definitions = String::new();
    for (at, name) in found.kernels.iter().enumerate().filter(|(_, name)| !unit.exports.contains(name)) {
        let lists = parameter_lists(name, &tokens);
        // Kernels of one plain name have their lists in the same order, whatever their namespaces.
        let namesakes = |kernels: &[String]| kernels.iter().filter(|it| split(it).1 == split(name).1).count();
        let list =
            lists.get(namesakes(&found.kernels[..at])).filter(|_| lists.len() == namesakes(&found.kernels));
        let is_overloaded = found.kernels.iter().filter(|other| *other == name).count() > 1;
        if list.is_some() || !is_overloaded {
            definitions += &name_kernel(kernels.len(), name, list.copied());
            kernels.push(if is_overloaded { format!("{name}()") } else { name.clone() });
        }
    }
    // One mention is our own declaration.
    let prints = tokens.iter().filter(|token| token.text == "printf").count() > 1;

    let waiting = waiting::kernels(&tokens);
    let with_entry_points = |guards: &[Guard], with_bounds| {
        let mut host = limits::replace_bounds(rewrite::to_host(&text, &tokens, guards), with_bounds)
            + "\n# 1 \"<entry points>\"\n"
            + &definitions;
        for (index, name) in kernels.iter().enumerate() {
            let form = match guard::limit_of(guards, name) {
                _ if watch::leaves_out(unit, name) => Form::LeftOut,
                _ if in_step => Form::InStep,
                _ if waiting.contains(bare_name(name)) => Form::Waiting,
                limit => Form::Loop(limit),
            };
            host += &kernel_entry(index, &export_name(index), form);
            host += &limits::identify(index, &export_name(index));
        }
        for (index, name) in found.globals.iter().enumerate() {
            host += &global_entry(kernels.len() + index, &format!("::{name}"));
        }
        host + &format!("{EXPORT} const bool kernsmith_prints = {prints};\n")
    };
    let mut guards = if in_step || watch::is_asked_for(unit) || is_set(guard::SWITCH) {
        Vec::new()
    } else {
        guard::find(&tokens)
    };
    let mut with_bounds = limits::has_bounds(&text);
    let (image, compile_log) = loop {
        match build.compile(&with_entry_points(&guards, with_bounds), in_step) {
            // A bound may use a name that only a GPU's branch of the source defines.
            Err(Error::Compile(_)) if guards.is_empty() && with_bounds => with_bounds = false,
            Err(Error::Compile(error)) if guards.is_empty() => {
                return Err(Error::Compile(build.with_true_columns(error)));
            }
            Err(Error::Compile(error)) => drop_rejected(&mut guards, &error, &tokens, &origins),
            outcome => break outcome?,
        }
    };
    let log = if build.options.quiet { String::new() } else { log + &compile_log };
    let limits = Limits::read(&image)?;
    let kernel = |(index, name): (usize, String)| {
        let refusal = refused.get(&name).or_else(|| {
            let bytes = limits.excess_shared(index, &name, &tokens)?;
            let reason = Refusal::too_much_shared(&name, bytes, limits::STATIC_SHARED_BYTES);
            Some(refuse::at_definition(unit, &origins, &tokens, &name, reason))
        });
        let (params, max_threads) = (signature(&image, index)?, limits.max_threads(index));
        Ok(KernelInfo { name, symbol: symbol(index), params, usage: None, max_threads, refusal })
    };
    let kernels: Vec<_> = kernels.into_iter().enumerate().map(kernel).collect::<Result<_>>()?;
    let mut globals = Vec::new();
    for (index, name) in (kernels.len()..).zip(found.globals) {
        let pointer = signature(&image, index)?.pop();
        globals.extend(pointer.map(|pointer| GlobalInfo { name, symbol: symbol(index), pointer }));
    }
    let mut artifact = Artifact { image, ptx: None, log, kernels, globals, inputs };
    name_overloads(&mut artifact.kernels, &unit.exports);
    Ok(artifact)
}

/// The C++ for the PTX statements of `unit`, if it has any.
pub(super) fn ptx_definitions(compiler: &HostCompiler, unit: &Unit) -> Result<Option<String>> {
    Ok(ptx::definitions(&Build::prepare(compiler, unit)?.preprocess_once()?.0))
}

/// Drops the shortcuts within whose lines the compiler found an error, or all of them if there are none such.
fn drop_rejected(guards: &mut Vec<Guard>, error: &CompileError, tokens: &[Token], origins: &Origins) {
    let errors = error.diagnostics.iter().filter(|it| it.severity == Severity::Error);
    let places: Vec<_> = errors.filter_map(|it| it.location.as_ref()).collect();
    let count = guards.len();
    guards.retain(|guard| {
        let (first, last) = (&tokens[*guard.span().start()], &tokens[*guard.span().end()]);
        let lines = origins.line(first)..=origins.line(last);
        !places.iter().any(|place| place.file == origins.file(first).0 && lines.contains(&place.line))
    });
    if guards.len() == count {
        guards.clear();
    }
}

/// The name that preprocessed text has if the macro `switch` was defined.
pub(super) fn switch_mark(switch: &str) -> String {
    format!("kernsmith_has_{switch}")
}

/// The lines after a source that leave those names.
pub(super) fn switch_marks() -> String {
    [guard::SWITCH, lockstep::SWITCH]
        .map(|it| format!("#ifdef {it}\nstruct {};\n#endif\n", switch_mark(it)))
        .concat()
}

/// The files and options of one compile.
struct Build<'a> {
    compiler: &'a HostCompiler,
    unit: &'a Unit,
    options: HostOptions,
    scratch: Scratch,
    built_in: PathBuf,
    main: PathBuf,
}

impl<'a> Build<'a> {
    fn prepare(compiler: &'a HostCompiler, unit: &'a Unit) -> Result<Self> {
        let toolkit = Toolkit::of(unit);
        let (options, scratch) = (options::of_unit(unit, &toolkit)?, Scratch::new(unit)?);
        let built_in = headers::write(&scratch, unit, &toolkit)?;
        let mut main =
            format!("#include <{}>\n{}\n{}", headers::PRELUDE, probe::PRELUDE, options::defines(unit));
        let (directives, line, text) = (&options.directives, unit.main.line_directive(), &unit.main.text);
        let _ = write!(main, "#include <assert.h>\n{directives}{line}{text}\n\n#line 1 \"<exports>\"\n");
        // Exports go through the preprocessor, since they may name macros.
        for (index, export) in unit.exports.iter().enumerate() {
            let _ = writeln!(main, "constexpr auto {} = {export};", export_name(index));
        }
        let main = scratch.write("main.cpp", main + &switch_marks())?;
        Ok(Self { compiler, unit, options, scratch, built_in, main })
    }

    /// A command that reads the source as the user wrote it.
    fn on_source(&self) -> Command {
        let mut command = self.compiler.native_command();
        command.args(FLAGS).args(self.scratch.include_options(self.unit, Some(self.built_in.clone())));
        command.args(&self.options.arguments).arg(&self.main);
        command
    }

    /// The preprocessed text with C++ in place of its PTX and without unused built-ins, the log, and what the compiler read.
    fn preprocess(&self) -> Result<(String, String, Inputs)> {
        let (whole, log, inputs) = self.preprocess_once()?;
        let text = unused::remove(self.unit, &whole, &self.built_in);
        if !ptx::is_in(&text) {
            return Ok((text, log, inputs));
        }
        self.scratch.write(self.built_in.join(ptx::HEADER), ptx::definitions(&whole).unwrap_or_default())?;
        let (whole, log, inputs) = self.preprocess_once()?;
        Ok((unused::remove(self.unit, &ptx::replace_in(self.unit, &whole), &self.built_in), log, inputs))
    }

    fn preprocess_once(&self) -> Result<(String, String, Inputs)> {
        let (text, mut command) = (self.scratch.path("main.ii"), self.on_source());
        let listing = Listing::ask(&mut command, &self.scratch);
        let output = compiler::run(command.args(["-E", "-o"]).arg(&text), &self.scratch, self.unit)?;
        let log = compiler::messages(&output, &self.scratch);
        let text = String::from_utf8_lossy(&self.scratch.read("main.ii")?).into_owned();
        Ok((text, log, listing.inputs(&output, &self.scratch)))
    }

    /// The library, or the object for a checker, and the log.
    fn compile(&self, host: &str, in_step: bool) -> Result<(Vec<u8>, String)> {
        if watch::is_asked_for(self.unit) {
            let start = || {
                let mut command = self.compiler.native_command();
                command.args(FLAGS).args(&self.options.arguments).arg("-w");
                command
            };
            return watch::compile(start, self.compiler.is_gcc(), host, in_step, &self.scratch, self.unit);
        }
        let (scratch, arguments) = (&self.scratch, &self.options.arguments);
        let (source, object) = (scratch.write("host.ii", host)?, scratch.path("host.o"));
        let mut command = self.compiler.native_command();
        command.args(FLAGS);
        if self.unit.is_for_testing {
            // Without the second, g++ would not fuse multiplications and additions.
            command.arg("-O1").args(self.compiler.is_gcc().then_some("-fexpensive-optimizations"));
        }
        command.args(arguments);
        if in_step {
            command.args(lockstep::lockstep_options(self.compiler.is_gcc()));
        }
        let output = compiler::run(command.arg("-c").arg(source).arg("-o").arg(&object), scratch, self.unit)?;
        let (mut command, mut libraries) = (self.compiler.native_command(), Libraries::All);
        command.args(FLAGS);
        if in_step {
            let hooks = scratch.write("hooks.cpp", format!("#include <{}>\n", lockstep::HOOKS))?;
            command.args(["-O1", "-I"]).arg(&self.built_in).arg(hooks);
        } else {
            libraries = Libraries::of(&scratch.read("host.o")?);
        }
        let (image, last_output) = link::run(command.arg(object), libraries, arguments, scratch, self.unit)?;
        Ok((image, compiler::messages(&(output + &last_output), scratch)))
    }

    /// Preprocessing moves tokens within their lines, so ask for the same errors in the source itself.
    fn with_true_columns(&self, error: Box<CompileError>) -> Box<CompileError> {
        let lines = |error: &CompileError| -> Vec<_> {
            let errors = error.diagnostics.iter().filter(|it| it.severity == Severity::Error);
            errors.map(|it| it.location.as_ref().map(|place| place.line)).collect()
        };
        let mut command = self.on_source();
        match compiler::run(
            command.args(["-fsyntax-only", "-DKERNSMITH_SYNTAX_ONLY"]),
            &self.scratch,
            self.unit,
        ) {
            Err(Error::Compile(exact)) if lines(&exact) == lines(&error) => exact,
            _ => error,
        }
    }
}

fn symbol(index: usize) -> String {
    format!("kernsmith_entry_{index}")
}

fn export_name(index: usize) -> String {
    format!("kernsmith_export_{index}")
}

/// The namespace and the plain name.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once("::").unwrap_or(("", name))
}

/// The parameter list, with its parentheses, of each kernel that is defined with the plain name of `name`.
fn parameter_lists<'t, 'a>(name: &str, tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let has = |head: &[Token], text| head.iter().any(|token| token.text == text);
    let heads = tokens.split_inclusive(|token| matches!(token.text, ";" | "{" | "}"));
    let kernels = heads.filter(|head| has(head, "__global__") && has(head, "{") && !has(head, "template"));
    let lists = kernels.filter_map(|head| {
        let open =
            1 + head.windows(2).position(|pair| pair[0].text == split(name).1 && pair[1].text == "(")?;
        Some(&head[open..=closing(head, open)]).filter(|list| !has(list, "{"))
    });
    lists.collect()
}

/// Gives the kernel `name` the name that an export would have.
///
/// A kernel may share its name with other functions, ours included (`norm`, `max`). Its parameter list picks it out,
/// and means the right thing only inside its namespace.
fn name_kernel(index: usize, name: &str, list: Option<&[Token]>) -> String {
    let (scope, export) = (split(name).0, export_name(index));
    let Some(list) = list else {
        return format!("constexpr auto {export} = ::{name};\n");
    };
    let spaced = |pair: &[Token]| if pair[0].end() == pair[1].offset { "" } else { " " };
    let list: String = list.windows(2).flat_map(|pair| [pair[0].text, spaced(pair)]).collect();
    let prototype = format!("kernsmith_prototype_{index}");
    let inside = if scope.is_empty() { "extern \"C++\"".into() } else { format!("namespace {scope}") };
    format!(
        "{inside} {{ void {prototype}{list}); }} constexpr decltype(&{scope}::{prototype}) {export} = ::{name};\n"
    )
}

/// How the threads of a block start.
enum Form {
    /// In a loop that may vectorise, with the number of the parameter that bounds the index.
    Loop(Option<usize>),
    Waiting,
    InStep,
    LeftOut,
}

fn kernel_entry(index: usize, kernel: &str, form: Form) -> String {
    let value = match form {
        Form::Loop(limit) => {
            format!("kernsmith::entry<{kernel}, {}>({kernel})", limit.map_or(-1, |it| it as isize))
        }
        Form::Waiting => format!("kernsmith::entry_that_waits<{kernel}>({kernel})"),
        Form::LeftOut => "{}".into(),
        Form::InStep => format!("kernsmith::entry_in_step<{kernel}>({kernel})"),
    };
    entry(index, "constexpr kernsmith::KernelEntry", &value, &probe::kernel_type(kernel))
}

fn global_entry(index: usize, variable: &str) -> String {
    entry(index, "const volatile void* const", &format!("&{variable}"), &probe::global_type(variable))
}

/// One line that exports `value` and instantiates `kernsmith_signature` with `description`.
fn entry(index: usize, value_type: &str, value: &str, description: &str) -> String {
    let symbol = symbol(index);
    format!(
        "{EXPORT} {value_type} {symbol} = {value}; template char kernsmith_signature<{index}, {description}>;\n"
    )
}

/// Reads the mangled name of instance `index` of `kernsmith_signature` from the library's symbol table.
fn signature(image: &[u8], index: usize) -> Result<Vec<Param>> {
    let prefix = format!("_Z19kernsmith_signatureILi{index}E");
    let start = memchr::memmem::find(image, prefix.as_bytes()).ok_or_else(|| Error::Backend {
        call: "reading a kernel's signature",
        reason: "the compiled library has no symbol table; remove `-s` from CXX".into(),
    })?;
    let name = image[start..].split(|&byte| byte == 0).next().unwrap_or_default();
    probe::parse(&String::from_utf8_lossy(name))
}
