//! The vectors of a product or a solve, and the checks on them.

use std::ops::Range;

use kernsmith_array::{Array, DynArray, DynView, DynViewMut, StorageMut};
use kernsmith_runtime::{DType, Device, Element};

use crate::{Error, Result};

/// An array that a product or a solve can write: an `Array` or a `DynArray`, owned or borrowed mutably.
pub trait Output: sealed::AsViewMut {}

impl<S: StorageMut> Output for DynArray<S> {}
impl<T: Element, S: StorageMut> Output for Array<T, S> {}

mod sealed {
    use super::{Array, DynArray, DynViewMut, Element, StorageMut};

    pub trait AsViewMut {
        fn as_view_mut(&mut self) -> DynViewMut<'_>;
    }

    impl<S: StorageMut> AsViewMut for DynArray<S> {
        fn as_view_mut(&mut self) -> DynViewMut<'_> {
            self.view_mut()
        }
    }

    impl<T: Element, S: StorageMut> AsViewMut for Array<T, S> {
        fn as_view_mut(&mut self) -> DynViewMut<'_> {
            self.view_mut().into_dyn()
        }
    }
}

/// What the vectors of one operation must be.
pub(crate) struct Expected<'a> {
    pub operation: &'static str,
    pub device: &'a Device,
    pub dtype: DType,
}

impl Expected<'_> {
    /// Checks an input and an output vector, each given with its name and the length that it must have.
    pub fn check(&self, input: (&str, &DynView, usize), output: (&str, &DynView, usize)) -> Result<()> {
        self.check_columns(1, input, output)
    }

    /// The same for matrices of so many `vectors`, in either order.
    pub fn check_columns(
        &self,
        vectors: usize,
        input: (&str, &DynView, usize),
        output: (&str, &DynView, usize),
    ) -> Result<()> {
        let (read, written) = (addresses(input.1), addresses(output.1));
        let reason = self.mismatch(vectors, input).or_else(|| self.mismatch(vectors, output)).or_else(|| {
            if output.1.buffer().is_read_only() {
                return Some(format!("{} is read-only", output.0));
            }
            (read.start.max(written.start) < read.end.min(written.end))
                .then(|| format!("{} and {} share memory; give {1} an array of its own", input.0, output.0))
        });
        reason.map_or(Ok(()), |reason| Err(Error::Invalid { operation: self.operation, reason }))
    }

    pub fn mismatch(&self, vectors: usize, (name, vector, len): (&str, &DynView, usize)) -> Option<String> {
        if vector.shape() != [len, vectors] && (vectors != 1 || vector.shape() != [len]) {
            let needed =
                if vectors == 1 { format!("{len} elements") } else { format!("{:?}", [len, vectors]) };
            Some(format!("{name} has the shape {:?}, but the matrix needs {needed}", vector.shape()))
        } else if vector.dtype() != self.dtype {
            Some(format!("{name} holds {}, but the matrix holds {}", vector.dtype(), self.dtype))
        } else if vector.device().id() != self.device.id() {
            Some(format!("{name} is on {}, but the plan is on {}", vector.device().id(), self.device.id()))
        } else if !vector.layout().is_contiguous() && !vector.layout().transpose().is_contiguous() {
            Some(format!("{name} is not contiguous; copy it first"))
        } else {
            None
        }
    }
}

/// Two buffers may be borrowed from one allocation, so only addresses can tell whether they overlap.
fn addresses(vector: &DynView) -> Range<u64> {
    let (start, size) = (vector.address(), vector.dtype().size() as u64);
    start..start.saturating_add((vector.len() as u64).saturating_mul(size))
}
