//! Conditionals and includes: the tokens of a header that a compiler would see.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use kernsmith_runtime::Source;

use super::lexer::{self, Packing, Token, closing, spell};
use super::macros::Macros;
use super::{Scope, expression};
use crate::error::MAX_LISTED;
use crate::{Result, TilingOptions, identifier};

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 4096;

/// The tokens, and the includes that were not found.
pub(super) fn run(
    source: Source,
    folder: Option<&Path>,
    options: &TilingOptions,
) -> Result<(Vec<Token>, Vec<String>)> {
    let mut preprocessor = Preprocessor {
        include_dirs: &options.include_dirs,
        macros: Macros::default(),
        read_once: HashSet::new(),
        includes: 0,
        output: Vec::new(),
        missing: Vec::new(),
        packing: Packing::Natural,
        pushed: Vec::new(),
    };
    let defines = options.defines.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    for (name, value) in [("__cplusplus", "201703L")].into_iter().chain(defines) {
        identifier::check_spelling("macro name", name)?;
        let tokens = lexer::lines(Source::new("<define>", format!("{name} {value}")))?.concat();
        preprocessor.macros.define(&tokens[0], &tokens[1..]);
    }
    preprocessor.file(source, folder, 0)?;
    lexer::check_brackets(&preprocessor.output)?;
    Ok((preprocessor.output, preprocessor.missing))
}

struct Preprocessor<'a> {
    include_dirs: &'a [PathBuf],
    macros: Macros,
    /// The files that said `#pragma once`.
    read_once: HashSet<PathBuf>,
    /// How many times a file has been included.
    includes: usize,
    output: Vec<Token>,
    missing: Vec<String>,
    packing: Packing,
    /// What each `#pragma pack(push)` saved.
    pushed: Vec<Packing>,
}

/// An open `#if`.
struct Conditional {
    start: Token,
    /// Whether the current branch is read.
    live: bool,
    /// Whether no later branch can be.
    settled: bool,
}

impl Preprocessor<'_> {
    fn file(&mut self, source: Source, folder: Option<&Path>, depth: usize) -> Result<()> {
        let identity = folder.and_then(|_| Path::new(source.name()).canonicalize().ok());
        if identity.as_ref().is_some_and(|path| self.read_once.contains(path)) {
            return Ok(());
        }
        let (mut open, mut text) = (Vec::<Conditional>::new(), Vec::new());
        for line in lexer::lines(source)? {
            let live = open.last().is_none_or(|conditional| conditional.live);
            if !line[0].is("#") {
                text.extend(line.into_iter().filter(|_| live));
                continue;
            }
            self.emit(&std::mem::take(&mut text))?;
            let [_, directive, rest @ ..] = &line[..] else { continue };
            let unopened = || directive.error(format!("`#{directive}` has no `#if`"));
            match (directive.text(), rest) {
                ("if" | "ifdef" | "ifndef", _) => {
                    let holds = live && self.holds(directive, rest)?;
                    open.push(Conditional { start: directive.clone(), live: holds, settled: holds || !live });
                }
                ("elif" | "elifdef" | "elifndef" | "else", _) => {
                    let conditional = open.last_mut().ok_or_else(unopened)?;
                    conditional.live = !conditional.settled && self.holds(directive, rest)?;
                    conditional.settled |= conditional.live;
                }
                ("endif", _) => drop(open.pop().ok_or_else(unopened)?),
                _ if !live => {}
                ("define", [name, rest @ ..]) => self.macros.define(name, rest),
                ("undef", [name, ..]) => self.macros.undefine(name),
                ("pragma", [word]) if word.is("once") => self.read_once.extend(identity.clone()),
                ("pragma", _) => self.pragma(rest),
                ("error", _) => return Err(directive.error(format!("#error {}", spell(rest)))),
                ("include", _) if depth == MAX_INCLUDE_DEPTH => {
                    return Err(
                        directive.error(format!("includes are nested more than {MAX_INCLUDE_DEPTH} deep"))
                    );
                }
                ("include", _) => {
                    // One that is not found is taken for the toolkit's. What it alone defines is an error at its use.
                    if let Some(path) = self.find(&spell(rest), folder) {
                        self.includes += 1;
                        if self.includes > MAX_INCLUDES {
                            return Err(directive
                                .error(format!("the header takes more than {MAX_INCLUDES} includes")));
                        }
                        let included = Source::from_file(&path).map_err(|cause| directive.error(cause))?;
                        self.file(included, path.parent(), depth + 1)?;
                    } else {
                        self.note_missing(spell(rest));
                    }
                }
                _ => {}
            }
        }
        self.emit(&text)?;
        open.pop().map_or(Ok(()), |last| Err(last.start.error(format!("`#{}` has no `#endif`", last.start))))
    }

    /// Expands `text` into the output, and carries out its `_Pragma("...")` operators.
    fn emit(&mut self, text: &[Token]) -> Result<()> {
        let expanded = self.macros.expand(text)?;
        let mut rest = &expanded[..];
        while let [token, after @ ..] = rest {
            rest = after;
            if let Some(end) = token.is("_Pragma").then(|| closing(after, 0)).flatten() {
                let words = spell(&after[1..end]).trim_matches(['"', '#', ' ']).to_owned();
                self.pragma(&lexer::lines(Source::new(token.file(), words))?.concat());
                rest = &after[end + 1..];
            } else {
                let mut token = token.clone();
                token.packing = self.packing;
                self.output.push(token);
            }
        }
        Ok(())
    }

    fn pragma(&mut self, tokens: &[Token]) {
        let bytes = |text: &str| match text.parse() {
            Ok(bytes @ (1 | 2 | 4 | 8 | 16)) => Packing::AtMost(bytes),
            // Such as a macro, which clang++ expands and g++ does not.
            _ => Packing::Unknown,
        };
        self.packing = match tokens.iter().map(Token::text).collect::<Vec<_>>()[..] {
            ["pack", "(", ")"] => Packing::Natural,
            ["pack", "(", "pop", ")"] => self.pushed.pop().unwrap_or(self.packing),
            ["pack", "(", "push", ref size @ .., ")"] => {
                self.pushed.push(self.packing);
                match size {
                    [] => self.packing,
                    [",", size] => bytes(size),
                    _ => Packing::Unknown,
                }
            }
            ["pack", "(", size, ")"] => bytes(size),
            ["pack", ..] => {
                self.pushed.fill(Packing::Unknown);
                Packing::Unknown
            }
            _ => self.packing,
        };
    }

    fn note_missing(&mut self, include: String) {
        let name = include.trim_matches(['"', '<', '>']);
        let is_standard = !name.contains('.') || (name.starts_with("std") && !name.contains(['/', '_']));
        if !is_standard && self.missing.len() <= MAX_LISTED && !self.missing.contains(&include) {
            self.missing.push(include);
        }
    }

    /// The file that `"name"` or `<name>` stands for.
    fn find(&self, spelled: &str, folder: Option<&Path>) -> Option<PathBuf> {
        let beside = folder.filter(|_| spelled.starts_with('"'));
        let folders = beside.into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(spelled.trim_matches(['"', '<', '>']))).find(|path| path.is_file())
    }

    fn holds(&self, directive: &Token, condition: &[Token]) -> Result<bool> {
        let empty = || directive.error(format!("`#{directive}` has no condition"));
        match directive.text() {
            "else" => return Ok(true),
            "ifdef" | "elifdef" => return Ok(self.macros.has(condition.first().ok_or_else(empty)?)),
            "ifndef" | "elifndef" => return Ok(!self.macros.has(condition.first().ok_or_else(empty)?)),
            _ => {}
        }
        let (mut tokens, mut rest) = (Vec::new(), condition);
        while let [token, after @ ..] = rest {
            rest = after;
            if !token.is("defined") {
                tokens.push(token.clone());
                continue;
            }
            let (name, length) = match after {
                [_, name, ..] if closing(after, 0) == Some(2) => (name, 3),
                [name, ..] if name.is_word() => (name, 1),
                _ => return Err(token.error("`defined` needs a name")),
            };
            tokens.push(token.with_text(if self.macros.has(name) { "1" } else { "0" }));
            rest = &after[length..];
        }
        let mut tokens = self.macros.expand(&tokens)?;
        // In a condition, a name that is no macro is 0, and every number has 64 bits.
        for token in &mut tokens {
            if token.is_word() && !token.is("true") {
                *token = token.with_text("0L");
            } else if token.text().starts_with(|first: char| first.is_ascii_digit()) {
                *token = token.with_text(&format!("{token}L"));
            }
        }
        tokens.first().ok_or_else(empty)?;
        Ok(expression::evaluate(&tokens, &Scope::default())?.value != 0)
    }
}
