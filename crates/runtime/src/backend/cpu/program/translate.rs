//! Turns the preprocessed text of a whole `.cu` file into C++.

use super::super::{guard, limits, lockstep, ptx, rewrite, watch};
use super::kernels::{self, Edits};
use super::sides::Parsed;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Token, tokenize};
use crate::compile::source::outline::Declaration;

/// Where device code gets hooks and little optimisation, host code is spared both.
const HOST_ATTRIBUTES: &str =
    r#"__attribute__((no_sanitize("thread", "undefined", "float-cast-overflow"), optimize("O2"))) "#;

/// Under nvcc a function without its `return` still returns, on the host because that is not optimised by default.
/// From version 13 on, g++ would put a trap there. Older ones only warn of the option that prevents it.
const UNOPTIMISED: &str = r#"__attribute__((optimize("O0", "no-unreachable-traps"))) "#;

/// A file whose launches, kernels and PTX have been rewritten.
pub(super) struct Translation {
    text: String,
    /// Whether its warps must run in lock-step.
    pub in_step: bool,
    /// Whether [`finish`](Self::finish) has any shortcut to put in.
    pub has_shortcuts: bool,
}

impl Translation {
    pub fn new(unit: &Unit, text: &str) -> Self {
        let (hosts, is_watched) = (Parsed::new(unit, text).host_spans(), watch::is_asked_for(unit));
        // What a host function has in an `asm` statement is for this processor.
        let text = &ptx::replace(text, |keyword| !hosts.iter().any(|span| span.contains(&keyword.offset)));
        let parsed = Parsed::new(unit, text);
        let (tokens, hosts) = (&parsed.tokens, parsed.host_spans());

        let is_set = |switch| text.contains(&super::switch_mark(switch));
        let is_device = |token: &Token| !hosts.iter().any(|span| span.contains(&token.offset));
        let in_step = !is_set(lockstep::SWITCH)
            && (0..tokens.len()).any(|at| lockstep::is_volatile(tokens, at) && is_device(&tokens[at]));
        let mut unbounded = tokens.clone();
        limits::hide_bounds(&mut unbounded);
        let guards =
            if in_step || is_watched || is_set(guard::SWITCH) { Vec::new() } else { guard::find(&unbounded) };

        let mut edits = Edits::new();
        kernels::rewrite_launches(&mut edits, tokens);
        for function in &parsed.functions {
            if function.is_marked(tokens, "__global__") {
                let marks = function.tokens.clone().filter(|&at| tokens[at].text == "__global__");
                edits.extend(marks.take(1).map(|at| (at, String::new())));
                kernels::wrap(
                    &mut edits,
                    tokens,
                    function,
                    guard::limit_of(&guards, function.name()),
                    in_step,
                );
            } else if function.body.is_some() {
                let is_host = parsed.is_host_only(function);
                let attributes = match lacks_return(tokens, function, is_host) {
                    true => UNOPTIMISED,
                    false if is_host && (in_step || is_watched) => HOST_ATTRIBUTES,
                    false => continue,
                };
                kernels::prepend(&mut edits, tokens, parsed.attribute_place(function), attributes);
            }
        }
        for at in (1..tokens.len()).filter(|&at| is_clock_call(&tokens[at - 1..]) && is_device(&tokens[at])) {
            edits.entry(at).or_insert_with(|| "::kernsmith::program::read_clock".into());
        }
        let added = parsed
            .variables()
            .map(|it| format!(" kernsmith::program::add_variable(&::{it}, sizeof(::{it}));"));
        let variables: String = added.collect();
        let text = format!(
            "{}\n# 1 \"<entry points>\"\n__attribute__((constructor(101))) static void kernsmith_add_variables() {{{variables} }}\n",
            rewrite::apply(text, tokens, edits)
        );
        Self { text: limits::replace_bounds(text, true), in_step, has_shortcuts: !guards.is_empty() }
    }

    /// The text without CUDA's keywords.
    pub fn finish(&self, with_shortcuts: bool) -> String {
        let mut tokens = tokenize(&self.text);
        tokens.retain(|token| !token.directive);
        let mut text = self.text.clone();
        for token in tokens.iter().filter(|token| token.text == "__host__") {
            text.replace_range(token.offset..token.end(), &" ".repeat(token.text.len()));
        }
        rewrite::to_host(&text, &tokens, &if with_shortcuts { guard::find(&tokens) } else { Vec::new() })
    }
}

/// Whether the second token calls `clock`, which counts cycles in a kernel, and on the host is the C library's.
fn is_clock_call(tokens: &[Token]) -> bool {
    let [before, name, open, close, ..] = tokens else { return false };
    [name.text, open.text, close.text] == ["clock", "(", ")"]
        && matches!(before.text, "=" | "(" | ")" | "," | "-" | "+" | "<" | "return")
}

fn lacks_return(tokens: &[Token], function: &Declaration, is_host: bool) -> bool {
    const VALUES: [&str; 9] = ["*", "bool", "char", "short", "int", "long", "unsigned", "float", "double"];
    let head = &tokens[function.tokens.start..function.parameters.unwrap_or(function.tokens.end)];
    let is_plain_value = matches!(head, [.., last, _] if VALUES.contains(&last.text));
    // Another type may stand for `void`, as `enable_if_t` does, and device code must not be slowed on a guess.
    let may_be_value = is_host && head.iter().all(|token| !matches!(token.text, "void" | "auto"));
    // A member may be a constructor.
    (function.parent.is_none() && function.qualifier.is_none())
        && ((is_plain_value || may_be_value) && function.name() != "main")
        && tokens[function.tokens.clone()].iter().all(|token| token.text != "return")
}

#[cfg(test)]
mod tests {
    use super::super::sides;
    use super::*;
    use crate::{CompileOptions, Source};

    const PROGRAM: &str = r#"# 1 "main.cu"
namespace a { __device__ int count, *table[2]; __host__ __device__ int twice(int x) { return 2 * x; } }
template <class T, int = 4, class... Rest> __global__ void __launch_bounds__(64) k(T* x, int, Rest... rest) {
    __shared__ T tile[64], one;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < a::count) x[i] = clock();
}
extern "C" int start(float* x) { k<float><<<dim3(1, 2), 64, 0>>>(x, 1); (*all[0].k)<<<1, 1>>>(); }
"#;

    /// A file is translated before the compiler has read it, so no mistake in it may be a panic.
    #[test]
    fn mutated_programs() {
        let unit = Unit::new(Source::new("main.cu", ""), &CompileOptions::new()).unwrap();
        testkit::fuzz(&[PROGRAM], 1000, |text| {
            let text = String::from_utf8_lossy(text);
            let merged = sides::merge(&Parsed::new(&unit, &text), &Parsed::new(&unit, PROGRAM));
            !Translation::new(&unit, &merged).finish(true).contains("<<<")
        });
    }
}
