//! Infix expressions to postfix, with an explicit stack: real files nest parentheses ten thousand deep.

use std::iter::Peekable;

use super::draft::Draft;
use super::text::{Text, end_of, is_number, is_word, quoted, tokens};
use crate::error::Result;
use crate::model::expression::{Expression, Op};

/// What differs between the text formats.
pub(super) trait Grammar {
    /// The operators, for error messages.
    const OPERATORS: &'static str;
    /// Whether `^` raises to a power.
    const POWERS: bool;

    fn prefix(token: &str) -> Option<Op>;
    /// The operator and how tightly it binds.
    fn infix(token: &str) -> Option<(Op, u8)>;
    /// A unary or variadic function, or the reason why there is none of this name.
    fn function(name: &str) -> std::result::Result<Op, String>;
    /// The level that a word stands for, `None` if it is a name, or the reason why it is neither.
    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String>;
}

const PREFIX_BINDING: u8 = u8::MAX;

enum Pending<'a> {
    Operator(Op, u8),
    /// An open parenthesis. After a function's name it has the function and the commas met so far.
    Open(&'a str, Option<(Op, u32)>),
}

struct Parser<'a, Tokens: Iterator> {
    text: &'a Text<'a>,
    tokens: Peekable<Tokens>,
    end: &'a str,
    pending: Vec<Pending<'a>>,
    output: Vec<Op>,
}

pub(super) fn parse<'a, G: Grammar>(
    grammar: &G,
    draft: &mut Draft<'a>,
    source: &'a str,
) -> Result<Expression> {
    let mut parser = Parser {
        text: draft.text,
        tokens: tokens(source).peekable(),
        end: end_of(source),
        pending: Vec::new(),
        output: Vec::new(),
    };
    loop {
        parser.operand(grammar, draft)?;
        if !parser.operator::<G>()? {
            return Ok(Expression(parser.output));
        }
    }
}

impl<'a, Tokens: Iterator<Item = &'a str>> Parser<'a, Tokens> {
    fn next(&mut self) -> &'a str {
        self.tokens.next().unwrap_or(self.end)
    }

    /// Reads prefixes, open parentheses and function names up to and including one name or number.
    fn operand<G: Grammar>(&mut self, grammar: &G, draft: &mut Draft<'a>) -> Result<()> {
        loop {
            let token = self.next();
            if let Some(op) = G::prefix(token) {
                self.pending.push(Pending::Operator(op, PREFIX_BINDING));
            } else if token == "(" {
                self.pending.push(Pending::Open(token, None));
            } else if !is_word(token) {
                let cause = format!("expected a name, a number or `(`, found {}", quoted(token));
                return Err(self.text.error(token, cause));
            } else if let Some(open) = self.tokens.next_if(|next| *next == "(" && !is_number(token)) {
                let function = G::function(token).map_err(|cause| self.text.error(token, cause))?;
                self.pending.push(Pending::Open(open, Some((function, 0))));
            } else {
                self.output.push(
                    match grammar.constant(token).map_err(|cause| self.text.error(token, cause))? {
                        Some(level) => Op::Level(level),
                        None => Op::Variable(draft.mention(token.into(), token)?),
                    },
                );
                return Ok(());
            }
        }
    }

    /// Reads what follows an operand. Says whether another operand is due, or else the line has ended.
    fn operator<G: Grammar>(&mut self) -> Result<bool> {
        loop {
            let token = self.next();
            if let Some((op, binding)) = G::infix(token) {
                self.unwind(binding);
                self.pending.push(Pending::Operator(op, binding));
                return Ok(true);
            }
            match token {
                "^" if G::POWERS => self.exponent()?,
                ")" => self.close(token)?,
                "," => return self.comma(token).map(|()| true),
                "" => {
                    self.unwind(0);
                    return match self.pending.last() {
                        Some(Pending::Open(open, _)) => {
                            Err(self.text.error(open, "unbalanced parentheses: this `(` is never closed"))
                        }
                        _ => Ok(false),
                    };
                }
                _ => {
                    let cause = format!("expected an operator ({}), found {}", G::OPERATORS, quoted(token));
                    return Err(self.text.error(token, cause));
                }
            }
        }
    }

    /// Emits the pending operators that bind at least as tightly as `binding`.
    fn unwind(&mut self, binding: u8) {
        while let Some(&Pending::Operator(op, _)) =
            self.pending.last().filter(|top| matches!(top, Pending::Operator(_, held) if *held >= binding))
        {
            self.output.push(op);
            self.pending.pop();
        }
    }

    /// An exponent counts factors, so unlike other integers it is not taken modulo the levels.
    fn exponent(&mut self) -> Result<()> {
        let token = self.next();
        let Ok(exponent) = token.parse() else {
            let cause = format!("an exponent must be a whole number below 2^64, found {}", quoted(token));
            return Err(self.text.error(token, cause));
        };
        if let Some(second) = self.tokens.next_if_eq(&"^") {
            return Err(self.text.error(second, "a power of a power needs parentheses, as in `(x^2)^3`"));
        }
        self.output.push(Op::Power(exponent));
        Ok(())
    }

    fn close(&mut self, token: &str) -> Result<()> {
        self.unwind(0);
        match self.pending.pop() {
            Some(Pending::Open(_, Some((Op::Not, _)))) => self.output.push(Op::Not),
            Some(Pending::Open(_, Some((op, commas)))) => self.output.extend((0..commas).map(|_| op)),
            Some(_) => {}
            None => return Err(self.text.error(token, "unbalanced parentheses: this `)` closes nothing")),
        }
        Ok(())
    }

    fn comma(&mut self, token: &str) -> Result<()> {
        self.unwind(0);
        match self.pending.last_mut() {
            Some(Pending::Open(_, Some((Op::Not, _)))) => {
                Err(self.text.error(token, "`not` takes one argument"))
            }
            Some(Pending::Open(_, Some((_, commas)))) => {
                *commas += 1;
                Ok(())
            }
            _ => Err(self.text.error(token, "a comma outside a function's arguments")),
        }
    }
}
