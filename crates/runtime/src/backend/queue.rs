//! How each back end runs and orders work: queues, events and graphs.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cuda;
use crate::{DeviceId, Error, Result};

/// Where a stream's work goes.
#[derive(Clone)]
pub(crate) enum Queue {
    /// Work runs at once, so there is nothing to wait for.
    Cpu,
    Cuda(Arc<cuda::Stream>),
}

/// Another library's stream, borrowed for one launch.
pub(crate) type ForeignQueue = cuda::Stream;

impl Queue {
    #[inline]
    pub fn device_id(&self) -> DeviceId {
        match self {
            Self::Cpu => DeviceId::Cpu,
            Self::Cuda(stream) => stream.context.info.id,
        }
    }

    pub fn as_raw(&self) -> Option<*mut c_void> {
        match self {
            Self::Cpu => None,
            Self::Cuda(stream) => Some(stream.handle().0),
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda(stream) => stream.synchronize(),
        }
    }

    pub fn record(&self) -> Result<Event> {
        match self {
            Self::Cpu => Ok(Event::Cpu(Instant::now())),
            Self::Cuda(stream) => stream.record(true).map(Event::Cuda),
        }
    }

    pub fn wait(&self, event: &Event) -> Result<()> {
        match (self, event) {
            (Self::Cuda(stream), Event::Cuda(event)) => stream.wait(event),
            (Self::Cpu, _) | (_, Event::Cpu(_)) => event.synchronize(),
        }
    }

    /// The two streams that must wait for each other around a launch, unless they are the same.
    #[inline]
    pub fn fence_with<'a>(&'a self, theirs: &'a ForeignQueue) -> Option<Fence<'a>> {
        match self {
            Self::Cpu => None,
            Self::Cuda(ours) => (!ours.is(theirs)).then_some(Fence { ours, theirs }),
        }
    }

    /// # Safety
    /// Both ranges must be reachable from this queue's device, and stay valid until the copy is done.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller keeps both ranges valid. The CPU's addresses are the host's.
        unsafe {
            match self {
                Self::Cpu => (to as *mut u8).copy_from(from as *const u8, bytes),
                Self::Cuda(stream) => stream.copy(to, from, bytes)?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// The range must be memory of this queue's device, and stay valid until it is filled.
    pub unsafe fn fill(&self, to: u64, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller keeps the range valid. The CPU's addresses are the host's.
        unsafe {
            match self {
                Self::Cpu => (to as *mut u8).write_bytes(byte, bytes),
                Self::Cuda(stream) => stream.fill(to, byte, bytes)?,
            }
        }
        Ok(())
    }
}

/// Orders a launch on our stream as if it ran on another library's.
pub(crate) struct Fence<'a> {
    ours: &'a cuda::Stream,
    theirs: &'a cuda::Stream,
}

impl Fence<'_> {
    pub fn before_launch(&self) -> Result<()> {
        self.ours.follow(self.theirs)
    }

    pub fn after_launch(&self) -> Result<()> {
        self.theirs.follow(self.ours)
    }
}

/// A point in a [`Queue`].
pub(crate) enum Event {
    Cpu(Instant),
    Cuda(cuda::Event),
}

impl Event {
    pub fn synchronize(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Cuda(event) => event.synchronize(),
        }
    }

    pub fn is_complete(&self) -> Result<bool> {
        match self {
            Self::Cpu(_) => Ok(true),
            Self::Cuda(event) => event.is_complete(),
        }
    }

    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        match (self, start) {
            (Self::Cpu(end), Self::Cpu(start)) => Ok(end.duration_since(*start)),
            (Self::Cuda(end), Self::Cuda(start)) if std::ptr::eq(end.context, start.context) => {
                Ok(Duration::from_secs_f64(f64::from(end.milliseconds_since(start)?.max(0.0)) / 1e3))
            }
            _ => Err(Error::Unsupported {
                operation: "time two events",
                reason: "they are of different devices".into(),
            }),
        }
    }
}

/// Recorded work, in the form that a back end launches fastest.
pub(crate) enum Graph {
    /// The CPU runs the steps again.
    Cpu,
    Cuda(cuda::Graph),
}

impl Graph {
    /// `issue` gives a queue the steps that the graph was built from.
    ///
    /// # Safety
    /// `queue` must be of the graph's device, and every step must be safe to do now.
    pub unsafe fn launch(&self, queue: &Queue, issue: impl FnOnce(&Queue) -> Result<()>) -> Result<()> {
        match (self, queue) {
            (Self::Cpu, _) => issue(queue),
            // SAFETY: the caller promises that every step is safe to do now.
            (Self::Cuda(graph), Queue::Cuda(stream)) => unsafe { graph.launch(stream) },
            (Self::Cuda(_), Queue::Cpu) => unreachable!("a graph is launched on its own device"),
        }
    }
}
