//! Counts of any size as shares of a whole, and the confidence interval of a sampled share.

use num_bigint::BigUint;

/// The standard errors that a 95% interval reaches to each side.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

pub(crate) fn ratio(part: &BigUint, whole: &BigUint) -> f64 {
    let (part, whole) = (approximate(part), approximate(whole));
    part.0 / whole.0 * 2f64.powi(part.1 - whole.1)
}

/// The leading 64 bits, and the power of two that scales them. Counts can be past the range of a float.
fn approximate(count: &BigUint) -> (f64, i32) {
    let excess = count.bits().saturating_sub(u64::BITS.into());
    ((count >> excess).iter_u64_digits().next().unwrap_or(0) as f64, excess as i32)
}

/// Wilson's 95% interval for the share of a population of which `hits` in `samples` were drawn.
pub(crate) fn interval(hits: &BigUint, samples: u64) -> (f64, f64) {
    let (hits, samples) = (u64::try_from(hits).unwrap_or(samples) as f64, samples as f64);
    let centre = (hits + Z * Z / 2.0) / (samples + Z * Z);
    let reach = Z * (hits * (samples - hits) / samples + Z * Z / 4.0).sqrt() / (samples + Z * Z);
    ((centre - reach).max(0.0), if hits == samples { 1.0 } else { centre + reach })
}
