//! SBML-qual: species with levels of their own, and transitions that assign them.

mod math;

use std::collections::HashMap;

use super::draft::{assemble, label, too_many_operations, too_many_variables};
use super::overlap;
use super::text::{Text, quoted, some_of};
use super::xml::Element;
use crate::error::Result;
use crate::limits;
use crate::model::expression::{Expression, Op};
use crate::model::{Model, Variable};
use math::{Conditions, Operand};

struct Entry<'a> {
    element: Element<'a>,
    id: &'a str,
    constant: bool,
    marked_as_input: bool,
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

pub(super) fn read(text: &Text, root: Element) -> Result<Model> {
    let model = root.named("model").next().unwrap_or(root);
    if let Some(submodel) = model.listed("listOfSubmodels", "submodel").next() {
        return Err(submodel.error("submodels are not supported: flatten the model first, as libSBML can"));
    }
    let mut species = Species::default();
    for element in model.listed("listOfQualitativeSpecies", "qualitativeSpecies") {
        species.declare(element)?;
    }
    if species.entries.is_empty() {
        return Err(model.error(match text.content.contains("celldesigner") {
            true => "this is a CellDesigner map, which has no logical rules; CaSQ can infer them",
            false => "this SBML has no qualitative species; only SBML-qual models have logical rules",
        }));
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
            return Err(element.error(too_many_variables()));
        }
        if let Some(first) = self.indices.insert(id, self.entries.len() as u32) {
            let cause = format!("a second species with the id {}", quoted(id));
            return Err(element.clash(cause, self.entries[first as usize].element, "the first"));
        }
        let (max_level, given) = (element.level("maxLevel")?, element.level("initialLevel")?.unwrap_or(0));
        let constant = element.flag("constant")?;
        self.entries.push(Entry {
            element,
            id,
            constant,
            marked_as_input: false,
            max_level,
            given,
            compared: 0,
            rule: None,
        });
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
        Err(place.error(too_many_operations()))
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
        // CellNOptR writes an input this way.
        if let [only] = terms[..]
            && transition.listed("listOfInputs", "input").next().is_none()
            && let [apply] = only.named("math").flat_map(Element::children).collect::<Vec<_>>()[..]
            && apply.name() == "apply"
            && apply.children().next().is_none()
        {
            for output in outputs() {
                let index = self.named_by(output, "assignmentLevel")?;
                self.entries[index as usize].marked_as_input = true;
            }
            return Ok(());
        }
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
        self.remark(text);
        let names: Vec<_> = self.entries.iter().map(|entry| entry.element.attribute("name")).collect();
        let variable = |entry: Entry| {
            let rule = entry.rule.map(|(_, rule)| rule).filter(|_| !entry.constant);
            let seen = if rule.is_some() { entry.given } else { entry.given.max(entry.compared) };
            let variable = Variable {
                // The standard has no place for this, so our own files have an annotation.
                stepwise: entry.element.annotation("notStepwise").is_none(),
                // A variable has two levels or more, so a species with one is pinned at it.
                fixed: (entry.max_level == Some(0)).then_some(0),
                ..Variable::new(entry.id, entry.max_level.unwrap_or(seen).max(1) + 1, rule.is_none())
            };
            (variable, rule)
        };
        let (mut variables, rules): (Vec<_>, _) = self.entries.into_iter().map(variable).unzip();
        label(&mut variables, names.into_iter());
        let model = assemble(text, variables, rules);
        if let Some(names) = overlap::find(&model) {
            text.warn(format!(
                "two terms with different levels hold together for {names}, which the standard forbids; the first counts"
            ));
        }
        model
    }

    fn remark(&self, text: &Text) {
        let ids = |chosen: fn(&Entry) -> bool| {
            some_of(
                self.entries
                    .iter()
                    .filter(|entry| entry.max_level != Some(0) && chosen(entry))
                    .map(|entry| entry.id),
            )
        };
        for entry in self.entries.iter().filter(|entry| entry.constant && entry.rule.is_some()).take(5) {
            text.warn(format!("{} is constant, so its transition is ignored", quoted(entry.id)));
        }
        if let Some(ids) = ids(|entry| entry.constant && entry.element.attribute("initialLevel").is_some()) {
            text.note(format!(
                "a constant species is a free input here, but BoolNet would pin it at its `initialLevel`: {ids}"
            ));
        }
        if let Some(ids) = ids(|entry| !entry.constant && !entry.marked_as_input && entry.rule.is_none()) {
            text.note(format!(
                "a species with no transition is a free input here, but bioLQM would give it the rule 0: {ids}"
            ));
        }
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
}

fn result_level(term: Element) -> Result<u8> {
    term.required("resultLevel")?;
    Ok(term.level("resultLevel")?.unwrap_or_default())
}
