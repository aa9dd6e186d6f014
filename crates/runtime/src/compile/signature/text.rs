//! Signatures that users write, in MXNet's form, checked against the compiler's.

use super::{Param, Signature, scalar_dtypes};
use crate::compile::source::lexer::{Kind, Token, split_commas, tokenize};
use crate::{DType, Error, Result};

const QUALIFIERS: [&str; 5] = ["const", "volatile", "__restrict__", "__restrict", "restrict"];
const INTEGER_WORDS: [&str; 6] = ["signed", "unsigned", "char", "short", "int", "long"];

impl Signature {
    /// Fails unless `text` lists this kernel's parameters.
    pub(crate) fn verify(&self, text: &str) -> Result<()> {
        let wrong = |reason| Error::Signature { kernel: self.name.clone(), reason };
        let tokens = tokenize(text);
        let is_empty = matches!(tokens[..], [] | [Token { text: "void", .. }]);
        let parts: Vec<_> = split_commas(&tokens).filter(|_| !is_empty).collect();
        let mut written = Vec::new();
        for (number, part) in (1..).zip(&parts) {
            let spelled =
                part.first().zip(part.last()).map_or("", |(first, last)| &text[first.offset..last.end()]);
            let malformed = || wrong(format!("part {number}, `{spelled}`, is not `[const] TYPE [*] [name]`"));
            written.push((number, spelled, Written::parse(part).ok_or_else(malformed)?));
        }
        if written.len() != self.params.len() {
            return Err(wrong(format!(
                "it lists {} parameter(s), but the kernel is `{self}`",
                written.len()
            )));
        }
        match written.iter().zip(&self.params).find(|((.., written), param)| !written.agrees_with(param)) {
            Some(((number, spelled, _), param)) => Err(wrong(format!(
                "part {number} is `{spelled}`, but the kernel takes `{}`",
                param.type_name
            ))),
            None => Ok(()),
        }
    }
}

/// One part of a signature string.
struct Written {
    /// The type as a demangler would spell it.
    element: String,
    is_const: bool,
    is_pointer: bool,
}

impl Written {
    fn parse(tokens: &[Token]) -> Option<Self> {
        let star = tokens.iter().position(|token| token.text == "*");
        let is_const = tokens[..star.unwrap_or(tokens.len())].iter().any(|token| token.text == "const");
        let tokens: Vec<_> = tokens.iter().filter(|token| !QUALIFIERS.contains(&token.text)).collect();
        let integer = tokens.iter().take_while(|token| INTEGER_WORDS.contains(&token.text)).count();
        let (element, rest) = match &tokens[..] {
            _ if integer > 0 => (integer_type(&tokens[..integer])?, &tokens[integer..]),
            [Token { text: "std", .. }, Token { text: "::", .. }, name, rest @ ..] | [name, rest @ ..] => {
                (resolve_alias(name.text).to_owned(), Some(rest).filter(|_| name.kind == Kind::Word)?)
            }
            [] => return None,
        };
        let rest =
            if star.is_some() { rest.split_first().filter(|(first, _)| first.text == "*")?.1 } else { rest };
        let is_name = |token: &Token| {
            token.kind == Kind::Word
                && !INTEGER_WORDS.contains(&token.text)
                && scalar_dtypes(token.text).is_empty()
        };
        let well_ended = rest.len() <= 1 && rest.iter().all(|token| is_name(token));
        well_ended.then_some(Self { element, is_const, is_pointer: star.is_some() })
    }

    fn agrees_with(&self, param: &Param) -> bool {
        let shares_dtype =
            |dtype: &DType| param.dtype().is_some() && param.element_dtypes().first() == Some(dtype);
        let same_element = self.element == param.element_name
            || scalar_dtypes(&self.element).first().is_some_and(shares_dtype);
        // `const` on a value says nothing to the caller.
        same_element
            && self.is_pointer == param.is_pointer
            && (!self.is_pointer || self.is_const == param.is_const)
    }
}

/// The usual spelling of words such as `long unsigned int`.
fn integer_type(words: &[&Token]) -> Option<String> {
    let [signed, unsigned, char, short, int, long] =
        INTEGER_WORDS.map(|word| words.iter().filter(|it| it.text == word).count());
    let size = match (char, short, int, long) {
        (1, 0, 0, 0) if signed == 1 => "signed char",
        (1, 0, 0, 0) => "char",
        (0, 1, 0 | 1, 0) => "short",
        (0, 0, 0 | 1, 0) => "int",
        (0, 0, 0 | 1, 1 | 2) => "long",
        _ => return None,
    };
    (signed + unsigned <= 1).then(|| if unsigned == 1 { format!("unsigned {size}") } else { size.to_owned() })
}

fn resolve_alias(name: &str) -> &str {
    match name {
        "int8_t" => "signed char",
        "int16_t" => "short",
        "int32_t" => "int",
        "int64_t" | "ptrdiff_t" | "intptr_t" => "long",
        "uint8_t" => "unsigned char",
        "uint16_t" => "unsigned short",
        "uint32_t" => "unsigned int",
        "uint64_t" | "size_t" | "uintptr_t" => "unsigned long",
        "half" => "__half",
        "nv_bfloat16" => "__nv_bfloat16",
        "cuComplex" | "cuFloatComplex" => "float2",
        "cuDoubleComplex" => "double2",
        other => other,
    }
}
