//! The circuits of a large model as a list of gates for the kernel to walk. Compiling takes about 10 ms for each rule.

use super::rules::Rule;
use super::source::Shape;
use crate::error::Result;
use crate::network::circuit::{Builder, Circuit, Gate, Signal};
use crate::stochastic::job::Job;

/// The values that a thread keeps while it evaluates one rule. The first is always 0.
pub(super) const SCRATCH: usize = 256;

/// The kernel's `Gate`: two operands, the place of the result, and whether it is XOR and not AND.
type KernelGate = [u32; 4];

/// An operand is four times an index, plus these flags.
const NEGATED: u32 = 1;
const IN_TABLES: u32 = 2;

/// For each warp, where its gates start and end, and then the gates.
pub(super) fn list(job: &Job, by_warp: &[Vec<Rule>], shape: Shape) -> Result<Vec<KernelGate>> {
    let mut gates = vec![[0; 4]; by_warp.len()];
    for (warp, rules) in by_warp.iter().enumerate() {
        let start = gates.len();
        rules.iter().try_for_each(|rule| append(&mut gates, rule, &with_constants(job, rule), shape))?;
        gates[warp] = [start as u32, gates.len() as u32, 0, 0];
    }
    Ok(gates)
}

/// The list is data, so it may depend on the parameters.
fn with_constants(job: &Job, rule: &Rule) -> Circuit {
    let mut builder = Builder::new(rule.reads.len());
    let mut inputs = builder.inputs();
    inputs.extend(rule.constants.iter().map(|it| Signal::constant(job.values[it.index()] != 0.0)));
    let outputs = builder.append(&rule.circuit, &inputs);
    builder.finish(&outputs)
}

fn append(gates: &mut Vec<KernelGate>, rule: &Rule, circuit: &Circuit, shape: Shape) -> Result<()> {
    let [state, pinned, moves] =
        [0, 1, 2].map(|table| move |bit| (shape.place(table, bit) as u32) << 2 | IN_TABLES);
    let mut reads_left = vec![0; circuit.nodes()];
    let reads = circuit.gates.iter().flat_map(|gate| gate.operands()).chain(circuit.outputs.iter().copied());
    reads.for_each(|signal| reads_left[signal.node()] += 1);

    let mut places: Vec<u32> = [0].into_iter().chain(rule.reads.iter().copied().map(state)).collect();
    let mut free: Vec<u32> = (1..SCRATCH as u32).rev().map(|index| index << 2).collect();
    let operand = |places: &[u32], signal: Signal| places[signal.node()] | u32::from(signal.is_negated());
    for gate in &circuit.gates {
        for node in gate.operands().map(Signal::node) {
            reads_left[node] -= 1;
            free.extend((reads_left[node] == 0 && node >= circuit.first_gate()).then_some(places[node]));
        }
        let excess = || super::too_large(format!("a rule keeps more than {} values at once", SCRATCH - 1));
        places.push(free.pop().ok_or_else(excess)?);
        let [a, b] = gate.operands().map(|signal| operand(&places, signal));
        gates.push([a, b, places[places.len() - 1], matches!(gate, Gate::Xor(..)).into()]);
    }
    for (&output, bit) in circuit.outputs.iter().zip(rule.writes.clone()) {
        gates.push([operand(&places, output), pinned(bit) | NEGATED, moves(bit), 0]);
    }
    Ok(())
}
