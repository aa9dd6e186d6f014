//! The name expressions that ask NVRTC about kernels and globals, and its answers.

use cpp_demangle::{DemangleOptions, Symbol};

use super::nvrtc::Output;
use super::oversized::PLACEHOLDER;
use super::usage;
use crate::compile::artifact::{Artifact, GlobalInfo, KernelInfo};
use crate::compile::signature::probe;
use crate::compile::source::scan::Declarations;
use crate::{Error, Result};

/// An overloaded kernel is named with its parameters, `scale(float*, int)`, and addressed through a cast.
fn address_of(kernel: &str) -> String {
    match kernel.split_once('(').filter(|_| kernel.ends_with(')')) {
        Some((name, parameters)) => format!("static_cast<void (*)({parameters}>(&{name})"),
        None if kernel.contains('<') => format!("&{kernel}"),
        None => format!("static_cast<decltype(kernsmith_probe::ks_kernel(&{kernel}))>(&{kernel})"),
    }
}

/// For each kernel and then each global, its address and its probe.
pub(super) fn expressions(kernels: &[&String], globals: &[String]) -> Vec<String> {
    let answer = |probe: String| format!("&kernsmith_probe::ks_answer<{probe}>");
    let kernels =
        kernels.iter().map(|name| address_of(name)).map(|it| [it.clone(), answer(probe::kernel_type(&it))]);
    let globals = globals.iter().map(|name| [format!("&{name}"), answer(probe::global_type(name))]);
    kernels.chain(globals).flatten().collect()
}

/// The artifact, and the names of what the code holds beyond those asked about.
pub(super) fn read_answers(
    mut output: Output,
    kernels: &[&String],
    globals: &[String],
) -> Result<(Artifact, Declarations)> {
    if output.cubin.is_empty() {
        let reason =
            "these options make NVRTC emit no machine code; name a real architecture such as sm_90".into();
        return Err(Error::Unsupported { operation: "compile", reason });
    }
    let missed = unasked_names(&output.ptx, &output.lowered);
    let usages = usage::read(&mut output.log, &output.ptx);
    let mut artifact = Artifact { image: output.cubin, log: output.log, ..Artifact::default() };
    let mut answers = output.lowered.chunks_exact(2);
    for (&name, answer) in kernels.iter().zip(&mut answers) {
        let (symbol, params) = (answer[0].clone(), probe::parse(&answer[1])?);
        let usage = usages.get(&symbol).copied();
        artifact.kernels.push(KernelInfo {
            name: name.clone(),
            symbol,
            params,
            usage,
            max_threads: None,
            refusal: None,
        });
    }
    for (name, answer) in globals.iter().zip(answers) {
        let global = |pointer| GlobalInfo { name: name.clone(), symbol: answer[0].clone(), pointer };
        artifact.globals.extend(probe::parse(&answer[1])?.pop().map(global));
    }
    artifact.ptx = Some(output.ptx);
    Ok((artifact, missed))
}

fn unasked_names(ptx: &str, asked: &[String]) -> Declarations {
    let (mut entries, mut missed) = (Vec::new(), Declarations::default());
    for line in ptx.lines().filter(|line| line.starts_with('.')) {
        let mut words = line.split([' ', '\t', '(', '[', ';']).take_while(|&word| word != "=");
        let Some(space) = words.find(|word| matches!(*word, ".entry" | ".global" | ".const")) else {
            continue;
        };
        let symbol =
            words.find(|word| word.starts_with(|it: char| it.is_alphabetic() || it == '_' || it == '$'));
        let Some(symbol) = symbol.filter(|symbol| !asked.iter().any(|it| it == symbol)) else { continue };
        let name = source_name(symbol, DemangleOptions::new().no_params());
        // Asking about these would double the time that every use of such a library takes to compile.
        if ["cub::", "cuda::", "thrust::", "cooperative_groups::"].iter().any(|it| name.starts_with(it)) {
            continue;
        }
        if symbol == PLACEHOLDER {
            continue;
        }
        if space == ".entry" {
            entries.push((symbol, name));
        } else if !symbol.starts_with("_ZZ") && !name.contains(['$', '{', '<']) && !name.contains("__") {
            // What is left out are function-local statics, strings, and the compiler's and libraries' own.
            missed.globals.push(name);
        }
    }
    for (symbol, name) in &entries {
        let overloaded = entries.iter().filter(|(_, other)| other == name).count() > 1;
        // The parameters also tell a kernel from a device function or a built-in of the same name.
        missed.kernels.push(if overloaded || !name.contains('<') {
            source_name(symbol, DemangleOptions::new())
        } else {
            name.clone()
        });
    }
    missed
}

fn source_name(symbol: &str, options: DemangleOptions) -> String {
    // Without the prefix, a plain name such as `f` would be read as the code of a type.
    let parsed = Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let name = parsed.and_then(|it| it.demangle_with_options(&options.no_return_type()).ok());
    let name = name.unwrap_or_else(|| symbol.to_owned()).replace("(anonymous namespace)::", "");
    // NVRTC wraps names with internal linkage in a namespace that the source does not have.
    name.strip_prefix("_INTERNAL_")
        .and_then(|it| it.split_once("::"))
        .map_or(&*name, |(_, name)| name)
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_names_are_read_from_ptx() {
        let ptx = r"
.visible .entry asked(
.visible .entry f(
.entry _ZN2ns4fillIiEEvPT_(
.visible .entry _ZN3cub11EmptyKernelIvEEvv()
.const .align 4 .b8 weights[12] = {0, 1};
.global .align 4 .u32 _ZN2ns5countE;
.global .align 1 .b8 $str[3] = {37, 102};
.global .align 4 .u32 _ZZ1fvE5local;
.global .align 1 .b8 _ZN6thrust3seqE[1];";
        let missed = unasked_names(ptx, &["asked".into()]);
        assert_eq!(missed.kernels, ["f", "ns::fill<int>"]);
        assert_eq!(missed.globals, ["weights", "ns::count"]);
    }
}
