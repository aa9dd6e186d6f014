//! Telling the caller how far a search has come, and hearing when to stop.

use std::time::{Duration, Instant};

use kernsmith_runtime::CancelToken;

use crate::error::{Error, Result};

/// How far a search has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    done: u64,
    total: u64,
    elapsed: Duration,
}

impl Progress {
    /// The states searched so far.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The states to search in all.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The time since the search proper began, after compiling.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The mean rate so far.
    pub fn states_per_second(&self) -> f64 {
        self.done as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    /// The time that the rest will take at the mean rate so far, once there is a rate.
    pub fn remaining(&self) -> Option<Duration> {
        Duration::try_from_secs_f64((self.total - self.done) as f64 / self.states_per_second()).ok()
    }
}

pub(crate) type Listener<'a> = dyn FnMut(&Progress) + Send + 'a;

/// A running search's link to its caller.
pub(crate) struct Monitor<'a, 'listener> {
    pub(crate) cancel: &'a CancelToken,
    listener: Option<&'a mut Listener<'listener>>,
    total: u64,
    started: Instant,
}

impl<'a, 'listener> Monitor<'a, 'listener> {
    pub(crate) fn start(
        total: u64,
        listener: Option<&'a mut Listener<'listener>>,
        cancel: &'a CancelToken,
    ) -> Self {
        Self { cancel, listener, total, started: Instant::now() }
    }

    /// Reports progress, and fails if the search has been cancelled.
    pub(crate) fn reached(&mut self, done: u64) -> Result<()> {
        if let Some(listener) = &mut self.listener {
            listener(&Progress {
                done: done.min(self.total),
                total: self.total,
                elapsed: self.started.elapsed(),
            });
        }
        go_on(self.cancel)
    }
}

pub(crate) fn go_on(cancel: &CancelToken) -> Result<()> {
    if cancel.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}
