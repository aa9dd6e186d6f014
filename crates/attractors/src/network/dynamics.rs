//! Stepping packed states on the host, one at a time or in batches, with no compiler.

use kernsmith_runtime::CancelToken;

use super::Network;
use super::circuit::{Builder, Circuit, Lanes, Simulator};
use super::packing::Packing;
use super::rules::{Evaluator, Rules, arithmetic_gates};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::Model;

/// The 64-bit words in a row of a [`Batch`].
pub(crate) const ROW_WORDS: usize = 8;
/// The states that a [`Batch`] steps together.
pub(crate) const BATCH: usize = 64 * ROW_WORDS;

/// Rough times of one of a rule's operations, and of a gate for one state or for a batch.
const OPERATION_SECONDS: f64 = 5e-9;
const GATE_SECONDS: f64 = 3e-9;

/// A network's step from key to key.
pub(crate) struct Dynamics {
    pub(crate) packing: Packing,
    step: Step,
}

enum Step {
    Circuit(Circuit),
    Rules(Rules),
    /// The rules are quicker for one state. The circuit may still be for a batch.
    Both(Circuit, Rules),
}

/// A [`Step`] with the memory to run it in.
enum Stepper<'a, const WORDS: usize> {
    Gates(Simulator<'a, WORDS>),
    Rules(Evaluator<'a>),
}

impl Dynamics {
    pub(crate) fn of(network: &Network) -> Self {
        let packing = Packing::of(&network.levels);
        let mut builder = Builder::new(packing.bits);
        let bits = builder.inputs();
        let planes = packing.decode(&mut builder, &bits);
        let planes = builder.append(&network.step, &planes);
        let bits = packing.encode(&mut builder, &planes);
        let circuit = builder.finish(&bits);
        let step = match &network.rules {
            Some(rules) if rules.operations < circuit.gates.len() => Step::Both(circuit, rules.clone()),
            _ => Step::Circuit(circuit),
        };
        Self { packing, step }
    }

    /// The model's step as a circuit, unless that would be slow to build or too large.
    pub(crate) fn quickest(model: &Model, cancel: &CancelToken) -> Result<Self> {
        model.check_rules()?;
        match (arithmetic_gates(model) <= limits::QUICK_GATES).then(|| Network::of(model, cancel)) {
            None | Some(Err(Error::TooLarge { .. })) => Ok(Self::of_rules(model)),
            Some(network) => Ok(Self::of(&network?)),
        }
    }

    /// The model's step with no circuit.
    pub(crate) fn of_rules(model: &Model) -> Self {
        Self { packing: Packing::of_free(&model.variables), step: Step::Rules(Rules::of(model)) }
    }

    /// The gates of the circuit, or with none the work of a batch.
    pub(crate) fn gates(&self) -> usize {
        match &self.step {
            Step::Circuit(circuit) | Step::Both(circuit, _) => circuit.gates.len(),
            Step::Rules(rules) => BATCH * rules.operations,
        }
    }

    /// Roughly the time of a walker's step.
    pub(crate) fn step_seconds(&self) -> f64 {
        match &self.step {
            Step::Circuit(circuit) => circuit.nodes() as f64 * GATE_SECONDS,
            Step::Rules(rules) | Step::Both(_, rules) => rules.operations as f64 * OPERATION_SECONDS,
        }
    }

    /// Roughly the time of a batch's step.
    pub(crate) fn batch_seconds(&self) -> f64 {
        ((self.gates() + self.packing.bits) as f64 * GATE_SECONDS).min(BATCH as f64 * self.step_seconds())
    }

    pub(crate) fn walker(&self) -> Walker<'_> {
        let stepper = match &self.step {
            Step::Circuit(circuit) => Stepper::Gates(Simulator::new(circuit)),
            Step::Rules(rules) | Step::Both(_, rules) => Stepper::Rules(rules.evaluator(&self.packing)),
        };
        Walker { bits: vec![[0]; self.packing.bits], stepper }
    }

    pub(crate) fn batch(&self) -> Batch<'_> {
        let Packing { words, bits, .. } = self.packing;
        match &self.step {
            Step::Circuit(circuit) => Batch::new(circuit, words),
            Step::Both(circuit, rules) if circuit.gates.len() < 2 * BATCH * rules.operations => {
                Batch::new(circuit, words)
            }
            Step::Rules(rules) | Step::Both(_, rules) => {
                let stepper = Stepper::Rules(rules.evaluator(&self.packing));
                Batch { rows: vec![[0; ROW_WORDS]; 64 * words], bits, stepper }
            }
        }
    }
}

/// Steps one state at a time.
pub(crate) struct Walker<'a> {
    bits: Vec<Lanes<1>>,
    stepper: Stepper<'a, 1>,
}

impl Walker<'_> {
    pub(crate) fn step(&mut self, key: &mut [u64]) {
        let simulator = match &mut self.stepper {
            Stepper::Gates(simulator) => simulator,
            Stepper::Rules(evaluator) => return evaluator.step(key),
        };
        for (bits, word) in self.bits.chunks_mut(64).zip(&*key) {
            bits.iter_mut().enumerate().for_each(|(place, bit)| *bit = [word >> place]);
        }
        simulator.run(&self.bits);
        for (first, word) in (0..).step_by(64).zip(key) {
            let places = 0..(self.bits.len() - first).min(64);
            *word = places.fold(0, |word, place| word | (simulator.output(first + place)[0] & 1) << place);
        }
    }
}

/// Steps many states together, one per bit.
pub(crate) struct Batch<'a> {
    /// A row for each bit of a key. Bit `b` of word `w` in a row belongs to key number `ROW_WORDS * b + w`.
    pub(crate) rows: Vec<Lanes<ROW_WORDS>>,
    bits: usize,
    stepper: Stepper<'a, ROW_WORDS>,
}

impl<'a> Batch<'a> {
    /// For a `step` from bits to bits, in keys of this many `words`.
    pub(crate) fn new(step: &'a Circuit, words: usize) -> Self {
        Self {
            rows: vec![[0; ROW_WORDS]; 64 * words],
            bits: step.inputs,
            stepper: Stepper::Gates(Simulator::new(step)),
        }
    }

    /// Replaces each key by that of its state `steps` steps later.
    pub(crate) fn advance(&mut self, keys: &mut [u64], steps: usize) {
        let words = self.rows.len() / 64;
        if let Stepper::Rules(evaluator) = &mut self.stepper {
            return keys.chunks_mut(words).for_each(|key| (0..steps).for_each(|_| evaluator.step(key)));
        }
        for keys in keys.chunks_mut(BATCH * words) {
            self.write_keys(keys);
            self.step_rows(steps);
            self.read_keys(keys);
        }
    }

    pub(crate) fn step_rows(&mut self, steps: usize) {
        let Stepper::Gates(simulator) = &mut self.stepper else {
            let mut keys = vec![0; BATCH * self.rows.len() / 64];
            self.read_keys(&mut keys);
            self.advance(&mut keys, steps);
            return self.write_keys(&keys);
        };
        for _ in 0..steps {
            let rows = &mut self.rows[..self.bits];
            simulator.run(rows);
            rows.iter_mut().enumerate().for_each(|(bit, row)| *row = simulator.output(bit));
        }
    }

    fn write_keys(&mut self, keys: &[u64]) {
        let words = self.rows.len() / 64;
        for (word, rows) in self.rows.chunks_mut(64).enumerate() {
            rows.as_flattened_mut()
                .iter_mut()
                .zip(keys.chunks_exact(words))
                .for_each(|(to, key)| *to = key[word]);
            transpose(rows);
        }
    }

    /// Fills `keys` with the first states of the rows, which it uses up.
    pub(crate) fn read_keys(&mut self, keys: &mut [u64]) {
        let words = self.rows.len() / 64;
        self.rows[self.bits..].fill([0; ROW_WORDS]);
        for (word, rows) in self.rows.chunks_mut(64).enumerate() {
            transpose(rows);
            keys.chunks_exact_mut(words).zip(rows.as_flattened()).for_each(|(key, &from)| key[word] = from);
        }
    }
}

/// Transposes `ROW_WORDS` matrices of 64 by 64 bits side by side, by swapping ever smaller blocks.
fn transpose(rows: &mut [Lanes<ROW_WORDS>]) {
    for span in [32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << span) + 1);
        for block in rows.chunks_exact_mut(2 * span) {
            let (upper, lower) = block.split_at_mut(span);
            for (upper, lower) in upper.as_flattened_mut().iter_mut().zip(lower.as_flattened_mut()) {
                let swapped = (*upper >> span ^ *lower) & low_halves;
                *upper ^= swapped << span;
                *lower ^= swapped;
            }
        }
    }
}
