//! Expressions to gates. A value is a list of planes, one per threshold: level >= 1, level >= 2, and so on.

use std::iter::repeat_n;

use kernsmith_runtime::CancelToken;
use rustc_hash::FxHashMap;

use super::{Builder, Circuit, Signal, minimise};
use crate::limits;
use crate::model::expression::{Expression, Op, power};

/// Translates the rules of one model, building each arithmetic operator once.
#[derive(Default)]
pub(crate) struct Translator {
    operators: FxHashMap<(Op, u8), Circuit>,
    pub(crate) cancel: CancelToken,
}

impl Translator {
    pub(crate) fn new(cancel: &CancelToken) -> Self {
        Self { cancel: cancel.clone(), ..Self::default() }
    }

    /// The planes of `rule`'s value, or `None` if it needs more gates than the limit or is cancelled.
    pub(crate) fn translate(
        &mut self,
        builder: &mut Builder,
        rule: &Expression,
        levels: u8,
        planes_of: impl Fn(usize) -> Vec<Signal>,
    ) -> Option<Vec<Signal>> {
        let width = usize::from(levels) - 1;
        let mut stack: Vec<Signal> = Vec::new();
        for &op in &rule.0 {
            let operands = stack.split_off(stack.len() - arity(op) * width);
            let (a, b) = operands.split_at(width.min(operands.len()));
            match op {
                Op::Level(level) => {
                    stack.extend((1..levels).map(|threshold| Signal::constant(level >= threshold)))
                }
                Op::Variable(index) => stack.extend(planes_of(index as usize)),
                Op::Not => stack.extend(a.iter().rev().map(|&plane| !plane)),
                Op::Min => stack.extend(a.iter().zip(b).map(|(&a, &b)| builder.and(a, b))),
                Op::Max => stack.extend(a.iter().zip(b).map(|(&a, &b)| builder.or(a, b))),
                Op::AtLeast(index, level) => {
                    let planes = [vec![Signal::TRUE], planes_of(index as usize)].concat();
                    stack.extend(repeat_n(planes.get(usize::from(level)).unwrap_or(&Signal::FALSE), width));
                }
                Op::Xor => stack.extend(repeat_n(builder.xor(a[0], b[0]), width)),
                Op::Override(level) => stack.extend((1..levels).zip(a).map(|(threshold, &otherwise)| {
                    if level >= threshold {
                        builder.or(b[0], otherwise)
                    } else {
                        builder.and(!b[0], otherwise)
                    }
                })),
                Op::Add | Op::Subtract if levels == 2 => stack.push(builder.xor(a[0], b[0])),
                _ => {
                    let operator = self.operators.entry((op, levels)).or_insert_with(|| operator(op, levels));
                    stack.extend(builder.append(operator, &operands));
                }
            }
            if builder.gate_count().max(stack.len()) > limits::GATES || self.cancel.is_cancelled() {
                return None;
            }
        }
        Some(stack)
    }
}

/// The planes of a variable at `current` after it has moved one level towards `target`.
pub(crate) fn step_towards(builder: &mut Builder, current: &[Signal], target: &[Signal]) -> Vec<Signal> {
    let plane = |index: usize| {
        let within_reach = index.checked_sub(1).map_or(Signal::TRUE, |below| current[below]);
        let well_above = current.get(index + 1).copied().unwrap_or(Signal::FALSE);
        let drawn_up = builder.and(within_reach, target[index]);
        builder.or(well_above, drawn_up)
    };
    (0..current.len()).map(plane).collect()
}

fn arity(op: Op) -> usize {
    match op {
        Op::Level(_) | Op::Variable(_) | Op::AtLeast(..) => 0,
        Op::Not | Op::Negate | Op::Power(_) => 1,
        Op::Min | Op::Max | Op::Add | Op::Subtract | Op::Multiply | Op::Xor | Op::Override(_) => 2,
    }
}

/// An arithmetic operator as a circuit over its operands' planes, from its table of values.
fn operator(op: Op, levels: u8) -> Circuit {
    let modulus = usize::from(levels);
    let mut builder = Builder::new(arity(op) * (modulus - 1));
    let inputs = builder.inputs();
    let (a, b) = inputs.split_at(modulus - 1);
    let (a_is, b_is) = (one_hot(&mut builder, a), one_hot(&mut builder, b));

    let mut result_is = vec![Signal::FALSE; modulus];
    for (a, &a_holds) in a_is.iter().enumerate() {
        for (b, &b_holds) in b_is.iter().enumerate() {
            let value = match op {
                Op::Add => a + b,
                Op::Subtract => a + modulus - b,
                Op::Multiply => a * b,
                Op::Power(exponent) => power(a, exponent, modulus),
                _ => modulus - a,
            } % modulus;
            let both = builder.and(a_holds, b_holds);
            result_is[value] = builder.or(result_is[value], both);
        }
    }
    for level in (1..modulus - 1).rev() {
        result_is[level] = builder.or(result_is[level], result_is[level + 1]);
    }
    minimise(builder.finish(&result_is[1..]), &vec![levels; arity(op)], &CancelToken::new())
}

/// One signal per level, true where the value is that level.
fn one_hot(builder: &mut Builder, planes: &[Signal]) -> Vec<Signal> {
    let at_least = [&[Signal::TRUE], planes, &[Signal::FALSE]].concat();
    at_least.windows(2).map(|pair| builder.and(pair[0], !pair[1])).collect()
}
