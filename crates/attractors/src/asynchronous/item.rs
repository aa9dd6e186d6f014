//! What attractors, trap spaces and fixed points have in common, so that the same code can write any of them.

use num_bigint::BigUint;

use super::listing::{AsynchronousAttractor, FixedPoint, Listing, TrapSpace};

#[doc(hidden)]
pub trait Item {
    const NOUN: &str;
    /// The word for a variable with several levels.
    const UNSTEADY: &str = "free";

    fn of(ranges: Vec<(u8, u8)>, size: Option<BigUint>) -> Self;

    fn ranges(&self) -> Vec<(u8, u8)>;

    /// The number of an attractor's states, if that is known.
    fn size(&self) -> Option<&BigUint> {
        None
    }
}

impl Item for AsynchronousAttractor {
    const NOUN: &str = "attractor";
    const UNSTEADY: &str = "oscillating";

    fn of(pattern: Vec<(u8, u8)>, states: Option<BigUint>) -> Self {
        Self { pattern, states }
    }

    fn ranges(&self) -> Vec<(u8, u8)> {
        self.pattern().to_vec()
    }

    fn size(&self) -> Option<&BigUint> {
        self.states()
    }
}

impl Item for TrapSpace {
    const NOUN: &str = "minimal trap space";

    fn of(ranges: Vec<(u8, u8)>, _: Option<BigUint>) -> Self {
        Self(ranges)
    }

    fn ranges(&self) -> Vec<(u8, u8)> {
        self.pattern().to_vec()
    }
}

impl Item for FixedPoint {
    const NOUN: &str = "fixed point";

    fn of(ranges: Vec<(u8, u8)>, _: Option<BigUint>) -> Self {
        Self(ranges.iter().map(|range| range.0).collect())
    }

    fn ranges(&self) -> Vec<(u8, u8)> {
        self.state().iter().map(|&level| (level, level)).collect()
    }
}

impl<T: Item> Listing<T> {
    /// What one of its items is called.
    #[doc(hidden)]
    pub fn noun(&self) -> &'static str {
        if self.is_maximal { "maximal trap space" } else { T::NOUN }
    }
}
