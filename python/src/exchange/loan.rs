//! Another library's memory, described in the terms that all protocols share.

use kernsmith::{Buffer, DType, Device, DynArray, Layout, Lender};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use crate::error::{Failure, Result};

pub type Axes<T> = SmallVec<[T; 4]>;

pub struct Loan {
    /// Of the element whose indices are all zero.
    pub address: u64,
    pub dtype: DType,
    pub shape: Axes<usize>,
    /// In elements. `None` is row-major.
    pub strides: Option<Axes<isize>>,
}

impl Loan {
    /// # Safety
    /// The elements must be memory of `device` that stays valid while the owner in `lender` lives.
    #[inline]
    pub unsafe fn take(self, device: &Device, lender: Lender) -> Result<DynArray> {
        let Self { address, dtype, shape, strides } = self;
        // How far the elements reach before the first, and from it on.
        let (mut before, mut after) = (0usize, 1usize);
        let layout = match strides.filter(|_| !shape.contains(&0)) {
            Some(strides) => {
                for (&extent, &stride) in shape.iter().zip(&strides) {
                    let reach = if stride < 0 { &mut before } else { &mut after };
                    *reach = reach.saturating_add((extent - 1).saturating_mul(stride.unsigned_abs()));
                }
                Layout::strided(&*shape, &strides, before)?
            }
            None => Layout::row_major(&*shape).inspect(|layout| after = layout.len())?,
        };
        if address == 0 && after > 0 {
            return Err(Failure::argument("the array has no memory behind it"));
        }
        // An empty array may have any address, which would fail a kernel's check of alignment.
        let start =
            if after == 0 { 0 } else { address.wrapping_sub(before.wrapping_mul(dtype.size()) as u64) };
        let bytes = before.saturating_add(after).saturating_mul(dtype.size());
        // SAFETY: the range spans the elements, which the caller keeps valid while the owner lives. Python has no
        // borrow rules, so races on an array are its user's, as in NumPy.
        let buffer = unsafe { Buffer::from_raw(device, start, bytes, lender) }?;
        Ok(DynArray::from_buffer(buffer, dtype, layout)?)
    }

    /// From a shape and strides in bytes, as NumPy gives them.
    #[inline]
    pub fn in_bytes(
        address: u64,
        dtype: DType,
        shape: &Bound<'_, PyAny>,
        strides: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let shape =
            shape.cast::<PyTuple>()?.iter_borrowed().map(|it| it.extract()).collect::<PyResult<_>>()?;
        let mut loan = Self { address, dtype, shape, strides: None };
        let Some(strides) = strides.filter(|it| !it.is_none()) else { return Ok(loan) };
        let in_elements = |(axis, stride): (usize, Borrowed<'_, '_, PyAny>)| {
            let (stride, size) = (stride.extract::<isize>()?, dtype.size() as isize);
            if stride % size != 0 && loan.shape.get(axis) > Some(&1) {
                return Err(Failure::argument(
                    "the array is not contiguous, and its strides are no whole number of elements\n  \
                     = help: pass a copy of it",
                ));
            }
            Ok(stride / size)
        };
        loan.strides = Some(
            strides.cast::<PyTuple>()?.iter_borrowed().enumerate().map(in_elements).collect::<Result<_>>()?,
        );
        Ok(loan)
    }
}
