//! Running Rust without the GIL: simply, or with progress and Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use kernsmith::{CancelToken, DeviceId};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::error::{Failure, Result};

/// Runs `work` on this thread without the GIL. A panic becomes an exception of our family.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    py.detach(|| guarded(work))
}

/// Runs `work` among the CPU device's threads. Parallel code needs this, since a forked child has none of the
/// threads of rayon's global pool.
pub fn pooled<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    crate::device::open(DeviceId::Cpu)?.install(work)
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(Failure::panic(payload)))
}

/// The cancel token of [`interruptible`] work, and its latest progress.
#[derive(Default)]
pub struct CallStatus {
    token: CancelToken,
    latest: Mutex<Option<(u64, u64, String, bool)>>,
}

impl CallStatus {
    /// Set on Ctrl-C, and when a progress callback raises.
    pub fn token(&self) -> &CancelToken {
        &self.token
    }

    /// Notes how far the work is. `total` is 0 if unknown. It takes no GIL, so any thread may call it often.
    pub fn report(&self, done: u64, total: u64, status: impl Into<String>) {
        self.report_steps(done, total, status.into(), true);
    }

    /// The same, for steps that may not be even enough to estimate the time left from.
    pub fn report_steps(&self, done: u64, total: u64, status: String, are_even: bool) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some((done, total, status, are_even));
    }

    fn show(&self, meter: &Bound<'_, PyAny>) -> PyResult<()> {
        let latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner).take();
        latest.map_or(Ok(()), |report| meter.call_method1("update", report).map(drop))
    }
}

/// Runs `work` on another thread, while this one watches for Ctrl-C and shows progress.
///
/// `progress` is the user's argument, as `kernsmith._progress.Meter` reads it. After an interruption `work` is
/// waited for, so that it can save what it has, and its outcome gives way to the `KeyboardInterrupt`.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    progress: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&CallStatus) -> Result<T> + Send,
) -> Result<T> {
    const POLL: Duration = Duration::from_millis(50);
    // The stack size of a main thread, which the parsers' depth limits assume.
    const STACK_BYTES: usize = 8 << 20;
    let meter = py.import("kernsmith._progress")?.call_method1("Meter", (progress,))?;
    let (call, (sender, mut receiver)) = (&CallStatus::default(), mpsc::channel());
    let outcome = std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, move || drop(sender.send(guarded(|| work(call)))))
            .map_err(|cause| Failure::other(format_args!("cannot start a thread: {cause}")))?;
        let mut watched = Ok(());
        loop {
            let receiver = &mut receiver;
            let received = py.detach(move || receiver.recv_timeout(POLL));
            watched = watched.and_then(|()| py.check_signals()).and_then(|()| call.show(&meter));
            watched = watched.and_then(|()| crate::device::warn_of_fallback(py));
            match received {
                Ok(outcome) => return watched.map_err(Failure::from).and(outcome),
                Err(RecvTimeoutError::Disconnected) => return Err(Failure::other("the worker thread died")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(error) = &watched {
                call.token.cancel();
                if error.is_instance_of::<PyKeyboardInterrupt>(py) {
                    kernsmith_support::child::stop_compilers();
                }
            }
        }
    });
    meter.call_method0("close")?;
    outcome
}
