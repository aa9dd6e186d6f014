//! Choosing the next variable to move, in proportion to its rate.

use super::tables::MOVES;
use crate::stochastic::random;

/// Keeps track of the variables that can move. It starts as if none could.
pub(super) trait Chooser {
    const NEEDS_WEIGHTS: bool = false;

    /// A variable's entry goes from `old` to `new`.
    fn update(&mut self, variable: usize, old: u8, new: u8, weight: f64);

    /// A variable and the total of the weights, or with equal rates their count. `None` if nothing can move.
    /// `entries` has each variable's entry, and then zeros up to a multiple of 64. `FAST` allows AVX2 and BMI2.
    fn choose<const FAST: bool>(&self, entries: &[u8], bits: u64) -> Option<(usize, f64)>;
}

/// For equal rates and few variables: it gathers the entries' top bits, which beats keeping them up to date.
#[cfg(target_arch = "x86_64")]
pub(super) struct Few;

#[cfg(target_arch = "x86_64")]
impl Few {
    pub(super) const MOST: usize = 256;
}

#[cfg(target_arch = "x86_64")]
impl Chooser for Few {
    #[inline(always)]
    fn update(&mut self, _: usize, _: u8, _: u8, _: f64) {}

    #[inline(always)]
    fn choose<const FAST: bool>(&self, entries: &[u8], bits: u64) -> Option<(usize, f64)> {
        use std::arch::x86_64::{__m256i, _mm256_movemask_epi8};
        assert!(FAST);
        let (mut words, groups) = ([0; Self::MOST / 64], entries.as_chunks::<64>().0);
        for (word, group) in words.iter_mut().zip(groups) {
            let [low, high]: [__m256i; 2] = bytemuck::cast(*group);
            // SAFETY: `FAST` is set only where the processor has AVX2.
            let (low, high) = unsafe { (_mm256_movemask_epi8(low), _mm256_movemask_epi8(high)) };
            *word = u64::from(low as u32) | u64::from(high as u32) << 32;
        }
        if groups.len() <= 2 { any_bit::<FAST>(&words[..2], bits) } else { any_bit::<FAST>(&words, bits) }
    }
}

/// For equal rates: a bit for each variable.
pub(super) struct Equal<'a>(&'a mut [u64]);

impl<'a> Equal<'a> {
    pub(super) fn new(words: &'a mut Vec<u64>, variables: usize) -> Self {
        words.clear();
        words.resize(variables.div_ceil(64), 0);
        Self(words)
    }
}

impl Chooser for Equal<'_> {
    #[inline(always)]
    fn update(&mut self, variable: usize, old: u8, new: u8, _: f64) {
        self.0[variable / 64] ^= u64::from((old ^ new) & MOVES != 0) << (variable % 64);
    }

    #[inline(always)]
    fn choose<const FAST: bool>(&self, _: &[u8], bits: u64) -> Option<(usize, f64)> {
        any_bit::<FAST>(self.0, bits)
    }
}

/// A random one of the set bits, and their count.
#[inline(always)]
fn any_bit<const FAST: bool>(words: &[u64], bits: u64) -> Option<(usize, f64)> {
    let count: u32 = words.iter().map(|word| word.count_ones()).sum();
    if count == 0 {
        return None;
    }
    let rank = (((bits & 0xFFFF_FFFF) * u64::from(count)) >> 32) as u32;
    // A branch on the chosen word would be mispredicted more often than not.
    let (mut index, mut before, mut sum) = (0, 0, 0);
    for word in words {
        sum += word.count_ones();
        index += usize::from(sum <= rank);
        before = std::hint::select_unpredictable(sum <= rank, sum, before);
    }
    Some((64 * index + nth_bit::<FAST>(words[index], rank - before) as usize, count.into()))
}

/// The place of the set bit that has `rank` others below it.
#[inline(always)]
fn nth_bit<const FAST: bool>(word: u64, rank: u32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if FAST {
        // SAFETY: `FAST` is set only where the processor has BMI2.
        return unsafe { std::arch::x86_64::_pdep_u64(1 << rank, word) }.trailing_zeros();
    }
    (0..rank).fold(word, |word, _| word & (word - 1)).trailing_zeros()
}

/// For any rates: a binary tree of sums. Each is added afresh from its two halves, so rounding cannot build up.
pub(super) struct Weighted<'a>(&'a mut [f64]);

impl<'a> Weighted<'a> {
    pub(super) fn new(sums: &'a mut Vec<f64>, variables: usize) -> Self {
        sums.clear();
        sums.resize(2 * variables.next_power_of_two(), 0.0);
        Self(sums)
    }
}

impl Chooser for Weighted<'_> {
    const NEEDS_WEIGHTS: bool = true;

    #[inline(always)]
    fn update(&mut self, variable: usize, _: u8, _: u8, weight: f64) {
        let (mut node, mut sum) = (self.0.len() / 2 + variable, weight);
        if self.0[node].to_bits() != weight.to_bits() {
            while node > 1 {
                self.0[node] = sum;
                sum += self.0[node ^ 1];
                node /= 2;
            }
            self.0[1] = sum;
        }
    }

    #[inline(always)]
    fn choose<const FAST: bool>(&self, _: &[u8], bits: u64) -> Option<(usize, f64)> {
        let (total, leaves) = (self.0[1], self.0.len() / 2);
        if total == 0.0 {
            return None;
        }
        let (mut node, mut rest) = (1, random::fraction(bits) * total);
        while node < leaves {
            let (left, right) = (self.0[2 * node], self.0[2 * node + 1]);
            let goes_right = (rest >= left) & (right > 0.0);
            rest -= f64::from_bits(left.to_bits() & u64::from(goes_right).wrapping_neg());
            node = 2 * node + usize::from(goes_right);
        }
        Some((node - leaves, total))
    }
}
