//! Just where a contiguous array of PyTorch or CuPy is, which is much cheaper to learn than to borrow the array.

use kernsmith::{DType, DeviceId};
use pyo3::prelude::*;

use super::{Library, cupy, torch};

/// Writable elements that follow each other in row-major order. It does not keep them alive.
pub struct Contiguous {
    pub device: DeviceId,
    pub address: u64,
    pub dtype: DType,
    pub len: usize,
}

impl Contiguous {
    /// `None` unless `object` is such an array of `library`, is not empty, and could also be borrowed.
    #[inline]
    pub fn read(object: &Bound<'_, PyAny>, library: Library) -> Option<Self> {
        let found = match Library::seen(object).filter(|&it| it == library)? {
            Library::Torch => torch::contiguous(object),
            Library::CuPy => cupy::contiguous(object),
            _ => return None,
        };
        let is_aligned = |it: &Self| it.address.is_multiple_of(it.dtype.align() as u64);
        found.ok()?.filter(|it| it.len > 0 && it.address != 0 && is_aligned(it))
    }
}
