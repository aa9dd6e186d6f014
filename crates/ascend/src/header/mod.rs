//! Reads a tiling header: text to tokens, through the preprocessor, to the structs that it declares.

mod expression;
mod lexer;
mod macros;
mod placement;
mod plain;
mod preprocessor;
mod scope;
mod types;

use std::collections::HashSet;
use std::path::Path;

use kernsmith_runtime::Source;
pub(crate) use lexer::Token;
use lexer::{closing, spell, split_commas};
pub(crate) use plain::{Definition, PlainStructs};
use scope::Scope;
use types::Kind;

use crate::scalar::Scalar;
use crate::{Result, TilingOptions, identifier};

const BEGIN: &str = "BEGIN_TILING_DATA_DEF";
const END: &str = "END_TILING_DATA_DEF";
const FIELD: &str = "TILING_DATA_FIELD_DEF";
const ARRAY: &str = "TILING_DATA_FIELD_DEF_ARR";
const NESTED: &str = "TILING_DATA_FIELD_DEF_STRUCT";
const REGISTER: &str = "REGISTER_TILING_DATA_CLASS";
const REGISTER_PLAIN: &str = "REGISTER_TILING_DEFAULT";
const TILING_MACROS: [&str; 6] = [BEGIN, END, FIELD, ARRAY, NESTED, REGISTER];

/// What a header declares. The structs of the macros are not laid out yet.
#[derive(Default)]
pub(crate) struct Header {
    pub structs: Vec<StructDeclaration>,
    /// Each key with the name of its struct.
    pub registrations: Vec<(Token, Token)>,
    pub plain: PlainStructs,
    /// The includes that were not found, as they are written.
    pub missing: Vec<String>,
}

pub(crate) struct StructDeclaration {
    pub name: Token,
    pub fields: Vec<(Token, Declared)>,
}

pub(crate) enum Declared {
    Scalar(Scalar),
    Array(Scalar, usize),
    Struct(Token),
}

impl Header {
    /// Quoted includes are looked for in `folder` first.
    pub fn read(source: Source, folder: Option<&Path>, options: &TilingOptions) -> Result<Self> {
        let (tokens, missing) = preprocessor::run(source, folder, options)?;
        let read =
            |plain| Self::parse(&tokens, Scope::new(options, plain)).map_err(|it| it.with_missing(&missing));
        let mut header = read(PlainStructs::default())?;
        let mut seen = HashSet::new();
        let names = header.plain.definitions.iter().map(|it| &it.name);
        let ambiguous: HashSet<_> = names.filter(|name| !seen.insert(*name)).cloned().collect();
        if !ambiguous.is_empty() {
            header = read(PlainStructs { ambiguous, ..PlainStructs::default() })?;
        }
        Ok(Self { missing, ..header })
    }

    fn parse(mut rest: &[Token], mut scope: Scope) -> Result<Self> {
        let (mut header, mut open) = (Self::default(), None);
        while let [token, ..] = rest {
            let length = match (token.text(), &mut open) {
                (BEGIN, None) => {
                    let ([name], length) = arguments(rest)?;
                    open =
                        Some(StructDeclaration { name: name_in("struct name", name)?, fields: Vec::new() });
                    length
                }
                (FIELD | ARRAY | NESTED, Some(declaration)) => {
                    let (field, length) = field(rest, &scope)?;
                    declaration.fields.push(field);
                    length
                }
                (END, Some(_)) => {
                    header.structs.extend(open.take());
                    1
                }
                (REGISTER, None) => {
                    let ([key, name], length) = arguments(rest)?;
                    header.registrations.push((name_in("key", key)?, struct_in(name)?));
                    length
                }
                (REGISTER_PLAIN, None) => {
                    if let Ok(([name], _)) = arguments(rest) {
                        scope.plain.registered = Some(match scope.whole_type(name).map(|it| it.kind) {
                            Ok(Kind::Record(record)) => record.layout.name().to_owned(),
                            _ => spell(name),
                        });
                    }
                    1
                }
                (FIELD | ARRAY | NESTED | END, None) => {
                    return Err(token.error(format!("`{token}` has no `{BEGIN}` before it")));
                }
                (BEGIN | REGISTER, Some(_)) => break,
                (";" | "const" | "constexpr" | "static" | "enum" | "using" | "typedef", _) | (_, None) => {
                    scope.read(rest)
                }
                // It may be a macro from a header that was not found, so skipping it could shift every offset.
                (_, Some(StructDeclaration { name, .. })) => {
                    return Err(
                        token.error(format!("expected a field of `{name}` or `{END}`, found `{token}`"))
                    );
                }
            };
            rest = &rest[length..];
        }
        match open {
            Some(StructDeclaration { name, .. }) => Err(name.error(format!("`{name}` has no `{END}`"))),
            None => Ok(Self { plain: scope.plain, ..header }),
        }
    }
}

/// The field that `call` starts with, and how many tokens it takes.
fn field(call: &[Token], scope: &Scope) -> Result<((Token, Declared), usize)> {
    let scalar = |tokens: &[Token]| {
        scope.scalar(tokens).filter(|it| *it != Scalar::Double).ok_or_else(|| {
            tokens[0].error(format!(
                "unknown type `{}`: expected an 8- to 64-bit integer, `float` or `bool`",
                spell(tokens)
            ))
        })
    };
    let (name, declared, length) = if call[0].is(ARRAY) {
        let ([element, count, name], length) = arguments(call)?;
        let count = scope.count(count)?;
        (name, Declared::Array(scalar(element)?, count), length)
    } else {
        let ([kind, name], length) = arguments(call)?;
        let is_nested = call[0].is(NESTED);
        (
            name,
            if is_nested { Declared::Struct(struct_in(kind)?) } else { Declared::Scalar(scalar(kind)?) },
            length,
        )
    };
    Ok(((name_in("field name", name)?, declared), length))
}

/// The `N` arguments of the macro that `call` starts with, none of them empty, and the length of the call.
fn arguments<const N: usize>(call: &[Token]) -> Result<([&[Token]; N], usize)> {
    let name = &call[0];
    let end = closing(call, 1).filter(|&end| call[end].is(")"));
    let end = end.ok_or_else(|| name.error(format!("`{name}` needs its arguments between `(` and `)`")))?;
    let arguments = split_commas(&call[2..end]);
    if arguments.iter().any(|argument| argument.is_empty()) {
        return Err(name.error(format!("`{name}` has an empty argument")));
    }
    let given = arguments.len();
    let miscount = |_| name.error(format!("`{name}` takes {N} argument(s), but was given {given}"));
    Ok((arguments.try_into().map_err(miscount)?, end + 1))
}

fn name_in(what: &'static str, tokens: &[Token]) -> Result<Token> {
    identifier::check(what, &spell(tokens)).map_err(|cause| tokens[0].error(cause))?;
    Ok(tokens[0].clone())
}

/// A struct's name without its namespaces, which the kernel side does not have.
fn struct_in(tokens: &[Token]) -> Result<Token> {
    let qualifiers = tokens[..tokens.len() - 1].iter().rposition(|token| token.is("::"));
    name_in("struct name", &tokens[qualifiers.map_or(0, |last| last + 1)..])
}
