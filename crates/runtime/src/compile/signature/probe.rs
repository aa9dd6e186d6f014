//! Asks the compiler for a kernel's parameter types, and reads its answer from a mangled name.

use super::Param;
use crate::compile::source::lexer::{Token, split_commas, tokenize};
use crate::{Error, Result};

/// C++ that must precede any use of [`kernel_type`] or [`global_type`].
pub(crate) const PRELUDE: &str = include_str!("probe.h");

/// A C++ type that describes the parameters of the kernel named by `expression`.
pub(crate) fn kernel_type(expression: &str) -> String {
    format!("kernsmith_probe::ks_signature<decltype(kernsmith_probe::ks_value({expression}))>::ks_type")
}

/// A C++ type that describes the address of the variable `name`, as a single parameter.
pub(crate) fn global_type(name: &str) -> String {
    format!("kernsmith_probe::ks_signature<void (*)(decltype(&{name}))>::ks_type")
}

/// Demangles a symbol or a type name.
pub(crate) fn demangle(mangled: &str) -> Option<String> {
    cpp_demangle::Symbol::new(mangled).ok()?.demangle().ok()
}

/// Reads the parameters from any mangled name that contains one of the types above.
pub(crate) fn parse(mangled: &str) -> Result<Vec<Param>> {
    demangle(mangled).and_then(|text| parse_list(&text)).ok_or_else(|| Error::Backend {
        call: "reading a kernel's signature",
        reason: format!("the compiler's answer `{mangled}` is not understood"),
    })
}

fn parse_list(text: &str) -> Option<Vec<Param>> {
    let text = &text[text.find("kernsmith_probe::ks_list<")?..];
    let tokens = tokenize(text);
    let params = split_commas(template_arguments(&tokens)?).filter(|param| !param.is_empty());
    params.map(|param| parse_param(text, param)).collect()
}

fn parse_param(text: &str, tokens: &[Token]) -> Option<Param> {
    let spell = |tokens: &[Token]| Some(&text[tokens.first()?.offset..tokens.last()?.end()]);
    let arguments: Vec<_> = split_commas(template_arguments(tokens)?).map(spell).collect::<Option<_>>()?;
    let (&[whole, element], facts) = arguments.split_first_chunk()?;
    let number = |fact: &&str| fact.trim_matches(|it: char| !it.is_ascii_digit()).parse().ok();
    let facts: Vec<usize> = facts.iter().map(number).collect::<Option<_>>()?;
    let [is_pointer, is_const, is_enum, target_size, element_size, element_align] = facts.try_into().ok()?;
    // Demanglers write `float const*`; people write `const float*`.
    let type_name = match whole.strip_prefix(element).and_then(|rest| rest.strip_prefix(" const")) {
        Some(rest) if !element.ends_with('*') => format!("const {element}{rest}"),
        _ => whole.to_owned(),
    };
    Some(Param {
        type_name,
        element_name: element.to_owned(),
        is_pointer: is_pointer != 0,
        is_const: is_const != 0,
        is_enum: is_enum != 0,
        target_size,
        element_size,
        element_align,
    })
}

/// The tokens between the first `<` and its `>`.
fn template_arguments<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    let inside = &tokens[tokens.iter().position(|token| token.text == "<")? + 1..];
    let mut depth = 1;
    let end = inside.iter().position(|token| {
        depth += i32::from(token.text == "<") - i32::from(token.text == ">");
        depth == 0
    })?;
    Some(&inside[..end])
}
