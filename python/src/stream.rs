//! `Stream` and `Event`, and the choice of the stream that a call runs on.

use std::cell::{Cell, RefCell};

use kernsmith::DeviceId;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device;
use crate::error::{Failure, Result};
use crate::long_call::detached;

thread_local! {
    /// The streams whose `with` block this thread is in, innermost last.
    static ENTERED: RefCell<Vec<kernsmith::Stream>> = const { RefCell::new(Vec::new()) };
    /// The device whose work this thread is recording as a graph.
    static RECORDING: Cell<Option<DeviceId>> = const { Cell::new(None) };
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Stream>()?;
    module.add_class::<Event>()
}

/// The stream for work on `device`: that of the innermost `with` block, or else the first of `of_arrays` that is
/// of this device, or else the default.
#[inline]
pub fn choose<'a>(
    device: &kernsmith::Device,
    of_arrays: impl IntoIterator<Item = &'a kernsmith::Stream>,
) -> kernsmith::Stream {
    let is_ours = |stream: &&kernsmith::Stream| stream.device_id() == device.id();
    ENTERED
        .with_borrow(|entered| entered.iter().rfind(is_ours).cloned())
        .or_else(|| of_arrays.into_iter().find(is_ours).cloned())
        .unwrap_or_else(|| device.stream())
}

/// Runs `work` without the GIL, on the current stream of `device`.
pub fn run<T: Send>(
    py: Python<'_>,
    device: &kernsmith::Device,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let stream = choose(device, []);
    detached(py, || stream.scope(work))
}

/// Runs `work` inside a `with` block of `recorder`, the stream that stands in for the real one in a graph.
pub fn recording<T>(recorder: kernsmith::Stream, work: impl FnOnce() -> T) -> T {
    let depth = ENTERED.with_borrow(Vec::len);
    let outer = RECORDING.replace(Some(recorder.device_id()));
    ENTERED.with_borrow_mut(|entered| entered.push(recorder));
    let outcome = work();
    RECORDING.set(outer);
    ENTERED.with_borrow_mut(|entered| entered.truncate(depth));
    outcome
}

/// Whether this thread is in the `with` block of one of our streams, or is recording a graph.
#[inline]
pub fn is_any_entered() -> bool {
    ENTERED.with_borrow(|entered| !entered.is_empty())
}

pub fn is_recording() -> bool {
    RECORDING.get().is_some()
}

/// A kernel that followed its arrays to another device than the graph's would run at once and be left out.
#[inline]
pub fn expect_recordable(device: DeviceId) -> Result<()> {
    match RECORDING.get() {
        Some(recorded) if recorded != device => Err(Failure::input(format_args!(
            "the graph is of {recorded}, but this work is on {device}\n  = help: give `Graph` that `device`"
        ))),
        _ => Ok(()),
    }
}

/// Work on a stream of the user's choice would run at once, where all around it is only recorded.
fn refuse_while_recording() -> Result<()> {
    if is_recording() {
        return Err(Failure::input("a graph has one stream\n  = help: give the stream to `Graph.launch`"));
    }
    Ok(())
}

/// The stream that a `stream=` argument names: ours, or another library's on `device`.
pub fn named(argument: &Bound<'_, PyAny>, device: &kernsmith::Device) -> Result<kernsmith::Stream> {
    refuse_while_recording()?;
    if let Ok(Stream(stream)) = argument.cast::<Stream>().map(Bound::get) {
        if stream.device_id() != device.id() {
            let (found, expected) = (stream.device_id(), device.id());
            return Err(Failure::argument(format_args!(
                "the stream is of {found}, but the work is on {expected}"
            )));
        }
        return Ok(stream.clone());
    }
    let handle = crate::exchange::libraries(argument.py())?.call_method1("stream_handle", (argument,))?;
    // SAFETY: the object says that this is its stream, and is kept for as long as the stream is used.
    unsafe { borrowed(device, handle.extract()?, argument.clone().unbind()) }
}

/// # Safety
/// As for [`kernsmith::Stream::from_raw`].
#[inline]
pub unsafe fn borrowed(
    device: &kernsmith::Device,
    handle: usize,
    owner: impl std::any::Any + Send + Sync,
) -> Result<kernsmith::Stream> {
    // The protocols spell the null stream as 1, and one stream under two handles would be made to wait for itself.
    let handle = if handle == 1 { 0 } else { handle };
    // SAFETY: the caller promises that `handle` is a stream of `device` for as long as `owner` lives.
    Ok(unsafe { kernsmith::Stream::from_raw(device, handle as *mut _, owner) }?)
}

/// The number by which DLPack and the CUDA array interface know `stream`, or `None` on the CPU.
pub fn protocol_number(stream: &kernsmith::Stream) -> Option<usize> {
    stream.as_raw().map(|handle| handle.addr().max(1))
}

/// A queue of work on one device. On a GPU the work runs later, in order; on the CPU it runs at once.
///
/// Inside `with stream:`, all of this thread's work on that device goes to it. Arrays are ordered between streams
/// by themselves, so moving one to another stream needs no event.
#[pyclass(frozen, module = "kernsmith")]
pub struct Stream(kernsmith::Stream);

#[pymethods]
impl Stream {
    #[new]
    #[pyo3(signature = (device = None))]
    fn new(py: Python<'_>, device: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        Ok(Self(kernsmith::Stream::new(&device::chosen(py, device)?)?))
    }

    /// The stream of the innermost `with` block for `device`, or else its default stream.
    #[staticmethod]
    #[pyo3(signature = (device = None))]
    fn current(py: Python<'_>, device: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        Ok(Self(choose(&device::chosen(py, device)?, [])))
    }

    /// The device that runs it.
    #[getter]
    fn device(&self) -> Result<device::Device> {
        device::open(self.0.device_id()).map(device::Device)
    }

    /// The `cudaStream_t` as an integer, or None on the CPU.
    #[getter]
    fn handle(&self) -> Option<usize> {
        self.0.as_raw().map(<*mut _>::addr)
    }

    /// Wait for the work queued so far, and raise a fault that it caused.
    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        detached(py, || Ok(self.0.synchronize()?))
    }

    /// An event that completes when the work queued so far has.
    fn record(&self) -> Result<Event> {
        Ok(Event(self.0.record()?))
    }

    /// Make later work on this stream wait for `event`.
    fn wait(&self, py: Python<'_>, event: &Event) -> Result<()> {
        detached(py, || Ok(self.0.wait(&event.0)?))
    }

    fn __cuda_stream__(&self) -> Result<(u32, usize)> {
        Ok((0, self.handle().ok_or_else(|| Failure::argument("a stream of the CPU is no CUDA stream"))?))
    }

    fn __enter__(this: Py<Self>) -> Result<Py<Self>> {
        refuse_while_recording()?;
        ENTERED.with_borrow_mut(|entered| entered.push(this.get().0.clone()));
        Ok(this)
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) {
        // Not always the last: generators and coroutines leave their blocks in any order.
        let is_this =
            |it: &kernsmith::Stream| (it.device_id(), it.as_raw()) == (self.0.device_id(), self.0.as_raw());
        ENTERED.with_borrow_mut(|entered| entered.iter().rposition(is_this).map(|at| entered.remove(at)));
    }

    fn __repr__(&self) -> String {
        let handle = self.handle().map_or(String::new(), |handle| format!(" {handle:#x}"));
        format!("<kernsmith.Stream{handle} on {}>", self.0.device_id())
    }
}

/// A point in a stream, from `Stream.record`.
#[pyclass(frozen, module = "kernsmith")]
pub struct Event(kernsmith::Event);

#[pymethods]
impl Event {
    /// Wait until the stream has reached this point.
    fn synchronize(&self, py: Python<'_>) -> Result<()> {
        detached(py, || Ok(self.0.synchronize()?))
    }

    /// Whether the stream has reached this point.
    fn is_complete(&self) -> Result<bool> {
        Ok(self.0.is_complete()?)
    }

    /// Wait for both events, and return the seconds from `start` to this one.
    fn seconds_since(&self, py: Python<'_>, start: &Self) -> Result<f64> {
        detached(py, || Ok(self.0.elapsed_since(&start.0)?.as_secs_f64()))
    }
}
