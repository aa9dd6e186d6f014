//! Finds kernels that are one simple grid-stride loop, so that their threads can take each step together.
//!
//! ```text
//! for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
//! ```
//!
//! Thread by thread, this neither vectorises nor reads memory in order. But if a thread carries nothing except `i`
//! from step to step, its second step is the first step of a thread `gridDim.x` blocks further on. So in full blocks
//! the loop ends after one step, and `entry.h` goes on to those further blocks.
//!
//! Tokens can show that only for plain arithmetic, and any other loop is left as it is.

use super::{INDEX_TYPES, arithmetic, is_global_index, is_grid_size};
use crate::compile::source::lexer::{Kind, Token, closing, split_commas};

const OTHER_TYPES: &[&str] =
    &["float", "double", "bool", "char", "short", "signed", "int8_t", "uint8_t", "int16_t", "uint16_t"];

/// Words that neither leave the loop nor wait for another thread. Users cannot redefine the C library's functions.
const HARMLESS: &[&str] = &[
    "if",
    "else",
    "true",
    "false",
    "static_cast",
    "__ldg",
    "fmaf",
    "fminf",
    "fmaxf",
    "fabsf",
    "sqrtf",
    "expf",
    "logf",
    "tanhf",
];

/// A grid-stride loop that ends its kernel.
pub(super) struct Loop<'a> {
    /// The parameter that bounds it.
    pub limit: &'a str,
    /// The parameters that it uses. Operators of a class could do anything, so the compiler must rule those out.
    used: Vec<&'a str>,
    /// The indices of the `i` in `i < n`, of the `)` before the body, and of the kernel's last brace.
    places: [usize; 3],
}

impl<'a> Loop<'a> {
    /// The loop at `keyword`, in the kernel whose body opens at `brace`.
    pub fn find(
        tokens: &[Token<'a>],
        parameters: &[Token<'a>],
        brace: usize,
        keyword: usize,
    ) -> Option<Self> {
        tokens.get(keyword + 1).filter(|token| token.text == "(")?;
        let (head_end, end) = (closing(tokens, keyword + 1), closing(tokens, brace));
        let head: Vec<_> = tokens.get(keyword + 2..head_end)?.split(|token| token.text == ";").collect();
        let [start, [index, less, limit], [stepped, plus, equals, step @ ..]] = head[..] else { return None };
        if [less, stepped, plus, equals].map(|token| token.text) != ["<", index.text, "+", "="] {
            return None;
        }

        // Before the loop there may only be names for the global index and for the size of the grid.
        let (mut indices, mut sizes) = (Vec::new(), Vec::new());
        let statements = tokens[brace + 1..keyword].split(|token| token.text == ";").chain([start]);
        for statement in statements.filter(|it| !it.is_empty()) {
            statement.first().filter(|token| INDEX_TYPES.contains(&token.text))?;
            for declarator in statement.split(|token| token.text == ",").map(arithmetic) {
                let (name, value) = declarator.split_once('=')?;
                let is_taken = indices.iter().chain(&sizes).any(|it| it == name) || name == limit.text;
                if is_taken || name.contains(['&', '*']) {
                    return None;
                } else if is_global_index(value) || indices.iter().any(|it| it == value) {
                    indices.push(name.to_owned());
                } else {
                    sizes.push(is_grid_size(value).then(|| name.to_owned())?);
                }
            }
        }
        let step = arithmetic(step);
        if !indices.iter().any(|it| it == index.text) || !(is_grid_size(&step) || sizes.contains(&step)) {
            return None;
        }

        let body = tokens.get(head_end + 1..end).filter(|body| is_one_statement(body))?;
        let mentions = |name: &str| body.iter().any(|token| token.text == name);
        if indices.iter().any(|name| name != index.text && mentions(name)) {
            return None;
        }
        let (mut carried, mut types) = (vec![index.text], [INDEX_TYPES, OTHER_TYPES].concat());
        for declaration in split_commas(parameters) {
            let (name, type_name) = declaration.split_last()?;
            if mentions(name.text) {
                type_name.iter().all(|token| token.kind == Kind::Word || token.text == "*").then_some(())?;
                carried.push(name.text);
                types.extend(
                    type_name.iter().filter(|token| token.kind == Kind::Word).map(|token| token.text),
                );
            }
        }
        let places = [keyword + 3 + start.len(), head_end, end];
        keeps_to_itself(body, &carried, &types).then(|| Self {
            limit: limit.text,
            used: carried.split_off(1),
            places,
        })
    }

    /// The tokens to replace, by index. `parameter` is the number of the limit.
    pub fn replacements(&self, tokens: &[Token], parameter: usize) -> Vec<(usize, String)> {
        let [index, head_end, end] = self.places;
        let types: String = self.used.iter().map(|name| format!(", decltype({name})")).collect();
        let is_full = format!("::kernsmith::steps_together<{parameter}{types}>()");
        vec![
            (index, format!("{is_full} || {}", tokens[index].text)),
            (head_end, ") {".into()),
            (end, format!("if ({is_full}) {{ ::kernsmith::has_stepped = true; break; }} }} }}")),
        ]
    }
}

fn is_one_statement(body: &[Token]) -> bool {
    match body {
        [first, ..] if first.text == "{" => closing(body, 0) == body.len() - 1,
        [rest @ .., last] => last.text == ";" && rest.iter().all(|token| !matches!(token.text, ";" | "{")),
        [] => false,
    }
}

/// Whether `body` uses only what it declares and the variables in `carried`, and cannot change the latter.
fn keeps_to_itself(body: &[Token], carried: &[&str], types: &[&str]) -> bool {
    let is_operator = |token: &Token| token.kind == Kind::Punctuation && "+-*/%&|^<>=!~".contains(token.text);
    let declared =
        body.windows(3).filter(|it| types.contains(&it[0].text) && matches!(it[2].text, "=" | ";"));
    let locals: Vec<_> = declared.map(|it| it[1].text).filter(|name| !carried.contains(name)).collect();
    let mut before = body[0];
    body.chunk_by(|left, right| is_operator(left) && is_operator(right)).all(|run| {
        let (text, left) = (run.iter().map(|token| token.text).collect::<String>(), before);
        before = run[0];
        if !is_operator(&run[0]) {
            let is_known = [carried, types, &locals, HARMLESS].iter().any(|it| it.contains(&run[0].text));
            return is_known || (run[0].kind != Kind::Word && text != "::");
        }
        let may_change = left.text == "]" || locals.contains(&left.text);
        if text.contains("++") || text.contains("--") {
            false
        } else if text.contains('&') {
            // Anywhere but between two values, this takes an address or makes a reference.
            let is_value = may_change || left.kind == Kind::Number || carried.contains(&left.text);
            (text == "&" && is_value) || (text == "&&" && (is_value || left.text == ")"))
        } else {
            may_change
                || !text.contains('=')
                || ["==", "!=", "<=", ">="].iter().any(|it| text.starts_with(it))
        }
    })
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
    fn leaves_alone_every_loop_whose_steps_may_depend_on_each_other() {
        let bodies = [
            "x[i] = m++;",
            "{ m += 2; x[i] = m; }",
            "{ m <<= 1; x[i] = m; }",
            "{ (m) = 2; x[i] = m; }",
            "{ { int m = 0; } m = 2; }",
            "{ x += 1; x[0] = 0; }",
            "{ x[i] = 0; i = i + 1; }",
            "{ int& r = m; r = 2; }",
            "{ auto p = (int*)&m; p[0] = 2; }",
            "x[i] = next(m);",
            "x[i] = global;",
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
