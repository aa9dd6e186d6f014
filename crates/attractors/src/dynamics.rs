//! Stepping packed states on the host, one at a time or in batches, with no compiler.

use crate::circuit::{Builder, Circuit, Lanes, Simulator};
use crate::network::Network;
use crate::packing::Packing;

const WORDS: usize = 8;
/// The states that a [`Batch`] steps together.
pub(crate) const BATCH: usize = 64 * WORDS;

/// A network's step from key to key.
pub(crate) struct Dynamics {
    pub(crate) packing: Packing,
    step: Circuit,
}

impl Dynamics {
    pub(crate) fn new(network: &Network, packing: Packing) -> Self {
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
        Walker { bits: self.packing.bits, simulator: Simulator::new(&self.step) }
    }

    pub(crate) fn batch(&self) -> Batch<'_> {
        Batch { bits: self.packing.bits, simulator: Simulator::new(&self.step) }
    }
}

/// Steps one state at a time.
pub(crate) struct Walker<'a> {
    bits: usize,
    simulator: Simulator<'a, 1>,
}

impl Walker<'_> {
    pub(crate) fn successor(&mut self, key: u64) -> u64 {
        let inputs: [Lanes<1>; 64] = std::array::from_fn(|bit| [key >> bit]);
        self.simulator.run(&inputs[..self.bits]);
        (0..self.bits).fold(0, |next, bit| next | (self.simulator.output(bit)[0] & 1) << bit)
    }
}

/// Steps many states together, one per bit.
pub(crate) struct Batch<'a> {
    bits: usize,
    simulator: Simulator<'a, WORDS>,
}

impl Batch<'_> {
    /// Replaces each key by that of its state `steps` steps later.
    pub(crate) fn advance(&mut self, keys: &mut [u64], steps: usize) {
        for keys in keys.chunks_mut(BATCH) {
            let mut rows = [[0; WORDS]; 64];
            rows.as_flattened_mut()[..keys.len()].copy_from_slice(keys);
            transpose(&mut rows);
            for _ in 0..steps {
                self.simulator.run(&rows[..self.bits]);
                rows[..self.bits]
                    .iter_mut()
                    .enumerate()
                    .for_each(|(bit, row)| *row = self.simulator.output(bit));
            }
            transpose(&mut rows);
            keys.copy_from_slice(&rows.as_flattened()[..keys.len()]);
        }
    }
}

/// Transposes `WORDS` matrices of 64 by 64 bits side by side, by swapping ever smaller blocks.
fn transpose(rows: &mut [Lanes<WORDS>; 64]) {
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
