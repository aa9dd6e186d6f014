//! The four operations and negation, with broadcasting. The operators return a `Result`.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use kernsmith_runtime::{DType, Element, Result};

use super::{elementwise, unsupported};
use crate::{Array, DynArray, Elementwise, Operand, Storage};

/// An operation on two operands of one element type, of which one may be a number.
///
/// `&a + &b` and `&a * 2.0` are shorthand for [`apply`](Self::apply). Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// `a + b`.
    Add,
    /// `a - b`.
    Sub,
    /// `a * b`.
    Mul,
    /// `a / b`. Integers round towards zero, and give 0 if `b` is.
    Div,
}

static BINARY: LazyLock<[Elementwise; 4]> = LazyLock::new(|| {
    [
        ("add", "c = wrapping(a) + wrapping(b)"),
        ("subtract", "c = wrapping(a) - wrapping(b)"),
        ("multiply", "c = wrapping(a) * wrapping(b)"),
        ("divide", "c = quotient(a, b)"),
    ]
    .map(|(name, operation)| elementwise(name, "T a, T b", "T c", operation))
});
static NEGATE: LazyLock<Elementwise> =
    LazyLock::new(|| elementwise("negate", "T a", "T c", "c = -wrapping(a)"));

impl Arithmetic {
    /// A new array of the shape that `a` and `b` broadcast to.
    pub fn apply<'a>(self, a: impl Into<Operand<'a>>, b: impl Into<Operand<'a>>) -> Result<DynArray> {
        compute(&BINARY[self as usize], &[a.into(), b.into()])
    }
}

fn compute(kernel: &Elementwise, operands: &[Operand]) -> Result<DynArray> {
    if operands.iter().any(|it| matches!(it, Operand::Array(array) if array.dtype() == DType::Bool)) {
        return Err(unsupported("do arithmetic", "the elements are bool; cast them to a type of number"));
    }
    // SAFETY: the code indexes nothing, is defined for every value, and assigns its output.
    Ok(unsafe { kernel.call(operands) }?.remove(0))
}

macro_rules! operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<'a, S: Storage, B: Into<Operand<'a>>> $operator<B> for &'a DynArray<S> {
            type Output = Result<DynArray>;

            fn $method(self, other: B) -> Self::Output {
                Arithmetic::$operator.apply(self, other)
            }
        }

        impl<'a, T: Element, S: Storage, B: Into<Operand<'a>>> $operator<B> for &'a Array<T, S> {
            type Output = Result<Array<T>>;

            fn $method(self, other: B) -> Self::Output {
                Arithmetic::$operator.apply(self, other)?.typed()
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Storage> Neg for &DynArray<S> {
    type Output = Result<DynArray>;

    fn neg(self) -> Self::Output {
        compute(&NEGATE, &[self.into()])
    }
}

impl<T: Element, S: Storage> Neg for &Array<T, S> {
    type Output = Result<Array<T>>;

    fn neg(self) -> Self::Output {
        compute(&NEGATE, &[self.into()])?.typed()
    }
}
