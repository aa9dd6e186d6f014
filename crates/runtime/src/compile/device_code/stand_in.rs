//! Declares a host function whose signature cannot be compiled, or that overloads a built-in function.
//!
//! Left out, it would let a call choose another function than under nvcc. Its stand-in accepts at least the arguments
//! that it does, and returns an incomplete type, so a call that might choose it is an error on its own line.

use super::headers;
use super::select::Program;
use crate::compile::source::lexer::{Kind, Token, closing, spell, split_commas};
use crate::compile::source::outline::{Declaration, Form};

/// The type that every stand-in returns.
pub(super) const RESULT: &str = "kernsmith_host_overload";

/// CUDA has `min` and `max` for each type that these words spell, and prefers them to a host function of the same type.
const WIDE: &str =
    "int long unsigned signed float double const size_t uint ulong int32_t uint32_t int64_t uint64_t";
const OTHER_KEYWORDS: &str =
    "void bool char short volatile struct class enum __restrict__ __restrict ptrdiff_t";

/// How well the type of a parameter is known without the host's headers and classes.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Known,
    /// One that no argument of device code has.
    Class,
    /// It may be another name for any type.
    Unknown,
}

/// What there is to know of a host function.
pub(super) struct HostFunction<'p, 'a> {
    pub program: &'p Program<'a>,
    pub index: usize,
    pub stays: &'p [bool],
    /// Whether it overloads a built-in, which wins a tie, and no function of the user's.
    pub yields: bool,
    /// Whether an overload takes `...`, to which a conversion to a class is preferred.
    pub meets_ellipsis: bool,
}

impl<'a> HostFunction<'_, 'a> {
    fn found(&self) -> &Declaration<'a> {
        &self.program.declarations[self.index]
    }

    /// A declaration for each number of arguments with which device code might choose it.
    pub fn stand_ins(&self) -> Option<String> {
        let (tokens, found) = (self.program.tokens, self.found());
        let open = found.parameters?;
        let name = &tokens[(found.tokens.start..open).rfind(|&at| tokens[at].text == found.name())?..open];
        // These are conversions, allocation, `->` and specialisations.
        if name.get(1).is_some_and(|it| it.kind == Kind::Word || found.name() != "operator")
            || spell(name).ends_with("->")
        {
            return None;
        }
        let list = split_commas(&tokens[open + 1..closing(tokens, open)]);
        let list: Vec<_> = list.filter(|it| !it.is_empty() && spell(*it) != "void").collect();
        let is_default = |token: &Token| token.text == "=";
        let required = list.iter().take_while(|it| !it.iter().any(is_default)).count();
        let list = list.iter().map(|it| it.split(is_default).next().unwrap_or_default());
        let typed = list.map(|it| (it, self.type_of(it)));
        let typed: Vec<_> = typed.take_while(|it| it.1 != Type::Class || self.meets_ellipsis).collect();
        let words = || typed.iter().flat_map(|it| type_words(it.0));
        let is_free = found.parent.is_none() || found.is_marked(tokens, "friend");
        let repeats_built_in =
            self.yields && matches!(found.name(), "min" | "max") && words().all(|it| is_among(WIDE, it));
        let is_about_device_type = |word| self.is_known(word) && !is_keyword(word);
        if repeats_built_in || (is_free && found.name() == "operator" && !words().any(is_about_device_type)) {
            return None;
        }
        let all: Vec<_> =
            (required..=typed.len()).map(|count| self.declaration(name, &typed[..count], is_free)).collect();
        (!all.is_empty()).then(|| all.join(" "))
    }

    fn declaration(&self, name: &[Token], typed: &[(&[Token], Type)], is_free: bool) -> String {
        let (tokens, found) = (self.program.tokens, self.found());
        let mut template: Vec<_> = self.template_parameters().map(spell).collect();
        let mut parameters = Vec::new();
        for (number, (parameter, kind)) in typed.iter().enumerate() {
            if *kind == Type::Known {
                parameters.push(spell(*parameter));
            } else {
                template.push(format!("class KsAny{number}"));
                parameters.push(format!("KsAny{number}&&"));
            }
        }
        if self.yields {
            // The CPU's `min` and `max` are templates, which would lose to the host's even for the types that CUDA has.
            if let Some([kind, name]) = self.template_parameters().next()
                && matches!((found.name(), kind.text), ("min" | "max", "class" | "typename"))
            {
                template.push(format!(
                    "char (*)[sizeof({0}) < 4 || __is_class({0}) ? 1 : -1] = nullptr",
                    name.text
                ));
            }
            // An empty pack loses every tie.
            template.push("class... KsNone, char (*)[sizeof...(KsNone) ? -1 : 1] = nullptr".into());
            parameters.push("KsNone...".into());
        } else if !is_free {
            // A member may not be declared twice, as two stand-ins might otherwise be.
            template.push(format!("char (*)[{}] = nullptr", self.index));
        }
        let template =
            if template.is_empty() { String::new() } else { format!("template <{}> ", template.join(", ")) };
        let open = found.parameters.unwrap_or_default();
        let is_before = |word: &&str| {
            found.parent.is_some() && tokens[found.tokens.start..open].iter().any(|it| it.text == *word)
        };
        let specifiers: Vec<_> = ["static", "friend", "explicit"].into_iter().filter(is_before).collect();
        let result = if self.program.class_of(found) == Some(found.name()) { "" } else { RESULT };
        let after = if tokens[closing(tokens, open) + 1].text == "const" { " const" } else { "" };
        let text = format!(
            "{template}{} __device__ {result} {}({}){after};",
            specifiers.join(" "),
            spell(name),
            parameters.join(", ")
        );
        if found.parent.is_none() { format!("extern \"C++\" {{ {text} }}") } else { text }
    }

    /// Those of its own, without the conditions and defaults that may need a header.
    fn template_parameters(&self) -> impl Iterator<Item = &'a [Token<'a>]> {
        let list = split_commas(&self.program.tokens[self.found().template.clone().unwrap_or_default()]);
        let list = list.filter_map(|it| it.split(|token| token.text == "=").next());
        list.filter(|it| it.len() > 1 && it.iter().all(|token| token.text != "::"))
    }

    fn is_known(&self, word: &str) -> bool {
        let (program, found) = (self.program, self.found());
        let lists = [Some(found), found.parent.map(|at| &program.declarations[at])].into_iter().flatten();
        let mut in_templates = lists.flat_map(|it| &program.tokens[it.template.clone().unwrap_or_default()]);
        match program.by_name.get(word) {
            Some(all) if all.iter().all(|&at| self.stays[at]) => true,
            Some(_) => false,
            None => {
                is_keyword(word)
                    || headers::is_implicit_type(word)
                    || in_templates.any(|it| it.text == word && word != "std")
            }
        }
    }

    fn type_of(&self, parameter: &[Token]) -> Type {
        let unknown: Vec<_> = type_words(parameter).filter(|word| !self.is_known(word)).collect();
        let is_class = |word: &&str| {
            let is_users =
                |it: &Declaration| it.form == Form::Type && !it.is_marked(self.program.tokens, "enum");
            self.program.named(word).any(is_users) || headers::is_host_standard(word)
        };
        let is_librarys = matches!(unknown[..], ["std" | "torch" | "at" | "thrust" | "cv", name, ..] if !name.ends_with("_t"));
        match () {
            _ if unknown.is_empty() => Type::Known,
            _ if is_librarys || unknown.first().is_some_and(is_class) => Type::Class,
            _ => Type::Unknown,
        }
    }
}

/// The words of a parameter, without its name.
fn type_words<'a>(parameter: &[Token<'a>]) -> impl Iterator<Item = &'a str> {
    let before_extents = parameter.split(|token| token.text == "[").next().unwrap_or_default();
    let name = match before_extents {
        [first, _] if matches!(first.text, "const" | "struct" | "enum") => None,
        [.., before, last] if before.text != "::" && !is_keyword(last.text) => Some(before_extents.len() - 1),
        _ => None,
    };
    let words =
        parameter.iter().enumerate().filter(move |(at, it)| it.kind == Kind::Word && Some(*at) != name);
    words.map(|(_, token)| token.text)
}

fn is_keyword(word: &str) -> bool {
    is_among(WIDE, word) || is_among(OTHER_KEYWORDS, word)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}
