//! The constants and type aliases that the C++ around the tiling macros declares, by namespace.

use std::collections::HashMap;

use super::expression::{self, Number};
use super::lexer::{Token, closing, nesting, split_commas};
use crate::scalar::{Integer, Scalar};

/// Words of a declaration that are no part of its type.
const SPECIFIERS: [&str; 5] = ["const", "constexpr", "static", "inline", "extern"];

/// The most tokens in a declaration of constants or types. Longer ones, such as tables, are passed over.
const MAX_DECLARATION: usize = 1024;

#[derive(Clone)]
enum Meaning {
    /// A constant, or why it has no integer value. That is an error only if a count uses it.
    Constant(Result<Number, String>),
    Alias(Option<Scalar>),
}

#[derive(Default)]
pub(super) struct Scope {
    /// What each open brace adds to a qualified name, such as `optiling::`.
    open: Vec<String>,
    /// The namespaces that `using namespace` named, each with its final `::`.
    used: Vec<String>,
    names: HashMap<String, Meaning>,
}

impl Scope {
    /// Takes note of the declaration or brace that `tokens` start with. Returns how many were read, at least 1.
    pub fn read(&mut self, tokens: &[Token]) -> usize {
        let head = || {
            tokens
                .iter()
                .take(MAX_DECLARATION)
                .position(|it| matches!(it.text(), "{" | ";" | "(" | "=" | "}"))
        };
        let body = || head().filter(|&brace| tokens[brace].is("{"));
        let length = match tokens[0].text() {
            "{" => {
                // A function's or an initialiser's: nothing outside can name what it holds.
                self.open.push(format!("{{{}}}::", tokens.len()));
                None
            }
            "}" => self.open.pop().and(None),
            "inline" if tokens.get(1).is_some_and(|next| next.is("namespace")) => self.enter(body(), &[]),
            "extern" if body() == Some(2) => self.enter(body(), &[]),
            "namespace" => self.enter(body(), &tokens[1..body().unwrap_or(1)]),
            "struct" | "class" => self.enter(body(), &tokens[1..body().unwrap_or(1).min(2)]),
            "enum" => body().and_then(|brace| self.enumeration(tokens, brace)),
            "using" | "typedef" => statement(tokens).and_then(|it| self.alias(it).map(|()| it.len())),
            word if SPECIFIERS.contains(&word) || Scalar::named(&[word]).is_some() => {
                statement(tokens).and_then(|it| self.constants(it).map(|()| it.len()))
            }
            _ => None,
        };
        length.unwrap_or(1)
    }

    /// The scalar type that `tokens` spell.
    pub fn scalar(&self, tokens: &[Token]) -> Option<Scalar> {
        let words: Vec<_> =
            tokens.iter().map(Token::text).filter(|word| !SPECIFIERS.contains(word)).collect();
        Scalar::named(&words).or_else(|| match self.find(&words.concat())? {
            Meaning::Alias(scalar) => *scalar,
            Meaning::Constant(_) => None,
        })
    }

    /// The value of the constant `name`, which may be qualified.
    pub fn constant(&self, name: &str) -> Result<Number, String> {
        match self.find(name) {
            Some(Meaning::Constant(number)) => number.clone(),
            _ => Err(format!(
                "unknown constant `{name}`: give its value with -D, or the folder of its header with -I"
            )),
        }
    }

    fn find(&self, name: &str) -> Option<&Meaning> {
        if let Some(global) = name.strip_prefix("::") {
            return self.names.get(global);
        }
        let outwards = |name: &str| {
            (0..=self.open.len())
                .rev()
                .find_map(|depth| self.names.get(&(self.open[..depth].concat() + name)))
        };
        outwards(name)
            .or_else(|| self.used.iter().find_map(|namespace| outwards(&format!("{namespace}{name}"))))
    }

    fn declare(&mut self, name: &str, meaning: Meaning) {
        self.names.insert(self.open.concat() + name, meaning);
    }

    fn enter(&mut self, brace: Option<usize>, name: &[Token]) -> Option<usize> {
        let length = brace? + 1;
        self.open.push(if name.is_empty() { String::new() } else { joined(name) + "::" });
        Some(length)
    }

    /// `using namespace a`, `using a::b`, `using b = type` or `typedef type b`.
    fn alias(&mut self, statement: &[Token]) -> Option<()> {
        match statement {
            [first, kind @ .., name] if first.is("typedef") => {
                self.declare(name.text(), Meaning::Alias(Some(self.scalar(kind)?)));
            }
            [_, second, path @ ..] if second.is("namespace") => self.used.push(joined(path) + "::"),
            [_, name, equals, kind @ ..] if equals.is("=") => {
                self.declare(name.text(), Meaning::Alias(self.scalar(kind)));
            }
            [_, .., name] => self.declare(name.text(), self.find(&joined(&statement[1..]))?.clone()),
            _ => return None,
        }
        Some(())
    }

    /// `const type a = 1, b{2}`, with the words before the name in any order.
    fn constants(&mut self, statement: &[Token]) -> Option<()> {
        let name = statement.iter().position(|it| matches!(it.text(), "=" | "{" | "("))?.checked_sub(1)?;
        let (kind, declarators) = statement.split_at(name);
        kind.iter().find(|word| word.is("const") || word.is("constexpr"))?;
        for declarator in split_commas(declarators) {
            let [name, initializer @ ..] = declarator else { continue };
            let initializer = match initializer {
                [equals, rest @ ..] if equals.is("=") => rest,
                _ => initializer,
            };
            let number = self.value(name, initializer).and_then(|number| match self.scalar(kind) {
                _ if kind.iter().any(|word| word.is("auto")) => Ok(number),
                scalar => scalar.and_then(|it| number.cast(it)).ok_or(format!("`{name}` is not an integer")),
            });
            self.declare(name.text(), Meaning::Constant(number));
        }
        Some(())
    }

    fn enumeration(&mut self, tokens: &[Token], brace: usize) -> Option<usize> {
        let end = closing(tokens, brace)?;
        let scoped = tokens[1].is("class") || tokens[1].is("struct");
        let mut head = tokens[1 + usize::from(scoped)..brace].split(|token| token.is(":"));
        let name = joined(head.next()?);
        let underlying = head.next().and_then(|kind| self.scalar(kind));
        self.open.push(format!("{name}::"));
        let (mut next, mut members) = (Ok(Number { value: 0, kind: Integer::INT }), Vec::new());
        for enumerator in split_commas(&tokens[brace + 1..end]) {
            let [member, rest @ ..] = enumerator else { continue };
            let number = rest.get(1..).map_or(next, |initializer| self.value(member, initializer));
            let number = number.map(|it| underlying.and_then(|kind| it.cast(kind)).unwrap_or(it));
            next = number.clone().map(|it| Number { value: it.value + 1, ..it });
            self.declare(member.text(), Meaning::Constant(number.clone()));
            members.push((member, number));
        }
        self.open.pop();
        for (member, number) in members.into_iter().filter(|_| !scoped) {
            self.declare(member.text(), Meaning::Constant(number));
        }
        Some(end + 1)
    }

    fn value(&self, name: &Token, initializer: &[Token]) -> Result<Number, String> {
        if initializer.is_empty() {
            return Err(format!("`{name}` has no value"));
        }
        expression::evaluate(initializer, self).map_err(|cause| match cause {
            // Only the root cause is kept, so that a long chain of constants has a short message.
            crate::Error::Line { message, .. } if message.contains(" has no value") => message,
            crate::Error::Line { message, file, line, .. } => {
                format!("`{name}` has no value ({file}:{line}): {message}")
            }
            other => other.to_string(),
        })
    }
}

/// The tokens before the next `;`, unless a function's body, a tiling macro or the end of a bracket comes first.
fn statement(tokens: &[Token]) -> Option<&[Token]> {
    let mut depth = 0;
    for (index, token) in tokens.iter().take(MAX_DECLARATION).enumerate() {
        depth += nesting(token);
        let ends_body = depth == 0 && token.is("}") && !matches!(tokens.get(index + 1)?.text(), ";" | ",");
        if depth < 0 || ends_body || super::TILING_MACROS.contains(&token.text()) {
            return None;
        }
        if depth == 0 && token.is(";") {
            return Some(&tokens[..index]);
        }
    }
    None
}

fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(Token::text).collect()
}
