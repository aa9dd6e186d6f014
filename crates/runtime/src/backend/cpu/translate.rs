//! Compiles CUDA source for the CPU: preprocess, refuse, rewrite, add the entry points, compile.
//!
//! Preprocessing comes first so that the other steps see kernels that macros write, and not those that `#if` hides.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::compiler::{self, HostCompiler};
use super::options::HostOptions;
use super::scratch::Scratch;
use super::{guard, headers, options, refuse, rewrite};
use crate::compile::artifact::{Artifact, GlobalInfo, KernelInfo};
use crate::compile::signature::{Param, name_overloads, probe};
use crate::compile::source::lexer::{Token, closing, tokenize};
use crate::compile::source::{Unit, scan};
use crate::{CompileError, Error, Result, Severity};

const FLAGS: &[&str] = &[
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
    // Warn and forgive as NVRTC does.
    "-Wunused-variable",
    "-Wno-narrowing",
    "-Wno-register",
];

const EXPORT: &str = r#"extern "C" __attribute__((visibility("default")))"#;

pub(super) fn compile(compiler: &HostCompiler, unit: &Unit) -> Result<Artifact> {
    let build = Build::prepare(compiler, unit)?;
    let (text, log) = build.preprocess()?;
    let mut tokens = tokenize(&text);
    refuse::check_tokens(unit, &text, &tokens)?;
    tokens.retain(|token| !token.directive);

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

    let guards = guard::find(&tokens);
    let mut host = rewrite::to_host(&text, &tokens, &guards) + "\n# 1 \"<entry points>\"\n" + &definitions;
    for (index, name) in kernels.iter().enumerate() {
        let address = export_name(index);
        host += &kernel_entry(index, &address, guard::limit_of(&guards, name));
    }
    for (index, name) in found.globals.iter().enumerate() {
        host += &global_entry(kernels.len() + index, &format!("::{name}"));
    }
    let _ = writeln!(host, "{EXPORT} const bool kernsmith_prints = {prints};");

    let (image, compile_log) = build.compile(&host)?;
    let log = if build.options.quiet { String::new() } else { log + &compile_log };
    let kernel = |(index, name)| {
        Ok(KernelInfo { name, symbol: symbol(index), params: signature(&image, index)?, usage: None })
    };
    let kernels: Vec<_> = kernels.into_iter().enumerate().map(kernel).collect::<Result<_>>()?;
    let mut globals = Vec::new();
    for (index, name) in (kernels.len()..).zip(found.globals) {
        let pointer = signature(&image, index)?.pop();
        globals.extend(pointer.map(|pointer| GlobalInfo { name, symbol: symbol(index), pointer }));
    }
    let mut artifact = Artifact { image, log, kernels, globals };
    name_overloads(&mut artifact.kernels, &unit.exports);
    Ok(artifact)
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
        let options = options::translate(&unit.options)?;
        let scratch = Scratch::new(unit)?;
        let built_in = headers::write(&scratch, unit)?;
        // The user's macros follow the prelude, where one named `T` would do harm.
        let mut main =
            format!("#include <{}>\n{}\n#line 1 \"<options>\"\n", headers::PRELUDE, probe::PRELUDE);
        for (name, value) in &unit.defines {
            let _ =
                writeln!(main, "#undef {}\n#define {name} {value}", name.split('(').next().unwrap_or(name));
        }
        let (directives, line, text) = (&options.directives, unit.main.line_directive(), &unit.main.text);
        let _ = write!(main, "#include <assert.h>\n{directives}{line}{text}\n\n#line 1 \"<exports>\"\n");
        // Exports go through the preprocessor, since they may name macros.
        for (index, export) in unit.exports.iter().enumerate() {
            let _ = writeln!(main, "constexpr auto {} = {export};", export_name(index));
        }
        let main = scratch.write("main.cpp", main)?;
        Ok(Self { compiler, unit, options, scratch, built_in, main })
    }

    /// A command that reads the source as the user wrote it.
    fn on_source(&self) -> Command {
        let mut command = self.compiler.native_command();
        command.args(FLAGS).args(self.scratch.include_options(self.unit, Some(self.built_in.clone())));
        command.args(&self.options.arguments).arg(&self.main);
        command
    }

    /// The preprocessed text and the log.
    fn preprocess(&self) -> Result<(String, String)> {
        let output = self.scratch.path("main.ii");
        let log = compiler::run(self.on_source().args(["-E", "-o"]).arg(&output), &self.scratch, self.unit)?;
        Ok((read_lossy(&output)?, log))
    }

    /// The library and the log.
    fn compile(&self, host: &str) -> Result<(Vec<u8>, String)> {
        let mut command = self.compiler.native_command();
        command.args(FLAGS).arg(self.scratch.write("host.ii", host)?);
        let result = compiler::link(&mut command, &self.options.arguments, &self.scratch, self.unit);
        match result {
            Ok((image, log)) => refuse::check_log(self.unit, &log).map(|()| (image, log)),
            Err(Error::Compile(error)) => {
                refuse::check_log(self.unit, &error.log)?;
                Err(Error::Compile(self.with_true_columns(error)))
            }
            Err(other) => Err(other),
        }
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

fn read_lossy(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(Error::io("read the compiler's output", path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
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

fn kernel_entry(index: usize, kernel: &str, limit: Option<usize>) -> String {
    let value = format!("kernsmith::entry<{kernel}, {}>({kernel})", limit.map_or(-1, |it| it as isize));
    entry(index, "const kernsmith::KernelEntry", &value, &probe::kernel_type(kernel))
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
