//! SBML-qual: species with levels of their own, and transitions that assign them.

mod math;
mod xml;

use std::collections::HashMap;

use super::text::{Text, quoted};
use crate::error::Result;
use crate::limits;
use crate::model::expression::{Expression, Op};
use crate::model::{Model, Variable};
use math::{Conditions, Operand};
use xml::Element;

struct Entry<'a> {
    element: Element<'a>,
    id: &'a str,
    constant: bool,
    max_level: Option<u8>,
    /// The highest of its initial level and the levels that its transition assigns.
    given: u8,
    /// The highest level that a condition compares it with.
    compared: u8,
    /// The transition's output that names it, and the rule.
    rule: Option<(Element<'a>, Expression)>,
}

/// The species in the file's order, with what is known of each so far.
#[derive(Default)]
struct Species<'a> {
    entries: Vec<Entry<'a>>,
    indices: HashMap<&'a str, u32>,
    /// In all the rules so far.
    operations: usize,
}

pub(super) fn read(text: &Text) -> Result<Model> {
    let document = xml::parse(text)?;
    let root = Element::root(&document, text);
    if root.name() != "sbml" {
        return Err(root.error("this XML is not SBML; export the model as SBML-qual or in BoolNet's format"));
    }
    let model = root.named("model").next().unwrap_or(root);
    if let Some(submodel) = model.listed("listOfSubmodels", "submodel").next() {
        return Err(submodel.error("submodels are not supported: flatten the model first, as libSBML can"));
    }
    let mut species = Species::default();
    for element in model.listed("listOfQualitativeSpecies", "qualitativeSpecies") {
        species.declare(element)?;
    }
    if species.entries.is_empty() {
        return Err(
            model.error("this SBML has no qualitative species; only SBML-qual models have logical rules")
        );
    }
    model.named("listOfTransitions").try_for_each(|list| list.check_children(&["transition"]))?;
    for transition in model.listed("listOfTransitions", "transition") {
        species.read_transition(transition)?;
    }
    Ok(species.finish(text))
}

impl<'a> Species<'a> {
    fn declare(&mut self, element: Element<'a>) -> Result<()> {
        let id = element.required("id")?;
        if self.entries.len() == limits::VARIABLES {
            let cause =
                format!("the model has more than {} variables, which is the limit", limits::VARIABLES);
            return Err(element.error(cause));
        }
        if let Some(first) = self.indices.insert(id, self.entries.len() as u32) {
            let cause = format!("a second species with the id {}", quoted(id));
            return Err(element.clash(cause, self.entries[first as usize].element, "the first"));
        }
        let (max_level, given) = (element.level("maxLevel")?, element.level("initialLevel")?.unwrap_or(0));
        let constant = element.flag("constant")?;
        self.entries.push(Entry { element, id, constant, max_level, given, compared: 0, rule: None });
        Ok(())
    }

    fn index(&self, id: &str) -> Option<u32> {
        self.indices.get(id).copied()
    }

    /// The species of a transition's input or output, which must have the `effect` of a logical model.
    fn named_by(&self, element: Element, effect: &str) -> Result<u32> {
        if let Some(other) = element.attribute("transitionEffect").filter(|found| *found != effect) {
            let cause = format!("the effect `{other}` is not supported: a logical model has `{effect}` here");
            return Err(element.error_in("transitionEffect", cause));
        }
        let id = element.required("qualitativeSpecies")?;
        self.index(id).ok_or_else(|| {
            element.error_in("qualitativeSpecies", format!("no species has the id {}", quoted(id)))
        })
    }

    fn highest_possible(&self, index: u32) -> u8 {
        self.entries[index as usize].max_level.unwrap_or(limits::LEVELS as u8 - 1)
    }

    fn note_comparison(&mut self, index: u32, level: i64) {
        let entry = &mut self.entries[index as usize];
        entry.compared = entry.compared.max(level.clamp(0, i64::from(limits::LEVELS) - 1) as u8);
    }

    /// Fails at `place` if the rules cannot take this many more operations.
    fn check_room(&self, operations: usize, place: Element) -> Result<()> {
        if self.operations + operations <= limits::OPERATIONS {
            return Ok(());
        }
        Err(place
            .error(format!("the rules take more than {} operations, which is the limit", limits::OPERATIONS)))
    }

    fn read_transition(&mut self, transition: Element<'a>) -> Result<()> {
        transition.check_children(&["listOfInputs", "listOfOutputs", "listOfFunctionTerms"])?;
        for list in transition.named("listOfFunctionTerms") {
            list.check_children(&["functionTerm", "defaultTerm"])?;
        }
        let mut locals = HashMap::new();
        let outputs = || transition.listed("listOfOutputs", "output");
        let inputs =
            transition.listed("listOfInputs", "input").map(|input| (input, "none", "thresholdLevel"));
        for (element, effect, level) in
            inputs.chain(outputs().map(|output| (output, "assignmentLevel", "outputLevel")))
        {
            self.named_by(element, effect)?;
            locals.extend(
                element.attribute("id").zip(element.level(level)?.map(|level| Operand::Number(level.into()))),
            );
        }

        let terms: Vec<_> = transition.listed("listOfFunctionTerms", "functionTerm").collect();
        let default = match transition.listed("listOfFunctionTerms", "defaultTerm").collect::<Vec<_>>()[..] {
            // Exporters write an input this way.
            [] if terms.is_empty() => return Ok(()),
            [] => return Err(transition.error("the transition has function terms but no `defaultTerm`")),
            [default] => default,
            [first, second, ..] => {
                return Err(second.clash("a second `defaultTerm`".into(), first, "the first"));
            }
        };
        if outputs().next().is_none() {
            return Err(transition.error("the transition has no output"));
        }
        let rule = self.rule(&locals, &terms, default)?;
        for output in outputs() {
            let index = self.named_by(output, "assignmentLevel")?;
            self.check_room(rule.0.len(), output)?;
            self.operations += rule.0.len();
            self.entries[index as usize].assign(output, terms.iter().chain([&default]), &rule)?;
        }
        Ok(())
    }

    /// The level of the first term that holds, or else the default's.
    fn rule(
        &mut self,
        locals: &HashMap<&'a str, Operand>,
        terms: &[Element<'a>],
        default: Element,
    ) -> Result<Expression> {
        let mut conditions =
            Conditions { species: self, locals, rule: vec![Op::Level(result_level(default)?)] };
        for &term in terms.iter().rev() {
            conditions
                .read(term.named("math").next().ok_or_else(|| term.error("the term has no `math`"))?)?;
            conditions.rule.push(Op::Override(result_level(term)?));
        }
        Ok(Expression(conditions.rule))
    }

    fn finish(self, text: &Text) -> Model {
        let names: Vec<Option<String>> = self.entries.iter().map(Entry::written_name).collect();
        let mut uses = HashMap::<&str, usize>::new();
        for word in names.iter().flatten().map(String::as_str).chain(self.indices.keys().copied()) {
            *uses.entry(word).or_default() += 1;
        }
        let variable = |(entry, name): (Entry, &Option<String>)| {
            if entry.constant && entry.rule.is_some() {
                tracing::warn!(
                    "{}: {} is constant, so its transition is ignored",
                    text.origin,
                    quoted(entry.id)
                );
            }
            let rule = entry.rule.map(|(_, rule)| rule).filter(|_| !entry.constant);
            let seen = if rule.is_some() { entry.given } else { entry.given.max(entry.compared) };
            let variable = Variable {
                name: entry.id.to_owned(),
                label: name.as_ref().map(|name| match uses[name.as_str()] {
                    1 => name.clone(),
                    _ => format!("{name} ({})", entry.id),
                }),
                levels: entry.max_level.unwrap_or(seen).max(1) + 1,
                input: rule.is_none(),
                stepwise: true,
                // A variable has two levels or more, so a species with one is pinned at it.
                fixed: (entry.max_level == Some(0)).then_some(0),
            };
            (variable, rule)
        };
        let (variables, rules) = self.entries.into_iter().zip(&names).map(variable).unzip();
        Model { origin: text.origin.to_owned(), digest: text.digest(), variables, rules }
    }
}

impl<'a> Entry<'a> {
    fn assign<'t>(
        &mut self,
        output: Element<'a>,
        terms: impl Iterator<Item = &'t Element<'t>>,
        rule: &Expression,
    ) -> Result<()> {
        if let Some((first, _)) = self.rule {
            return Err(output.clash(
                format!("a second rule for {}", quoted(self.id)),
                first,
                "its first rule",
            ));
        }
        for &term in terms {
            let level = result_level(term)?;
            if let Some(top) = self.max_level.filter(|top| level > *top) {
                let cause =
                    format!("level {level} is out of range: {} has the `maxLevel` {top}", quoted(self.id));
                return Err(term.error_in("resultLevel", cause));
            }
            self.given = self.given.max(level);
        }
        self.rule = Some((output, rule.clone()));
        Ok(())
    }

    /// Its `qual:name` on one line, if that says more than the id.
    fn written_name(&self) -> Option<String> {
        let words = self.element.attribute("name")?.split(|c: char| c.is_whitespace() || c.is_control());
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        (!name.is_empty() && name != self.id).then_some(name)
    }
}

fn result_level(term: Element) -> Result<u8> {
    term.required("resultLevel")?;
    Ok(term.level("resultLevel")?.unwrap_or_default())
}
