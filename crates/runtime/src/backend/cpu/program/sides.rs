//! Tells host code from device code, and gives each its own side of `#ifdef __CUDA_ARCH__`.
//!
//! nvcc compiles a file twice. We compile it once, as it reads for the device, with the bodies of host functions taken
//! from how it reads for the host. A function for both sides gets both bodies.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::super::origin::Origins;
use super::declarator;
use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token, closing, closing_angle, tokenize};
use crate::compile::source::outline::{Declaration, Form, outline};

/// A function's file, line and name, and how many such came before it.
type Key<'a> = (&'a str, usize, &'a str, usize);

/// A preprocessed file, as far as it is the user's.
pub(super) struct Parsed<'a> {
    text: &'a str,
    origins: Origins<'a>,
    /// Without directives, and without the system headers that have no kernel.
    pub tokens: Vec<Token<'a>>,
    /// The functions that are declared among them.
    pub functions: Vec<Declaration<'a>>,
    others: Vec<Declaration<'a>>,
}

impl<'a> Parsed<'a> {
    pub fn new(unit: &Unit, text: &'a str) -> Self {
        let mut tokens = tokenize(text);
        let origins = Origins::new(unit, text, &tokens);
        // A marker can only stand between two runs.
        let runs: Vec<_> = tokens.split(|token| token.directive).filter(|run| !run.is_empty()).collect();
        let is_users =
            |run: &[Token]| !origins.file(&run[0]).1 || run.iter().any(|it| it.text == "__global__");
        let files: HashSet<_> =
            runs.iter().filter(|run| is_users(run)).map(|run| origins.file(&run[0]).0).collect();
        tokens = runs
            .into_iter()
            .filter(|run| files.contains(origins.file(&run[0]).0))
            .flatten()
            .copied()
            .collect();
        let all = outline(&tokens).unwrap_or_default();
        let (functions, others) = all.into_iter().partition(|it| it.form == Form::Function);
        Self { text, origins, tokens, functions, others }
    }

    /// The qualified name of each `__device__` or `__constant__` variable that is defined, apart from templates.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        let definitions = self.others.iter().filter(|it| {
            let has = |word| it.is_marked(&self.tokens, word);
            let is_defined =
                !has("extern") || self.tokens[it.tokens.clone()].iter().any(|token| token.text == "=");
            (it.form != Form::Alias && it.parent.is_none() && it.template.is_none())
                && (has("__device__") || has("__constant__"))
                && (is_defined && !has("__shared__"))
        });
        definitions.flat_map(|it| {
            declarator::names(&self.tokens[it.tokens.clone()]).map(move |name| format!("{}{name}", it.scope))
        })
    }

    /// Whether no part of `function` can run in a kernel.
    pub fn is_host_only(&self, function: &Declaration) -> bool {
        let tokens = &self.tokens[function.tokens.clone()];
        let is_mark = |token: &Token| matches!(token.text, "__device__" | "__global__");
        !tokens.iter().any(is_mark) && !function.is_marked(&self.tokens, "constexpr")
    }

    /// The bytes of the text that each host function takes, in order.
    pub fn host_spans(&self) -> Vec<Range<usize>> {
        let hosts = self.functions.iter().filter(|it| self.is_host_only(it));
        hosts.map(|it| self.tokens[it.tokens.start].offset..self.tokens[it.tokens.end - 1].end()).collect()
    }

    /// The token before which an attribute of `function` may stand.
    pub fn attribute_place(&self, function: &Declaration) -> usize {
        let (tokens, mut at) = (&self.tokens[..function.tokens.end], function.tokens.start);
        while let [first, second, ..] = &tokens[at..] {
            let last = match (first.text, second.text) {
                ("template", "<") => closing_angle(tokens, at + 1),
                ("[", "[") => Some(closing(tokens, at)),
                ("extern", _) if second.kind == Kind::Literal => Some(at + 1),
                _ => None,
            };
            let Some(last) = last.filter(|last| last + 1 < tokens.len()) else { break };
            at = last + 1;
        }
        at
    }

    /// Each function's body, under a key that is the same on both sides.
    fn bodies(&self) -> Vec<(Key<'_>, &Declaration<'a>, &[Token<'a>])> {
        let mut counts = HashMap::new();
        let with_body = self.functions.iter().filter_map(|function| {
            let body = &self.tokens[function.body?..=closing(&self.tokens, function.body?)];
            let (file, line) = (self.origins.file(&body[0]).0, self.origins.line(&body[0]));
            let count = counts.entry((file, line, function.name())).and_modify(|it| *it += 1).or_insert(0);
            Some(((file, line, function.name(), *count), function, body))
        });
        with_body.collect()
    }

    /// A line marker that gives what follows it the place of `token`.
    fn marker(&self, token: &Token) -> String {
        format!("\n# {} \"{}\"\n", self.origins.line(token), self.origins.file(token).0)
    }

    fn quote(&self, body: &[Token]) -> String {
        self.marker(&body[0]) + &self.text[body[0].offset..body[body.len() - 1].end()]
    }
}

/// The text of `device`, with the bodies from `host` where they differ and may run on the host.
pub(super) fn merge(device: &Parsed, host: &Parsed) -> String {
    let on_host: HashMap<_, _> = host.bodies().into_iter().map(|(key, _, body)| (key, body)).collect();
    let (mut merged, mut copied) = (String::new(), 0);
    for (key, function, body) in device.bodies() {
        let differs = |other: &&&[Token]| !other.iter().map(|it| it.text).eq(body.iter().map(|it| it.text));
        let Some(other) = on_host.get(&key).filter(differs).map(|other| host.quote(other)) else { continue };
        let is_marked = |word| function.is_marked(&device.tokens, word);
        let new = if device.is_host_only(function) {
            other
        } else if (is_marked("__host__") && is_marked("__device__")) || is_marked("constexpr") {
            let own = device.quote(body);
            format!(
                "{{ if (__builtin_is_constant_evaluated() || ::kernsmith::program::is_device()) {own} else {other} }}"
            )
        } else {
            continue;
        };
        let last = &body[body.len() - 1];
        merged.extend([&device.text[copied..body[0].offset], &new, &device.marker(last)]);
        copied = last.end();
    }
    merged + &device.text[copied..]
}
