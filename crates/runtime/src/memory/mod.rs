//! Memory on a device, who frees it, and when.

mod buffer;
pub(crate) mod exposed;
mod pinned;

use std::alloc::Layout;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use buffer::{Buffer, Lender};
pub use pinned::Pinned;

use crate::{Error, Result, Stream, cuda};

/// What CUDA guarantees, and so what kernels assume.
const ALIGNMENT: usize = 256;

/// An allocation, shared by the buffers and graphs that use it.
pub(crate) struct Memory {
    pub address: u64,
    pub bytes: usize,
    backing: Backing,
    /// `None` on the CPU, where no work outlasts its call.
    users: Option<cuda::Users>,
    is_exposed: AtomicBool,
}

enum Backing {
    Host {
        start: usize,
        layout: Layout,
    },
    Gpu(cuda::Allocation),
    Pinned {
        _allocation: cuda::PinnedAllocation,
    },
    /// Another library's. `stream` is where that library orders its own use and freeing of it.
    Lent {
        owner: Option<Box<dyn Any + Send + Sync>>,
        stream: Option<Arc<cuda::Stream>>,
    },
}

impl Memory {
    fn new(address: u64, bytes: usize, backing: Backing, stream: &Stream) -> Self {
        let users = stream.queue().map(|queue| cuda::Users::new(queue.clone()));
        Self { address, bytes, backing, users, is_exposed: AtomicBool::new(false) }
    }

    /// Zeroed on the CPU, arbitrary on a GPU.
    fn allocate(stream: &Stream, bytes: usize) -> Result<Self> {
        if let Some(queue) = stream.queue() {
            let allocation = cuda::Allocation::new(queue, bytes)?;
            return Ok(Self::new(allocation.address, bytes, Backing::Gpu(allocation), stream));
        }
        // Aligning by hand lets the allocator return untouched zero pages, where it would otherwise clear them.
        let exhausted = || Error::OutOfMemory { device: "cpu".into(), bytes };
        let layout = Layout::array::<u8>(bytes.saturating_add(ALIGNMENT)).map_err(|_| exhausted())?;
        // SAFETY: the size is not zero.
        let start = unsafe { std::alloc::alloc_zeroed(layout) } as usize;
        if start == 0 {
            return Err(exhausted());
        }
        Ok(Self::new(
            start.next_multiple_of(ALIGNMENT) as u64,
            bytes,
            Backing::Host { start, layout },
            stream,
        ))
    }

    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.address..self.address + self.bytes as u64
    }

    /// Whether this is a borrow with no owner that could extend it.
    pub fn is_scoped(&self) -> bool {
        matches!(self.backing, Backing::Lent { owner: None, .. })
    }

    /// Orders the next work on `stream` after the conflicting work on other streams.
    #[inline]
    pub fn admit(&self, stream: &Stream, writes: bool) -> Result<()> {
        match (&self.users, stream.queue()) {
            (Some(users), Some(queue)) => users.admit(queue, writes),
            _ => Ok(()),
        }
    }

    fn wait_on_host(&self, writes: bool) -> Result<()> {
        self.users.as_ref().map_or(Ok(()), |users| users.wait_on_host(writes))
    }

    /// The address of `bytes` bytes at `offset`, if they lie inside.
    fn span(&self, operation: &'static str, offset: usize, bytes: usize) -> Result<u64> {
        if offset.checked_add(bytes).is_some_and(|end| end <= self.bytes) {
            return Ok(self.address + offset as u64);
        }
        let expected = format!("a range within the buffer's {} bytes", self.bytes);
        Err(Error::Mismatch { operation, expected, found: format!("{bytes} bytes at offset {offset}") })
    }
}

impl Drop for Memory {
    // Errors are ignored: they mean that the context has faulted, and then no kernel is running.
    fn drop(&mut self) {
        match (&self.backing, &self.users) {
            // SAFETY: allocated with this layout, and this was the last user.
            (&Backing::Host { start, layout }, _) => unsafe { std::alloc::dealloc(start as *mut u8, layout) },
            (Backing::Gpu(allocation), Some(users)) => {
                if let Ok(stream) = users.join() {
                    // SAFETY: `stream` has waited for every use.
                    unsafe { allocation.free(&stream) };
                }
            }
            (Backing::Lent { stream: Some(stream), .. }, Some(users)) => drop(users.admit(stream, true)),
            (_, Some(users)) => drop(users.wait_on_host(true)),
            (_, None) => {}
        }
    }
}
