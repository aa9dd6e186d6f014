//! Sums, extremes, dot products and norms. Results stay on the device, so nothing waits.

use std::sync::LazyLock;

use kernsmith_runtime::{DType, Error, Result};

use super::{PARSES, PREAMBLE, unsupported, widest};
use crate::{DynArray, Operand, Reduction, Scan, Storage};

const ADD: &str = "wrapping(a) + wrapping(b)";

fn reduction(
    name: &str,
    inputs: &str,
    map: &str,
    combine: &str,
    neutral: &str,
    accumulator: &str,
) -> Reduction {
    let reduction = Reduction::new(inputs, "U out", map, combine, neutral);
    reduction.and_then(|it| it.name(name)?.accumulator(accumulator)).expect(PARSES).preamble(PREAMBLE)
}

static SUM: LazyLock<Reduction> = LazyLock::new(|| reduction("sum", "T x", "x", ADD, "0", "wide T"));
static MIN: LazyLock<Reduction> =
    LazyLock::new(|| reduction("min", "T x", "x", "a < b || a != a ? a : b", "highest<T>()", "T"));
static MAX: LazyLock<Reduction> =
    LazyLock::new(|| reduction("max", "T x", "x", "a > b || a != a ? a : b", "lowest<T>()", "T"));
static DOT: LazyLock<Reduction> = LazyLock::new(|| {
    reduction("dot", "T x, T y", "wrapping(widen(x)) * wrapping(widen(y))", ADD, "0", "wide T")
});
static NORM: LazyLock<Reduction> =
    LazyLock::new(|| reduction("norm", "T x", "squared(x)", "a + b", "0", "double").finish("sqrt(a)"));
static CUMSUM: LazyLock<Scan> = LazyLock::new(|| {
    let scan = Scan::new("T x", "U out", "x", ADD, "0");
    scan.and_then(|it| it.name("cumsum")?.accumulator("wide T")).expect(PARSES).preamble(PREAMBLE)
});

/// As in NumPy, integers and `bool` are summed in 64 bits.
fn sum_type(dtype: DType) -> DType {
    Some(widest(dtype)).filter(|wide| wide.is_integer()).unwrap_or(dtype)
}

impl<S: Storage> DynArray<S> {
    /// The sum along `axis`, or of everything. It is accumulated in 64 bits, and integers keep them all.
    pub fn sum_over(&self, axis: Option<usize>) -> Result<DynArray> {
        self.reduce(&SUM, &[self.into()], axis, sum_type(self.dtype()))
    }

    /// The least element along `axis`, or of everything. A NaN makes it NaN.
    pub fn min_over(&self, axis: Option<usize>) -> Result<DynArray> {
        self.extreme(&MIN, axis)
    }

    /// The greatest element along `axis`, or of everything. A NaN makes it NaN.
    pub fn max_over(&self, axis: Option<usize>) -> Result<DynArray> {
        self.extreme(&MAX, axis)
    }

    /// The sum of the products with an array of the same shape and type. Neither is conjugated.
    pub fn dot_over(&self, other: &DynArray<impl Storage>, axis: Option<usize>) -> Result<DynArray> {
        if self.shape() != other.shape() {
            let (expected, found) = (format!("the shape {:?}", self.shape()), format!("{:?}", other.shape()));
            return Err(Error::Mismatch { operation: "take a dot product", expected, found });
        }
        self.reduce(&DOT, &[self.into(), other.into()], axis, sum_type(self.dtype()))
    }

    /// The Euclidean norm, which is real, and `f64` for integers. The squares are summed in `f64`, unscaled.
    pub fn norm_over(&self, axis: Option<usize>) -> Result<DynArray> {
        let dtype = match self.dtype() {
            DType::C64 => DType::F32,
            real @ (DType::F16 | DType::BF16 | DType::F32) => real,
            _ => DType::F64,
        };
        self.reduce(&NORM, &[self.into()], axis, dtype)
    }

    /// The running sums along `axis`, with the types of [`sum_over`](Self::sum_over).
    pub fn cumsum(&self, axis: usize) -> Result<DynArray> {
        // SAFETY: the code indexes nothing, and a scan writes every element.
        unsafe {
            let mut sums = DynArray::uninitialized(self.device(), sum_type(self.dtype()), self.shape())?;
            CUMSUM.call_into(&[self.into()], axis, &mut [sums.view_mut()])?;
            Ok(sums)
        }
    }

    fn extreme(&self, kernel: &Reduction, axis: Option<usize>) -> Result<DynArray> {
        let operation = "find the least or greatest element";
        if self.dtype().is_complex() {
            return Err(unsupported(operation, "complex numbers have no order"));
        }
        if axis.map_or(self.is_empty(), |axis| self.shape().get(axis) == Some(&0)) {
            return Err(unsupported(operation, format!("{self:?} has none to choose from")));
        }
        self.reduce(kernel, &[self.into()], axis, self.dtype())
    }

    fn reduce(
        &self,
        kernel: &Reduction,
        inputs: &[Operand],
        axis: Option<usize>,
        dtype: DType,
    ) -> Result<DynArray> {
        let kept =
            self.shape().iter().enumerate().filter(|&(number, _)| axis.is_some_and(|axis| axis != number));
        let shape: Vec<_> = kept.map(|(_, &extent)| extent).collect();
        // SAFETY: the code indexes nothing and is defined for every value, and a reduction writes every element.
        unsafe {
            let mut result = DynArray::uninitialized(self.device(), dtype, shape)?;
            kernel.call_into(inputs, axis, &mut [result.view_mut()])?;
            Ok(result)
        }
    }
}
