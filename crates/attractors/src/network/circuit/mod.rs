//! Boolean circuits of AND and XOR gates with free negation.

mod cover;
mod factor;
pub(crate) mod lut;
mod minimise;
mod simulate;
pub(crate) mod statements;
mod support;
mod translate;

use std::ops::Not;

use rustc_hash::FxHashMap;

pub(crate) use minimise::minimise;
pub(crate) use simulate::{Lanes, Simulator, plane_table};
pub(crate) use translate::{Translator, step_towards};

/// A node's value or its negation. Node 0 is false, the inputs follow, then the gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Signal(u32);

impl Signal {
    pub(crate) const FALSE: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);

    pub(crate) fn constant(value: bool) -> Self {
        Self(value.into())
    }

    pub(crate) fn input(index: usize) -> Self {
        Self::of_node(index + 1)
    }

    fn of_node(node: usize) -> Self {
        Self((node as u32) << 1)
    }

    pub(crate) fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub(crate) fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub(crate) fn as_constant(self) -> Option<bool> {
        (self.node() == 0).then_some(self.is_negated())
    }

    fn negated_if(self, negate: bool) -> Self {
        Self(self.0 ^ u32::from(negate))
    }
}

impl Not for Signal {
    type Output = Self;

    fn not(self) -> Self {
        self.negated_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Gate {
    And(Signal, Signal),
    Xor(Signal, Signal),
}

impl Gate {
    pub(crate) fn operands(self) -> [Signal; 2] {
        let (Self::And(a, b) | Self::Xor(a, b)) = self;
        [a, b]
    }
}

/// A finished circuit: every gate comes after its operands and reaches an output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Circuit {
    pub(crate) inputs: usize,
    pub(crate) gates: Vec<Gate>,
    pub(crate) outputs: Vec<Signal>,
}

impl Circuit {
    pub(crate) fn first_gate(&self) -> usize {
        1 + self.inputs
    }

    pub(crate) fn nodes(&self) -> usize {
        self.first_gate() + self.gates.len()
    }

    /// The part that computes `outputs`.
    pub(crate) fn cone(&self, outputs: &[Signal]) -> Self {
        Builder { inputs: self.inputs, gates: self.gates.clone(), known: FxHashMap::default() }
            .finish(outputs)
    }
}

/// Builds a circuit, folding constants and sharing equal gates as it goes.
pub(crate) struct Builder {
    inputs: usize,
    gates: Vec<Gate>,
    known: FxHashMap<Gate, Signal>,
}

impl Builder {
    pub(crate) fn new(inputs: usize) -> Self {
        Self { inputs, gates: Vec::new(), known: FxHashMap::default() }
    }

    pub(crate) fn inputs(&self) -> Vec<Signal> {
        (0..self.inputs).map(Signal::input).collect()
    }

    pub(crate) fn gate_count(&self) -> usize {
        self.gates.len()
    }

    pub(crate) fn and(&mut self, a: Signal, b: Signal) -> Signal {
        let (a, b) = (a.min(b), a.max(b));
        if a == Signal::FALSE || a == !b {
            Signal::FALSE
        } else if a == Signal::TRUE || a == b {
            b
        } else {
            self.intern(Gate::And(a, b))
        }
    }

    pub(crate) fn or(&mut self, a: Signal, b: Signal) -> Signal {
        !self.and(!a, !b)
    }

    pub(crate) fn xor(&mut self, a: Signal, b: Signal) -> Signal {
        let negate = a.is_negated() != b.is_negated();
        let (a, b) = (Signal::of_node(a.node().min(b.node())), Signal::of_node(a.node().max(b.node())));
        let plain = match a {
            _ if a == b => Signal::FALSE,
            Signal::FALSE => b,
            _ => self.intern(Gate::Xor(a, b)),
        };
        plain.negated_if(negate)
    }

    fn intern(&mut self, gate: Gate) -> Signal {
        *self.known.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            Signal::of_node(self.inputs + self.gates.len())
        })
    }

    /// Adds a copy of `circuit` that reads `inputs`, and returns the copy's outputs.
    pub(crate) fn append(&mut self, circuit: &Circuit, inputs: &[Signal]) -> Vec<Signal> {
        debug_assert_eq!(inputs.len(), circuit.inputs);
        let mut copies = Vec::with_capacity(circuit.nodes());
        copies.push(Signal::FALSE);
        copies.extend_from_slice(inputs);
        for gate in &circuit.gates {
            let [a, b] = gate.operands().map(|signal| follow(&copies, signal));
            copies.push(match gate {
                Gate::And(..) => self.and(a, b),
                Gate::Xor(..) => self.xor(a, b),
            });
        }
        circuit.outputs.iter().map(|&output| follow(&copies, output)).collect()
    }

    /// The gates that reach `outputs`, in the order in which they were built.
    pub(crate) fn finish(&self, outputs: &[Signal]) -> Circuit {
        let first_gate = 1 + self.inputs;
        let mut needed = vec![false; first_gate + self.gates.len()];
        outputs.iter().for_each(|output| needed[output.node()] = true);
        for (index, gate) in self.gates.iter().enumerate().rev() {
            if needed[first_gate + index] {
                gate.operands().iter().for_each(|operand| needed[operand.node()] = true);
            }
        }
        let mut moved: Vec<Signal> = (0..first_gate).map(Signal::of_node).collect();
        let mut gates = Vec::new();
        for (gate, &needed) in self.gates.iter().zip(&needed[first_gate..]) {
            let [a, b] = gate.operands().map(|signal| follow(&moved, signal));
            moved.push(Signal::of_node(first_gate + gates.len()));
            if needed {
                gates.push(if let Gate::And(..) = gate { Gate::And(a, b) } else { Gate::Xor(a, b) });
            }
        }
        let outputs = outputs.iter().map(|&output| follow(&moved, output)).collect();
        Circuit { inputs: self.inputs, gates, outputs }
    }
}

fn follow(node_to_signal: &[Signal], signal: Signal) -> Signal {
    node_to_signal[signal.node()].negated_if(signal.is_negated())
}
