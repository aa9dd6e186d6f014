//! The value of an integer expression, for `#if` and for the arguments of a launched template.

use crate::compile::source::lexer::{Kind, Token};

/// The binary operators by rising precedence.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Bounds the depth of recursion.
const MOST_TOKENS: usize = 1000;

/// `None` unless `tokens` are only integers, `true`, `false` and operators.
pub(super) fn evaluate(tokens: &[Token]) -> Option<i128> {
    let mut parser = Parser(tokens);
    (tokens.len() <= MOST_TOKENS).then(|| parser.conditional())?.filter(|_| parser.0.is_empty())
}

struct Parser<'t, 'a>(&'t [Token<'a>]);

impl<'a> Parser<'_, 'a> {
    fn next(&mut self) -> Option<Token<'a>> {
        self.0.split_off_first().copied()
    }

    fn take(&mut self, text: &str) -> Option<()> {
        (self.0.first()?.text == text).then(|| self.0 = &self.0[1..])
    }

    fn conditional(&mut self) -> Option<i128> {
        let condition = self.binary(0)?;
        if self.take("?").is_none() {
            return Some(condition);
        }
        let (first, (), second) = (self.conditional()?, self.take(":")?, self.conditional()?);
        Some(if condition != 0 { first } else { second })
    }

    /// The next operator and its level.
    fn operator(&self) -> Option<(&'static str, usize)> {
        let find = |text: &str| {
            (0..).zip(LEVELS).find_map(|(level, all)| Some((*all.iter().find(|it| **it == text)?, level)))
        };
        let pair = self.0.get(..2).filter(|pair| pair[0].touches(&pair[1]));
        pair.and_then(|pair| find(&[pair[0].text, pair[1].text].concat())).or(find(self.0.first()?.text))
    }

    fn binary(&mut self, lowest: usize) -> Option<i128> {
        let mut left = self.unary()?;
        while let Some((operator, level)) = self.operator().filter(|(_, level)| *level >= lowest) {
            self.0 = &self.0[if self.0[0].text == operator { 1 } else { 2 }..];
            left = apply(operator, left, self.binary(level + 1)?)?;
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<i128> {
        let token = self.next()?;
        match token.text {
            "(" => self.conditional().filter(|_| self.take(")").is_some()),
            "!" => Some((self.unary()? == 0).into()),
            "-" => self.unary()?.checked_neg(),
            "+" => self.unary(),
            "~" => Some(!self.unary()?),
            "true" => Some(1),
            "false" => Some(0),
            text if token.kind == Kind::Number => integer(text),
            _ => None,
        }
    }
}

fn apply(operator: &str, left: i128, right: i128) -> Option<i128> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        // Code that compiles divides by zero only in an operand whose value is not used.
        "/" => left.checked_div(right).unwrap_or(0),
        _ => left.checked_rem(right).unwrap_or(0),
    })
}

fn integer(literal: &str) -> Option<i128> {
    let plain = literal.to_ascii_lowercase().replace('\'', "");
    let (digits, radix) = match plain.trim_end_matches(['u', 'l']) {
        digits if digits.starts_with("0x") => (&digits[2..], 16),
        digits if digits.starts_with("0b") => (&digits[2..], 2),
        digits => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    i128::from_str_radix(digits, radix).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::source::lexer::tokenize;

    #[test]
    fn operators_bind_as_in_c() {
        for (text, value) in [
            ("1 + 2 * 3 << 1", Some(14)),
            ("0x10u / 010 - -1", Some(3)),
            ("8 - 2 - 1 >= 5 && !false ? 1'000 : 2", Some(1000)),
            ("(1 | 2) & ~1 ^ 7 % 4", Some(1)),
            ("1 < < 2", None),
            ("1.5", None),
            ("sizeof(int)", None),
        ] {
            assert_eq!(evaluate(&tokenize(text)), value, "{text}");
        }
    }
}
