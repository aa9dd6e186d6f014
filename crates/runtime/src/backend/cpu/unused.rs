//! Leaves out the functions of our headers that nothing names, since parsing them is a fifth of a small compile.

use std::collections::HashMap;
use std::path::Path;

use super::origin::Origins;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token, tokenize};
use crate::compile::source::outline::{Declaration, Form, outline};

/// The code that we add to a source later calls the functions of these.
const KEPT_WHOLE: [&str; 4] = ["thread.h", "shortcuts.h", "entry.h", "watched.h"];

/// In a longer text than this, our headers are too small a part to repay the search.
const MOST_BYTES: usize = 1 << 20;

/// Gives preprocessed `text` without those functions, and with all else on its old line. `built_in` holds our headers.
pub(super) fn remove(unit: &Unit, text: &str, built_in: &Path) -> String {
    if text.len() > MOST_BYTES {
        return text.into();
    }
    let tokens = tokenize(text);
    let origins = Origins::new(unit, text, &tokens);
    let (mut ours, mut named) = (Vec::new(), Vec::new());
    for run in tokens.split(|token| token.directive).filter(|run| !run.is_empty()) {
        let file = Path::new(origins.file(&run[0]).0);
        if file.starts_with(built_in) && !KEPT_WHOLE.iter().any(|name| file.ends_with(name)) {
            ours.extend_from_slice(run);
        } else {
            named.push(run);
        }
    }
    let Some(declarations) = outline(&ours) else { return text.into() };
    let (mut unnamed, mut start) = (HashMap::<_, Vec<_>>::new(), 0);
    for function in declarations.iter().filter(|it| is_used_only_by_name(it, &ours)) {
        unnamed.entry(function.name()).or_default().push(&ours[function.tokens.clone()]);
        named.push(&ours[start..function.tokens.start]);
        start = function.tokens.end;
    }
    named.push(&ours[start..]);
    while let Some(run) = named.pop() {
        let words = run.iter().filter(|token| token.kind == Kind::Word);
        named.extend(words.filter_map(|word| unnamed.remove(word.text)).flatten());
    }

    let mut spans: Vec<_> =
        unnamed.values().flatten().map(|it| it[0].offset..it[it.len() - 1].end()).collect();
    spans.sort_by_key(|span| span.start);
    let (mut shorter, mut copied) = (String::new(), 0);
    for span in spans {
        shorter += &text[copied..span.start];
        for line in text[span.clone()].split('\n').skip(1) {
            let is_line_marker = line.starts_with("# ");
            shorter.extend(["\n", if is_line_marker { line } else { "" }]);
        }
        copied = span.end;
    }
    shorter + &text[copied..]
}

/// Members and operators are called without their names, and another file may call a function that is not inline.
fn is_used_only_by_name(found: &Declaration, tokens: &[Token]) -> bool {
    let is_free = found.form == Form::Function && found.parent.is_none() && found.qualifier.is_none();
    let is_inline = || found.head(tokens).any(|token| matches!(token.text, "inline" | "constexpr"));
    is_free
        && !matches!(found.name(), "" | "operator" | "begin" | "end" | "get")
        && (found.body.is_none() || found.template.is_some() || is_inline())
        && !found.is_marked(tokens, "used")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CompileOptions;

    #[test]
    fn only_what_no_name_leads_to_goes() {
        let text = r#"# 1 "/ours/math.h" 3
inline int inner() { return 1; } inline int outer() { return inner(); } inline float outer(float);
inline int of_operator(); struct A { int member(); }; inline A operator+(A, A) { of_operator(); }
template <class T> T lost(T x) {
# 4 "/ours/math.h" 3
#pragma unroll
    return also_lost(x); } extern "C" { int also_lost(int); } int linked() { return 0; }
# 1 "/ours/entry.h" 3
inline void entry() {}
# 1 "user.cu"
inline void mine() { outer(); }
"#;
        let unit = Unit::new("".into(), &CompileOptions::new()).unwrap();
        let left = remove(&unit, text, "/ours".as_ref());
        let lost = [
            "template <class T> T lost(T x) {",
            "#pragma unroll",
            "    return also_lost(x); }",
            "int also_lost(int);",
        ];
        assert_eq!(left, lost.iter().fold(text.to_owned(), |text, part| text.replace(part, "")));
    }
}
