//! A rule as formulas of `and` and `or` over thresholds and their negations, in any format's spelling.

use super::{Refusal, check_size};
use crate::limits;
use crate::model::Model;
use crate::model::expression::{Expression, Op};
use crate::network::circuit::{Builder, Circuit, Gate, Signal, Translator};
use crate::network::{plane_ranges, rule_circuit};

/// How a format writes formulas.
pub(super) struct Spelling<'a> {
    /// What stands before, between and after the operands.
    pub(super) and: [&'static str; 3],
    pub(super) or: [&'static str; 3],
    /// False and true.
    pub(super) constants: [&'a str; 2],
    /// That the variable at an index has reached a level, or with `false` that it has not.
    pub(super) threshold: &'a dyn Fn(usize, u8, bool) -> String,
}

pub(super) struct Logic {
    /// Its outputs say that the rule's value is at least 1, at least 2, and so on.
    circuit: Circuit,
    /// The variable and the level of each of the circuit's inputs.
    thresholds: Vec<(usize, u8)>,
}

#[derive(Clone)]
enum Task {
    Text(&'static str),
    Signal(Signal),
    /// That an odd number of these hold, or with `false` an even number.
    Parity(Vec<Signal>, bool),
}

impl Logic {
    /// The rule of the variable at `index`, in a model with no fixed variable. An input copies itself.
    pub(super) fn of(model: &Model, index: usize) -> Result<Self, Refusal> {
        let itself = Expression(vec![Op::Variable(index as u32)]);
        let rule = model.rules[index].as_ref().unwrap_or(&itself);
        let regulators = rule.regulators();
        let levels: Vec<_> = regulators.iter().map(|&regulator| model.variables[regulator].levels).collect();
        let thresholds = regulators
            .iter()
            .zip(&levels)
            .flat_map(|(&at, &levels)| (1..levels).map(move |level| (at, level)));
        let (thresholds, mut translator): (Vec<_>, _) = (thresholds.collect(), Translator::default());
        // Logic keeps the shape that its author gave it. Arithmetic has none to keep, and shrinks a great deal.
        let circuit = if rule.0.iter().any(|op| matches!(op, Op::Add | Op::Subtract | Op::Multiply)) {
            rule_circuit(&mut translator, model, index, rule, &regulators)
        } else {
            let (mut builder, ranges) = (Builder::new(thresholds.len()), plane_ranges(&levels));
            let planes = |at| {
                ranges[regulators.partition_point(|&other| other < at)].clone().map(Signal::input).collect()
            };
            let value = translator.translate(&mut builder, rule, model.variables[index].levels, planes);
            value.map(|value| builder.finish(&value))
        };
        let too_large = || {
            format!("the rule of `{}` needs more than {} gates", model.variables[index].name, limits::GATES)
        };
        Ok(Self { circuit: circuit.ok_or_else(too_large)?, thresholds })
    }

    /// The variables that the formulas may name, in rising order.
    pub(super) fn regulators(&self) -> impl Iterator<Item = usize> {
        self.thresholds.iter().filter(|(_, level)| *level == 1).map(|(index, _)| *index)
    }

    /// The condition that the rule's value is `level` or higher. `level` is from 1 up.
    pub(super) fn at_least(&self, level: u8) -> Signal {
        self.circuit.outputs.get(usize::from(level) - 1).copied().unwrap_or(Signal::FALSE)
    }

    /// Appends the formula that all of `signals` hold. It does not recurse, so any depth will do.
    pub(super) fn write(
        &self,
        signals: &[Signal],
        spelling: &Spelling,
        out: &mut String,
    ) -> Result<(), Refusal> {
        let mut tasks = Vec::new();
        push_list(&mut tasks, spelling.and, signals.iter().copied().map(Task::Signal).collect());
        while let Some(task) = tasks.pop() {
            check_size(out.len())?;
            match task {
                Task::Text(text) => out.push_str(text),
                Task::Signal(signal) => self.write_signal(signal, spelling, &mut tasks, out)?,
                Task::Parity(signals, odd) if signals.len() == 1 => {
                    tasks.push(Task::Signal(if odd { signals[0] } else { !signals[0] }));
                }
                // By halves, the formula grows with the square of the operands, and not exponentially.
                Task::Parity(signals, odd) => {
                    let (left, right) = signals.split_at(signals.len() / 2);
                    tasks.push(Task::Text(spelling.or[2]));
                    for (left_odd, before) in [(false, spelling.or[1]), (true, spelling.or[0])] {
                        let halves = vec![
                            Task::Parity(left.to_vec(), left_odd),
                            Task::Parity(right.to_vec(), odd != left_odd),
                        ];
                        push_list(&mut tasks, spelling.and, halves);
                        tasks.push(Task::Text(before));
                    }
                }
            }
        }
        Ok(())
    }

    fn write_signal(
        &self,
        signal: Signal,
        spelling: &Spelling,
        tasks: &mut Vec<Task>,
        out: &mut String,
    ) -> Result<(), Refusal> {
        let (holds, plain) = (!signal.is_negated(), if signal.is_negated() { !signal } else { signal });
        match (self.gate(plain), signal.as_constant()) {
            (_, Some(constant)) => out.push_str(spelling.constants[usize::from(constant)]),
            (Some(Gate::Xor(..)), _) => tasks.push(Task::Parity(self.operands(plain)?, holds)),
            (Some(Gate::And(..)), _) => {
                let operands =
                    self.operands(plain)?.into_iter().map(|one| Task::Signal(if holds { one } else { !one }));
                push_list(tasks, if holds { spelling.and } else { spelling.or }, operands.collect());
            }
            (None, _) => {
                let (index, level) = self.thresholds[signal.node() - 1];
                out.push_str(&(spelling.threshold)(index, level, holds));
            }
        }
        Ok(())
    }

    /// The gate whose very value `signal` is.
    fn gate(&self, signal: Signal) -> Option<Gate> {
        let place = signal.node().checked_sub(self.circuit.first_gate()).filter(|_| !signal.is_negated())?;
        Some(self.circuit.gates[place])
    }

    /// The operands of a gate, and in place of any gates of its kind among them, theirs.
    fn operands(&self, signal: Signal) -> Result<Vec<Signal>, Refusal> {
        let kind = |signal| self.gate(signal).as_ref().map(std::mem::discriminant);
        let (mut open, mut operands) = (vec![signal], Vec::new());
        while let Some(next) = open.pop() {
            check_size(4 * operands.len())?;
            match self.gate(next).filter(|_| kind(next) == kind(signal)) {
                Some(gate) => open.extend(gate.operands()),
                None => operands.push(next),
            }
        }
        operands.sort();
        Ok(operands)
    }
}

/// Makes `operands` the next tasks, joined by an operator unless there is only one.
fn push_list(tasks: &mut Vec<Task>, [before, between, after]: [&'static str; 3], operands: Vec<Task>) {
    if operands.len() == 1 {
        return tasks.extend(operands);
    }
    tasks.push(Task::Text(after));
    for (place, operand) in operands.into_iter().enumerate().rev() {
        tasks.extend([operand, Task::Text(if place == 0 { before } else { between })]);
    }
}
