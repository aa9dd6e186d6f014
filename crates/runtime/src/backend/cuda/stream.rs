//! CUDA streams, events and graphs.

use std::any::Any;
use std::ffi::{c_uint, c_void};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use super::Context;
use super::driver::{Handle, NOT_READY, call};
use crate::Result;

pub(crate) struct Stream {
    pub context: &'static Context,
    handle: Handle,
    /// Set for CUDA's per-thread default stream, whose handle means another stream on each thread.
    thread: Option<ThreadId>,
    /// What keeps another library's stream alive. Ours have none, and are destroyed on drop.
    lender: Option<Box<dyn Any + Send + Sync>>,
}

impl Stream {
    /// A stream that runs independently of CUDA's null stream.
    pub fn new(context: &'static Context) -> Result<Self> {
        Self::with_flags(context, 1)
    }

    pub(super) fn blocking(context: &'static Context) -> Result<Self> {
        Self::with_flags(context, 0)
    }

    fn with_flags(context: &'static Context, flags: c_uint) -> Result<Self> {
        let (_current, mut handle) = (context.enter()?, Handle::default());
        // SAFETY: writes one handle.
        unsafe { call!(context.driver, cuStreamCreate(&mut handle, flags)) }?;
        Ok(Self { context, handle, thread: None, lender: None })
    }

    /// # Safety
    /// `handle` must be a stream of `context` for as long as `lender` lives.
    pub unsafe fn borrowed(
        context: &'static Context,
        handle: *mut c_void,
        lender: Box<dyn Any + Send + Sync>,
    ) -> Self {
        const PER_THREAD: usize = 2;
        let thread = (handle.addr() == PER_THREAD).then(|| thread::current().id());
        Self { context, handle: Handle(handle), thread, lender: Some(lender) }
    }

    /// For another thread's default stream this is the null stream, which CUDA orders with it in both directions.
    #[inline]
    pub fn handle(&self) -> Handle {
        if self.thread.is_some_and(|owner| owner != thread::current().id()) {
            Handle::default()
        } else {
            self.handle
        }
    }

    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        (self.handle, self.thread) == (other.handle, other.thread)
            && std::ptr::eq(self.context, other.context)
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the stream is alive.
        unsafe { call!(self.context.driver, cuStreamSynchronize(self.handle())) }
    }

    pub fn record(&self, timed: bool) -> Result<Event> {
        const DISABLE_TIMING: c_uint = 2;
        let (context, mut handle) = (self.context, Handle::default());
        let _current = context.enter()?;
        // SAFETY: writes one handle.
        unsafe { call!(context.driver, cuEventCreate(&mut handle, if timed { 0 } else { DISABLE_TIMING })) }?;
        let event = Event { context, handle };
        // SAFETY: both are alive and of this context.
        unsafe { call!(context.driver, cuEventRecord(handle, self.handle())) }?;
        Ok(event)
    }

    pub fn wait(&self, event: &Event) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: both are alive.
        unsafe { call!(self.context.driver, cuStreamWaitEvent(self.handle(), event.handle, 0)) }
    }

    /// Makes later work on this stream wait for the work now on `other`.
    #[inline]
    pub fn follow(&self, other: &Self) -> Result<()> {
        if self.is(other) { Ok(()) } else { self.wait(&other.record(false)?) }
    }

    /// # Safety
    /// Both ranges, in host or device memory, must stay valid until the stream has done the copy.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller keeps both ranges valid until the copy is done.
        unsafe { call!(self.context.driver, cuMemcpyAsync(to, from, bytes, self.handle())) }
    }

    /// # Safety
    /// The range must stay valid device memory until the stream has filled it.
    pub unsafe fn fill(&self, to: u64, byte: u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller keeps the range valid until it is filled.
        unsafe { call!(self.context.driver, cuMemsetD8Async(to, byte, bytes, self.handle())) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.lender.is_none() {
            // SAFETY: the stream is ours. The driver finishes its queued work first.
            self.context.release(|driver| unsafe { (driver.cuStreamDestroy_v2)(self.handle) });
        }
    }
}

pub(crate) struct Event {
    pub context: &'static Context,
    handle: Handle,
}

impl Event {
    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the event is alive.
        unsafe { call!(self.context.driver, cuEventSynchronize(self.handle)) }
    }

    pub fn is_complete(&self) -> Result<bool> {
        let _current = self.context.enter()?;
        // SAFETY: the event is alive.
        match unsafe { (self.context.driver.cuEventQuery)(self.handle) } {
            NOT_READY => Ok(false),
            status => self.context.driver.check("cuEventQuery", status).map(|()| true),
        }
    }

    pub fn milliseconds_since(&self, start: &Self) -> Result<f32> {
        start.synchronize()?;
        self.synchronize()?;
        let (_current, mut elapsed) = (self.context.enter()?, 0.0);
        // SAFETY: both events are alive, and the call writes one float.
        unsafe { call!(self.context.driver, cuEventElapsedTime(&mut elapsed, start.handle, self.handle)) }?;
        Ok(elapsed)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours. The driver keeps it for the streams that still wait on it.
        self.context.release(|driver| unsafe { (driver.cuEventDestroy_v2)(self.handle) });
    }
}

pub(crate) struct Graph {
    context: &'static Context,
    /// Graphs are the one kind of driver object that two threads may not use at once.
    executable: Mutex<Handle>,
}

impl Graph {
    /// Turns what `issue` puts on a private stream into a graph.
    pub fn capture(
        context: &'static Context,
        issue: impl FnOnce(&Arc<Stream>) -> Result<()>,
    ) -> Result<Self> {
        const RELAXED: i32 = 2;
        let (driver, stream) = (context.driver, Arc::new(Stream::new(context)?));
        let (mut graph, mut executable) = (Handle::default(), Handle::default());
        let _no_device_wait = context.capturing.write().unwrap_or_else(PoisonError::into_inner);
        let _current = context.enter()?;
        // SAFETY: the stream is private, its capture is always ended, and the graph is destroyed once.
        unsafe {
            call!(driver, cuStreamBeginCapture_v2(stream.handle, RELAXED))?;
            let issued = issue(&stream);
            let ended = call!(driver, cuStreamEndCapture(stream.handle, &mut graph));
            let instantiate = |()| call!(driver, cuGraphInstantiateWithFlags(&mut executable, graph, 0));
            let built = issued.and(ended).and_then(instantiate);
            if !graph.0.is_null() {
                (driver.cuGraphDestroy)(graph);
            }
            built?;
        }
        Ok(Self { context, executable: Mutex::new(executable) })
    }

    /// # Safety
    /// Everything that was captured must be safe to do now.
    pub unsafe fn launch(&self, stream: &Stream) -> Result<()> {
        let executable = self.executable.lock().unwrap_or_else(PoisonError::into_inner);
        let _current = self.context.enter()?;
        // SAFETY: the graph is locked, and the caller promises that its work is safe to do now.
        unsafe { call!(self.context.driver, cuGraphLaunch(*executable, stream.handle())) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        let executable = *self.executable.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the graph is ours. The driver lets a running launch finish.
        self.context.release(|driver| unsafe { (driver.cuGraphExecDestroy)(executable) });
    }
}
