//! The constants, aliases and types that a header's C++ declares, by namespace.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use super::expression::{self, Number};
use super::lexer::{Token, closing, nesting, spell, split_commas};
use super::plain::{Defined, PlainStructs, is_record, looks_like_macro, unknown_macro};
use super::types::{Attributes, Kind, Type, attribute_length, not_understood, outer_tokens};
use crate::error::Fault;
use crate::scalar::{Integer, Scalar};
use crate::{Error, Result, TilingOptions};

/// Words of a declaration that are no part of its type.
const SPECIFIERS: [&str; 5] = ["const", "constexpr", "static", "inline", "extern"];

/// The most tokens in a declaration of constants or types. Longer ones, such as tables, are passed over.
const MAX_DECLARATION: usize = 1024;

/// What a name stands for, or why that is unknown. That is an error only where the name is used.
#[derive(Clone)]
enum Meaning {
    Constant(Result<Number, Fault>),
    Type(Result<Type, Fault>),
}

#[derive(Default)]
pub(super) struct Scope {
    /// What each open brace adds to a qualified name, such as `optiling::`.
    open: Vec<String>,
    /// The namespaces that `using namespace` named in each one, all with their final `::`.
    used: HashMap<String, Vec<String>>,
    names: BTreeMap<String, Meaning>,
    options: TilingOptions,
    pub plain: PlainStructs,
    /// How deep the expression being evaluated is, through any `sizeof` of an array.
    pub expression_depth: Cell<usize>,
}

impl Scope {
    pub fn new(options: &TilingOptions, plain: PlainStructs) -> Self {
        Self { options: options.clone(), plain, ..Self::default() }
    }

    /// Takes note of the declaration or brace that `tokens` start with. Returns how many were read, at least 1.
    pub fn read(&mut self, tokens: &[Token]) -> usize {
        let head = || {
            tokens
                .iter()
                .take(MAX_DECLARATION)
                .position(|it| matches!(it.text(), "{" | ";" | "(" | "=" | "}"))
        };
        let body = || head().filter(|&brace| tokens[brace].is("{"));
        let length = match tokens[0].text() {
            "{" => {
                // A function's or an initialiser's: nothing outside can name what it holds.
                self.open.push(format!("{{{}}}::", tokens.len()));
                None
            }
            "}" => self.open.pop().and(None),
            "inline" if tokens.get(1).is_some_and(|next| next.is("namespace")) => self.enter(body(), &[]),
            "extern" if body() == Some(2) => self.enter(body(), &[]),
            "namespace" => self.enter(body(), &tokens[1..body().unwrap_or(1)]),
            "struct" | "class" | "union" | "enum" => match self.type_definition(tokens, false) {
                Some((_, length)) => Some(length),
                None => self.enter(body(), &tokens[1..body().unwrap_or(1).min(2)]),
            },
            "template" => self.template(tokens),
            "typedef" => self.typedef(&tokens[1..]).map(|length| length + 1),
            "using" => statement(tokens).and_then(|it| self.using(it).map(|()| it.len())),
            _ if looks_like_macro(&tokens[0]) && tokens.get(1).is_some_and(is_record) => self
                .record(&tokens[1..], false, Some(unknown_macro(&tokens[0])))
                .map(|(_, length)| length + 1),
            word if SPECIFIERS.contains(&word) || Scalar::named(&[word]).is_some() => {
                statement(tokens).and_then(|it| self.constants(it).map(|()| it.len()))
            }
            _ => None,
        };
        length.unwrap_or(1)
    }

    /// The scalar type that `tokens` spell.
    pub fn scalar(&self, tokens: &[Token]) -> Option<Scalar> {
        let words: Vec<_> =
            tokens.iter().map(Token::text).filter(|word| !SPECIFIERS.contains(word)).collect();
        Scalar::named(&words).or_else(|| match self.find(&words.concat())? {
            Meaning::Type(found) => found.as_ref().ok()?.scalar(),
            Meaning::Constant(_) => None,
        })
    }

    /// The type called `path`, which is not empty.
    pub fn named_type(&self, path: &[Token]) -> Result<Type> {
        if let Some(scalar) = self.scalar(path) {
            return Ok(Kind::Scalar(scalar).into());
        }
        if let Some(Meaning::Type(found)) = self.find(&joined(path)) {
            return Ok(found.clone()?);
        }
        let name = &path[path.len() - 1];
        let size = self.options.library_size(name, &spell(path))?;
        let alignment = self.options.library_alignment(name.text(), size);
        Ok(Kind::Library { name: name.to_string(), size, alignment }.into())
    }

    /// The value of the constant called `path`, which is not empty.
    pub fn constant(&self, path: &[Token]) -> Result<Number> {
        let name = joined(path);
        match self.find(&name) {
            Some(Meaning::Constant(Ok(number))) => Ok(*number),
            Some(Meaning::Constant(Err(cause))) => {
                let error = path[0].error(&cause.message);
                Err(if cause.undeclared { error.undeclared(cause.unsized_struct.clone()) } else { error })
            }
            _ => Err(path[0].error(format!("unknown constant `{name}`")).undeclared(None)),
        }
    }

    /// The fault of the struct `name`. Of a chain of structs that hold each other, only the ends are named.
    pub fn refusal(&self, name: &str, cause: Error) -> Fault {
        let mut fault = Fault::from(cause);
        let root = fault.message.rmatch_indices("cannot lay out `").next().map_or(0, |(start, _)| start);
        fault.message = format!("cannot lay out `{name}`: {}", &fault.message[root..]);
        fault
    }

    fn find(&self, name: &str) -> Option<&Meaning> {
        if let Some(global) = name.strip_prefix("::") {
            return self.names.get(global);
        }
        let prefixes = || (0..=self.open.len()).rev().map(|depth| self.open[..depth].concat());
        let outwards = |name: &str| prefixes().find_map(|prefix| self.names.get(&(prefix + name)));
        let used_in = |namespace: &str| self.used.get(namespace).into_iter().flatten();
        prefixes().find_map(|prefix| {
            let mut used = used_in(&prefix).flat_map(|it| std::iter::once(it).chain(used_in(it)));
            let own = self.names.get(&(prefix + name));
            own.or_else(|| used.find_map(|namespace| outwards(&format!("{namespace}{name}"))))
        })
    }

    pub fn qualified(&self, name: &str) -> String {
        self.open.concat() + name
    }

    /// Opens a struct, and returns what qualifies its names.
    pub fn enter_scope(&mut self, name: &str) -> String {
        self.open.push(format!("{name}::"));
        self.open.concat()
    }

    pub fn leave_scope(&mut self) {
        self.open.pop();
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn innermost(&self) -> &str {
        self.open.last().map_or("", |name| name.trim_end_matches(':'))
    }

    pub fn is_in_function(&self) -> bool {
        self.open.iter().any(|name| name.starts_with('{'))
    }

    /// Declares here the names of the base that `prefix` qualifies.
    pub fn inherit(&mut self, prefix: &str) {
        let names = self.names.range(prefix.to_owned()..);
        let names = names.map_while(|(name, it)| Some((name.strip_prefix(prefix)?.to_owned(), it.clone())));
        for (name, meaning) in names.collect::<Vec<_>>() {
            self.declare(&name, meaning);
        }
    }

    pub fn declare_type(&mut self, name: &Token, declared: Result<Type, Fault>) {
        self.declare(name.text(), Meaning::Type(declared));
    }

    /// Reads the struct or enumeration that `tokens` define, if they do.
    pub fn type_definition(&mut self, tokens: &[Token], is_typedef: bool) -> Option<Defined> {
        match tokens.first()? {
            first if is_record(first) => self.record(tokens, is_typedef, None),
            first if first.is("enum") => self.enumeration(tokens),
            _ => None,
        }
    }

    fn declare(&mut self, name: &str, meaning: Meaning) {
        self.names.insert(self.open.concat() + name, meaning);
    }

    fn enter(&mut self, brace: Option<usize>, name: &[Token]) -> Option<usize> {
        let length = brace? + 1;
        self.open.push(if name.is_empty() { String::new() } else { joined(name) + "::" });
        Some(length)
    }

    /// `using namespace a`, `using a::b` or `using b = type`.
    fn using(&mut self, statement: &[Token]) -> Option<()> {
        match statement {
            [_, second, path @ ..] if second.is("namespace") => {
                let (used, namespace) =
                    (self.used.entry(self.open.concat()).or_default(), joined(path) + "::");
                if !used.contains(&namespace) {
                    used.push(namespace);
                }
            }
            [_, name, equals, _, ..] if equals.is("=") => {
                let defined = self.whole_type(&statement[3..]).map_err(Fault::from);
                self.declare_type(name, defined);
            }
            [_, .., name] => self.declare(name.text(), self.find(&joined(&statement[1..]))?.clone()),
            _ => return None,
        }
        Some(())
    }

    /// Reads what follows `typedef`, and returns its length.
    fn typedef(&mut self, tokens: &[Token]) -> Option<usize> {
        let (element, start) = match self.type_definition(tokens, true) {
            Some(defined) => defined,
            None => {
                let all = statement(tokens).filter(|it| !it.is_empty())?;
                match self.leading_type(all) {
                    Ok((element, rest)) => (Ok(element), all.len() - rest.len()),
                    Err(cause) => (Err(cause.into()), 0),
                }
            }
        };
        let Some(declarators) = statement(&tokens[start..]) else { return Some(start) };
        for declarator in split_commas(declarators) {
            let Some((_, name)) = outer_tokens(declarator).filter(|(_, it)| it.is_word()).last() else {
                continue;
            };
            let declared = element.clone().and_then(|element| {
                if (0..declarator.len()).any(|index| attribute_length(&declarator[index..]).is_some()) {
                    return Err(not_understood(declarator).into());
                }
                Ok(self.declarator(&element, Attributes::default(), declarator)?.declared)
            });
            self.declare_type(name, declared);
        }
        Some(start + declarators.len())
    }

    /// `const type a = 1, b{2}`, with the words before the name in any order.
    fn constants(&mut self, statement: &[Token]) -> Option<()> {
        let name = statement.iter().position(|it| matches!(it.text(), "=" | "{" | "("))?.checked_sub(1)?;
        let (kind, declarators) = statement.split_at(name);
        kind.iter().find(|word| word.is("const") || word.is("constexpr"))?;
        for declarator in split_commas(declarators) {
            let [name, initializer @ ..] = declarator else { continue };
            let initializer = match initializer {
                [equals, rest @ ..] if equals.is("=") => rest,
                _ => initializer,
            };
            let number = self.value(name, initializer).and_then(|number| match self.scalar(kind) {
                _ if kind.iter().any(|word| word.is("auto")) => Ok(number),
                scalar => scalar
                    .and_then(|it| number.cast(it))
                    .ok_or_else(|| name.error(format!("`{name}` is not an integer")).into()),
            });
            self.declare(name.text(), Meaning::Constant(number));
        }
        Some(())
    }

    fn enumeration(&mut self, tokens: &[Token]) -> Option<Defined> {
        let mut head = outer_tokens(&tokens[..tokens.len().min(MAX_DECLARATION)]);
        let (brace, _) = head.find(|(_, it)| matches!(it.text(), "{" | ";" | "(" | "=" | "}"))?;
        let end = closing(tokens, brace).filter(|_| tokens[brace].is("{"))?;
        let scoped = tokens[1].is("class") || tokens[1].is("struct");
        let mut head = tokens[1 + usize::from(scoped)..brace].split(|token| token.is(":"));
        let (path, given) = (head.next()?, head.next().filter(|it| !it.is_empty()));
        let name = joined(path);
        let underlying = given.and_then(|kind| self.scalar(kind));
        self.open.push(format!("{name}::"));
        let (mut next, mut members) = (Ok(Number { value: 0, kind: Integer::INT }), Vec::new());
        for enumerator in split_commas(&tokens[brace + 1..end]) {
            let [member, rest @ ..] = enumerator else { continue };
            let number = rest.get(1..).map_or(next, |initializer| self.value(member, initializer));
            let number = number.map(|it| underlying.and_then(|kind| it.cast(kind)).unwrap_or(it));
            next = number.clone().map(|it| Number { value: it.value + 1, ..it });
            self.declare(member.text(), Meaning::Constant(number.clone()));
            members.push((member, number));
        }
        self.open.pop();
        let values: Result<Vec<_>, _> = members.iter().map(|(_, it)| it.clone().map(|it| it.value)).collect();
        let has_attribute = path.len() > 1
            || tokens.get(end + 1).is_some_and(|next| next.is("__attribute__") || next.is("__packed"));
        let defined = match given {
            _ if has_attribute => Err(not_understood(&tokens[..=end]).into()),
            Some(kind) => self.whole_type(kind).map_err(Fault::from),
            None if scoped => Ok(Kind::Scalar(Scalar::Integer(Integer::INT)).into()),
            None => values.map(|values| {
                let kinds = [Integer::INT, Integer { bits: 32, signed: false }, Integer::LONG];
                let kind = kinds.into_iter().find(|kind| values.iter().all(|it| kind.range().contains(it)));
                Kind::Scalar(Scalar::Integer(kind.unwrap_or(Integer::SIZE))).into()
            }),
        };
        for (member, number) in members.into_iter().filter(|_| !scoped) {
            self.declare(member.text(), Meaning::Constant(number));
        }
        if let Some(name) = path.last() {
            self.declare_type(name, defined.clone());
        }
        Some((defined, end + 1))
    }

    fn value(&self, name: &Token, initializer: &[Token]) -> Result<Number, Fault> {
        if initializer.is_empty() {
            return Err(name.error(format!("`{name}` has no value")).into());
        }
        expression::evaluate(initializer, self).map_err(|cause| {
            let mut fault = Fault::from(cause);
            // Only the root cause is kept, so that a long chain of constants has a short message.
            if !fault.message.contains(" has no value") {
                fault.message =
                    format!("`{name}` has no value ({}:{}): {}", fault.file, fault.line, fault.message);
            }
            fault
        })
    }
}

/// The tokens before the next `;`, unless a function's body, a tiling macro or the end of a bracket comes first.
fn statement(tokens: &[Token]) -> Option<&[Token]> {
    let mut depth = 0;
    for (index, token) in tokens.iter().take(MAX_DECLARATION).enumerate() {
        depth += nesting(token);
        let ends_body = depth == 0 && token.is("}") && !matches!(tokens.get(index + 1)?.text(), ";" | ",");
        if depth < 0 || ends_body || super::TILING_MACROS.contains(&token.text()) {
            return None;
        }
        if depth == 0 && token.is(";") {
            return Some(&tokens[..index]);
        }
    }
    None
}

pub(super) fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(Token::text).collect()
}
