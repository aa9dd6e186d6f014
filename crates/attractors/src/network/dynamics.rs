//! Stepping packed states on the host, one at a time or in batches, with no compiler.

use super::Network;
use super::circuit::{Builder, Circuit, Lanes, Simulator};
use super::packing::Packing;

/// The 64-bit words in a row of a [`Batch`].
pub(crate) const ROW_WORDS: usize = 8;
/// The states that a [`Batch`] steps together.
pub(crate) const BATCH: usize = 64 * ROW_WORDS;

/// A network's step from key to key.
pub(crate) struct Dynamics {
    pub(crate) packing: Packing,
    step: Circuit,
}

impl Dynamics {
    pub(crate) fn of(network: &Network) -> Self {
        let packing = Packing::of(&network.levels);
        let mut builder = Builder::new(packing.bits);
        let bits = builder.inputs();
        let planes = packing.decode(&mut builder, &bits);
        let planes = builder.append(&network.step, &planes);
        let bits = packing.encode(&mut builder, &planes);
        Self { packing, step: builder.finish(&bits) }
    }

    pub(crate) fn gates(&self) -> usize {
        self.step.gates.len()
    }

    pub(crate) fn walker(&self) -> Walker<'_> {
        Walker { bits: vec![[0]; self.packing.bits], simulator: Simulator::new(&self.step) }
    }

    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch::new(&self.step, self.packing.words)
    }
}

/// Steps one state at a time.
pub(crate) struct Walker<'a> {
    bits: Vec<Lanes<1>>,
    simulator: Simulator<'a, 1>,
}

impl Walker<'_> {
    pub(crate) fn step(&mut self, key: &mut [u64]) {
        for (bits, word) in self.bits.chunks_mut(64).zip(&*key) {
            bits.iter_mut().enumerate().for_each(|(place, bit)| *bit = [word >> place]);
        }
        self.simulator.run(&self.bits);
        for (first, word) in (0..).step_by(64).zip(key) {
            let places = 0..(self.bits.len() - first).min(64);
            *word =
                places.fold(0, |word, place| word | (self.simulator.output(first + place)[0] & 1) << place);
        }
    }
}

/// Steps many states together, one per bit.
pub(crate) struct Batch<'a> {
    /// A row for each bit of a key. Bit `b` of word `w` in a row belongs to key number `ROW_WORDS * b + w`.
    pub(crate) rows: Vec<Lanes<ROW_WORDS>>,
    bits: usize,
    simulator: Simulator<'a, ROW_WORDS>,
}

impl<'a> Batch<'a> {
    /// For a `step` from bits to bits, in keys of this many `words`.
    pub(crate) fn new(step: &'a Circuit, words: usize) -> Self {
        Self { rows: vec![[0; ROW_WORDS]; 64 * words], bits: step.inputs, simulator: Simulator::new(step) }
    }

    /// Replaces each key by that of its state `steps` steps later.
    pub(crate) fn advance(&mut self, keys: &mut [u64], steps: usize) {
        let words = self.rows.len() / 64;
        for keys in keys.chunks_mut(BATCH * words) {
            for (word, rows) in self.rows.chunks_mut(64).enumerate() {
                rows.as_flattened_mut()
                    .iter_mut()
                    .zip(keys.chunks_exact(words))
                    .for_each(|(to, key)| *to = key[word]);
                transpose(rows);
            }
            self.step_rows(steps);
            self.read_keys(keys);
        }
    }

    pub(crate) fn step_rows(&mut self, steps: usize) {
        for _ in 0..steps {
            let rows = &mut self.rows[..self.bits];
            self.simulator.run(rows);
            rows.iter_mut().enumerate().for_each(|(bit, row)| *row = self.simulator.output(bit));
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
