//! Numbers as a person reads them, and as JSON holds them.

use std::fmt::Display;

/// A whole number of any size with commas between its thousands.
pub(crate) fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 state` or `4,096 states`.
pub(crate) fn counted(number: impl Display, noun: &str) -> String {
    kernsmith_support::text::counted(grouped(number), noun)
}

/// JSON has no infinity or NaN, so they become `"inf"`, `"-inf"` and `"nan"`.
pub(crate) fn number(value: f64) -> serde_json::Value {
    if value.is_finite() { value.into() } else { value.to_string().to_lowercase().into() }
}
