//! Lets the threads of a kernel that is one simple grid-stride loop take each step together.
//!
//! ```text
//! for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
//! ```
//!
//! Thread by thread, this neither vectorises nor reads memory in order. But if a thread carries nothing except `i`
//! from step to step, its second step is the first step of a thread `gridDim.x` blocks further on. So in full blocks
//! the loop ends after one step, and `entry.h` goes on to those further blocks.
//!
//! Tokens give only the loop's shape. What each name in it means is left to the compiler:
//!
//! - A built-in or a library function must have the address of the real one.
//! - A type, and the type of a variable, must be a number or a pointer to one. An index has at least 32 bits.
//! - The body sees the parameters and the index as constants, and takes no address that could undo that.
//! - Every other name is hidden from the body, which can therefore use it only by declaring it.
//!
//! If one of the first two fails, the loop runs as written. If one of the others does, the compile fails, and is
//! repeated without this shortcut.

use std::collections::BTreeSet;

use super::are_joined;
use crate::compile::source::lexer::{Kind, Token, closing};

const INDEX_KEYWORDS: &[&str] = &["const", "auto", "int", "unsigned", "long"];
const OTHER_KEYWORDS: &[&str] = &["float", "double", "bool", "char", "short", "signed"];
const INDEX_TYPES: &[&str] = &["size_t", "ptrdiff_t", "uint", "int32_t", "uint32_t", "int64_t", "uint64_t"];
const OTHER_TYPES: &[&str] = &["int8_t", "uint8_t", "int16_t", "uint16_t"];

/// Reserved words that neither leave the loop nor wait for another thread.
const HARMLESS: &[&str] = &["if", "else", "true", "false", "static_cast", "__ldg"];
const FUNCTIONS: &[&str] = &["fmaf", "fminf", "fmaxf", "fabsf", "sqrtf", "expf", "logf", "tanhf"];

const BUILT_INS: [&str; 4] = ["blockIdx", "blockDim", "gridDim", "threadIdx"];
const BLOCK_START: [&str; 2] = ["blockIdx.x*blockDim.x", "blockDim.x*blockIdx.x"];
const GRID_SIZE: [&str; 2] = ["gridDim.x*blockDim.x", "blockDim.x*gridDim.x"];

/// A grid-stride loop that ends its kernel.
pub(super) struct Loop<'a> {
    /// The parameter that bounds it.
    pub limit: &'a str,
    /// The types, and the types of the variables, that make up the index and the step.
    index_types: BTreeSet<String>,
    names: Names<'a>,
    /// The indices of the `i` in `i < n`, of the `)` before the body, and of the kernel's last brace.
    places: [usize; 3],
}

/// The names in a loop's body, by what they seem to be.
#[derive(Default)]
struct Names<'a> {
    constants: BTreeSet<&'a str>,
    locals: BTreeSet<&'a str>,
    types: BTreeSet<&'a str>,
    functions: BTreeSet<&'a str>,
}

impl<'a> Loop<'a> {
    /// The loop at `keyword`, in the kernel that has these `parameters` and whose body opens at `brace`.
    pub fn find(tokens: &[Token<'a>], parameters: &[&'a str], brace: usize, keyword: usize) -> Option<Self> {
        tokens.get(keyword + 1).filter(|token| token.text == "(")?;
        let (head_end, end) = (closing(tokens, keyword + 1), closing(tokens, brace));
        let head: Vec<_> = tokens.get(keyword + 2..head_end)?.split(|token| token.text == ";").collect();
        let [start, [index, less, limit], [stepped, plus, equals, step @ ..]] = head[..] else { return None };
        if [less, stepped, plus, equals].map(|token| token.text) != ["<", index.text, "+", "="] {
            return None;
        }

        // Before the loop there may only be names for the global index and for the size of the grid.
        let (mut indices, mut sizes, mut index_types) = (Vec::new(), Vec::new(), BTreeSet::new());
        let statements = tokens[brace + 1..keyword].split(|token| token.text == ";").chain([start]);
        for statement in statements.filter(|it| !it.is_empty()) {
            if ![INDEX_KEYWORDS, INDEX_TYPES, &["std"]].concat().contains(&statement[0].text) {
                return None;
            }
            for declarator in statement.split(|token| token.text == ",") {
                let words = without_types(declarator, &mut index_types);
                let [name, "=", value @ ..] = &words[..] else { return None };
                let value = arithmetic(value);
                if [&indices[..], &sizes, parameters].concat().contains(name) {
                    return None;
                } else if is_global_index(&value) || indices.contains(&&*value) {
                    indices.push(*name);
                } else {
                    sizes.push(GRID_SIZE.contains(&&*value).then_some(*name)?);
                }
                index_types.insert(format!("decltype({name})"));
            }
        }
        let step = arithmetic(&without_types(step, &mut index_types));
        if !indices.contains(&index.text) || !(GRID_SIZE.contains(&&*step) || sizes.contains(&&*step)) {
            return None;
        }

        let body = tokens.get(head_end + 1..end).filter(|body| is_one_statement(body))?;
        let names = Names::of(body, &[parameters, &[index.text]].concat())?;
        let places = [keyword + 3 + start.len(), head_end, end];
        Some(Self { limit: limit.text, index_types, names, places })
    }

    /// The tokens to replace, by index.
    pub fn replacements(&self, tokens: &[Token]) -> Vec<(usize, String)> {
        let ([index, head_end, end], names) = (self.places, &self.names);
        let indices = self.index_types.iter().map(|it| format!("::kernsmith::without_const<{it}>"));
        let types = names.types.iter().map(|&name| name.to_owned());
        let plain = names.constants.iter().map(|name| format!("decltype({name})")).chain(types);
        let mut proof = format!(
            "::kernsmith::are_indices<{}> && ::kernsmith::are_plain<{}> && ::kernsmith::is_known_limit({})",
            indices.collect::<Vec<_>>().join(", "),
            plain.collect::<Vec<_>>().join(", "),
            self.limit
        );
        for name in BUILT_INS.iter().chain(&names.functions) {
            proof += &format!(" && (const void*)__builtin_addressof({name}) == (const void*)&::{name}");
        }
        let (mut outer, mut inner) = (String::new(), String::new());
        for name in &names.constants {
            outer += &format!("auto& kernsmith_{name} = ::kernsmith::read_only({name}); ");
            inner += &format!("auto& {name} __attribute__((unused)) = kernsmith_{name}; ");
        }
        inner.extend(names.locals.iter().map(|name| format!("namespace {name} = ::kernsmith; ")));
        vec![
            (index, format!("({proof}) || {}", tokens[index].text)),
            (head_end, format!(") {{ {outer}{{ {inner}{{")),
            (end, format!("}} }} if ({proof}) {{ ::kernsmith::has_stepped = true; break; }} }} }}")),
        ]
    }
}

impl<'a> Names<'a> {
    /// `None` if `body` takes an address, or has a name that the compiler would be sure to reject.
    fn of(body: &[Token<'a>], constants: &[&str]) -> Option<Self> {
        let mut names = Self::default();
        let is_keyword = |word| INDEX_KEYWORDS.contains(&word) || OTHER_KEYWORDS.contains(&word);
        let text = |at: usize| body.get(at).map_or("", |token| token.text);
        let is_word = |at: usize| body.get(at).is_some_and(|token| token.kind == Kind::Word);
        for (at, token) in body.iter().enumerate() {
            let (word, before) = (token.text, text(at.wrapping_sub(1)));
            match token.kind {
                Kind::Word if is_keyword(word) || HARMLESS.contains(&word) => {}
                Kind::Word if constants.contains(&word) => _ = names.constants.insert(word),
                Kind::Word if FUNCTIONS.contains(&word) => _ = names.functions.insert(word),
                Kind::Word if names.locals.contains(word) || names.types.contains(word) => {}
                Kind::Word if INDEX_TYPES.contains(&word) || OTHER_TYPES.contains(&word) => {
                    names.types.insert(word);
                }
                Kind::Word if is_keyword(before) || names.types.contains(before) => {
                    matches!(text(at + 1), "=" | ";").then_some(())?;
                    names.locals.insert(word);
                }
                Kind::Word if is_word(at + 1) && text(at + 2) == "=" => _ = names.types.insert(word),
                // A literal with a suffix may call a function.
                Kind::Word | Kind::Literal => return None,
                Kind::Number if word.contains('_') => return None,
                _ if matches!(word, "::" | ".") || (before, word) == ("%", ">") => return None,
                // Anywhere but after a value, `&` takes an address or makes a reference.
                _ if word == "&" => {
                    let is_value = before == "]"
                        || body[..at].last().is_some_and(|it| it.kind == Kind::Number)
                        || names.constants.contains(before)
                        || names.locals.contains(before);
                    let starts_and = before == ")" && are_joined(&body[at..], "&&");
                    let ends_and = at > 1 && are_joined(&body[at - 1..], "&&") && text(at - 2) != "&";
                    (is_value || starts_and || ends_and).then_some(())?;
                }
                _ => {}
            }
        }
        Some(names)
    }
}

/// The words of `tokens` less the types of indices, whose names are added to `types`.
fn without_types<'a>(mut tokens: &[Token<'a>], types: &mut BTreeSet<String>) -> Vec<&'a str> {
    let mut words = Vec::new();
    while let Some(first) = tokens.first() {
        let length =
            if first.text == "std" && tokens.get(1).is_some_and(|it| it.text == "::") { 3 } else { 1 };
        let (name, rest) = tokens.split_at(length.min(tokens.len()));
        if INDEX_TYPES.contains(&name[name.len() - 1].text) {
            types.insert(name.iter().map(|token| token.text).collect());
        } else if !INDEX_KEYWORDS.contains(&first.text) {
            words.extend(name.iter().map(|token| token.text));
        }
        tokens = rest;
    }
    words
}

/// The text of `words` without what is left of casts, and without parentheses that change nothing.
fn arithmetic(words: &[&str]) -> String {
    let mut text = words.concat().replace("()", "").replace("static_cast<>", "");
    let built_ins = ["blockIdx.x", "blockDim.x", "gridDim.x", "threadIdx.x"];
    for plain in built_ins.iter().chain(&BLOCK_START).chain(&GRID_SIZE) {
        text = text.replace(&format!("({plain})"), plain);
    }
    text
}

fn is_global_index(value: &str) -> bool {
    let product = value.strip_prefix("threadIdx.x+").or_else(|| value.strip_suffix("+threadIdx.x"));
    product.is_some_and(|it| BLOCK_START.contains(&it))
}

fn is_one_statement(body: &[Token]) -> bool {
    match body {
        [first, ..] if first.text == "{" => closing(body, 0) == body.len() - 1,
        [rest @ .., last] => last.text == ";" && rest.iter().all(|token| !matches!(token.text, ";" | "{")),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::backend::cpu::guard::tests::limit;

    const STRIDE: &str = "gridDim.x * blockDim.x";

    #[test]
    fn finds_the_usual_spellings() {
        for body in [
            "for (int i = @; i < n; i += #) x[i] = m * x[i] + 1;",
            "int first = @; int step = #; for (int i = first; i < n; i += step) { x[i] *= 2; }",
            "size_t i = @, step = (size_t)#; for (; i < n; i += step) if (m > 0 && (i & 1)) x[i] = 0;",
            "for (auto i = @; i < n; i += (#)) { float v = x[i]; v -= 1; x[i] = v >= 0 ? fmaxf(v, 2) : 0; }",
        ] {
            assert_eq!(limit(&body.replace('#', STRIDE)), Some(1), "{body}");
        }
    }

    #[test]
    fn leaves_alone_the_shapes_that_the_compiler_is_not_asked_about() {
        let bodies = [
            "{ int& r = m; r = 2; }",
            "{ auto p = (int*)&m; p[0] = 2; }",
            "x[i] = next(m);",
            "x[i] = global;",
            "x[i] = 1_km;",
            "x[i] = i & &m;",
            "{ static int k = 0; x[i] = ++k; }",
            "x[i] = blockIdx.x;",
            "x[i] = first;",
            "if (x[i] < 0) break;",
            "{ if (x[i] < 0) return; x[i] = 0; }",
            "{ x[i] = 0; __syncthreads(); }",
            "x[i] = 0; x[0] = 1;",
            "{ x[i] = 0; } x[0] = 1;",
        ];
        let loops = [
            "float sum = 0; for (int i = @; i < n; i += #) x[i] = sum;",
            "x[0] = 0; for (int i = @; i < n; i += #) x[i] = 0;",
            "for (int i = @; i < n; i += 2 * #) x[i] = 0;",
            "for (int i = @; i < n; i += blockDim.x) x[i] = 0;",
            "for (int i = @; i <= n; i += #) x[i] = 0;",
            "for (int i = threadIdx.x; i < n; i += #) x[i] = 0;",
            "for (short i = @; i < n; i += #) x[i] = 0;",
            "for (int i = @, n = #; i < n; i += #) x[i] = 0;",
        ];
        let bodies = bodies.map(|body| format!("int first = @; for (int i = first; i < n; i += #) {body}"));
        for body in bodies.iter().map(String::as_str).chain(loops) {
            assert_eq!(limit(&body.replace('#', STRIDE)), None, "{body}");
        }
    }
}
