//! Recording a sequence of work once, to launch it many times at the cost of one launch.
//!
//! Work is recorded as a list, on either back end, and only then replayed into a CUDA graph. So the closure may
//! compile, allocate and drop things, none of which CUDA's own stream capture would survive.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::backend::{self, Memory, Queue};
use crate::launch::Packed;
use crate::memory::Extent;
use crate::{Device, Error, Grid, Kernel, Result, Stream, capture};

/// One piece of work on a stream.
pub(crate) enum Step {
    Launch { kernel: Kernel, grid: Grid, args: Box<Packed> },
    Copy { to: u64, from: u64, bytes: usize },
    Fill { to: u64, byte: u8, bytes: usize },
    Call(Box<dyn Fn() -> Result<()> + Send + Sync>),
}

/// Memory that a step touches, and whether it writes.
pub(crate) type Access<'a> = (&'a Arc<Memory>, bool);

impl Step {
    /// Records the step or runs it, after the work on other streams that it conflicts with.
    ///
    /// # Safety
    /// The step must stay inside `accesses`, and nothing on the host may be borrowing what it writes.
    pub unsafe fn submit(self, stream: &Stream, accesses: &[Access]) -> Result<()> {
        if let Some(recorder) = stream.recorder() {
            return recorder.push(self, accesses);
        }
        accesses.iter().try_for_each(|(memory, writes)| memory.admit(stream.queue(), *writes))?;
        // SAFETY: the caller keeps the step inside `accesses`, whose other uses the stream now waits for.
        unsafe { self.run(stream.queue()) }
    }

    /// # Safety
    /// The memory that the step names must be valid and free of conflicting use.
    pub unsafe fn run(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the caller keeps the memory valid, and a launch was checked when its step was made.
        unsafe {
            match *self {
                Self::Launch { ref kernel, grid, ref args } => kernel.run(queue, grid, args),
                Self::Copy { bytes: 0, .. } | Self::Fill { bytes: 0, .. } => Ok(()),
                Self::Copy { to, from, bytes } => queue.copy(to, from, bytes),
                Self::Fill { to, byte, bytes } => queue.fill(to, byte, bytes),
                Self::Call(ref work) => work(),
            }
        }
    }
}

#[derive(Default)]
struct Recording {
    steps: Vec<Step>,
    accesses: Vec<(Arc<Memory>, bool)>,
}

impl Recording {
    /// # Safety
    /// As for [`Step::run`], for every step.
    unsafe fn run(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the caller keeps the memory of every step valid and free of conflicting use.
        self.steps.iter().try_for_each(|step| unsafe { step.run(queue) })
    }
}

/// Collects the steps of a capture, until it ends.
pub(crate) struct Recorder(Mutex<Option<Recording>>);

impl Recorder {
    pub fn push(&self, step: Step, accesses: &[Access]) -> Result<()> {
        let mut recording = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let recording = recording.as_mut().ok_or_else(|| refusal("the stream's capture has ended"))?;
        if accesses.iter().any(|(memory, _)| memory.is_scoped()) {
            return Err(borrowed_slice());
        }
        for &(memory, writes) in accesses {
            match recording.accesses.iter_mut().find(|(known, _)| Arc::ptr_eq(known, memory)) {
                Some((_, written)) => *written |= writes,
                None => recording.accesses.push((memory.clone(), writes)),
            }
        }
        recording.steps.push(step);
        Ok(())
    }
}

pub(crate) fn borrowed_slice() -> Error {
    refusal("a graph cannot keep a borrowed slice alive; copy it to an array")
}

fn refusal(reason: &str) -> Error {
    Error::Unsupported { operation: "capture this work", reason: reason.into() }
}

/// Launches, copies and fills that were recorded by [`Device::capture`]. It keeps their buffers and kernels alive.
pub struct Graph {
    device: Device,
    executable: backend::Graph,
    recording: Recording,
}

impl Device {
    /// Records the work that `work` gives this device on this thread, without running it.
    ///
    /// Arguments are checked now, and scalars keep the values that they have now. Whatever needs a result, such
    /// as a download or a wait, is an error inside `work`.
    pub fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        let stream = self.stream();
        stream.refuse_while_capturing("start a capture")?;
        let recorder = Arc::new(Recorder(Mutex::new(Some(Recording::default()))));
        let outcome = stream.with_recorder(Some(recorder.clone())).scope(work);
        let recording = recorder.0.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default();
        outcome?;
        // SAFETY: a back end only records the steps while it builds a graph.
        let executable = self.backend().build_graph(|queue| unsafe { recording.run(queue) })?;
        Ok(Graph { device: self.clone(), executable, recording })
    }
}

impl Graph {
    /// Runs the recorded work on the device's current stream.
    ///
    /// # Safety
    /// Each recorded launch must be safe on what its buffers hold now, and its raw pointers must still be valid.
    /// The graph writes to its buffers without borrowing them: no slice of one may be alive, and no other thread
    /// may be using one.
    pub unsafe fn launch(&self) -> Result<()> {
        self.device.with_stream(|stream| {
            stream.refuse_while_capturing("launch a graph")?;
            self.recording
                .accesses
                .iter()
                .try_for_each(|(memory, writes)| memory.admit(stream.queue(), *writes))?;
            // SAFETY: the graph keeps its memory alive, and the caller promises that each launch is safe now.
            unsafe {
                if capture::is_on() {
                    return self.launch_step_by_step(stream);
                }
                self.executable.launch(stream.queue(), |queue| self.recording.run(queue))
            }
        })
    }

    /// Lets each launch be saved for replay, which a CUDA graph would not.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[cold]
    unsafe fn launch_step_by_step(&self, stream: &Stream) -> Result<()> {
        let extent = |(memory, _): &(Arc<Memory>, bool)| Extent {
            addresses: memory.addresses(),
            passed: None,
            dtype: None,
        };
        let extents = &self.recording.accesses.iter().map(extent).collect::<Vec<_>>();
        // SAFETY: the caller meets the safety conditions of `launch`.
        self.recording.steps.iter().try_for_each(|step| unsafe {
            match step {
                Step::Launch { kernel, grid, args } => {
                    capture::Launch { kernel, stream, grid: *grid, args, extents }.run()
                }
                _ => step.run(stream.queue()),
            }
        })
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("device", &self.device)
            .field("steps", &self.recording.steps.len())
            .finish()
    }
}
