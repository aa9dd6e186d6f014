//! Replaces CUDA's keywords in preprocessed text, where a macro cannot: each depends on the tokens around it.

use std::collections::{BTreeMap, HashSet};

use super::guard::Guard;
use crate::compile::source::lexer::{Kind, Token, closing, split_commas};

/// Gives `text` as plain C++, with every token on its old line. `tokens` are those of `text`, less directives.
pub(super) fn to_host(text: &str, tokens: &[Token], guards: &[Guard]) -> String {
    let replacements = guards.iter().flat_map(|guard| guard.replacements.clone()).collect();
    let mut rewriter = Rewriter { tokens, replacements, dynamic_arrays: HashSet::new() };
    let mut open_braces = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "{" => open_braces.push(index),
            "}" => drop(open_braces.pop()),
            // `inline` lets the compiler merge a kernel of some size into the loop over threads.
            "__global__" | "__forceinline__" => rewriter.make_inline(index),
            "__shared__" => rewriter.shared(index, open_braces.last().copied()),
            // `restrict` would let the compiler move a store across a barrier, behind which another thread reads it.
            "__device__" | "__constant__" | "__managed__" | "__restrict__" | "__restrict" => {
                rewriter.replace(index, "")
            }
            // The C++ library has this word inside attributes.
            "__noinline__" if index == 0 || !matches!(tokens[index - 1].text, "(" | "," | "[" | "::") => {
                rewriter.replace(index, "")
            }
            _ => {}
        }
    }
    apply(text, tokens, rewriter.replacements)
}

/// Replaces the tokens with these indices.
pub(super) fn apply(text: &str, tokens: &[Token], replacements: BTreeMap<usize, String>) -> String {
    let (mut host, mut copied) = (String::with_capacity(text.len()), 0);
    for (index, replacement) in replacements {
        let token = &tokens[index];
        host += &text[copied..token.offset];
        host += &replacement;
        host.extend(token.text.chars().skip(replacement.len()).map(|it| if it == '\n' { it } else { ' ' }));
        copied = token.end();
    }
    host + &text[copied..]
}

struct Rewriter<'t, 'a> {
    tokens: &'t [Token<'a>],
    replacements: BTreeMap<usize, String>,
    /// The `extern __shared__` names seen so far, each with the brace that opens its scope.
    dynamic_arrays: HashSet<(Option<usize>, &'a str)>,
}

impl Rewriter<'_, '_> {
    fn replace(&mut self, index: usize, text: impl Into<String>) {
        self.replacements.insert(index, text.into());
    }

    /// The index of the first token of the declaration around `index`.
    fn declaration_start(&self, index: usize) -> usize {
        let before = self.tokens[..index].iter().rposition(|token| matches!(token.text, ";" | "{" | "}"));
        before.map_or(0, |at| at + 1)
    }

    /// Replaces the token by `inline`, unless that would be the second or stand in an explicit instantiation.
    fn make_inline(&mut self, index: usize) {
        let (start, tokens) = (self.declaration_start(index), self.tokens);
        let length = tokens[start..].iter().position(|token| matches!(token.text, ";" | "{"));
        let head = &tokens[start..length.map_or(tokens.len(), |length| start + length)];
        let instantiates = head.windows(2).any(|pair| pair[0].text == "template" && pair[1].text != "<");
        let is_inline = head.iter().any(|token| matches!(token.text, "inline" | "__inline__" | "__inline"))
            || self.replacements.range(start..index).any(|(_, text)| text == "inline");
        self.replace(index, if instantiates || is_inline { "" } else { "inline" });
    }

    /// A block stays on one OS thread, so that thread's variables are the block's.
    fn shared(&mut self, index: usize, scope: Option<usize>) {
        let tokens = self.tokens;
        let start = self.declaration_start(index);
        let end = tokens[index..].iter().position(|it| it.text == ";").map_or(tokens.len(), |at| index + at);
        let is_extern = tokens[start..end].iter().any(|token| token.text == "extern");
        for at in (start..end).filter(|&at| matches!(tokens[at].text, "static" | "extern")) {
            self.replace(at, "");
        }
        self.replace(index, "");
        // C++ wants `alignas` before every specifier.
        let (mut last, mut next) = (index, index + 1);
        while next + 1 < end && matches!(tokens[next].text, "alignas" | "static" | "extern" | "__device__") {
            if tokens[next].text == "alignas" {
                next = closing(tokens, next + 1);
                last = next;
            }
            next += 1;
        }
        self.replace(last, if last == index { "static thread_local" } else { ") static thread_local" });
        if is_extern && end < tokens.len() {
            self.dynamic_shared(last + 1, end, scope);
        }
    }

    /// Makes each declarator in `start..end` a reference to the block's dynamic shared memory.
    fn dynamic_shared(&mut self, start: usize, end: usize, scope: Option<usize>) {
        let tokens = self.tokens;
        let mut first = start;
        for declarator in split_commas(&tokens[start.min(end)..end]) {
            let separator = first + declarator.len();
            let bracket = declarator.windows(2).position(|pair| pair[0].text == "[" && pair[1].text == "]");
            let name = declarator[..bracket.unwrap_or(declarator.len())]
                .iter()
                .rposition(|it| it.kind == Kind::Word);
            if let Some(at) = name.map(|at| first + at) {
                let name = tokens[at].text;
                // An `extern` declaration may be repeated, and a definition may not.
                let is_new = self.dynamic_arrays.insert((scope, name));
                let reference =
                    if is_new { format!("(&{name})") } else { format!("(&kernsmith_repeat_{at})") };
                self.replace(at, reference);
                let initializer = "__attribute__((unused)) = ::kernsmith::DynamicShared{}";
                self.replace(separator, format!(" {initializer}{}", tokens[separator].text));
            }
            first = separator + 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::source::lexer::tokenize;

    fn rewritten(text: &str) -> String {
        to_host(text, &tokenize(text), &[]).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_kernel_is_inline_once_and_never_where_it_is_instantiated() {
        assert_eq!(rewritten("template <int> __global__ void f();"), "template <int> inline void f();");
        assert_eq!(rewritten("template __global__ void f<1>();"), "template void f<1>();");
        assert_eq!(rewritten("__global__ inline void f() {}"), "inline void f() {}");
    }

    #[test]
    fn shared_variables_are_static_once_and_after_their_alignment() {
        assert_eq!(rewritten("static __shared__ int a;"), "static thread_local int a;");
        assert_eq!(rewritten("__shared__ alignas(8) int a;"), "alignas(8) static thread_local int a;");
    }

    #[test]
    fn text_cut_anywhere_keeps_its_lines() {
        let text =
            "__noinline__ __global__ void f() {\n extern __shared__\n alignas(8) P<1, 2> a[][2],\n b[]; }";
        for end in 0..=text.len() {
            let cut = &text[..end];
            assert_eq!(to_host(cut, &tokenize(cut), &[]).matches('\n').count(), cut.matches('\n').count());
        }
    }
}
