//! Which inputs a circuit's outputs are wired to.

use std::ops::Range;

use super::Circuit;

/// Follows wires backwards, in time that depends only on the gates that it meets.
pub(crate) struct Tracer<'a> {
    circuit: &'a Circuit,
    /// For each node, the last trace that met it.
    met_in: Vec<u32>,
    traces: u32,
}

impl Circuit {
    pub(crate) fn tracer(&self) -> Tracer<'_> {
        Tracer { circuit: self, met_in: vec![0; self.nodes()], traces: 0 }
    }
}

impl Tracer<'_> {
    /// The inputs that any of these outputs is wired to, in no order.
    pub(crate) fn inputs_of(&mut self, outputs: Range<usize>) -> Vec<usize> {
        self.traces += 1;
        let (mut open, mut inputs) = (self.circuit.outputs[outputs].to_vec(), Vec::new());
        while let Some(node) = open.pop().map(|signal| signal.node()) {
            if std::mem::replace(&mut self.met_in[node], self.traces) == self.traces {
                continue;
            }
            match node.checked_sub(self.circuit.first_gate()) {
                Some(gate) => open.extend(self.circuit.gates[gate].operands()),
                None => inputs.extend(node.checked_sub(1)),
            }
        }
        inputs
    }
}
