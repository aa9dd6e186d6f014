//! The everyday operations with element types known at compile time.

use kernsmith_runtime::{Complex, Device, Element, Result, bf16, f16};

use crate::{Array, DynArray, Operand, Shape, Storage, StorageMut};

/// The types that totals of an element type have. Every [`Element`] has this trait.
pub trait Number: Element {
    /// That of a sum or dot product: 64 bits for integers and `bool`, and otherwise the type itself.
    type Sum: Element;
    /// That of a norm: the real type of the same precision, and `f64` for integers.
    type Norm: Element;
}

macro_rules! numbers {
    ($($($element:ty),* => $sum:ty, $norm:ty;)*) => {$($(
        impl Number for $element {
            type Sum = $sum;
            type Norm = $norm;
        }
    )*)*};
}

numbers! {
    bool, i8, i16, i32, i64 => i64, f64;
    u8, u16, u32, u64 => u64, f64;
    f16, bf16, f32, f64 => Self, Self;
    Complex<f32> => Self, f32;
    Complex<f64> => Self, f64;
}

impl<T: Element> Array<T> {
    /// A row-major array with `value` in every element.
    pub fn full(device: &Device, shape: impl Into<Shape>, value: T) -> Result<Self> {
        DynArray::full(device, T::DTYPE, shape, value)?.typed()
    }

    /// `start`, `start + step` and so on, up to but without `stop`.
    pub fn arange(device: &Device, start: T, stop: T, step: T) -> Result<Self> {
        DynArray::arange(device, T::DTYPE, start, stop, step)?.typed()
    }
}

/// These wait for the answer.
impl<T: Number, S: Storage> Array<T, S> {
    /// The sum of all elements.
    pub fn sum(&self) -> Result<T::Sum> {
        self.sum_over(None)?.item()
    }

    /// The least element, or NaN if there is one.
    pub fn min(&self) -> Result<T> {
        self.min_over(None)?.item()
    }

    /// The greatest element, or NaN if there is one.
    pub fn max(&self) -> Result<T> {
        self.max_over(None)?.item()
    }

    /// The sum of the products with an array of the same shape. Neither is conjugated.
    pub fn dot(&self, other: &Array<T, impl Storage>) -> Result<T::Sum> {
        self.dot_over(other, None)?.item()
    }

    /// The Euclidean norm of all elements.
    pub fn norm(&self) -> Result<T::Norm> {
        self.norm_over(None)?.item()
    }
}

/// These take an axis or none, and leave the answer on the device.
impl<T: Number, S: Storage> Array<T, S> {
    /// The sums. See [`DynArray::sum_over`].
    pub fn sum_over(&self, axis: Option<usize>) -> Result<Array<T::Sum>> {
        DynArray::sum_over(self, axis)?.typed()
    }

    /// The least elements. See [`DynArray::min_over`].
    pub fn min_over(&self, axis: Option<usize>) -> Result<Array<T>> {
        DynArray::min_over(self, axis)?.typed()
    }

    /// The greatest elements. See [`DynArray::max_over`].
    pub fn max_over(&self, axis: Option<usize>) -> Result<Array<T>> {
        DynArray::max_over(self, axis)?.typed()
    }

    /// The dot products. See [`DynArray::dot_over`].
    pub fn dot_over(&self, other: &Array<T, impl Storage>, axis: Option<usize>) -> Result<Array<T::Sum>> {
        DynArray::dot_over(self, other, axis)?.typed()
    }

    /// The Euclidean norms. See [`DynArray::norm_over`].
    pub fn norm_over(&self, axis: Option<usize>) -> Result<Array<T::Norm>> {
        DynArray::norm_over(self, axis)?.typed()
    }

    /// The running sums. See [`DynArray::cumsum`].
    pub fn cumsum(&self, axis: usize) -> Result<Array<T::Sum>> {
        DynArray::cumsum(self, axis)?.typed()
    }
}

impl<T: Element, S: Storage> Array<T, S> {
    /// A row-major copy with elements of type `U`. See [`DynArray::cast`].
    pub fn cast<U: Element>(&self) -> Result<Array<U>> {
        DynArray::cast(self, U::DTYPE)?.typed()
    }
}

impl<T: Element, S: StorageMut> Array<T, S> {
    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        self.as_output().fill(value)
    }

    /// Copies an array or a number into this one. See [`DynArray::assign`].
    pub fn assign<'a>(&mut self, source: impl Into<Operand<'a>>) -> Result<()> {
        self.as_output().assign(source)
    }
}
