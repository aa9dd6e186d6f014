//! Reads the definitions of plain structs. Whatever might be a member, and is not understood, refuses the struct.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use super::TILING_MACROS;
use super::lexer::{Packing, Token, closing, split_commas};
use super::placement::{Placement, Pod, Record};
use super::scope::{Scope, joined};
use super::types::{Attributes, Kind, Type, attribute_length, not_understood, outer_tokens};
use crate::error::Fault;
use crate::{Error, Result, Struct};

/// The most namespaces and structs around a definition.
const MAX_DEPTH: usize = 48;
/// The most tokens between `struct` and its `{`.
const MAX_HEAD: usize = 256;
const ACCESS: [&str; 3] = ["public", "protected", "private"];

pub(crate) struct Definition {
    pub name: String,
    pub qualified: String,
    /// The header or include that has it.
    pub file: String,
    pub layout: Result<Arc<Struct>, Fault>,
}

#[derive(Default)]
pub(crate) struct PlainStructs {
    pub definitions: Vec<Definition>,
    /// The structs that others hold, or derive from.
    pub held: HashSet<String>,
    /// The struct that `REGISTER_TILING_DEFAULT` names.
    pub registered: Option<String>,
    /// The names that several namespaces define. Those structs go by their qualified names.
    pub(super) ambiguous: HashSet<String>,
}

/// A definition that was read: its type, and how many tokens it takes up to its declarators.
pub(super) type Defined = (Result<Type, Fault>, usize);

impl Scope {
    /// Reads the struct, class or union that `tokens` define, if they do. `refusal` is a cause that came before it.
    pub(super) fn record(
        &mut self,
        tokens: &[Token],
        is_typedef: bool,
        refusal: Option<Error>,
    ) -> Option<Defined> {
        let head: Vec<_> = outer_tokens(&tokens[..tokens.len().min(MAX_HEAD)])
            .take_while(|(_, it)| !matches!(it.text(), ";" | "=" | ")" | "}"))
            .collect();
        let last = head.iter().position(|(_, it)| it.is("{"))?;
        let (brace, head) = (head[last].0, &head[1..last]);
        let names = head.split(|(_, it)| it.is(":") || it.is("<")).next()?;
        // `struct A f() {` starts a function.
        if names.last().is_some_and(|(_, it)| it.is("(")) {
            return None;
        }
        let end = closing(tokens, brace)?;
        if tokens[brace..end].iter().any(|it| TILING_MACROS.contains(&it.text())) {
            return None;
        }
        let mut length = end + 1;
        while let Some(more) =
            attribute_length(&tokens[length..]).filter(|_| tokens[length].is("__attribute__"))
        {
            length += more;
        }
        let tag = names.iter().rev().map(|(_, it)| *it).find(|it| it.is_word() && !it.is("final"));
        let next = tokens.get(length).filter(|it| it.is_word());
        let name = if is_typedef { next.or(tag) } else { tag.or(next) }.unwrap_or(&tokens[0]);
        let qualified = self.qualified(name.text());
        let shown =
            if self.plain.ambiguous.contains(name.text()) { qualified.clone() } else { name.to_string() };

        let refusal = refusal.or_else(|| {
            let stray = next.filter(|it| !is_typedef && looks_like_macro(it)).map(unknown_macro);
            stray.or_else(|| tokens[0].is("union").then(|| name.error("it is a union")))
        });
        let prefix = self.enter_scope(tag.unwrap_or(name).text());
        let placement = match self.depth() {
            ..=MAX_DEPTH => self.definition(&tokens[..length], brace, end),
            _ => Err(name.error(format!("it is nested more than {MAX_DEPTH} deep"))),
        };
        self.leave_scope();
        let record = refusal.map_or(placement, Err).and_then(|it| it.finish(name, shown.clone(), prefix));
        let record = record.map(Rc::new).map_err(|cause| self.refusal(&shown, cause));
        if record.is_err() {
            // The words that stand where the type of a base or a member would.
            let outer = outer_tokens(&tokens[..brace]).chain(outer_tokens(&tokens[brace + 1..end]));
            let outer: Vec<_> = outer.map(|(_, it)| it).collect();
            let is_by_value = |index: usize| !outer.get(index + 1).is_some_and(|it| it.is("*") || it.is("&"));
            let others =
                outer.iter().enumerate().filter(|(index, it)| is_by_value(*index) && !it.is(name.text()));
            self.plain.held.extend(others.map(|(_, it)| it.to_string()));
        }
        if !self.is_in_function() {
            let layout = record.clone().map(|it| it.layout.clone());
            self.plain.definitions.push(Definition {
                name: shown,
                qualified,
                file: name.file().to_owned(),
                layout,
            });
        }
        let defined = record.map(|it| Type::from(Kind::Record(it)));
        if let Some(tag) = tag {
            self.declare_type(tag, defined.clone());
        }
        Some((defined, length))
    }

    /// Passes over `template <...>`, and refuses the struct that follows. Returns how many tokens were read.
    pub(super) fn template(&mut self, tokens: &[Token]) -> Option<usize> {
        let mut depth = 0;
        let (end, _) = outer_tokens(&tokens[..tokens.len().min(MAX_HEAD)]).skip(1).find(|(_, it)| {
            depth += angle(it);
            depth <= 0
        })?;
        let rest = &tokens[end + 1..];
        let keyword = rest.first().filter(|it| is_record(it));
        let defined = keyword.and_then(|it| self.record(rest, false, Some(it.error("it is a template"))));
        Some(end + 1 + defined.map_or(0, |(_, length)| length))
    }

    /// Reads the head, and the body between `brace` and `end`.
    fn definition(&mut self, tokens: &[Token], brace: usize, end: usize) -> Result<Placement> {
        let mut placement = self.head(tokens, brace, end);
        let own_name = self.innermost().to_owned();
        let (mut rest, mut is_public) = (&tokens[brace + 1..end], !tokens[0].is("class"));
        // The rest is read after a fault too, for the constants and structs that it declares.
        while let [first, after @ ..] = rest {
            if ACCESS.contains(&first.text()) && after.first().is_some_and(|it| it.is(":")) {
                (is_public, rest) = (first.is("public"), &after[1..]);
                continue;
            }
            let (length, function) = member_extent(rest);
            let statement = &rest[..length];
            let mut unused = Placement::new(Attributes::default(), 1);
            let target = placement.as_mut().unwrap_or(&mut unused);
            let outcome = match first.text() {
                ";" | "friend" | "static_assert" => Ok(()),
                "template" => {
                    self.template(rest);
                    target.limit_pod(Pod::Unclear);
                    Ok(())
                }
                "using" | "typedef" | "static" | "inline" | "constexpr" | "const"
                    if is_no_field(statement, function) =>
                {
                    self.read(rest);
                    Ok(())
                }
                _ if first.packing != tokens[0].packing => {
                    Err(first.error("`#pragma pack` changes inside it"))
                }
                _ => match function {
                    Some(open) => self.method(statement, open, &own_name).map(|pod| target.limit_pod(pod)),
                    None => self.fields(statement, is_public, target),
                },
            };
            placement = placement.and_then(|it| outcome.map(|()| it));
            rest = &rest[length..];
        }
        placement
    }

    fn head(&mut self, tokens: &[Token], brace: usize, end: usize) -> Result<Placement> {
        let (mut rest, mut attributes) = (&tokens[1..brace], Attributes::default());
        self.attributes(&mut rest, &mut attributes)?;
        self.attributes(&mut &tokens[end + 1..], &mut attributes)?;
        let pack = match tokens[0].packing {
            packing if packing != tokens[end].packing => Err("`#pragma pack` changes inside it"),
            Packing::Unknown => Err("a `#pragma pack` before it is not understood"),
            Packing::Natural => Ok(usize::MAX),
            Packing::AtMost(bytes) => Ok(bytes.into()),
        };
        let mut placement = Placement::new(attributes, pack.map_err(|cause| tokens[0].error(cause))?);
        let (names, bases) = rest.split_at(rest.iter().position(|it| it.is(":")).unwrap_or(rest.len()));
        if names.iter().skip(1).any(|it| !it.is("final")) {
            return Err(if looks_like_macro(&names[0]) {
                unknown_macro(&names[0])
            } else {
                not_understood(names)
            });
        }
        for base in bases.get(1..).map(split_commas).unwrap_or_default() {
            if let Some(word) = base.iter().find(|it| it.is("virtual")) {
                return Err(word.error("it has a virtual base"));
            }
            let path = &base[base.iter().take_while(|it| ACCESS.contains(&it.text())).count()..];
            let name = path.last().ok_or_else(|| not_understood(bases))?;
            let record: Rc<Record> = match self.whole_type(path)?.kind {
                Kind::Record(record) => record,
                _ => {
                    return Err(name
                        .error(format!("the members of its base `{name}` are unknown"))
                        .undeclared(None));
                }
            };
            self.plain.held.insert(record.layout.name().to_owned());
            self.inherit(&record.prefix);
            placement.add_base(name, &record)?;
        }
        Ok(placement)
    }

    /// Checks that `statement`, whose parameters start at `open`, is a method that takes no room.
    fn method(&self, statement: &[Token], open: usize, own_name: &str) -> Result<Pod> {
        let before: Vec<_> = outer_tokens(&statement[..open]).map(|(_, it)| it).collect();
        if let Some(word) = before.iter().find(|it| it.is("virtual")) {
            return Err(word.error("it has a virtual method"));
        }
        let (Some(first), Some(name)) = (before.first(), before.last()) else {
            return Err(not_understood(statement));
        };
        let is_type = |word: &Token| word.is(own_name) || self.named_type(std::slice::from_ref(word)).is_ok();
        // Qualifiers such as `__aicore__` add no member.
        if looks_like_macro(first) && !first.text().starts_with("__") && !is_type(first) {
            return Err(unknown_macro(first));
        }
        if let Some(operator) = before.iter().position(|it| it.is("operator")) {
            let assigns = before[operator + 1..].iter().map(|it| it.text()).eq(["="]);
            return Ok(if assigns { Pod::Unclear } else { Pod::Yes });
        }
        let after = &statement[closing(statement, open).map_or(open, |end| end + 1)..];
        if name.is(own_name) {
            return Ok(if outer_tokens(after).any(|(_, it)| it.is("=")) { Pod::Unclear } else { Pod::No });
        }
        let has_body = statement.last().is_some_and(|last| last.is("}"));
        let is_pointer = statement.get(open + 1).is_some_and(|it| it.is("*") || it.is("&"));
        if is_pointer || is_type(name) {
            return Err(not_understood(statement));
        }
        if before.len() == 1 || (looks_like_macro(name) && !has_body) {
            return Err(unknown_macro(name));
        }
        let mut depth = 0;
        let is_list = before.iter().any(|it| {
            depth += angle(it);
            depth == 0 && it.is(",")
        });
        let follows = outer_tokens(after).next().is_some_and(|(_, it)| {
            matches!(it.text(), ";" | "{" | "=" | "-" | "&" | "&&" | "const" | "noexcept" | "volatile")
        });
        if follows && name.is_word() && !is_list && !name.is("decltype") {
            Ok(Pod::Yes)
        } else {
            Err(not_understood(statement))
        }
    }

    /// Reads a declaration of data members, which may define their type.
    fn fields(&mut self, statement: &[Token], is_public: bool, placement: &mut Placement) -> Result<()> {
        let (mut rest, mut attributes) = (statement, Attributes::default());
        self.attributes(&mut rest, &mut attributes)?;
        let [first, .., last] = rest else { return Err(stray(statement)) };
        if !last.is(";") {
            return Err(stray(statement));
        }
        let (element, declarators) = match self.type_definition(rest, false) {
            Some((_, length)) if length + 1 == rest.len() => {
                let is_anonymous =
                    is_record(first) && outer_tokens(rest).nth(1).is_some_and(|(_, it)| it.is("{"));
                return if is_anonymous {
                    Err(first.error(format!("it has an anonymous {first}")))
                } else {
                    Ok(())
                };
            }
            Some((defined, length)) => (defined?, &rest[length..]),
            None if rest.len() == 3 && is_record(first) => return Ok(()),
            None if looks_like_macro(first) && rest.len() == 2 => return Err(unknown_macro(first)),
            None => self.leading_type(rest)?,
        };
        placement.limit_pod(if is_public { Pod::Yes } else { Pod::No });
        for declarator in split_commas(declarators.split_last().map_or(&[], |(_, list)| list)) {
            declarator.first().ok_or_else(|| not_understood(statement))?;
            placement.add_member(self.declarator(&element, attributes, declarator)?)?;
        }
        if let Kind::Record(record) = &element.kind {
            self.plain.held.insert(record.layout.name().to_owned());
        }
        Ok(())
    }
}

/// The length of the member that `tokens` start with and, for a function, the index of its parameters.
fn member_extent(tokens: &[Token]) -> (usize, Option<usize>) {
    let (mut function, mut is_operator, mut has_value, mut angles) = (None, false, false, 0);
    for (index, token) in outer_tokens(tokens) {
        match token.text() {
            ";" => return (index + 1, function),
            "operator" => is_operator = true,
            "=" if !is_operator && angles == 0 => has_value = true,
            "(" if !has_value && (angles == 0 || is_operator) => function = function.or(Some(index)),
            "{" if function.is_some() => {
                // In `A() : x{1}, y{2} {}` only the last braces are the body.
                let end = closing(tokens, index).map_or(tokens.len(), |end| end + 1);
                if !tokens.get(end).is_some_and(|next| next.is(",") || next.is("{")) {
                    return (end, function);
                }
            }
            _ if !has_value && !is_operator => angles += angle(token),
            _ => {}
        }
    }
    (tokens.len(), function)
}

/// Whether the statement declares an alias or a static constant.
fn is_no_field(statement: &[Token], function: Option<usize>) -> bool {
    let is_static = function.is_none() && statement.iter().take(4).any(|it| it.is("static"));
    is_static || matches!(statement[0].text(), "using" | "typedef")
}

fn angle(token: &Token) -> isize {
    match token.text() {
        "<" => 1,
        ">" => -1,
        ">>" => -2,
        _ => 0,
    }
}

pub(super) fn is_record(token: &Token) -> bool {
    matches!(token.text(), "struct" | "class" | "union")
}

pub(super) fn looks_like_macro(token: &Token) -> bool {
    let text = token.text();
    token.is_word() && text.len() > 2 && (text.starts_with("__") || !text.contains(char::is_lowercase))
}

pub(super) fn unknown_macro(token: &Token) -> Error {
    token.error(format!("`{token}` may be a macro that is not defined")).undeclared(None)
}

/// The error for a member that has no `;`.
fn stray(statement: &[Token]) -> Error {
    statement[0].error(format!("`{:.80}` is no declaration", joined(statement)))
}
