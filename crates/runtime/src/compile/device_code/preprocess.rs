//! The tokens of the user's files as a compiler would see them, each with the text that it came from.
//!
//! The result only guides what is left out. The compiler preprocesses what remains by itself.

use std::collections::{HashMap, HashSet};

use typed_arena::Arena;

use super::constant::evaluate;
use super::macros::{Macros, Piece, Span};
use crate::compile::source::lexer::{Kind, Token, tokenize};
use crate::compile::source::{File, Unit};

const MOST_DEPTH: usize = 64;
const MOST_INCLUDES: usize = 100_000;

/// A preprocessed unit.
#[derive(Default)]
pub(super) struct Preprocessed<'a> {
    pub tokens: Vec<Token<'a>>,
    /// For each token.
    pub spans: Vec<Span>,
    /// Every macro that the unit defines, in lines that count.
    pub macro_names: HashSet<&'a str>,
    /// The includes that count, apart from those of the user's own files.
    pub includes: Vec<Include<'a>>,
    /// The outermost branches that were never taken, each after the start of its `#if`.
    pub skipped: Vec<(usize, Span)>,
}

/// For an `#if`, by its file and start, the start of the branch that the compiler is known to take.
pub(super) type Choices = HashMap<(usize, usize), usize>;

/// An `#include` line.
pub(super) struct Include<'a> {
    pub name: &'a str,
    pub is_quoted: bool,
    pub span: Span,
}

/// `predefined` has one macro on each line. Gives `None` for text that no compiler would take.
pub(super) fn run<'a>(
    unit: &'a Unit,
    predefined: &str,
    choices: Choices,
    arena: &'a Arena<u8>,
) -> Option<Preprocessed<'a>> {
    let mut reader = Reader {
        files: unit.files().collect(),
        macros: Macros::new(arena),
        read_once: HashSet::new(),
        includes: 0,
        choices,
        taken: HashSet::new(),
        output: Preprocessed::default(),
    };
    predefined.lines().for_each(|line| reader.macros.define(reader.macros.tokens(line).as_slice()));
    for (name, value) in &unit.defines {
        reader.define(reader.macros.tokens(&format!("{name} {value}")).as_slice());
    }
    reader.read(0, 0)?;
    reader.output.skipped.retain(|(_, branch)| !reader.taken.contains(&(branch.file, branch.start)));
    Some(reader.output)
}

struct Reader<'a> {
    files: Vec<&'a File>,
    macros: Macros<'a>,
    read_once: HashSet<usize>,
    includes: usize,
    choices: Choices,
    /// The file and start of each branch that has been taken.
    taken: HashSet<(usize, usize)>,
    output: Preprocessed<'a>,
}

/// An open `#if`.
struct Group {
    start: usize,
    /// Whether the lines around it count.
    counts: bool,
    /// The start of its current branch.
    branch: Span,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Taken,
    Waiting,
    Passed,
}

impl<'a> Reader<'a> {
    fn read(&mut self, file: usize, depth: usize) -> Option<()> {
        self.includes += 1;
        if depth > MOST_DEPTH || self.includes > MOST_INCLUDES {
            return None;
        }
        let tokens = tokenize(&self.files[file].text);
        let (mut groups, mut text) = (Vec::<Group>::new(), Vec::new());
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let counts = groups.last().is_none_or(|group| group.state == State::Taken);
            if !line[0].directive {
                text.extend(line.iter().filter(|_| counts).map(|token| Piece::new(*token, file)));
                continue;
            }
            let [_, directive, rest @ ..] = line else { continue };
            if counts && matches!(directive.text, "define" | "undef" | "include") {
                self.emit(std::mem::take(&mut text))?;
            }
            let here = Span { file, start: line[0].offset, end: line[0].offset };
            match directive.text {
                "if" | "ifdef" | "ifndef" => {
                    let state = if counts { State::Waiting } else { State::Passed };
                    let group = Group { start: here.start, counts, branch: here, state };
                    groups.push(self.enter(group, directive.text, rest));
                }
                "elif" | "elifdef" | "elifndef" | "else" => {
                    let group = self.leave(groups.pop()?, here.start);
                    groups.push(self.enter(Group { branch: here, ..group }, directive.text, rest));
                }
                "endif" => _ = self.leave(groups.pop()?, here.start),
                _ if !counts => {}
                "define" => self.define(rest),
                "undef" => self.macros.undefine(rest.first()?.text),
                "pragma" if rest.first().is_some_and(|it| it.text == "once") => {
                    self.read_once.insert(file);
                }
                "include" => self.include(file, line, depth)?,
                _ => {}
            }
        }
        self.emit(text).filter(|()| groups.is_empty())
    }

    fn define(&mut self, line: &[Token<'a>]) {
        self.output.macro_names.extend(line.first().map(|name| name.text));
        self.macros.define(line);
    }

    fn emit(&mut self, text: Vec<Piece<'a>>) -> Option<()> {
        for piece in self.macros.expand(text)? {
            self.output.tokens.push(piece.token);
            self.output.spans.push(piece.span);
        }
        Some(())
    }

    fn include(&mut self, file: usize, line: &[Token<'a>], depth: usize) -> Option<()> {
        let span = Span { file, start: line[0].offset, end: line.last()?.end() };
        let operand = &self.files[file].text[line.get(2)?.offset..span.end];
        let name = match line[2].kind {
            Kind::Word => self.macros.expand(vec![Piece::new(line[2], file)])?.first()?.token.text,
            _ => operand,
        };
        let name = name.trim_matches(['"', '<', '>']);
        match self.files.iter().position(|header| header.key == name) {
            Some(header) if self.read_once.contains(&header) => {}
            Some(header) => self.read(header, depth + 1)?,
            None => self.output.includes.push(Include { name, is_quoted: operand.starts_with('"'), span }),
        }
        Some(())
    }

    fn enter(&mut self, group: Group, directive: &str, condition: &[Token<'a>]) -> Group {
        if group.state != State::Waiting {
            return Group { state: State::Passed, ..group };
        }
        let is_defined = condition.first().is_some_and(|name| self.macros.has(name.text));
        let holds = match (self.choices.get(&(group.branch.file, group.start)).copied(), directive) {
            (Some(chosen), _) => chosen == group.branch.start,
            (None, "else") => true,
            (None, "ifdef" | "elifdef") => is_defined,
            (None, "ifndef" | "elifndef") => !is_defined,
            (None, _) => self.value(condition).is_some_and(|value| value != 0),
        };
        Group { state: if holds { State::Taken } else { State::Waiting }, ..group }
    }

    /// Notes what became of the current branch, which ends at `end`.
    fn leave(&mut self, group: Group, end: usize) -> Group {
        if group.state == State::Taken {
            self.taken.insert((group.branch.file, group.branch.start));
        } else if group.counts {
            self.output.skipped.push((group.start, Span { end, ..group.branch }));
        }
        group
    }

    fn value(&mut self, condition: &[Token<'a>]) -> Option<i128> {
        let number = |token: Token<'a>, is_one| Token {
            kind: Kind::Number,
            text: if is_one { "1" } else { "0" },
            ..token
        };
        let (mut pieces, mut is_asked) = (Vec::new(), false);
        for &token in condition {
            match token.text {
                "defined" => is_asked = true,
                name if token.kind == Kind::Word && std::mem::take(&mut is_asked) => {
                    pieces.push(Piece::new(number(token, self.macros.has(name)), 0));
                }
                _ => pieces.push(Piece::new(token, 0)),
            }
        }
        let tokens = self.macros.expand(pieces)?.into_iter().map(|piece| piece.token);
        let tokens = tokens.map(|it| if it.kind == Kind::Word { number(it, it.text == "true") } else { it });
        evaluate(&tokens.collect::<Vec<_>>())
    }
}
