//! Learns each kernel's `__launch_bounds__` and static shared memory, to hold it to what a GPU allows.
//!
//! Both may depend on a template's arguments, so the compiler works them out. Shared variables are thread-local symbols
//! of the library, and a bound becomes the size of a static array. The mangled name of each starts with its function's.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::elf::{self, Symbol};
use crate::Result;
use crate::compile::signature::{bare_name, probe};
use crate::compile::source::lexer::{Kind, Token, closing, spell, split_commas, tokenize};
use crate::compile::source::outline::{Declaration, Form, outline};

/// CUDA's limit on the `__shared__` variables of a kernel.
pub(super) const STATIC_SHARED_BYTES: usize = 48 << 10;

const KEYWORD: &str = "__launch_bounds__";
const BOUNDS_ARRAY: &str = "kernsmith_bounds";
/// How the name of the flag starts that says whether a static variable has been initialised.
const GUARD_PREFIX: &str = "_ZGV";
const STT_TLS: u8 = 6;

/// The tokens of each `__launch_bounds__(...)`.
fn attributes(tokens: &[Token]) -> Vec<Range<usize>> {
    let starts = (1..tokens.len()).filter(|&at| tokens[at].text == "(" && tokens[at - 1].text == KEYWORD);
    starts.map(|open| open - 1..closing(tokens, open) + 1).collect()
}

/// Keeps the bounds from the steps that read a kernel's head.
pub(super) fn hide_bounds(tokens: &mut Vec<Token>) {
    let mut ranges = attributes(tokens);
    // After a missing bracket, one may lie inside another.
    ranges.dedup_by(|later, earlier| later.start < earlier.end);
    ranges.into_iter().rev().for_each(|range| drop(tokens.drain(range)));
}

pub(super) fn has_bounds(text: &str) -> bool {
    text.contains(KEYWORD)
}

/// Removes the bounds from preprocessed text. If they are `wanted`, each becomes an array in its kernel's body.
pub(super) fn replace_bounds(text: String, wanted: bool) -> String {
    if !has_bounds(&text) {
        return text;
    }
    let mut tokens = tokenize(&text);
    tokens.retain(|token| !token.directive);
    let mut replacements = BTreeMap::new();
    let declarations = LazyCell::new(|| outline(&tokens).unwrap_or_default());
    for range in attributes(&tokens) {
        replacements.extend(range.clone().map(|at| (at, String::new())));
        let threads = tokens.get(range.start + 2..range.end - 1).and_then(|list| split_commas(list).next());
        let mut at = range.end;
        while tokens.get(at).is_some_and(|token| !matches!(token.text, "{" | ";")) {
            at = if tokens[at].text == "(" { closing(&tokens, at) } else { at } + 1;
        }
        let Some(threads) = threads.filter(|_| wanted) else { continue };
        let array = |size| format!("{{ static char {BOUNDS_ARRAY}[{size}] __attribute__((used));");
        if tokens.get(at).is_some_and(|it| it.text == "{") {
            replacements.insert(at, array(spell(threads)));
        } else if let Some(prototype) = declarations.iter().rfind(|it| it.tokens.contains(&range.start))
            && let Some(found) = declarations.iter().find(|it| defines(&tokens, it, prototype))
            && let Some(body) = found.body
        {
            let size = spell(&renamed(&tokens, threads, prototype, found));
            replacements.entry(body).or_insert(array(size));
        }
    }
    super::rewrite::apply(&text, &tokens, replacements)
}

/// Whether `found` is the definition of `prototype`, as far as the spelling of their parameters tells.
fn defines<'a>(tokens: &[Token<'a>], found: &Declaration, prototype: &Declaration) -> bool {
    let scope =
        |it: &Declaration| it.scope.clone() + &it.qualifier.map_or(String::new(), |it| format!("{it}::"));
    if found.body.is_none() || found.name() != prototype.name() || scope(found) != scope(prototype) {
        return false;
    }
    let types = |of: &Declaration| {
        let list = of.parameters.and_then(|open| tokens.get(open + 1..closing(tokens, open)));
        let list = renamed(tokens, list.unwrap_or_default(), of, found);
        split_commas(&list).map(type_of).filter(|it| !it.is_empty() && *it != ["void"]).collect::<Vec<_>>()
    };
    found.template.is_some() == prototype.template.is_some() && types(found) == types(prototype)
}

/// The tokens of a parameter, without its name, default and qualifiers.
fn type_of<'a>(parameter: &[Token<'a>]) -> Vec<&'a str> {
    let before_default = parameter.iter().take_while(|it| it.text != "=");
    let mut kept: Vec<_> =
        before_default.filter(|it| !matches!(it.text, "const" | "__restrict__" | "__restrict")).collect();
    if let [.., before, last] = kept[..]
        && last.kind == Kind::Word
        && before.text != "::"
        && !matches!(last.text, "int" | "long" | "short" | "char" | "double")
    {
        kept.pop();
    }
    kept.iter().map(|token| token.text).collect()
}

/// `part` of the declaration `from`, with the names that `to` gives to the template's parameters.
fn renamed<'a>(
    tokens: &[Token<'a>],
    part: &[Token<'a>],
    from: &Declaration,
    to: &Declaration,
) -> Vec<Token<'a>> {
    let names = |of: &Declaration| -> Vec<Option<Token<'a>>> {
        let list = split_commas(&tokens[of.template.clone().unwrap_or_default()]);
        list.map(|it| it.iter().take_while(|it| it.text != "=").skip(1).last().copied()).collect()
    };
    let pairs: Vec<_> =
        names(from).into_iter().zip(names(to)).filter_map(|(old, new)| old.zip(new)).collect();
    part.iter()
        .map(|token| pairs.iter().find(|(old, _)| old.text == token.text).map_or(*token, |it| it.1))
        .collect()
}

/// A line that puts the mangled name of `kernel` into the library's symbols.
pub(super) fn identify(index: usize, kernel: &str) -> String {
    format!("template char kernsmith_identity<{index}, {kernel}>;\n")
}

/// The symbols of a library that tell its kernels' limits.
pub(super) struct Limits<'a> {
    identities: Vec<&'a str>,
    /// Each with its name in comparable form.
    bounds: Vec<(String, usize)>,
    shared: Vec<(String, Symbol<'a>)>,
}

impl<'a> Limits<'a> {
    pub fn read(image: &'a [u8]) -> Result<Self> {
        let mut limits = Self { identities: Vec::new(), bounds: Vec::new(), shared: Vec::new() };
        for symbol in elf::symbols(image)? {
            if symbol.name.contains("kernsmith_identity") {
                limits.identities.push(symbol.name);
            } else if symbol.name.contains(BOUNDS_ARRAY) {
                limits.bounds.push((comparable(symbol.name), symbol.size));
            } else if symbol.kind == STT_TLS && !symbol.name.starts_with(GUARD_PREFIX) {
                limits.shared.push((comparable(symbol.name), symbol));
            }
        }
        Ok(limits)
    }

    /// How the names of the static variables in kernel `index` start.
    fn prefix(&self, index: usize) -> Option<String> {
        let marker = format!("kernsmith_identityILi{index}EXadL_Z");
        let name = self.identities.iter().find_map(|name| name.split_once(&marker)?.1.rsplit_once("EEE"))?.0;
        Some(comparable(&format!("_ZZ{name}E")))
    }

    pub fn max_threads(&self, index: usize) -> Option<u32> {
        let prefix = self.prefix(index)?;
        let (_, threads) = self.bounds.iter().find(|(name, _)| name.starts_with(&prefix))?;
        u32::try_from(*threads).ok().filter(|&threads| threads > 0)
    }

    /// At least this much is the static shared memory of kernel `index`, if that is past the limit.
    ///
    /// `tokens` are the preprocessed source, which tells what the kernel calls.
    pub fn excess_shared(&self, index: usize, kernel: &str, tokens: &[Token]) -> Option<usize> {
        if self.shared.iter().map(|(_, symbol)| symbol.size).sum::<usize>() <= STATIC_SHARED_BYTES {
            return None;
        }
        let (prefix, reached) = (self.prefix(index)?, reached_from(bare_name(kernel), tokens));
        let mut bytes = 0;
        // Which instance of a device function's template it calls is not known, so the smallest counts.
        let mut elsewhere = BTreeMap::new();
        let fixed = static_shared_words(tokens);
        for (name, symbol) in &self.shared {
            let written = probe::demangle(symbol.name).unwrap_or(symbol.name.into());
            // A small one may be a reference to the dynamic shared memory.
            if symbol.size <= size_of::<usize>()
                && !fixed.contains(written.rsplit("::").next().unwrap_or_default())
            {
                continue;
            }
            if name.starts_with(&prefix) {
                bytes += symbol.size;
                continue;
            }
            let owner = bare_name(&written).rsplit(' ').next().unwrap_or_default().to_owned();
            if reached.contains(owner.as_str()) {
                let least = elsewhere
                    .entry((owner, written.rsplit("::").next().map(String::from)))
                    .or_insert(usize::MAX);
                *least = symbol.size.min(*least);
            }
        }
        Some(bytes + elsewhere.values().sum::<usize>()).filter(|&bytes| bytes > STATIC_SHARED_BYTES)
    }
}

/// The words of the `__shared__` declarations, apart from those of any that is `extern`.
fn static_shared_words<'a>(tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let has = |statement: &[Token], word| statement.iter().any(|token| token.text == word);
    let statements = tokens.split(|token| matches!(token.text, ";" | "{" | "}"));
    let (dynamic, fixed): (Vec<_>, Vec<_>) =
        statements.filter(|it| has(it, "__shared__")).partition(|it| has(it, "extern"));
    let words = |all: Vec<&[Token<'a>]>| all.into_iter().flatten().map(|it| it.text).collect::<HashSet<_>>();
    &words(fixed) - &words(dynamic)
}

/// The shared variables outside functions that `kernel` uses, and the functions that it calls and that have no overload.
fn reached_from<'a>(kernel: &'a str, tokens: &[Token<'a>]) -> HashSet<&'a str> {
    let mut all = outline(tokens).unwrap_or_default();
    all.retain(|it| (it.form == Form::Function && it.body.is_some()) || it.is_marked(tokens, "__shared__"));
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|it| it.names.iter().for_each(|name| by_name.entry(*name).or_default().push(it)));
    let (mut reached, mut pending) = (HashSet::new(), vec![kernel]);
    while let Some(name) = pending.pop() {
        if let Some([only]) = by_name.get(name).map(Vec::as_slice)
            && reached.insert(name)
            && let Some(body) = only.body
        {
            // A variable of the function's own may hide an outer one.
            let body = &tokens[body..only.tokens.end];
            let statements = body
                .split(|token| token.text == ";")
                .filter(|it| it.iter().any(|it| it.text == "__shared__"));
            let own: HashSet<_> = statements.flatten().map(|token| token.text).collect();
            pending.extend(body.iter().map(|token| token.text).filter(|word| !own.contains(word)));
        }
    }
    reached.remove(kernel);
    reached
}

/// A mangled name without the numbers of its back references, which depend on what precedes it.
fn comparable(name: &str) -> String {
    let mut parts = name.split('S');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| {
        let rest = part.trim_start_matches(|it: char| it.is_ascii_digit() || it.is_ascii_uppercase());
        all + "S" + if rest.starts_with('_') { rest } else { part }
    })
}
