//! A model as the search methods see it: the variables that are free, and one circuit that steps them.

pub(crate) mod circuit;
pub(crate) mod dynamics;
pub(crate) mod influence;
pub(crate) mod packing;
pub(crate) mod reduction;
pub(crate) mod rules;

use std::ops::Range;

use kernsmith_runtime::CancelToken;

use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;
use crate::model::expression::Expression;
use circuit::{Builder, Circuit, Signal, Translator, minimise, step_towards};
use rules::Rules;

#[derive(Clone)]
pub(crate) struct Network {
    /// The levels of each variable that is not fixed, in the model's order.
    pub(crate) levels: Vec<u8>,
    /// From the planes of a state to those of its successor.
    pub(crate) step: Circuit,
    /// The same step as it is written, where that is the quicker way to step one state.
    pub(crate) rules: Option<Rules>,
}

/// The planes of each variable, when those of all the variables stand in one list.
pub(crate) fn plane_ranges(levels: &[u8]) -> Vec<Range<usize>> {
    let mut next = 0;
    let claim = |&levels: &u8| {
        let start = next;
        next += usize::from(levels) - 1;
        start..next
    };
    levels.iter().map(claim).collect()
}

/// Some of a model's variables as the inputs of a circuit. A fixed variable takes no input.
struct Inputs {
    free_levels: Vec<u8>,
    planes: Vec<Vec<Signal>>,
    builder: Builder,
}

impl Inputs {
    fn of(model: &Model, variables: impl Iterator<Item = usize>) -> Self {
        let (mut free_levels, mut planes, mut count) = (Vec::new(), Vec::new(), 0);
        for variable in variables.map(|index| &model.variables[index]) {
            planes.push(match variable.fixed {
                Some(level) => {
                    (1..variable.levels).map(|threshold| Signal::constant(level >= threshold)).collect()
                }
                None => {
                    free_levels.push(variable.levels);
                    let first = count;
                    count += usize::from(variable.levels) - 1;
                    (first..count).map(Signal::input).collect()
                }
            });
        }
        Self { free_levels, planes, builder: Builder::new(count) }
    }
}

impl Network {
    pub(crate) fn of(model: &Model, cancel: &CancelToken) -> Result<Self> {
        let Inputs { free_levels, planes, mut builder } = Inputs::of(model, 0..model.variables.len());
        let is_free = |index: &usize| model.variables[*index].fixed.is_none();
        let mut translator = Translator::new(cancel);
        let mut next = Vec::new();
        for index in (0..model.variables.len()).filter(is_free) {
            let Some(rule) = &model.rules[index] else {
                next.extend_from_slice(&planes[index]);
                continue;
            };
            let regulators = rule.regulators();
            let circuit = rule_circuit(&mut translator, model, index, rule, &regulators);
            cancel.check()?;
            let circuit = circuit
                .filter(|circuit| builder.gate_count() + circuit.gates.len() <= limits::GATES)
                .ok_or_else(|| too_many_gates(model, index))?;
            let inputs: Vec<Signal> =
                regulators.into_iter().filter(is_free).flat_map(|r| planes[r].clone()).collect();
            let target = builder.append(&circuit, &inputs);
            match model.variables[index].stepwise {
                true => next.extend(step_towards(&mut builder, &planes[index], &target)),
                false => next.extend(target),
            }
        }
        let step = builder.finish(&next);
        Ok(Self { levels: free_levels, rules: Rules::if_quicker(model, step.gates.len()), step })
    }

    /// Whether many levels have made the circuit far larger than the rules.
    pub(crate) fn is_inflated(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| self.step.gates.len() > 32 * rules.operations)
    }

    pub(crate) fn is_past_kernel_limit(&self) -> bool {
        self.is_inflated() && self.step.gates.len() > limits::KERNEL_GATES
    }
}

/// The rule of variable `index` as a circuit over the planes of its free regulators.
pub(crate) fn rule_circuit(
    translator: &mut Translator,
    model: &Model,
    index: usize,
    rule: &Expression,
    regulators: &[usize],
) -> Option<Circuit> {
    let Inputs { free_levels, planes, mut builder } = Inputs::of(model, regulators.iter().copied());
    let planes_of = |variable| planes[regulators.partition_point(|&regulator| regulator < variable)].clone();
    let value = translator.translate(&mut builder, rule, model.variables[index].levels, planes_of)?;
    Some(minimise(builder.finish(&value), &free_levels, &translator.cancel))
}

fn too_many_gates(model: &Model, index: usize) -> Error {
    let name = &model.variables[index].name;
    Error::TooLarge {
        excess: format!(
            "the rules up to `{name}` need more than {} gates, which is the limit",
            limits::GATES
        ),
        help: "use fewer levels or shorter rules; the table, samples and the auto method need no gates",
        advice: None,
    }
}
