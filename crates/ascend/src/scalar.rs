//! The scalar types of tiling fields, and the ways C++ spells them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Float,
    Double,
    Integer(Integer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Integer {
    pub bits: u32,
    pub signed: bool,
}

impl Integer {
    pub const INT: Self = Self { bits: 32, signed: true };
    pub const LONG: Self = Self { bits: 64, signed: true };
    pub const SIZE: Self = Self { bits: 64, signed: false };

    pub fn range(self) -> std::ops::RangeInclusive<i128> {
        let least = if self.signed { -(1 << (self.bits - 1)) } else { 0 };
        least..=least + (1 << self.bits) - 1
    }

    /// `value` converted to this type, as C does it.
    pub fn wrap(self, value: i128) -> i128 {
        let least = *self.range().start();
        value.wrapping_sub(least).rem_euclid(1 << self.bits) + least
    }
}

impl Scalar {
    /// Reads a built-in or `<cstdint>` type, with the sizes of 64-bit Linux.
    pub fn named(words: &[&str]) -> Option<Self> {
        let integer = |bits, signed| Some(Self::Integer(Integer { bits, signed }));
        match words {
            [] => None,
            ["::" | "std", rest @ ..] => Self::named(rest),
            ["bool"] => Some(Self::Bool),
            ["float"] => Some(Self::Float),
            ["double"] => Some(Self::Double),
            ["size_t" | "uintptr_t"] => integer(64, false),
            ["ssize_t" | "ptrdiff_t" | "intptr_t"] => integer(64, true),
            [word] if word.ends_with("_t") => {
                let mut all = [8, 16, 32, 64].into_iter().flat_map(|bits| [(bits, true), (bits, false)]);
                all.find_map(|(bits, signed)| integer(bits, signed).filter(|it| it.name() == *word))
            }
            _ => {
                let width = words.iter().copied().filter(|it| !matches!(*it, "signed" | "unsigned" | "int"));
                let bits = match width.collect::<Vec<_>>()[..] {
                    [] => 32,
                    ["char"] => 8,
                    ["short"] => 16,
                    ["long"] | ["long", "long"] => 64,
                    _ => return None,
                };
                integer(bits, !words.contains(&"unsigned"))
            }
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Bool => "bool".to_owned(),
            Self::Float => "float".to_owned(),
            Self::Double => "double".to_owned(),
            Self::Integer(Integer { bits, signed }) => {
                format!("{}int{bits}_t", if signed { "" } else { "u" })
            }
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Float => 4,
            Self::Double => 8,
            Self::Integer(integer) => integer.bits as usize / 8,
        }
    }
}
