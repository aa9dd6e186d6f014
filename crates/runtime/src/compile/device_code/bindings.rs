//! What the names in a host function stand for, as far as the arguments of a template can depend on them.

use std::cell::Cell;
use std::rc::Rc;

use super::constant::evaluate;
use super::select::Program;
use crate::compile::source::lexer::{Kind, Token, closing, closing_angle, spell, split_commas, tokenize};
use crate::compile::source::outline::Form;

/// A constant is followed this deep, and through this many declarations in all. Past that it keeps its name.
const MOST_DEPTH: usize = 16;
const MOST_STEPS: usize = 256;

const SPECIFIERS: [&str; 9] = [
    "constexpr",
    "static",
    "extern",
    "inline",
    "typedef",
    "typename",
    "struct",
    "__device__",
    "__constant__",
];
const QUALIFIERS: [&str; 4] = ["volatile", "__restrict__", "__restrict", "&"];
const ARITHMETIC: [&str; 7] = ["unsigned", "signed", "long", "short", "int", "char", "double"];
const STATEMENTS: [&str; 9] = ["return", "else", "delete", "goto", "case", "throw", "new", "do", "sizeof"];

/// What is known of a name. Types and values are text that means the same outside any function.
#[derive(Clone, Default)]
pub(super) struct Binding {
    /// The value of a constant, or the type that the name stands for.
    pub meaning: Option<String>,
    /// The type of a variable.
    pub type_name: Option<String>,
}

/// The names that are in scope, the innermost last.
#[derive(Clone)]
pub(super) struct Bindings<'p, 'a> {
    program: &'p Program<'a>,
    pub names: Vec<(&'a str, Binding)>,
    /// How many declarations have been followed to get here.
    depth: usize,
    /// How many more may be followed for the outermost name, since each declaration can mention several others.
    steps_left: Rc<Cell<usize>>,
}

impl<'p, 'a> Bindings<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        Self { program, names: Vec::new(), depth: 0, steps_left: Rc::default() }
    }

    fn local(&self, name: &str) -> Option<&Binding> {
        self.names.iter().rfind(|(known, _)| *known == name).map(|(_, binding)| binding)
    }

    /// What the one variable of this name in a namespace, or else in a class, is declared as.
    fn outer(&self, name: &str, is_member: bool) -> Option<Binding> {
        let steps_left =
            if self.depth == 0 { Rc::new(Cell::new(MOST_STEPS)) } else { self.steps_left.clone() };
        let mut inner = Self { program: self.program, names: Vec::new(), depth: self.depth + 1, steps_left };
        let members =
            self.program.declarations.iter().filter(|it| it.parent.is_some() && it.names.contains(&name));
        let all: Vec<_> = if is_member { members.collect() } else { self.program.named(name).collect() };
        let only = all.first().filter(|it| {
            it.form == Form::Variable && inner.depth < MOST_DEPTH && (is_member || all.len() == 1)
        })?;
        inner.steps_left.set(inner.steps_left.get().checked_sub(1)?);
        inner.declare(&self.program.tokens[only.tokens.clone()]);
        inner.local(name).cloned()
    }

    /// `tokens` as they would be written outside the function, and as a number if they come to one.
    pub fn resolve(&self, tokens: &[Token]) -> Option<String> {
        let mut parts = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let is_plain =
                token.kind == Kind::Word && (at == 0 || !matches!(tokens[at - 1].text, "::" | "."));
            parts.push(match self.local(token.text) {
                _ if !is_plain => None,
                Some(binding) => Some(binding.meaning.clone()?),
                None => self
                    .outer(token.text, false)
                    .and_then(|it| it.meaning)
                    .filter(|it| is_number(it))
                    .or_else(|| {
                        let scope = &self.program.named(token.text).min_by_key(|it| it.scope.len())?.scope;
                        Some(format!("{scope}{}", token.text))
                    }),
            });
        }
        let mut text = String::new();
        for (at, (token, part)) in tokens.iter().zip(&parts).enumerate() {
            text += if at == 0 || tokens[at - 1].touches(token) || token.text == "*" && at + 1 == tokens.len()
            {
                ""
            } else {
                " "
            };
            text += part.as_deref().unwrap_or(token.text);
        }
        let is_truth = matches!(text.as_str(), "true" | "false");
        Some(evaluate(&tokenize(&text)).filter(|_| !is_truth).map_or(text, |value| value.to_string()))
    }

    /// Binds the names of the declaration with which `tokens` start, if they start with one.
    pub fn declare(&mut self, tokens: &[Token<'a>]) -> Option<()> {
        let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
        if (text(0), text(2)) == ("using", "=") {
            let meaning = self.resolve(&tokens[3..value_end(tokens, 3)]);
            self.names.push((text(1), Binding { meaning, type_name: None }));
            return Some(());
        }
        let mut at = type_end(tokens)?;
        let has = |word| tokens[..at].iter().any(|token| token.text == word);
        let (is_alias, is_auto) = (has("typedef"), has("auto"));
        let is_constant = (has("const") || has("constexpr")) && !has("float") && !has("double");
        let base: Vec<_> = tokens[..at].iter().filter(|it| !SPECIFIERS.contains(&it.text)).copied().collect();
        let base = self.resolve(&base);
        loop {
            let mut stars = String::new();
            while matches!(text(at), "*" | "const") || QUALIFIERS.contains(&text(at)) {
                stars += if text(at) == "*" { "*" } else { "" };
                at += 1;
            }
            let name = tokens.get(at).filter(|it| it.kind == Kind::Word)?.text;
            let end = value_end(tokens, at + 1);
            let value = match text(at + 1) {
                "=" => &tokens[at + 2..end],
                "(" | "{" => &tokens[at + 2..closing(tokens, at + 1).max(at + 2)],
                "[" | "," | ";" | ")" | ":" | "" => &[],
                _ => return None,
            };
            stars += if text(at + 1) == "[" { "*" } else { "" };
            let type_name =
                if is_auto { self.type_of(value) } else { base.as_ref().map(|it| format!("{it}{stars}")) };
            let meaning =
                (is_constant && stars.is_empty() && !value.is_empty()).then(|| self.resolve(value)).flatten();
            let binding = match meaning
                .map(|it| if is_number(&it) || tokenize(&it).len() == 1 { it } else { format!("({it})") })
            {
                _ if is_alias => Binding { meaning: type_name, type_name: None },
                meaning => Binding { meaning, type_name },
            };
            self.names.push((name, binding));
            at = (text(end) == ",").then_some(end + 1)?;
        }
    }

    /// Binds the parameters of a function, of which none is a constant.
    pub fn declare_parameters(&mut self, list: &[Token<'a>]) {
        for parameter in split_commas(list) {
            self.declare(parameter.split(|token| token.text == "=").next().unwrap_or_default());
        }
    }

    /// The type of the usual arguments of a launch: a variable, a member or a cast, with or without an offset.
    pub fn type_of(&self, value: &[Token]) -> Option<String> {
        let text = |at: usize| value.get(at).map_or("", |token| token.text);
        let (mut found, mut at) = match (text(0), value.first()?.kind) {
            _ if value.len() > 100 => return None,
            ("&", _) => return Some(self.type_of(&value[1..])? + "*"),
            ("-", _) => return self.type_of(&value[1..]),
            ("true" | "false", _) => return Some("bool".into()),
            (digits, Kind::Number) if digits.bytes().all(|it| it.is_ascii_digit()) => (Some("int".into()), 1),
            (digits, Kind::Number) if digits.contains('.') => {
                (Some(if digits.ends_with('f') { "float" } else { "double" }.into()), 1)
            }
            ("(", _) => {
                let close = closing(value, 0);
                let is_cast = value
                    .get(close + 1)
                    .is_some_and(|it| it.kind != Kind::Punctuation || matches!(it.text, "(" | "&"));
                return if is_cast {
                    self.resolve(&value[1..close])
                } else {
                    self.type_of(value.get(1..close)?)
                };
            }
            (cast, _) if cast.ends_with("_cast") => {
                return self.resolve(value.get(2..closing_angle(value, 1)?)?);
            }
            _ if is_temporary(value) => return self.resolve(&value[..value.len() - 2]),
            (name, _) => {
                (self.local(name).cloned().or_else(|| self.outer(name, false)).and_then(|it| it.type_name), 1)
            }
        };
        loop {
            match (text(at), text(at + 1)) {
                ("-", ">") => at += 1,
                ("" | "+" | "-", _) => return found,
                ("[", _) => {
                    found = found.and_then(|it| Some(it.strip_suffix('*')?.to_owned()));
                    at = closing(value, at) + 1;
                }
                // PyTorch's tensors.
                ("." | ">", "data_ptr" | "data") if text(at + 2) == "<" => {
                    return Some(self.resolve(&value[at + 3..closing_angle(value, at + 2)?])? + "*");
                }
                ("." | ">", member) => {
                    (found, at) = (self.outer(member, true).and_then(|it| it.type_name), at + 2)
                }
                _ => return None,
            }
        }
    }
}

/// What `name` must be for a `parameter` such as `const T* x` to take an argument of this type.
pub(super) fn deduce(name: &str, parameter: &[Token], argument: &str) -> Option<String> {
    let at = parameter.iter().position(|token| token.text == name)?;
    let is_shape =
        |token: &&Token| !matches!(token.text, "const" | "typename") && !QUALIFIERS.contains(&token.text);
    let before: Vec<_> = parameter[..at].iter().filter(is_shape).map(|token| token.text).collect();
    let after = parameter[at + 1..].iter().filter(is_shape).take_while(|token| token.text != "=");
    let after = after.filter(|it| it.kind != Kind::Word && it.text != "]");
    let after: Vec<_> = after.map(|it| if it.text == "[" { "*" } else { it.text }).collect();
    // `const` becomes part of the deduced type only behind a pointer, and where the parameter does not have it.
    let keeps_const =
        argument.ends_with('*') && before.is_empty() && (after.is_empty() || parameter[0].text != "const");
    let mut given = tokenize(argument);
    given.retain(|token| is_shape(&token) || (keeps_const && token.text == "const"));
    let texts: Vec<_> = given.iter().map(|token| token.text).collect();
    let length = texts.strip_prefix(&before[..])?.strip_suffix(&after[..])?.len();
    (length > 0).then(|| spell(&given[before.len()..][..length]))
}

/// Whether `value` is like `Flag<true>{}`.
fn is_temporary(value: &[Token]) -> bool {
    let [kind @ .., last, open, close] = value else { return false };
    matches!([last.text, open.text, close.text], [_, "{", "}"] | [">", "(", ")"])
        && kind.iter().all(|token| !matches!(token.text, "." | "-"))
}

fn is_number(text: &str) -> bool {
    text.parse::<i128>().is_ok() || matches!(text, "true" | "false")
}

/// Where the specifiers and the type with which `tokens` start end.
fn type_end(tokens: &[Token]) -> Option<usize> {
    let (mut at, mut has_type) = (0, false);
    while let Some(token) = tokens.get(at) {
        match token.text {
            word if STATEMENTS.contains(&word) => return None,
            word if SPECIFIERS.contains(&word) || matches!(word, "const" | "volatile") => {}
            word if ARITHMETIC.contains(&word) => has_type = true,
            "::" => has_type = false,
            "<" if has_type => at = closing_angle(tokens, at)?,
            _ if token.kind == Kind::Word && !has_type => has_type = true,
            _ => break,
        }
        at += 1;
    }
    has_type.then_some(at)
}

/// The comma, semicolon or bracket that ends the declarator in which `start` lies.
fn value_end(tokens: &[Token], start: usize) -> usize {
    let mut at = start;
    while let Some(token) = tokens.get(at).filter(|it| !matches!(it.text, "," | ";" | ")" | "}")) {
        at = match token.text {
            "(" | "[" | "{" => closing(tokens, at),
            "<" if tokens[at - 1].kind == Kind::Word => closing_angle(tokens, at).unwrap_or(at),
            _ => at,
        } + 1;
    }
    at
}
