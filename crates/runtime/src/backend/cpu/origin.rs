//! Tells from which file and line each token of preprocessed text came.

use crate::compile::source::Unit;
use crate::compile::source::lexer::{Kind, Token};

/// The line markers of a preprocessed text.
pub(super) struct Origins<'a> {
    text: &'a str,
    markers: Vec<Marker>,
}

impl<'a> Origins<'a> {
    /// `tokens` are those of `text`, with its directives.
    pub fn new(unit: &Unit, text: &'a str, tokens: &[Token]) -> Self {
        let starts = (0..tokens.len()).filter(|&at| tokens[at].directive);
        let mut markers: Vec<_> = starts.filter_map(|at| Marker::parse(&tokens[at..])).collect();
        // A system macro that a user's file expands is marked as a system header of that file's name.
        for marker in &mut markers {
            marker.is_system &= unit.files().all(|file| file.name != marker.file);
        }
        Self { text, markers }
    }

    fn marker(&self, token: &Token) -> Option<&Marker> {
        self.markers[..self.markers.partition_point(|marker| marker.offset < token.offset)].last()
    }

    /// The file of `token`, and whether that is a system header, as ours are too.
    pub fn file(&self, token: &Token) -> (&str, bool) {
        self.marker(token).map_or(("", true), |marker| (&marker.file, marker.is_system))
    }

    pub fn line(&self, token: &Token) -> usize {
        let lines_since = |marker: &Marker| self.text[marker.offset..token.offset].matches('\n').count();
        self.marker(token).map_or(0, |marker| (marker.line + lines_since(marker)).saturating_sub(1))
    }
}

/// A line such as `# 12 "file.cu" 3`, which tells where the next line came from.
struct Marker {
    file: String,
    line: usize,
    is_system: bool,
    offset: usize,
}

impl Marker {
    fn parse(tokens: &[Token]) -> Option<Self> {
        let [hash, line, file, rest @ ..] = tokens else { return None };
        if !hash.starts_line || file.kind != Kind::Literal {
            return None;
        }
        let is_system = rest.iter().take_while(|flag| !flag.starts_line).any(|flag| flag.text == "3");
        Some(Self { line: line.text.parse().ok()?, file: unquote(file.text), is_system, offset: hash.offset })
    }
}

/// clang++ writes the bytes of non-ASCII letters as octal escapes.
fn unquote(literal: &str) -> String {
    let mut pieces = literal.trim_matches('"').split('\\');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let byte = piece.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(byte);
        bytes.extend(piece[if byte.is_some() { 3 } else { 0 }..].bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
