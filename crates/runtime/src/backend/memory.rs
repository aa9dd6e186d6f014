//! How each back end allocates memory, orders its use and frees it.

use std::alloc::Layout;
use std::any::Any;
use std::sync::atomic::AtomicBool;

use super::{Backend, Queue, cuda};
use crate::{Error, Result};

/// What CUDA guarantees, and so what kernels assume.
pub(crate) const ALIGNMENT: usize = 256;

/// An allocation, shared by the buffers and graphs that use it.
pub(crate) struct Memory {
    pub address: u64,
    pub bytes: usize,
    backing: Backing,
    users: Users,
    /// Whether a program has asked for its address.
    pub is_exposed: AtomicBool,
}

/// The queues that may still have work on a piece of memory.
enum Users {
    /// No work outlasts its call.
    Cpu,
    Cuda(cuda::Users),
}

enum Backing {
    Host { start: usize, layout: Layout },
    Gpu(cuda::Allocation),
    Pinned { _allocation: cuda::PinnedAllocation },
    Lent { owner: Option<Box<dyn Any + Send + Sync>>, queue: Option<Queue> },
}

impl Memory {
    fn new(address: u64, bytes: usize, backing: Backing, first_user: &Queue) -> Self {
        let users = match first_user {
            Queue::Cpu => Users::Cpu,
            Queue::Cuda(stream) => Users::Cuda(cuda::Users::new(stream.clone())),
        };
        Self { address, bytes, backing, users, is_exposed: AtomicBool::new(false) }
    }

    /// Zeroed on the CPU, arbitrary on a GPU.
    pub fn allocate(queue: &Queue, bytes: usize) -> Result<Self> {
        match queue {
            Queue::Cpu => Self::on_host(bytes),
            Queue::Cuda(stream) => {
                let allocation = cuda::Allocation::new(stream, bytes)?;
                Ok(Self::new(allocation.address, bytes, Backing::Gpu(allocation), queue))
            }
        }
    }

    /// Zeroed host memory that the queue's device copies to and from at full speed.
    pub fn pinned(queue: &Queue, bytes: usize) -> Result<Self> {
        match queue {
            Queue::Cpu => Self::on_host(bytes),
            Queue::Cuda(stream) => {
                let allocation = cuda::PinnedAllocation::zeroed(stream.context, bytes)?;
                Ok(Self::new(allocation.address, bytes, Backing::Pinned { _allocation: allocation }, queue))
            }
        }
    }

    /// Another library's memory. `queue` is where that library orders its own use and freeing of it.
    pub fn lent(
        address: u64,
        bytes: usize,
        owner: Option<Box<dyn Any + Send + Sync>>,
        queue: Option<Queue>,
        first_user: &Queue,
    ) -> Self {
        Self::new(address, bytes, Backing::Lent { owner, queue }, first_user)
    }

    fn on_host(bytes: usize) -> Result<Self> {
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
            &Queue::Cpu,
        ))
    }

    pub fn addresses(&self) -> std::ops::Range<u64> {
        self.address..self.address + self.bytes as u64
    }

    /// Whether this is a borrow with no owner that could extend it.
    pub fn is_scoped(&self) -> bool {
        matches!(self.backing, Backing::Lent { owner: None, .. })
    }

    /// Orders the next work on `queue` after the conflicting work on other queues.
    #[inline]
    pub fn admit(&self, queue: &Queue, writes: bool) -> Result<()> {
        match (&self.users, queue) {
            (Users::Cuda(users), Queue::Cuda(stream)) => users.admit(stream, writes),
            (Users::Cpu, _) | (_, Queue::Cpu) => Ok(()),
        }
    }

    /// Blocks until the host may read, or also write.
    pub fn wait_on_host(&self, writes: bool) -> Result<()> {
        match &self.users {
            Users::Cpu => Ok(()),
            Users::Cuda(users) => users.wait_on_host(writes),
        }
    }

    /// Whether it was made for this kind of back end.
    pub fn belongs_to(&self, backend: Backend) -> bool {
        matches!((&self.users, backend), (Users::Cpu, Backend::Cpu) | (Users::Cuda(_), Backend::Cuda(_)))
    }

    /// The address of `bytes` bytes at `offset`, if they lie inside.
    pub fn span(&self, operation: &'static str, offset: usize, bytes: usize) -> Result<u64> {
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
            (Backing::Gpu(allocation), Users::Cuda(users)) => {
                if let Ok(stream) = users.join() {
                    // SAFETY: `stream` has waited for every use.
                    unsafe { allocation.free(&stream) };
                }
            }
            (Backing::Lent { queue: Some(Queue::Cuda(stream)), .. }, Users::Cuda(users)) => {
                drop(users.admit(stream, true))
            }
            (_, Users::Cuda(users)) => drop(users.wait_on_host(true)),
            (_, Users::Cpu) => {}
        }
    }
}
