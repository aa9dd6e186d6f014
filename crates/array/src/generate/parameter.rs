//! Parameter lists such as `T x, raw float table, double y[-1..1]`.

use kernsmith_runtime::{DType, Error, Result};
use kernsmith_support::text::without_comments;

/// The farthest that a window may reach. Each neighbour takes registers.
const MAX_REACH: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Known(DType),
    /// One letter, which stands for the type of the operands.
    Placeholder(char),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Element,
    /// A pointer to a contiguous array, which the code indexes itself.
    Raw,
    Window {
        before: u32,
        after: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Parameter {
    pub name: String,
    pub ty: Type,
    pub access: Access,
}

impl Type {
    /// Reads a placeholder, or a type as C, NumPy or Rust spells it.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if let [letter] = text.as_bytes()
            && letter.is_ascii_uppercase()
        {
            return Ok(Self::Placeholder(char::from(*letter)));
        }
        let name = match text.strip_suffix("_t").unwrap_or(&text) {
            "char" => "int8",
            "unsigned" => "uint32",
            "long" => "int64",
            "unsigned long" | "size" => "uint64",
            "half" => "float16",
            "complex<float>" => "complex64",
            "complex<double>" => "complex128",
            name => name,
        };
        let in_c = DType::ALL.iter().copied().find(|dtype| dtype.cuda_name() == name);
        in_c.or_else(|| name.parse().ok()).map(Self::Known).ok_or_else(|| {
            invalid("type", &text, "write one as in C or NumPy, or one capital letter as a placeholder")
        })
    }
}

impl Parameter {
    pub fn parse_list(list: &str) -> Result<Vec<Self>> {
        without_comments(list)
            .split(',')
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(Self::parse)
            .collect()
    }

    fn parse(text: &str) -> Result<Self> {
        let refuse = |reason: &str| invalid("parameter", text, reason);
        if text.contains(['*', '&']) {
            return Err(refuse(
                "write `float x` for each element of an array, or `raw float x` for a pointer",
            ));
        }
        let (head, window) = text.split_once('[').map_or((text, None), |(head, rest)| (head, Some(rest)));
        let mut words: Vec<_> = head.split_whitespace().filter(|&word| word != "const").collect();
        let name = words.pop().filter(|name| is_identifier(name) && !words.is_empty());
        let name = name.ok_or_else(|| refuse("write a type and then a name, such as `float x`"))?;
        let raw = words[0] == "raw";
        let access = match window {
            None if raw => Access::Raw,
            None => Access::Element,
            Some(window) => parse_window(window).filter(|_| !raw).ok_or_else(|| {
                refuse(&format!("a window looks like `T y[-1..1]`, holds 0, and reaches at most {MAX_REACH}"))
            })?,
        };
        Ok(Self { name: name.to_owned(), ty: Type::parse(&words[usize::from(raw)..].join(" "))?, access })
    }
}

fn parse_window(text: &str) -> Option<Access> {
    let (first, last) = text.strip_suffix(']')?.split_once("..")?;
    let before = u32::try_from(-i64::from(first.trim().parse::<i32>().ok()?)).ok()?;
    let after = last.trim().parse().ok()?;
    (before.max(after) <= MAX_REACH).then_some(Access::Window { before, after })
}

pub(super) fn in_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn mentions(code: &str, name: &str) -> bool {
    code.split(|c| !in_identifier(c)).any(|word| word == name)
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(in_identifier)
}

pub(super) fn invalid(what: &'static str, value: &str, reason: &str) -> Error {
    Error::InvalidOption { what, value: value.to_owned(), reason: reason.to_owned() }
}
