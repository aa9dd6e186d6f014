//! A mistake in a model's text, with its line quoted.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A mistake at one place in a model's text. It prints with the line quoted.
#[derive(Debug)]
pub struct SyntaxError {
    line: usize,
    column: usize,
    cause: String,
    rendered: String,
}

impl SyntaxError {
    /// `text` has `\n` line ends. `earlier` labels a second place that explains the first.
    pub(crate) fn new(
        origin: &str,
        text: &str,
        span: Range<usize>,
        cause: String,
        earlier: Option<(Range<usize>, &str)>,
    ) -> Self {
        let quoted = Quote::of(text, span);
        let (line, column) = (quoted.line, quoted.column);
        let title = format!("{origin}:{line}:{column}: {cause}");
        let earlier = earlier.map(|(span, label)| (Quote::of(text, span), label));
        let mistake = quoted.snippet(AnnotationKind::Primary, None);
        let mut report = vec![Level::ERROR.no_name().primary_title(title).element(mistake)];
        report.extend(earlier.iter().map(|(quote, label)| {
            Group::with_level(Level::NOTE).element(quote.snippet(AnnotationKind::Context, Some(label)))
        }));
        let rendered = Renderer::plain().render(&report);
        Self { line, column, cause, rendered }
    }

    pub(crate) fn add_note(&mut self, note: &str) {
        self.rendered += &format!("\n  = note: {note}");
    }

    /// The line of the mistake, counting from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The column of the mistake in characters, counting from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

/// The neighbourhood of a span in its line. Real lines reach a megabyte, so they are cut first.
struct Quote {
    line: usize,
    column: usize,
    excerpt: String,
    span: Range<usize>,
}

impl Quote {
    const REACH: usize = 50;

    fn of(text: &str, span: Range<usize>) -> Self {
        let (before, after) = text.split_at(span.start);
        let head = before.rsplit('\n').next().unwrap_or_default();
        let tail = after.split('\n').next().unwrap_or_default();
        let from = head.char_indices().nth_back(Self::REACH).map_or(0, |(at, _)| at);
        let to = tail.char_indices().nth(Self::REACH).map_or(tail.len(), |(at, _)| at);
        let ellipsis = |cut: bool| if cut { "..." } else { "" };
        let lead = format!("{}{}", ellipsis(from > 0), &head[from..]);
        Self {
            line: before.matches('\n').count() + 1,
            column: head.chars().count() + 1,
            span: lead.len()..lead.len() + span.len().min(to),
            excerpt: format!("{lead}{}{}", &tail[..to], ellipsis(to < tail.len())),
        }
    }

    fn snippet<'a>(
        &'a self,
        kind: AnnotationKind,
        label: Option<&'a str>,
    ) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
        Snippet::source(&self.excerpt)
            .line_start(self.line)
            .annotation(kind.span(self.span.clone()).label(label))
    }
}
