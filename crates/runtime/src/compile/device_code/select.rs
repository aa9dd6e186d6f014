//! Decides which declarations device code may need.
//!
//! Whatever is marked for the device stays, and a function or a variable that only the host can use goes. The rest,
//! such as types and constants, stay if anything that stays mentions their name. So all that share a name stay or go
//! together, and no specialisation changes. `prototypes.rs` does the same for overloads and members.

use std::collections::{HashMap, HashSet};

use crate::compile::source::lexer::{Kind, Token, closing};
use crate::compile::source::outline::{Declaration, Form, outline};

const DEVICE_MARKS: [&str; 5] = ["__global__", "__device__", "__constant__", "__managed__", "__shared__"];

/// Who can use a declaration.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Device,
    Either,
    Host,
}

/// The declarations of a unit.
pub(super) struct Program<'a> {
    pub tokens: &'a [Token<'a>],
    pub declarations: Vec<Declaration<'a>>,
    pub sides: Vec<Side>,
    /// The declarations outside classes that introduce each name.
    pub by_name: HashMap<&'a str, Vec<usize>>,
}

/// What stays.
pub(super) struct Selection<'a> {
    /// For each declaration.
    pub stays: Vec<bool>,
    /// The names that those mention.
    pub words: HashSet<&'a str>,
}

impl<'a> Program<'a> {
    /// With `default_device`, as with NVRTC's option of that name, device code may use what has no mark.
    ///
    /// Gives `None` if brackets do not match.
    pub fn new(tokens: &'a [Token<'a>], default_device: bool) -> Option<Self> {
        let declarations = outline(tokens)?;
        let sides = declarations.iter().map(|it| side(tokens, it, default_device)).collect();
        let mut program = Self { tokens, declarations, sides, by_name: HashMap::new() };
        for (index, found) in program.declarations.iter().enumerate() {
            let names =
                found.names.iter().filter(|_| found.parent.is_none() && found.form != Form::UsingNamespace);
            names.for_each(|name| program.by_name.entry(name).or_default().push(index));
        }
        // The definition of a member or a function need not repeat the marks of its declaration.
        let marked =
            program.declarations.iter().zip(&program.sides).filter(|(_, side)| **side == Side::Device);
        let marked = marked.filter(|(it, _)| it.form == Form::Function && it.body.is_none());
        let marked: HashSet<_> = marked.map(|(it, _)| program.identity(it)).collect();
        for index in 0..program.sides.len() {
            let found = &program.declarations[index];
            if found.body.is_some() && !marked.is_empty() && marked.contains(&program.identity(found)) {
                program.sides[index] = Side::Device;
            }
        }
        Some(program)
    }

    /// Roughly what tells a function from others: its class, its name and its parameters as they are written.
    pub fn identity(&self, found: &Declaration<'a>) -> (Option<&'a str>, &'a str, Vec<&'a str>) {
        let list = found.parameters.map_or(&[][..], |open| &self.tokens[open..closing(self.tokens, open)]);
        (self.class_of(found), found.name(), list.iter().map(|token| token.text).collect())
    }

    /// The declarations of `name` outside classes.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Declaration<'a>> + use<'_, 'a> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.declarations[index])
    }

    /// The class of a member, also of one that is defined outside it.
    pub fn class_of(&self, found: &Declaration<'a>) -> Option<&'a str> {
        let outside = found.qualifier.filter(|name| self.named(name).any(|it| it.form == Form::Type));
        found
            .parent
            .map(|parent| self.declarations[parent].name())
            .or(outside.filter(|_| found.form != Form::Alias))
    }

    pub fn has_host_function(&self) -> bool {
        self.declarations
            .iter()
            .zip(&self.sides)
            .any(|(it, side)| it.form == Form::Function && *side == Side::Host)
    }

    /// The names by which declaration `index`, which is not inside a class, comes to stay.
    pub fn triggers(&self, index: usize) -> Vec<&'a str> {
        let found = &self.declarations[index];
        if let Some(class) = self.class_of(found) {
            vec![class]
        } else if found.name() == "operator" || self.extends_library(found) {
            // No name leads to these, so they follow the user's types that they are about.
            let words = found.head(self.tokens).map(|token| token.text).filter(|word| *word != found.name());
            words
                .filter(|word| self.named(word).any(|it| matches!(it.form, Form::Type | Form::Alias)))
                .collect()
        } else {
            found.names.clone()
        }
    }

    /// Whether it specialises a class template that is not the user's.
    pub fn extends_library(&self, found: &Declaration) -> bool {
        let is_special = |it: &Declaration| {
            let mut head = it.head(self.tokens).skip_while(|token| token.text != it.name());
            it.form == Form::Type && it.template.is_some() && head.nth(1).is_some_and(|next| next.text == "<")
        };
        is_special(found) && self.named(found.name()).all(is_special)
    }

    /// What stays when `wanted` is mentioned too, and the declarations numbered in `rejected` may not.
    pub fn select(&self, wanted: impl Iterator<Item = &'a str>, rejected: &HashSet<usize>) -> Selection<'a> {
        let (mut waiting, mut ready) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let outer = (0..self.sides.len()).filter(|&at| self.declarations[at].parent.is_none());
        let candidates = outer.filter(|at| self.sides[*at] != Side::Host && !rejected.contains(at));
        let (assertions, others): (Vec<_>, Vec<_>) =
            candidates.partition(|&at| self.declarations[at].form == Form::Assertion);
        for index in others {
            let (found, triggers) = (&self.declarations[index], self.triggers(index));
            let is_root = self.sides[index] == Side::Device && self.class_of(found).is_none();
            let mut members = self.members(index).peekable();
            if self.extends_library(found)
                && members.peek().is_some()
                && members.all(|at| self.sides[at] == Side::Host)
            {
                continue;
            }
            if is_root || found.form == Form::UsingNamespace || triggers.is_empty() {
                ready.push(index);
            }
            triggers.into_iter().for_each(|name| waiting.entry(name).or_default().push(index));
        }
        let mut selection = Selection { stays: vec![false; self.sides.len()], words: HashSet::new() };
        let mut words: Vec<_> = wanted.collect();
        while !(ready.is_empty() && words.is_empty()) {
            for word in words.drain(..).filter(|word| selection.words.insert(word)) {
                ready.extend(waiting.remove(word).unwrap_or_default());
            }
            ready.drain(..).for_each(|index| self.keep(index, &mut selection.stays, &mut words));
        }
        for index in assertions {
            let mut mentioned = self.words(self.declarations[index].tokens.clone());
            let is_there =
                |word| self.by_name.get(word).is_none_or(|all| all.iter().any(|&at| selection.stays[at]));
            selection.stays[index] = mentioned.all(is_there);
        }
        selection
    }

    /// The declarations directly inside class `index`.
    fn members(&self, index: usize) -> impl Iterator<Item = usize> {
        let end = self.declarations[index].tokens.end;
        let inside =
            (index + 1..self.sides.len()).take_while(move |&at| self.declarations[at].tokens.start < end);
        inside.filter(move |&at| self.declarations[at].parent == Some(index))
    }

    fn keep(&self, index: usize, stays: &mut [bool], words: &mut Vec<&'a str>) {
        if std::mem::replace(&mut stays[index], true) || self.declarations[index].form == Form::UsingNamespace
        {
            return;
        }
        let mut rest = self.declarations[index].tokens.clone();
        for member in self.members(index) {
            let inside = &self.declarations[member].tokens;
            words.extend(self.words(rest.start..inside.start));
            rest.start = inside.end;
            if self.sides[member] != Side::Host {
                self.keep(member, stays, words);
            }
        }
        words.extend(self.words(rest));
    }

    /// The words in `range`, apart from members after a dot.
    pub fn words(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = &'a str> {
        let follows_dot =
            |at: usize| at > 1 && self.tokens[at - 1].text == "." && self.tokens[at - 2].text != ".";
        range
            .filter(move |&at| self.tokens[at].kind == Kind::Word && !follows_dot(at))
            .map(|at| self.tokens[at].text)
    }
}

fn side(tokens: &[Token], found: &Declaration, default_device: bool) -> Side {
    let (all, is_marked) = (&tokens[found.tokens.clone()], |word| found.is_marked(tokens, word));
    let has = |word| all.iter().any(|token| token.text == word);
    // A library's header may have a macro for the mark, such as `CUTE_HOST_DEVICE`.
    let is_mark =
        |word: &str| DEVICE_MARKS.contains(&word) || (word.ends_with("_DEVICE") && word != found.name());
    if found.head(tokens).any(|token| is_mark(token.text)) || (has("__global__") && found.parent.is_none()) {
        return Side::Device;
    }
    let reads_index =
        |pair: &[Token]| matches!([pair[0].text, pair[1].text], ["threadIdx" | "blockIdx", "."]);
    match found.form {
        // Its mark is missing or misspelt, which the compiler should get to say.
        Form::Function if all.windows(2).any(reads_index) && !has("__device__") => Side::Device,
        Form::Function if is_marked("constexpr") || is_marked("consteval") => Side::Either,
        // These decide a class's layout, or how it is copied.
        Form::Function if found.body.is_none() && (has("default") || has("delete")) => Side::Either,
        Form::Function if is_marked("virtual") => Side::Either,
        Form::Function if default_device && !is_marked("__host__") => Side::Either,
        Form::Function => Side::Host,
        Form::Variable if found.parent.is_some() && !is_marked("static") => Side::Either,
        Form::Variable if !default_device && !is_constant(tokens, found) => Side::Host,
        _ => Side::Either,
    }
}

fn is_constant(tokens: &[Token], variable: &Declaration) -> bool {
    let head = || variable.head(tokens).take_while(|token| !matches!(token.text, "(" | "[" | ","));
    let last = head().filter(|token| matches!(token.text, "const" | "*")).last();
    // A template, or an instance of one, is not known to be a variable.
    variable.template.is_some()
        || head().any(|it| it.text == "constexpr")
        || last.is_some_and(|it| it.text == "const")
}
