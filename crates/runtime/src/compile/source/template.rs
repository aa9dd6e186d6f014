//! Source written by a Jinja template, with a way back from each written line to the template's.

use std::sync::{Arc, OnceLock};

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};
use serde::Serialize;

use super::{Source, normalize};
use crate::compile::diagnostic::{CompileError, Diagnostic, Location};
use crate::{Error, Result};

/// Stands on both sides of a line number in a marked template. It is a private-use character.
const MARK: char = '\u{f8f0}';

/// A Jinja template of C++ source.
///
/// An undefined variable is an error, nothing is escaped, and a line that holds only a `{% %}` tag leaves no
/// blank line. Compile errors in the result quote the template's line as well as the written one.
///
/// ```
/// # use kernsmith_runtime::Template;
/// let template = Template::new("fill.cu.j2", "__global__ void fill({{ T }}* y) { *y = {{ value }}; }")?;
/// let source = template.render(serde_json::json!({"T": "float", "value": 3}))?;
/// assert_eq!(source.text(), "__global__ void fill(float* y) { *y = 3; }");
/// # Ok::<(), kernsmith_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Template {
    name: String,
    text: Arc<str>,
    environment: Arc<Environment<'static>>,
}

impl Template {
    /// Parses `text`. Rendered sources are called `name` without a final `.j2`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Result<Self> {
        let (name, text) = (name.into(), normalize(text.into()));
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_debug(true);
        let syntax =
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
        syntax
            .and_then(|syntax| {
                environment.set_syntax(syntax);
                environment.add_template_owned(name.clone(), text.clone())
            })
            .map_err(|cause| error(&name, &text, &cause))?;
        Ok(Self { name, text: text.into(), environment: Arc::new(environment) })
    }

    /// Fills the template from a struct or map.
    pub fn render(&self, context: impl Serialize) -> Result<Source> {
        let context = Value::from(minijinja::value::Serde(context));
        let template = self.environment.get_template(&self.name);
        let text = template
            .and_then(|template| template.render(context.clone()))
            .map_err(|cause| error(&self.name, &self.text, &cause))?;
        let rendering = Rendering { template: self.clone(), context, origins: OnceLock::new() };
        let name = self.name.strip_suffix(".j2").unwrap_or(&self.name);
        Ok(Source { rendering: Some(Arc::new(rendering)), ..Source::new(name, text) })
    }
}

fn error(name: &str, text: &str, cause: &minijinja::Error) -> Error {
    let message = match cause.detail() {
        Some(detail) => format!("{}: {detail}", cause.kind()),
        None => cause.kind().to_string(),
    };
    let offset = cause.range().map(|range| range.start).filter(|&start| text.is_char_boundary(start));
    let diagnostics = vec![Diagnostic::error(message, offset.map(|offset| Location::at(name, text, offset)))];
    Error::Compile(Box::new(CompileError { name: name.to_owned(), diagnostics, log: cause.to_string() }))
}

/// What a source was rendered from.
#[derive(Debug)]
pub(super) struct Rendering {
    template: Template,
    context: Value,
    /// The template line of each written line, worked out only when a message needs it.
    origins: OnceLock<Option<Vec<usize>>>,
}

impl Rendering {
    /// The template line that wrote `line` of `rendered`.
    pub fn origin(&self, rendered: &str, line: usize) -> Option<Location> {
        let origins = self.origins.get_or_init(|| self.trace(rendered)).as_ref()?;
        let line = *origins.get(line.checked_sub(1)?)?;
        let text = self.template.text.lines().nth(line - 1).map(str::to_owned);
        Some(Location { file: self.template.name.clone(), line, column: None, text })
    }

    /// Renders again with each line's number written into it. Gives up if the marks change the result.
    fn trace(&self, rendered: &str) -> Option<Vec<usize>> {
        let marked =
            self.template.environment.render_str(&mark(&self.template.text), self.context.clone()).ok()?;
        let (mut origins, mut plain, mut current) = (Vec::new(), String::new(), 1);
        for line in marked.split_inclusive('\n') {
            plain.extend(line.split(MARK).step_by(2));
            // The first mark is the line's own; later ones belong to the macros that it calls.
            if let Some(number) = line.split(MARK).nth(1) {
                current = number.parse().ok()?;
            }
            origins.push(current);
        }
        (normalize(plain) == rendered).then_some(origins)
    }
}

/// Puts the line number before the first output of each line, where it cannot disturb whitespace control.
fn mark(template: &str) -> String {
    let mut marked = String::new();
    let (mut line, mut line_is_marked, mut tag_end) = (1, false, None);
    let mut rest = template;
    while let Some(character) = rest.chars().next() {
        let mut length = character.len_utf8();
        let writes = match (tag_end, rest.get(..2)) {
            (Some(end), Some(pair)) if pair == end => {
                (tag_end, length) = (None, 2);
                false
            }
            (Some(_), _) => false,
            (None, Some(open @ ("{%" | "{#" | "{{"))) => {
                tag_end = Some(if open == "{%" {
                    "%}"
                } else if open == "{#" {
                    "#}"
                } else {
                    "}}"
                });
                length = 2;
                open == "{{" && !rest.starts_with("{{-")
            }
            (None, _) => !character.is_whitespace(),
        };
        if writes && !line_is_marked {
            marked += &format!("{MARK}{line}{MARK}");
            line_is_marked = true;
        }
        if character == '\n' {
            (line, line_is_marked) = (line + 1, false);
        }
        marked += &rest[..length];
        rest = &rest[length..];
    }
    marked
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn written_lines_lead_back_through_loops_and_long_values() {
        let text = "a\n{% for i in range(2) %}\n  b{{ i }}\n{% endfor %}\n{# c\n d #}\n{{ body }}\n  {% if 1 %}e{% endif %}\n";
        let source = Template::new("t.cu.j2", text).unwrap().render(json!({"body": "x\ny"})).unwrap();
        assert_eq!((source.name(), source.text()), ("t.cu", "a\n  b0\n  b1\nx\ny\ne"));
        let rendering = source.rendering.as_ref().unwrap();
        let lines: Vec<_> = (1..=6).map(|line| rendering.origin(source.text(), line).unwrap().line).collect();
        assert_eq!(lines, [1, 3, 3, 7, 7, 8]);
    }

    #[test]
    fn an_undefined_variable_is_an_error_at_its_line() {
        let template = Template::new("t.j2", "int a;\nint {{ missing }};").unwrap();
        let message = template.render(json!({})).unwrap_err().to_string();
        assert!(message.contains("t.j2:2:8") && message.contains("int {{ missing }};"), "{message}");
    }
}
