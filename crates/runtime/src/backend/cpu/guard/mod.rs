//! Finds the bounds check that opens most kernels, so that full blocks can run without it.
//!
//! ```text
//! int i = blockIdx.x * blockDim.x + threadIdx.x;
//! if (i < n) ...
//! ```
//!
//! Compilers vectorise this with masked stores, which on AMD processors are five times slower than plain ones. So
//! the check becomes `(known_limit == 3 || i < n)`, where 3 is the number of the parameter `n`, and `entry.h` sets
//! `known_limit` for the blocks that lie wholly below that parameter.

mod stride;

use crate::compile::source::lexer::{Token, split_commas};

/// Types of at least 32 bits, and what may stand beside them in a declaration or a cast.
const INDEX_TYPES: &[&str] = &[
    "const",
    "auto",
    "int",
    "unsigned",
    "long",
    "std",
    "::",
    "size_t",
    "ptrdiff_t",
    "uint",
    "int32_t",
    "uint32_t",
    "int64_t",
    "uint64_t",
];

const BLOCK_START: [&str; 2] = ["blockIdx.x*blockDim.x", "blockDim.x*blockIdx.x"];
const GRID_SIZE: [&str; 2] = ["gridDim.x*blockDim.x", "blockDim.x*gridDim.x"];

/// A comparison of a thread's global index along x with a parameter.
pub(super) struct Guard<'a> {
    kernel: &'a str,
    parameter: usize,
    /// The tokens to replace, by index.
    pub replacements: Vec<(usize, String)>,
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
    let (kernel, parameters) = (tokens[open - 1].text, &tokens[open + 1..close]);
    let number_of = |limit: &str| {
        split_commas(parameters)
            .position(|declaration| matches!(declaration, [_, .., name] if name.text == limit))
    };
    if tokens[check].text == "for" {
        let found = stride::Loop::find(tokens, parameters, close + 1, check)?;
        let parameter = number_of(found.limit)?;
        return Some(Guard { kernel, parameter, replacements: found.replacements(tokens, parameter) });
    }
    let texts: Vec<_> = tokens[check..].iter().take(7).map(|token| token.text).collect();
    let (index, limit, last, test, join) = match texts[..] {
        ["if", "(", index, "<", limit, ")" | "&", _] if texts[5] == ")" || texts[6] == "&" => {
            (index, limit, check + 4, "==", "||")
        }
        ["if", "(", index, ">", "=", limit, ")"] => (index, limit, check + 5, "!=", "&&"),
        _ => return None,
    };

    // Until the check, nothing may change or hide either side of it.
    let opening = &tokens[close + 2..check];
    let mentions = |name| opening.iter().filter(|token| token.text == name).count();
    let mut statements = opening.split(|token| token.text == ";");
    if mentions(limit) != 0 || mentions(index) != 1 || !statements.any(|it| declares_global_index(it, index))
    {
        return None;
    }
    let parameter = number_of(limit)?;
    let first = format!("(::kernsmith::known_limit {test} {parameter} {join} {index}");
    Some(Guard { kernel, parameter, replacements: vec![(check + 2, first), (last, format!("{limit})"))] })
}

/// Whether `statement` is `TYPE name = blockIdx.x * blockDim.x + threadIdx.x`, in any order and with any casts.
fn declares_global_index(statement: &[Token], name: &str) -> bool {
    statement.first().is_some_and(|first| first.text != name)
        && arithmetic(statement).split_once('=').is_some_and(|it| it.0 == name && is_global_index(it.1))
}

/// The text of `tokens` without index types, casts to them, and parentheses that change nothing.
fn arithmetic(tokens: &[Token]) -> String {
    let untyped = tokens.iter().map(|token| token.text).filter(|text| !INDEX_TYPES.contains(text));
    let mut text = untyped.collect::<String>().replace("()", "").replace("static_cast<>", "");
    for plain in
        ["blockIdx.x", "blockDim.x", "gridDim.x", "threadIdx.x"].iter().chain(&BLOCK_START).chain(&GRID_SIZE)
    {
        text = text.replace(&format!("({plain})"), plain);
    }
    text
}

fn is_global_index(value: &str) -> bool {
    let product = value.strip_prefix("threadIdx.x+").or_else(|| value.strip_suffix("+threadIdx.x"));
    product.is_some_and(|it| BLOCK_START.contains(&it))
}

fn is_grid_size(value: &str) -> bool {
    GRID_SIZE.contains(&value)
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
    fn leaves_alone_every_check_that_a_full_block_might_fail() {
        for body in [
            "int i = @ + 1; if (i < n) x[i] = 0;",
            "int i = blockIdx.x * (blockDim.x + threadIdx.x); if (i < n) x[i] = 0;",
            "int i = 2 * @; if (i < n) x[i] = 0;",
            "short i = @; if (i < n) x[i] = 0;",
            "int i = @; i *= 2; if (i < n) x[i] = 0;",
            "int i = @; n /= 2; if (i < n) x[i] = 0;",
            "int i = @; if (i < n - 1) x[i] = 0;",
            "int i = @; if (i < n & m) x[i] = 0;",
            "int i = @; if (i >= n / 2) return;",
            "int i = @, k = m / 2; if (i < k) x[i] = 0;",
            "int i = @; for (;;) if (i < n) i += m;",
            "int i = @; again: if (i < n) { i += m; goto again; }",
        ] {
            assert_eq!(limit(body), None, "{body}");
        }
    }
}
