//! States as keys: each variable's level in binary, the first variable highest, so keys sort as states do.

use smallvec::SmallVec;

use super::circuit::{Builder, Signal};
use super::plane_ranges;
use crate::limits;
use crate::model::{Variable, free_levels};

/// One state. Lists of states are flat, with [`Packing::words`] words for each.
pub(crate) type Key = SmallVec<[u64; 2]>;

/// One variable's place in a key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub(crate) levels: u8,
    word: usize,
    shift: u32,
}

impl Field {
    fn width(self) -> u32 {
        width(self.levels)
    }

    pub(crate) fn get(self, key: &[u64]) -> u8 {
        (key[self.word] >> self.shift & ((1 << self.width()) - 1)) as u8
    }

    pub(crate) fn set(self, key: &mut [u64], level: u8) {
        key[self.word] ^= u64::from(self.get(key) ^ level) << self.shift;
    }

    /// Its bits, lowest first, where bit `b` of word `w` is number `64 * w + b`.
    pub(crate) fn bits(self) -> std::ops::Range<usize> {
        let first = 64 * self.word + self.shift as usize;
        first..first + self.width() as usize
    }
}

fn width(levels: u8) -> u32 {
    u8::BITS - (levels - 1).leading_zeros()
}

#[derive(Clone, Debug)]
pub(crate) struct Packing {
    pub(crate) fields: Vec<Field>,
    pub(crate) words: usize,
    /// One past the highest number of a bit in use.
    pub(crate) bits: usize,
}

impl Packing {
    pub(crate) fn of(levels: &[u8]) -> Self {
        let mut fields: Vec<Field> = Vec::new();
        let mut used = vec![0];
        for &levels in levels {
            if used[used.len() - 1] + width(levels) > limits::KEY_BITS {
                used.push(0);
            }
            let word = used.len() - 1;
            used[word] += width(levels);
            fields.push(Field { levels, word, shift: used[word] });
        }
        fields.iter_mut().for_each(|field| field.shift = used[field.word] - field.shift);
        Self { fields, words: used.len(), bits: 64 * (used.len() - 1) + used[used.len() - 1] as usize }
    }

    /// The packing of the variables that are not fixed.
    pub(crate) fn of_free(variables: &[Variable]) -> Self {
        Self::of(&free_levels(variables))
    }

    /// The key of a state that has a level for each of `variables`, fixed or not.
    pub(crate) fn pack_state(&self, variables: &[Variable], state: &[u8]) -> Key {
        let free = variables.iter().zip(state).filter(|(variable, _)| variable.fixed.is_none());
        self.pack(free.map(|(_, &level)| level))
    }

    /// The level of each of `variables`, fixed or not.
    pub(crate) fn unpack_state(&self, variables: &[Variable], key: &[u64]) -> impl Iterator<Item = u8> {
        let mut free = self.fields.iter().map(move |field| field.get(key));
        variables.iter().filter_map(move |variable| variable.fixed.or_else(|| free.next()))
    }

    /// The number of states, if a key is one word, which is what visiting every state takes.
    pub(crate) fn enumerable(&self) -> Option<u64> {
        (self.words == 1).then(|| self.fields.iter().map(|field| u64::from(field.levels)).product())
    }

    pub(crate) fn pack(&self, levels: impl IntoIterator<Item = u8>) -> Key {
        let mut key = Key::from_elem(0, self.words);
        self.fields.iter().zip(levels).for_each(|(field, level)| field.set(&mut key, level));
        key
    }

    pub(crate) fn unpack<'a>(&'a self, key: &'a [u64]) -> impl Iterator<Item = u8> + 'a {
        self.fields.iter().map(|field| field.get(key))
    }

    /// The one-word key of the state with this rank among all states.
    pub(crate) fn key(&self, mut rank: u64) -> u64 {
        self.fields.iter().rev().fold(0, |key, field| {
            let level = rank % u64::from(field.levels);
            rank /= u64::from(field.levels);
            key | level << field.shift
        })
    }

    /// The one-word key of the next rank. The last state is followed by the first.
    pub(crate) fn following(&self, key: u64) -> u64 {
        let mut key = [key];
        for field in self.fields.iter().rev() {
            if field.get(&key) + 1 < field.levels {
                return key[0] + (1 << field.shift);
            }
            field.set(&mut key, 0);
        }
        key[0]
    }

    /// What each bit of a one-word key adds to its state's rank.
    pub(crate) fn rank_weights(&self) -> Vec<u64> {
        let (mut weights, mut stride) = (Vec::new(), 1);
        for field in self.fields.iter().rev() {
            weights.extend((0..field.width()).map(|bit| stride << bit));
            stride *= u64::from(field.levels);
        }
        weights
    }

    /// Gates from the bits of a key to the state's planes.
    pub(crate) fn decode(&self, builder: &mut Builder, bits: &[Signal]) -> Vec<Signal> {
        let mut planes = Vec::new();
        for field in &self.fields {
            for threshold in 1..field.levels {
                // Compares from the lowest bit up: a higher bit overrules the verdict so far.
                planes.push(bits[field.bits()].iter().enumerate().fold(
                    Signal::TRUE,
                    |at_least, (place, &bit)| {
                        if threshold >> place & 1 == 1 {
                            builder.and(bit, at_least)
                        } else {
                            builder.or(bit, at_least)
                        }
                    },
                ));
            }
        }
        planes
    }

    /// Gates from a state's planes to the bits of its key.
    pub(crate) fn encode(&self, builder: &mut Builder, planes: &[Signal]) -> Vec<Signal> {
        let levels: Vec<u8> = self.fields.iter().map(|field| field.levels).collect();
        let mut bits = vec![Signal::FALSE; self.bits];
        for (field, range) in self.fields.iter().zip(plane_ranges(&levels)) {
            for (place, bit) in bits[field.bits()].iter_mut().enumerate() {
                // Bit `place` flips at every multiple of 2^place.
                let flips = planes[range.clone()].iter().skip((1 << place) - 1).step_by(1 << place);
                *bit = flips.fold(Signal::FALSE, |parity, &plane| builder.xor(parity, plane));
            }
        }
        bits
    }
}
