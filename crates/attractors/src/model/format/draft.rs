//! A model under construction: names as they are met, and the rules read so far.

use std::borrow::Cow;
use std::collections::HashMap;

use super::text::{Text, end_of, is_word, quoted, some_of, tokens_with};
use crate::error::{Result, suggestion};
use crate::limits;
use crate::model::expression::Expression;
use crate::model::{Model, Variable};

struct Entry<'a> {
    name: Cow<'a, str>,
    /// The left side of the rule, and the rule.
    rule: Option<(&'a str, Expression)>,
}

pub(super) struct Draft<'a> {
    pub(super) text: &'a Text<'a>,
    indices: HashMap<Cow<'a, str>, u32>,
    entries: Vec<Entry<'a>>,
    rule_order: Vec<u32>,
    /// In all the rules so far.
    pub(super) operations: usize,
}

impl<'a> Draft<'a> {
    pub(super) fn new(text: &'a Text<'a>) -> Self {
        Self { text, indices: HashMap::new(), entries: Vec::new(), rule_order: Vec::new(), operations: 0 }
    }

    /// The one word on the left side of a rule, in which the format allows `signs`.
    pub(super) fn target(&self, left: &'a str, signs: &'static str) -> Result<&'a str> {
        let mut words = tokens_with(left, signs);
        let name = words.next().unwrap_or(end_of(left));
        if name.is_empty() {
            return Err(self.text.error(name, "the rule has no name on its left side"));
        }
        match if is_word(name) { words.next() } else { Some(name) } {
            Some(extra) => {
                let cause =
                    format!("expected one name of letters, digits, `_` and `.`, found {}", quoted(extra));
                Err(self.text.error(extra, cause))
            }
            None => Ok(name),
        }
    }

    /// The provisional index of `name`, which is written at `at`.
    pub(super) fn mention(&mut self, name: Cow<'a, str>, at: &str) -> Result<u32> {
        if let Some(&index) = self.indices.get(&name) {
            return Ok(index);
        }
        if self.entries.len() == limits::VARIABLES {
            return Err(self.text.error(at, too_many_variables()));
        }
        let index = self.entries.len() as u32;
        self.indices.insert(name.clone(), index);
        self.entries.push(Entry { name, rule: None });
        Ok(index)
    }

    pub(super) fn define(&mut self, name: Cow<'a, str>, at: &'a str, rule: Expression) -> Result<()> {
        let index = self.mention(name, at)?;
        let entry = &mut self.entries[index as usize];
        if let Some((first, _)) = entry.rule {
            let cause = format!("a second rule for {}", quoted(&entry.name));
            return Err(self.text.clash(at, cause, first, "its first rule"));
        }
        self.operations += rule.0.len();
        entry.rule = Some((at, rule));
        self.rule_order.push(index);
        Ok(())
    }

    /// Orders the variables as their rules appear, then the inputs as they were first mentioned.
    pub(super) fn finish(mut self, levels: u8) -> Result<Model> {
        if self.rule_order.is_empty() {
            return Err(self.text.error(self.text.end(), "the file has a header but no rules"));
        }
        self.warn_of_arithmetic();
        self.warn_of_slips();
        let mut order = self.rule_order;
        order.extend(
            (0..).zip(&self.entries).filter(|(_, entry)| entry.rule.is_none()).map(|(index, _)| index),
        );
        let mut new_index = vec![0; order.len()];
        for (new, &old) in (0..).zip(&order) {
            new_index[old as usize] = new;
        }
        let (variables, rules) = order
            .iter()
            .map(|&old| {
                let entry = &mut self.entries[old as usize];
                let mut rule = entry.rule.take().map(|(_, rule)| rule);
                rule.iter_mut().for_each(|rule| rule.renumber(&new_index));
                (Variable::new(&entry.name, levels, rule.is_none()), rule)
            })
            .unzip();
        Ok(assemble(self.text, variables, rules))
    }

    /// Where names may hold signs, `a+b` is one.
    fn warn_of_arithmetic(&self) {
        let joins_variables = |name: &&str| {
            name.contains(['+', '-']) && name.split(['+', '-']).all(|part| self.indices.contains_key(part))
        };
        let inputs = self.entries.iter().filter(|entry| entry.rule.is_none()).map(|entry| &*entry.name);
        if let Some(names) = some_of(inputs.filter(joins_variables)) {
            self.text
                .warn(format!("this format has no arithmetic, so these are the names of inputs: {names}"));
        }
    }

    /// An input that differs from a variable only in letter case, or by a `NOT` in front, was seldom meant.
    fn warn_of_slips(&self) {
        let names = |has_rule| {
            self.entries
                .iter()
                .filter(move |entry| entry.rule.is_some() == has_rule)
                .map(|entry| &*entry.name)
        };
        let ruled: HashMap<_, _> = names(true).map(|name| (name.to_lowercase(), name)).collect();
        let meant = |input: &str| match (ruled.get(&input.to_lowercase()), input.split_at_checked(3)) {
            (Some(&name), _) => Some(name.to_owned()),
            (None, Some((not @ ("NOT" | "not"), name))) if self.indices.contains_key(name) => {
                Some(format!("{not} {name}"))
            }
            _ => None,
        };
        let mut slips = names(false).filter_map(|input| Some((input, meant(input)?)));
        let Some((input, meant)) = slips.next() else { return };
        let others = some_of(slips.map(|slip| slip.0)).map(|names| format!(" (like {names})"));
        self.text.warn(format!(
            "{} has no rule, so it is an input{}{}",
            quoted(input),
            others.unwrap_or_default(),
            suggestion(Some(&meant))
        ));
    }
}

pub(super) fn too_many_variables() -> String {
    format!("the model has more than {} variables, which is the limit", limits::VARIABLES)
}

pub(super) fn too_many_operations() -> String {
    format!("the rules take more than {} operations, which is the limit", limits::OPERATIONS)
}

/// The model of a file. Its remarks are added when the reader has ended.
pub(super) fn assemble(text: &Text, mut variables: Vec<Variable>, rules: Vec<Option<Expression>>) -> Model {
    let levels: Vec<u8> = variables.iter().map(Variable::levels).collect();
    let (mut state, mut stack) = (vec![0; variables.len()], Vec::new());
    for (index, rule) in rules.iter().enumerate().filter_map(|(index, rule)| Some((index, rule.as_ref()?))) {
        variables[index].background.copies_itself = rule.regulators() == [index]
            && (0..levels[index]).all(|level| {
                state[index] = level;
                rule.evaluate(levels[index], &state, &mut stack) == level
            });
    }
    Model {
        origin: text.origin.to_owned(),
        digest: text.digest(),
        variables,
        rules,
        remarks: Default::default(),
    }
}

/// Gives each variable the name that is written beside its id, on one line, if that says more than the id.
pub(super) fn label<'a>(variables: &mut [Variable], written: impl Iterator<Item = Option<&'a str>>) {
    let tidy = |(name, variable): (Option<&str>, &Variable)| {
        let words = name?.split(|c: char| c.is_whitespace() || c.is_control());
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        (!name.is_empty() && name != variable.name).then_some(name)
    };
    let names: Vec<_> = written.zip(&*variables).map(tidy).collect();
    let mut uses = HashMap::<String, usize>::new();
    for word in names.iter().flatten().chain(variables.iter().map(|variable| &variable.name)) {
        *uses.entry(word.clone()).or_default() += 1;
    }
    for (variable, name) in variables.iter_mut().zip(names) {
        variable.label =
            name.map(|name| if uses[&name] == 1 { name } else { format!("{name} ({})", variable.name) });
    }
}
