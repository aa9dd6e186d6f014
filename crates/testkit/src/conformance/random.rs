//! Seeded inputs.

use std::ops::Range;

pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn words(&mut self, count: usize) -> Vec<u32> {
        (0..count).map(|_| self.0.u32(..)).collect()
    }

    pub fn integers(&mut self, count: usize, range: Range<i32>) -> Vec<i32> {
        (0..count).map(|_| self.0.i32(range.clone())).collect()
    }

    /// Between -1 and 1.
    pub fn floats(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| 2.0 * self.0.f32() - 1.0).collect()
    }
}
