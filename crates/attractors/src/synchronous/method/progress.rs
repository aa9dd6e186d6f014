//! Telling the caller how far a search has come, and noticing when it is cancelled.

use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use super::Method;
use crate::error::Result;

/// How far one method has come. A search may go on to another method, which starts from nothing.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub(crate) method: Method,
    pub(crate) done: u64,
    pub(crate) total: u64,
    pub(crate) elapsed: Duration,
}

impl Progress {
    /// The method at work, which is never [`Method::Auto`].
    pub fn method(&self) -> Method {
        self.method
    }

    /// The work done: states that remain after the reductions, samples, or the symbolic method's pieces.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The work to do in all.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The time since the method began.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The mean rate so far, unless the method does not visit states.
    pub fn states_per_second(&self) -> Option<f64> {
        (self.method != Method::Symbolic).then(|| self.done as f64 / self.elapsed.as_secs_f64().max(1e-9))
    }

    /// The time that the rest will take at the mean rate so far, once there is a rate.
    pub fn remaining(&self) -> Option<Duration> {
        Duration::try_from_secs_f64((self.total - self.done) as f64 / self.states_per_second()?).ok()
    }
}

pub(crate) type Listener<'a> = dyn FnMut(&Progress) + Send + 'a;

/// A running method's link to its caller.
pub(crate) struct Monitor<'a> {
    pub(crate) cancel: &'a CancelToken,
    listener: &'a mut Listener<'a>,
    method: Method,
    total: u64,
    /// The work of earlier pieces.
    pub(crate) finished: u64,
    started: Instant,
}

impl<'a> Monitor<'a> {
    pub(crate) fn start(
        method: Method,
        total: u64,
        listener: &'a mut Listener<'a>,
        cancel: &'a CancelToken,
    ) -> Self {
        Self { cancel, listener, method, total, finished: 0, started: Instant::now() }
    }

    /// Starts the clock at the first piece, so that opening a device and compiling do not distort the rate.
    pub(crate) fn begin_piece(&mut self) -> Result<()> {
        if self.finished == 0 {
            self.started = Instant::now();
        }
        self.reached(0)
    }

    /// Reports the work done on the current piece, and fails if the search has been cancelled.
    pub(crate) fn reached(&mut self, done: u64) -> Result<()> {
        let done = (self.finished + done).min(self.total);
        (self.listener)(&Progress {
            method: self.method,
            done,
            total: self.total,
            elapsed: self.started.elapsed(),
        });
        Ok(self.cancel.check()?)
    }
}
