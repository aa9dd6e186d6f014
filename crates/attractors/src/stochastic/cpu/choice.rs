//! Choosing the next variable to move, in proportion to its rate.

use crate::stochastic::job::Job;
use crate::stochastic::random;

/// The variables that can move.
pub(super) trait Chooser {
    const NEEDS_WEIGHTS: bool;

    /// Makes it as if none could.
    fn clear(&mut self);
    /// `has_changed` says whether the variable has become able or unable to move.
    fn update(&mut self, variable: usize, has_changed: bool, weight: f64);
    /// A variable and the mean wait in ticks, unless none can move. `FAST` allows BMI2's instructions.
    fn choose<const FAST: bool>(&self, bits: u64) -> Option<(usize, f64)>;
}

/// For equal rates: a bit for each variable.
#[derive(Default)]
pub(super) struct Equal {
    words: Vec<u64>,
    mean_wait: f64,
}

impl Equal {
    pub(super) fn new(job: &Job) -> Self {
        Self { words: vec![0; job.model.variables.len().div_ceil(64)], mean_wait: job.mean_waits().0 }
    }
}

impl Chooser for Equal {
    const NEEDS_WEIGHTS: bool = false;

    fn clear(&mut self) {
        self.words.fill(0);
    }

    #[inline(always)]
    fn update(&mut self, variable: usize, has_changed: bool, _: f64) {
        self.words[variable / 64] ^= u64::from(has_changed) << (variable % 64);
    }

    #[inline(always)]
    fn choose<const FAST: bool>(&self, bits: u64) -> Option<(usize, f64)> {
        let count: u32 = self.words.iter().map(|word| word.count_ones()).sum();
        if count == 0 {
            return None;
        }
        let rank = (((bits & 0xFFFF_FFFF) * u64::from(count)) >> 32) as u32;
        // A branch on the chosen word would be mispredicted more often than not.
        let (mut index, mut before, mut sum) = (0, 0, 0);
        for word in &self.words {
            sum += word.count_ones();
            index += usize::from(sum <= rank);
            before = std::hint::select_unpredictable(sum <= rank, sum, before);
        }
        let bit = nth_bit::<FAST>(self.words[index], rank - before);
        Some((64 * index + bit as usize, self.mean_wait / f64::from(count)))
    }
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
#[derive(Default)]
pub(super) struct Weighted {
    sums: Vec<f64>,
    mean_wait: f64,
}

impl Weighted {
    pub(super) fn new(job: &Job) -> Self {
        Self {
            sums: vec![0.0; 2 * job.model.variables.len().next_power_of_two()],
            mean_wait: job.mean_waits().1,
        }
    }
}

impl Chooser for Weighted {
    const NEEDS_WEIGHTS: bool = true;

    fn clear(&mut self) {
        self.sums.fill(0.0);
    }

    #[inline(always)]
    fn update(&mut self, variable: usize, _: bool, weight: f64) {
        let (mut node, mut sum) = (self.sums.len() / 2 + variable, weight);
        if self.sums[node] != weight {
            while node > 1 {
                self.sums[node] = sum;
                sum += self.sums[node ^ 1];
                node /= 2;
            }
            self.sums[1] = sum;
        }
    }

    #[inline(always)]
    fn choose<const FAST: bool>(&self, bits: u64) -> Option<(usize, f64)> {
        let (total, leaves) = (self.sums[1], self.sums.len() / 2);
        if total == 0.0 {
            return None;
        }
        let (mut node, mut rest) = (1, random::fraction(bits) * total);
        while node < leaves {
            let (left, right) = (self.sums[2 * node], self.sums[2 * node + 1]);
            let goes_right = (rest >= left) & (right > 0.0);
            rest -= f64::from_bits(left.to_bits() & u64::from(goes_right).wrapping_neg());
            node = 2 * node + usize::from(goes_right);
        }
        Some((node - leaves, self.mean_wait / total))
    }
}
