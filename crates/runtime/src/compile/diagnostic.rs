//! Compiler messages, parsed from the logs of NVRTC, g++ and clang++ and shown with the line they are about.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The column in characters, counted from 1, if known.
    pub column: Option<usize>,
    /// The text of the line, if the file is one of the user's.
    pub text: Option<String>,
}

impl Location {
    /// The place of byte `offset` in `text`.
    pub(crate) fn at(file: &str, text: &str, offset: usize) -> Self {
        let before = &text[..offset];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            file: file.to_owned(),
            line: before.matches('\n').count() + 1,
            column: Some(before[start..].chars().count() + 1),
            text: text[start..].lines().next().map(str::to_owned),
        }
    }

    fn quote<'a>(&'a self, group: Group<'a>) -> Group<'a> {
        let Some(text) = &self.text else {
            return group.element(Origin::path(&self.file).line(self.line));
        };
        let span = match self.column.and_then(|column| text.char_indices().nth(column.checked_sub(1)?)) {
            Some((start, character)) => start..start + character.len_utf8(),
            None => text.len() - text.trim_start().len()..text.len(),
        };
        let snippet = Snippet::source(text).path(&self.file).line_start(self.line);
        group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The source compiled.
    Warning,
    /// The source did not compile.
    Error,
}

/// One error or warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// The compiler's words.
    pub message: String,
    /// The line that was compiled.
    pub location: Option<Location>,
    /// The line of the [`Template`](crate::Template) that wrote that line.
    pub template: Option<Location>,
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>, location: Option<Location>) -> Self {
        Self { severity: Severity::Error, message: message.into(), location, template: None }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut places = self.template.iter().chain(&self.location);
        let title = Group::with_title(level.primary_title(&self.message));
        let mut report = vec![match places.next() {
            Some(place) => place.quote(title),
            None => title,
        }];
        let note = || Group::with_title(Level::NOTE.secondary_title("the template wrote this line"));
        report.extend(places.map(|place| place.quote(note())));
        f.write_str(&Renderer::plain().render(&report))
    }
}

/// Why a source did not compile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompileError {
    /// The name of the source.
    pub name: String,
    /// The errors and warnings, in the compiler's order.
    pub diagnostics: Vec<Diagnostic>,
    /// Everything that the compiler printed.
    pub log: String,
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        write!(f, "`{}` did not compile", self.name)?;
        let errors: Vec<_> = self.diagnostics.iter().filter(|it| it.severity == Severity::Error).collect();
        if errors.is_empty() {
            return write!(f, "\n{}", self.log.trim_end());
        }
        for error in errors.iter().take(SHOWN) {
            write!(f, "\n{error}")?;
        }
        if errors.len() > SHOWN {
            write!(f, "\nand {} more errors", errors.len() - SHOWN)?;
        }
        Ok(())
    }
}

/// Reads the errors and warnings of a log. Locations come without their text.
///
/// An error inside a header that `is_users` disowns is moved to the user's line that led there, where the
/// log names one.
pub(crate) fn parse_log(log: &str, is_users: impl Fn(&str) -> bool) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    let mut instantiated_at = None;
    let users = |place: &str| parse_place(place).filter(|place| is_users(&place.file));
    let foreign = |it: &Diagnostic| it.location.as_ref().is_some_and(|place| !is_users(&place.file));
    let lines: Vec<_> = log.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        if let Some(mut diagnostic) = parse_line(line) {
            if foreign(&diagnostic) && instantiated_at.is_some() {
                diagnostic.location = instantiated_at.clone();
            } else if let Some(place) = diagnostic.location.as_mut().filter(|place| place.column.is_none()) {
                // NVRTC gives no column, but draws a caret under a copy of the line indented by two.
                let mut following = lines[index + 1..].iter().take_while(|line| !line.is_empty());
                place.column =
                    following.find(|line| line.trim() == "^").and_then(|it| it.find('^')?.checked_sub(1));
            }
            instantiated_at = None;
            diagnostics.push(diagnostic);
        } else if let Some((place, _)) = line.split_once(":   required from") {
            instantiated_at = instantiated_at.or_else(|| users(place));
        } else if let Some((place, _)) = line.split_once(": note: in ")
            && let Some(last) = diagnostics.last_mut().filter(|last| foreign(last))
            && let Some(place) = users(place)
        {
            last.location = Some(place);
        }
    }
    diagnostics
}

fn parse_line(line: &str) -> Option<Diagnostic> {
    const MARKS: [(&str, Severity); 6] = [
        (": error", Severity::Error),
        (": fatal error", Severity::Error),
        (": catastrophic error", Severity::Error),
        ("ptxas error", Severity::Error),
        ("ptxas fatal", Severity::Error),
        (": warning", Severity::Warning),
    ];
    if line.starts_with(char::is_whitespace) {
        return None;
    }
    let marks = MARKS.iter().filter_map(|&(mark, severity)| Some((line.find(mark)?, mark, severity)));
    let (start, mark, severity) = marks.min_by_key(|&(start, ..)| start)?;
    let (_, message) = line[start + mark.len()..].split_once(": ")?;
    Some(Diagnostic { severity, ..Diagnostic::error(message, parse_place(&line[..start])) })
}

/// Reads `file(line)`, `file:line` or `file:line:column`.
fn parse_place(place: &str) -> Option<Location> {
    let number = |text: &str, separator| {
        let (rest, number) = text.rsplit_once(separator)?;
        Some((rest.to_owned(), number.parse().ok()?))
    };
    let (file, line, column) = if let Some(place) = place.strip_suffix(')') {
        number(place, '(').map(|(file, line)| (file, line, None))?
    } else {
        let (rest, last) = number(place, ':')?;
        number(&rest, ':').map_or((rest, last, None), |(file, line)| (file, line, Some(last)))
    };
    Some(Location { file, line, column, text: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(log: &str) -> Vec<(Severity, String)> {
        let parsed = parse_log(log, |file| file.ends_with(".cu"));
        parsed.into_iter().map(|it| (it.severity, it.location.unwrap().to_string())).collect()
    }

    #[test]
    fn reads_nvrtc() {
        let log = "a (1).cu(3): warning #177-D: unused\n  int x;\n      ^\n\na (1).cu(4): error: no: y\n";
        let expected = [(Severity::Warning, "a (1).cu:3:5".into()), (Severity::Error, "a (1).cu:4".into())];
        assert_eq!(places(log), expected);
        assert_eq!(parse_log(log, |_| true)[1].message, "no: y");
    }

    #[test]
    fn moves_an_error_in_a_foreign_template_to_the_users_line() {
        let log = "x.h: In instantiation of 'f':\na.cu:7:9:   required from here\nx.h:90:1: error: bad\n";
        assert_eq!(places(log), [(Severity::Error, "a.cu:7:9".into())]);
    }
}
