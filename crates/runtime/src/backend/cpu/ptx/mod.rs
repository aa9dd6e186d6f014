//! Turns inline PTX into C++.
//!
//! Each distinct `asm` statement of the preprocessed text becomes a function in the header [`HEADER`], and the statement
//! a call of it. The function is named by a hash of the statement's strings, so that an export can find it again after
//! running its own preprocessor. `table` lists the instructions, and `include/kernsmith/ptx` has their helpers.

mod emit;
mod parse;
mod table;

use std::collections::BTreeMap;
use std::fmt::Write;

use super::lockstep::PTX_VOLATILE;
use super::origin::Origins;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token, closing, tokenize};

/// The prelude includes this header, which is empty for a source without PTX.
pub(super) const HEADER: &str = "kernsmith/ptx_statements.h";

/// Whether a preprocessed source has any PTX.
pub(super) fn is_in(text: &str) -> bool {
    text.contains("asm")
        && statements(&code_tokens(text)).any(|it| it.looks_like_ptx() || it.translate().is_ok())
}

/// The text of [`HEADER`] for a preprocessed source, if that has any PTX.
pub(super) fn definitions(text: &str) -> Option<String> {
    let tokens = code_tokens(text);
    let distinct: BTreeMap<_, _> = statements(&tokens).map(|it| (it.name(), it)).collect();
    let mut functions = String::new();
    for (name, statement) in distinct {
        match statement.translate() {
            Ok(function) => functions += &function,
            // Libraries hold much that is never called, so only a call that remains is an error.
            Err(feature) if statement.looks_like_ptx() => {
                let message = format!("{feature} cannot run on the CPU");
                let _ = writeln!(functions, "__attribute__((error({message:?}))) void {name}(...);");
            }
            Err(_) => {}
        }
    }
    let start = "#pragma GCC system_header\n#include \"ptx/all.h\"\n\nnamespace kernsmith::ptx {\n";
    (!functions.is_empty()).then(|| format!("{start}\n{functions}}}  // namespace kernsmith::ptx\n"))
}

/// Replaces the statements of `unit`'s preprocessed text. The user's own that cannot run stay, to be refused.
pub(super) fn replace_in(unit: &Unit, text: &str) -> String {
    let origins = Origins::new(unit, text, &tokenize(text));
    replace(text, |keyword| origins.file(keyword).1)
}

/// Replaces each statement by its call, and keeps every token on its line. One that cannot run stays unless `is_library`.
pub(super) fn replace(text: &str, is_library: impl Fn(&Token) -> bool) -> String {
    let tokens = code_tokens(text);
    // One statement may lie inside another, so their edits do not come in order.
    let mut edits = BTreeMap::new();
    for statement in statements(&tokens) {
        let is_always_defined = statement.looks_like_ptx() && is_library(&statement.tokens[0]);
        if !is_always_defined && statement.translate().is_err() {
            continue;
        }
        edits.extend(statement.edits().map(|(token, new)| (token.offset, (*token, new))));
    }
    let (mut replaced, mut copied) = (String::with_capacity(text.len()), 0);
    for (token, new) in edits.into_values() {
        replaced += &text[copied..token.offset];
        replaced += &new;
        replaced.extend(token.text.matches('\n'));
        copied = token.end();
    }
    replaced + &text[copied..]
}

/// What the CPU lacks to run the `asm` statement that `tokens` start with.
pub(super) fn missing_feature(tokens: &[Token]) -> String {
    Statement::at(tokens).and_then(|it| it.translate().err()).unwrap_or_else(|| "inline assembly".into())
}

fn code_tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = tokenize(text);
    tokens.retain(|token| !token.directive);
    tokens
}

fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = Statement<'t, 'a>> {
    let keywords = (0..tokens.len()).filter(|&at| matches!(tokens[at].text, "asm" | "__asm" | "__asm__"));
    let all = keywords.filter_map(|at| Statement::at(&tokens[at..]));
    // An empty one without operands is only a barrier to the optimiser, on any processor.
    all.filter(|it| !it.template.is_empty() || !it.operands.is_empty())
}

/// One `asm(template : outputs : inputs : clobbers)`, or a declaration's `asm("name")`, which does not translate.
struct Statement<'t, 'a> {
    /// From the keyword to the last parenthesis.
    tokens: &'t [Token<'a>],
    open: usize,
    template: String,
    /// Each operand's constraint, and the indices of the parentheses around its expression.
    operands: Vec<(String, usize, usize)>,
    /// FNV-1a of the strings outside the operands' expressions. An export's `replace_ptx.cpp` computes it too.
    hash: u64,
}

impl<'t, 'a> Statement<'t, 'a> {
    fn at(tokens: &'t [Token<'a>]) -> Option<Self> {
        let open = tokens.iter().position(|token| token.kind != Kind::Word)?;
        let tokens = (tokens[open].text == "(").then(|| &tokens[..=closing(tokens, open)])?;
        let mut statement =
            Self { tokens, open, template: String::new(), operands: Vec::new(), hash: 0xcbf2_9ce4_8422_2325 };
        let (mut at, mut in_template) = (open + 1, true);
        while at + 1 < tokens.len() {
            let token = &tokens[at];
            in_template &= token.kind == Kind::Literal;
            if token.kind == Kind::Literal {
                let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
                statement.hash = token.text.bytes().fold(statement.hash, mix);
            }
            if in_template {
                statement.template += &unquote(token.text);
            } else if token.text == "(" {
                let close = closing(tokens, at);
                let strings = tokens[..at].rsplit(|it| it.kind != Kind::Literal).next().unwrap_or_default();
                statement.operands.push((strings.iter().map(|it| unquote(it.text)).collect(), at, close));
                at = close;
            }
            at += 1;
        }
        Some(statement)
    }

    fn name(&self) -> String {
        format!("statement_{:016x}", self.hash)
    }

    /// PTX ends each instruction with a semicolon, which the host's assembly and a symbol's name do not.
    fn looks_like_ptx(&self) -> bool {
        self.template.contains(';')
    }

    /// The function's definition, or the feature that the CPU lacks.
    fn translate(&self) -> Result<String, String> {
        let constraints: Vec<_> = self.operands.iter().map(|operand| operand.0.as_str()).collect();
        emit::function(&self.name(), &constraints, &parse::items(&self.template)?)
    }

    /// The new text of each token that is not part of an operand's expression.
    fn edits(&self) -> impl Iterator<Item = (&Token<'a>, String)> {
        let is_kept = |at: usize| {
            at == self.open || self.operands.iter().any(|&(_, open, close)| (open..=close).contains(&at))
        };
        (0..self.tokens.len() - 1).filter(move |&at| !is_kept(at)).map(|at| {
            let new = match at {
                // The string is how `lockstep.rs` still sees the access.
                0 if self.template.contains(PTX_VOLATILE) => {
                    format!(" (void){PTX_VOLATILE:?}, ::kernsmith::ptx::{}", self.name())
                }
                0 => format!(" ::kernsmith::ptx::{}", self.name()),
                _ if self.operands.iter().skip(1).any(|operand| operand.1 == at + 1) => ",".into(),
                _ => String::new(),
            };
            (&self.tokens[at], new)
        })
    }
}

/// The text of a string literal, with the escapes that PTX has a use for.
fn unquote(literal: &str) -> String {
    if literal.starts_with('R') {
        let inside = literal.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
        return inside.unwrap_or_default().0.into();
    }
    let mut letters = literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default().chars();
    let mut text = String::new();
    while let Some(letter) = letters.next() {
        text.push(match (letter == '\\').then(|| letters.next()).flatten() {
            None => letter,
            Some('n') => '\n',
            Some('t' | 'r' | '\n') => ' ',
            Some(other) => other,
        });
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn missing(statement: &str) -> String {
        missing_feature(&tokenize(statement))
    }

    #[test]
    fn what_is_missing_is_named() {
        let cases = [
            (r#"asm("wgmma.fence.sync.aligned;")"#, "instruction `wgmma.fence.sync.aligned`"),
            (r#"asm("add.odd.s32 %0, %0, 1;" : "+r"(x))"#, "instruction `add.odd.s32`"),
            (r#"asm("add.s32 %0, %0;" : "+r"(x))"#, "instruction `add.s32`"),
            (r#"asm("mov.u32 %0, %%clusterid.x;" : "=r"(x))"#, "`%clusterid.x`"),
            (r#"asm("mov.u32 %0, %1;" : "=r"(x))"#, "`%1`"),
            (r#"asm("{ .reg .u32 t; } mov.u32 %0, t;" : "=r"(x))"#, "`t`"),
            (r#"asm("mov.u32 %0, 1;" : "=m"(x))"#, "constraint `=m`"),
            (r#"asm("bra AWAY;")"#, "`AWAY`"),
            (r#"asm(".shared .u32 x;")"#, "`.shared.u32`"),
        ];
        for (statement, part) in cases {
            assert!(missing(statement).contains(part), "{}", missing(statement));
        }
    }

    #[test]
    fn names_of_symbols_and_empty_statements_are_left_alone() {
        assert_eq!(definitions(r#"int f() __asm__("" "exit"); void g() { asm("" ::: "memory"); }"#), None);
    }

    #[test]
    fn damaged_statements_are_translated_or_named_and_keep_their_lines() {
        let samples = [
            r#"asm("{ .reg .pred p<2>; .reg .b32 t;\n"
                "L: setp.lt.s32 p1, %1, 0x10; @!p1 bra L; shfl.sync.up.b32 t|p0, %1, 1, 0, -1; selp.b32 %0, t, 7, p0; }"
                : "=r"(x) : "r"(y[0]));"#,
            r#"asm volatile("ld.global.v2.f32 {%0, _}, [%1+-8]; fma.rn.f32 %0, %0, 0f3F800000, 1.5;" : "=f"(x) : "l"(p));"#,
            r#"asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                : "+r"(c), "+r"(d) : "r"(a), "r"(b));"#,
            r#"asm("cp.async.cg.shared.global [%0], [%1], %2; cp.async.wait_group 1;" :: "r"(s), "l"(p), "n"(16));"#,
            r#"asm("{ .reg .b16 l, h; mov.b32 {l, h}, %%laneid; cvt.rn.f16.u16 l, h; mov.b32 %0, {h, l}; }" : "=r"(x));"#,
        ];
        testkit::fuzz(&samples, 3000, |text| {
            let text = String::from_utf8_lossy(text);
            assert_eq!(replace(&text, |_| true).matches('\n').count(), text.matches('\n').count());
            definitions(&text).is_some_and(|it| !it.contains("cannot run on the CPU"))
        });
    }

    #[test]
    fn a_statement_cut_anywhere_does_not_panic() {
        let ptx = "{ .reg .pred p<2>; L: @!p1 ld.v2.f32 {%0, _}, [%1+-0x10]; /* é */ shfl.sync.up.b32 %0|p0, 1.5, 0f0, -1, 7U; }";
        for (end, _) in ptx.char_indices() {
            missing(&format!(r#"asm("{}" : "=f"(x) : "l"(y))"#, &ptx[..end]));
            definitions(&format!("asm(\"{}", &ptx[..end]));
        }
    }
}
