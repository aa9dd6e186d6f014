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

    pub(crate) fn renumber(&mut self, new_index: &[u32]) {
        for op in &mut self.0 {
            if let Op::Variable(index) | Op::AtLeast(index, _) = op {
                *index = new_index[*index as usize];
            }
        }
    }
}
