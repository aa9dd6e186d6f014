//! Refuses, by name, the parts of CUDA that the CPU cannot run.
//!
//! The search is in preprocessed text, so comments and inactive `#if` branches do not count and macros do.

use super::origin::Origins;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token};
use crate::{Error, Result};

/// What `KERNSMITH_REFUSED` in `language.h` puts in the log before the feature's name.
const MARK: &str = "kernsmith refuses <";

const HOST_LAUNCH: &str = "this is host code, which neither the CPU nor NVRTC compiles with the kernels; \
    remove it, or put it under `#ifndef __CUDACC_RTC__`";

/// Fails at the first use of a refused feature that tokens reveal.
pub(super) fn check_tokens(unit: &Unit, origins: &Origins, tokens: &[Token]) -> Result<()> {
    for (index, token) in tokens.iter().enumerate() {
        if let Some((feature, spelling)) = refused_feature(tokens, index)
            && let (file, false) = origins.file(token)
        {
            let missing = (feature == "inline PTX").then(|| super::ptx::missing_feature(&tokens[index..]));
            let feature = missing.as_deref().unwrap_or(feature);
            let is_host_launch = spelling == "<<<" && !is_in_device_code(&tokens[..index]);
            let message = if is_host_launch { HOST_LAUNCH.into() } else { cannot_run(feature) };
            return Err(refusal(unit, message, file, origins.line(token), spelling));
        }
    }
    Ok(())
}

/// Fails at the first call of a function that our headers mark as refused.
pub(super) fn check_log(unit: &Unit, log: &str) -> Result<()> {
    for diagnostic in unit.diagnostics(log) {
        if let Some((_, rest)) = diagnostic.message.split_once(MARK)
            && let Some((feature, _)) = rest.split_once('>')
            && let Some(place) = diagnostic.location
        {
            return Err(refusal(unit, cannot_run(feature), &place.file, place.line, "sync"));
        }
    }
    Ok(())
}

/// The feature that starts at `tokens[index]`, and how it is spelled there.
fn refused_feature<'a>(tokens: &[Token<'a>], index: usize) -> Option<(&'static str, &'a str)> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let (word, previous, next) = (text(index), text(index.wrapping_sub(1)), text(index + 1));
    let feature = match word {
        "asm" | "__asm" | "__asm__" if has_instructions(&tokens[index + 1..]) => "inline PTX",
        "cudaTextureObject_t" | "cudaSurfaceObject_t" => "texture and surface memory",
        _ if matches!(next, "(" | "<") && is_texture_function(word) => "texture and surface memory",
        "<" if next == "<" && text(index + 2) == "<" && previous != "operator" => {
            return Some(("dynamic parallelism (a `<<<...>>>` launch)", "<<<"));
        }
        "cudaLaunchDevice" | "cudaGetParameterBuffer" => "dynamic parallelism",
        "__cluster_dims__" | "this_cluster" if next == "(" => "thread block clusters",
        _ => return None,
    };
    Some((feature, word))
}

/// An empty `asm` is only a barrier to the optimiser, and means the same on any processor.
fn has_instructions(after_keyword: &[Token]) -> bool {
    let template = after_keyword.iter().skip_while(|token| token.kind == Kind::Word || token.text == "(");
    template.take_while(|token| token.kind == Kind::Literal).any(|token| token.text != "\"\"")
}

fn is_texture_function(word: &str) -> bool {
    const SUFFIXES: [&str; 7] = ["", "fetch", "gather", "Lod", "Grad", "read", "write"];
    let shape = word.strip_prefix("tex").or_else(|| word.strip_prefix("surf"));
    let rest =
        shape.and_then(|it| ["1D", "2D", "3D", "Cubemap"].iter().find_map(|name| it.strip_prefix(name)));
    rest.is_some_and(|rest| SUFFIXES.contains(&rest.trim_start_matches("Layered")))
}

/// Whether `before` ends inside a kernel or a device function.
fn is_in_device_code(before: &[Token]) -> bool {
    let (mut scopes, mut is_marked) = (Vec::new(), false);
    for token in before {
        match token.text {
            "__global__" | "__device__" => is_marked = true,
            "{" => scopes.push(std::mem::take(&mut is_marked)),
            "}" => drop(scopes.pop()),
            ";" => is_marked = false,
            _ => {}
        }
    }
    scopes.contains(&true)
}

fn cannot_run(feature: &str) -> String {
    format!(
        "{feature} cannot run on the CPU; use a GPU, or give the CPU other code under `#ifdef __KERNSMITH_CPU__`"
    )
}

/// An error that points to `spelling` on the line, unless a macro wrote it.
fn refusal(unit: &Unit, message: String, file: &str, line: usize, spelling: &str) -> Error {
    let Some(file) = unit.files().find(|it| it.name == file) else {
        return unit.compile_error(&format!("{file}:{line}: error: {message}"));
    };
    let mut lines = file.text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.saturating_sub(1)).map(str::len).sum();
    let text = lines.next().unwrap_or_default();
    unit.error_at(file, start + text.find(spelling).unwrap_or(text.len() - text.trim_start().len()), message)
}
