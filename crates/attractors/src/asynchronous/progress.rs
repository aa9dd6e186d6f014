//! Running an analysis on a thread of its own, while the caller's thread reports its progress.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use num_bigint::BigUint;

use crate::deadline::with_ticks;
use crate::diagram::memory::STACK_BYTES;
use crate::error::Result;

type Report<'a> = dyn Fn(Duration, Option<&BigUint>) + Send + Sync + 'a;

/// The clones of an analysis share its listener.
#[derive(Clone)]
pub(super) struct Listener<'a>(Arc<Report<'a>>);

impl<'a> Listener<'a> {
    pub(super) fn new(listener: impl FnMut(Duration, Option<&BigUint>) + Send + 'a) -> Self {
        let listener = Mutex::new(listener);
        Self(Arc::new(move |elapsed, found| {
            listener.lock().unwrap_or_else(PoisonError::into_inner)(elapsed, found)
        }))
    }

    /// Runs `job`, which may set the number that it has found. Its stack is deep, since searches recurse once or
    /// more for each variable.
    pub(super) fn follow<T: Send>(
        &self,
        job: impl FnOnce(&OnceLock<BigUint>) -> Result<T> + Send,
    ) -> Result<T> {
        let (started, found) = (Instant::now(), &OnceLock::new());
        let builder = std::thread::Builder::new().stack_size(2 * STACK_BYTES);
        with_ticks(builder, || job(found), || (self.0)(started.elapsed(), found.get()))
    }
}

impl fmt::Debug for Listener<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}
