//! Which inputs a circuit's outputs are wired to.

use super::Circuit;

/// A set of inputs for each output.
pub(crate) struct Supports {
    words: usize,
    bits: Vec<u64>,
}

impl Supports {
    pub(crate) fn has(&self, output: usize, input: usize) -> bool {
        self.bits[output * self.words + input / 64] >> (input % 64) & 1 == 1
    }
}

impl Circuit {
    /// Traces 64 inputs at a time through the gates.
    pub(crate) fn supports(&self) -> Supports {
        let words = self.inputs.div_ceil(64);
        let mut bits = vec![0; self.outputs.len() * words];
        for word in 0..words {
            let own = (0..self.inputs).map(|input| u64::from(input / 64 == word) << (input % 64));
            let mut reached: Vec<u64> = [0].into_iter().chain(own).collect();
            for [a, b] in self.gates.iter().map(|gate| gate.operands()) {
                reached.push(reached[a.node()] | reached[b.node()]);
            }
            for (index, output) in self.outputs.iter().enumerate() {
                bits[index * words + word] = reached[output.node()];
            }
        }
        Supports { words, bits }
    }
}
