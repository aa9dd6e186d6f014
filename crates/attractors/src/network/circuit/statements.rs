//! Circuits as straight-line C++ over the type `Word`. It reads the array `in` and writes the array `out`.

use rustc_hash::FxHashMap;

use super::lut::{self, Lut, OPERAND_TABLES};
use super::{Circuit, Gate, Signal};

/// The statements so far, and for each node whether its variable holds its negation.
struct Body<'a> {
    circuit: &'a Circuit,
    lines: Vec<String>,
    holds_negation: Vec<bool>,
}

impl<'a> Body<'a> {
    fn new(circuit: &'a Circuit) -> Self {
        Self { circuit, lines: Vec::new(), holds_negation: vec![false; circuit.nodes()] }
    }

    fn name(&self, node: usize) -> String {
        match node.checked_sub(self.circuit.first_gate()) {
            Some(gate) => format!("g{gate}"),
            None if node == 0 => "Word{}".to_owned(),
            None => format!("in[{}]", node - 1),
        }
    }

    /// Whether reading `signal` from its node's variable takes a `~`.
    fn needs_not(&self, signal: Signal) -> bool {
        signal.is_negated() != self.holds_negation[signal.node()]
    }

    fn read(&self, signal: Signal) -> String {
        format!("{}{}", if self.needs_not(signal) { "~" } else { "" }, self.name(signal.node()))
    }

    fn define(&mut self, node: usize, holds_negation: bool, value: &str) {
        self.holds_negation[node] = holds_negation;
        self.lines.push(format!("const Word {} = {value};", self.name(node)));
    }

    fn finish(mut self) -> Vec<String> {
        for (index, &output) in self.circuit.outputs.iter().enumerate() {
            self.lines.push(format!("out[{index}] = {};", self.read(output)));
        }
        self.lines
    }
}

/// One AND, AND-NOT, OR or XOR per gate. Negations are carried along unevaluated until an output needs one.
pub(crate) fn two_input(circuit: &Circuit) -> Vec<String> {
    let mut body = Body::new(circuit);
    for (node, gate) in (circuit.first_gate()..).zip(&circuit.gates) {
        let (negation, value) = match *gate {
            Gate::And(a, b) if body.needs_not(a) && body.needs_not(b) => {
                (true, format!("{} | {}", body.read(!a), body.read(!b)))
            }
            Gate::And(a, b) => (false, format!("{} & {}", body.read(a), body.read(b))),
            Gate::Xor(a, b) => (
                body.needs_not(a) != body.needs_not(b),
                format!("{} ^ {}", body.name(a.node()), body.name(b.node())),
            ),
        };
        body.define(node, negation, &value);
    }
    body.finish()
}

/// One call of `lut` for up to two gates or more. Negations fold into the tables.
pub(crate) fn three_input(circuit: &Circuit) -> Vec<String> {
    let mut body = Body::new(circuit);
    let wanted: FxHashMap<usize, bool> =
        circuit.outputs.iter().map(|out| (out.node(), out.is_negated())).collect();
    for (node, lut @ Lut { leaves, .. }) in lut::map(circuit) {
        let flip = |negate: bool| u8::from(negate).wrapping_neg();
        let negation = wanted.get(&node) == Some(&true);
        let operands =
            std::array::from_fn(|place| OPERAND_TABLES[place] ^ flip(body.holds_negation[leaves[place]]));
        let table = lut.apply(operands) ^ flip(negation);
        let [a, b, c] = leaves.map(|leaf| body.name(leaf));
        body.define(node, negation, &format!("lut<0x{table:02X}>({a}, {b}, {c})"));
    }
    body.finish()
}
