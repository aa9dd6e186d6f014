//! Queues of work, and the events that order and time them.

pub(crate) mod graph;

use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use self::graph::Recorder;
use crate::backend::{self, Queue};
use crate::{Device, DeviceId, Error, Result};

thread_local! {
    /// The streams that this thread is inside a [`Stream::scope`] of, innermost last.
    static SCOPES: RefCell<Vec<Stream>> = const { RefCell::new(Vec::new()) };
}

/// A queue of work on one device. On a GPU the work runs later, in order; on the CPU it runs at once.
///
/// Work on different streams may overlap. A buffer remembers the streams that used it, and work on another
/// waits where it must, so moving a buffer between streams needs no event.
#[derive(Clone)]
pub struct Stream {
    queue: Queue,
    /// Set on the stream that stands in for the real one during [`Device::capture`].
    recorder: Option<Arc<Recorder>>,
}

impl Device {
    /// The stream that this thread's work goes to: that of the innermost [`Stream::scope`], or the default.
    pub fn stream(&self) -> Stream {
        self.with_stream(Stream::clone)
    }

    #[inline]
    pub(crate) fn with_stream<R>(&self, work: impl FnOnce(&Stream) -> R) -> R {
        let innermost = |scopes: &RefCell<Vec<Stream>>| {
            scopes.borrow().iter().rfind(|it| it.device_id() == self.id()).cloned()
        };
        let scoped = SCOPES.try_with(innermost).ok().flatten();
        work(scoped.as_ref().unwrap_or(self.default_stream()))
    }
}

impl Stream {
    /// A new stream on `device`.
    pub fn new(device: &Device) -> Result<Self> {
        device.backend().new_queue().map(Self::of)
    }

    /// Wraps another library's `CUstream` or `cudaStream_t`. Null is CUDA's default stream, and
    /// `CU_STREAM_PER_THREAD` is that of the calling thread.
    ///
    /// `owner` is kept until the last buffer that was used on the stream lets go of it. Pass `()` if there is none.
    ///
    /// # Safety
    /// `handle` must be a stream of `device`'s primary context, and stay one until `owner` is dropped.
    pub unsafe fn from_raw(
        device: &Device,
        handle: *mut c_void,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        // SAFETY: the caller promises that `handle` is a stream of this device for as long as `owner` lives.
        unsafe { device.backend().borrow_queue(handle, Box::new(owner)) }.map(Self::of)
    }

    /// The `CUstream`, or `None` on the CPU.
    pub fn as_raw(&self) -> Option<*mut c_void> {
        self.queue.as_raw()
    }

    /// The device that runs this stream.
    #[inline]
    pub fn device_id(&self) -> DeviceId {
        self.queue.device_id()
    }

    /// Runs `work` with this as the current stream of its device on this thread.
    ///
    /// Every launch, copy and allocation inside goes to this stream, those of libraries included.
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                drop(SCOPES.with_borrow_mut(Vec::pop));
            }
        }
        SCOPES.with_borrow_mut(|scopes| scopes.push(self.clone()));
        let _leave = Leave;
        work()
    }

    /// Waits for the work queued so far, and reports a fault that it caused.
    pub fn synchronize(&self) -> Result<()> {
        self.refuse_while_capturing("wait for a stream")?;
        self.queue.synchronize()
    }

    /// An event that completes when the work queued so far has.
    pub fn record(&self) -> Result<Event> {
        self.refuse_while_capturing("record an event")?;
        self.queue.record().map(Event)
    }

    /// Makes later work on this stream wait for `event`, which may be of another device.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.refuse_while_capturing("wait for an event")?;
        self.queue.wait(&event.0)
    }

    /// Runs `work` in the [`scope`](Self::scope) of this stream, and returns how long the device took over it.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let start = self.record()?;
        self.scope(work)?;
        self.record()?.elapsed_since(&start)
    }

    pub(crate) fn of(queue: Queue) -> Self {
        Self { queue, recorder: None }
    }

    pub(crate) fn with_recorder(&self, recorder: Option<Arc<Recorder>>) -> Self {
        Self { queue: self.queue.clone(), recorder }
    }

    #[inline]
    pub(crate) fn queue(&self) -> &Queue {
        &self.queue
    }

    #[inline]
    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_deref()
    }

    pub(crate) fn refuse_while_capturing(&self, operation: &'static str) -> Result<()> {
        match self.recorder {
            Some(_) => Err(Error::Unsupported {
                operation,
                reason: "a graph is being captured, so nothing runs yet".into(),
            }),
            None => Ok(()),
        }
    }

    #[inline]
    pub(crate) fn expect_device(&self, operation: &'static str, device: DeviceId) -> Result<()> {
        if self.device_id() == device {
            return Ok(());
        }
        Err(Error::Mismatch {
            operation,
            expected: format!("a stream of {device}"),
            found: format!("one of {}", self.device_id()),
        })
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("device", &self.device_id()).field("handle", &self.as_raw()).finish()
    }
}

/// A point in a [`Stream`].
pub struct Event(backend::Event);

impl Event {
    /// Waits until the stream has reached this point.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// Whether the stream has reached this point.
    pub fn is_complete(&self) -> Result<bool> {
        self.0.is_complete()
    }

    /// Waits for both events, and returns the time from `start` to this one, or zero if `start` is the later.
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        self.0.elapsed_since(&start.0)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}
