//! Splits C++ text into tokens that remember their line.

use std::fmt;
use std::rc::Rc;

use kernsmith_runtime::Source;

use crate::{Error, Result};

const PAIRS: [&str; 10] = ["::", "##", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

/// The deepest nesting of brackets, as in clang++.
const MAX_BRACKETS: isize = 256;

/// The `#pragma pack` in force.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Packing {
    #[default]
    Natural,
    AtMost(u8),
    /// One that is not understood came before.
    Unknown,
}

/// A file's lines, so that an error finds its own at once.
struct File {
    name: String,
    lines: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Token {
    text: Rc<str>,
    file: Rc<File>,
    line: usize,
    /// Whether space or a comment comes before it.
    pub spaced: bool,
    pub packing: Packing,
}

impl Token {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    /// Whether it is an identifier or a keyword.
    pub fn is_word(&self) -> bool {
        !self.text.starts_with(|first: char| first.is_ascii_digit()) && self.text.chars().all(in_word)
    }

    /// Other text in the same place.
    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), ..self.clone() }
    }

    pub fn error(&self, message: impl ToString) -> Error {
        Error::quoting(&self.file.name, self.line, &self.file.lines[self.line - 1], message)
    }

    pub fn file(&self) -> &str {
        &self.file.name
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The tokens of each line that has any, without comments. Continued lines count as one.
pub(super) fn lines(source: Source) -> Result<Vec<Vec<Token>>> {
    let quoted = source.text().lines().map(|line| line.trim().chars().take(200).collect());
    let file = Rc::new(File { name: source.name().to_owned(), lines: quoted.collect() });
    let (mut text, mut line_starts) = (String::new(), Vec::new());
    for line in source.text().lines() {
        line_starts.push(text.len());
        match line.trim_end().strip_suffix('\\') {
            Some(continued) => text += continued,
            None => text.extend([line, "\n"]),
        }
    }
    let (mut lines, mut tokens, mut spaced) = (Vec::new(), Vec::new(), false);
    let mut rest = text.as_str();
    while let Some(first) = rest.chars().next() {
        let line = line_starts.partition_point(|&start| start <= text.len() - rest.len());
        let blank = if first.is_whitespace() {
            Some(first.len_utf8())
        } else if rest.starts_with("//") {
            Some(rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            Some(4 + comment.find("*/").ok_or_else(|| Error::at(&source, line, "this comment has no `*/`"))?)
        } else {
            None
        };
        let length = blank.unwrap_or_else(|| token_length(rest, first));
        if blank.is_none() {
            let packing = Packing::Natural;
            tokens.push(Token { text: rest[..length].into(), file: file.clone(), line, spaced, packing });
        }
        spaced = blank.is_some();
        rest = &rest[length..];
        if (first == '\n' || rest.is_empty()) && !tokens.is_empty() {
            lines.push(std::mem::take(&mut tokens));
        }
    }
    Ok(lines)
}

fn in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn token_length(text: &str, first: char) -> usize {
    let run = |belongs: fn(char) -> bool| text.find(|it| !belongs(it)).unwrap_or(text.len());
    match first {
        '"' | '\'' => {
            // An unclosed quote, such as an apostrophe under `#if 0`, ends with its line.
            let mut escaped = false;
            let end = text[1..].find(|character| {
                let ends = character == '\n' || (character == first && !escaped);
                escaped = character == '\\' && !escaped;
                ends
            });
            end.map_or(text.len(), |end| end + 1 + usize::from(text[end + 1..].starts_with(first)))
        }
        '0'..='9' => run(|it| in_word(it) || it == '.' || it == '\''),
        _ if in_word(first) => {
            let (word, rest) = text.split_at(run(in_word));
            let is_raw = matches!(word, "R" | "LR" | "uR" | "UR" | "u8R");
            let Some(raw) = rest.strip_prefix('"').filter(|_| is_raw) else { return word.len() };
            let end = format!("){}\"", raw.split('(').next().unwrap_or_default());
            text.find(&end).map_or(text.len(), |start| start + end.len())
        }
        _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => 2,
        _ => first.len_utf8(),
    }
}

/// How a token changes the depth of brackets.
pub(super) fn nesting(token: &Token) -> isize {
    match token.text() {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The index of the bracket that closes the one at `open`, if both are there.
pub(super) fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    tokens.get(open).filter(|token| nesting(token) > 0)?;
    let mut depth = 0;
    let end = (open..tokens.len()).find(|&index| {
        depth += nesting(&tokens[index]);
        depth == 0 || depth > MAX_BRACKETS
    });
    end.filter(|_| depth == 0)
}

/// Refuses brackets that are nested too deep. Looking for their ends would take quadratic time.
pub(super) fn check_brackets(tokens: &[Token]) -> Result<()> {
    let mut depth = 0;
    let deepest = tokens.iter().find(|token| {
        depth = (depth + nesting(token)).max(0);
        depth > MAX_BRACKETS
    });
    deepest.map_or(Ok(()), |it| Err(it.error(format!("brackets are nested more than {MAX_BRACKETS} deep"))))
}

/// Splits at the commas outside brackets.
pub(super) fn split_commas(tokens: &[Token]) -> Vec<&[Token]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += nesting(token);
        depth == 0 && token.is(",")
    });
    parts.collect()
}

/// The tokens as text, with no two words run together.
pub(super) fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if !text.is_empty() && (token.spaced || (text.ends_with(in_word) && token.text.starts_with(in_word)))
        {
            text.push(' ');
        }
        text += token.text();
    }
    text
}
