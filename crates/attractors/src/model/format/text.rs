//! A model's text, cut into lines and tokens that remember their place.

use std::ops::Range;

use crate::error::{Error, SyntaxError};

/// The whole file. Every line and token is a slice of it, so its address gives its place.
pub(super) struct Text<'a> {
    pub(super) origin: &'a str,
    pub(super) content: &'a str,
}

impl<'a> Text<'a> {
    pub(super) fn new(origin: &'a str, content: &'a str) -> Self {
        Self { origin, content }
    }

    pub(super) fn digest(&self) -> blake3::Hash {
        blake3::hash(self.content.trim_end().as_bytes())
    }

    /// The lines that say something, without comments and outer space.
    pub(super) fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let uncommented = self.content.split('\n').map(|line| line.split('#').next().unwrap_or(line));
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

    fn span(&self, part: &str) -> Range<usize> {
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

pub(super) fn is_number(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits into words (names and numbers) and single other characters.
pub(super) fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let length =
            if is_word(rest) { rest.find(|c| !in_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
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
