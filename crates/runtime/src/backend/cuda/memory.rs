//! GPU and pinned allocations.

use std::ffi::c_int;

use super::driver::OUT_OF_MEMORY;
use super::{Context, Stream};
use crate::{Error, Result};

/// Device memory, usable on the stream that it was allocated on.
pub(crate) struct Allocation {
    pub address: u64,
    is_pooled: bool,
}

impl Allocation {
    /// From the pool if it can. A pool may run out long before the card does, as on a Jetson.
    pub fn new(stream: &Stream, bytes: usize) -> Result<Self> {
        const CALL: &str = "allocating GPU memory";
        let (context, mut address) = (stream.context, 0);
        let (driver, _current) = (context.driver, context.enter()?);
        if Some(bytes) > context.info.memory_bytes {
            check(context, CALL, OUT_OF_MEMORY, bytes)?;
        }
        if let Some(pool) = context.pool {
            // SAFETY: writes one address. The pool and the stream are of this context.
            let mut allocate = || unsafe {
                (driver.cuMemAllocFromPoolAsync)(&mut address, bytes.max(1), pool, stream.handle())
            };
            let mut status = allocate();
            if status == OUT_OF_MEMORY && context.trim().is_ok() {
                status = allocate();
            }
            if status == 0 {
                return Ok(Self { address, is_pooled: true });
            }
        }
        // SAFETY: writes one address.
        let status = unsafe { (driver.cuMemAlloc_v2)(&mut address, bytes.max(1)) };
        check(context, CALL, status, bytes).map(|()| Self { address, is_pooled: false })
    }

    /// # Safety
    /// Every use must come before the next work on `stream`, and this is called once.
    pub unsafe fn free(&self, stream: &Stream) {
        // SAFETY: the caller frees it once, on a stream that has waited for every use.
        stream.context.release(|driver| unsafe {
            if self.is_pooled {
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
