//! Random numbers by counting: each is SplitMix64's hash of the seed, the run and its place in the run.
//!
//! The GPU kernel draws the same bits.

pub(super) use crate::synchronous::method::sample::{GOLDEN, mix};

/// Where a run's counter starts. Its events count up from there, and its starting levels down.
pub(super) fn stream(seed: u64, run: u64) -> u64 {
    mix(mix(seed.wrapping_add(GOLDEN)).wrapping_add(run.wrapping_mul(GOLDEN)))
}

#[inline(always)]
pub(super) fn for_start(stream: u64, source: u32) -> u64 {
    mix(stream.wrapping_sub(u64::from(source).wrapping_mul(GOLDEN)))
}

/// The numbers for a run's next events, which are made together so that they vectorise.
pub(super) struct Draws {
    pub(super) bits: [u64; Self::COUNT],
    /// Exponential, with a mean of 1.
    pub(super) waits: [f32; Self::COUNT],
}

impl Draws {
    pub(super) const COUNT: usize = 16;

    #[inline(always)]
    pub(super) fn next(counter: &mut u64) -> Self {
        let mut draws = Self { bits: [0; Self::COUNT], waits: [0.0; Self::COUNT] };
        for bits in &mut draws.bits {
            *counter = counter.wrapping_add(GOLDEN);
            *bits = mix(*counter);
        }
        for (wait, bits) in draws.waits.iter_mut().zip(draws.bits) {
            *wait = -ln(((bits >> 33) as i32 as f32 + 0.5) / (1u32 << 31) as f32);
        }
        draws
    }
}

/// A number from 0 up to 1 that is independent of the wait from the same `bits`.
#[inline(always)]
pub(super) fn fraction(bits: u64) -> f64 {
    (mix(bits) >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// Of a positive normal number, to a few parts in 10^7. Unlike the system's, it is the same on every machine.
#[inline(always)]
fn ln(number: f32) -> f32 {
    let bits = number.to_bits() as i32;
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((bits - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + ratio * series
}
