//! Finds the kernels and globals that a source declares, by looking at its tokens.
//!
//! Macros and `#if` can defeat the scan, so back ends treat its names as guesses.

use super::lexer::{Kind, Token, closing, split_commas, tokenize};
use super::outline::ATTRIBUTES;

/// Qualified names declared at namespace scope. Templates are left out, since they have no code yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Declarations {
    /// `__global__` functions that have a body. An overloaded name appears once for each.
    pub kernels: Vec<String>,
    /// `__device__` and `__constant__` variables.
    pub globals: Vec<String>,
}

/// The kernels and globals of `text`.
pub(crate) fn declarations(text: &str) -> Declarations {
    let mut found = Declarations::default();
    for_each_declaration(text, |scope, head, has_body| {
        let has = |word| head.iter().take_while(|token| token.text != "{").any(|token| token.text == word);
        if has("template") {
        } else if has("__global__") {
            let name = function_name(head).filter(|_| has_body);
            found.kernels.extend(name.map(|(name, _)| format!("{scope}{name}")));
        } else if (has("__device__") || has("__constant__"))
            && !["extern", "operator", "__shared__", "typedef"].into_iter().any(has)
        {
            let names = split_commas(head).map_while(variable_name);
            found.globals.extend(names.map(|name| format!("{scope}{name}")));
        }
    });
    found
}

/// The byte offset of parameter `index` of `kernel`, which may be a template instance.
pub(crate) fn parameter_offset(text: &str, kernel: &str, index: usize) -> Option<usize> {
    parameter_lists(text, kernel, |tokens| Some(tokens.first()?.offset))
        .into_iter()
        .find_map(|list| *list.get(index)?)
}

/// The names of the parameters of each function that is called `kernel`.
pub(crate) fn parameter_names(text: &str, kernel: &str) -> Vec<Vec<Option<String>>> {
    const NOT_NAMES: [&str; 13] = [
        "const",
        "volatile",
        "__restrict__",
        "__restrict",
        "bool",
        "char",
        "short",
        "int",
        "long",
        "unsigned",
        "signed",
        "float",
        "double",
    ];
    parameter_lists(text, kernel, |tokens| {
        let declarator = tokens.split(|token| matches!(token.text, "=" | "[")).next()?;
        let [.., before, name] = declarator else { return None };
        let follows_type = before.text != "::"
            && (declarator.len() > 2 || !matches!(before.text, "const" | "struct" | "enum"));
        (name.kind == Kind::Word && follows_type && !NOT_NAMES.contains(&name.text))
            .then(|| name.text.to_owned())
    })
}

fn parameter_lists<T>(text: &str, kernel: &str, read: impl Fn(&[Token]) -> T) -> Vec<Vec<T>> {
    let wanted = kernel.split(['<', '(']).next().unwrap_or(kernel).trim();
    let mut lists = Vec::new();
    for_each_declaration(text, |scope, head, has_body| {
        if let Some((name, open)) = function_name(head).filter(|_| has_body)
            && format!("{scope}{name}") == wanted
        {
            let parameters = head.get(open + 1..closing(head, open)).unwrap_or_default();
            lists.push(split_commas(parameters).map(&read).collect());
        }
    });
    lists
}

/// Where each `#define` of `name` is.
pub(crate) fn macro_definitions(text: &str, name: &str) -> Vec<std::ops::Range<usize>> {
    let tokens = tokenize(text);
    let lines = tokens.chunk_by(|_, next| !next.starts_line);
    let defines = lines.filter(|line| line.iter().take(3).map(|token| token.text).eq(["#", "define", name]));
    defines.map(|line| line[0].offset..line[line.len() - 1].end()).collect()
}

/// Calls `visit` with the namespace prefix and tokens of each declaration, up to its `;` or function body.
fn for_each_declaration(text: &str, mut visit: impl FnMut(&str, &[Token], bool)) {
    let mut tokens = tokenize(text);
    tokens.retain(|token| !token.directive);
    let mut scopes: Vec<String> = Vec::new();
    let (mut start, mut index) = (0, 0);
    while index < tokens.len() {
        let head = &tokens[start..index];
        let mut ends_head = true;
        match tokens[index].text {
            ";" => visit(&scopes.concat(), head, false),
            "}" => drop(scopes.pop()),
            "{" => match scope_opened_by(head) {
                Some(scope) => scopes.push(scope),
                None => {
                    ends_head = !is_initialized(head) && function_name(head).is_some();
                    if ends_head {
                        visit(&scopes.concat(), head, true);
                    }
                    index = closing(&tokens, index);
                }
            },
            "(" => (index, ends_head) = (closing(&tokens, index), false),
            _ => ends_head = false,
        }
        index += 1;
        if ends_head {
            start = index;
        }
    }
}

/// The prefix that `namespace a::b` or `extern "C"` adds to names.
fn scope_opened_by(head: &[Token]) -> Option<String> {
    if let [.., keyword, language] = head
        && keyword.text == "extern"
        && language.kind == Kind::Literal
    {
        return Some(String::new());
    }
    let keyword = head.iter().rposition(|token| token.text == "namespace")?;
    let words = head[keyword + 1..].iter().filter(|token| token.kind == Kind::Word);
    Some(words.map(|token| format!("{}::", token.text)).collect())
}

fn is_initialized(head: &[Token]) -> bool {
    !head.iter().any(|token| matches!(token.text, "template" | "operator"))
        && without_attributes(head).take_while(|&at| head[at].text != "(").any(|at| head[at].text == "=")
}

/// The indices of the tokens that are not in an attribute such as `__launch_bounds__(256)`.
fn without_attributes(head: &[Token]) -> impl Iterator<Item = usize> {
    let mut next = 0;
    std::iter::from_fn(move || {
        while next + 1 < head.len() && ATTRIBUTES.contains(&head[next].text) {
            next = closing(head, next + 1) + 1;
        }
        next += 1;
        (next <= head.len()).then(|| next - 1)
    })
}

/// The possibly qualified name before the parameter list, and the index of the list's `(`.
fn function_name(head: &[Token]) -> Option<(String, usize)> {
    let open = without_attributes(head).find(|&at| head[at].text == "(")?;
    let mut start = open.checked_sub(1)?;
    while start >= 2 && head[start - 1].text == "::" {
        start -= 2;
    }
    Some((head[start..open].iter().map(|token| token.text).collect(), open))
}

/// The name in one declarator of a variable, or `None` for a function.
fn variable_name<'a>(declarator: &[Token<'a>]) -> Option<&'a str> {
    let mut name = None;
    for token in without_attributes(declarator).map(|at| &declarator[at]) {
        match token.text {
            "(" => return None,
            "=" | "[" | "{" => break,
            _ if token.kind == Kind::Word => name = Some(token.text),
            _ => {}
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"
        #define FAKE __global__ void in_macro() {}
        // __global__ void in_comment() {}
        struct __align__(8) Pair { __device__ int get() { return 1; } };
        __constant__ float weights[2] = {1, 2}, bias;
        __device__ Pair operator+(Pair a, Pair b) { return a; }
        __device__ float helper(float x = 1) { return x; }
        extern "C" { __global__ void __launch_bounds__(64, 2) first(int* a, Map<int, int> b, int c) {} }
        namespace a::b { namespace { __device__ unsigned count = f(3); }
            __global__ void declared(int);
            template <class T = int> __global__ void generic(T x) {}
            static __global__ void second() { if (1) {} } }
        extern "C" __global__ void third() {}
    "#;

    #[test]
    fn finds_definitions_with_their_namespaces() {
        let found = declarations(SOURCE);
        assert_eq!(found.kernels, ["first", "a::b::second", "third"]);
        assert_eq!(found.globals, ["weights", "bias", "a::b::count"]);
    }

    #[test]
    fn finds_parameters() {
        assert_eq!(parameter_offset(SOURCE, "first", 2), SOURCE.find("int c"));
        assert_eq!(parameter_offset(SOURCE, "a::b::generic<float>", 0), SOURCE.find("T x"));
    }

    #[test]
    fn unfinished_text_finds_no_more_than_the_whole() {
        for end in 0..SOURCE.len() {
            assert!(declarations(&SOURCE[..end]).kernels.len() <= 3);
        }
    }
}
