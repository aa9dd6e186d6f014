//! `#define`d macros and their expansion.

use std::cell::Cell;
use std::collections::HashMap;

use super::lexer::{Token, closing, split_commas};
use super::{REGISTER_PLAIN, TILING_MACROS};
use crate::Result;

const MAX_DEPTH: usize = 100;
/// The tokens that macros may write in a header and all that it includes.
const MAX_TOKENS: usize = 1_000_000;
const MAX_PASTED_BYTES: usize = 4096;

struct Macro {
    parameters: Option<Vec<String>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub(super) struct Macros {
    defined: HashMap<String, Macro>,
    written: Cell<usize>,
}

impl Macros {
    /// Defines `name` from the tokens after it.
    pub fn define(&mut self, name: &Token, rest: &[Token]) {
        // The toolkit's own definitions, where its headers are found, would hide the calls that we look for.
        if TILING_MACROS.contains(&name.text()) || name.is(REGISTER_PLAIN) {
            return;
        }
        let end = closing(rest, 0).filter(|_| rest[0].is("(") && !rest[0].spaced);
        let parameters = end.map(|end| {
            let names = split_commas(&rest[1..end]).into_iter().filter_map(<[Token]>::first);
            names.map(|it| if it.is(".") { "__VA_ARGS__".to_owned() } else { it.to_string() }).collect()
        });
        self.defined.insert(
            name.to_string(),
            Macro { parameters, body: rest[end.map_or(0, |end| end + 1)..].to_vec() },
        );
    }

    pub fn undefine(&mut self, name: &Token) {
        self.defined.remove(name.text());
    }

    pub fn has(&self, name: &Token) -> bool {
        self.defined.contains_key(name.text())
    }

    /// `tokens` with every macro replaced. What a macro wrote has the line of its call.
    pub fn expand(&self, tokens: &[Token]) -> Result<Vec<Token>> {
        Expansion { macros: self, active: Vec::new() }.expand(tokens, 0)
    }
}

struct Expansion<'a> {
    macros: &'a Macros,
    /// The macros being replaced, which are not replaced again inside themselves.
    active: Vec<&'a String>,
}

impl Expansion<'_> {
    fn expand(&mut self, tokens: &[Token], depth: usize) -> Result<Vec<Token>> {
        let (mut expanded, mut rest) = (Vec::new(), tokens);
        while let [token, after @ ..] = rest {
            rest = after;
            let found = self
                .macros
                .defined
                .get_key_value(token.text())
                .filter(|(name, _)| !self.active.contains(name));
            let call_end = || closing(after, 0).filter(|_| after[0].is("("));
            let (name, definition, arguments) = match found {
                Some((name, definition)) if definition.parameters.is_none() => {
                    (name, definition, &after[..0])
                }
                Some((name, definition)) if call_end().is_some() => {
                    let end = call_end().unwrap_or_default();
                    rest = &after[end + 1..];
                    (name, definition, &after[1..end])
                }
                _ => {
                    expanded.push(token.clone());
                    continue;
                }
            };
            if depth == MAX_DEPTH {
                return Err(token.error(format!("macros are nested more than {MAX_DEPTH} deep")));
            }
            let body = self.substitute(token, definition, arguments, depth)?;
            self.active.push(name);
            expanded.extend(self.expand(&body, depth + 1)?);
            self.active.pop();
        }
        Ok(expanded)
    }

    fn substitute(
        &mut self,
        call: &Token,
        definition: &Macro,
        given: &[Token],
        depth: usize,
    ) -> Result<Vec<Token>> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let mut arguments = split_commas(given);
        if parameters.last().is_some_and(|last| last == "__VA_ARGS__") {
            arguments.truncate(parameters.len() - 1);
            let named: usize = arguments.iter().map(|argument| argument.len() + 1).sum();
            arguments.push(given.get(named..).unwrap_or_default());
        }
        if arguments.len() != parameters.len() && !(parameters.is_empty() && given.is_empty()) {
            let (expected, given) = (parameters.len(), arguments.len());
            return Err(call.error(format!("`{call}` takes {expected} argument(s), but was given {given}")));
        }
        let mut body: Vec<Token> = Vec::new();
        // Whether the last operand of a `##` chain left a token to paste onto.
        let mut has_left = false;
        for (index, token) in definition.body.iter().enumerate().filter(|(_, token)| !token.is("##")) {
            let pasted = index > 0 && definition.body[index - 1].is("##");
            let pastes = definition.body.get(index + 1).is_some_and(|next| next.is("##"));
            let mut piece = match parameters.iter().position(|name| token.is(name)) {
                Some(parameter) if pasted || pastes => arguments[parameter].to_vec(),
                Some(parameter) => self.expand(arguments[parameter], depth + 1)?,
                None => vec![call.with_text(token.text())],
            };
            self.macros.written.update(|written| written + piece.len() + 1);
            if self.macros.written.get() > MAX_TOKENS {
                return Err(call.error(format!("macros expand to more than {MAX_TOKENS} tokens")));
            }
            let joins = pasted && has_left;
            has_left = joins || !piece.is_empty();
            if let Some(right) = piece.first_mut().filter(|_| joins)
                && let Some(left) = body.pop_if(|left| !left.is(","))
            {
                *right = call.with_text(&format!("{left}{right}"));
                if right.text().len() > MAX_PASTED_BYTES {
                    return Err(
                        call.error(format!("`##` makes a token of more than {MAX_PASTED_BYTES} bytes"))
                    );
                }
            }
            body.extend(piece);
        }
        Ok(body)
    }
}
