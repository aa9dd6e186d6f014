//! Refuses, by name, the kernels that use a part of CUDA that the CPU cannot run.
//!
//! The search is in preprocessed text, so comments and inactive `#if` branches do not count and macros do.

use std::collections::BTreeMap;

use super::origin::Origins;
use super::{ptx, rewrite};
use crate::Result;
use crate::compile::artifact::Refusal;
use crate::compile::refusals::{Refused, add_callers};
use crate::compile::signature::bare_name;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token, closing, is_launch, tokenize};
use crate::compile::source::outline::{Declaration, Form, outline};

const HOST_LAUNCH: &str = "this launch is in host code, which could not be told apart from the device code; \
    put it under `#ifndef __CUDACC_RTC__`";

/// Finds the functions that use a refused feature or call one that does, and leaves only a trap of their bodies.
///
/// Calls are followed by name. One that has none, such as an operator's, ends in the trap.
pub(super) fn cut_out(unit: &Unit, text: String) -> Result<(String, Refused)> {
    let mut tokens = tokenize(&text);
    let origins = Origins::new(unit, &text, &tokens);
    tokens.retain(|token| !token.directive);
    let is_users = |at: &usize| !origins.file(&tokens[*at]).1;
    let uses: Vec<_> = (0..tokens.len())
        .filter_map(|at| Some((at, refused_feature(&tokens, at)?)))
        .filter(|(at, _)| is_users(at))
        .collect();
    if uses.is_empty() {
        return Ok((text, Refused::default()));
    }
    let all = outline(&tokens).unwrap_or_default();
    let is_function = |it: &Declaration| it.form == Form::Function && it.body.as_ref().is_some_and(is_users);
    let functions: Vec<_> = (0..all.len()).filter(|&at| is_function(&all[at])).collect();
    let (mut refusals, mut replacements) = (BTreeMap::new(), BTreeMap::new());
    for (at, (feature, spelling)) in uses {
        let refusal = |reason| place(unit, &origins, &tokens[at], spelling, reason);
        let around = functions.iter().copied().find(|&function| all[function].tokens.contains(&at));
        let is_device =
            |it: &Declaration| ["__global__", "__device__"].iter().any(|mark| it.is_marked(&tokens, mark));
        match around {
            _ if spelling == "<<<" && !around.is_some_and(|it| is_device(&all[it])) => {
                return Err(unit.refusal_error(&refusal(HOST_LAUNCH.into())));
            }
            Some(function) => drop(refusals.entry(function).or_insert_with(|| refusal(cannot_run(&feature)))),
            // A member or a prototype may hold a handle that nothing uses.
            None if spelling.ends_with("Object_t") || spelling == "__cluster_dims__" => {}
            None => return Err(unit.refusal_error(&refusal(cannot_run(&feature)))),
        }
        if spelling == "__cluster_dims__" {
            replacements.extend((at..=closing(&tokens, at + 1)).map(|at| (at, String::new())));
        }
    }

    add_callers(&tokens, &all, &functions, &mut refusals);
    let mut plain = text.clone();
    for (function, refusal) in refusals.iter().map(|(index, refusal)| (&all[*index], refusal)) {
        let open = function.body.unwrap_or_default();
        let close = closing(&tokens, open);
        replacements.extend((open..close).map(|at| (at, String::new())));
        // clang++ wants a loop after `#pragma unroll`, but ignores a pragma that it does not know.
        let body = tokens[open].offset..tokens[close].offset;
        plain.replace_range(body.clone(), &text[body].replace("#pragma unroll", "#pragma no_use"));
        let reason = &refusal.reason;
        let trap = format!(
            "{{ ::kernsmith::fail(::kernsmith::Op::trap, {reason:?}, {{__builtin_FILE(), __builtin_LINE()}});"
        );
        replacements.insert(open, trap);
    }
    Ok((rewrite::apply(&plain, &tokens, replacements), Refused::kernels(&tokens, &all, &refusals)))
}

/// A refusal that points to the name of `kernel` where it is defined.
pub(super) fn at_definition(
    unit: &Unit,
    origins: &Origins,
    tokens: &[Token],
    kernel: &str,
    reason: String,
) -> Refusal {
    let name = bare_name(kernel);
    let marks = (0..tokens.len()).filter(|&at| tokens[at].text == "__global__");
    let mut heads =
        marks.flat_map(|at| tokens[at..].iter().take_while(|token| !matches!(token.text, "{" | ";")));
    place(unit, origins, heads.find(|token| token.text == name).unwrap_or(&tokens[0]), name, reason)
}

/// The feature that starts at `tokens[index]`, and how it is spelled there.
fn refused_feature<'a>(tokens: &[Token<'a>], index: usize) -> Option<(String, &'a str)> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let (word, next) = (text(index), text(index + 1));
    let feature = match word {
        "asm" | "__asm" | "__asm__" if has_instructions(&tokens[index + 1..]) => {
            return Some((ptx::missing_feature(&tokens[index..]), word));
        }
        "cudaTextureObject_t" | "cudaSurfaceObject_t" => "texture and surface memory",
        _ if matches!(next, "(" | "<") && is_texture_function(word) => "texture and surface memory",
        "<" if is_launch(tokens, index) => {
            return Some(("dynamic parallelism (a `<<<...>>>` launch)".into(), "<<<"));
        }
        "tiled_partition" if next == "<" && text(index + 3) == ">" && is_past_warp(text(index + 2)) => {
            "a tile of more than 32 threads"
        }
        "cudaLaunchDevice" | "cudaGetParameterBuffer" => "dynamic parallelism",
        "cudaGraphLaunch" | "cudaGraphSetConditional" => "steering a graph from a kernel",
        "__cluster_dims__" | "this_cluster" if next == "(" => "thread block clusters",
        _ => return None,
    };
    Some((feature.into(), word))
}

/// An empty `asm` is only a barrier to the optimiser, and means the same on any processor.
fn has_instructions(after_keyword: &[Token]) -> bool {
    let template = after_keyword.iter().skip_while(|token| token.kind == Kind::Word || token.text == "(");
    template.take_while(|token| token.kind == Kind::Literal).any(|token| token.text != "\"\"")
}

fn is_past_warp(number: &str) -> bool {
    number.trim_end_matches(['u', 'U']).parse().is_ok_and(|threads: u32| threads > 32)
}

fn is_texture_function(word: &str) -> bool {
    const SUFFIXES: [&str; 7] = ["", "fetch", "gather", "Lod", "Grad", "read", "write"];
    let shape = word.strip_prefix("tex").or_else(|| word.strip_prefix("surf"));
    let rest =
        shape.and_then(|it| ["1D", "2D", "3D", "Cubemap"].iter().find_map(|name| it.strip_prefix(name)));
    rest.is_some_and(|rest| SUFFIXES.contains(&rest.trim_start_matches("Layered")))
}

fn cannot_run(feature: &str) -> String {
    format!(
        "{feature} cannot run on the CPU; use a GPU, or give the CPU other code under `#ifdef __KERNSMITH_CPU__`"
    )
}

/// A refusal that points to `spelling` on the line of `token`, unless a macro wrote it.
fn place(unit: &Unit, origins: &Origins, token: &Token, spelling: &str, reason: String) -> Refusal {
    let (file, line) = (origins.file(token).0.to_owned(), origins.line(token));
    let text =
        unit.files().find(|it| it.name == file).and_then(|it| it.text.lines().nth(line.checked_sub(1)?));
    let text = text.unwrap_or_default();
    let start = text.find(spelling).unwrap_or(text.len() - text.trim_start().len());
    Refusal { reason, file, line, column: text[..start].chars().count() + 1 }
}
