//! A model's text, cut into lines and tokens that remember their place.

use std::cell::RefCell;
use std::ops::Range;

use crate::error::{Error, SyntaxError};
use crate::model::Remarks;

/// The whole file. Every line and token is a slice of it, so its address gives its place.
pub(super) struct Text<'a> {
    pub(super) origin: &'a str,
    pub(super) content: &'a str,
    /// The content after the `sep=;` line with which a spreadsheet may start it.
    body: &'a str,
    pub(super) remarks: RefCell<Remarks>,
}

impl<'a> Text<'a> {
    pub(super) fn new(origin: &'a str, content: &'a str) -> Self {
        let declares = |line: &str| matches!(line.trim_matches(['"', ' ']), "sep=," | "sep=;" | "sep=\t");
        let body =
            content.split_once('\n').filter(|(first, _)| declares(first)).map_or(content, |(_, rest)| rest);
        Self { origin, content, body, remarks: RefCell::default() }
    }

    /// Says that the file may not mean what its author meant.
    pub(super) fn warn(&self, message: impl std::fmt::Display) {
        self.remarks.borrow_mut().warnings.push(format!("{}: {message}", self.origin));
    }

    /// Says that other programs differ, or that something was passed over.
    pub(super) fn note(&self, message: impl std::fmt::Display) {
        self.remarks.borrow_mut().notes.push(format!("{}: {message}", self.origin));
    }

    /// The number of the line that `part` starts in.
    pub(super) fn line_of(&self, part: &str) -> usize {
        self.content[..self.span(part).start].matches('\n').count() + 1
    }

    pub(super) fn digest(&self) -> blake3::Hash {
        blake3::hash(self.content.trim_end().as_bytes())
    }

    /// The lines that say something, without comments and outer space.
    pub(super) fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let uncommented = self.body.split('\n').map(|line| line.split('#').next().unwrap_or(line));
        uncommented.map(str::trim).filter(|line| !line.is_empty())
    }

    /// The empty slice at the end of the file's last word.
    pub(super) fn end(&self) -> &'a str {
        end_of(self.content.trim_end())
    }

    pub(super) fn error(&self, at: &str, cause: impl Into<String>) -> Error {
        self.report(at, cause.into(), None)
    }

    /// An error that also quotes an earlier place.
    pub(super) fn clash(&self, at: &str, cause: String, earlier: &str, label: &str) -> Error {
        self.report(at, cause, Some((self.span(earlier), label)))
    }

    fn report(&self, at: &str, cause: String, earlier: Option<(Range<usize>, &str)>) -> Error {
        Error::Syntax(Box::new(SyntaxError::new(self.origin, self.content, self.span(at), cause, earlier)))
    }

    pub(super) fn span(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.content.as_ptr().addr();
        start..start + part.len()
    }
}

pub(super) fn end_of(part: &str) -> &str {
    &part[part.len()..]
}

fn in_word(c: char) -> bool {
    c == '.' || unicode_ident::is_xid_continue(c)
}

pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(|c| c != '.' && in_word(c))
}

pub(crate) fn is_number(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit())
}

/// The signs that Boolean formats allow after a name's first letter, as in `Ca2+`, `IL-2` and `MSK1/2`.
pub(crate) const NAME_SIGNS: &str = "+-/\u{2212}\u{2013}";

/// Whether `word` is one name or number, in a format that allows `signs` in names.
pub(crate) fn is_one_word(word: &str, signs: &'static str) -> bool {
    is_word(word) && tokens_with(word, signs).next() == Some(word)
}

/// The level of `true`, `false`, `1` and `0`.
pub(crate) fn truth(word: &str) -> Option<u8> {
    let is = |digit, name| word == digit || word.eq_ignore_ascii_case(name);
    is("0", "false").then_some(0).or(is("1", "true").then_some(1))
}

/// Splits into words (names and numbers), operators and single other characters.
pub(super) fn tokens(rest: &str) -> impl Iterator<Item = &str> {
    tokens_with(rest, "")
}

/// The same where words may hold `signs` too.
pub(super) fn tokens_with<'a>(mut rest: &'a str, signs: &'static str) -> impl Iterator<Item = &'a str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let operator = || ["<=>", "=>", "&&", "||"].into_iter().find(|operator| rest.starts_with(operator));
        let length = match is_word(rest) {
            true => rest.find(|c| !in_word(c) && !signs.contains(c)).unwrap_or(rest.len()),
            false => operator().map_or(first.len_utf8(), str::len),
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
}

/// The first few of some names, for a message. `None` if there are none.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut names = names.into_iter();
    let first = names.by_ref().take(5).map(quoted).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => Some(first).filter(|list| !list.is_empty()),
        more => Some(format!("{first} and {more} more")),
    }
}

/// A token as an error message shows it.
pub(super) fn quoted(token: &str) -> String {
    const LONGEST: usize = 60;
    match token.chars().next() {
        None => "the end of the line".to_owned(),
        Some(char::REPLACEMENT_CHARACTER) => "bytes that are not UTF-8; save the file as UTF-8".to_owned(),
        Some(c) if !c.is_ascii_graphic() && !is_word(token) => format!("the character U+{:04X}", c as u32),
        Some(_) => match token.char_indices().nth(LONGEST) {
            Some((cut, _)) => format!("`{}...`", &token[..cut]),
            None => format!("`{token}`"),
        },
    }
}
