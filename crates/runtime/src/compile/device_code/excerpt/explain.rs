//! What the user is told about the code that was left out.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use super::{Excerpt, is_about_call, is_about_unknown};
use crate::compile::device_code::launches::Launch;
use crate::compile::device_code::macros::Span;
use crate::compile::device_code::select::Side;
use crate::compile::device_code::{headers, stand_in};
use crate::compile::source::lexer::{Kind, tokenize};
use crate::{CompileError, Diagnostic, Location, Severity};

impl Excerpt<'_> {
    /// Lines of a log, about what was left out that the user may want.
    pub(super) fn warnings(&self) -> String {
        let (mut log, mut seen) = (String::new(), HashSet::new());
        let mut warn = |span: Span, message: String| {
            let file = self.unit.files().nth(span.file).unwrap_or(&self.unit.main);
            if seen.insert(message.clone()) {
                let _ =
                    writeln!(log, "{}: warning: {message}", Location::at(&file.name, &file.text, span.start));
            }
        };
        let missing = self.text.includes.iter().filter(|it| self.missing.iter().any(|name| name == it.name));
        for include in missing.filter(|it| it.is_quoted || headers::may_be_users(it.name)) {
            warn(
                include.span,
                format!("`{}` was not found, and the device code was compiled without it", include.name),
            );
        }
        for Launch { template, instance, at } in &self.launches {
            let is_exported = |name: &String| crate::compile::signature::bare_name(name) == *template;
            let reason = match instance.as_ref().and_then(|name| self.failed.get(name)) {
                _ if self.unit.exports.iter().any(is_exported) => continue,
                Some(reason) => format!("it did not compile ({reason})"),
                None if instance.is_none() => "its arguments are not known constants".into(),
                None => continue,
            };
            warn(
                self.text.spans[*at],
                format!(
                    "an instance of `{template}` that the host launches must be exported, since {reason}"
                ),
            );
        }
        log
    }

    /// Quotes the user's own lines, and says where an unknown name may have gone.
    pub fn explain(&self, mut error: Box<CompileError>) -> Box<CompileError> {
        let libraries: BTreeSet<_> = self
            .text
            .includes
            .iter()
            .map(|it| it.name)
            .filter(|name| headers::is_host_library(name))
            .collect();
        let mut lost: Vec<_> = self
            .missing
            .iter()
            .filter(|name| !headers::is_host_standard(name))
            .map(|name| format!("`{name}` (not found)"))
            .collect();
        lost.extend(
            libraries
                .into_iter()
                .filter(|name| self.missing.iter().all(|it| it != name))
                .map(|name| format!("`{name}` (the host's)")),
        );
        let is_host = |word: &&str| {
            self.program
                .by_name
                .get(word)
                .is_some_and(|all| all.iter().all(|&at| self.program.sides[at] == Side::Host))
        };
        let declared: Vec<_> =
            self.prototypes().iter().map(|it| self.program.declarations[it.index].name()).collect();
        for Diagnostic { message, location, severity, .. } in &mut error.diagnostics {
            if let Some((line, place)) =
                location.as_mut().and_then(|place| Some((self.line_at(place)?, place)))
            {
                place.text = self
                    .unit
                    .files()
                    .nth(line.file)
                    .map(|it| it.text[line.start..line.end].trim_end_matches('\n').into());
            }
            let unquoted = message.replace(['"', '\''], " ");
            let words = tokenize(&unquoted).into_iter().filter(|it| it.kind == Kind::Word).map(|it| it.text);
            // A linker gives the name as it is written or as it is mangled.
            let called = declared.iter().copied().find(|name| {
                is_about_call(message)
                    && [format!("{name}("), format!("{name}<"), format!("{}{name}", name.len())]
                        .iter()
                        .any(|it| message.contains(it))
            });
            if message.contains(stand_in::RESULT) {
                *message = "this call may choose an overload that is host code, which device code can use only if it is \
                            marked `__device__`; to call another overload, give the arguments exactly its types"
                    .into();
            } else if let Some(name) =
                words.filter(|word| is_about_unknown(message, word)).find(is_host).or(called)
            {
                let _ = write!(
                    message,
                    "; `{name}` is host code, which device code can use only if it is marked `__device__`"
                );
            } else if *severity == Severity::Error && !lost.is_empty() {
                let _ = write!(
                    message,
                    "; the device code was compiled without {}",
                    std::mem::take(&mut lost).join(", ")
                );
            }
        }
        error.name.clone_from(&self.unit.main.name);
        error
    }
}
