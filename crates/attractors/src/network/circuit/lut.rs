//! Covering a circuit with few three-input lookup tables, each of which is one GPU instruction.

use super::{Circuit, Gate, Signal};

const CUTS_PER_NODE: usize = 12;
/// The truth tables of the first, second and third operand, as PTX's `lop3` numbers them.
pub(crate) const OPERAND_TABLES: [u8; 3] = [0xF0, 0xCC, 0xAA];

/// A node as a function of up to three earlier nodes. Unused places hold node 0, and come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lut {
    pub(crate) leaves: [usize; 3],
    pub(crate) table: u8,
}

impl Lut {
    fn of_node(node: usize) -> Self {
        Self { leaves: [node, 0, 0], table: OPERAND_TABLES[0] }
    }

    fn used(&self) -> impl Iterator<Item = usize> + use<> {
        self.leaves.into_iter().filter(|&leaf| leaf != 0)
    }

    /// The table that results when the operands have these tables.
    pub(crate) fn apply(&self, operands: [u8; 3]) -> u8 {
        (0..8).fold(0, |result, row| {
            let index = operands.iter().fold(0, |index, operand| index << 1 | operand >> row & 1);
            result | (self.table >> index & 1) << row
        })
    }

    fn join(gate: Gate, a: Self, b: Self) -> Option<Self> {
        let mut all: Vec<usize> = a.used().chain(b.used()).collect();
        all.sort_unstable();
        all.dedup();
        let mut leaves = [0; 3];
        leaves.get_mut(..all.len())?.copy_from_slice(&all);
        let table_over_leaves = |lut: Self, signal: Signal| {
            let operands =
                lut.leaves.map(|leaf| all.binary_search(&leaf).map_or(0, |place| OPERAND_TABLES[place]));
            lut.apply(operands) ^ u8::from(signal.is_negated()).wrapping_neg()
        };
        let table = match gate {
            Gate::And(x, y) => table_over_leaves(a, x) & table_over_leaves(b, y),
            Gate::Xor(x, y) => table_over_leaves(a, x) ^ table_over_leaves(b, y),
        };
        Some(Self { leaves, table })
    }
}

/// The nodes that must be computed, in order, each with its table.
pub(crate) fn map(circuit: &Circuit) -> Vec<(usize, Lut)> {
    let cuts = enumerate_cuts(circuit);
    let mut mapping = Mapping {
        first_gate: circuit.first_gate(),
        chosen: cuts.iter().map(|cuts| cuts[0]).collect(),
        users: vec![0; circuit.nodes()],
        stack: Vec::new(),
    };
    mapping.count(circuit.outputs.iter().map(|output| output.node()), 1);
    for _ in 0..3 {
        for (node, cuts) in cuts.iter().enumerate().skip(circuit.first_gate()) {
            mapping.improve(node, &cuts[..cuts.len() - 1]);
        }
    }
    let needed = (circuit.first_gate()..circuit.nodes()).filter(|&node| mapping.users[node] > 0);
    needed.map(|node| (node, mapping.chosen[node])).collect()
}

/// For each node the ways to compute it, cheapest first by area flow, and last the node itself.
fn enumerate_cuts(circuit: &Circuit) -> Vec<Vec<Lut>> {
    let mut fanout = vec![0u32; circuit.nodes()];
    let reads = circuit.gates.iter().flat_map(|gate| gate.operands()).chain(circuit.outputs.iter().copied());
    reads.for_each(|signal| fanout[signal.node()] += 1);

    let mut cuts: Vec<Vec<Lut>> = (0..circuit.first_gate()).map(|node| vec![Lut::of_node(node)]).collect();
    let mut flow = vec![0.0; circuit.first_gate()];
    for &gate in &circuit.gates {
        let node = cuts.len();
        let [a, b] = gate.operands().map(|operand| &cuts[operand.node()]);
        let mut found: Vec<Lut> =
            a.iter().flat_map(|&a| b.iter().filter_map(move |&b| Lut::join(gate, a, b))).collect();
        let cost = |lut: &Lut| lut.used().map(|leaf| flow[leaf]).sum::<f32>();
        found.sort_by(|a, b| cost(a).total_cmp(&cost(b)).then(a.leaves.cmp(&b.leaves)));
        found.dedup_by_key(|lut| lut.leaves);
        found.truncate(CUTS_PER_NODE);
        flow.push((1.0 + cost(&found[0])) / fanout[node] as f32);
        found.push(Lut::of_node(node));
        cuts.push(found);
    }
    cuts
}

/// A choice of table for every node, with a count of the chosen tables that read it.
struct Mapping {
    first_gate: usize,
    chosen: Vec<Lut>,
    users: Vec<i32>,
    stack: Vec<usize>,
}

impl Mapping {
    /// Adds (1) or removes (-1) a user of each node, and returns how many tables that wakes or frees.
    fn count(&mut self, nodes: impl Iterator<Item = usize>, change: i32) -> usize {
        self.stack.extend(nodes);
        let mut tables = 0;
        while let Some(node) = self.stack.pop() {
            let before = self.users[node];
            self.users[node] += change;
            if node >= self.first_gate && (before == 0 || self.users[node] == 0) {
                tables += 1;
                self.stack.extend(self.chosen[node].used());
            }
        }
        tables
    }

    /// Chooses for `node` the cut that adds the fewest tables to those that others need anyway.
    fn improve(&mut self, node: usize, cuts: &[Lut]) {
        let in_use = self.users[node] > 0;
        if in_use {
            self.count(self.chosen[node].used(), -1);
        }
        let added = |lut: &&Lut| {
            self.count(lut.used(), 1);
            self.count(lut.used(), -1)
        };
        if let Some(&best) = cuts.iter().min_by_key(added) {
            self.chosen[node] = best;
        }
        if in_use {
            self.count(self.chosen[node].used(), 1);
        }
    }
}
