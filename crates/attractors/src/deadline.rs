//! Waiting for work, and stopping it when its time is up.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use crate::error::{Advice, Error, Result};

const POLL: Duration = Duration::from_millis(10);
const TICK: Duration = Duration::from_millis(100);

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

/// Runs `job` on a thread of that `builder`, and meanwhile calls `tick` ten times a second.
pub(crate) fn with_ticks<T: Send>(
    builder: std::thread::Builder,
    job: impl FnOnce() -> Result<T> + Send,
    mut tick: impl FnMut(),
) -> Result<T> {
    std::thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let thread = builder.spawn_scoped(scope, move || {
            let _running = running;
            job()
        });
        let thread = thread
            .map_err(|_| Error::too_large("the system has no thread for the search", Advice::FixSome))?;
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            tick();
        }
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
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
