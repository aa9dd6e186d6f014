//! MaBoSS's .cfg files: parameters, settings, starting levels and internal nodes.

use std::collections::HashMap;

use super::grammar::{Kind, Parser, Term, is_name};
use super::rates::Translator;
use crate::error::{Result, suggestion};
use crate::model::format::text::{Text, quoted};
use crate::model::formula::Formula;
use crate::model::rates::{Config, Setting, Statement};
use crate::model::{Model, Variable};

/// MaBoSS's settings. Those with no counterpart choose its generator, its threads or further outputs.
const SETTINGS: [(&str, Option<Setting>); 13] = [
    ("sample_count", Some(Setting::Runs)),
    ("max_time", Some(Setting::Time)),
    ("time_tick", Some(Setting::Tick)),
    ("seed_pseudorandom", Some(Setting::Seed)),
    ("discrete_time", Some(Setting::Discrete)),
    ("thread_count", None),
    ("use_physrandgen", None),
    ("use_glibcrandgen", None),
    ("use_mtrandgen", None),
    ("display_traj", None),
    ("statdist_traj_count", None),
    ("statdist_cluster_threshold", None),
    ("statdist_similarity_cache_max_size", None),
];

struct Reader<'a> {
    parser: Parser<'a>,
    translator: Translator<'a>,
    model: &'a Model,
    indices: HashMap<&'a str, usize>,
}

/// Adds the statements of one file.
pub(in crate::model::format) fn read(text: &Text, model: &Model, config: &mut Config) -> Result<()> {
    let mut reader = Reader {
        parser: Parser::new(text),
        translator: Translator::new(text, &mut config.formulas),
        model,
        indices: model.variables.iter().map(Variable::name).zip(0..).collect(),
    };
    while let first = reader.parser.peek()
        && !first.is_empty()
    {
        if !reader.parser.skip(";") {
            let place = reader.translator.place(first);
            config.statements.extend(reader.statement()?.map(|statement| (place, statement)));
            reader.parser.symbol(";")?;
        }
    }
    Ok(())
}

impl<'a> Reader<'a> {
    fn statement(&mut self) -> Result<Option<Statement>> {
        if self.parser.peek() == "[" {
            return self.joint_start().map(Some);
        }
        let is_start = |token: &str| is_name(token) || token.len() > 1 && token.starts_with('$');
        let name = self.parser.expect("a setting, a `$parameter` or a node", is_start)?;
        if let Some(parameter) = name.strip_prefix('$') {
            return Ok(Some(Statement::Parameter(parameter.to_owned(), self.assigned()?)));
        }
        if self.parser.peek() == "." {
            let variable = self.variable(name)?;
            let attribute = self.attribute(&["istate", "is_internal", "refstate", "in_graph"])?;
            let value = self.assigned()?;
            return Ok(match attribute {
                "istate" => Some(Statement::Start(variable, value)),
                "is_internal" => Some(Statement::Internal(variable, value)),
                _ => None,
            });
        }
        let Some((_, setting)) = SETTINGS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known)) else {
            let is_near = |known: &&str| strsim::osa_distance(known, name) <= 3;
            let nearest = SETTINGS.iter().map(|it| it.0).filter(|_| name.len() < 100).find(is_near);
            let cause = format!("{} is not a setting of a simulation{}", quoted(name), suggestion(nearest));
            return Err(self.translator.text.error(name, cause));
        };
        let value = self.assigned()?;
        Ok(setting.map(|setting| Statement::Setting(setting, value)))
    }

    fn joint_start(&mut self) -> Result<Statement> {
        let variables = self.list(|reader| {
            let name = reader.parser.expect("a node", is_name)?;
            reader.variable(name)
        })?;
        self.attribute(&["istate"])?;
        self.parser.symbol("=")?;
        let mut choices = Vec::new();
        while choices.is_empty() || self.parser.skip(",") {
            let (weight, bracket) = (self.value()?, self.parser.peek());
            let levels = self.list(Self::value)?;
            if levels.len() != variables.len() {
                let cause = format!(
                    "expected {} level(s), one for each node, found {}",
                    variables.len(),
                    levels.len()
                );
                return Err(self.translator.text.error(bracket, cause));
            }
            choices.push((weight, levels));
        }
        Ok(Statement::JointStart(variables, choices))
    }

    /// `[item, ...]`
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parser.symbol("[")?;
        let mut items = vec![item(self)?];
        while self.parser.skip(",") {
            items.push(item(self)?);
        }
        self.parser.symbol("]").map(|()| items)
    }

    fn variable(&self, name: &str) -> Result<usize> {
        let found = self.indices.get(name).copied().map_or_else(|| self.model.position(name), Ok);
        found.map_err(|cause| self.translator.text.error(name, cause.to_string()))
    }

    /// A dot and one of `known`, in any case.
    fn attribute(&mut self, known: &[&'static str]) -> Result<&'static str> {
        self.parser.symbol(".")?;
        let written = self.parser.peek();
        let found = known.iter().copied().find(|name| written.eq_ignore_ascii_case(name));
        let wanted = known.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ");
        self.parser.expect(&wanted, |_| found.is_some())?;
        Ok(found.unwrap_or_default())
    }

    fn assigned(&mut self) -> Result<Formula> {
        self.parser.symbol("=")?;
        self.value()
    }

    fn value(&mut self) -> Result<Formula> {
        let text = self.translator.text;
        self.translator.translate(&self.parser.expression()?, |_, Term { kind, token }| match kind {
            Kind::Node if token.eq_ignore_ascii_case("true") => Ok(Formula::ONE),
            Kind::Node if token.eq_ignore_ascii_case("false") => Ok(Formula::ZERO),
            _ => {
                Err(text
                    .error(token, format!("expected a number or a `$parameter`, found {}", quoted(token))))
            }
        })
    }
}
