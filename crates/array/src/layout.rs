//! Shapes, strides and offsets: where each element of an array lies. No device is involved.

use std::ops::{Bound, Range, RangeBounds};

use kernsmith_runtime::{Error, Result};
use smallvec::{SmallVec, smallvec};

/// The extent along each axis. Made from a length, or from an array, slice or vector of extents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(SmallVec<[usize; 4]>);

impl From<usize> for Shape {
    fn from(len: usize) -> Self {
        Self(smallvec![len])
    }
}

impl<const N: usize> From<[usize; N]> for Shape {
    fn from(extents: [usize; N]) -> Self {
        extents.as_slice().into()
    }
}

impl From<&[usize]> for Shape {
    fn from(extents: &[usize]) -> Self {
        Self(extents.into())
    }
}

impl From<Vec<usize>> for Shape {
    fn from(extents: Vec<usize>) -> Self {
        Self(extents.into())
    }
}

/// A shape with strides and an offset, all counted in elements. Strides may be zero or negative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: Shape,
    strides: SmallVec<[isize; 4]>,
    offset: usize,
    len: usize,
    /// From the lowest position of an element to just past the highest.
    span: Range<usize>,
    contiguous: bool,
}

impl Layout {
    /// Consecutive elements with the last axis varying fastest, as in C.
    pub fn row_major(shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        let mut strides = packed_strides(shape.0.iter().rev()).ok_or_else(|| too_large(&shape))?;
        strides.reverse();
        Self::strided(shape, &strides, 0)
    }

    /// Consecutive elements with the first axis varying fastest, as in Fortran.
    pub fn column_major(shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        let strides = packed_strides(shape.0.iter()).ok_or_else(|| too_large(&shape))?;
        Self::strided(shape, &strides, 0)
    }

    /// The element at index `i` lies at `offset + Σ i[axis] * strides[axis]`, which must never be negative.
    pub fn strided(shape: impl Into<Shape>, strides: &[isize], offset: usize) -> Result<Self> {
        let (shape, operation) = (shape.into(), "lay out an array");
        if strides.len() != shape.0.len() {
            let expected = format!("a stride for each axis of {:?}", shape.0);
            return Err(Error::Mismatch { operation, expected, found: format!("{strides:?}") });
        }
        let packed = packed_strides(shape.0.iter().rev()).ok_or_else(|| too_large(&shape))?;
        let len = shape.0.iter().product();
        if len == 0 {
            return Ok(Self { shape, strides: strides.into(), offset: 0, len, span: 0..0, contiguous: true });
        }
        let (mut low, mut high) = (offset as i128, offset as i128);
        for (&extent, &stride) in shape.0.iter().zip(strides) {
            *if stride < 0 { &mut low } else { &mut high } += (extent as i128 - 1) * stride as i128;
        }
        if low < 0 || high >= isize::MAX as i128 {
            let found = format!("positions from {low} to {high}");
            return Err(Error::Mismatch { operation, expected: "elements inside the memory".into(), found });
        }
        let mut axes = shape.0.iter().zip(strides).zip(packed.iter().rev());
        let contiguous = axes.all(|((&extent, stride), packed)| extent == 1 || stride == packed);
        Ok(Self {
            shape,
            strides: strides.into(),
            offset,
            len,
            span: low as usize..high as usize + 1,
            contiguous,
        })
    }

    /// The extent along each axis. A scalar has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape.0
    }

    /// The step between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position of the element whose indices are all zero.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the elements are consecutive and in row-major order.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.contiguous
    }

    /// Keeps `range` of `axis`.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let extent = self.extent("slice", axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => extent,
        };
        if start > end || end > extent {
            let expected = format!("a range within 0..{extent} on axis {axis}");
            return Err(Error::Mismatch { operation: "slice", expected, found: format!("{start}..{end}") });
        }
        self.along(axis, start, end - start, 1)
    }

    /// Keeps every `step`-th element of `axis`, from the last one backwards if `step` is negative.
    pub fn step_by(&self, axis: usize, step: isize) -> Result<Self> {
        let (operation, extent) = ("step through an axis", self.extent("step through an axis", axis)?);
        if step == 0 {
            return Err(Error::Unsupported { operation, reason: "the step is zero".into() });
        }
        let first = if step < 0 { extent.saturating_sub(1) } else { 0 };
        self.along(axis, first, extent.div_ceil(step.unsigned_abs()), step)
    }

    /// Reverses the order of the axes.
    #[must_use]
    pub fn transpose(&self) -> Self {
        let axes: SmallVec<[usize; 4]> = (0..self.strides.len()).rev().collect();
        self.permute(&axes).expect("the reversed axes are a permutation")
    }

    /// Makes axis `axes[i]` the `i`-th.
    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        let count = self.strides.len();
        if axes.len() != count || (0..count).any(|axis| !axes.contains(&axis)) {
            let expected = format!("each of the axes 0..{count} once");
            return Err(Error::Mismatch { operation: "permute", expected, found: format!("{axes:?}") });
        }
        let strides: SmallVec<[isize; 4]> = axes.iter().map(|&axis| self.strides[axis]).collect();
        Self::strided(Shape(axes.iter().map(|&axis| self.shape.0[axis]).collect()), &strides, self.offset)
    }

    /// Gives contiguous elements another shape of the same size.
    pub fn reshape(&self, shape: impl Into<Shape>) -> Result<Self> {
        let (operation, target) = ("reshape", Self::row_major(shape)?);
        if target.len != self.len {
            let (expected, found) =
                (format!("a shape of {} elements", self.len), format!("{:?}", target.shape()));
            return Err(Error::Mismatch { operation, expected, found });
        }
        self.contiguous_span(operation)?;
        Self::strided(target.shape, &target.strides, self.offset)
    }

    /// Repeats the elements to fill `shape` without copying, by NumPy's rule.
    pub fn broadcast(&self, shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        let mut pairs = self.shape().iter().rev().zip(shape.0.iter().rev());
        if self.strides.len() > shape.0.len() || pairs.any(|(&ours, &theirs)| ours != theirs && ours != 1) {
            let (expected, found) =
                (format!("a shape that broadcasts to {:?}", shape.0), format!("{:?}", self.shape()));
            return Err(Error::Mismatch { operation: "broadcast", expected, found });
        }
        let strides: SmallVec<[isize; 4]> =
            (0..shape.0.len()).map(|axis| self.broadcast_stride(&shape.0, axis)).collect();
        Self::strided(shape, &strides, self.offset)
    }

    /// The stride along `axis` of `shape`, which this broadcasts to.
    pub(crate) fn broadcast_stride(&self, shape: &[usize], axis: usize) -> isize {
        let ours = (axis + self.strides.len()).checked_sub(shape.len());
        ours.filter(|&ours| self.shape.0[ours] == shape[axis]).map_or(0, |ours| self.strides[ours])
    }

    /// Whether two indices might name one position. Slices, steps and transposes of a whole array never do.
    pub(crate) fn may_overlap(&self) -> bool {
        if self.contiguous {
            return false;
        }
        let axes = self.strides.iter().map(|stride| stride.unsigned_abs()).zip(self.shape().iter().copied());
        let mut axes: SmallVec<[(usize, usize); 4]> = axes.filter(|&(_, extent)| extent > 1).collect();
        axes.sort_unstable();
        let reach = |reach: usize, &(stride, extent): &(usize, usize)| {
            (stride > reach).then(|| reach + stride * (extent - 1))
        };
        axes.iter().try_fold(0, reach).is_none()
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    pub(crate) fn contiguous_span(&self, operation: &'static str) -> Result<Range<usize>> {
        let reason =
            || format!("the array is not contiguous: shape {:?}, strides {:?}", self.shape(), self.strides());
        self.contiguous.then(|| self.span()).ok_or_else(|| Error::Unsupported { operation, reason: reason() })
    }

    /// The position of each element, in row-major order.
    pub(crate) fn positions(&self) -> impl Iterator<Item = usize> {
        let (mut index, mut position) = (vec![0; self.strides.len()], self.offset);
        (0..self.len).map(move |_| {
            let current = position;
            for ((index, &extent), &stride) in index.iter_mut().zip(self.shape()).zip(self.strides()).rev() {
                if *index + 1 < extent {
                    (*index, position) = (*index + 1, position.wrapping_add_signed(stride));
                    break;
                }
                (*index, position) = (0, position.wrapping_add_signed(-(*index as isize * stride)));
            }
            current
        })
    }

    fn extent(&self, operation: &'static str, axis: usize) -> Result<usize> {
        let expected = || format!("an axis of shape {:?}", self.shape());
        let extent = self.shape.0.get(axis).copied();
        extent.ok_or_else(|| Error::Mismatch {
            operation,
            expected: expected(),
            found: format!("axis {axis}"),
        })
    }

    /// Products can wrap only where they do not matter: with no elements, or one along `axis`.
    fn along(&self, axis: usize, first: usize, extent: usize, step: isize) -> Result<Self> {
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        let offset = self.offset.wrapping_add_signed(strides[axis].wrapping_mul(first as isize));
        (shape.0[axis], strides[axis]) = (extent, strides[axis].wrapping_mul(step));
        Self::strided(shape, &strides, offset)
    }
}

/// The strides of consecutive elements whose fastest axis is first, unless their number overflows.
fn packed_strides<'a>(extents: impl Iterator<Item = &'a usize>) -> Option<SmallVec<[isize; 4]>> {
    let mut next = 1isize;
    let stride = |&extent: &usize| {
        let following = next.checked_mul(extent.max(1).try_into().ok()?)?;
        Some(std::mem::replace(&mut next, following))
    };
    extents.map(stride).collect()
}

fn too_large(shape: &Shape) -> Error {
    Error::Unsupported {
        operation: "lay out an array",
        reason: format!("the shape {:?} is too large", shape.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(layout: Result<Layout>) -> Vec<usize> {
        layout.unwrap().positions().collect()
    }

    #[test]
    fn views_pick_the_elements_that_numpy_does() {
        let matrix = Layout::row_major([3, 4]).unwrap();
        assert_eq!(positions(matrix.slice(1, 1..=2)), [1, 2, 5, 6, 9, 10]);
        assert_eq!(positions(matrix.step_by(1, -3)), [3, 0, 7, 4, 11, 8]);
        assert_eq!(positions(matrix.step_by(0, -1).unwrap().slice(0, 2..)), [0, 1, 2, 3]);
        assert_eq!(positions(matrix.transpose().slice(0, ..2)), [0, 4, 8, 1, 5, 9]);
        assert_eq!(positions(matrix.slice(0, 1..).unwrap().reshape(8)), [4, 5, 6, 7, 8, 9, 10, 11]);
        assert_eq!(positions(Layout::column_major([2, 3])), [0, 2, 4, 1, 3, 5]);
        assert_eq!(positions(Layout::row_major([])), [0]);
        assert_eq!(positions(matrix.slice(0, 3..)), [0; 0]);
    }

    #[test]
    fn axes_of_one_element_do_not_break_contiguity() {
        let matrix = Layout::row_major([3, 4]).unwrap();
        assert!(matrix.slice(0, 1..2).unwrap().transpose().is_contiguous());
        assert!(!matrix.slice(1, 1..2).unwrap().is_contiguous());
    }

    #[test]
    fn impossible_layouts_are_errors() {
        let matrix = Layout::row_major([3, 4]).unwrap();
        let attempts = [
            Layout::row_major([usize::MAX, 2]),
            Layout::row_major([1 << 40, 1 << 40, 0]),
            Layout::strided(3, &[-1], 1),
            Layout::strided(3, &[isize::MAX], 0),
            Layout::strided([3, 1], &[1], 0),
            matrix.slice(2, ..),
            matrix.slice(0, ..4),
            matrix.step_by(0, 0),
            matrix.permute(&[0, 0]),
            matrix.reshape(11),
            matrix.transpose().reshape(12),
        ];
        for (index, attempt) in attempts.iter().enumerate() {
            assert!(attempt.is_err(), "attempt {index} gave {attempt:?}");
        }
    }
}
