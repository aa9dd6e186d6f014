//! Splits C++ text into tokens, well enough to find names and includes without a preprocessor.

/// The class of a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or character literal, with its prefix and quotes.
    Literal,
    /// `::` or any other single character.
    Punctuation,
}

/// A token and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The byte offset of the token's start.
    pub offset: usize,
    /// Whether the token is part of a preprocessor line, counting its `#`.
    pub directive: bool,
    /// Whether the token is the first of its line, after joining continued lines.
    pub starts_line: bool,
}

impl Token<'_> {
    /// The byte offset just past the token.
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// Whether `next` follows it in the same text with nothing between, as the two tokens of `<=` do.
    pub fn touches(&self, next: &Token) -> bool {
        self.text.as_bytes().as_ptr_range().end == next.text.as_ptr()
    }
}

/// The tokens of `text`, without comments. Never fails: bad text is the compiler's to report.
pub(crate) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let bytes = text.as_bytes();
    let mut tokens = Vec::new();
    let (mut offset, mut starts_line, mut directive) = (0, true, false);
    while offset < bytes.len() {
        let rest = &bytes[offset..];
        let (kind, length) = match rest {
            [b'\n', ..] => {
                (starts_line, directive) = (true, false);
                (None, 1)
            }
            [b'\\', b'\n', ..] => (None, 2),
            [byte, ..] if byte.is_ascii_whitespace() => (None, 1),
            [b'/', b'/', ..] => (None, line_comment(rest)),
            [b'/', b'*', ..] => (None, text[offset + 2..].find("*/").map_or(rest.len(), |end| end + 4)),
            [b'"' | b'\'', ..] => (Some(Kind::Literal), quoted(rest)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(Kind::Number), number(rest)),
            [byte, ..] if is_word(*byte) => {
                let (kind, length) = word_or_prefixed_literal(&text[offset..]);
                (Some(kind), length)
            }
            [b':', b':', ..] => (Some(Kind::Punctuation), 2),
            _ => (Some(Kind::Punctuation), 1),
        };
        if let Some(kind) = kind {
            directive |= starts_line && rest[0] == b'#';
            tokens.push(Token { kind, text: &text[offset..offset + length], offset, directive, starts_line });
            starts_line = false;
        }
        offset += length;
    }
    tokens
}

/// The index of the token that closes the `(`, `[` or `{` at `open`, or the last index if none does.
pub(crate) fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return index;
        }
    }
    tokens.len() - 1
}

/// The index of the `>` that closes the `<` at `open`, if that starts a list of template arguments.
pub(crate) fn closing_angle(tokens: &[Token], open: usize) -> Option<usize> {
    let (mut depth, mut at) = (0, open);
    loop {
        let token = tokens.get(at)?;
        let joined = tokens.get(at + 1).filter(|next| token.touches(next)).map_or("", |next| next.text);
        match (token.text, joined) {
            ("<", "<" | "=") | ("-", ">") => at += 1,
            (">", "=") if depth == 1 && tokens.get(at + 2).is_some_and(|it| it.kind == Kind::Number) => {
                at += 1
            }
            ("<", _) if at == open || tokens[at - 1].kind == Kind::Word => depth += 1,
            (">", _) if depth == 1 => return Some(at),
            (">", _) => depth -= 1,
            ("(" | "[" | "{", _) => at = closing(tokens, at),
            (")" | "]" | "}" | ";", _) => return None,
            _ => {}
        }
        at = (depth > 0).then_some(at + 1)?;
    }
}

/// Whether the `<<<` of a launch starts at `at`.
pub(crate) fn is_launch(tokens: &[Token], at: usize) -> bool {
    let has_chevrons =
        tokens.get(at..at + 3).is_some_and(|three| three.iter().all(|token| token.text == "<"));
    has_chevrons && at > 0 && tokens[at - 1].text != "operator"
}

/// The tokens as text on one line, with a space wherever they were apart.
pub(crate) fn spell<'t, 'a: 't>(tokens: impl IntoIterator<Item = &'t Token<'a>>) -> String {
    let (mut text, mut previous) = (String::new(), None::<&Token>);
    for token in tokens {
        text += if previous.is_none_or(|it| it.touches(token)) { "" } else { " " };
        text += token.text;
        previous = Some(token);
    }
    text
}

/// Splits at the commas that are outside every kind of bracket, angle brackets included.
pub(crate) fn split_commas<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let (mut brackets, mut angles) = (0, 0);
    let mut previous = None::<Token>;
    tokens.split(move |token| {
        let joined = previous.replace(*token).filter(|it| it.touches(token)).map_or("", |it| it.text);
        match token.text {
            // These are `->`, `<<` and `<=`.
            ">" if joined == "-" => {}
            "<" | "=" if joined == "<" && brackets == 0 => angles -= 1,
            "(" | "[" | "{" => brackets += 1,
            ")" | "]" | "}" => brackets -= 1,
            "<" if brackets == 0 => angles += 1,
            ">" if brackets == 0 => angles -= 1,
            _ => {}
        }
        token.text == "," && brackets == 0 && angles <= 0
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn line_comment(bytes: &[u8]) -> usize {
    bytes.windows(2).position(|pair| pair[1] == b'\n' && pair[0] != b'\\').map_or(bytes.len(), |at| at + 1)
}

/// An unclosed quote, such as an apostrophe in `#error` text, ends with its line.
fn quoted(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = bytes.get(length) {
        match byte {
            b'\\' => length += 2,
            b'\n' => return length,
            _ if byte == bytes[0] => return length + 1,
            _ => length += 1,
        }
    }
    bytes.len()
}

fn number(bytes: &[u8]) -> usize {
    let continues = |pair: &[u8]| match pair {
        [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.' | b'\''] => true,
        _ => is_word(pair[1]),
    };
    1 + bytes.windows(2).take_while(|pair| continues(pair)).count()
}

fn word_or_prefixed_literal(text: &str) -> (Kind, usize) {
    let length = text.bytes().take_while(|&byte| is_word(byte)).count();
    let (word, rest) = text.split_at(length);
    match (word, rest.bytes().next()) {
        ("R" | "LR" | "uR" | "UR" | "u8R", Some(b'"')) => {
            let end = format!("){}\"", rest[1..].split('(').next().unwrap_or_default());
            (Kind::Literal, rest.find(&end).map_or(text.len(), |at| length + at + end.len()))
        }
        ("L" | "u" | "U" | "u8", Some(b'"' | b'\'')) => (Kind::Literal, length + quoted(rest.as_bytes())),
        _ => (Kind::Word, length),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_literals_hide_their_contents() {
        let text = "a /* b */ \"c\\\" // d\" // e \\\n f\n R\"x(g)\" )x\" 1'000e-3f 'é' ü::z";
        let texts: Vec<_> = tokenize(text).iter().map(|token| token.text).collect();
        assert_eq!(texts, ["a", "\"c\\\" // d\"", "R\"x(g)\" )x\"", "1'000e-3f", "'é'", "ü", "::", "z"]);
    }

    #[test]
    fn a_directive_runs_over_continued_lines() {
        let tokens = tokenize(" # define A \\\n b\nc # d");
        let flags: Vec<_> = tokens.iter().map(|token| token.directive).collect();
        assert_eq!(flags, [true, true, true, true, false, false, false]);
    }

    #[test]
    fn text_cut_anywhere_is_tokenized() {
        let text = "x = \"a\\é\"; /* é */ R\"(é)\" '\\'' 1.e+ // é";
        for (end, _) in text.char_indices() {
            assert!(tokenize(&text[..end]).iter().all(|token| token.end() <= end));
        }
    }
}
