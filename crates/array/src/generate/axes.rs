//! Folds the axes of a call into a batch of planes, so that a few kernels serve every shape. No device is involved.

use std::cmp::Reverse;

use kernsmith_runtime::Result;
use smallvec::SmallVec;

use super::binding::refuse;

/// The most axes that a kernel can walk beside the two of a plane.
pub(super) const BATCH_AXES: usize = 10;

/// Planes of fewer elements leave most of a block idle.
const SMALL_PLANE: usize = 1024;

/// An axis, with the stride of each operand along it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Axis {
    pub extent: usize,
    pub strides: SmallVec<[isize; 6]>,
    /// Whether it is reduced or scanned.
    pub is_folded: bool,
}

/// What a kernel runs along.
#[derive(Clone, Copy, Debug)]
pub(super) enum Direction<'a> {
    /// Elementwise work: the axis of consecutive memory.
    Innermost,
    /// A reduction of everything: the longest axis, which leaves the fewest partial results.
    Longest,
    Axis(usize),
    /// A reduction of none or several of the axes, but not of all: the longest of those.
    Axes(&'a [usize]),
}

impl Direction<'_> {
    pub fn folds(self, axis: usize) -> bool {
        match self {
            Self::Innermost => false,
            Self::Longest => true,
            Self::Axis(folded) => axis == folded,
            Self::Axes(folded) => folded.contains(&axis),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Planes {
    pub along: Axis,
    pub across: Axis,
    /// The reduced ones first, and then the fastest first.
    pub batch: SmallVec<[Axis; 2]>,
    /// Whether memory is consecutive across the lines, and not along them.
    pub columns: bool,
}

impl Planes {
    /// Follows the memory order of operand `lead`.
    pub fn new(
        mut axes: SmallVec<[Axis; 4]>,
        operands: usize,
        lead: usize,
        direction: Direction,
    ) -> Result<Self> {
        let single =
            |stride| Axis { extent: 1, strides: SmallVec::from_elem(stride, operands), is_folded: false };
        let pace = |axis: &Axis| axis.strides[lead].unsigned_abs();
        let longest = |axes: &[Axis], among: fn(&Axis) -> bool| {
            (0..axes.len()).filter(|&index| among(&axes[index])).max_by_key(|&index| axes[index].extent)
        };
        // An array of one element, or none, keeps its strides, and so the kernel of a longer one.
        let mut fallback = axes.last().map_or_else(|| single(1), |last| Axis { extent: 1, ..last.clone() });
        let chosen = match direction {
            Direction::Axis(axis) => Some(axes.remove(axis)),
            _ if axes.iter().any(|axis| axis.extent == 0) => {
                fallback.extent = 0;
                axes.retain(|axis| !axis.is_folded);
                None
            }
            _ => None,
        };

        axes.retain(|axis| axis.extent != 1);
        axes.sort_by_key(|axis| Reverse(if pace(axis) == 0 { usize::MAX } else { pace(axis) }));
        // A reduced axis never merges with a kept one, since only the kept one moves through the result.
        axes.dedup_by(|inner, outer| {
            let continues = |(&inner_stride, &outer_stride): (&isize, &isize)| {
                inner_stride.checked_mul(inner.extent as isize) == Some(outer_stride)
            };
            let merges = inner.strides.iter().zip(&outer.strides).all(continues);
            if merges {
                *outer = Axis { extent: outer.extent * inner.extent, ..inner.clone() };
            }
            merges
        });

        let along = chosen.or_else(|| match direction {
            Direction::Innermost => axes.pop(),
            _ => longest(&axes, |axis| axis.is_folded).map(|index| axes.remove(index)),
        });
        let along = along.unwrap_or(fallback);
        let columns = !matches!(direction, Direction::Innermost)
            && axes.last().is_some_and(|inner| {
                let large = axes.len() == 1 || inner.extent * along.extent >= SMALL_PLANE;
                large && (1..pace(&along)).contains(&pace(inner))
            });
        let across =
            if columns { axes.pop() } else { longest(&axes, |_| true).map(|index| axes.remove(index)) };
        if axes.len() > BATCH_AXES {
            let limit = BATCH_AXES + 2;
            return Err(refuse(format!("the operands have more than {limit} axes that cannot be merged")));
        }
        axes.sort_by_key(|axis| axis.is_folded);
        Ok(Self {
            along,
            across: across.unwrap_or_else(|| single(0)),
            batch: axes.into_iter().rev().collect(),
            columns,
        })
    }

    pub fn count(&self) -> usize {
        self.batch.iter().map(|axis| axis.extent).product()
    }

    /// The axis of consecutive memory, and the others.
    pub fn by_pace(&self) -> (&Axis, impl Iterator<Item = &Axis>) {
        let (fast, slow) =
            if self.columns { (&self.across, &self.along) } else { (&self.along, &self.across) };
        (fast, self.batch.iter().chain([slow]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The extents along and across, the number of planes, and whether they are columns.
    fn fold(axes: &[(usize, isize)], direction: Direction) -> (usize, usize, usize, bool) {
        let axes = axes.iter().enumerate().map(|(number, &(extent, stride))| Axis {
            extent,
            strides: [stride][..].into(),
            is_folded: direction.folds(number),
        });
        let planes = Planes::new(axes.collect(), 1, 0, direction).unwrap();
        (planes.along.extent, planes.across.extent, planes.count(), planes.columns)
    }

    #[test]
    fn consecutive_axes_merge_in_any_order() {
        assert_eq!(fold(&[(5, 12), (3, 4), (4, 1)], Direction::Innermost), (60, 1, 1, false));
        assert_eq!(fold(&[(4, 1), (1, 7), (5, 4)], Direction::Longest), (20, 1, 1, false));
        assert_eq!(fold(&[(500, 8), (4, 1)], Direction::Innermost), (4, 500, 1, false));
    }

    #[test]
    fn threads_lie_along_consecutive_memory() {
        assert_eq!(fold(&[(500, 8), (4, 1)], Direction::Longest), (500, 4, 1, true));
        assert_eq!(fold(&[(7, 6400), (100, 64), (64, 1)], Direction::Axis(1)), (100, 64, 7, true));
        assert_eq!(fold(&[(7, 6400), (100, 64), (64, 1)], Direction::Axis(2)), (64, 700, 1, false));
        assert_eq!(fold(&[(900, 6), (3, 2), (2, 1)], Direction::Axis(1)), (3, 900, 2, false));
    }
}
