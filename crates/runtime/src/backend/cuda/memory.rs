//! GPU and pinned allocations.

use std::ffi::c_int;

use super::driver::OUT_OF_MEMORY;
use super::{Context, Stream};
use crate::{Error, Result};

/// Device memory, usable on the stream that it was allocated on.
pub(crate) struct Allocation {
    pub address: u64,
}

impl Allocation {
    pub fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        let (context, mut address) = (stream.context, 0);
        let (driver, _current) = (context.driver, context.enter()?);
        // SAFETY: writes one address. The pool and the stream are of this context.
        let mut allocate = || unsafe {
            match context.pool {
                Some(pool) => {
                    (driver.cuMemAllocFromPoolAsync)(&mut address, bytes.max(1), pool, stream.handle())
                }
                None => (driver.cuMemAlloc_v2)(&mut address, bytes.max(1)),
            }
        };
        let mut status = OUT_OF_MEMORY;
        if Some(bytes) <= context.info.memory_bytes {
            status = allocate();
            if status == OUT_OF_MEMORY {
                context.trim()?;
                status = allocate();
            }
        }
        check(context, "allocating GPU memory", status, bytes).map(|()| Self { address })
    }

    /// # Safety
    /// Every use must come before the next work on `stream`, and this is called once.
    pub unsafe fn free(&self, stream: &Stream) {
        // SAFETY: the caller frees it once, on a stream that has waited for every use.
        stream.context.release(|driver| unsafe {
            if stream.context.pool.is_some() {
                return (driver.cuMemFreeAsync)(self.address, stream.handle());
            }
            (driver.cuStreamSynchronize)(stream.handle());
            (driver.cuMemFree_v2)(self.address)
        });
    }
}

/// Page-locked host memory. Its owner waits for the copies that use it before dropping it.
pub(crate) struct PinnedAllocation {
    context: &'static Context,
    pub address: u64,
}

impl PinnedAllocation {
    pub fn zeroed(context: &'static Context, bytes: usize) -> Result<Self> {
        let (_current, mut pointer) = (context.enter()?, std::ptr::null_mut());
        // SAFETY: writes one pointer, to `bytes` writable bytes if it succeeds.
        unsafe {
            let status = (context.driver.cuMemHostAlloc)(&mut pointer, bytes.max(1), 0);
            check(context, "allocating pinned memory", status, bytes)?;
            pointer.cast::<u8>().write_bytes(0, bytes);
        }
        Ok(Self { context, address: pointer as u64 })
    }
}

impl Drop for PinnedAllocation {
    fn drop(&mut self) {
        // SAFETY: the memory is ours and no longer in use.
        self.context.release(|driver| unsafe { (driver.cuMemFreeHost)(self.address as *mut _) });
    }
}

fn check(context: &Context, call: &'static str, status: c_int, bytes: usize) -> Result<()> {
    match status {
        OUT_OF_MEMORY => Err(Error::OutOfMemory { device: context.info.id.to_string(), bytes }),
        _ => context.driver.check(call, status),
    }
}
