//! Expands the user's macros, and remembers from which text each token came.

use std::collections::HashMap;
use std::rc::Rc;

use typed_arena::Arena;

use crate::compile::source::lexer::{Kind, Token, spell, tokenize};

/// Past these limits, expansion fails.
const MOST_TOKENS: usize = 20_000_000;
const MOST_DEPTH: usize = 200;

/// Bytes of one of a unit's files: a token, or the whole use of a macro.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

/// A token and the text that stands for it.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub token: Token<'a>,
    pub span: Span,
    /// Whether it names a macro within that macro's own expansion, and so stays as it is.
    is_final: bool,
}

impl<'a> Piece<'a> {
    pub fn new(token: Token<'a>, file: usize) -> Self {
        Self { token, span: Span { file, start: token.offset, end: token.end() }, is_final: false }
    }
}

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    is_variadic: bool,
    body: Vec<Token<'a>>,
}

/// The macros that are defined at one point of a source.
pub(super) struct Macros<'a> {
    defined: HashMap<&'a str, Rc<Macro<'a>>>,
    /// Those that are being expanded.
    open: Vec<&'a str>,
    /// Holds the text of the tokens that `#` and `##` make.
    arena: &'a Arena<u8>,
    written: usize,
}

impl<'a> Macros<'a> {
    pub fn new(arena: &'a Arena<u8>) -> Self {
        Self { defined: HashMap::new(), open: Vec::new(), arena, written: 0 }
    }

    pub fn has(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    /// `line` is what follows `#define`.
    pub fn define(&mut self, line: &[Token<'a>]) {
        let [name, rest @ ..] = line else { return };
        let has_list = rest.first().is_some_and(|open| open.text == "(" && name.touches(open));
        let end = rest.iter().position(|token| has_list && token.text == ")");
        let list = end.map(|end| &rest[1..end]);
        let parameters = list.map(|list| {
            let parts = list.split(|token| token.text == ",").filter_map(<[_]>::first);
            parts.map(|first| if first.text == "." { "__VA_ARGS__" } else { first.text }).collect()
        });
        let is_variadic = list.is_some_and(|list| list.iter().any(|token| token.text == "."));
        let body = rest[end.map_or(0, |end| end + 1)..].to_vec();
        self.defined.insert(name.text, Rc::new(Macro { parameters, is_variadic, body }));
    }

    pub fn expand(&mut self, input: Vec<Piece<'a>>) -> Option<Vec<Piece<'a>>> {
        self.expand_at(input, 0)
    }

    fn expand_at(&mut self, input: Vec<Piece<'a>>, depth: usize) -> Option<Vec<Piece<'a>>> {
        if depth > MOST_DEPTH {
            return None;
        }
        // `None` marks the end of the innermost open macro.
        let mut pending: Vec<_> = input.into_iter().rev().map(Some).collect();
        let mut output = Vec::new();
        while let Some(item) = pending.pop() {
            let Some(mut piece) = item else {
                self.open.pop();
                continue;
            };
            let found =
                (piece.token.kind == Kind::Word).then(|| self.defined.get(piece.token.text)).flatten();
            piece.is_final |= found.is_some() && self.open.contains(&piece.token.text);
            let is_called = || pending.iter().rev().flatten().next().is_some_and(|it| it.token.text == "(");
            let found = found.filter(|it| !piece.is_final && (it.parameters.is_none() || is_called()));
            let Some(definition) = found.cloned() else {
                output.push(piece);
                continue;
            };
            let mut arguments = Vec::new();
            if definition.parameters.is_some() {
                (arguments, piece.span.end) = self.arguments(&definition, &mut pending)?;
            }
            let body = self.substitute(&definition, &arguments, piece.span, depth)?;
            self.written += body.len() + 1;
            if self.written > MOST_TOKENS {
                return None;
            }
            self.open.push(piece.token.text);
            pending.push(None);
            pending.extend(body.into_iter().rev().map(Some));
        }
        Some(output)
    }

    /// Takes a list in parentheses from `pending`, and also gives where it ends.
    fn arguments(
        &mut self,
        definition: &Macro,
        pending: &mut Vec<Option<Piece<'a>>>,
    ) -> Option<(Vec<Vec<Piece<'a>>>, usize)> {
        let most = definition.parameters.as_ref().filter(|_| definition.is_variadic).map(Vec::len);
        let (mut arguments, mut depth) = (Vec::<Vec<_>>::new(), 0);
        loop {
            let Some(piece) = pending.pop()? else {
                self.open.pop();
                continue;
            };
            match (piece.token.text, depth) {
                (")", 1) => return Some((arguments, piece.span.end)),
                ("(", 0) => arguments.push(Vec::new()),
                (",", 1) if Some(arguments.len()) != most => arguments.push(Vec::new()),
                _ => arguments.last_mut()?.push(piece),
            }
            depth += i32::from(piece.token.text == "(") - i32::from(piece.token.text == ")");
        }
    }

    fn substitute(
        &mut self,
        definition: &Macro<'a>,
        arguments: &[Vec<Piece<'a>>],
        span: Span,
        depth: usize,
    ) -> Option<Vec<Piece<'a>>> {
        let body = &definition.body;
        let argument = |at: usize| {
            let name = body.get(at)?.text;
            let index = definition.parameters.as_ref()?.iter().position(|it| *it == name)?;
            Some(arguments.get(index).map_or(&[][..], Vec::as_slice))
        };
        let is_paste = |at: usize| body.get(at..at + 2).is_some_and(|it| it.iter().all(|it| it.text == "#"));
        let piece = |token| Piece { token, span, is_final: false };
        let (mut output, mut at) = (Vec::<Piece>::new(), 0);
        let (mut pastes, mut has_left) = (false, false);
        while at < body.len() {
            if is_paste(at) {
                (pastes, at) = (true, at + 2);
                continue;
            }
            let mut pieces = match (argument(at), argument(at + 1)) {
                (_, Some(quoted)) if body[at].text == "#" => {
                    at += 1;
                    let text = spell(quoted.iter().map(|it| &it.token));
                    self.tokens(&format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
                        .map(piece)
                        .collect()
                }
                (Some(given), _) if pastes || is_paste(at + 1) => given.to_vec(),
                (Some(given), _) => self.expand_at(given.to_vec(), depth + 1)?,
                (None, _) => vec![piece(body[at])],
            };
            let is_empty = pieces.is_empty();
            match output.last().map(|left| left.token.text).filter(|_| pastes && has_left) {
                // `, ## __VA_ARGS__` only drops the comma before an empty list.
                Some(",") if is_empty => drop(output.pop()),
                Some(left) if left != "," && !is_empty => {
                    output.pop();
                    let joined = self.tokens(&[left, pieces[0].token.text].concat());
                    pieces.splice(..1, joined.map(piece));
                }
                _ => {}
            }
            output.extend(pieces.into_iter().map(|it| Piece { span, ..it }));
            (has_left, pastes, at) = (!is_empty || (pastes && has_left), false, at + 1);
        }
        Some(output)
    }

    /// The tokens of a copy of `text` that lives as long as the others.
    pub fn tokens(&self, text: &str) -> std::vec::IntoIter<Token<'a>> {
        // The space keeps them from touching those of the next copy.
        tokenize(self.arena.alloc_str(&format!("{text} "))).into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(definitions: &[&str], text: &str) -> Option<String> {
        let arena = Arena::new();
        let mut macros = Macros::new(&arena);
        definitions.iter().for_each(|line| macros.define(macros.tokens(line).as_slice()));
        let pieces = macros.expand(macros.tokens(text).map(|token| Piece::new(token, 0)).collect())?;
        Some(pieces.iter().map(|piece| piece.token.text).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn expansion_follows_the_preprocessor() {
        let all =
            ["N 4", "J(a, b) a##_##b", "W(a) J(a, a)", "S(a) #a", "V(f, ...) f(0, ##__VA_ARGS__)", "R R + W"];
        for (text, expected) in [
            ("J(k, N) W(N) J(, x)", "k_N 4_4 _x"),
            (r#"S(a<<"b")"#, r#""a<<\"b\"""#),
            ("V(g) V(g, N, (1, 2))", "g ( 0 ) g ( 0 , 4 , ( 1 , 2 ) )"),
            ("R(y) W;", "R + y_y W ;"),
        ] {
            assert_eq!(expanded(&all, text).unwrap(), expected);
        }
        assert_eq!(expanded(&all, "J(1, "), None);
    }

    #[test]
    fn calls_that_are_nested_too_deeply_are_refused_on_the_way_in() {
        let nested = |depth| expanded(&["F(x) x"], &format!("{}1{}", "F(".repeat(depth), ")".repeat(depth)));
        assert_eq!(nested(MOST_DEPTH).unwrap(), "1");
        assert_eq!(nested(10 * MOST_DEPTH), None);
    }
}
