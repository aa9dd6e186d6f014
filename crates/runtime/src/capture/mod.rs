//! Saving a launch, with all that is needed to run it again, as a folder. `docs/internals/formats.md` describes the folder.

mod checking;
#[allow(missing_docs, reason = "docs/internals/formats.md describes each field")]
pub mod manifest;
mod options;
#[allow(missing_docs, reason = "the fields are those of `CompileOptions`")]
pub mod program;
mod reach;
mod session;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use checking::set_checker;
pub use options::CaptureOptions;
pub use session::Capturing;
pub(crate) use session::{is_on, start_from_env};

use self::writer::Writer;
use crate::launch::Packed;
use crate::memory::Extent;
use crate::{Grid, Kernel, Result, Stream};

/// Whoever set a variable must hear of it, also from a program that collects no log.
fn warn(message: &str) {
    if tracing::dispatcher::has_been_set() {
        tracing::warn!("{message}");
    } else {
        let _ = writeln!(std::io::stderr(), "kernsmith: {message}");
    }
}

/// A launch that has passed its checks.
pub(crate) struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub stream: &'a Stream,
    pub grid: Grid,
    pub args: &'a Packed,
    pub extents: &'a [Extent],
}

impl Launch<'_> {
    /// Runs the launch, and saves it for each session that asks for it. A capture that fails does not stop it,
    /// but a finding of `KERNSMITH_CHECK` does.
    ///
    /// # Safety
    /// As for [`Kernel::run`].
    #[cold]
    pub unsafe fn run(&self) -> Result<()> {
        // SAFETY: the caller vouches for the memory that the launch reaches.
        unsafe { checking::check(self) }?;
        let mut writers = Vec::new();
        for session in session::wanting(self.kernel.signature().name()) {
            // SAFETY: the caller vouches for the memory that the launch reaches.
            match unsafe { Writer::begin(self, &session.options) } {
                Ok(writer) => {
                    session.saved(writer.folder());
                    writers.push((session, writer));
                }
                Err(error) => session.not_saved(error),
            }
        }
        // SAFETY: the caller meets the safety conditions of `Kernel::run`.
        let outcome = unsafe { self.kernel.run(self.stream.queue(), self.grid, self.args) };
        if writers.is_empty() {
            return outcome;
        }
        let outcome = outcome.and_then(|()| self.stream.synchronize());
        for (session, writer) in writers {
            // SAFETY: as above.
            if let Err(error) = unsafe { writer.finish(self, &outcome) } {
                session.report(error);
            }
        }
        outcome
    }

    /// Saves the launch in a new folder inside `folder` without running it.
    ///
    /// # Safety
    /// The memory that the launch reaches must be valid.
    pub unsafe fn save(&self, folder: &Path) -> Result<PathBuf> {
        self.stream.refuse_while_capturing("save a launch")?;
        // SAFETY: the caller keeps the memory that the launch reaches valid.
        let writer = unsafe { Writer::begin(self, &CaptureOptions::new(folder).max_bytes(u64::MAX)) }?;
        Ok(writer.folder().to_owned())
    }
}
