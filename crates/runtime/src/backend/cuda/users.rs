//! Orders the streams that use one piece of memory.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Stream;
use crate::Result;

/// The streams that may still have work on a piece of memory.
pub(crate) struct Users {
    /// The address of the writer while there are no readers, so that staying on one stream takes no lock.
    only: AtomicUsize,
    streams: Mutex<Streams>,
}

struct Streams {
    writer: Arc<Stream>,
    /// Each has already waited for the writer.
    readers: Vec<Arc<Stream>>,
}

impl Users {
    pub fn new(writer: Arc<Stream>) -> Self {
        Self {
            only: Arc::as_ptr(&writer).addr().into(),
            streams: Mutex::new(Streams { writer, readers: Vec::new() }),
        }
    }

    /// Orders the next work on `stream` after the work that it conflicts with. Reads do not wait for reads.
    #[inline]
    pub fn admit(&self, stream: &Arc<Stream>, writes: bool) -> Result<()> {
        if self.only.load(Ordering::Acquire) == Arc::as_ptr(stream).addr() {
            return Ok(());
        }
        self.admit_another(stream, writes)
    }

    fn admit_another(&self, stream: &Arc<Stream>, writes: bool) -> Result<()> {
        let mut streams = self.lock();
        if writes {
            streams.all().try_for_each(|user| stream.follow(user))?;
            *streams = Streams { writer: stream.clone(), readers: Vec::new() };
            self.only.store(Arc::as_ptr(stream).addr(), Ordering::Release);
        } else if !streams.all().any(|user| user.is(stream)) {
            stream.follow(&streams.writer)?;
            streams.forget_dropped_readers()?;
            streams.readers.push(stream.clone());
            self.only.store(0, Ordering::Release);
        }
        Ok(())
    }

    /// Blocks until the host may read, or also write.
    pub fn wait_on_host(&self, writes: bool) -> Result<()> {
        let streams = self.lock();
        if writes {
            streams.all().try_for_each(|user| user.synchronize())
        } else {
            streams.writer.synchronize()
        }
    }

    /// A stream whose next work comes after every use.
    pub fn join(&self) -> Result<Arc<Stream>> {
        let writer = self.lock().writer.clone();
        self.admit(&writer, true).map(|()| writer)
    }

    fn lock(&self) -> MutexGuard<'_, Streams> {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Streams {
    fn all(&self) -> impl Iterator<Item = &Arc<Stream>> {
        std::iter::once(&self.writer).chain(&self.readers)
    }

    /// Keeps the list short when memory is read on a new stream each time. The writer inherits the waiting.
    fn forget_dropped_readers(&mut self) -> Result<()> {
        while let Some(index) = self.readers.iter().position(|reader| Arc::strong_count(reader) == 1) {
            self.writer.follow(&self.readers[index])?;
            self.readers.swap_remove(index);
        }
        Ok(())
    }
}
