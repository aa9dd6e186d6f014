//! The parts that only reductions and scans have: the accumulator, and how totals become results.

use kernsmith_runtime::Result;
use kernsmith_support::text::without_comments;

use super::parameter::{Access, Parameter, Type, in_identifier, invalid, mentions};
use super::plan::Kind;
use super::program::Program;

#[derive(Debug, Default)]
pub(super) struct Fold {
    pub combine: String,
    pub neutral: String,
    pub finish: String,
    pub accumulator: Accumulator,
    pub exclusive: bool,
}

#[derive(Debug, Default)]
pub(super) enum Accumulator {
    /// The type of the first result.
    #[default]
    Result,
    Number(Type),
    /// The widest type of the same kind.
    Wide(Type),
    /// A type that only the compiler knows.
    Struct(String),
}

impl Program {
    pub fn folding(mut self, combine: &str, neutral: &str) -> Self {
        let (combine, neutral) = (combine.to_owned(), neutral.to_owned());
        self.fold = Fold { combine, neutral, finish: "a".into(), ..Fold::default() };
        self
    }

    pub fn set_accumulator(&mut self, text: &str) -> Result<()> {
        let text = without_comments(text);
        let text = text.trim();
        let (name, wide) = text.strip_prefix("wide ").map_or((text, false), |name| (name, true));
        let number = Type::parse(name).and_then(|ty| match ty {
            Type::Placeholder(_) if self.parameters().all(|parameter| parameter.ty != ty) => {
                Err(invalid("accumulator", text, "no parameter has this placeholder"))
            }
            _ => Ok(ty),
        });
        self.edit().fold.accumulator = match number {
            Ok(ty) if wide => Accumulator::Wide(ty),
            Ok(ty) => Accumulator::Number(ty),
            Err(error) if wide || name.is_empty() => return Err(error),
            Err(_) if self.kind == Kind::Reduction => Accumulator::Struct(name.to_owned()),
            Err(_) => {
                let reason = "that of a scan is a type of number, or the placeholder of a parameter";
                return Err(invalid("accumulator", text, reason));
            }
        };
        Ok(())
    }

    pub fn struct_accumulator(&self) -> Option<&str> {
        if let Accumulator::Struct(name) = &self.fold.accumulator { Some(name) } else { None }
    }

    pub fn results(&self) -> impl Iterator<Item = &Parameter> {
        self.outputs.iter().filter(|parameter| parameter.access != Access::Raw)
    }

    /// `finish` as statements that assign the results, unless it is the expression of the only one.
    pub fn finishing_statements(&self) -> Result<Option<String>> {
        if self.kind != Kind::Reduction {
            return Ok(None);
        }
        let (finish, names) = (without_comments(&self.fold.finish), self.results().map(|it| &*it.name));
        let is_taken = |name: &str| name == "a" || name == "n";
        match Vec::from_iter(names)[..] {
            [name] => Ok((!is_taken(name) && assigns(&finish, name)).then(|| self.fold.finish.clone())),
            ref names => {
                if let Some(name) = names.iter().find(|name| is_taken(name)) {
                    return Err(invalid("result", name, "in `finish`, `a` is the total and `n` the count"));
                }
                if finish.trim() == "a" {
                    return Ok(Some(names.iter().flat_map(|name| [name, " = a; "]).collect()));
                }
                match names.iter().find(|name| !mentions(&finish, name)) {
                    Some(name) => {
                        let reason =
                            format!("with several results it must assign each, as in `{name} = a.{name};`");
                        Err(invalid("finish", &self.fold.finish, &reason))
                    }
                    None => Ok(Some(self.fold.finish.clone())),
                }
            }
        }
    }
}

/// Whether `code` has `name = ...`.
fn assigns(code: &str, name: &str) -> bool {
    // A lambda inside an expression may assign a variable of its own.
    let is_lambda = code.trim_start().starts_with('[');
    !is_lambda
        && code.match_indices(name).any(|(at, _)| {
            let (before, after) = (&code[..at], code[at + name.len()..].trim_start());
            let is_whole = !before.ends_with(|c| in_identifier(c) || c == '.' || c == '>');
            is_whole && after.starts_with('=') && !after.starts_with("==")
        })
}
