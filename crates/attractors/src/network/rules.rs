//! Stepping a state by evaluating the rules as they are written.
//!
//! Arithmetic costs a circuit gates with the square of the levels, and costs this one operation.

use std::sync::Arc;

use super::packing::Packing;
use crate::model::Model;
use crate::model::expression::Op;

/// The rules of some of a model's variables, with all the others held at a level.
#[derive(Clone)]
pub(crate) struct Rules {
    model: Arc<Model>,
    variables: Vec<usize>,
    /// A level for every variable of the model.
    held: Vec<u8>,
    /// The work of one step.
    pub(crate) operations: usize,
}

impl Rules {
    /// The rules of the variables that are not fixed.
    pub(crate) fn of(model: &Model) -> Self {
        let held = model.variables.iter().map(|variable| variable.fixed.unwrap_or(0)).collect();
        Self::new(Arc::new(model.clone()), free_variables(model).collect(), held)
    }

    /// The same, if they step one state more quickly than a circuit of so many gates.
    pub(crate) fn if_quicker(model: &Model, gates: usize) -> Option<Self> {
        (4 * operations(model, free_variables(model)) < gates).then(|| Self::of(model))
    }

    fn new(model: Arc<Model>, variables: Vec<usize>, held: Vec<u8>) -> Self {
        Self { operations: operations(&model, variables.iter().copied()), model, variables, held }
    }

    /// Only the variables at the places in `kept`, with those at the places in `setting` held at its levels.
    pub(crate) fn reduced(&self, kept: &[usize], setting: impl Iterator<Item = (usize, u8)>) -> Self {
        let mut held = self.held.clone();
        setting.for_each(|(place, level)| held[self.variables[place]] = level);
        Self::new(self.model.clone(), kept.iter().map(|&place| self.variables[place]).collect(), held)
    }

    pub(crate) fn evaluator<'a>(&'a self, packing: &'a Packing) -> Evaluator<'a> {
        Evaluator { rules: self, packing, state: self.held.clone(), stack: Vec::new() }
    }
}

/// Roughly the gates that the model's arithmetic would take, told without building any.
pub(crate) fn arithmetic_gates(model: &Model) -> usize {
    let gates = |index: usize| {
        let ops = model.rules[index].iter().flat_map(|rule| &rule.0);
        let count = ops.filter(|op| matches!(op, Op::Add | Op::Subtract | Op::Multiply)).count();
        count * 2 * usize::from(model.variables[index].levels - 1).pow(2)
    };
    free_variables(model).map(gates).sum()
}

fn free_variables(model: &Model) -> impl Iterator<Item = usize> {
    (0..model.variables.len()).filter(|&index| model.variables[index].fixed.is_none())
}

/// Reading and writing a variable's level count as one operation each.
fn operations(model: &Model, variables: impl Iterator<Item = usize>) -> usize {
    variables.map(|index| 2 + model.rules[index].as_ref().map_or(0, |rule| rule.0.len())).sum()
}

/// Rules with the memory to evaluate them in.
pub(crate) struct Evaluator<'a> {
    rules: &'a Rules,
    packing: &'a Packing,
    state: Vec<u8>,
    stack: Vec<u32>,
}

impl Evaluator<'_> {
    pub(crate) fn step(&mut self, key: &mut [u64]) {
        let Rules { model, variables, .. } = self.rules;
        let fields = || variables.iter().zip(&self.packing.fields);
        fields().for_each(|(&index, field)| self.state[index] = field.get(key));
        for (&index, field) in fields() {
            let Some(rule) = &model.rules[index] else { continue };
            let (target, now) =
                (rule.evaluate(field.levels, &self.state, &mut self.stack), self.state[index]);
            let stepwise = model.variables[index].stepwise;
            field.set(key, if stepwise { target.clamp(now.saturating_sub(1), now + 1) } else { target });
        }
    }
}
