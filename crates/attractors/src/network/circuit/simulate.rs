//! Running a circuit on many assignments at once, one per bit, with no compiler.

use super::{Circuit, Gate, Signal};

/// One bit for each of `64 * WORDS` assignments.
pub(crate) type Lanes<const WORDS: usize> = [u64; WORDS];

/// A circuit with room for the value of each node.
pub(crate) struct Simulator<'a, const WORDS: usize> {
    circuit: &'a Circuit,
    values: Vec<Lanes<WORDS>>,
}

impl<'a, const WORDS: usize> Simulator<'a, WORDS> {
    pub(crate) fn new(circuit: &'a Circuit) -> Self {
        Self { circuit, values: vec![[0; WORDS]; circuit.nodes()] }
    }

    pub(crate) fn run(&mut self, inputs: &[Lanes<WORDS>]) {
        let first_gate = self.circuit.first_gate();
        self.values[1..first_gate].copy_from_slice(inputs);
        for (index, gate) in self.circuit.gates.iter().enumerate() {
            let [a, b] = gate.operands();
            let (a, b) = (self.value(a), self.value(b));
            self.values[first_gate + index] = match gate {
                Gate::And(..) => std::array::from_fn(|word| a[word] & b[word]),
                Gate::Xor(..) => std::array::from_fn(|word| a[word] ^ b[word]),
            };
        }
    }

    /// The value of an output in the last run.
    pub(crate) fn output(&self, index: usize) -> Lanes<WORDS> {
        self.value(self.circuit.outputs[index])
    }

    #[inline(always)]
    fn value(&self, signal: Signal) -> Lanes<WORDS> {
        let flip = u64::from(signal.is_negated()).wrapping_neg();
        let value = &self.values[signal.node()];
        std::array::from_fn(|word| value[word] ^ flip)
    }
}

/// Lists every assignment to variables with these `levels`, the first variable changing fastest.
///
/// The result has a row of `words` words for each plane, with one bit per assignment, and a last row that
/// marks the bits in use.
pub(crate) fn plane_table(levels: &[u8], words: usize) -> Vec<Vec<u64>> {
    let count: usize = levels.iter().map(|&levels| usize::from(levels)).product();
    let row = |holds: &dyn Fn(usize) -> bool| {
        let mut bits = vec![0; words];
        (0..count).filter(|&index| holds(index)).for_each(|index| bits[index / 64] |= 1 << (index % 64));
        bits
    };
    let mut rows = Vec::new();
    let mut stride = 1;
    for levels in levels.iter().map(|&levels| usize::from(levels)) {
        rows.extend((1..levels).map(|threshold| row(&|index| index / stride % levels >= threshold)));
        stride *= levels;
    }
    rows.push(row(&|_| true));
    rows
}
