//! Integer constant expressions, with C's precedence and conversions.

use super::lexer::{Token, closing, spell};
use super::scope::Scope;
use super::types::path_length;
use crate::scalar::{Integer, Scalar};
use crate::{Error, Result};

const MAX_DEPTH: usize = 100;

/// The binary operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// A value and its type after promotion, so of 32 or 64 bits.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: i128,
    pub kind: Integer,
}

impl Number {
    fn new(value: i128, kind: Integer) -> Self {
        Self { value: kind.wrap(value), kind: if kind.bits < 32 { Integer::INT } else { kind } }
    }

    fn truth(holds: bool) -> Self {
        Self::new(holds.into(), Integer::INT)
    }

    /// Converts to an integer type or `bool`.
    pub fn cast(self, scalar: Scalar) -> Option<Self> {
        match scalar {
            Scalar::Integer(kind) => Some(Self::new(self.value, kind)),
            Scalar::Bool => Some(Self::truth(self.value != 0)),
            Scalar::Float | Scalar::Double => None,
        }
    }

    fn literal(text: &str) -> Option<Self> {
        let text = text.replace('\'', "").to_ascii_lowercase();
        let digits = text.trim_end_matches(['u', 'l']);
        let suffix = &text[digits.len()..];
        let (digits, radix) = match digits.as_bytes() {
            [b'0', b'x', ..] => (&digits[2..], 16),
            [b'0', b'b', ..] => (&digits[2..], 2),
            [b'0', ..] => (digits, 8),
            _ => (digits, 10),
        };
        let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
        let kinds = [Integer::INT, Integer { bits: 32, signed: false }, Integer::LONG, Integer::SIZE];
        let kind = kinds.into_iter().find(|kind| {
            let sign_fits = if suffix.contains('u') { !kind.signed } else { kind.signed || radix != 10 };
            sign_fits && (kind.bits == 64 || !suffix.contains('l')) && kind.range().contains(&value)
        })?;
        Some(Self { value, kind })
    }

    /// The type that both operands are converted to.
    fn common(self, other: Self) -> Integer {
        std::cmp::max_by_key(self.kind, other.kind, |kind| (kind.bits, !kind.signed))
    }

    fn apply(self, operator: &str, other: Self) -> Result<Self, &'static str> {
        let is_shift = matches!(operator, "<<" | ">>");
        let kind = if is_shift { self.kind } else { self.common(other) };
        let (left, right) =
            (kind.wrap(self.value), if is_shift { other.value } else { kind.wrap(other.value) });
        let value = match operator {
            "||" => return Ok(Self::truth(left != 0 || right != 0)),
            "&&" => return Ok(Self::truth(left != 0 && right != 0)),
            "==" => return Ok(Self::truth(left == right)),
            "!=" => return Ok(Self::truth(left != right)),
            "<" => return Ok(Self::truth(left < right)),
            "<=" => return Ok(Self::truth(left <= right)),
            ">" => return Ok(Self::truth(left > right)),
            ">=" => return Ok(Self::truth(left >= right)),
            "<<" | ">>" if !(0..kind.bits.into()).contains(&right) => return Err("shifts too far"),
            "<<" => return Ok(Self::new(left << right, kind)),
            "/" | "%" if right == 0 => return Err("divides by zero"),
            ">>" => left >> right,
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "+" => left + right,
            "-" => left - right,
            "*" => left.wrapping_mul(right),
            "/" => left / right,
            _ => left % right,
        };
        if kind.signed && !kind.range().contains(&value) {
            Err("overflows")
        } else {
            Ok(Self::new(value, kind))
        }
    }
}

/// The value of `tokens`, which are not empty.
pub(super) fn evaluate(tokens: &[Token], scope: &Scope) -> Result<Number> {
    let mut parser = Parser { all: tokens, rest: tokens, scope };
    let number = parser.conditional(true)?;
    if parser.rest.is_empty() { Ok(number) } else { Err(parser.malformed()) }
}

/// In its methods, `live` is false inside an operand that `&&`, `||` or `?:` skips, where arithmetic cannot fail.
struct Parser<'a> {
    all: &'a [Token],
    rest: &'a [Token],
    scope: &'a Scope,
}

impl Parser<'_> {
    fn error(&self, fault: &str) -> Error {
        self.all[0].error(format!("`{:.200}` {fault}", spell(self.all)))
    }

    fn malformed(&self) -> Error {
        self.error(
            "is not an integer constant expression of numbers, constants, operators, casts and `sizeof`",
        )
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest.first().is_some_and(|token| token.is(text));
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.malformed()) }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        let depth = &self.scope.expression_depth;
        if depth.get() == MAX_DEPTH {
            return Err(self.error(&format!("is nested more than {MAX_DEPTH} deep")));
        }
        depth.update(|it| it + 1);
        let number = parse(self);
        depth.update(|it| it - 1);
        number
    }

    fn conditional(&mut self, live: bool) -> Result<Number> {
        let condition = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let holds = condition.value != 0;
        let yes = self.nested(|it| it.conditional(live && holds))?;
        self.expect(":")?;
        let no = self.nested(|it| it.conditional(live && !holds))?;
        Ok(Number::new(if holds { yes.value } else { no.value }, yes.common(no)))
    }

    fn binary(&mut self, loosest: usize, live: bool) -> Result<Number> {
        let mut left = self.nested(|it| it.operand(live))?;
        while let [operator, rest @ ..] = self.rest
            && let Some(level) = PRECEDENCE.iter().position(|level| level.contains(&operator.text()))
            && level >= loosest
        {
            self.rest = rest;
            let skipped = operator.is(if left.value == 0 { "&&" } else { "||" });
            let right = self.binary(level + 1, live && !skipped)?;
            left = match left.apply(operator.text(), right) {
                Err(fault) if live => return Err(self.error(fault)),
                outcome => outcome.unwrap_or(left),
            };
        }
        Ok(left)
    }

    fn operand(&mut self, live: bool) -> Result<Number> {
        if let Some(scalar) = self.parenthesized_type() {
            return self.cast(scalar, live);
        }
        let start = self.rest;
        let [token, rest @ ..] = start else { return Err(self.malformed()) };
        self.rest = rest;
        match token.text() {
            "(" | "{" => {
                let number = self.conditional(live)?;
                self.expect(if token.is("(") { ")" } else { "}" }).map(|()| number)
            }
            "+" | "-" | "~" | "!" => {
                let number = self.nested(|it| it.operand(live))?;
                Ok(match token.text() {
                    "-" => Number::new(-number.value, number.kind),
                    "~" => Number::new(!number.value, number.kind),
                    "!" => Number::truth(number.value == 0),
                    _ => number,
                })
            }
            "true" | "false" => Ok(Number::truth(token.is("true"))),
            "sizeof" | "alignof" => {
                let end = closing(rest, 0).filter(|&end| end > 1).ok_or_else(|| self.malformed())?;
                let measured = self.scope.whole_type(&rest[1..end])?;
                self.rest = &rest[end + 1..];
                let [least, most] =
                    if token.is("sizeof") { [measured.size(); 2] } else { measured.alignment() };
                let number = Number::new(least as i128, Integer::SIZE);
                if least == most { Ok(number) } else { Err(self.error("needs an alignment that is unknown")) }
            }
            "static_cast" => {
                self.expect("<")?;
                let end = self.rest.iter().position(|token| token.is(">")).ok_or_else(|| self.malformed())?;
                let scalar = self.scope.scalar(&self.rest[..end]).ok_or_else(|| self.malformed())?;
                self.rest = &self.rest[end + 1..];
                self.cast(scalar, live)
            }
            _ if token.is_word() || token.is("::") => {
                let path;
                (path, self.rest) = start.split_at(path_length(start));
                match self.scope.scalar(path) {
                    Some(scalar) => self.cast(scalar, live),
                    None if self.eat("(") => Err(self.error("calls a function or an unknown macro")),
                    None => self.scope.constant(path),
                }
            }
            text => Number::literal(text).ok_or_else(|| self.malformed()),
        }
    }

    /// Reads `(type)` if that comes next.
    fn parenthesized_type(&mut self) -> Option<Scalar> {
        let end = closing(self.rest, 0).filter(|_| self.rest[0].is("("))?;
        let scalar = self.scope.scalar(&self.rest[1..end])?;
        self.rest = &self.rest[end + 1..];
        Some(scalar)
    }

    fn cast(&mut self, scalar: Scalar, live: bool) -> Result<Number> {
        self.nested(|it| it.operand(live))?.cast(scalar).ok_or_else(|| self.malformed())
    }
}
