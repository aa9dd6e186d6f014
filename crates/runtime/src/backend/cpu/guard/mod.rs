//! Makes the bounds check that opens most kernels free in full blocks.
//!
//! ```text
//! int i = blockIdx.x * blockDim.x + threadIdx.x;
//! if (i < n) ...
//! ```
//!
//! Compilers vectorise this with masked stores, which on AMD processors are five times slower than plain ones. So
//! the check becomes `(is_surely_below(i, n) || i < n)`. That function, in `shortcuts.h`, compares the values that `i`
//! and `n` really have with a global index and a limit that `entry.h` knows to be in order. The check therefore means
//! what it did, whatever the two names stand for, and it disappears only where the optimiser proves them equal.

mod stride;

use std::ops::RangeInclusive;

use crate::compile::source::lexer::{Kind, Token, split_commas};

/// A source that defines this macro is compiled without these shortcuts.
pub(super) const SWITCH: &str = "KERNSMITH_NO_SHORTCUTS";

/// What looks like a comparison of a thread's global index along x with a parameter.
pub(super) struct Guard<'a> {
    kernel: &'a str,
    parameter: usize,
    /// The tokens to replace, by rising index.
    pub replacements: Vec<(usize, String)>,
}

impl Guard<'_> {
    /// The tokens from the first that is replaced to the last.
    pub fn span(&self) -> RangeInclusive<usize> {
        self.replacements[0].0..=self.replacements[self.replacements.len() - 1].0
    }
}

/// The guard of each kernel that has one.
pub(super) fn find<'a>(tokens: &[Token<'a>]) -> Vec<Guard<'a>> {
    let kernels = (0..tokens.len()).filter(|&at| tokens[at].text == "__global__");
    kernels.filter_map(|keyword| of_kernel(tokens, keyword)).collect()
}

/// The parameter that bounds the kernel or template instance `name`. Confusing two kernels would only cost time.
pub(super) fn limit_of(guards: &[Guard], name: &str) -> Option<usize> {
    let plain = name.split('<').next()?.rsplit("::").next()?.trim();
    guards.iter().find(|guard| guard.kernel == plain).map(|guard| guard.parameter)
}

fn of_kernel<'a>(tokens: &[Token<'a>], keyword: usize) -> Option<Guard<'a>> {
    let next =
        |from: usize, wanted: &[&str]| (from..tokens.len()).find(|&at| wanted.contains(&tokens[at].text));
    let open = next(keyword, &["(", ";"])?;
    let close = next(open + 1, &["(", ")", ".", "<"])?;
    let check = next(close + 2, &["if", "for", "while", "do", "switch", "{", "}", ":"])?;
    if [open, close, close + 1].map(|at| tokens[at].text) != ["(", ")", "{"] {
        return None;
    }
    let kernel = tokens[open - 1].text;
    let parameters: Vec<_> = split_commas(&tokens[open + 1..close]).map(parameter_name).collect();
    let number_of = |limit: &str| parameters.iter().position(|name| *name == limit);
    if tokens[check].text == "for" {
        let found = stride::Loop::find(tokens, &parameters, close + 1, check)?;
        let parameter = number_of(found.limit)?;
        return Some(Guard { kernel, parameter, replacements: found.replacements(tokens) });
    }
    let texts: Vec<_> = tokens[check..].iter().take(7).map(|token| token.text).collect();
    let (index, limit, last, not, join) = match texts[..] {
        ["if", "(", index, "<", limit, end, _] if end == ")" || are_joined(&tokens[check + 5..], "&&") => {
            (index, limit, check + 4, "", "||")
        }
        ["if", "(", index, ">", "=", limit, ")"] => (index, limit, check + 5, "!", "&&"),
        _ => return None,
    };
    // Elsewhere the comparisons would be right too, but would not fold away.
    let mut statements = tokens[close + 2..check].split(|token| token.text == ";");
    let has = |statement: &[Token], word| statement.iter().any(|token| token.text == word);
    if !statements.any(|it| [index, "blockIdx", "threadIdx"].into_iter().all(|word| has(it, word))) {
        return None;
    }
    let parameter = number_of(limit).filter(|_| tokens[check + 2].kind == Kind::Word)?;
    let first = format!("({not}::kernsmith::is_surely_below({index}, {limit}) {join} {index}");
    Some(Guard { kernel, parameter, replacements: vec![(check + 2, first), (last, format!("{limit})"))] })
}

/// The last word of a parameter's declaration, before any default. Empty if there is none.
fn parameter_name<'a>(declaration: &[Token<'a>]) -> &'a str {
    match declaration.split(|token| token.text == "=").next() {
        Some([_, .., name]) if name.kind == Kind::Word => name.text,
        _ => "",
    }
}

/// Whether `tokens` start with the two characters of `operator`, with no space between them.
fn are_joined(tokens: &[Token], operator: &str) -> bool {
    matches!(tokens, [a, b, ..] if a.end() == b.offset && (a.text, b.text) == operator.split_at(1))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::compile::source::lexer::tokenize;

    const INDEX: &str = "blockIdx.x * blockDim.x + threadIdx.x";

    pub fn limit(body: &str) -> Option<usize> {
        let text =
            format!("__global__ void f(float* x, const int n, int m) {{ {} }}", body.replace('@', INDEX));
        (0..text.len()).for_each(|end| drop(find(&tokenize(&text[..end]))));
        limit_of(&find(&tokenize(&text)), "space::f<int>")
    }

    #[test]
    fn finds_the_usual_spellings() {
        assert_eq!(limit("int i = @; if (i < n) x[i] = 0;"), Some(1));
        assert_eq!(limit("const size_t i = (size_t)@; float y = 1; if (i >= m) return;"), Some(2));
        let cast =
            "auto i = threadIdx.x + (static_cast<long>(blockDim.x) * blockIdx.x); if (i < n && *x) return;";
        assert_eq!(limit(cast), Some(1));
    }

    #[test]
    fn leaves_alone_a_comparison_with_more_than_a_parameter() {
        for check in ["i < n - 1", "i < n & m", "i < n & &m", "i >= n / 2", "i < other"] {
            assert_eq!(limit(&format!("int i = @; if ({check}) x[i] = 0;")), None, "{check}");
        }
    }
}
