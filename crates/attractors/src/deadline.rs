//! Stopping work when its time is up.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use crate::error::{Error, Result};

const POLL: Duration = Duration::from_millis(10);

/// Runs `job` with a token that follows `cancel`, and that is also cancelled after `seconds`, which gives `None`.
pub(crate) fn run_for<T>(
    seconds: f64,
    cancel: &CancelToken,
    job: impl FnOnce(&CancelToken) -> Result<T>,
) -> Result<Option<T>> {
    if seconds.is_infinite() {
        return job(cancel).map(Some);
    }
    cancel.check()?;
    let (started, stop) = (Instant::now(), &CancelToken::new());
    let outcome = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if cancel.is_cancelled() || started.elapsed().as_secs_f64() > seconds {
                    return stop.cancel();
                }
            }
        });
        job(stop)
    });
    match outcome {
        Err(Error::Cancelled) if !cancel.is_cancelled() => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Waits for a job that cannot be interrupted, such as compiling. Once cancelled, it leaves the job to end alone.
pub(crate) fn wait_for<T: Send + 'static>(
    cancel: &CancelToken,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    cancel.check()?;
    let (running, ended) = mpsc::channel::<()>();
    let thread = std::thread::spawn(move || {
        let _running = running;
        job()
    });
    while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        cancel.check()?;
    }
    Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
