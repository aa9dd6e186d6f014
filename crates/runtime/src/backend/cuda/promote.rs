//! The overloads that let mathematical functions take integers and mixed precisions, as in `sqrt(2)`.
//!
//! They are added only for the functions that NVRTC has called ambiguous, so a source that compiles without them pays
//! nothing, and they cannot clash with its own functions or with libcu++'s.

use std::collections::BTreeSet;

pub(super) const HEADER: &str = include_str!("include/promote.h");

/// The functions of `<cmath>`, after the start of the call of the header's macro that declares their overloads.
const FUNCTIONS: [(&str, &str); 9] = [
    (
        "ALL(double",
        "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p logb \
         sqrt rsqrt cbrt fabs floor ceil trunc round rint nearbyint erf erfc tgamma lgamma pow atan2 hypot fmod \
         remainder fdim fmin fmax copysign nextafter fma",
    ),
    ("ALL(int", "ilogb"),
    ("ALL(long", "lrint lround"),
    ("ALL(long long", "llrint llround"),
    ("ALL(bool", "isnan isinf isfinite signbit"),
    ("FIRST(int", "ldexp scalbn"),
    ("FIRST(long", "scalbln"),
    ("FIRST(int*", "frexp"),
    ("TWO(int*", "remquo"),
];

/// The functions that get the overloads, each after its macro.
#[derive(Default)]
pub(super) struct Promotions(BTreeSet<(&'static str, &'static str)>);

impl Promotions {
    /// Adds the functions that `log` calls ambiguous, and says whether any was new.
    pub fn learn(&mut self, log: &str) -> bool {
        let known = self.0.len();
        for rest in log.split("more than one instance of overloaded function \"").skip(1) {
            let name = rest.split('"').next().unwrap_or_default().trim_start_matches("std::");
            let all = FUNCTIONS.iter().flat_map(|&(call, names)| names.split(' ').map(move |it| (call, it)));
            self.0.extend(all.filter(|&(_, function)| function == name));
        }
        self.0.len() > known
    }

    /// What goes before the source.
    pub fn text(&self) -> String {
        let lines = self.0.iter().map(|(call, name)| format!("KERNSMITH_PROMOTE_{call}, {name})\n"));
        (!self.0.is_empty()).then(|| HEADER.to_owned()).into_iter().chain(lines).collect()
    }
}
