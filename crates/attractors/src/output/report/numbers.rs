//! Numbers as the figures and pages show them.

pub(super) use kernsmith_support::text::counted;
use num_bigint::BigUint;

/// A share as a percentage that tells a tiny one from nothing, and nearly all from all.
pub(super) fn percent(fraction: f64) -> String {
    match 100.0 * fraction {
        0.0 => "0%".to_owned(),
        100.0.. => "100%".to_owned(),
        99.95.. => ">99.9%".to_owned(),
        share @ 1.0.. => format!("{share:.1}%"),
        share @ 0.01.. => format!("{share:.2}%"),
        share => format!("{share:.0e}%"),
    }
}

/// A count in full while it can be taken in at a glance.
pub(super) fn magnitude(count: &BigUint) -> String {
    scientific(count, 2, " × 10^")
}

/// A count that fits a cell.
pub(super) fn in_cell(count: &BigUint) -> String {
    scientific(count, 1, "e")
}

fn scientific(count: &BigUint, decimals: usize, times: &str) -> String {
    let digits = count.to_string();
    if digits.len() <= 7 {
        return digits;
    }
    // Rounding 9.99 up adds a digit.
    let leading = ((digits[..decimals + 2].parse::<u32>().expect("they are digits") + 5) / 10).to_string();
    let exponent = digits.len() + leading.len() - decimals - 2;
    format!("{}.{}{times}{exponent}", &leading[..1], &leading[1..=decimals])
}

/// Three digits, without zeros at the end.
pub(super) fn brief(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 => return "0".to_owned(),
        ..0.001 | 1e6.. => return format!("{value:.1e}").replace(".0e", "e"),
        ..1.0 => 3,
        ..10.0 => 2,
        _ => 1,
    };
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_counts_are_rounded() {
        let both = |count: u64| (magnitude(&count.into()), in_cell(&count.into()));
        assert_eq!(both(9_999_999), ("9999999".into(), "9999999".into()));
        assert_eq!(both(12_345_678), ("1.23 × 10^7".into(), "1.2e7".into()));
        assert_eq!(both(19_999_999), ("2.00 × 10^7".into(), "2.0e7".into()));
        assert_eq!(both(99_600_000), ("9.96 × 10^7".into(), "1.0e8".into()));
    }
}
