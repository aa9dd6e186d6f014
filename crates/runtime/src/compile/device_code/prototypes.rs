//! Keeps the declarations of host functions that decide what device code means: members and overloads.
//!
//! NVRTC takes no host function, so each is marked for the device. It has no body, so a call to it fails to link.

use std::collections::HashSet;
use std::ops::Range;

use super::select::{Program, Side};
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

/// Those for the declarations that stay. The ones numbered in `rejected` did not compile.
pub(super) fn find(program: &Program, stays: &[bool], rejected: &HashSet<usize>) -> Vec<Prototype> {
    let all = program.declarations.iter().enumerate();
    let host = all.filter(|(at, it)| it.form == Form::Function && program.sides[*at] == Side::Host);
    host.filter(|(_, found)| matters(program, found, stays))
        .filter_map(|(index, found)| {
            let (signature, mut needs) = (signature(program.tokens, found)?, Vec::new());
            if !rejected.contains(&index) && gather(program, signature.clone(), stays, rejected, &mut needs) {
                return Some(Prototype { index, text: text(program, found, &signature), signature, needs });
            }
            // Any constructor keeps a class from being an aggregate, which decides its layout.
            let text = format!("__device__ explicit {}(char (*)[{index}]);", found.name());
            let is_constructor = found.parent.is_some()
                && program.class_of(found) == Some(found.name())
                && !found.is_marked(program.tokens, "~");
            is_constructor.then(|| Prototype { index, text, signature: 0..0, needs: Vec::new() })
        })
        .collect()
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
