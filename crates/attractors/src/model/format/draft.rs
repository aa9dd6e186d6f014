//! A model under construction: names as they are met, and the rules read so far.

use std::borrow::Cow;
use std::collections::HashMap;

use super::text::{Text, end_of, is_word, quoted, tokens};
use crate::error::Result;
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
}

impl<'a> Draft<'a> {
    pub(super) fn new(text: &'a Text<'a>) -> Self {
        Self { text, indices: HashMap::new(), entries: Vec::new(), rule_order: Vec::new() }
    }

    /// The one word on the left side of a rule.
    pub(super) fn target(&self, left: &'a str) -> Result<&'a str> {
        let mut words = tokens(left);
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
            let cause =
                format!("the model has more than {} variables, which is the limit", limits::VARIABLES);
            return Err(self.text.error(at, cause));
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
        entry.rule = Some((at, rule));
        self.rule_order.push(index);
        Ok(())
    }

    /// Orders the variables as their rules appear, then the inputs as they were first mentioned.
    pub(super) fn finish(mut self, levels: u8) -> Result<Model> {
        if self.rule_order.is_empty() {
            return Err(self.text.error(self.text.end(), "the file has a header but no rules"));
        }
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
                let name = entry.name.to_string();
                (
                    Variable {
                        name,
                        label: None,
                        levels,
                        input: rule.is_none(),
                        stepwise: false,
                        fixed: None,
                    },
                    rule,
                )
            })
            .unzip();
        Ok(Model { origin: self.text.origin.to_owned(), digest: self.text.digest(), variables, rules })
    }
}
