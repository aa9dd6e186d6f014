//! Filling, counting and converting.

use std::sync::LazyLock;

use kernsmith_runtime::{DType, Device, Result};

use super::{elementwise, rounded, unsupported};
use crate::{DynArray, Elementwise, Operand, Scalar, Shape, Storage, StorageMut};

static ASSIGN: LazyLock<Elementwise> = LazyLock::new(|| elementwise("assign", "T x", "T y", "y = x"));
static CAST: LazyLock<Elementwise> = LazyLock::new(|| elementwise("cast", "T x", "U y", "y = convert<U>(x)"));
static CAST_TO_16_BITS: LazyLock<Elementwise> =
    LazyLock::new(|| elementwise("cast", "T x", "U y", "y = odd_float(x)"));
static COUNT: LazyLock<Elementwise> =
    LazyLock::new(|| elementwise("arange", "T start, uint64 step", "T y", "y = wrapping(start) + i * step"));
static SPACE: LazyLock<Elementwise> = LazyLock::new(|| {
    elementwise("arange", "double start, double step", "T y", "y = fma(double(i), step, start)")
});

impl DynArray {
    /// A row-major array with `value` in every element.
    pub fn full(
        device: &Device,
        dtype: DType,
        shape: impl Into<Shape>,
        value: impl Into<Scalar>,
    ) -> Result<Self> {
        // SAFETY: filled next.
        let mut array = unsafe { Self::uninitialized(device, dtype, shape) }?;
        array.fill(value).map(|()| array)
    }

    /// `start`, `start + step` and so on, up to but without `stop`, as NumPy's `arange`.
    pub fn arange(
        device: &Device,
        dtype: DType,
        start: impl Into<Scalar>,
        stop: impl Into<Scalar>,
        step: impl Into<Scalar>,
    ) -> Result<Self> {
        arange(device, dtype, [start.into(), stop.into(), step.into()])
    }
}

fn arange(device: &Device, dtype: DType, bounds: [Scalar; 3]) -> Result<DynArray> {
    let refuse = |reason: &str| unsupported("make a range", reason);
    let (kernel, len, first, step) = if dtype.is_integer() {
        let [Scalar::Integer(start), Scalar::Integer(stop), Scalar::Integer(step)] = bounds else {
            return Err(refuse("a range of integers needs integers for its start, stop and step"));
        };
        if step == 0 {
            return Err(refuse("the step is zero"));
        }
        let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
        let len = distance.div_ceil(step.unsigned_abs());
        let last = start.wrapping_add(step.wrapping_mul(len.saturating_sub(1) as i128));
        let lowest = if super::widest(dtype) == DType::U64 { 0 } else { -1i128 << (8 * dtype.size() - 1) };
        if !(lowest..lowest + (1 << (8 * dtype.size()))).contains(&last) {
            return Err(refuse(&format!("{last} does not fit {dtype}")));
        }
        (
            &COUNT,
            usize::try_from(len).unwrap_or(usize::MAX),
            Scalar::Integer(start),
            Scalar::from(step as u64),
        )
    } else {
        let [start, stop, step] = bounds.map(|bound| bound.real().unwrap_or(f64::NAN));
        let len = ((stop - start) / step).ceil();
        if !len.is_finite() || !step.is_finite() || dtype == DType::Bool {
            return Err(refuse("it needs a type of number, finite real bounds, and a step that is not zero"));
        }
        // Bounds that were rounded to a narrow type can leave a tiny last step, whose element would equal `stop`.
        let last = step.mul_add(len - 1.0, start);
        let is_narrow = dtype.align() < 8 && [start, stop, step].iter().all(|&it| rounded(it, dtype) == it);
        let sliver = is_narrow && rounded(last, dtype) == stop && (stop - last) / step < 0.5;
        (&SPACE, (len - f64::from(sliver)) as usize, Scalar::Real(start), Scalar::Real(step))
    };
    // SAFETY: the code indexes nothing, and writes every element.
    unsafe {
        let mut array = DynArray::uninitialized(device, dtype, len)?;
        kernel.call_into(&[first.into(), step.into()], &mut [array.view_mut()])?;
        Ok(array)
    }
}

impl<S: Storage> DynArray<S> {
    /// A row-major copy with elements of `dtype`, converted as by Rust's `as`. Any number but zero is `true`.
    pub fn cast(&self, dtype: DType) -> Result<DynArray> {
        if self.dtype().is_complex() && !dtype.is_complex() {
            return Err(unsupported("cast", format!("{dtype} has no room for the imaginary part")));
        }
        let rounds_twice = matches!(dtype, DType::F16 | DType::BF16) && self.dtype() != DType::F32;
        let kernel = if rounds_twice { &CAST_TO_16_BITS } else { &CAST };
        // SAFETY: the code indexes nothing, and writes every element.
        unsafe {
            let mut array = DynArray::uninitialized(self.device(), dtype, self.shape())?;
            kernel.call_into(&[self.into()], &mut [array.view_mut()])?;
            Ok(array)
        }
    }
}

impl<S: StorageMut> DynArray<S> {
    /// Sets every element to `value`.
    pub fn fill(&mut self, value: impl Into<Scalar>) -> Result<()> {
        self.assign(value.into())
    }

    /// Copies an array of the same type, or a number, into this one. Both may have any strides; `source` broadcasts.
    pub fn assign<'a>(&mut self, source: impl Into<Operand<'a>>) -> Result<()> {
        // SAFETY: the code indexes nothing.
        unsafe { ASSIGN.call_into(&[source.into()], &mut [self.view_mut()]) }
    }
}
