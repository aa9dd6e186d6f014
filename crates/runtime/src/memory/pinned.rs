//! Page-locked host memory, for transfers that overlap with other work.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::Buffer;
use crate::backend::{ALIGNMENT, Memory};
use crate::stream::graph::Step;
use crate::{Device, Error, Result};

/// Host memory that a GPU copies to and from at full speed while the host goes on. Plain memory on the CPU.
///
/// Borrowing its contents, or dropping it, waits for the transfers that are still using it.
pub struct Pinned<T> {
    device: Device,
    memory: Arc<Memory>,
    len: usize,
    values: PhantomData<T>,
}

impl<T: Pod> Pinned<T> {
    /// `len` zeros, for transfers with `device`.
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let (bytes, stream) = (len.saturating_mul(size_of::<T>()), device.stream());
        let memory = Memory::pinned(stream.queue(), bytes)?;
        Ok(Self { device: device.clone(), memory: Arc::new(memory), len, values: PhantomData })
    }

    /// A copy of `values`.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        let mut pinned = Self::zeros(device, values.len())?;
        pinned.as_mut_slice()?.copy_from_slice(values);
        Ok(pinned)
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The values, once the transfers that write them are done.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.wait(false)?;
        // SAFETY: the memory is aligned and initialised, and a new transfer into it needs `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.memory.address as *const T, self.len) })
    }

    /// The values, once every transfer is done.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.wait(true)?;
        // SAFETY: the memory is aligned and initialised, and any new transfer needs a borrow of `self`.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.memory.address as *mut T, self.len) })
    }

    /// Queues a copy of all the values to byte `offset` of `buffer`, and returns without waiting.
    pub fn upload(&self, buffer: &mut Buffer, offset: usize) -> Result<()> {
        buffer.copy_from_memory(offset, (&self.memory, &self.device), 0..self.memory.bytes)
    }

    /// Queues a copy into all the values from byte `offset` of `buffer`, and returns without waiting.
    pub fn download(&mut self, buffer: &Buffer, offset: usize) -> Result<()> {
        let (operation, bytes) = ("download", self.memory.bytes);
        if buffer.device().id() != self.device.id() {
            let (expected, found) = (format!("a buffer on {}", self.device.id()), format!("{buffer:?}"));
            return Err(Error::Mismatch { operation, expected, found });
        }
        let step = Step::Copy {
            to: self.memory.address,
            from: buffer.memory().span(operation, offset, bytes)?,
            bytes,
        };
        // SAFETY: both ranges are inside their memory, and the host's next access waits for the copy.
        unsafe { step.submit(&self.device.stream(), &[(buffer.memory(), false), (&self.memory, true)]) }
    }

    fn wait(&self, writes: bool) -> Result<()> {
        self.device.stream().refuse_while_capturing("borrow pinned memory")?;
        self.memory.wait_on_host(writes)
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pinned({} values for {})", self.len, self.device.id())
    }
}
