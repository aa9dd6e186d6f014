//! Infix expressions to postfix, with an explicit stack: real files nest parentheses ten thousand deep.

use std::iter::Peekable;

use super::counting::Count;
use super::draft::{Draft, too_many_operations};
use super::text::{Text, end_of, is_number, is_word, quoted, tokens_with};
use crate::error::Result;
use crate::limits;
use crate::model::expression::{Expression, Op};

/// What differs between the text formats. The defaults are those of plain logic.
pub(super) trait Grammar {
    /// The operators, for error messages.
    const OPERATORS: &'static str = "`&` or `|`";
    /// Whether `^` raises to a power.
    const POWERS: bool = false;
    /// What a name may hold besides letters, digits, `_` and `.`.
    const NAME_SIGNS: &'static str = "";

    fn prefix(token: &str) -> Option<Op> {
        (token == "!").then_some(Op::Not)
    }

    fn infix(token: &str) -> Option<Infix> {
        and_or(token)
    }

    /// A function, or the reason why there is none of this name.
    fn function(name: &str) -> std::result::Result<Function, String> {
        Err(format!("expected an operator ({}) after {}", Self::OPERATORS, quoted(name)))
    }

    /// The level that a word stands for, `None` if it is a name, or the reason why it is neither.
    fn constant(&self, word: &str) -> std::result::Result<Option<u8>, String>;
}

/// An operator between two operands, and how tightly it binds.
#[derive(Clone, Copy)]
pub(super) enum Infix {
    Plain(Op, u8),
    /// It takes the negation of its left operand, and groups to the right, as `=>` does.
    AfterNot(Op, u8),
}

/// `|` and `&`, which leave room for two looser operators.
pub(super) fn and_or(token: &str) -> Option<Infix> {
    match token {
        "|" | "||" => Some(Infix::Plain(Op::Max, 3)),
        "&" | "&&" => Some(Infix::Plain(Op::Min, 4)),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Function {
    Not,
    /// The operator between any number of arguments.
    Fold(Op),
    Count(Count),
}

const PREFIX_BINDING: u8 = u8::MAX;

enum Pending<'a> {
    Operator(Op, u8),
    /// An open parenthesis, which may follow a function's name.
    Open(&'a str, Option<Box<Call>>),
}

struct Call {
    function: Function,
    /// Where each argument so far starts in the output.
    starts: Vec<usize>,
    /// The number that a count is compared with.
    bound: Option<usize>,
}

struct Parser<'a, Tokens: Iterator> {
    text: &'a Text<'a>,
    tokens: Peekable<Tokens>,
    end: &'a str,
    pending: Vec<Pending<'a>>,
    output: Vec<Op>,
    /// The operations that counting may still write.
    room: usize,
}

/// An expression whose names are variables of `draft`.
pub(super) fn parse<'a>(
    grammar: &impl Grammar,
    draft: &mut Draft<'a>,
    source: &'a str,
) -> Result<Expression> {
    let room = limits::OPERATIONS.saturating_sub(draft.operations);
    parse_with(grammar, draft.text, source, room, |name, output| {
        output.push(Op::Variable(draft.mention(name.into(), name)?));
        Ok(())
    })
}

/// An expression in which `write_name` gives each name its meaning.
pub(super) fn parse_with<'a, G: Grammar>(
    grammar: &G,
    text: &'a Text<'a>,
    source: &'a str,
    room: usize,
    mut write_name: impl FnMut(&'a str, &mut Vec<Op>) -> Result<()>,
) -> Result<Expression> {
    let tokens = tokens_with(source, G::NAME_SIGNS).peekable();
    let mut parser =
        Parser { text, tokens, end: end_of(source), pending: Vec::new(), output: Vec::new(), room };
    loop {
        if let Some(name) = parser.operand(grammar)? {
            write_name(name, &mut parser.output)?;
        }
        if !parser.operator::<G>()? {
            return Ok(Expression(parser.output));
        }
    }
}

impl<'a, Tokens: Iterator<Item = &'a str>> Parser<'a, Tokens> {
    fn next(&mut self) -> &'a str {
        self.tokens.next().unwrap_or(self.end)
    }

    /// Reads prefixes, open parentheses and function names up to and including one number, or a name, which it gives.
    fn operand<G: Grammar>(&mut self, grammar: &G) -> Result<Option<&'a str>> {
        loop {
            let token = self.next();
            if let Some(op) = G::prefix(token) {
                self.pending.push(Pending::Operator(op, PREFIX_BINDING));
            } else if token == "(" {
                self.pending.push(Pending::Open(token, None));
            } else if !is_word(token) || G::infix(token).is_some() {
                let cause = format!("expected a name, a number or `(`, found {}", quoted(token));
                return Err(self.text.error(token, cause));
            } else if let Some(open) = self.tokens.next_if(|next| *next == "(" && !is_number(token)) {
                let function = G::function(token).map_err(|cause| self.text.error(token, cause))?;
                let call = Call { function, starts: vec![self.output.len()], bound: None };
                self.pending.push(Pending::Open(open, Some(Box::new(call))));
            } else if let Some(Pending::Open(_, Some(call))) = self.pending.last_mut()
                && matches!(call.function, Function::Count(count) if count.has_bound())
                && is_number(token)
                && self.tokens.peek() == Some(&")")
            {
                call.bound = Some(token.parse().unwrap_or(usize::MAX));
                call.starts.pop();
                return Ok(None);
            } else {
                let level = grammar.constant(token).map_err(|cause| self.text.error(token, cause))?;
                self.output.extend(level.map(Op::Level));
                return Ok(level.is_none().then_some(token));
            }
        }
    }

    /// Reads what follows an operand. Says whether another operand is due, or else the line has ended.
    fn operator<G: Grammar>(&mut self) -> Result<bool> {
        loop {
            let token = self.next();
            if let Some(infix @ (Infix::Plain(op, binding) | Infix::AfterNot(op, binding))) = G::infix(token)
            {
                let negates = matches!(infix, Infix::AfterNot(..));
                self.unwind(binding + u8::from(negates));
                self.output.extend(negates.then_some(Op::Not));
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
        let Call { function, mut starts, bound } = match self.pending.pop() {
            Some(Pending::Open(_, Some(call))) => *call,
            Some(_) => return Ok(()),
            None => return Err(self.text.error(token, "unbalanced parentheses: this `)` closes nothing")),
        };
        match function {
            Function::Not => self.output.push(Op::Not),
            Function::Fold(op) => self.output.extend(starts[1..].iter().map(|_| op)),
            Function::Count(count) => {
                if starts.is_empty() || count.has_bound() && bound.is_none() {
                    let cause = "this function takes one or more conditions, and then a whole number";
                    return Err(self.text.error(token, cause));
                }
                starts.push(self.output.len());
                let arguments: Vec<_> =
                    starts.windows(2).map(|ends| &self.output[ends[0]..ends[1]]).collect();
                let logic = count.write(&arguments, bound.unwrap_or(0), self.room);
                let logic = logic.ok_or_else(|| self.text.error(token, too_many_operations()))?;
                self.room -= logic.len();
                self.output.truncate(starts[0]);
                self.output.extend(logic);
            }
        }
        Ok(())
    }

    fn comma(&mut self, token: &str) -> Result<()> {
        self.unwind(0);
        match self.pending.last_mut() {
            Some(Pending::Open(_, Some(call))) if call.function == Function::Not => {
                Err(self.text.error(token, "`not` takes one argument"))
            }
            Some(Pending::Open(_, Some(call))) => {
                call.starts.push(self.output.len());
                Ok(())
            }
            _ => Err(self.text.error(token, "a comma outside a function's arguments")),
        }
    }
}
