//! The requests for captures that are open now.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use super::{CaptureOptions, checking, warn};
use crate::{Error, Result};

static SESSIONS: Mutex<Vec<Arc<Session>>> = Mutex::new(Vec::new());
/// Whether there are any sessions or checks. Reading it is all that a launch pays while there are none.
static IS_ON: AtomicBool = AtomicBool::new(false);

pub(super) struct Session {
    pub options: CaptureOptions,
    /// The thread that started it, or `None` if the environment did, in which case nobody will ask for its errors.
    owner: Option<ThreadId>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    matched: u64,
    /// The launches that are saved or being saved.
    taken: u64,
    folders: Vec<PathBuf>,
    first_error: Option<Error>,
    warnings: Vec<String>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline]
pub(crate) fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// Reads `KERNSMITH_CAPTURE` and `KERNSMITH_CHECK`, the first time that a device is opened.
pub(crate) fn start_from_env() -> Result<()> {
    static IS_READ: Mutex<bool> = Mutex::new(false);
    let mut is_read = lock(&IS_READ);
    if !*is_read && checking::start_from_env()? {
        IS_ON.store(true, Ordering::Relaxed);
    }
    if !*is_read && let Some(options) = CaptureOptions::from_env()? {
        Session::open(options, None);
    }
    *is_read = true;
    Ok(())
}

/// The sessions that take this launch of `kernel`.
pub(super) fn wanting(kernel: &str) -> Vec<Arc<Session>> {
    let sessions = lock(&SESSIONS).clone();
    sessions.into_iter().filter(|session| session.takes(kernel)).collect()
}

impl Session {
    fn open(options: CaptureOptions, owner: Option<ThreadId>) -> Arc<Self> {
        let session = Arc::new(Self { options, owner, progress: Mutex::default() });
        let mut sessions = lock(&SESSIONS);
        sessions.push(session.clone());
        IS_ON.store(true, Ordering::Relaxed);
        session
    }

    fn close(&self) {
        let mut sessions = lock(&SESSIONS);
        sessions.retain(|session| !std::ptr::eq(&**session, self));
        IS_ON.store(!sessions.is_empty() || checking::is_on(), Ordering::Relaxed);
    }

    fn takes(&self, kernel: &str) -> bool {
        let options = &self.options;
        if !(options.all_threads || self.owner == Some(thread::current().id())) || !options.matches(kernel) {
            return false;
        }
        let mut progress = lock(&self.progress);
        progress.matched += 1;
        let takes = progress.matched > options.skip && progress.taken < options.count;
        progress.taken += u64::from(takes);
        takes
    }

    pub fn saved(&self, folder: &Path) {
        tracing::info!("captured a launch in {}", folder.display());
        let mut progress = lock(&self.progress);
        progress.folders.push(folder.to_owned());
        if progress.folders.len() as u64 >= self.options.count {
            self.close();
        }
    }

    /// A launch that could not be saved does not count.
    pub fn not_saved(&self, error: Error) {
        lock(&self.progress).taken -= 1;
        self.report(error);
    }

    pub fn report(&self, error: Error) {
        const MOST_WARNINGS: usize = 10;
        let (mut progress, message) = (lock(&self.progress), error.to_string());
        progress.first_error.get_or_insert(error);
        if self.owner.is_some()
            || progress.warnings.contains(&message)
            || progress.warnings.len() >= MOST_WARNINGS
        {
            return;
        }
        warn(&message);
        progress.warnings.push(message);
    }
}

impl CaptureOptions {
    /// Saves this thread's matching launches from now until the result is finished or dropped.
    ///
    /// A saved launch waits for the device before and after it, and so reports a fault itself.
    pub fn start(self) -> Capturing {
        Capturing(Session::open(self, Some(thread::current().id())))
    }
}

/// Launches are being saved for as long as this lives. See [`CaptureOptions`].
#[must_use = "capturing stops when this is dropped"]
pub struct Capturing(Arc<Session>);

impl Capturing {
    /// The folders written so far, in the order of their launches.
    pub fn folders(&self) -> Vec<PathBuf> {
        lock(&self.0.progress).folders.clone()
    }

    /// Stops, and gives the folders. Fails if a matching launch could not be saved; it was run regardless.
    pub fn finish(self) -> Result<Vec<PathBuf>> {
        let first_error = lock(&self.0.progress).first_error.take();
        first_error.map_or_else(|| Ok(self.folders()), Err)
    }
}

impl Drop for Capturing {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl std::fmt::Debug for Capturing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Capturing").field(&self.0.options).finish()
    }
}
