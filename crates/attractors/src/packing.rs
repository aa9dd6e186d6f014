//! States as 64-bit keys: each variable's level in binary, the first variable highest, so keys sort as states do.

use crate::circuit::{Builder, Signal};
use crate::limits;
use crate::network::plane_ranges;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub(crate) levels: u8,
    pub(crate) shift: u32,
}

impl Field {
    fn width(self) -> u32 {
        width(self.levels)
    }

    pub(crate) fn get(self, key: u64) -> u8 {
        (key >> self.shift & ((1 << self.width()) - 1)) as u8
    }

    pub(crate) fn with(self, key: u64, level: u8) -> u64 {
        key ^ u64::from(self.get(key) ^ level) << self.shift
    }

    pub(crate) fn bits(self) -> std::ops::Range<usize> {
        self.shift as usize..(self.shift + self.width()) as usize
    }
}

fn width(levels: u8) -> u32 {
    u8::BITS - (levels - 1).leading_zeros()
}

#[derive(Clone, Debug)]
pub(crate) struct Packing {
    pub(crate) fields: Vec<Field>,
    pub(crate) bits: usize,
    pub(crate) states: u64,
}

impl Packing {
    /// The packing of variables with these levels, or the number of bits that it would need.
    pub(crate) fn of(levels: &[u8]) -> Result<Self, u32> {
        let bits: u32 = levels.iter().map(|&levels| width(levels)).sum();
        if bits > limits::KEY_BITS {
            return Err(bits);
        }
        let mut shift = bits;
        let field = |&levels: &u8| {
            shift -= width(levels);
            Field { levels, shift }
        };
        let fields = levels.iter().map(field).collect();
        Ok(Self {
            fields,
            bits: bits as usize,
            states: levels.iter().map(|&levels| u64::from(levels)).product(),
        })
    }

    /// The key of the state with this rank among all states.
    pub(crate) fn key(&self, mut rank: u64) -> u64 {
        self.fields.iter().rev().fold(0, |key, field| {
            let level = rank % u64::from(field.levels);
            rank /= u64::from(field.levels);
            key | level << field.shift
        })
    }

    /// The key of the next rank. The last state is followed by the first.
    pub(crate) fn following(&self, mut key: u64) -> u64 {
        for field in self.fields.iter().rev() {
            if field.get(key) + 1 < field.levels {
                return key + (1 << field.shift);
            }
            key = field.with(key, 0);
        }
        key
    }

    /// What each bit of a key adds to its state's rank.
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
