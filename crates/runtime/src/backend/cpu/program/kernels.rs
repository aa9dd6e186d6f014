//! Turns each kernel into a host function that launches its body, and each `<<<...>>>` into a call of that function.
//!
//! ```text
//! void k(float* x) { struct kernsmith_kernel { static void kernsmith_body(float* x) { BODY } }; start<...>(x); }
//! (Configuration(grid, block), k(x));
//! ```
//!
//! nvcc does much the same. Overloads, deduction, default arguments, pointers to kernels and kernels in other files are
//! thereby left to the compiler.

use std::collections::BTreeMap;
use std::ops::Range;

use super::declarator::{self, Context};
use crate::compile::source::lexer::{Token, closing, is_launch, spell, split_commas};
use crate::compile::source::outline::Declaration;

/// New text for the tokens with these indices.
pub(super) type Edits = BTreeMap<usize, String>;

/// Puts `text` before the token at `at`, or what has replaced it.
pub(super) fn prepend(edits: &mut Edits, tokens: &[Token], at: usize, text: &str) {
    edits.entry(at).or_insert_with(|| tokens[at].text.into()).insert_str(0, text);
}

fn append(edits: &mut Edits, tokens: &[Token], at: usize, text: &str) {
    edits.entry(at).or_insert_with(|| tokens[at].text.into()).push_str(text);
}

/// Rewrites every launch. One that is malformed stays, for the compiler to report.
pub(super) fn rewrite_launches(edits: &mut Edits, tokens: &[Token]) {
    for open in (0..tokens.len()).filter(|&at| tokens[at].text == "<" && is_launch(tokens, at)) {
        let (Some(start), Some(close)) =
            (declarator::expression_start(tokens, open), launch_end(tokens, open))
        else {
            continue;
        };
        edits.extend((start..open + 3).chain(close..close + 3).map(|at| (at, String::new())));
        edits.insert(start, "(::kernsmith::program::Configuration(".into());
        edits.insert(close, format!("), {}", spell(&tokens[start..open])));
        append(edits, tokens, closing(tokens, close + 3), ")");
    }
}

/// The first `>` of the `>>>(` that belongs to the `<<<` at `open`.
fn launch_end(tokens: &[Token], open: usize) -> Option<usize> {
    let mut at = open + 3;
    while !tokens.get(at..at + 4)?.iter().map(|token| token.text).eq([">", ">", ">", "("]) {
        at = 1 + match tokens[at].text {
            "(" | "[" | "{" => closing(tokens, at),
            ";" | ")" | "}" => return None,
            _ => at,
        };
    }
    Some(at)
}

/// One parameter of a function or a template.
struct Parameter {
    name: String,
    /// With its name, and without its default.
    declaration: String,
    is_pack: bool,
}

impl Parameter {
    fn as_argument(&self) -> String {
        format!("{}{}", self.name, if self.is_pack { "..." } else { "" })
    }
}

/// Reads the parameters in `list`, and gives a name to each that has none.
fn parameters(edits: &mut Edits, tokens: &[Token], list: Range<usize>, context: Context) -> Vec<Parameter> {
    let (mut found, mut first) = (Vec::new(), list.start);
    for whole in split_commas(&tokens[list]).filter(|it| !it.is_empty() && spell(*it) != "void") {
        let place = declarator::name(whole, context);
        let (Ok(at) | Err(at)) = place;
        let end = whole[at..].iter().position(|token| token.text == "=").map_or(whole.len(), |it| at + it);
        let (name, declaration) = match place {
            Ok(_) => (whole[at].text.to_owned(), spell(&whole[..end])),
            Err(_) => {
                let name = format!("kernsmith_unnamed_{}", first + at);
                prepend(edits, tokens, first + at, &format!(" {name} "));
                let declaration = format!("{} {name} {}", spell(&whole[..at]), spell(&whole[at..end]));
                (name, declaration)
            }
        };
        found.push(Parameter { name, declaration, is_pack: at > 0 && whole[at - 1].text == "." });
        first += whole.len() + 1;
    }
    found
}

/// Wraps the body of `kernel`. `limit` is the parameter that bounds its index, as `guard` found it.
pub(super) fn wrap(
    edits: &mut Edits,
    tokens: &[Token],
    kernel: &Declaration,
    limit: Option<usize>,
    in_step: bool,
) {
    let (Some(list), Some(open)) = (kernel.parameters, kernel.body) else { return };
    let Some(name_start) = declarator::expression_start(tokens, list) else { return };
    let (name, close) = (kernel.name(), closing(tokens, open));
    let values = parameters(edits, tokens, list + 1..closing(tokens, list), Context::Typed);
    let generics = parameters(edits, tokens, kernel.template.clone().unwrap_or_default(), Context::Template);

    let mut own_name = spell(&tokens[name_start..list]);
    if name_start + 1 == list && values.iter().any(|value| value.name == name) {
        own_name = format!("::{}{name}", kernel.scope);
    }
    // What follows a pack cannot be given, so it is deduced or has a default.
    if let Some(given) = generics.split_inclusive(|it| it.is_pack).next() {
        own_name += &format!("<{}>", given.iter().map(Parameter::as_argument).collect::<Vec<_>>().join(", "));
    }

    let declarations = values.iter().map(|it| &*it.declaration).collect::<Vec<_>>().join(", ");
    let head = format!(
        " struct kernsmith_kernel {{ static constexpr const char* kernsmith_name() {{ return \"{name}\"; }} \
         __global__ static void kernsmith_body({declarations}) {{"
    );
    append(edits, tokens, open, &head);
    for at in open..close {
        match tokens[at].text {
            "__func__" | "__FUNCTION__" => drop(edits.insert(at, format!("\"{name}\""))),
            "__shared__" => count_shared(edits, tokens, at, at - open),
            _ => {}
        }
    }
    // `kernsmith_bounds` is the array that `limits` makes of launch bounds, or else one outside every function.
    let tail = format!(
        " }}; ::kernsmith::program::stub<kernsmith_kernel, static_cast<decltype(&kernsmith_kernel::kernsmith_body)>(\
         &{own_name}), sizeof(kernsmith_bounds), {}, {in_step}>(kernsmith_kernel::kernsmith_body)({}); }}",
        limit.map_or(-1, |it| it as isize),
        values.iter().map(Parameter::as_argument).collect::<Vec<_>>().join(", ")
    );
    append(edits, tokens, close, &tail);
}

/// Adds the size of the variables whose `__shared__` is at `keyword` to their kernel's, once for each `number`.
fn count_shared(edits: &mut Edits, tokens: &[Token], keyword: usize, number: usize) {
    let start =
        tokens[..keyword].iter().rposition(|it| matches!(it.text, ";" | "{" | "}")).map_or(0, |at| at + 1);
    let mut end = keyword;
    while let Some(token) = tokens.get(end).filter(|token| token.text != ";") {
        end = 1 + if token.text == "{" { closing(tokens, end) } else { end };
    }
    if end == tokens.len() || tokens[start..end].iter().any(|token| token.text == "extern") {
        return;
    }
    let sizes: String =
        declarator::names(&tokens[start..end]).map(|name| format!(" + sizeof({name})")).collect();
    let count = format!(" (void)&::kernsmith::program::counted<kernsmith_kernel, {number}, 0{sizes}>;");
    append(edits, tokens, end, &count);
}
