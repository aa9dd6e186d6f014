//! States and patterns as bits. A variable has a bit for each level above 0, which is set at that level or higher.

use std::ops::Range;

use super::random::{GOLDEN, mix};
use crate::model::Model;
use crate::network::plane_ranges;

/// Every key has this bit, so that 0 marks a free slot in a table.
pub(super) const TAKEN: u64 = 1 << 63;

/// The bits of some variables, side by side in words of 32.
pub(super) struct Packing {
    pub(super) variables: Vec<usize>,
    pub(super) ranges: Vec<Range<usize>>,
}

impl Packing {
    fn of(model: &Model, variables: Vec<usize>) -> Self {
        let levels: Vec<u8> = variables.iter().map(|&index| model.variables[index].levels).collect();
        Self { variables, ranges: plane_ranges(&levels) }
    }

    pub(super) fn bits(&self) -> usize {
        self.ranges.last().map_or(0, |range| range.end)
    }

    pub(super) fn words(&self) -> usize {
        self.bits().div_ceil(32).max(1)
    }

    /// Sets the bits of `state`, which has a level for every variable of the model, in words that are clear.
    pub(super) fn pack(&self, state: &[u8], words: &mut [u32]) {
        for (&variable, range) in self.variables.iter().zip(&self.ranges) {
            let mut set = |bit: usize, on: bool| words[bit / 32] |= u32::from(on) << (bit % 32);
            (1..).zip(range.clone()).for_each(|(level, bit)| set(bit, state[variable] >= level));
        }
    }

    pub(super) fn unpack(&self, words: &[u32]) -> Vec<u8> {
        let level =
            |range: &Range<usize>| range.clone().map(|bit| (words[bit / 32] >> (bit % 32) & 1) as u8).sum();
        self.ranges.iter().map(level).collect()
    }
}

pub(super) struct Layout {
    pub(super) state: Packing,
    pub(super) pattern: Packing,
    /// The readout and then the other watched variables. Each of their bits has a curve over time.
    pub(super) curves: Packing,
    /// Each variable's first curve, if it is watched.
    pub(super) first_curves: Vec<Option<u32>>,
    /// A pattern's key is [`TAKEN`] XOR those of its bits, so an event updates it in one step. Up to 63 bits the
    /// key is the pattern itself. Past that, two patterns have the same key with a chance of 2^-63.
    pub(super) curve_keys: Vec<u64>,
}

impl Layout {
    pub(super) fn new(model: &Model, readout: &[usize], watched: Vec<usize>) -> Self {
        let (pattern, curves) = (Packing::of(model, readout.to_vec()), Packing::of(model, watched));
        let mut first_curves = vec![None; model.variables.len()];
        for (&variable, range) in curves.variables.iter().zip(&curves.ranges) {
            first_curves[variable] = Some(range.start as u32);
        }
        let key = |curve: usize| match curve {
            _ if curve >= pattern.bits() => 0,
            0..63 => 1 << curve,
            _ => mix((curve as u64).wrapping_mul(GOLDEN)) & !TAKEN,
        };
        let curve_keys = (0..curves.bits()).map(key).collect();
        Self {
            state: Packing::of(model, (0..model.variables.len()).collect()),
            pattern,
            curves,
            first_curves,
            curve_keys,
        }
    }
}

/// The key of a fixed point, which is a hash of its packed state.
pub(super) fn state_key(words: &[u32]) -> u64 {
    words.iter().fold(GOLDEN, |key, &word| mix(key ^ u64::from(word))) | TAKEN
}
