//! Divides preprocessed tokens into declarations, and tells what each declares. It does not look inside functions.

use std::ops::Range;

use super::lexer::{Kind, Token, closing, closing_angle, split_commas};

/// Words whose parentheses are not a parameter list.
pub(super) const ATTRIBUTES: [&str; 12] = [
    "__launch_bounds__",
    "__maxnreg__",
    "__cluster_dims__",
    "__attribute__",
    "__declspec",
    "__align__",
    "__builtin_align__",
    "alignas",
    "decltype",
    "__typeof__",
    "typeof",
    "_Pragma",
];

/// Namespaces and classes may be nested this deep.
const MOST_DEPTH: usize = 100;

/// What a declaration is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Form {
    Function,
    /// A class or an enumeration.
    Type,
    /// `typedef`, `using`, or another name for a namespace.
    Alias,
    UsingNamespace,
    Assertion,
    #[default]
    Variable,
}

/// A declaration in a namespace or a class. Positions are indices of tokens.
#[derive(Debug, Default)]
pub(crate) struct Declaration<'a> {
    pub form: Form,
    pub tokens: Range<usize>,
    /// Each name that it introduces. That of every operator is `operator`.
    pub names: Vec<&'a str>,
    /// Its namespace, as a prefix for names.
    pub scope: String,
    /// The number of the class inside which it stands.
    pub parent: Option<usize>,
    /// The `Grid` of `Grid<T>::size`.
    pub qualifier: Option<&'a str>,
    /// What stands between the first `template <` and its `>`.
    pub template: Option<Range<usize>>,
    /// The `(` of a function's parameters.
    pub parameters: Option<usize>,
    /// The `{` of a function, a class or an enumeration.
    pub body: Option<usize>,
}

impl<'a> Declaration<'a> {
    /// The first name, or nothing.
    pub fn name(&self) -> &'a str {
        self.names.first().copied().unwrap_or_default()
    }

    /// Whether `word` is among its specifiers.
    pub fn is_marked(&self, tokens: &[Token], word: &str) -> bool {
        self.head(tokens).any(|token| token.text == word)
    }

    /// Its tokens up to a body or an initialiser, without the template's parameters.
    pub fn head<'t>(&self, tokens: &'t [Token<'t>]) -> impl Iterator<Item = &'t Token<'t>> + use<'t> {
        let start = self.template.as_ref().map_or(self.tokens.start, |list| list.end);
        let is_function = self.form == Form::Function;
        let head = &tokens[start..self.body.unwrap_or(self.tokens.end).max(start)];
        head.iter().take_while(move |token| is_function || !matches!(token.text, "=" | "{"))
    }
}

/// The declarations in order, each class before its members, or `None` if brackets do not match.
pub(crate) fn outline<'a>(tokens: &[Token<'a>]) -> Option<Vec<Declaration<'a>>> {
    let mut open = Vec::new();
    for token in tokens {
        match token.text {
            "(" | "[" | "{" => open.push(token.text),
            ")" | "]" | "}" if !matches!([open.pop()?, token.text], ["(", ")"] | ["[", "]"] | ["{", "}"]) => {
                return None;
            }
            _ => {}
        }
    }
    let mut reader = Reader { tokens, found: Vec::new() };
    open.is_empty().then(|| reader.read(0..tokens.len(), "", None, 0))??;
    Some(reader.found)
}

struct Reader<'t, 'a> {
    tokens: &'t [Token<'a>],
    found: Vec<Declaration<'a>>,
}

impl<'a> Reader<'_, 'a> {
    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn read(&mut self, range: Range<usize>, scope: &str, parent: Option<usize>, depth: usize) -> Option<()> {
        let mut at = range.start;
        while at < range.end && depth <= MOST_DEPTH {
            if self.text(at) == ";" {
                at += 1;
            } else if matches!(self.text(at), "public" | "protected" | "private") {
                at += 2;
            } else if let Some((open, name)) = self.namespace(at) {
                at = closing(self.tokens, open) + 1;
                self.read(open + 1..at - 1, &format!("{scope}{name}"), None, depth + 1)?;
            } else {
                let found =
                    Declaration { scope: scope.to_owned(), parent, ..self.declaration(at..range.end) };
                let is_class = found.form == Form::Type && !found.is_marked(self.tokens, "enum");
                let members = found.body.filter(|_| is_class);
                at = found.tokens.end;
                self.found.push(found);
                if let Some(open) = members {
                    self.read(
                        open + 1..closing(self.tokens, open),
                        scope,
                        Some(self.found.len() - 1),
                        depth + 1,
                    )?;
                }
            }
        }
        (depth <= MOST_DEPTH).then_some(())
    }

    /// The `{` of the `namespace a::b` or `extern "C"` at `start`, and the prefix that it adds to names.
    fn namespace(&self, start: usize) -> Option<(usize, String)> {
        let mut at = start + usize::from(self.text(start) == "inline") + 1;
        if self.text(start) == "extern" && self.tokens.get(at)?.kind == Kind::Literal {
            return (self.text(at + 1) == "{").then(|| (at + 1, String::new()));
        }
        let mut prefix = (self.text(at - 1) == "namespace").then(String::new)?;
        loop {
            match self.text(at) {
                "{" => return Some((at, prefix)),
                "=" | ";" | "}" | "" => return None,
                _ if self.text(at + 1) == "(" => at = closing(self.tokens, at + 1),
                "::" | "inline" => {}
                name => prefix += &format!("{name}::"),
            }
            at += 1;
        }
    }

    /// The declaration with which `range` starts.
    fn declaration(&self, range: Range<usize>) -> Declaration<'a> {
        let (tokens, mut found) = (self.tokens, Declaration::default());
        // The latest word that may be a declared name, and whether the current declarator is past its name.
        let (mut word, mut is_named) = (None, false);
        let mut at = range.start;
        while at < range.end {
            let (text, next) = (self.text(at), self.text(at + 1));
            let is_open = found.form == Form::Variable && found.names.is_empty();
            match text {
                _ if ATTRIBUTES.contains(&text) && next == "(" => at = closing(tokens, at + 1),
                "template" if next == "<" => {
                    let end = closing_angle(tokens, at + 1).unwrap_or(at + 2).min(range.end);
                    found.template.get_or_insert((at + 2).min(end)..end);
                    at = end;
                }
                "using" if next == "namespace" => found.form = Form::UsingNamespace,
                "typedef" | "using" | "namespace" | "concept" if is_open => found.form = Form::Alias,
                "static_assert" => (found.form, is_named) = (Form::Assertion, true),
                "struct" | "class" | "union" | "enum" if is_open && !is_named => found.form = Form::Type,
                "operator" if !is_named && found.form != Form::Alias => {
                    word = Some(text);
                    at = (at + 2..range.end).find(|&at| self.text(at) == "(").map_or(at, |open| open - 1);
                }
                "::" if !is_named => found.qualifier = word,
                "<" if !is_named => at = closing_angle(tokens, at).unwrap_or(at),
                "[" if next == "[" => at = closing(tokens, at),
                "(" if !is_named => {
                    let close = closing(tokens, at);
                    if matches!(next, "*" | "&") || [self.text(at + 2), self.text(at + 3)] == ["::", "*"] {
                        word = tokens[at..close].iter().rfind(|it| it.kind == Kind::Word).map(|it| it.text);
                    } else if found.form != Form::Alias && found.body.is_none() && !self.is_value(at + 1) {
                        (found.form, found.parameters) = (Form::Function, Some(at));
                        found.names.extend(word);
                        at = self.function_end(close + 1..range.end, &mut found.body);
                        break;
                    }
                    found.names.extend(word.take());
                    (at, is_named) = (close, true);
                }
                "{" if found.body.is_none() && self.opens_type(range.start..at) => {
                    found.names.extend(word.take());
                    let close = closing(tokens, at);
                    if tokens[range.start..at].iter().any(|token| token.text == "enum") {
                        found.names.extend(
                            split_commas(&tokens[at + 1..close]).filter_map(|it| Some(it.first()?.text)),
                        );
                    }
                    (found.form, found.body, at, is_named) = (Form::Type, Some(at), close, false);
                }
                "," | ";" | "=" | ":" | "(" | "[" | "{" => {
                    found.names.extend(word.take());
                    if text == ";" {
                        break;
                    } else if matches!(text, "(" | "[" | "{") {
                        at = closing(tokens, at);
                    }
                    // After a comma in a list of base classes or template arguments, no name is declared.
                    is_named =
                        text != "," || (is_named && found.form != Form::Variable && !self.is_typedef(&range));
                }
                "<" if tokens[at - 1].kind == Kind::Word => at = closing_angle(tokens, at).unwrap_or(at),
                "final" | "const" | "struct" | "class" | "union" | "enum" => {}
                _ if tokens[at].kind == Kind::Word && !is_named => {
                    found.qualifier =
                        found.qualifier.filter(|_| matches!(self.text(at.wrapping_sub(1)), "::" | "~"));
                    word = Some(text);
                }
                _ => {}
            }
            at += 1;
        }
        Declaration { tokens: range.start..range.end.min(at + 1), ..found }
    }

    fn is_typedef(&self, range: &Range<usize>) -> bool {
        self.text(range.start) == "typedef"
    }

    /// Whether a list in parentheses that starts here holds values, as in `dim3 block(16, 16)`.
    fn is_value(&self, at: usize) -> bool {
        matches!(self.tokens[at].kind, Kind::Number | Kind::Literal)
            || matches!(self.text(at), "-" | "(" | "sizeof")
    }

    /// Whether the `{` after `head` opens a class or an enumeration, and not an initialiser.
    fn opens_type(&self, head: Range<usize>) -> bool {
        let mut at = head.start;
        let mut has_keyword = false;
        while at < head.end {
            match self.text(at) {
                "<" => at = closing_angle(self.tokens, at).unwrap_or(at),
                "=" => return false,
                text => has_keyword |= matches!(text, "struct" | "class" | "union" | "enum"),
            }
            at += 1;
        }
        has_keyword
    }

    /// The last token of a function, from what follows its parameters.
    fn function_end(&self, range: Range<usize>, body: &mut Option<usize>) -> usize {
        let (mut at, mut has_initializers) = (range.start, false);
        while at < range.end {
            match self.text(at) {
                ";" => break,
                ":" => has_initializers = true,
                "{" if !has_initializers || matches!(self.text(at - 1), ")" | "}" | ".") => {
                    body.get_or_insert(at);
                    at = closing(self.tokens, at);
                    if self.text(at + 1) != "catch" {
                        break;
                    }
                }
                "(" | "[" | "{" => at = closing(self.tokens, at),
                _ => {}
            }
            at += 1;
        }
        at
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::source::lexer::tokenize;

    const SOURCE: &str = r#"
        namespace a::b { extern "C" { int x = f(1, 2), y[2] = {1, 2}; } }
        template <class T = A<int>> struct __align__(8) P final : Q<T, 1>, R {
            public: P() : u{1}, v(2) {} bool operator<(P) const; int u, v; };
        typedef struct { int w; } S, *Ptr;
        typedef void (*Call)(int);
        enum class E : int { one = 1, two };
        template <class T> std::vector<T> P<T>::get(int i = 0) try { } catch (...) { }
        const dim3 block(16, 16);
        using namespace std; namespace cg = cooperative_groups; using V = W<1, 2>;
        struct S* find(void) { return 0; }
        typedef S& (P::*Member)(int);
    "#;

    #[test]
    fn each_declaration_has_its_form_and_names() {
        let found = outline(&tokenize(SOURCE)).unwrap();
        let described = found.iter().map(|it| format!("{:?} {}{}", it.form, it.scope, it.names.join(",")));
        let expected = "Variable a::b::x,y; Type P; Function P; Function operator; Variable u,v; Type S,Ptr; Variable w; \
            Alias Call; Type E,one,two; Function get; Variable block; UsingNamespace std; Alias cg; Alias V; Function find; \
            Alias Member";
        assert_eq!(described.collect::<Vec<_>>().join("; "), expected);
        assert_eq!((found[9].qualifier, found[3].parent), (Some("P"), Some(1)));
    }

    #[test]
    fn any_run_of_tokens_is_divided_or_refused() {
        let tokens = tokenize(SOURCE);
        for (start, end) in (0..tokens.len()).flat_map(|end| (0..end).map(move |start| (start, end))) {
            let found = outline(&tokens[start..end]).unwrap_or_default();
            assert!(found.iter().all(|it| it.tokens.end <= end - start));
        }
    }
}
