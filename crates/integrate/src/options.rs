//! Where the samples lie, and the choices that some rules offer.

use std::str::FromStr;

use kernsmith_array::{DynArray, DynView, Operand, Storage};
use kernsmith_runtime::Error;

/// What Simpson's rule does with an even number of samples, which leaves one interval over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Even {
    /// A parabola through the last three samples covers the last interval, as in SciPy since 1.11.
    #[default]
    Simpson,
    /// The mean of [`First`](Self::First) and [`Last`](Self::Last).
    Avg,
    /// Simpson's rule on all samples but the last, and then a trapezoid.
    First,
    /// A trapezoid, and then Simpson's rule on all samples but the first.
    Last,
}

/// Reads `simpson`, `avg`, `first` or `last`.
impl FromStr for Even {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "simpson" => Ok(Self::Simpson),
            "avg" => Ok(Self::Avg),
            "first" => Ok(Self::First),
            "last" => Ok(Self::Last),
            _ => Err(Error::InvalidOption {
                what: "rule for an even count",
                value: name.to_owned(),
                reason: "choose from simpson, avg, first, last".into(),
            }),
        }
    }
}

/// The arguments of an integral beside its samples. One that the rule has no use for is an error.
#[derive(Debug)]
#[must_use]
pub struct Options<'a> {
    pub(crate) dx: Operand<'a>,
    pub(crate) x: Option<DynView<'a>>,
    pub(crate) axis: isize,
    pub(crate) even: Even,
    pub(crate) initial: Option<Operand<'a>>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { dx: 1.0.into(), x: None, axis: -1, even: Even::default(), initial: None }
    }
}

impl<'a> Options<'a> {
    /// Samples 1 apart along the last axis.
    pub fn new() -> Self {
        Self::default()
    }

    /// The even spacing: a real number, or an array like the samples but with one element along the axis.
    pub fn dx(self, dx: impl Into<Operand<'a>>) -> Self {
        Self { dx: dx.into(), ..self }
    }

    /// The positions of the samples, in place of `dx`: one line for all, or an array that broadcasts to them.
    pub fn x(self, x: &'a DynArray<impl Storage>) -> Self {
        Self { x: Some(x.view()), ..self }
    }

    /// The axis to integrate along. A negative one counts from the end.
    pub fn axis(self, axis: isize) -> Self {
        Self { axis, ..self }
    }

    /// For [`simpson`](crate::simpson), the treatment of an even number of samples.
    pub fn even(self, even: Even) -> Self {
        Self { even, ..self }
    }

    /// For a running integral, a first value that the others add to, shaped as `dx` is. The trapezoid takes only 0.
    pub fn initial(self, initial: impl Into<Operand<'a>>) -> Self {
        Self { initial: Some(initial.into()), ..self }
    }
}
