//! The types of members and aliases: their names, declarators and attributes.

use std::rc::Rc;

use super::expression;
use super::lexer::{Token, closing, nesting, spell, split_commas};
use super::placement::{Bounds, Record};
use super::scope::{Scope, joined};
use crate::Result;
use crate::scalar::Scalar;
use crate::tiling::MAX_SIZE;

const MAX_DIMENSIONS: usize = 8;
const QUALIFIERS: [&str; 8] =
    ["const", "volatile", "mutable", "constexpr", "struct", "class", "enum", "typename"];
const BUILT_IN: [&str; 7] = ["signed", "unsigned", "char", "short", "int", "long", "double"];
/// Attributes that move no field.
const HARMLESS: [&str; 5] = ["unused", "maybe_unused", "deprecated", "nodiscard", "visibility"];

#[derive(Clone)]
pub(super) struct Type {
    pub kind: Kind,
    /// An array's dimensions, outermost first.
    pub shape: Vec<usize>,
}

#[derive(Clone)]
pub(super) enum Kind {
    Scalar(Scalar),
    Record(Rc<Record>),
    Library { name: String, size: usize, alignment: Bounds },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Attributes {
    /// The alignment asked for, or 0.
    pub alignment: usize,
    pub packed: bool,
}

/// One of the names that a declaration introduces.
pub(super) struct Declarator<'a> {
    pub name: &'a Token,
    pub declared: Type,
    pub attributes: Attributes,
    pub has_value: bool,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, shape: Vec::new() }
    }
}

impl Type {
    pub fn size(&self) -> usize {
        let element = match &self.kind {
            Kind::Scalar(scalar) => scalar.size(),
            Kind::Record(record) => record.layout.size(),
            Kind::Library { size, .. } => *size,
        };
        self.shape.iter().fold(element, |size, &count| size.saturating_mul(count))
    }

    pub fn alignment(&self) -> Bounds {
        match &self.kind {
            Kind::Scalar(scalar) => [scalar.size(); 2],
            Kind::Record(record) => record.alignment,
            Kind::Library { alignment, .. } => *alignment,
        }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let (Kind::Scalar(scalar), []) = (&self.kind, &self.shape[..]) { Some(*scalar) } else { None }
    }

    fn array(mut self, mut shape: Vec<usize>, at: &Token) -> Result<Self> {
        shape.append(&mut self.shape);
        self.shape = shape;
        if self.shape.len() > MAX_DIMENSIONS {
            return Err(at.error(format!("an array has more than {MAX_DIMENSIONS} dimensions")));
        }
        if self.size() > MAX_SIZE {
            return Err(at.error(format!("`{at}` is larger than {} MiB", MAX_SIZE >> 20)));
        }
        Ok(self)
    }
}

impl Scope {
    /// The type that `tokens`, which are not empty, start with, and the tokens after it.
    pub fn leading_type<'a>(&self, tokens: &'a [Token]) -> Result<(Type, &'a [Token])> {
        let mut rest = without_qualifiers(tokens);
        let mut arrays = Vec::new();
        while arrays.len() <= MAX_DIMENSIONS && rest.get(..4).is_some_and(|it| joined(it) == "std::array<") {
            arrays.push(&rest[2]);
            rest = without_qualifiers(&rest[4..]);
        }
        let words = rest.iter().take_while(|it| BUILT_IN.contains(&it.text()) || it.is("const")).count();
        let (path, after) = rest.split_at(if words > 0 { words } else { path_length(rest) });
        let name = path.last().ok_or_else(|| not_understood(tokens))?;
        if after.first().is_some_and(|next| next.is("<")) {
            return Err(name.error(format!("`{}` is a template", spell(path))));
        }
        let mut found = self.named_type(path)?;
        rest = without_qualifiers(after);
        for array in arrays {
            let end = rest.iter().position(|it| it.is(">")).filter(|&end| end > 1 && rest[0].is(","));
            let end = end.ok_or_else(|| not_understood(tokens))?;
            found = found.array(vec![self.count(&rest[1..end])?], array)?;
            rest = &rest[end + 1..];
        }
        Ok((found, rest))
    }

    /// The type that all of `tokens` spell, such as `uint8_t[4]`.
    pub fn whole_type(&self, tokens: &[Token]) -> Result<Type> {
        let (element, mut rest) = self.leading_type(tokens)?;
        let shape = self.dimensions(&mut rest)?;
        if rest.is_empty() { element.array(shape, &tokens[0]) } else { Err(not_understood(tokens)) }
    }

    /// The number of elements that `tokens`, which are not empty, give an array.
    pub fn count(&self, tokens: &[Token]) -> Result<usize> {
        let value = expression::evaluate(tokens, self)?.value;
        let positive = usize::try_from(value).ok().filter(|&count| count > 0);
        positive.ok_or_else(|| tokens[0].error(format!("an array cannot have {value} elements")))
    }

    fn dimensions(&self, rest: &mut &[Token]) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        while let Some(end) = closing(rest, 0).filter(|_| rest[0].is("[")) {
            if end == 1 {
                return Err(rest[0].error("an array has no size"));
            }
            shape.push(self.count(&rest[1..end])?);
            *rest = &rest[end + 1..];
        }
        Ok(shape)
    }

    /// Reads `name[2][3] = value` from `tokens`, which are not empty.
    pub fn declarator<'a>(
        &self,
        element: &Type,
        mut attributes: Attributes,
        tokens: &'a [Token],
    ) -> Result<Declarator<'a>> {
        let (name, mut rest) = (&tokens[0], &tokens[1..]);
        if matches!(name.text(), "*" | "&" | "&&") {
            return Err(name.error(format!("`{:.80}` is a pointer or a reference", spell(tokens))));
        }
        self.attributes(&mut rest, &mut attributes)?;
        let shape = self.dimensions(&mut rest)?;
        if rest.first().is_some_and(|next| next.is("__attribute__")) {
            self.attributes(&mut rest, &mut attributes)?;
        }
        let has_value = match rest.first().map(Token::text) {
            Some(":") => return Err(name.error(format!("`{name}` is a bit-field"))),
            None if name.is_word() => false,
            Some("=") if name.is_word() => true,
            Some("{") if name.is_word() && closing(rest, 0) == Some(rest.len() - 1) => true,
            _ => return Err(not_understood(tokens)),
        };
        Ok(Declarator { name, declared: element.clone().array(shape, name)?, attributes, has_value })
    }

    /// Adds the attributes that `rest` starts with to `found`, and moves past them.
    pub fn attributes(&self, rest: &mut &[Token], found: &mut Attributes) -> Result<()> {
        while let Some(length) = attribute_length(rest) {
            let attribute;
            (attribute, *rest) = rest.split_at(length);
            let list = match attribute {
                [first, ..] if first.is("alignas") => attribute,
                [first, _, list @ .., _, _] if first.is("[") => list,
                [_, _, _, list @ .., _, _] => list,
                _ => return Err(not_understood(attribute)),
            };
            let is_standard = attribute[0].is("[");
            for item in split_commas(list) {
                let in_gnu = item.len() > 2 && item[0].is("gnu");
                let [name, arguments @ ..] = &item[if in_gnu { 2 } else { 0 }..] else { continue };
                match (name.text().trim_matches('_'), arguments) {
                    ("packed", []) if in_gnu == is_standard => found.packed = true,
                    ("alignas" | "aligned", [_, value @ .., _])
                        if in_gnu == is_standard && !value.is_empty() =>
                    {
                        found.alignment = found.alignment.max(self.alignment(value)?);
                    }
                    (word, _) if HARMLESS.contains(&word) => {}
                    _ => return Err(name.error(format!("the attribute `{}` is not supported", spell(item)))),
                }
            }
        }
        Ok(())
    }

    fn alignment(&self, tokens: &[Token]) -> Result<usize> {
        let value = match self.whole_type(tokens).map(|it| it.alignment()) {
            Ok([least, most]) if least == most => least as i128,
            _ => expression::evaluate(tokens, self)?.value,
        };
        let valid = usize::try_from(value).ok().filter(|&it| it.count_ones() <= 1 && it <= MAX_SIZE);
        valid.ok_or_else(|| tokens[0].error(format!("{value} is not an alignment")))
    }
}

/// The length of the `alignas(...)`, `__attribute__((...))` or `[[...]]` that `tokens` start with.
pub(super) fn attribute_length(tokens: &[Token]) -> Option<usize> {
    let open = match (tokens.first()?.text(), tokens.get(1)?.text()) {
        ("alignas" | "__attribute__", "(") => 1,
        ("[", "[") => 0,
        _ => return None,
    };
    Some(closing(tokens, open)? + 1)
}

/// The tokens that are outside brackets and attributes, with their indices. An opening bracket stands for all it holds.
pub(super) fn outer_tokens(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        while let Some(length) = attribute_length(tokens.get(next..)?) {
            next += length;
        }
        let (index, token) = (next, tokens.get(next)?);
        next = 1 + if nesting(token) > 0 { closing(tokens, index).unwrap_or(tokens.len()) } else { index };
        Some((index, token))
    })
}

/// The length of the name, such as `a::b`, that `tokens` start with.
pub(super) fn path_length(tokens: &[Token]) -> usize {
    let starts = tokens.first().is_some_and(|first| first.is_word() || first.is("::"));
    let joins = tokens.windows(2).take_while(|pair| {
        (pair[0].is("::") && pair[1].is_word()) || (pair[0].is_word() && pair[1].is("::"))
    });
    usize::from(starts) + joins.count()
}

fn without_qualifiers(tokens: &[Token]) -> &[Token] {
    &tokens[tokens.iter().take_while(|it| QUALIFIERS.contains(&it.text())).count()..]
}

pub(super) fn not_understood(tokens: &[Token]) -> crate::Error {
    tokens[0].error(format!("`{:.80}` is not understood", spell(&tokens[..tokens.len().min(40)])))
}
