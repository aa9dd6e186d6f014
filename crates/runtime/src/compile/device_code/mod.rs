//! Compiles a file that was written for nvcc: leaves out its host code, and adds the names that nvcc gives for free.
//!
//! This happens only after the file has failed to compile as it is, so it neither changes nor slows any other.

mod bindings;
mod constant;
mod cut;
mod excerpt;
mod headers;
mod launches;
mod macros;
mod preprocess;
mod prototypes;
mod select;
mod stand_in;
mod unsupported;

use typed_arena::Arena;

pub(crate) use self::excerpt::DeviceCode;
use self::excerpt::{Excerpt, mentions};
pub(crate) use self::headers::{CUB_H, CUDA_H, LIMITS_H, MATH_H, STDINT_H};
use self::preprocess::{Choices, Preprocessed};
use self::select::Program;
use super::artifact::Artifact;
use super::source::include::KEY_PREFIX;
use super::source::{File, Unit};
use crate::{Error, Result, Severity};

/// The macros of nvcc that `#if` may ask about, and that `implicit.h` supplies where a compiler lacks them.
const PLATFORM: &str = "__linux__ 1\nCUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)\nCUDA_VERSION CUDART_VERSION";

/// What a stand-in for one of NVIDIA's headers says after its name, if the real one is missing.
const NOT_INSTALLED: &str = "is not installed";

/// Compiles `unit` with `compile`, or failing that its device code, which is then given too.
///
/// `macros` gives those that the compiler predefines, one on each line, such as `__CUDA_ARCH__ 900`.
pub(crate) fn compile(
    unit: &Unit,
    macros: impl FnOnce() -> String,
    compile: impl Fn(&Unit) -> Result<Artifact>,
) -> Result<(Artifact, Option<DeviceCode>)> {
    let mut cause = match compile(unit) {
        Err(error) if log_of(&error).is_some() => error,
        outcome => return outcome.map(|artifact| (artifact, None)),
    };
    let (macros, mut choices, mut missing) = (macros(), Choices::new(), Vec::new());
    loop {
        let arena = Arena::new();
        let Some(text) = preprocess(unit, &macros, &choices, &arena) else { return Err(cause) };
        let Some(program) = Program::new(&text.tokens, unit.has_default_device()) else { return Err(cause) };
        let (mut excerpt, known) = (Excerpt::new(unit, &text, program), choices.len());
        excerpt.missing = missing;
        match retry(&mut excerpt, cause, &mut choices, &compile) {
            Ok((artifact, code)) => return Ok((artifact, Some(code))),
            Err(error) if choices.len() > known => (cause, missing) = (error, excerpt.missing),
            Err(Error::Compile(error)) if excerpt.is_program() => {
                return Err(Error::Compile(excerpt.explain(error)));
            }
            Err(error) => return Err(error),
        }
    }
}

/// Whether [`compile`] might compile something other than `unit`. It starts no compiler.
pub(crate) fn may_differ(unit: &Unit, macros: &str) -> bool {
    let arena = Arena::new();
    preprocess(unit, macros, &Choices::new(), &arena).is_some_and(|text| {
        let program = Program::new(&text.tokens, unit.has_default_device());
        program.and_then(|program| Excerpt::new(unit, &text, program).device_code()).is_some()
    })
}

fn preprocess<'a>(
    unit: &'a Unit,
    macros: &str,
    choices: &Choices,
    arena: &'a Arena<u8>,
) -> Option<Preprocessed<'a>> {
    let standard =
        if unit.options.iter().any(|option| option.ends_with("std=c++20")) { 202_002 } else { 201_703 };
    let common = format!("__CUDACC__ 1\n__CUDACC_RTC__ 1\n__cplusplus {standard}L\n__LP64__ 1");
    preprocess::run(unit, &format!("{common}\n{PLATFORM}\n{macros}"), choices.clone(), arena)
}

/// Compiles until the errors teach nothing more, or add to `choices`. Each round leaves out more, so they come to an end.
fn retry(
    excerpt: &mut Excerpt,
    first: Error,
    choices: &mut Choices,
    compile: impl Fn(&Unit) -> Result<Artifact>,
) -> Result<(Artifact, DeviceCode)> {
    let log = log_of(&first).unwrap_or_default();
    excerpt.learn_missing_header(&log);
    excerpt.learn_unsupported(&log);
    excerpt.learn_constexpr(&log);
    // The last error that was answered by leaving something out, and the names that this lost.
    let (mut cause, mut lost) = (first, Vec::<&str>::new());
    while let Some(code) = excerpt.device_code().filter(|_| excerpt.is_program()) {
        let error = match compile(&code.as_one_unit()) {
            // With no kernel left, the error of its instance says more than a warning would.
            Ok(artifact) if artifact.kernels.is_empty() && excerpt.has_failed_instances() => break,
            Ok(_) if excerpt.learn_overloaded_built_ins() => continue,
            Ok(artifact) => return Ok((excerpt.complete(artifact), code)),
            Err(error) => error,
        };
        let Some(log) = log_of(&error) else { return Err(error) };
        if excerpt.learn_branches(&error, choices) {
            return Err(error);
        }
        let messages = messages_of(&error);
        if excerpt.learn_missing_header(&log) {
            cause = if names_a_package(&error) { error } else { cause };
            continue;
        }
        if excerpt.learn_unsupported(&log)
            || excerpt.learn_constexpr(&log)
            || excerpt.learn_rejected_prototypes(&error)
            || excerpt.learn_long_long(&code, &messages)
        {
            continue;
        }
        if lost.iter().any(|name| messages.iter().any(|message| mentions(message, name))) {
            break;
        }
        let has_fewer_instances = excerpt.learn_failed_instances(&log, &messages);
        lost = match &error {
            Error::Compile(error) if !has_fewer_instances => excerpt.learn_rejected(error),
            _ => Vec::new(),
        };
        cause = if names_a_package(&cause) { cause } else { error };
        if !has_fewer_instances && lost.is_empty() && !excerpt.learn_passed_by_value() {
            break;
        }
    }
    // All the host code may have been in a branch that we skipped.
    excerpt.learn_branches(&cause, choices);
    Err(cause)
}

impl DeviceCode {
    /// The source becomes a header behind the preamble, so that its lines stay where they are.
    fn as_one_unit(&self) -> Unit {
        let mut unit = self.unit.clone();
        if !self.preamble.is_empty() {
            let key = format!("{KEY_PREFIX}main.h");
            unit.headers.push(File { key: key.clone(), ..self.unit.main.clone() });
            (unit.main.name, unit.main.text) =
                ("<implicit>".into(), format!("{}#include \"{key}\"\n", self.preamble));
        }
        unit
    }
}

/// What the compiler said, if the fault may lie with the source.
fn log_of(error: &Error) -> Option<String> {
    match error {
        Error::Compile(error) => Some(error.log.clone()),
        Error::Missing { looked, .. } => looked.iter().find(|it| it.contains("open source file")).cloned(),
        Error::InvalidOption { what: "export", reason, .. } => Some(reason.clone()),
        _ => None,
    }
}

/// Whether it is about one of CUDA's own headers, and says what to install.
fn names_a_package(error: &Error) -> bool {
    matches!(error, Error::Missing { .. }) || log_of(error).is_some_and(|log| log.contains(NOT_INSTALLED))
}

fn messages_of(error: &Error) -> Vec<String> {
    let Error::Compile(error) = error else { return log_of(error).into_iter().collect() };
    error
        .diagnostics
        .iter()
        .filter(|it| it.severity == Severity::Error)
        .map(|it| it.message.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CompileOptions;

    #[test]
    fn a_constant_that_many_paths_lead_to_keeps_its_name() {
        let chain =
            (1..16).map(|at| format!("const int c{at} = 1{};\n", format!(" * c{}", at - 1).repeat(8)));
        let text = format!(
            "const int c0 = 1;\n{}template <int> __global__ void k() {{}}\n\
             int main() {{ k<c2 + 1><<<1, 1>>>(); k<c15><<<1, 1>>>(); }}",
            chain.collect::<String>()
        );
        let (unit, arena) = (Unit::new((&text).into(), &CompileOptions::new()).unwrap(), Arena::new());
        let read = preprocess(&unit, "", &Choices::new(), &arena).unwrap();
        let code = Excerpt::new(&unit, &read, Program::new(&read.tokens, false).unwrap()).device_code();
        assert_eq!(code.unwrap().unit.exports, ["k<2>", "k<c15>"]);
    }

    #[test]
    fn damaged_programs_are_cut_or_refused_and_keep_their_lines() {
        let samples = [
            include_str!("../../../tests/runtime/api/kernels/program.cu"),
            "#define LAUNCH(N, ...) tile_##N<N * 2, ##__VA_ARGS__><<<1, N>>>(p + 1)\n\
             template <int N, class T, bool B = true> __global__ void tile_4(const T* p) {}\n\
             #if defined(A) && (3 << 2) % 5\n#elif !B\n\
             struct Host { Host(); ~Host(); float* data; static constexpr int size = 4; };\n#endif\n\
             template <class T> void run(T* p) { if constexpr (sizeof(T) > 2) LAUNCH(4); else { using U = T; LAUNCH(4, U); } }\n\
             int main() { const int n = 8, m(n); auto f = [](Host h) { run(h.data); }; run(static_cast<int*>(0)); }",
        ];
        testkit::fuzz(&samples, 1500, |text| {
            let text = String::from_utf8_lossy(text).into_owned();
            let Ok(unit) = Unit::new((&text).into(), &CompileOptions::new()) else { return false };
            let arena = Arena::new();
            let Some(read) = preprocess(&unit, "", &Choices::new(), &arena) else { return false };
            let Some(program) = Program::new(&read.tokens, false) else { return false };
            let Some(code) = Excerpt::new(&unit, &read, program).device_code() else { return false };
            assert_eq!(code.unit.main.text.matches('\n').count(), unit.main.text.matches('\n').count());
            true
        });
    }
}
