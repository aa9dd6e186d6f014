//! The shape of a launch.

use std::fmt;

/// The extent of a grid or a block. Made from `x`, `(x, y)`, `(x, y, z)` or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Dim3 {
    /// The extent along x.
    pub x: u32,
    /// The extent along y.
    pub y: u32,
    /// The extent along z.
    pub z: u32,
}

impl Dim3 {
    /// The product of the extents, saturating.
    pub fn count(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(self.z.into())
    }
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim3 {
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

/// How many blocks a launch has, how many threads each, and how much dynamic shared memory.
///
/// A grid of no blocks is a launch that does nothing, so empty arrays need no special case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grid {
    /// CUDA's `gridDim`.
    pub blocks: Dim3,
    /// CUDA's `blockDim`.
    pub threads: Dim3,
    /// Bytes of `extern __shared__` memory for each block.
    pub shared_bytes: usize,
    /// Whether all blocks run at once, so that they may wait for each other.
    pub is_cooperative: bool,
}

impl Grid {
    /// `blocks` blocks of `threads` threads, like `<<<blocks, threads>>>`.
    pub fn new(blocks: impl Into<Dim3>, threads: impl Into<Dim3>) -> Self {
        Self { blocks: blocks.into(), threads: threads.into(), shared_bytes: 0, is_cooperative: false }
    }

    /// Enough blocks of 256 threads to give each of `items` a thread.
    pub fn covering(items: usize) -> Self {
        Self::covering_with(items, 256)
    }

    /// Enough blocks of `threads` threads to give each of `items` a thread.
    pub fn covering_with(items: usize, threads: u32) -> Self {
        // A count that does not fit saturates to one that every device refuses.
        let blocks = items.div_ceil(threads.max(1) as usize);
        Self::new(u32::try_from(blocks).unwrap_or(u32::MAX), threads)
    }

    /// Gives each block `bytes` of dynamic shared memory. More than 48 KB needs no further step.
    #[must_use]
    pub fn shared(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    /// Chooses a cooperative launch, in which the kernel may call `cooperative_groups::this_grid().sync()`.
    ///
    /// All blocks then run at once, so there can be no more than the device holds.
    #[must_use]
    pub fn cooperative(self, is_cooperative: bool) -> Self {
        Self { is_cooperative, ..self }
    }
}
