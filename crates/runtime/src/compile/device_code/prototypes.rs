//! Keeps the declarations of host functions that decide what device code means: members and overloads.
//!
//! NVRTC takes no host function, so each is marked for the device. It has no body, so a call to it fails to link.
//! `stand_in.rs` writes those that cannot keep their own signature.

use std::collections::HashSet;
use std::ops::Range;

use super::select::{Program, Side};
use super::stand_in::HostFunction;
use crate::compile::source::lexer::{Token, closing, spell};
use crate::compile::source::outline::{Declaration, Form};

/// What takes the place of a host function.
pub(super) struct Prototype {
    /// The number of its declaration.
    pub index: usize,
    pub text: String,
    /// The tokens that it repeats. There are none if it only stands in for a constructor.
    pub signature: Range<usize>,
    /// The aliases, enumerations and constants that stay for its sake.
    pub needs: Vec<usize>,
}

/// Those for the declarations that stay, and for the overloads of `built_ins`. The ones numbered in `rejected` did not compile.
pub(super) fn find(
    program: &Program,
    stays: &[bool],
    rejected: &HashSet<usize>,
    built_ins: &HashSet<&str>,
) -> Vec<Prototype> {
    let prototype = |index: usize, found: &Declaration| {
        let (signature, mut needs) = (signature(program.tokens, found)?, Vec::new());
        let mut host = HostFunction { program, index, stays, yields: false, meets_ellipsis: false };
        if is_free(program, found) && built_ins.contains(found.name()) {
            host.yields = true;
            return Some(Prototype { index, text: host.stand_ins()?, signature, needs });
        }
        if !matters(program, found, stays) {
            return None;
        }
        if !rejected.contains(&index) && gather(program, signature.clone(), stays, rejected, &mut needs) {
            return Some(Prototype { index, text: text(program, found, &signature), signature, needs });
        }
        let rivals = rivals(program, found, stays);
        host.meets_ellipsis =
            rivals.iter().any(|it| spell(&program.tokens[parameters(program, it)]).ends_with("..."));
        let may_be_chosen = !(rivals.is_empty() || is_for_passing(program, found));
        let mut text = may_be_chosen.then(|| host.stand_ins()).flatten().unwrap_or_default();
        let signature = if text.is_empty() { 0..0 } else { signature };
        // Any constructor keeps a class from being an aggregate, which decides its layout.
        if found.parent.is_some()
            && program.class_of(found) == Some(found.name())
            && !found.is_marked(program.tokens, "~")
        {
            text += &format!("__device__ explicit {}(char (*)[{index}]);", found.name());
        }
        (!text.is_empty()).then(|| Prototype { index, text, signature, needs: Vec::new() })
    };
    let all = program.declarations.iter().enumerate();
    let host = all.filter(|(at, it)| it.form == Form::Function && program.sides[*at] == Side::Host);
    host.filter_map(|(index, found)| prototype(index, found)).collect()
}

/// The names that the code which stays calls, and that outside classes only host functions have.
pub(super) fn called_host_names<'a>(program: &Program<'a>, stays: &[bool]) -> HashSet<&'a str> {
    let kept = program.declarations.iter().zip(stays).filter(|(it, stays)| **stays && it.form != Form::Type);
    let kept = kept.map(|(it, _)| &program.tokens[it.body.unwrap_or(it.tokens.start)..it.tokens.end]);
    let is_call = |three: &&[Token]| three[0].text != "." && matches!(three[2].text, "(" | "<");
    let is_hosts = |name: &&str| {
        let all = program.by_name.get(name).into_iter().flatten();
        let mut free = all.filter(|&&at| program.class_of(&program.declarations[at]).is_none()).peekable();
        free.peek().is_some()
            && free
                .all(|&at| program.sides[at] == Side::Host && program.declarations[at].form == Form::Function)
    };
    let called = kept.flat_map(|tokens| tokens.windows(3)).filter(is_call).map(|three| three[1].text);
    called.filter(|name| *name != "operator").filter(is_hosts).collect()
}

/// Whether it first declares a function outside any class.
fn is_free(program: &Program, found: &Declaration) -> bool {
    let is_instance =
        found.template.as_ref().map_or(found.is_marked(program.tokens, "template"), Range::is_empty);
    found.parent.is_none() && found.qualifier.is_none() && !is_instance
}

/// The tokens from the `(` of its parameters to just before their `)`.
fn parameters(program: &Program, found: &Declaration) -> Range<usize> {
    found.parameters.map_or(0..0, |open| open..closing(program.tokens, open))
}

/// The functions that stay and that a call might choose in its place. No device code calls a kernel.
fn rivals<'p, 'a>(program: &'p Program<'a>, found: &Declaration, stays: &[bool]) -> Vec<&'p Declaration<'a>> {
    let kept = program.declarations.iter().zip(stays).filter(|(_, stays)| **stays).map(|(it, _)| it);
    let namesakes: Vec<_> =
        kept.filter(|it| it.form == Form::Function && it.name() == found.name()).collect();
    let has_kernel =
        found.parent.is_none() && namesakes.iter().any(|it| it.is_marked(program.tokens, "__global__"));
    if has_kernel || !(found.parent.is_some() || is_free(program, found)) { Vec::new() } else { namesakes }
}

/// Whether it is a destructor or a copy constructor, which only the host runs for a kernel's parameter.
pub(super) fn is_for_passing(program: &Program, found: &Declaration) -> bool {
    let Some(open) = found.parameters.filter(|_| program.class_of(found) == Some(found.name())) else {
        return false;
    };
    let list = &program.tokens[open..closing(program.tokens, open)];
    found.is_marked(program.tokens, "~") || list.iter().any(|token| token.text == found.name())
}

/// Whether it is a member of a class that stays, or an overload of a function that does.
fn matters(program: &Program, found: &Declaration, stays: &[bool]) -> bool {
    let is_marked = |word| found.is_marked(program.tokens, word);
    if let Some(parent) = found.parent {
        // A friend that a template only declares draws a warning.
        return stays[parent] && !(is_marked("friend") && program.declarations[parent].template.is_some());
    }
    let namesakes = program.by_name.get(found.name()).into_iter().flatten().filter(|&&at| stays[at]);
    let namesakes = namesakes.map(|&at| &program.declarations[at]);
    let overloads: Vec<_> =
        namesakes.filter(|it| it.form == Form::Function && program.class_of(it).is_none()).collect();
    let is_instantiation = found.template.is_none() && is_marked("template");
    !(overloads.is_empty() || found.qualifier.is_some() || is_instantiation || is_marked("new"))
        && overloads
            .iter()
            .all(|it| it.scope != found.scope || program.identity(it) != program.identity(found))
}

/// Its tokens before the body, a constructor's initialisers or the semicolon.
fn signature(tokens: &[Token], found: &Declaration) -> Option<Range<usize>> {
    let end = found.body.unwrap_or(found.tokens.end);
    let mut rest = closing(tokens, found.parameters?)..end;
    Some(found.tokens.start..rest.find(|&at| matches!(tokens[at].text, ":" | "try" | ";")).unwrap_or(end))
}

/// Adds what `range` needs beyond what stays, and says whether that can be had without a class of the host's.
fn gather(
    program: &Program,
    range: Range<usize>,
    stays: &[bool],
    rejected: &HashSet<usize>,
    needs: &mut Vec<usize>,
) -> bool {
    let (mut pending, tokens) = (vec![range], program.tokens);
    while let Some(range) = pending.pop() {
        for &at in program.words(range).filter_map(|word| program.by_name.get(word)).flatten() {
            let found = &program.declarations[at];
            if stays[at]
                || program.sides[at] == Side::Host
                || found.form == Form::Function
                || needs.contains(&at)
            {
                continue;
            }
            if rejected.contains(&at) || (found.form == Form::Type && !found.is_marked(tokens, "enum")) {
                return false;
            }
            needs.push(at);
            pending.push(found.tokens.clone());
        }
    }
    // A class that an alias defines may have host functions.
    needs
        .iter()
        .all(|&at| program.declarations[at].form != Form::Alias || program.declarations[at].body.is_none())
}

fn text(program: &Program, found: &Declaration, signature: &Range<usize>) -> String {
    let tokens = program.tokens;
    let mut start = found.template.as_ref().map_or(signature.start, |list| list.end + 1).min(signature.end);
    while start + 1 < signature.end {
        match (tokens[start].text, tokens[start + 1].text) {
            ("extern", "\"C\"") => start += 2,
            ("[", "[") => start = (closing(tokens, start) + 1).min(signature.end),
            _ => break,
        }
    }
    // These would ask for a definition.
    let goes = |word| {
        matches!(word, "__host__" | "inline" | "__inline__" | "__forceinline__")
            || (word == "static" && found.parent.is_none())
    };
    let rest = spell(tokens[start..signature.end].iter().filter(|token| !goes(token.text)));
    // A `__shared__` or `__constant__` variable may have a constructor and a destructor that do nothing.
    let after = found.parameters.map_or(&[][..], |open| &tokens[open..found.tokens.end]);
    let is_empty = after.iter().map(|token| token.text).eq(["(", ")", "{", "}"])
        && program.class_of(found) == Some(found.name());
    format!(
        "{} __device__ {rest}{}",
        spell(&tokens[signature.start..start]),
        if is_empty { " {}" } else { ";" }
    )
}
