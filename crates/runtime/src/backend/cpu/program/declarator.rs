//! Finds the name in a parameter or a variable's declaration, and the start of the expression that names a kernel.

use crate::compile::source::lexer::{Kind, Token, closing, closing_angle, split_commas};

const TYPES: [&str; 14] = [
    "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "auto",
    "wchar_t", "char16_t", "char32_t",
];
const QUALIFIERS: [&str; 21] = [
    "const",
    "volatile",
    "struct",
    "class",
    "union",
    "enum",
    "typename",
    "template",
    "static",
    "register",
    "extern",
    "inline",
    "constexpr",
    "__constant__",
    "__restrict__",
    "__restrict",
    "__shared__",
    "__device__",
    "__volatile__",
    "__const__",
    "__const",
];

/// Where a declaration stands, which tells what precedes its name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    /// A type.
    Typed,
    /// A type, `class` or `typename`.
    Template,
    /// No type, as after the comma in `int a, *b`.
    Continued,
}

/// The index of the name in `tokens`, or else as an error that of the token before which a name would stand.
pub(super) fn name(tokens: &[Token], context: Context) -> Result<usize, usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let (mut at, mut has_type) = (0, context == Context::Continued);
    while at < tokens.len() {
        match (text(at), text(at + 1)) {
            ("__attribute__" | "alignas", "(") => at = closing(tokens, at + 1),
            ("decltype" | "__typeof__", "(") => (at, has_type) = (closing(tokens, at + 1), true),
            ("[", "[") => at = closing(tokens, at),
            ("{", _) => (at, has_type) = (closing(tokens, at), true),
            ("<", _) => at = closing_angle(tokens, at).unwrap_or(at),
            ("(", "*" | "&") => {}
            ("=" | "[" | "(" | ")", _) => break,
            ("class" | "typename", _) if context == Context::Template => has_type = true,
            (word, next) if tokens[at].kind == Kind::Word && next != "::" && !QUALIFIERS.contains(&word) => {
                if has_type && next != "<" && text(at.wrapping_sub(1)) != "::" && !TYPES.contains(&word) {
                    return Ok(at);
                }
                has_type = true;
            }
            _ => {}
        }
        at += 1;
    }
    Err(at.min(tokens.len()))
}

/// The names that a statement such as `int a[2] = {}, *b;` declares.
pub(super) fn names<'a>(statement: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    split_commas(statement).enumerate().filter_map(|(index, part)| {
        Some(part[name(part, if index == 0 { Context::Typed } else { Context::Continued }).ok()?].text)
    })
}

/// The first token of an expression such as `a::k<int>`, `table[i].k` or `(*k)`, which ends just before `end`.
pub(super) fn expression_start(tokens: &[Token], end: usize) -> Option<usize> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let is_name = |at: usize| {
        tokens.get(at).is_some_and(|token| token.kind == Kind::Word)
            && !matches!(text(at), "else" | "do" | "return" | "void" | "__global__")
    };
    let mut start = end;
    loop {
        let last = start.checked_sub(1)?;
        start = match text(last) {
            ">" => {
                let statement = (1..last).rev().take_while(|&at| text(at) != ";");
                let mut opens = statement.filter(|&at| text(at) == "<" && is_name(at - 1));
                opens.find(|&open| closing_angle(tokens, open) == Some(last))?
            }
            "]" | ")" => opening(tokens, last)?,
            _ => is_name(last).then_some(last)?,
        };
        let before = start.wrapping_sub(1);
        if !is_name(start) {
            if text(start) == "(" && !is_name(before) && !matches!(text(before), "]" | ">") {
                return Some(start);
            }
            continue;
        }
        start -= usize::from(text(before) == "template");
        match (text(start.wrapping_sub(2)), text(start.wrapping_sub(1))) {
            ("-", ">") => start -= 2,
            (_, ".") | (">", "::") => start -= 1,
            (_, "::") if is_name(start.wrapping_sub(2)) => start -= 1,
            (_, "::") => return Some(start - 1),
            _ => return Some(start),
        }
    }
}

/// The bracket that the one at `close` closes.
fn opening(tokens: &[Token], close: usize) -> Option<usize> {
    let mut depth = 0;
    (0..=close).rev().find(|&at| {
        match tokens[at].text {
            ")" | "]" | "}" => depth += 1,
            "(" | "[" | "{" => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::source::lexer::tokenize;

    /// `@` stands before the name, and `$` where one is missing.
    #[test]
    fn a_name_is_found_or_its_place() {
        let typed = "const float* __restrict__ @x | unsigned long $ | const T $ | std::size_t $ | a::B<1, c>::D @n = 3 | \
            float (*@f)(int y) | int (*$)[4] | struct S @s[] | Args... @all | union { int a; } @u | decltype(x) $ | \
            __shared__ __attribute__((aligned(16))) half @tile[2][N]";
        let template =
            "class @T | typename $ = void | int @N | typename If<A>::type $ = 0 | template <class> class @C";
        for (cases, context) in
            [(typed, Context::Typed), (template, Context::Template), ("*@b[n]", Context::Continued)]
        {
            for case in cases.split('|') {
                let (before, plain) = (case.split(['@', '$']).next().unwrap(), case.replace(['@', '$'], " "));
                let at = tokenize(before).len();
                assert_eq!(
                    name(&tokenize(&plain), context),
                    if case.contains('@') { Ok(at) } else { Err(at) },
                    "{case}"
                );
            }
        }
    }

    #[test]
    fn an_expression_is_read_backwards() {
        let cases = "if (a < b) @k | else @::a::k<B<1 << 2>, (1 > 2)> | if (x) @(*k) | ; @all[i].k | do @p->k | \
            case 1: @A<T>::template k<T> | { @choose<T>(1)";
        for case in cases.split('|') {
            let (before, plain) = (case.split('@').next().unwrap(), case.replace('@', ""));
            let tokens = tokenize(&plain);
            assert_eq!(expression_start(&tokens, tokens.len()), Some(tokenize(before).len()), "{case}");
            (0..tokens.len()).for_each(|start| _ = expression_start(&tokens[start..], tokens.len() - start));
        }
    }
}
