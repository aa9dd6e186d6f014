//! Tells a checker of local arrays, and of local variables that start with no value.
//!
//! `float sum;` is followed by a call that takes its address, so that its reads get hooks. `float row[8];` is renamed,
//! and `row` becomes a reference to a copy that has gaps around it. The compiler must accept each mark, or it is dropped.

use std::collections::HashSet;
use std::fmt::Write;

use super::super::origin::Origins;
use super::super::rewrite;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token, closing, closing_angle, split_commas, tokenize};

/// A statement that has one of these before its first name declares no plain local variable.
const NOT_A_TYPE: [&str; 25] = [
    "asm",
    "auto",
    "break",
    "case",
    "class",
    "co_return",
    "constexpr",
    "continue",
    "delete",
    "do",
    "else",
    "enum",
    "extern",
    "goto",
    "namespace",
    "new",
    "operator",
    "return",
    "sizeof",
    "static",
    "thread_local",
    "throw",
    "typedef",
    "union",
    "using",
];
/// The parentheses after these are no function's.
const ATTRIBUTES: [&str; 3] = ["__attribute__", "alignas", "decltype"];

/// The changes to one declaration.
struct Mark {
    end: usize,
    /// The new text of some tokens, by their indices.
    edits: Vec<(usize, String)>,
}

pub(super) struct Marks<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    origins: Origins<'a>,
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    has_statements: bool,
    /// The compiler may have to run it, and could then call nothing of ours. Or it is a program's host code.
    is_constant: bool,
    /// The first token of the current statement, and the brackets that are open in it.
    start: usize,
    depth: u32,
}

impl<'a> Marks<'a> {
    /// `text` is preprocessed.
    pub fn find(unit: &Unit, text: &'a str) -> Self {
        let mut tokens = tokenize(text);
        let origins = Origins::new(unit, text, &tokens);
        tokens.retain(|token| !token.directive);
        // A reference to an array has another `decltype` than the array.
        let typed = tokens.windows(4).filter(|it| it[0].text == "decltype" && it[3].text == ")");
        let typed: HashSet<_> = typed.filter(|it| !origins.file(&it[2]).1).map(|it| it[2].text).collect();
        let (mut scope, mut outer, mut marks) = (Scope::default(), Vec::new(), Vec::new());
        for (at, token) in tokens.iter().enumerate() {
            match token.text {
                "(" | "[" => scope.depth += 1,
                ")" | "]" => scope.depth = scope.depth.saturating_sub(1),
                "{" => {
                    let head = &tokens[scope.start..at];
                    let is_constant = |(at, token): (usize, &Token)| {
                        matches!(token.text, "constexpr" | "consteval" | "no_sanitize")
                            && (at == 0 || head[at - 1].text != "if")
                    };
                    let inner = Scope {
                        has_statements: opens_statements(head, &scope),
                        is_constant: scope.is_constant || head.iter().enumerate().any(is_constant),
                        start: at + 1,
                        depth: 0,
                    };
                    outer.push(std::mem::replace(&mut scope, inner));
                }
                "}" => {
                    let inner = std::mem::replace(&mut scope, outer.pop().unwrap_or_default());
                    // A statement goes on after a list of values, or a lambda that it assigns or passes.
                    let goes_on = tokens.get(at + 1).is_some_and(|next| matches!(next.text, ";" | ","));
                    if scope.depth == 0 && !goes_on && (inner.has_statements || !scope.has_statements) {
                        scope.start = at + 1;
                    }
                }
                ";" if scope.depth == 0 => {
                    if scope.has_statements && !scope.is_constant && !origins.file(token).1 {
                        marks.extend(mark(&tokens, scope.start, at, &typed));
                    }
                    scope.start = at + 1;
                }
                _ => {}
            }
        }
        Self { text, tokens, origins, marks }
    }

    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// The text with the marks, and every token on its old line.
    pub fn apply(&self) -> String {
        rewrite::apply(
            self.text,
            &self.tokens,
            self.marks.iter().flat_map(|mark| mark.edits.clone()).collect(),
        )
    }

    /// Drops the marks on the lines that a compiler's `log` names, or all of them if there are none such.
    pub fn drop_rejected(&mut self, log: &str) {
        let count = self.marks.len();
        self.marks.retain(|mark| {
            let end = &self.tokens[mark.end];
            !log.contains(&format!("{}:{}:", self.origins.file(end).0, self.origins.line(end)))
        });
        if self.marks.len() == count {
            self.marks.clear();
        }
    }
}

/// Whether the brace after `head` starts statements, and not a namespace, a type or a list of values.
fn opens_statements(head: &[Token], scope: &Scope) -> bool {
    let Some(last) = head.last() else { return scope.has_statements };
    let (mut at, mut is_type, mut has_parameters) = (0, false, false);
    while let Some(token) = head.get(at) {
        match token.text {
            "<" if at > 0 && head[at - 1].text == "template" => at = closing_angle(head, at).unwrap_or(at),
            "struct" | "class" | "union" | "enum" | "namespace" => (is_type, has_parameters) = (true, false),
            "(" => {
                has_parameters |= at > 0 && !ATTRIBUTES.contains(&head[at - 1].text);
                at = closing(head, at);
            }
            _ => {}
        }
        at += 1;
    }
    if is_type && !has_parameters {
        return false;
    }
    let has_return_type = head.windows(3).any(|it| [it[0].text, it[1].text, it[2].text] == [")", "-", ">"]);
    matches!(last.text, ")" | "const" | "noexcept" | "mutable" | "override" | "else" | "do" | ":")
        || (has_return_type && !scope.has_statements)
}

/// The mark for the statement `tokens[start..end]`, if that declares something to watch.
fn mark(tokens: &[Token], start: usize, end: usize, typed: &HashSet<&str>) -> Option<Mark> {
    let statement = &tokens[start..end];
    let (mut mark, mut calls, mut first) = (Mark { end, edits: Vec::new() }, String::new(), start);
    for declarator in split_commas(statement) {
        let (at, needs_type) = (first, first == start);
        first += declarator.len() + 1;
        let Some(name_at) = name_in(declarator, needs_type) else {
            if needs_type {
                return None;
            }
            continue;
        };
        let (name, mut rest) = (declarator[name_at].text, &declarator[name_at + 1..]);
        let mut rank = 0;
        while let Some(next) = rest.first().filter(|it| matches!(it.text, "[" | "__attribute__")) {
            rank += usize::from(next.text == "[");
            rest = rest.get(closing(rest, usize::from(next.text != "[")) + 1..)?;
        }
        let (has_values, is_alone) =
            (!rest.is_empty(), statement.iter().filter(|it| it.text == name).count() == 1);
        if rank > 0
            && has_values
            && is_alone
            && let Some(edits) = checked_subscripts(tokens, end, name, rank)
        {
            mark.edits.extend(edits);
        } else if rank > 0 && is_alone && !typed.contains(name) {
            mark.edits.push((at + name_at, format!("kernsmith_{name}")));
            let _ = write!(
                calls,
                " auto& {name} = ::kernsmith::watch_array<{has_values}>(kernsmith_{name}, {name:?});"
            );
        } else if !has_values {
            let _ = write!(calls, " ::kernsmith::watch_unset({name}, {name:?});");
        }
    }
    mark.edits.extend((!calls.is_empty()).then(|| (end, format!(";{calls}"))));
    (!mark.edits.is_empty()).then_some(mark)
}

/// Puts a test around each subscript of an array, from `start` to the end of its scope, if it is only ever used with all
/// of them. Such an array needs no hooks, which matters for the sums that a matrix product keeps in registers.
fn checked_subscripts(
    tokens: &[Token],
    start: usize,
    name: &str,
    rank: usize,
) -> Option<Vec<(usize, String)>> {
    let (mut edits, mut depth) = (Vec::new(), 0);
    for at in start..tokens.len() {
        depth += i32::from(tokens[at].text == "{") - i32::from(tokens[at].text == "}");
        if depth < 0 {
            break;
        }
        if tokens[at].text != name || is_member(&tokens[..at]) {
            continue;
        }
        // After a word, this may declare another variable of that name.
        let before = tokens[..at].iter().rfind(|it| it.text != "(")?;
        if before.text == "&"
            || (tokens[at - 1].kind == Kind::Word && !matches!(before.text, "return" | "else"))
        {
            return None;
        }
        let mut open = at + 1;
        for dimension in 0..rank {
            let close = (tokens.get(open)?.text == "[").then(|| closing(tokens, open))?;
            edits.push((open, format!("[::kernsmith::within<decltype({name}), {dimension}>((")));
            edits.push((close, format!("), {name:?})]")));
            open = close + 1;
        }
    }
    Some(edits)
}

fn is_member(before: &[Token]) -> bool {
    matches!(before, [.., dot] if matches!(dot.text, "." | "::"))
        || matches!(before, [.., a, b] if [a.text, b.text] == ["-", ">"])
}

/// Where the name is in `float *name[8] = ...`, or with no type in `*name[8] = ...`.
fn name_in(declarator: &[Token], needs_type: bool) -> Option<usize> {
    let (mut at, mut name, mut words) = (0, None, 0);
    while let Some(token) = declarator.get(at) {
        match token.text {
            text if NOT_A_TYPE.contains(&text) => return None,
            text if ATTRIBUTES.contains(&text) && at + 1 < declarator.len() => {
                words += usize::from(text == "decltype");
                at = closing(declarator, at + 1);
            }
            "struct" | "typename" | "template" => {}
            "<" if needs_type => (at, name) = (closing_angle(declarator, at)?, None),
            "*" => name = None,
            "::" if needs_type => (name, words) = (None, words.saturating_sub(1)),
            "[" | "=" | "{" | "(" => break,
            _ if token.kind == Kind::Word => (name, words) = (Some(at), words + 1),
            _ => return None,
        }
        at += 1;
    }
    let is_qualified = |at: usize| at > 0 && declarator[at - 1].text == "::";
    name.filter(|&at| words > usize::from(needs_type) && !is_qualified(at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CompileOptions, Source};

    /// The names that get a mark, each array's with `[]`.
    fn marked(text: &str) -> String {
        let unit = Unit::new(Source::new("k.cu", ""), &CompileOptions::new()).unwrap();
        let text = Marks::find(&unit, &format!("# 1 \"k.cu\"\n{text}")).apply();
        let calls = text.split("::kernsmith::watch_").skip(1);
        let name = |call: &str| {
            call.split('"').nth(1).unwrap().to_owned() + if call.starts_with("array") { "[]" } else { "" }
        };
        calls.map(name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn declarations_in_functions_are_marked() {
        assert_eq!(
            marked("void f() { float a, b = g<1, 2>(), *c; unsigned int d[2][3] = {{1}, {2}}, e; g(d[1]); }"),
            "a c d[] e"
        );
        assert_eq!(
            marked(
                "template <class T> void f() { for (;;) { typename T::U a; V<T, 2> b[2]; } alignas(8) T c; }"
            ),
            "a b[] c"
        );
        assert_eq!(
            marked(
                "struct S { int a; S() : a(1) { int b; } auto f() -> int { if (a) { int c; } else { int d; } } };"
            ),
            "b c d"
        );
        assert_eq!(
            marked("void f() { g([&](int) { int a; }); auto h = [] (int) { int b; }; int c[2], *d = c; }"),
            "a b c"
        );
    }

    #[test]
    fn an_array_that_is_only_subscripted_stays_where_it_is() {
        assert_eq!(
            marked(
                "void f() { int a[2] = {}, b[2] = {}, c[2] = {}; a[a[0]] = s.a + g(&(b[0]), c); } int* a;"
            ),
            "b[] c[]"
        );
    }

    #[test]
    fn nothing_else_is() {
        for text in [
            "int a; namespace n { int b[2]; struct alignas(8) S { int c; }; }",
            "void f() { static int a; struct S { int b; }; union { int c; } u = {}; typedef int d[2]; return e; }",
            "void f() { a[1] = 2; *b[0] = 1; n::c[2] = 3; d; e, g; delete h; int i = 0, j(1), k{}; if (i) l; else m; }",
            "constexpr int f() { int a[2] = {}; { int b; } return 0; }",
            "void f() { int a[2] = {}; decltype(a) b = {}; }",
        ] {
            assert_eq!(marked(text), "", "{text}");
        }
    }
}
