//! A rule's expression, in postfix order so that nothing has to recurse on it.

/// One instruction of a stack machine over levels. Arithmetic is modulo the number of levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Level(u8),
    Variable(u32),
    /// The top level minus the operand.
    Not,
    Negate,
    Power(u64),
    Min,
    Max,
    Add,
    Subtract,
    Multiply,
    /// The top level if the variable has this level or a higher one, and otherwise 0.
    AtLeast(u32, u8),
    /// Of two operands that are each 0 or the top level.
    Xor,
    /// This level where the second operand is the top level, and the first operand where it is 0.
    Override(u8),
}

/// A well-formed postfix program that leaves one value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expression(pub(crate) Vec<Op>);

impl Expression {
    /// The variables that the expression names, in rising order.
    pub(crate) fn regulators(&self) -> Vec<usize> {
        let named = self.0.iter().filter_map(|op| match op {
            Op::Variable(index) | Op::AtLeast(index, _) => Some(*index as usize),
            _ => None,
        });
        named.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The value in `state`, for a variable of so many `levels`. `stack` is only room to work in.
    pub(crate) fn evaluate(&self, levels: u8, state: &[u8], stack: &mut Vec<u32>) -> u8 {
        let (modulus, top) = (u32::from(levels), u32::from(levels) - 1);
        let top_if = |holds: bool| if holds { top } else { 0 };
        // The top of the stack stays in `value`.
        let mut value = 0;
        stack.clear();
        for &op in &self.0 {
            if matches!(op, Op::Level(_) | Op::Variable(_) | Op::AtLeast(..)) {
                stack.push(value);
            }
            let mut first = || stack.pop().unwrap_or(0);
            value = match op {
                Op::Level(level) => top.min(level.into()),
                Op::Variable(index) => state[index as usize].into(),
                Op::AtLeast(index, level) => top_if(state[index as usize] >= level),
                Op::Not => top - value,
                Op::Negate => (modulus - value) % modulus,
                Op::Power(exponent) => power(value as usize, exponent, modulus as usize) as u32,
                Op::Min => first().min(value),
                Op::Max => first().max(value),
                Op::Add => (first() + value) % modulus,
                Op::Subtract => (first() + modulus - value) % modulus,
                Op::Multiply => first() * value % modulus,
                Op::Xor => top_if((first() > 0) != (value > 0)),
                Op::Override(level) => {
                    let otherwise = first();
                    if value > 0 { top.min(level.into()) } else { otherwise }
                }
            };
        }
        value as u8
    }

    pub(crate) fn renumber(&mut self, new_index: &[u32]) {
        for op in &mut self.0 {
            if let Op::Variable(index) | Op::AtLeast(index, _) = op {
                *index = new_index[*index as usize];
            }
        }
    }
}

pub(crate) fn power(base: usize, exponent: u64, modulus: usize) -> usize {
    let bits = (0..u64::BITS - exponent.leading_zeros()).rev().map(|bit| exponent >> bit & 1 == 1);
    bits.fold(1, |value, set| value * value * if set { base } else { 1 } % modulus)
}
