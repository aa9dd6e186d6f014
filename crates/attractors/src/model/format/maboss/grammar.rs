//! The grammar of MaBoSS's files: nodes with attributes, and C-like expressions, which it puts in postfix order.

use std::iter::Peekable;

use crate::error::{Error, Result};
use crate::model::format::text::{Text, quoted};

/// `node A { name = value; ... }`. The short form `A : value` has the one attribute `logic`.
pub(super) struct Node<'a> {
    pub(super) name: &'a str,
    pub(super) attributes: Vec<(&'a str, Vec<Term<'a>>)>,
}

impl<'a> Node<'a> {
    /// An attribute's name in the file, and its last value.
    pub(super) fn attribute(&self, name: &str) -> Option<(&'a str, &[Term<'a>])> {
        let last = self.attributes.iter().rfind(|(written, _)| *written == name);
        last.map(|(written, terms)| (*written, &terms[..]))
    }
}

/// One instruction of a stack machine, and the token that it comes from.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub(super) kind: Kind,
    pub(super) token: &'a str,
}

/// Where a kind covers several operators, the token tells which it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number(f64),
    Node,
    /// `$name`
    Parameter,
    /// `@name`
    Attribute,
    /// Text in quotes.
    Quote,
    Not,
    /// A leading `-` or `+`.
    Sign,
    And,
    Or,
    Xor,
    Comparison,
    Arithmetic,
    /// `condition ? then : otherwise`
    Choice,
    /// `exp` or `log` of one operand.
    Function,
    /// `log(x, base)`
    LogWithBase,
}

impl Kind {
    pub(super) fn operands(self) -> usize {
        match self {
            Self::Number(_) | Self::Node | Self::Parameter | Self::Attribute | Self::Quote => 0,
            Self::Not | Self::Sign | Self::Function => 1,
            Self::And | Self::Or | Self::Xor | Self::Comparison | Self::Arithmetic | Self::LogWithBase => 2,
            Self::Choice => 3,
        }
    }
}

const CHOICE: u8 = 1;
const PREFIX: u8 = 9;

/// The operator and how tightly it binds. XOR is looser than OR.
fn infix(token: &str) -> Option<(Kind, u8)> {
    Some(match token.to_ascii_lowercase().as_str() {
        "^" | "xor" => (Kind::Xor, 2),
        "|" | "||" | "or" => (Kind::Or, 3),
        "&" | "&&" | "and" => (Kind::And, 4),
        "==" | "!=" => (Kind::Comparison, 5),
        "<" | "<=" | ">" | ">=" => (Kind::Comparison, 6),
        "+" | "-" => (Kind::Arithmetic, 7),
        "*" | "/" => (Kind::Arithmetic, 8),
        _ => return None,
    })
}

fn prefix(token: &str) -> Option<Kind> {
    let is_not = token == "!" || token.eq_ignore_ascii_case("not");
    is_not.then_some(Kind::Not).or(matches!(token, "-" | "+").then_some(Kind::Sign))
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && infix(token).is_none()
        && prefix(token).is_none()
}

/// Splits a file, and drops its comments. A comment that is never closed stays, as the token `/*`.
pub(super) fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            if rest.starts_with("//") || rest.starts_with('#') {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            } else if let Some((_, after)) =
                rest.strip_prefix("/*").and_then(|inside| inside.split_once("*/"))
            {
                rest = after;
            } else {
                break;
            }
        }
        let (token, after) = rest.split_at(token_length(rest)?);
        rest = if token == "/*" { &after[after.len()..] } else { after };
        Some(token)
    })
}

fn token_length(rest: &str) -> Option<usize> {
    let first = rest.chars().next()?;
    let until = |ends: &dyn Fn(usize, char) -> bool| {
        rest.char_indices().skip(1).find(|&(at, c)| ends(at, c)).map_or(rest.len(), |(at, _)| at)
    };
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_exponents_sign = |at: usize, c| matches!(c, '+' | '-') && rest[..at].ends_with(['e', 'E']);
    Some(match first {
        '"' => closing_quote(rest).map_or(1, |end| end + 1),
        '.' if !rest[1..].starts_with(|c: char| c.is_ascii_digit()) => 1,
        '0'..='9' | '.' => until(&|at, c| !in_word(c) && c != '.' && !is_exponents_sign(at, c)),
        _ if in_word(first) || matches!(first, '$' | '@') => until(&|_, c| !in_word(c)),
        _ if ["&&", "||", "==", "!=", "<=", ">=", "/*"].iter().any(|pair| rest.starts_with(pair)) => 2,
        _ => first.len_utf8(),
    })
}

/// A backslash keeps the next character inside the text.
fn closing_quote(rest: &str) -> Option<usize> {
    let mut is_escaped = false;
    (1..rest.len()).find(|&at| {
        let (byte, was_escaped) = (rest.as_bytes()[at], is_escaped);
        is_escaped = byte == b'\\' && !was_escaped;
        byte == b'"' && !was_escaped
    })
}

enum Pending<'a> {
    Operator(Term<'a>, u8),
    /// An open parenthesis, and the function before it.
    Open(Option<Term<'a>>),
    /// A `?` that waits for its `:`.
    Question,
}

pub(super) struct Parser<'a> {
    text: &'a Text<'a>,
    tokens: Peekable<Box<dyn Iterator<Item = &'a str> + 'a>>,
}

pub(super) fn parse<'a>(text: &'a Text<'a>) -> Result<Vec<Node<'a>>> {
    let (mut parser, mut nodes) = (Parser::new(text), Vec::new());
    while parser.tokens.peek().is_some() {
        nodes.push(parser.node()?);
    }
    Ok(nodes)
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a Text<'a>) -> Self {
        let tokens: Box<dyn Iterator<Item = &'a str>> = Box::new(tokens(text.content));
        Self { text, tokens: tokens.peekable() }
    }

    /// Passes `symbol` if it is next.
    pub(super) fn skip(&mut self, symbol: &str) -> bool {
        self.tokens.next_if_eq(&symbol).is_some()
    }

    /// The next token, which is empty at the end of the file.
    pub(super) fn peek(&mut self) -> &'a str {
        self.tokens.peek().copied().unwrap_or_else(|| self.text.end())
    }

    fn unexpected(&self, token: &str, wanted: &str) -> Error {
        let found = if token.is_empty() { "the end of the file".to_owned() } else { quoted(token) };
        self.text.error(token, format!("expected {wanted}, found {found}"))
    }

    pub(super) fn expect(&mut self, wanted: &str, fits: impl FnOnce(&str) -> bool) -> Result<&'a str> {
        let token = self.peek();
        self.tokens.next().filter(|token| fits(token)).ok_or_else(|| self.unexpected(token, wanted))
    }

    pub(super) fn symbol(&mut self, symbol: &str) -> Result<()> {
        self.expect(&format!("`{symbol}`"), |token| token == symbol).map(drop)
    }

    fn node(&mut self) -> Result<Node<'a>> {
        let first = self.expect("`node`", is_name)?;
        if !first.eq_ignore_ascii_case("node") {
            self.symbol(":")?;
            let attributes = vec![("logic", self.expression()?)];
            self.skip(";");
            return Ok(Node { name: first, attributes });
        }
        let (name, mut attributes) = (self.expect("the node's name", is_name)?, Vec::new());
        self.symbol("{")?;
        while !self.skip("}") {
            let attribute = self.expect("an attribute or `}`", is_name)?;
            self.symbol("=")?;
            attributes.push((attribute, self.expression()?));
            self.symbol(";")?;
        }
        Ok(Node { name, attributes })
    }

    /// Reads up to the first token that cannot go on with the expression. It does not recurse, so any depth will do.
    pub(super) fn expression(&mut self) -> Result<Vec<Term<'a>>> {
        let (mut pending, mut output) = (Vec::new(), Vec::new());
        loop {
            output.push(self.operand(&mut pending)?);
            if !self.operator(&mut pending, &mut output)? {
                return Ok(output);
            }
        }
    }

    fn operand(&mut self, pending: &mut Vec<Pending<'a>>) -> Result<Term<'a>> {
        const WANTED: &str = "a name, a number or `(`";
        loop {
            let token = self.expect(WANTED, |_| true)?;
            let term = |kind| Term { kind, token };
            if let Some(kind) = prefix(token) {
                pending.push(Pending::Operator(term(kind), PREFIX));
            } else if token == "(" {
                pending.push(Pending::Open(None));
            } else if matches!(token, "log" | "exp") && self.skip("(") {
                pending.push(Pending::Open(Some(term(Kind::Function))));
            } else {
                return Ok(term(match token.as_bytes() {
                    [b'$', _, ..] => Kind::Parameter,
                    [b'@', _, ..] => Kind::Attribute,
                    [b'"', _, ..] => Kind::Quote,
                    _ if is_name(token) => Kind::Node,
                    _ => Kind::Number(token.parse().map_err(|_| self.unexpected(token, WANTED))?),
                }));
            }
        }
    }

    /// Reads what follows an operand. Says whether another operand is due.
    fn operator(&mut self, pending: &mut Vec<Pending<'a>>, output: &mut Vec<Term<'a>>) -> Result<bool> {
        loop {
            let token = self.peek();
            let operator = infix(token);
            let binding =
                operator.map_or(if token == "?" { CHOICE + 1 } else { CHOICE }, |(_, binding)| binding);
            while let Some(&Pending::Operator(term, held)) = pending.last()
                && held >= binding
            {
                output.push(term);
                pending.pop();
            }
            let next = match (operator, token) {
                (Some((kind, binding)), _) => Some(Pending::Operator(Term { kind, token }, binding)),
                (None, "?") => Some(Pending::Question),
                (None, _) => match (token, pending.pop()) {
                    (_, None) => return Ok(false),
                    (":", Some(Pending::Question)) => {
                        Some(Pending::Operator(Term { kind: Kind::Choice, token }, CHOICE))
                    }
                    (",", Some(Pending::Open(Some(log @ Term { kind: Kind::Function, token: "log" })))) => {
                        Some(Pending::Open(Some(Term { kind: Kind::LogWithBase, ..log })))
                    }
                    (")", Some(Pending::Open(function))) => {
                        output.extend(function);
                        None
                    }
                    (_, Some(Pending::Question)) => return Err(self.unexpected(token, "an operator or `:`")),
                    _ => return Err(self.unexpected(token, "an operator or `)`")),
                },
            };
            self.tokens.next();
            if let Some(next) = next {
                pending.push(next);
                return Ok(true);
            }
        }
    }
}
